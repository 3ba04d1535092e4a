import type { RoundPlan } from "../../domain/plan.ts";
import { ConductorError } from "../../errors.ts";
import { WorkerFailed } from "../../pool/worker.ts";
import { OutOfBudget } from "../../recursion/ledger.ts";
import type { RoundPlanner, RoundRequest } from "../planner.ts";

/** Labels the step that brings the parts of a divided change together. */
export const WHOLE = "whole";
/** Two parts, and the step that joins them. */
const FEWEST_STEPS = 3;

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
  const jobs = new Set(parts.map(({ subtask }) => subtask.trim().toLowerCase()));
  // Steps with one subtask, or of which the last takes only some files, are rivals. Search compares those on evidence.
  const hasRivals =
    jobs.size < parts.length || (last?.startFrom && last.startFrom.length < Math.min(2, parts.length));
  if (!plan || !last || parts.length < FEWEST_STEPS - 1 || hasRivals) return undefined;
  const whole = { ...last, access: "all" as const, startFrom: undefined, candidate: true, note: WHOLE };
  return { reasoning: plan.reasoning, steps: [...parts, whole] };
}
