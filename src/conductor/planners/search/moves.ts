import { type Candidate, isCandidate } from "../../../domain/candidate.ts";
import { checkOf, compareEvidence, scoreOf } from "../../../domain/standings.ts";
import { Random } from "../../../math/random.ts";
import type { AnsweringWorker } from "../../../pool/worker.ts";
import type { RoundRequest } from "../../planner.ts";
import { USUAL_OUTPUT_TOKENS } from "../../budget.ts";
import { WHOLE } from "../dividing-search.ts";
import { Difficulty, drawScore } from "./odds.ts";

// Against a first try by another model. On recorded failures that puts about 50% right, a repair 36% and a
// new sample 21%, and each further repair about a quarter as many as the one before.
const RESAMPLE = 0.4;
const REPAIR = 0.7;
const FURTHER_REPAIR = 0.25;

/** An attempt: wider, which sees no earlier one, or deeper, which repairs `target`. */
export interface Move {
  worker: string;
  target?: Candidate | "previous";
}

/** Chooses attempts one after another, each on the assumption that those before it fail. */
export class Moves {
  readonly #request: RoundRequest;
  readonly #workers: readonly AnsweringWorker[];
  /** The attempts that have been checked, in order. */
  readonly #failed: readonly { score: number; isRepair: boolean }[];
  readonly #difficulty = new Difficulty();
  readonly #tries = new Map<string, number>();
  readonly #random: Random;
  #repairs = 0;
  #previous: string | undefined;

  constructor(request: RoundRequest) {
    const { pool, scope, known } = request;
    this.#request = request;
    this.#workers = pool.ranked.filter((worker) => pool.available.includes(worker));
    const repairs = new Set(known.candidates.filter(({ step }) => step.repair).map(({ path }) => path));
    this.#failed = known.evidence.map(({ step, check }) => ({
      score: scoreOf(check),
      isRepair: repairs.has(step),
    }));
    // Seeded by the task and the place in the run, so that a measurement can be repeated.
    this.#random = new Random(scope.path, request.task.text);
    for (const { name } of pool.ranked) {
      for (let tries = scope.run.samples.count(name); tries > 0; tries--) this.#tried(name);
    }
    // Repairs that raised the score are progress. Only those since count against another.
    let highest = -1;
    for (const { score, isRepair } of this.#failed) {
      if (score > highest && score > 0) this.#repairs = 0;
      else if (isRepair) this.#repairs += 1;
      highest = Math.max(highest, score);
    }
  }

  /** Nothing, when no attempt is worth its cost, or only recordings are left and they have no more to give. */
  next(): Move | undefined {
    const { check, scope } = this.#request;
    // A success that is expected to cost more than the whole run may is not worth trying for.
    const least = check?.conclusive && this.#tries.size > 0 ? 1 / scope.run.spec.limits.usd : 0;
    const [wider, deeper] = [this.#wider(), this.#deeper()].map((option) =>
      option && option.worth >= least ? option : undefined,
    );
    const worth = (option: Option | undefined, isRepair: boolean): number => {
      const alike = this.#failed.filter((each) => each.isRepair === isRepair).map(({ score }) => score);
      const all = this.#failed.map(({ score }) => score);
      return option ? option.worth * drawScore(alike, all, this.#random) : -1;
    };
    const goesDeeper = worth(deeper, true) > worth(wider, false);
    const move = (goesDeeper ? deeper : wider)?.move;
    if (goesDeeper) this.#repairs += 1;
    else if (move) this.#tried(move.worker);
    this.#previous = move?.worker;
    return move;
  }

  #tried(name: string): void {
    if (!this.#tries.has(name)) this.#difficulty.failedBy(this.#request.pool.chanceOf(name));
    this.#tries.set(name, (this.#tries.get(name) ?? 0) + 1);
  }

  #wider(): Option | undefined {
    // What took several workers is mended, and not begun anew by one.
    const { candidates } = this.#request.known;
    if (candidates.some(({ step, reply }) => step.note === WHOLE && reply.patch)) return undefined;
    const options = this.#workers.flatMap((worker) => {
      const tries = this.#tries.get(worker.name) ?? 0;
      if (tries >= (worker.recorded?.(this.#request.task.text).samples ?? Infinity)) return [];
      return [
        { move: { worker: worker.name }, worth: this.#worth(worker) * (tries > 0 ? RESAMPLE / tries : 1) },
      ];
    });
    return mostWorth(options);
  }

  /** The best candidate so far or, before there is any, the attempt that this plan has just made. */
  #deeper(): Option | undefined {
    const { visible, known, task, pool } = this.#request;
    const [best] = visible
      .filter(isCandidate)
      .map((candidate) => ({ ...candidate, check: checkOf(known, candidate) }))
      .filter(({ check }) => check)
      .reverse()
      .sort(
        (a, b) =>
          compareEvidence(b, a) ||
          pool.chanceOf(b.reply.origin.worker) - pool.chanceOf(a.reply.origin.worker),
      );
    const author = best?.reply.origin.worker ?? this.#previous;
    if (author === undefined) return undefined;
    const hasRepaired = this.#repairs > 0 || this.#failed.some(({ isRepair }) => isRepair);
    const able = this.#workers.filter(
      (worker) =>
        !worker.recorded || (worker.name === author && !hasRepaired && worker.recorded(task.text).repair),
    );
    const promise = REPAIR * FURTHER_REPAIR ** Math.min(this.#repairs, 2) * (1 + scoreOf(best?.check));
    const target = best ?? "previous";
    return mostWorth(
      able.map((worker) => ({ move: { worker: worker.name, target }, worth: this.#worth(worker) * promise })),
    );
  }

  /**
   * Its chance of success and, only if the check is conclusive, for each dollar. A weak check would let a cheap
   * worker's wrong answer end the search.
   */
  #worth(worker: AnsweringWorker): number {
    const { pool, check, task } = this.#request;
    const chance = this.#difficulty.chance(pool.chanceOf(worker.name));
    if (!check?.conclusive) return chance;
    const usual = { inputTokens: task.text.length / 4, outputTokens: USUAL_OUTPUT_TOKENS };
    const dearest = Math.max(...this.#workers.map(({ pricing }) => pricing?.cost(usual) ?? 0));
    // An unknown price is not a low one.
    return chance / ((pool.ranking.meanUsd?.(worker.name) ?? worker.pricing?.cost(usual) ?? dearest) + 1e-6);
  }
}

interface Option {
  move: Move;
  worth: number;
}

/** A tie goes to the earlier, which is the better worker. */
function mostWorth(options: readonly Option[]): Option | undefined {
  return options.toSorted((a, b) => b.worth - a.worth)[0];
}
