import type { PlannedStep, RoundPlan } from "../../domain/plan.ts";
import { ConductorError } from "../../errors.ts";
import { WorkerFailed } from "../../pool/worker.ts";
import { OutOfBudget } from "../../recursion/ledger.ts";
import type { RoundPlanner, RoundRequest } from "../planner.ts";

/** Labels the step that brings the parts of a divided change together. */
export const WHOLE = "whole";
/** Two parts, and the step that joins them. */
const FEWEST_STEPS = 3;
const CHOOSES =
  /^\W*(?:compare|judge)\b|\b(?:pick|choose|select|keep|take)\b[^.]{0,30}\b(?:better|best|winner)\b/i;
const TRIES_AGAIN =
  /\b(?:another|different|alternative|second|independent) (?:way|approach|attempt|fix|solution)\b/;

/** A model may divide the change into parts, and plans the conductors that take any. `search` makes every attempt at the whole. */
export function dividingSearch(model: RoundPlanner, search: RoundPlanner): RoundPlanner {
  return {
    async plan(request): Promise<RoundPlan> {
      const { step, round, rules, check } = request;
      if (step) return (step.candidate ? search : model).plan(request);
      const mayDivide = round === 1 && check?.inProject && rules.maxSteps >= FEWEST_STEPS;
      return (mayDivide && (await partsPlan(model, request))) || search.plan(request);
    },
  };
}

/** Nothing, if the change is small or no plan can be had: a search needs none. */
async function partsPlan(model: RoundPlanner, request: RoundRequest): Promise<RoundPlan | undefined> {
  if (request.pool.ranked.every(({ traits }) => traits.replayed)) return undefined;
  const plan = await model.plan({ ...request, onlyDivides: true }).catch((error: unknown) => {
    const isInvalid = error instanceof ConductorError && error.code === "invalid_plan";
    if (!(isInvalid || error instanceof WorkerFailed || error instanceof OutOfBudget)) throw error;
    request.scope.warn("notice", `The change was not divided, since no plan could be had: ${error.message}`);
  });
  const [last, parts = []] = [plan?.steps.at(-1), plan?.steps.slice(0, -1)];
  if (!plan || !last || parts.length < FEWEST_STEPS - 1 || areRivals(parts, last)) return undefined;
  const whole = { ...last, access: "all" as const, startFrom: undefined, candidate: true, note: WHOLE };
  return { reasoning: plan.reasoning, steps: [...parts, whole] };
}

/**
 * The planner was told to plan no rivals, and search compares those on evidence. To take parts for rivals only leaves a
 * change undivided, so the signs may be loose.
 */
function areRivals(parts: readonly PlannedStep[], last: PlannedStep): boolean {
  const jobs = new Set(parts.map(({ subtask }) => subtask.trim().toLowerCase()));
  const takesSome = (last.startFrom?.length ?? Infinity) < Math.min(2, parts.length);
  return (
    jobs.size < parts.length ||
    takesSome ||
    CHOOSES.test(last.subtask) ||
    [...jobs].some((job) => TRIES_AGAIN.test(job))
  );
}
