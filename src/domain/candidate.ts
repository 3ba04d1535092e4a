import type { PlannedStep } from "./plan.ts";
import type { StepOutcome, StepReply } from "./reply.ts";

/** A step's reply in its place, as one that a conductor might return. Its identity is its path. */
export interface Candidate {
  readonly path: string;
  /** Who took the step, which may be a substitute for `step.worker`. */
  readonly worker: string;
  readonly step: PlannedStep;
  readonly reply: StepReply;
  /** It was meant as its conductor's whole answer, not as a part of the work. */
  readonly isAnswer: boolean;
  /** The budget left out a step that it waited for. */
  readonly lacksInput: boolean;
}

/** What the caller's check said when it failed. */
export interface FailedCheck {
  /** What failed: the project before any change, a round's answer, or a step's reply. */
  readonly of: "project" | "round" | "step";
  readonly path: string;
  readonly output: string;
}

/** What a step or a planner can be shown of the work so far. */
export type Seen = Candidate | FailedCheck;

export function isCandidate(seen: Seen): seen is Candidate {
  return "reply" in seen;
}

export function isFailedCheck(seen: Seen): seen is FailedCheck {
  return "output" in seen;
}

/** Nothing, for a step that gave no reply. */
export function candidateOf(
  { path, worker, outcome }: { path: string; worker: string; outcome: StepOutcome },
  step: PlannedStep,
  isLast: boolean,
): Candidate | undefined {
  if (outcome.status !== "done") return undefined;
  const { status: _, reply: text, lacksInput = false, ...rest } = outcome;
  const isAnswer = isLast || step.candidate === true;
  return { path, worker, step, reply: { text, ...rest }, isAnswer, lacksInput };
}

/** It leaves the project as it was, and did not try otherwise. */
export function changesNothing({ patch, whyNoPatch }: Pick<StepReply, "patch" | "whyNoPatch">): boolean {
  return patch === undefined && whyNoPatch === undefined;
}

/** Whether two replies would be the same to a user, whoever wrote them. */
export function isSameWork(a: StepReply, b: StepReply): boolean {
  return a.text === b.text && a.patch === b.patch;
}
