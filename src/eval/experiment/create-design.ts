import { invalidInput } from "../../errors.ts";
import { taskMark } from "../../conductor/planners/guidance/learned-prompt.ts";
import { drawPools } from "../draw-pools.ts";
import {
  type Benchmark,
  type Design,
  type DesignedModel,
  type DesignedPool,
  isPlanned,
  METHODS,
  type Method,
  usesEmbeddings,
} from "./design.ts";
import { EMBEDDING_MODEL } from "../embedding/embedder.ts";
import type { Ablation } from "../trial.ts";
import { suggest } from "../../text/suggest.ts";
import { isWorker } from "../trial-deps.ts";
import type { EvalTask } from "../tasks/task.ts";
import type { Limits } from "../../domain/spec.ts";
import { countOf } from "../../text/format.ts";
import type { Engine } from "../../engine/engine.ts";
import { Fingerprints } from "./fingerprints.ts";
import type { Grading } from "../trial-runner.ts";
import { mergeLimits, PROJECT_LIMITS } from "../../config/limits.ts";

/** What the user asks of an experiment. */
export interface DesignSettings extends Grading {
  benchmarks: Benchmark[];
  train?: EvalTask[];
  methods?: Method[];
  /** A method or a worker. */
  against?: string;
  /** Names or tags. */
  workers?: string[];
  pools?: number;
  /** `pools` are drawn of each size. */
  poolSizes?: number[];
  seed?: number;
  /** Workers' names, policy files or modules. */
  planners?: string[];
  without?: Ablation[];
  depths?: number[];
  rounds?: number[];
  repeats?: number;
  reflections?: number;
  layers?: number;
  embedTokens?: number;
  limits?: Partial<Limits>;
}

/**
 * Enough to tell a question's subject or a reply's conclusion, and few enough to embed thousands on two cores. With the
 * model's two marks it is 64, below which llama.cpp's attention is twice as slow.
 */
const EMBED_TOKENS = 62;

const NEEDS_LIVE: Partial<Record<Method, string>> = {
  sample: "draw a fresh sample",
  reflect: "review an answer",
  moa: "merge answers",
  aggregate: "merge answers",
};

/** Throws a `ConductorError` for an experiment that could not measure what it claims to. */
export async function designExperiment(engine: Engine, settings: DesignSettings): Promise<Design> {
  const { benchmarks, train, against, repeats = 1, reflections = 1, layers = 2, seed = 0 } = settings;
  const empty = [...benchmarks, ...(train ? [{ name: "--train", tasks: train }] : [])].find(
    ({ tasks }) => tasks.length === 0,
  );
  if (empty) throw invalidInput(`${empty.name} holds no task. Give it at least one.`);
  const fingerprints = new Fingerprints(engine);
  const { voters } = engine.registry;
  const selected = engine.registry.select(settings.workers);
  const names = selected.filter((name) => !voters.includes(name));
  if (names.length === 0) throw invalidInput("The pool has only vote workers. Add a model.");
  const isDrawn = settings.pools !== undefined || settings.poolSizes !== undefined;
  const inOrder = engine.registry.select([...names, ...voters]);
  const pools = isDrawn ? drawnPools(names, voters, settings) : [{ models: names, workers: inOrder }];
  const used = names.filter((name) => pools.some(({ models }) => models.includes(name)));
  const models = await Promise.all(used.map((name) => fingerprints.model(name)));

  const recorded = new Set(models.filter((model) => model.replayed).map((model) => model.name));
  const plannerNames = distinct(settings.planners ?? [undefined]);
  const canPlan = (name: string | undefined): boolean => {
    const choice = name ?? engine.config.planner;
    if (choice === undefined) return pools.every((pool) => pool.models.some((model) => !recorded.has(model)));
    if (typeof choice !== "string") return !("provider" in choice && choice.provider === "replay");
    return !engine.registry.entries.some((member) => member.name === choice && member.provider === "replay");
  };
  const methods = chooseMethods(settings, models, plannerNames.every(canPlan));
  if (methods.includes("smoothie") && pools.some((pool) => pool.models.length < 3))
    throw invalidInput(
      "--method smoothie compares three replies or more. Give each pool at least three models.",
    );
  if (against !== undefined && !methods.some((method) => method === against) && against !== "single") {
    if (!used.includes(against))
      throw invalidInput(
        `--against: "${against}" is neither a method nor a worker in use. ${suggest(against, [...METHODS, ...used])}`,
      );
    if (isDrawn) throw invalidInput("--against: a drawn pool may lack that worker. Name a method.");
  }
  const ablations = distinct(settings.without ?? []);
  if (ablations.includes("examples") && !plannerNames.every((name) => isPrompted(engine, name)))
    throw invalidInput(
      "--without examples needs a planner that is a model with the full prompt. Name a worker with --planner.",
    );
  const planning = methods.includes("conductor") ? plannerNames : [];
  const hasProjects = [...benchmarks.flatMap(({ tasks }) => tasks), ...(train ?? [])].some(isInRepository);
  const limits = mergeLimits(hasProjects ? PROJECT_LIMITS : undefined, engine.config.limits, settings.limits);
  const depths = measuresSearch(settings) ? [...Array(limits.depth + 1).keys()] : [limits.depth];
  return {
    benchmarks,
    train,
    methods,
    against: against === "single" ? undefined : against,
    models,
    pools,
    seed: isDrawn ? seed : undefined,
    planners: await Promise.all(planning.map((name) => fingerprints.planner(name))),
    seenByPrompt: planning.length > 0 ? await seenByPrompt(engine, benchmarks) : undefined,
    ablations,
    depths: distinct(settings.depths ?? depths),
    rounds: distinct(settings.rounds ?? [limits.rounds]),
    skipsEasyReview: settings.rounds === undefined && engine.config.limits?.rounds === undefined,
    repeats,
    reflections,
    layers,
    embedding: methods.some(usesEmbeddings)
      ? { model: EMBEDDING_MODEL, tokens: settings.embedTokens ?? EMBED_TOKENS, seed }
      : undefined,
    limits,
    profileScores(text) {
      const ranking = engine.ranking({ text });
      const scores: Record<string, number> = {};
      for (const name of used) {
        const score = ranking.score(name);
        if (score !== undefined) scores[name] = score;
      }
      return scores;
    },
    conditions: await fingerprints.conditions(settings),
  };
}

