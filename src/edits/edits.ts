import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { systemCodeOf } from "../errors.ts";
import { DiffError } from "./diff.ts";

export interface FileState {
  bytes: Buffer;
  /** The permission bits. */
  mode: number;
}

/** What happens to one file. A state is undefined where the file does not exist. */
export interface FileEdit {
  /** From the project's root, with forward slashes. */
  path: string;
  before: FileState | undefined;
  after: FileState | undefined;
  /** For a new file: the deleted one that it was renamed from. */
  movedFrom?: string;
  /** The file that its text began as, even if another has taken that name. */
  origin?: string;
}

const MAX_FILE_MIB = 16;
/** Git runs what is written there. Windows and macOS also open it under other spellings. */
const GIT_FOLDER = /^(\.git|git~1)[. ]*(:.*)?$/i;

export function isExecutable({ mode }: FileState): boolean {
  return (mode & 0o100) !== 0;
}

export function isSameState(a: FileState | undefined, b: FileState | undefined): boolean {
  return a && b ? a.bytes.equals(b.bytes) && isExecutable(a) === isExecutable(b) : a === b;
}

/** Changes only who may run a file, as Git does. */
export function modeWith(executable: boolean | undefined, mode = 0o644): number {
  if (executable === undefined) return mode;
  return executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
}

/** Throws unless a patch may name this path. It looks at no file. */
export function requireFitPath(path: string): void {
  const parts = path.split("/");
  if (parts.some((part) => ["", ".", ".."].includes(part))) {
    throw new DiffError(`${path} is outside the project. Give paths from the project's root, with no "..".`);
  }
  if (parts.some((part) => GIT_FOLDER.test(part.replace(/\p{Cf}/gu, "")))) {
    throw new DiffError(`${path} is in Git's own folder, which no patch may change.`);
  }
  const reserved = process.platform === "win32" && /[<>:"|?*]/.test(path);
  if (
    reserved ||
    path.includes("\\") ||
    /\p{Cc}/u.test(path) ||
    parts.some((part) => Buffer.byteLength(part) > 255)
  )
    throw unfit(path);
}

function unfit(path: string): DiffError {
  return new DiffError(
    `${path} is not a path that a patch can change: it has a backslash or a control character, is too long, or is not a plain file.`,
  );
}

/** Reads a file that a patch may touch. Throws unless the path stays in `root`, and passes through no link. */
export function readState(root: string, path: string): FileState | undefined {
  requireFitPath(path);
  let stats: fs.Stats | undefined;
  let file = root;
  for (const part of path.split("/")) {
    if (stats && !stats.isDirectory()) throw unfit(path);
    file = join(file, part);
    stats = fs.lstatSync(file, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.isSymbolicLink())
      throw new DiffError(`${path} is a link or lies under one, so no patch may change it.`);
  }
  if (!stats?.isFile()) throw unfit(path);
  if (stats.size > MAX_FILE_MIB * 2 ** 20) {
    throw new DiffError(`${path} is over ${MAX_FILE_MIB} MiB, so no patch may change it.`);
  }
  return { bytes: fs.readFileSync(file), mode: stats.mode & 0o777 };
}

/**
 * Makes all the edits in a step's copy, or none. Every new text is written aside first, so that a full disk changes nothing.
 * It is synchronous, so that no signal handler runs halfway.
 */
export function writeEdits(root: string, edits: readonly FileEdit[]): void {
  const undo: (() => void)[] = [];
  const move = (from: string, to: string): void => {
    fs.renameSync(from, to);
    undo.push(() => fs.renameSync(to, from));
  };
  const staged = edits.map((edit) => {
    const file = join(root, edit.path);
    const aside = join(dirname(file), `.conductor-${randomUUID()}`);
    return { ...edit, file, draft: `${aside}.new`, backup: `${aside}.old` };
  });
  try {
    for (const { file, draft, before, after } of staged) {
      if (!after) continue;
      const created = fs.mkdirSync(dirname(file), { recursive: true });
      if (created) undo.push(() => fs.rmSync(created, { recursive: true }));
      undo.push(() => fs.rmSync(draft, { force: true }));
      fs.writeFileSync(draft, after.bytes, { mode: after.mode, flag: "wx" });
      // The umask is for new files only.
      if (before) fs.chmodSync(draft, after.mode);
    }
    for (const { file, draft, backup, before, after } of staged) {
      if (before) move(file, backup);
      if (after) move(draft, file);
    }
  } catch (error) {
    for (const step of undo.reverse()) step();
    throw error;
  }
  for (const { backup } of staged) fs.rmSync(backup, { force: true });
  for (const { file, after } of staged) if (!after) removeEmptyFolders(dirname(file), root);
}

function removeEmptyFolders(folder: string, root: string): void {
  try {
    for (let at = folder; at !== root; at = dirname(at)) fs.rmdirSync(at);
  } catch (error) {
    // It is not empty, or not ours to remove.
    if (!systemCodeOf(error)) throw error;
  }
}
