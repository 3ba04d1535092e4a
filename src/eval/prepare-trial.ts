import type { CheckRunner } from "../checks/check.ts";
import type { RoundPlanner } from "../conductor/planner.ts";
import type { Guidance } from "../conductor/planners/guidance/guidance.ts";
import { parsePlan } from "../conductor/syntax/parse-plan.ts";
import { CONDUCTOR_NAME } from "../recursion/nesting.ts";
import type { Engine, Prepared } from "../engine/engine.ts";
import { type ChosenPlanner, strategyPlanner } from "../engine/planners.ts";
import { ConductorError } from "../errors.ts";
import type { RoundPlan } from "../domain/plan.ts";
import type { RunSpec } from "../domain/spec.ts";
import type { RunEvent } from "../events/events.ts";
import type { Task } from "../domain/task.ts";
import { Pool, type Ranking } from "../pool/pool.ts";
import { type AnsweringWorker, isAnswering } from "../pool/worker.ts";
import type { SharedCap } from "../recursion/shared-cap.ts";
import { baselinePlan } from "./baselines/plans.ts";
import type { RepositoryRun } from "./repository/repositories.ts";
import type { CheckedTask } from "./tasks/task.ts";
import type { Ablation, Assignment } from "./trial.ts";

/** The live parts that an assignment names. A config provides them. */
export interface TrialDeps extends Pick<Engine, "start"> {
  /** Throws a `ConductorError` for a worker that is unknown or could not be made. */
  pool(workers: readonly string[], task: Task): Pool;
  planner(name: string | undefined, without?: Ablation, guidance?: Guidance): Promise<ChosenPlanner>;
  check(task: CheckedTask): Promise<CheckRunner | undefined>;
  /** A run of the question in the task's project, to be closed when it has ended. */
  inRepository(task: RepositoryRun): Promise<Prepared & { close(): Promise<void> }>;
  /** The job's own cap. */
  cap?: SharedCap;
}

/** An assignment as an ordinary run. */
export interface PreparedTrial extends Prepared {
  /** The model that plans unless it fails. */
  plannerModel?: AnsweringWorker;
  /** What is taken to have happened before the run starts. */
  prologue: RunEvent[];
  /** Removes what was staged for it. */
  close?(): Promise<void>;
}

const ACCEPTS: RoundPlanner = { plan: () => Promise.resolve({ reasoning: "", steps: [] }) };

/** Throws `invalid_plan` for a given plan that is malformed. */
export async function prepareTrial(assignment: Assignment, deps: TrialDeps): Promise<PreparedTrial> {
  const trial = await prepareMethod(assignment, deps);
  const { question, workers, repository, strategy } = assignment;
  if (!repository) return trial;
  const staged = await deps.inRepository({ question, workers, repository });
  const { task, check, workspace } = staged.spec;
  const { pool, planner } = trial.deps;
  const secondOpinion = strategy.method === "conductor" ? staged.deps.secondOpinion : undefined;
  return {
    ...trial,
    spec: { ...trial.spec, task, check, workspace },
    deps: { ...staged.deps, pool, planner, secondOpinion },
    warnings: staged.warnings,
    close: () => staged.close(),
  };
}

