import type { PlannedStep } from "../domain/plan.ts";

/** The positions of the steps of its own plan that a step sees. */
export function inputsOf({ access }: PlannedStep, position: number): number[] {
  return access === "all" ? [...Array(position).keys()] : access;
}

function awaitedBy(step: PlannedStep, position: number): number[] {
  return [...inputsOf(step, position), ...(step.after ?? []), ...(step.startFrom ?? [])];
}

/** For each step, every step that has ended before it starts: those that `direct` names, and theirs in turn. */
export function waitsOf(steps: readonly PlannedStep[], direct = awaitedBy): Set<number>[] {
  const waits: Set<number>[] = [];
  for (const [position, step] of steps.entries()) {
    const all = new Set<number>();
    // Latest first, since its own waits most often cover the rest.
    for (const other of direct(step, position).toSorted((a, b) => b - a))
      if (!all.has(other)) for (const each of [other, ...(waits[other] ?? [])]) all.add(each);
    waits.push(all);
  }
  return waits;
}
