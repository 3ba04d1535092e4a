import type { PlannedStep } from "../domain/plan.ts";
import { inputsOf, waitsOf } from "./step-graph.ts";
import type { Round } from "./workflow.ts";

/** The steps of a round that gave no whole reply, with those that saw them, as a plan that reuses the rest. */
export function undoneSteps({ plan, ended }: Round): PlannedStep[] {
  const waits = waitsOf(plan.steps);
  const again: PlannedStep[] = [];
  const newPositions = new Map<number, number>();
  const moved = (positions: readonly number[]): number[] =>
    positions.flatMap((old) => newPositions.get(old) ?? []);
  for (const [position, step] of plan.steps.entries()) {
    const inputs = inputsOf(step, position);
    const outcome = ended[position]?.outcome;
    if (
      outcome?.status === "done" &&
      !outcome.incomplete &&
      moved([...inputs, ...(step.startFrom ?? [])]).length === 0
    )
      continue;
    const kept = inputs.flatMap((input) => (newPositions.has(input) ? [] : (ended[input]?.scope.path ?? [])));
    // A step between two that are redone may be kept, and the later must still wait for the earlier.
    const after = step.after && moved([...(waits[position] ?? [])]);
    newPositions.set(position, again.length);
    const seen = step.access !== "all" && { access: moved(inputs), sees: [...(step.sees ?? []), ...kept] };
    // Its files come from the same steps as before, whether those are kept or redone.
    const sources = step.startFrom ?? (step.access === "all" ? inputs : undefined);
    const keptFiles = sources?.flatMap((source) =>
      newPositions.has(source) ? [] : (ended[source]?.scope.path ?? []),
    );
    const alsoFrom = [...(step.alsoFrom ?? []), ...(keptFiles ?? [])];
    const files = sources &&
      (step.startFrom !== undefined || alsoFrom.length > 0) && { startFrom: moved(sources), alsoFrom };
    again.push({ ...step, ...seen, ...files, after });
  }
  // The last step of a plan is its answer. If that is whole, steps that it did not need must not take its place.
  const isAnswerRedone = newPositions.has(plan.steps.length - 1);
  return isAnswerRedone ? again : again.slice(0, again.findLastIndex(({ candidate }) => candidate) + 1);
}
