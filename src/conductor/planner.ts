import type { CheckRunner } from "../checks/check.ts";
import { ConductorError } from "../errors.ts";
import type { RoundPlan } from "../domain/plan.ts";
import type { Ranked } from "../domain/standings.ts";
import type { Pool } from "../pool/pool.ts";
import { type PoolWorker, type StepRequest, WorkerFailed } from "../pool/worker.ts";
import type { PlanRules } from "./syntax/parse-plan.ts";

export const ANSWER_SUBTASK = "Give the whole and final answer to the task.";

/** What writes plans. To a planner, a nested task and a review look alike: a task, replies so far, and a pool. */
export interface RoundPlanner {
  /** Rejects with `OutOfBudget`, with `WorkerFailed` for an outage, or with `invalid_plan`. */
  plan(request: RoundRequest): Promise<RoundPlan>;
}

/** `visible` is what "all" would show a new step: the replies given to this conductor, then its own rounds'. */
export interface RoundRequest extends StepRequest {
  readonly pool: Pool;
  /** The run's check, which judges the root's answers and every step marked `candidate`. */
  readonly check: CheckRunner | undefined;
  /** The user has given that check, so an answer that fails it will need another round. */
  readonly mustPass: boolean;
  /** By id: the pool, then the conductor if there is depth left. */
  readonly choices: readonly PoolWorker[];
  readonly rules: PlanRules;
  /** It is asked only whether, and how, the change divides into parts. */
  readonly onlyDivides?: boolean;
  /** From 1. */
  readonly round: number;
  /** How many more may follow this one. */
  readonly roundsLeft: number;
  /** The reply that stands unless this round replaces it. */
  readonly answerSoFar: Ranked | undefined;
}

/** The planner's plan or, if it gives none that can be used, a fallback. Rejects with `OutOfBudget`. */
export async function askPlanner(planner: RoundPlanner, request: RoundRequest): Promise<RoundPlan> {
  try {
    return await planner.plan(request);
  } catch (error) {
    if (error instanceof WorkerFailed)
      return fallback(request, "planner_failed", "No planner answered", error);
    if (!(error instanceof ConductorError) || error.code !== "invalid_plan") throw error;
    return fallback(request, "invalid_plan", `Plan ${request.scope.path} could not be used`, error);
  }
}

/** The plan of every fallback: one worker answers, seeing all that there is. */
export function singleStepPlan(worker: string, reasoning: string, subtask = ""): RoundPlan {
  return { reasoning, steps: [{ worker, subtask: subtask || ANSWER_SUBTASK, access: "all" }] };
}

/** With no plan, an answer that may stand does. Otherwise the best single worker takes the task. */
function fallback(
  { scope, rules, pool, subtask }: RoundRequest,
  code: "planner_failed" | "invalid_plan",
  what: string,
  { message }: Error,
): RoundPlan {
  const [best] = pool.inOrderOfAsking;
  const reasoning = `${what}: ${message}`;
  const stands = rules.mayAccept || !best;
  const next = stands
    ? "The answer stands without a review."
    : `The best single worker, ${best.name}, takes the task.`;
  scope.warn(code, `${reasoning} ${next}`, { cause: message });
  return stands ? { reasoning, steps: [], unreviewed: true } : singleStepPlan(best.name, reasoning, subtask);
}
