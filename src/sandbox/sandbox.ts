import type { Environment } from "../system/environment.ts";

/** A way to confine commands that has passed its self-test on this machine, or the user's choice of none. */
export interface Sandbox {
  /** Such as "bubblewrap", or "none". */
  readonly name: string;
  readonly confines: { readonly files: boolean; readonly network: boolean };
  /** It can show a folder at another path. Otherwise each mount's `path` must be its `source`. */
  readonly mounts: boolean;
  /** It can show a folder as writable, and keep what is written in another. */
  readonly overlays: boolean;
  /** What it leaves open, in sentences for the user. */
  readonly warnings?: readonly string[];
  confine(command: readonly string[], access: Access): Promise<Confined>;
}

/** What a command may touch, beside the system's programs and the user's toolchains. */
export interface Access {
  /** As the command sees it. */
  readonly cwd: string;
  /** In any order. One may lie inside another. */
  readonly mounts: readonly Mount[];
  /** The user's own folders, of which the mounts are copies. No toolchain brings any part of them into view. */
  readonly originals: readonly string[];
  /** A private folder of ours that becomes the command's temporary folder. It lasts from one command to the next. */
  readonly temp: string;
  /** A private folder of ours for what compilers and package managers cache. Commands of one project share it, also at once. */
  readonly cache: string;
  /** The user's whole environment. The command gets only what is no secret, and what is granted. */
  readonly env: Environment;
  /** Command lines that may name a program outside the PATH, such as the user's check. Never a model's. */
  readonly trustedCommands: readonly (readonly string[])[];
  readonly grants: Grants;
}

export type Mount = { readonly source: string; readonly path: string } & (
  | { readonly mode: "read" | "write" }
  /** `changes` is an empty folder of ours at first, which the sandbox may arrange as it likes. One command uses it at a time. */
  | { readonly mode: "overlay"; readonly changes: string }
);

/** What the config allows beyond the default. Paths are absolute. */
export interface Grants {
  readonly network: boolean;
  /** The host's local services. */
  readonly ports: readonly number[];
  readonly read: readonly string[];
  readonly write: readonly string[];
  readonly env: readonly string[];
}

/** What to give to `runProcess`. */
export interface Confined {
  readonly command: readonly string[];
  readonly cwd: string;
  readonly env: Record<string, string>;
  /** Call when the command has ended. Never rejects. */
  readonly release: () => Promise<void>;
}
