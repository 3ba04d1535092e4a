import { type Candidate, isCandidate, type Seen } from "../../domain/candidate.ts";
import type { PlannedStep } from "../../domain/plan.ts";
import { CONDUCTOR_NAME } from "../../recursion/nesting.ts";

/** Hands the opinions so far to a nested conductor, which asks for more. */
export const DELEGATION: PlannedStep = {
  worker: CONDUCTOR_NAME,
  subtask: "Compare the answers so far, and ask more workers if they leave doubt.",
  access: "all",
  note: "delegate",
};

export function opinionStep(worker: string): PlannedStep {
  const subtask = "Answer the task on your own, and state the final answer at the end.";
  return { worker, subtask, access: [], opinion: true };
}

export function opinionsIn(visible: readonly Seen[]): Candidate[] {
  return visible.filter(isCandidate).filter(({ step }) => step.opinion);
}