async function seenByPrompt(engine: Engine, benchmarks: readonly Benchmark[]): Promise<number | undefined> {
  const { learned } = await engine.plannerPrompt();
  if (!learned) return undefined;
  const seen = new Set([...learned.learnedFrom, ...learned.testedOn]);
  const tasks = benchmarks.flatMap((benchmark) => benchmark.tasks);
  return tasks.filter(({ question }) => seen.has(taskMark(question))).length || undefined;
}

/** Whether the planner is a model whose prompt has examples. */
export function isPrompted(engine: Engine, name: string | undefined): boolean {
  const { planner, plannerPrompt } = engine.config;
  if (plannerPrompt === "short") return false;
  if (name !== undefined) return isWorker(engine, name);
  return typeof planner !== "object" || "provider" in planner || "run" in planner;
}

/** With one seed, each smaller pool is the start of a larger one, so that sizes differ in little else. */
function drawnPools(names: string[], voters: string[], settings: DesignSettings): DesignedPool[] {
  const { pools = 1, poolSizes, seed = 0 } = settings;
  if (poolSizes === undefined) throw invalidInput("--pools needs --pool-size, the number of models in each.");
  if (poolSizes.some((size) => size > names.length))
    throw invalidInput(
      `--pool-size: the pool has only ${countOf(names.length, "model")} to draw from. Lower it.`,
    );
  return distinct(poolSizes)
    .flatMap((size) => drawPools(names, pools, size, seed))
    .map((models) => ({ models, workers: [...models, ...voters] }));
}

function isInRepository({ repository }: EvalTask): boolean {
  return repository !== undefined;
}

/** On repository tasks, the usual question is whether a search beats one worker. */
function measuresSearch({ methods, planners, without, benchmarks }: DesignSettings): boolean {
  return !methods && !planners && !without && benchmarks.every(({ tasks }) => tasks.every(isInRepository));
}

function chooseMethods(
  settings: DesignSettings,
  models: readonly DesignedModel[],
  canPlan: boolean,
): Method[] {
  const { planners, without, depths, rounds, against, train } = settings;
  const ofConductor = (planners && "--planner") ?? (without && "--without");
  const usual: Method[] = ["single", "vote", "oracle"];
  const asked =
    settings.methods ??
    (measuresSearch(settings) ? (["search", "single", "oracle"] as const) : undefined) ??
    (canPlan || ofConductor || depths || rounds ? ["conductor" as const, ...usual] : usual);
  // The best single worker is always run.
  const methods = distinct([
    ...asked,
    ...METHODS.filter((method) => method === against && method !== "single"),
  ]);
  if (methods.includes("conductor") && !canPlan)
    throw invalidInput(
      "A recorded worker cannot plan. Give --planner a live model, or a policy file from conductor train.",
    );
  if (ofConductor && !methods.includes("conductor"))
    throw invalidInput(`${ofConductor} applies to the conductor alone. Add --method conductor.`);
  if (settings.reflections !== undefined && !methods.includes("reflect"))
    throw invalidInput("--reflections applies to self-reflection alone. Add --method reflect.");
  if (settings.layers !== undefined && !methods.includes("moa"))
    throw invalidInput("--layers applies to the mixture of agents alone. Add --method moa.");
  // One depth or number of rounds is only a limit, which the other methods keep anyway.
  const [sweep] = Object.entries({ "--depth": depths, "--rounds": rounds }).filter(
    ([, values = []]) => values.length > 1,
  );
  if (sweep && !methods.some(isPlanned))
    throw invalidInput(
      `${sweep[0]} applies to the conductor and the strategies alone. Add --method conductor, search, aggregate or cascade.`,
    );
  if (methods.includes("masrouter") && !train)
    throw invalidInput(
      "--method masrouter learns by running teams on other tasks. Give it a file of them with --train.",
    );
  const replayed = models.find((model) => model.replayed);
  const live = methods.find((method) => NEEDS_LIVE[method]);
  if (replayed && live)
    throw invalidInput(
      `--method ${live} needs live models: ${replayed.name} replays recorded answers, so it cannot ${NEEDS_LIVE[live]}. Drop the method, or pick live models with --workers.`,
    );
  if (methods.includes("sample") && !methods.some(isPlanned) && !methods.includes("vote"))
    throw invalidInput(
      "--method sample spends as much as the conductor or a strategy, or else the vote. Add one of those methods.",
    );
  return methods;
}

function distinct<Item>(items: readonly Item[]): Item[] {
  return [...new Set(items)];
}
