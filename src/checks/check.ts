import type { CheckResult, Crossed, StepReply } from "../domain/reply.ts";
import type { Snapshot } from "../domain/workspace.ts";

export interface CheckOutcome extends CheckResult {
  /** Said in the run. */
  warnings?: string[];
  /** Names the unchanged project, with which a check that ran in a copy compared the answer's files. */
  snapshot?: string;
}

export interface CheckOptions {
  signal: AbortSignal;
  /** The files that the answer's step left, if the run has a project. */
  files?: Pick<StepReply, "snapshot" | "patch" | "whyNoPatch">;
  /** A worker is trying the files, so they need not be a change, and nothing is run twice. */
  isTrial?: boolean;
}

/** The tests that one patch adds, to be run on the code of another. */
export interface CrossTest {
  from: Snapshot;
  on: Snapshot;
  signal: AbortSignal;
}

/** The caller's verifier, as a run calls it. If it throws, the run ends with the answer that it has. */
export interface CheckRunner {
  run: (answer: string, options: CheckOptions) => Promise<CheckOutcome>;
  /** Runs on the unchanged project. A check has it if it is to run there before any model is called. */
  baseline?: (options: { signal: AbortSignal }) => Promise<CheckOutcome>;
  /** Resolves to nothing if the first patch has no tests. */
  crossTest?: (test: CrossTest) => Promise<Crossed | undefined>;
  /** It judges the files that an answer leaves, in copies of the project. */
  readonly inProject?: boolean;
  /** Nobody asked for it. It runs only on a patch, and a run may be `done` without a pass. */
  readonly optional?: boolean;
  /** Passing proves an answer right. */
  readonly conclusive?: boolean;
}
