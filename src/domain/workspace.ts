import type { Confined } from "../sandbox/sandbox.ts";
import type { Environment } from "../system/environment.ts";
import type { Executed, ProcessOptions } from "../system/run-process.ts";

/** Names a state of the project's files. Undefined is the state in which the run found them. */
export type Snapshot = string | undefined;

/** The files that a step begins with. */
export interface StartingFiles {
  readonly snapshot: Snapshot;
  /** Where the steps that they come from clash. The paths are from the project's folder. */
  readonly conflicts: readonly string[];
}

/** One step's own copy of the project. It is made only when it is first needed. Use it for one thing at a time. */
export interface Workspace {
  /** The user's project, which is also where commands seem to run. */
  readonly project: string;
  /** False where there is no sandbox, and the user has not chosen to do without. */
  readonly canRun: boolean;
  /** Files that were written but are in no snapshot, by their paths from the repository's top. True for one that may have been meant. */
  readonly leftOut: ReadonlyMap<string, boolean>;
  /** A folder with the project's files as they are now. Other steps may share it, so nothing may be written there. */
  folderToRead(): Promise<string>;
  /** The project's folder in the copy. */
  folderToWrite(): Promise<string>;
  /** Why a change to this path, which is from the project's folder, could be no part of a patch. */
  whyNotKept(path: string): Promise<string | undefined>;
  /** Runs a command in the project's folder, confined. Its output names files by their paths in the user's project. */
  exec(command: readonly string[], options: ExecOptions): Promise<Executed>;
  /** The same command, for another program to start. */
  confine(command: readonly string[]): Promise<Confined>;
  snapshot(): Promise<Snapshot>;
  /** Drops every change, and goes on from `snapshot`. */
  restore(snapshot: Snapshot): Promise<void>;
  /** Waits for what is still at work in it. Never rejects. */
  close(): Promise<void>;
}

export type ExecOptions = Pick<
  ProcessOptions,
  "stdin" | "signal" | "timeoutSeconds" | "maxOutputBytes" | "verbatimArguments"
> & {
  /** Called just before the command starts. It gives variables that replace the command's own. */
  prepare?: (scene: Scene) => Environment;
};

/** Where a command is about to run. */
export interface Scene {
  readonly env: Environment;
  /** The project's folder, as the command sees it. */
  readonly cwd: string;
  /** The copy's private temporary folder: where it is, and where the command sees it. */
  readonly temp: { readonly source: string; readonly path: string };
  /** The folders that receive what the command writes in the copy, and where it sees each. */
  readonly outputs: readonly { readonly source: string; readonly path: string }[];
}
