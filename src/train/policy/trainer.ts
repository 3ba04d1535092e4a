import { setImmediate as nextTurn } from "node:timers/promises";
import { z } from "zod";
import { ACTOR_SIZE, likeliest, OUTPUT_LAYER } from "../../conductor/planners/policy/actor.ts";
import { batchesWithin, MOST_BATCHES } from "../../conductor/planners/policy/deliberation.ts";
import {
  type CurvePoint,
  POLICY_FORMAT,
  type Policy,
  type Prices,
  pricesFor,
  type Score,
  scoreSchema,
  type CostSetting,
  costSettingSchema,
} from "../../conductor/planners/policy/policy-file.ts";
import type { Limits } from "../../domain/spec.ts";
import type { PoolSize } from "../prompt-set/draw.ts";
import { adamSchema, ascend, startAdam } from "../../math/adam.ts";
import { Episode, type Rollout, scoreOf } from "./episode.ts";
import { type Example, examplesOf } from "./examples.ts";
import { type Estimator, playGroup, rewardOf } from "./group.ts";
import { Random } from "../../math/random.ts";
import type { ReplyTable } from "./table.ts";
import { adjustPrices, settleReluctance, startingPrices, type Targets } from "./prices.ts";
import type { WarmStart } from "./warm-start.ts";

export interface TrainerSettings extends Targets {
  limits: Pick<Limits, "depth" | "rounds" | "steps">;
  /** Pools are drawn evenly from these sizes. By default half are the whole pool, and the rest of any size. */
  poolSize?: PoolSize;
  seed: number;
  iterations: number;
  estimator: Estimator;
}

const GROUPS_PER_ITERATION = 64;
/** Both fall to 0 by the last iteration. */
const FIRST_RATE = 0.01;
const FIRST_ENTROPY_BONUS = 0.002;
/** The share of groups that keep to the config's own depth and rounds. The rest try every other. */
const SHARE_AT_LIMITS = 0.3;
const CURVE_POINTS = 20;
/** The most tasks that the policy is played on: to set the prices that the config will use, and for all else. */
const EPISODES = { main: 3000, other: 750 };

/** All that changes as training goes on. */
export const progressSchema = z.object({
  actor: adamSchema,
  tariffs: z.array(costSettingSchema),
  scores: z.array(scoreSchema.extend({ iteration: z.int() })),
});

export type TrainerProgress = z.infer<typeof progressSchema>;

/** GRPO over random pools and numbers of batches. The same inputs give the same policy, resumed or not. */
export class Trainer {
  readonly progress: TrainerProgress;
  readonly #settings: TrainerSettings;
  readonly #start: WarmStart;
  readonly #examples: readonly Example[];
  /** That of the largest pool at the config's limits. */
  readonly #main: CostSetting;

  constructor(table: ReplyTable, start: WarmStart, settings: TrainerSettings, progress?: TrainerProgress) {
    this.#settings = settings;
    this.#start = start;
    this.#examples = examplesOf(table, start);
    this.progress = progress ?? firstProgress(table.workers.length, settings);
    const atLimits = batchesWithin(settings.limits);
    this.#main = this.progress.tariffs.findLast(({ batches }) => batches === atLimits) as CostSetting;
    if (!progress) this.#addScore();
  }

  get isDone(): boolean {
    return this.progress.actor.steps >= this.#settings.iterations;
  }

