import { z } from "zod";
import { ConductorError, messageOf } from "../../errors.ts";
import type { Effort } from "../../domain/spec.ts";
import type { Price } from "../../model/pricing.ts";
import { publicReplies } from "../../pool/custom-worker.ts";
import { isAnswering, WorkerFailed } from "../../pool/worker.ts";
import { Prompt } from "../../pool/prompt.ts";
import { OutOfBudget } from "../../recursion/ledger.ts";
import { suggest } from "../../text/suggest.ts";
import { validate } from "../../text/validate.ts";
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
  /** Calls a model under the run's budget: the named worker, else the best. Questions are sent one at a time. */
  readonly ask: (prompt: string, options?: { system?: string; worker?: string }) => Promise<string>;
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
      // A resumed run finds each reply by its place in this order.
      let asked: Promise<unknown> = Promise.resolve();
      let isOver = false;
      const ask: PlanRequest["ask"] = (prompt, options) => {
        const reply = asked.then(async () => {
          if (isOver) throw new Error("ask() was called after the plan was returned.");
          await secrets.learn(`${prompt}\n${options?.system}`);
          return askModel(request, secrets.hideIn({ prompt, ...options }));
        });
        asked = reply.catch(() => {});
        return reply;
      };
      try {
        const plan = await untilAborted(
          Promise.resolve(planner.plan({ ...publicRequest(request), ask })),
          signal,
        );
        return parsePlan(planWithOptions(plan) ?? plan, request.rules);
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof ConductorError || error instanceof OutOfBudget) throw error;
        throw new WorkerFailed(secrets.hide(messageOf(error)));
      } finally {
        // One that is in flight is paid for, so it is counted.
        isOver = true;
        await asked;
      }
    },
  };
}

const question = z.strictObject({
  prompt: z.string().min(1),
  system: z.string().min(1).optional(),
  worker: z.string().optional(),
});

async function askModel(request: RoundRequest, given: unknown): Promise<string> {
  const {
    prompt,
    system = "You help to plan work for a team of models.",
    worker: name,
  } = validate(question, given, "invalid_plan");
  const able = request.pool.inOrderOfAsking;
  const worker = able.find((each) => name === undefined || each.name === name);
  if (!worker)
    throw new Error(
      `ask(): no worker "${name}" can be asked. ${suggest(
        name ?? "",
        able.map((each) => each.name),
      )}`,
    );
  return (await worker.askForPlan(request, new Prompt(system, [prompt]))).text;
}

function publicRequest({
  task,
  subtask,
  choices,
  visible,
  round,
  rules,
  scope,
}: RoundRequest): Omit<PlanRequest, "ask"> {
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
