import { z } from "zod";
import { parsePlan } from "../conductor/syntax/parse-plan.ts";
import { planWithOptions } from "../conductor/syntax/whole-plan.ts";
import { ConductorError } from "../errors.ts";
import type { RoundPlan } from "../domain/plan.ts";
import type { Limits } from "../domain/spec.ts";
import type { Task } from "../domain/task.ts";
import { CONDUCTOR_NAME } from "../recursion/nesting.ts";
import { upgradePlan } from "../runs/upgrade.ts";

const withDuties = z.object({ options: z.array(z.object({ duty: z.unknown().optional() })) });

/** The caller's own first plan: an object, the same as JSON, or text that ends with the lists. */
export function parseGivenPlan(
  plan: unknown,
  workers: readonly string[],
  { depth, steps }: Limits,
  task: Task,
): RoundPlan {
  return asGiven(() => {
    const whole = planWithOptions(plan);
    const parsed = parsePlan(whole ?? plan, {
      workers: depth > 0 ? [...workers, CONDUCTOR_NAME] : workers,
      maxSteps: steps,
      mayAccept: false,
      attached: task,
    });
    // A preview that an earlier release saved has no options.
    return whole ? parsed : upgradePlan(parsed);
  });
}

/** Whether it is a preview of the `divide` strategy that has come back. */
export function isDividedPlan(plan: unknown): boolean {
  const { data } = withDuties.safeParse(asGiven(() => planWithOptions(plan)));
  return data?.options.some(({ duty }) => duty === "merge" || duty === "read") ?? false;
}

function asGiven<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof ConductorError)) throw error;
    const hint = typeof error.cause === "string" ? ` ${error.cause}` : "";
    throw new ConductorError("invalid_plan", `The given plan is invalid. ${error.message}${hint}`);
  }
}
