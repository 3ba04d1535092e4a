import { worstCaseUsd } from "../../conductor/budget.ts";
import { ConductorError } from "../../errors.ts";
import { type AnsweringWorker, countedPricing } from "../../pool/worker.ts";
import { PASSES } from "../baselines/mas-router.ts";
import { type TrialDeps, prepareTrial } from "../prepare-trial.ts";
import type { EvalTask } from "../tasks/task.ts";
import { MOST_AGENTS, type Trial } from "../trial.ts";
import { type Arm, Arms } from "./arms.ts";
import type { Design } from "./design.ts";
import { mostSamples, singlesToRun } from "./experiment.ts";
import { bestOf, needsAllSingles, profileRanking } from "./ranking.ts";

export interface Forecast {
  /** Fewer are run where two pools turn out to share an arm. */
  runs: number;
  /** Real dollars, if every task were the longest and every reply filled its cap. */
  worstUsd: number;
  /** The judge's rulings are then extra. */
  isJudged: boolean;
  /** Live workers whose price is unknown. Their calls are extra too, and no cap binds them. */
  unpriced: string[];
}

/**
 * Sizes a design without calling a model, and throws for whatever would stop its first trials. With `elsewhere`,
 * the trials run on other machines, so this one needs none of their keys or programs.
 */
export async function forecast(design: Design, deps: TrialDeps, elsewhere: boolean): Promise<Forecast> {
  const total = { runs: 0, worstUsd: 0 };
  /** Adds an arm that will be one of `candidates`. */
  const add = async (candidates: Arm[], tasks: readonly EvalTask[], repeats: number): Promise<void> => {
    const longest = tasks.reduce((most, task) => (bytesOf(task) > bytesOf(most) ? task : most));
    let worst = 0;
    for (const arm of candidates) worst = Math.max(worst, await worstOf(arm.trial(longest), deps, elsewhere));
    total.runs += tasks.length * repeats;
    total.worstUsd += worst * tasks.length * repeats;
  };
  const { train, benchmarks, repeats } = design;
  const arms = new Arms(design);
  const models = design.models.map(({ name }) => name);
  if (train) for (const model of models) await add([arms.single(model)], train, 1);
  if (train && design.methods.includes("masrouter")) await add(largestTeams(arms, models), train, PASSES);
  for (const { tasks } of benchmarks) {
    const seen = new Set<string>();
    for (const candidates of candidateArms(design, tasks, arms)) {
      const key = candidates.map((arm) => arm.key + arm.label.method).join();
      if (!seen.has(key)) await add(candidates, tasks, repeats);
      seen.add(key);
    }
  }
  return {
    ...total,
    isJudged: design.conditions.judge !== undefined,
    unpriced: design.models
      .filter(({ price, replayed }) => price === null && !replayed)
      .map(({ name }) => name),
  };
}

/** Where an arm depends on results that are not in yet, every arm that it may turn out to be. */
function* candidateArms(design: Design, tasks: readonly EvalTask[], arms: Arms): Generator<Arm[]> {
  const { methods, limits, train, against } = design;
  const profiled = train ? undefined : profileRanking(design, tasks);
  for (const pool of design.pools) {
    const bests = profiled ? [bestOf(pool.models, profiled)] : pool.models;
    if (!train || needsAllSingles(design))
      yield* singlesToRun(design, pool, profiled).map((worker) => [arms.single(worker)]);
    else {
      yield bests.map((best) => arms.single(best));
      if (against !== undefined && pool.models.includes(against)) yield [arms.single(against)];
    }
    yield* arms.planned(pool).map((arm) => [arm]);
    if (methods.includes("vote")) yield [arms.vote(pool)];
    for (const router of ["router", "routerdc"] as const)
      if (methods.includes(router))
        yield pool.models.map((worker) => arms.routed(router, pool, () => worker));
    if (methods.includes("masrouter")) yield largestTeams(arms, pool.models);
    if (methods.includes("sample")) yield bests.map((best) => arms.sample(best, mostSamples(limits)));
    if (methods.includes("reflect")) yield bests.map((best) => arms.reflect(best));
    if (methods.includes("moa")) yield bests.map((best) => arms.moa(pool, best));
  }
}

/** The dearest that MASRouter can choose: a debate among the most agents, with each model in turn in every seat. */
function largestTeams(arms: Arms, models: string[]): Arm[] {
  return models.flatMap((worker) => {
    const agents = Array.from({ length: MOST_AGENTS }, () => ({ worker, role: "programmer" }));
    return models.map((final) =>
      arms.masRouter(models, () => ({ method: "team", topology: "debate", agents, final })),
    );
  });
}

/** The most that one trial can cost. Throws for whatever would stop it. */
export async function worstOf(
  { task, ...trial }: Trial,
  deps: TrialDeps,
  elsewhere: boolean,
): Promise<number> {
  const { question, repository } = task;
  try {
    const prepared = await prepareTrial({ ...trial, question, repository }, deps);
    await prepared.close?.();
    const { plan, limits } = prepared.spec;
    const { pool } = prepared.deps;
    const unopened = { ...prepared, deps: { ...prepared.deps, openProject: undefined } };
    // Starting it shows whether the budget is too small. It is cancelled before its first call.
    const { run } = deps.start(unopened, { store: false, signal: AbortSignal.abort() });
    if (![...pool.ranked, ...(prepared.plannerModel ? [prepared.plannerModel] : [])].some(isPaid)) return 0;
    // Only the budget bounds what a planner may ask for, or a worker with tools.
    if (!plan || repository) return limits.usd;
    const paid = new Set(pool.ranked.filter(isPaid).map((worker) => worker.name));
    const steps = worstCaseUsd(plan, pool, run.request).filter((_, step) =>
      paid.has(plan.steps[step]?.worker ?? ""),
    );
    return Math.min(
      limits.usd,
      steps.reduce((sum, usd) => sum + usd, 0),
    );
  } catch (error) {
    const lacksHere = error instanceof ConductorError && error.code.startsWith("missing_");
    if (elsewhere && lacksHere) return trial.limits.usd;
    throw error;
  }
}

function isPaid({ traits, pricing }: AnsweringWorker): boolean {
  const { input = 0, output = 0 } = countedPricing({ traits, pricing })?.worstRate(Infinity, true) ?? {};
  return !traits.replayed && input + output > 0;
}

function bytesOf({ question }: EvalTask): number {
  return Buffer.byteLength(question);
}
