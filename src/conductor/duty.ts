import type { CheckRunner } from "../checks/check.ts";
import type { StepReply } from "../domain/reply.ts";
import type { Pool } from "../pool/pool.ts";
import type { StepRequest, StepReturn } from "../pool/worker.ts";
import type { Workspaces } from "../workspace/workspaces.ts";

/**
 * Has the step's worker, or a substitute, answer the request with these changes. It may look at the project and run it,
 * but none of its edits is kept. Rejects as a worker does. A duty may ask more than once, but only one thing at a time.
 */
export type Ask = (
  changes: Partial<
    Pick<StepRequest, "subtask" | "visible" | "missing" | "brief" | "task" | "scope" | "tools">
  >,
) => Promise<StepReply>;

/** What a duty may use of its run. */
export interface Means {
  readonly pool: Pool;
  readonly check?: CheckRunner;
  readonly workspaces?: Workspaces;
}

/** A step that code directs: it decides whether and what to ask the step's worker, and makes the step's result from that. */
export type Duty = (request: StepRequest, means: Means, ask: Ask) => Promise<StepReturn>;
