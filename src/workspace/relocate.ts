// Where a copy cannot be shown at the project's own path, what still names that path would run the unchanged code.
import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { chmod, readFile, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Environment } from "../system/environment.ts";

/** From each of the user's folders to its copy. */
export type Move = ReadonlyMap<string, string>;

const MAX_SCRIPT_BYTES = 64 * 2 ** 20;
/** What comes before a path: nothing of another, or a compiler's option such as -I. */
const PATH_START = String.raw`(?<=^|[^\w.-]|(?:^|[\s"'=;])-[A-Za-z]{1,9})`;

/** Replaces each folder's path, but not where it is only part of another path. */
export function relocate(text: string, move: Move): string {
  const literals = [...move.keys()].map((path) => path.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return text.replace(
    new RegExp(`${PATH_START}(?:${literals.join("|")})(?![\\w.-])`, "g"),
    (path) => move.get(path) ?? path,
  );
}

export function relocateEnvironment(env: Environment, move: Move): Environment {
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, value && relocate(value, move)]),
  );
}

/** The files in which installers record absolute paths: launchers, and Python's editable installs. */
export function holdsProjectPath(file: string): boolean {
  const folder = basename(dirname(file));
  if (folder === "site-packages") return /^__editable__|\.(pth|egg-link)$/.test(basename(file));
  return folder === ".bin" || (folder === "bin" && existsSync(join(file, "..", "..", "pyvenv.cfg")));
}

export function isCMakeBuild(folder: string): boolean {
  return existsSync(join(folder, "CMakeCache.txt"));
}

/** With each path also as Make and Ninja write one that has a space. */
export function withEscapes(move: Move): Move {
  return new Map(
    [" ", "\\ ", "$ "]
      .flatMap((space) =>
        [...move].map(([from, to]) => [from.split(" ").join(space), to.split(" ").join(space)] as const),
      )
      .reverse(),
  );
}

export async function relocateFile(file: string, move: Move): Promise<void> {
  const { size, mode } = await stat(file);
  if (size > MAX_SCRIPT_BYTES) return;
  const bytes = await readFile(file);
  if (![...move.keys()].some((path) => bytes.includes(path)) || bytes.includes(0) || !isUtf8(bytes)) return;
  await chmod(file, mode | 0o200);
  await writeFile(file, relocate(bytes.toString(), move));
}
