import type { TextFile, Tool } from "../domain/task.ts";

/** Something that a worker can do during its step. */
export interface WorkerTool {
  readonly definition: Tool;
  /** It is not offered to the model, but a call to it works. */
  readonly unlisted?: boolean;
  /** `args` is JSON text, as a model wrote it. Rejects only once `signal` is aborted: a fault is a result. */
  run(args: string, options: { signal: AbortSignal }): Promise<ToolOutput>;
}

export interface ToolOutput {
  /** Bounded, and with no key in it. */
  text: string;
  isError?: boolean;
  /** A diff that has just passed the run's check. */
  passedDiff?: string;
}

/** The tools of one run. */
export interface RunTools {
  tools: readonly WorkerTool[];
  warnings: readonly string[];
  /** For a worker that cannot call tools: the files of the project that `hint` points to most. */
  projectFiles?(hint: string, maxCharacters: number): Promise<TextFile[]>;
}
