import type { TextFile, Tool } from "../domain/task.ts";
import type { Workspace } from "../domain/workspace.ts";
import type { ModelTraits } from "../model/model.ts";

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
  /** The state in which it left the workspace, if it may have changed that. */
  snapshot?: string;
}

/** Gives a step its tools. What is costly is loaded on first use. Never rejects. */
export type ToolSource = (workspace: Workspace | undefined, model: ModelTraits) => Promise<StepTools>;

export interface StepTools {
  tools: readonly WorkerTool[];
  warnings: readonly string[];
  /** For a worker that cannot call tools: the files of the project that `hint` points to most. */
  projectFiles?(hint: string, maxCharacters: number): Promise<TextFile[]>;
}
