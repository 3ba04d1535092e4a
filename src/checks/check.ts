import type { CheckResult } from "../domain/reply.ts";

export interface CheckOutcome extends CheckResult {
  /** Said in the run. */
  warnings?: string[];
}

/** The caller's verifier, as a run calls it. If it throws, the run ends with the answer that it has. */
export interface CheckRunner {
  run(answer: string, options: { signal: AbortSignal }): Promise<CheckOutcome>;
  /** Runs on the unchanged project. Only a check that applies answers to a copy of one has it. */
  baseline?(options: { signal: AbortSignal }): Promise<CheckOutcome>;
  /** Passing proves an answer right. */
  readonly conclusive?: boolean;
  /** Called once, when the run ends. Never rejects. */
  close?(): Promise<void>;
}
