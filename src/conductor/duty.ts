import type { DutyName } from "../domain/plan.ts";
import type { StepReply } from "../domain/reply.ts";
import type { StepRequest, StepReturn } from "../pool/worker.ts";
import type { Team } from "./step.ts";

/**
 * Has the step's worker, or a substitute, answer the request with these changes. It may look at the project and run it,
 * but none of its edits is kept. Rejects as a worker does. A duty may ask more than once, but only one thing at a time.
 */
export type Ask = (
  changes: Partial<Pick<StepRequest, "subtask" | "visible" | "brief" | "task">>,
) => Promise<StepReply>;

/** A step that code directs: it decides whether and what to ask the step's worker, and makes the step's result from that. */
export type Duty = (request: StepRequest, team: Team, ask: Ask) => Promise<StepReturn>;

export const DUTIES: Record<DutyName, () => Promise<Duty>> = {
  judge: async () => (await import("./duties/judge.ts")).judge,
};
