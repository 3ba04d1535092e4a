import type { CheckResult, StepReply } from "../domain/reply.ts";

export interface CheckOutcome extends CheckResult {
  /** Said in the run. */
  warnings?: string[];
}

export interface CheckOptions {
  signal: AbortSignal;
  /** The files that the answer's step left, if the run has a project. */
  files?: Pick<StepReply, "snapshot" | "patch" | "whyNoPatch">;
  /** A worker is trying the files, so they need not be a change. */
  isTrial?: boolean;
}

/** The caller's verifier, as a run calls it. If it throws, the run ends with the answer that it has. */
export interface CheckRunner {
  run(answer: string, options: CheckOptions): Promise<CheckOutcome>;
  /** Runs on the unchanged project, whose snapshot it names. Only a check that runs in copies of one has it. */
  baseline?(options: { signal: AbortSignal }): Promise<CheckOutcome & { snapshot?: string }>;
  /** Passing proves an answer right. */
  readonly conclusive?: boolean;
}
