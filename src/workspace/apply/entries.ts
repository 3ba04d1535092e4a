import { createHash } from "node:crypto";
import { lstatSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { DiffError } from "../../edits/diff.ts";
import { systemCodeOf } from "../../errors.ts";
import type { GitMode } from "./patch-parts.ts";

/** A file or a link, as Git sees it. A link's bytes are its target. */
export interface Entry {
  mode: GitMode;
  bytes: Buffer;
}

/** What happens at one path, which is from the project's folder. An entry is undefined where there is none. */
export interface Change {
  path: string;
  before: Entry | undefined;
  after: Entry | undefined;
  /** For a new file: the deleted one that it was renamed from. */
  movedFrom?: string;
  /** It also keeps what the user has changed in the file since the run. */
  isMerged?: boolean;
}

export function statsOf(file: string): Stats | undefined {
  try {
    return lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (systemCodeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Undefined for anything but a file or a link. */
export function entryAt(file: string): Entry | undefined {
  const stats = statsOf(file);
  if (stats?.isSymbolicLink()) return { mode: "120000", bytes: readlinkSync(file, "buffer") };
  return stats?.isFile()
    ? { mode: stats.mode & 0o100 ? "100755" : "100644", bytes: readFileSync(file) }
    : undefined;
}

/** As `git hash-object` gives it. */
export function hashOf(bytes: Buffer): string {
  return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

/** The path, and before it each folder on the way to it. */
export function wayTo(path: string): string[] {
  return path.split("/").map((_, at, parts) => parts.slice(0, at + 1).join("/"));
}

export function changedSince(paths: readonly string[]): DiffError {
  return new DiffError(
    `These files have changed since the run: ${[...new Set(paths)].join(", ")}. Undo those changes, or solve the task again.`,
  );
}
