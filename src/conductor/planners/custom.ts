import { ConductorError, messageOf } from "../../errors.ts";
import type { Effort } from "../../domain/spec.ts";
import type { Price } from "../../model/pricing.ts";
import { publicReplies } from "../../pool/custom-worker.ts";
import { isAnswering, WorkerFailed } from "../../pool/worker.ts";
import { untilAborted } from "../../system/abort.ts";
import type { Secrets } from "../../text/secrets.ts";
import type { RoundPlanner, RoundRequest } from "../planner.ts";
import { type Plan, parsePlan } from "../syntax/parse-plan.ts";
import { planWithOptions } from "../syntax/whole-plan.ts";

export interface PlanRequest {
  readonly task: string;
  /** What the parent asked of this nested conductor. Empty at the root. */
  readonly subtask: string;
  /** In order of id. The conductor is last while `depth` is above 0. */
  readonly workers: readonly { id: number; name: string; description: string; price?: Price }[];
  /** What "all" would show a new step. A failed check's output is here, from the worker "check". */
  readonly replies: readonly { path: string; worker: string; subtask: string; text: string }[];
  /** From 1. Later rounds are reviews. */
  readonly round: number;
  /** Whether three empty lists would accept the answer so far. */
  readonly mayAccept: boolean;
  readonly maxSteps: number;
  readonly depth: number;
  readonly effort: Effort;
  readonly budgetLeft: { usd: number; tokens: number; calls: number; seconds: number };
  readonly signal: AbortSignal;
}

/** A planner of your own. If it throws, or its plan is malformed, the best single worker answers. */
export interface Planner {
  /** Returns a plan, or text that ends with its three lists. */
  plan(request: PlanRequest): Plan | string | Promise<Plan | string>;
}

export function isCustomPlanner(value: unknown): value is Planner {
  return typeof value === "object" && value !== null && "plan" in value && typeof value.plan === "function";
}

export function customPlanner(planner: Planner, secrets: Secrets): RoundPlanner {
  return {
    async plan(request) {
      const { signal } = request.scope.run;
      try {
        const plan = await untilAborted(Promise.resolve(planner.plan(publicRequest(request))), signal);
        return parsePlan(planWithOptions(plan) ?? plan, request.rules);
      } catch (error) {
        signal.throwIfAborted();
        throw error instanceof ConductorError ? error : new WorkerFailed(secrets.hide(messageOf(error)));
      }
    },
  };
}

function publicRequest({ task, subtask, choices, visible, round, rules, scope }: RoundRequest): PlanRequest {
  return {
    task: task.text,
    subtask,
    workers: choices.map((worker, id) => ({
      id,
      name: worker.name,
      description: worker.description,
      price: isAnswering(worker) ? worker.pricing?.listed : undefined,
    })),
    replies: publicReplies(visible),
    round,
    mayAccept: rules.mayAccept,
    maxSteps: rules.maxSteps,
    depth: scope.depthLeft,
    effort: scope.run.spec.effort,
    budgetLeft: { ...scope.run.ledger.left, seconds: scope.run.secondsLeft() },
    signal: scope.run.signal,
  };
}