  /** Prices move as training goes on, so every reward is worked out again at the latest. */
  curve(): CurvePoint[] {
    return this.progress.scores.map((score) => ({ ...score, reward: rewardOf(score, this.#main) }));
  }

  /** One update. Returns whether it added a point to the curve. */
  iterate(): boolean {
    const { actor } = this.progress;
    const { seed, iterations, estimator } = this.#settings;
    const random = new Random(seed, "iteration", actor.steps);
    const left = 1 - actor.steps / iterations;
    const group = { weights: actor.weights, estimator, entropy: FIRST_ENTROPY_BONUS * left, random };
    const gradient = new Float64Array(actor.weights.length);
    for (let count = 0; count < GROUPS_PER_ITERATION; count++) {
      const setting = this.#drawSetting(random);
      const episode = this.#episode(random.pick(this.#examples), setting, random);
      adjustPrices(setting, scoreOf(playGroup(episode, setting, group, gradient)), this.#settings);
    }
    ascend(actor, gradient, FIRST_RATE * left);
    const isOnCurve = this.isDone || actor.steps % Math.ceil(iterations / CURVE_POINTS) === 0;
    if (isOnCurve) this.#addScore();
    return isOnCurve;
  }

  /**
   * Settles a setting for every size of pool, trained on or not, so that the targets hold on any subset.
   * `scores` are on the training tasks with the whole pool, by number of batches from 1.
   */
  async finish(signal?: AbortSignal): Promise<{ policy: Policy; scores: Score[] }> {
    const whole = this.#start.workers.length;
    const tariffs: CostSetting[] = [];
    const scores: Score[] = [];
    for (const { poolSize, batches } of conditions(2, whole)) {
      await nextTurn(undefined, { signal });
      const setting = { ...pricesFor(this.progress, poolSize, batches), poolSize, batches };
      const isUsual = poolSize === whole && batches === this.#main.batches;
      const play = this.#player(setting, isUsual ? EPISODES.main : EPISODES.other);
      setting.reluctance = settleReluctance(setting, this.#settings, play);
      tariffs.push(setting);
      if (poolSize === whole) scores.push(scoreOf(this.#player(setting, EPISODES.main)(setting)));
    }
    const policy = {
      ...POLICY_FORMAT,
      curve: this.curve(),
      ...this.#start,
      actor: this.progress.actor.weights,
      tariffs,
    };
    return { policy, scores };
  }

  #drawSetting(random: Random): CostSetting {
    const wholePool = !this.#settings.poolSize && random.next() < 0.5;
    const atLimits = random.next() < SHARE_AT_LIMITS;
    return random.pick(
      this.progress.tariffs.filter(
        ({ poolSize, batches }) =>
          (!wholePool || poolSize === this.#main.poolSize) && (!atLimits || batches === this.#main.batches),
      ),
    );
  }

  #episode({ task, votes }: Example, { poolSize, batches }: CostSetting, random: Random): Episode {
    const rules = { batches, steps: this.#settings.limits.steps };
    return new Episode(this.#start, task, random.subset(votes, poolSize), rules);
  }

  /** Plays the policy as it will plan, without sampling, on the same episodes each time. */
  #player(setting: CostSetting, most: number): (prices: Prices) => Rollout[] {
    const random = new Random(this.#settings.seed, "episodes", setting.poolSize);
    const episodes = random
      .subset(this.#examples, most)
      .map((example) => this.#episode(example, setting, random));
    const { weights } = this.progress.actor;
    return (prices) =>
      episodes.map((episode) => episode.play(prices, (choice) => likeliest(weights, choice())));
  }

  #addScore(): void {
    const rollouts = this.#player(this.#main, EPISODES.main)(this.#main);
    this.progress.scores.push({ ...scoreOf(rollouts), iteration: this.progress.actor.steps });
  }
}

function firstProgress(workers: number, settings: TrainerSettings): TrainerProgress {
  const random = new Random(settings.seed, "weights");
  const weights = Array.from(
    { length: ACTOR_SIZE },
    (_, place) => (random.next() - 0.5) * (place < OUTPUT_LAYER ? 0.8 : 0.2),
  );
  const { min, max } = settings.poolSize ?? { min: 2, max: workers };
  const tariffs = [...conditions(min, Math.min(max, workers))].map((condition) => ({
    ...startingPrices(settings),
    ...condition,
  }));
  return { actor: startAdam(weights), tariffs, scores: [] };
}

function* conditions(smallestPool: number, largestPool: number): Generator<Omit<CostSetting, keyof Prices>> {
  for (let poolSize = smallestPool; poolSize <= largestPool; poolSize++) {
    for (let batches = 1; batches <= MOST_BATCHES; batches++) yield { poolSize, batches };
  }
}