async function prepareMethod(assignment: Assignment, deps: TrialDeps): Promise<PreparedTrial> {
  const { question, workers, strategy, limits, scores, costs, skipsEasyReview } = assignment;
  const spec: RunSpec = { task: { text: question }, limits, effort: "medium", workers, skipsEasyReview };
  const offered = deps.pool(workers, spec.task);
  const ranking = scores ? rankedBy(scores, costs, offered.ranking) : offered.ranking;
  if (strategy.method !== "conductor" && strategy.method !== "strategy" && strategy.method !== "given") {
    // A baseline's vote is the built-in one, because the config's may have weights.
    const pool = new Pool(offered.workers.filter(isAnswering), ranking, { hasSubstitutes: false });
    const plan = baselinePlan(
      strategy,
      pool.workers.map((worker) => worker.name),
    );
    requireInPool(plan.steps, pool);
    const oneRound = { ...spec, plan, limits: { ...limits, depth: 0, rounds: 1 } };
    return { spec: oneRound, deps: { pool, planner: ACCEPTS }, warnings: [], prologue: [] };
  }

  const { without, guidance } = strategy.method === "conductor" ? strategy : {};
  const chosen: ChosenPlanner =
    strategy.method === "strategy"
      ? { planner: strategyPlanner(strategy.name) }
      : await deps.planner(assignment.planner, without, guidance);
  const planner = without === "subtasks" ? withoutSubtasks(chosen.planner) : chosen.planner;
  const pool = new Pool(offered.workers, ranking);
  const plannerModel = chosen.model ?? pool.ranked.find((worker) => !worker.traits.replayed);
  const check = assignment.check && (await deps.check({ ...assignment.check, question }));
  if (check) spec.check = { inProcess: true };
  if (strategy.method === "strategy") spec.strategy = strategy.name;
  const trial = { spec, deps: { pool, planner, check }, warnings: [], plannerModel, prologue: [] };
  if (strategy.method !== "given") return trial;

  const { earlier = [] } = strategy;
  requireInPool(earlier, pool);
  const round = earlier.length > 0 ? 2 : 1;
  const plan = parsePlan(strategy.plan, {
    workers: limits.depth > 0 ? [...workers, CONDUCTOR_NAME] : workers,
    maxSteps: limits.steps,
    mayAccept: round > 1,
  });
  return {
    ...trial,
    spec: { ...spec, limits: { ...limits, rounds: Math.max(limits.rounds, round) } },
    deps: { pool, planner: withRootPlan(planner, plan, round) },
    prologue: round > 1 ? firstRoundOf(earlier) : [],
  };
}

/** `plan` is the root's only one, in `round`. Nested conductors are left to `planner`. */
function withRootPlan(planner: RoundPlanner, plan: RoundPlan, round: number): RoundPlanner {
  return {
    plan: async (request) => {
      if (request.scope.level > 0) return planner.plan(request);
      return request.round === round ? plan : ACCEPTS.plan(request);
    },
  };
}

/** Keeps whom the planner chooses and what each sees, so that every worker is simply given the task. */
function withoutSubtasks(planner: RoundPlanner): RoundPlanner {
  return {
    async plan(request) {
      const plan = await planner.plan(request);
      return { ...plan, steps: plan.steps.map((step) => ({ ...step, subtask: "" })) };
    },
  };
}

function firstRoundOf(replies: readonly { worker: string; subtask: string; text: string }[]): RunEvent[] {
  const steps = replies.map(({ worker, subtask }) => ({ worker, subtask, access: [] }));
  return [
    { type: "planned", path: "1", reasoning: "", steps, at: 0 },
    ...replies.map(({ worker, text }, position): RunEvent => {
      const path = `1.${position + 1}`;
      const outcome = { status: "done" as const, reply: text, origin: { path, worker } };
      return { type: "step_ended", path, worker, outcome, at: 0 };
    }),
  ];
}

function requireInPool(steps: readonly { worker: string }[], { workers, vote }: Pool): void {
  const stranger = steps.find(
    ({ worker }) =>
      worker !== CONDUCTOR_NAME && worker !== vote.name && !workers.some(({ name }) => name === worker),
  );
  if (stranger)
    throw new ConductorError("invalid_input", `"${stranger.worker}" is not among the trial's workers.`);
}

function rankedBy(scores: Record<string, number>, costs: Assignment["costs"], measured: Ranking): Ranking {
  return {
    score: (worker) => (Object.hasOwn(scores, worker) ? scores[worker] : undefined),
    meanUsd: (worker) => (costs && Object.hasOwn(costs, worker) ? costs[worker] : measured.meanUsd?.(worker)),
    summary: (worker) => measured.summary(worker),
    isOutclassed: (worker, rivals) => measured.isOutclassed(worker, rivals),
  };
}
