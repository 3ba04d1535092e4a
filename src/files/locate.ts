import { lstat, readdir, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { ConductorError, systemCodeOf } from "../errors.ts";
import { printable } from "../text/printable.ts";
import { cutMiddle } from "../text/shorten.ts";
import { suggest } from "../text/suggest.ts";
import { whyUnreadable } from "./read-file.ts";
import { isInsideAny, outside } from "./roots.ts";

export interface LocatedPath {
  /** Absolute, as it was named. */
  path: string;
  real: string;
  /** What to look for under it, if it is a folder. */
  glob?: string;
}

const WINDOWS = process.platform === "win32";
const WILDCARD = /[*?[{]/;

export function cannotAttach(pattern: string, why: string): ConductorError {
  return new ConductorError("invalid_input", `Cannot attach ${printable(cutMiddle(pattern, 500))}: ${why}`);
}

/** The real path of the folder that `named` stands for. */
export async function locateProject(
  named: string,
  cwd: string,
  roots: readonly string[] | undefined,
): Promise<string> {
  const { real, glob } = await locate(named, cwd, roots, cannotExplore);
  if (glob === "**" && !named.endsWith("**")) return real;
  throw cannotExplore(named, "it is not a folder. Name the project's folder.");
}

function cannotExplore(named: string, why: string): ConductorError {
  const shown = printable(cutMiddle(named, 500));
  return new ConductorError("invalid_input", `Cannot use ${shown} as the project: ${why}`);
}

/** What a pattern names. A path that exists is never read as a glob, so `app/[id]/page.tsx` works. */
export async function locate(
  pattern: string,
  cwd: string,
  roots: readonly string[] | undefined,
  errorFor: typeof cannotAttach = cannotAttach,
): Promise<LocatedPath> {
  if (pattern.trim() === "" || pattern.includes("\0") || pattern.length > 4096) {
    throw errorFor(`"${pattern}"`, "that is not a path. Give a file, a folder or a glob.");
  }
  let path = resolve(cwd, /^~($|[/\\])/.test(pattern) ? join(homedir(), pattern.slice(1)) : pattern);
  const refuse = (why: string): ConductorError => errorFor(pattern, foreignForm(pattern) ?? why);
  // Merely looking at a network path sends the user's credentials to its host.
  if (roots && path.startsWith("\\\\") && !isInsideAny(roots, path)) throw refuse(outside(roots));

  const missing: string[] = [];
  let fault: unknown;
  let real: string | undefined;
  while (real === undefined) {
    try {
      real = await realpath(path);
    } catch (error) {
      fault ??= error;
      if (dirname(path) === path) throw refuse("there is no such drive or share. Check the path.");
      missing.unshift(basename(path));
      path = dirname(path);
    }
  }
  // Before any word on whether it exists, which is not for a caller to learn about other folders.
  if (roots && !isInsideAny(roots, real)) throw refuse(outside(roots));

  const isFolder = (await stat(real)).isDirectory();
  if (missing.length === 0) return { path, real, glob: isFolder ? "**" : undefined };
  const glob = missing.join("/");
  if (isFolder && WILDCARD.test(glob) && !foreignForm(pattern)) return { path, real, glob };
  if (!["ENOENT", "ENOTDIR"].includes(systemCodeOf(fault) ?? "")) throw refuse(`${whyUnreadable(fault)}.`);
  const [name = "", ...deeper] = missing;
  const names = await readdir(real).catch((): string[] => []);
  const [alike, ...others] = names.filter((other) => looksLike(name, other));
  if (alike !== undefined && others.length === 0)
    return locate(join(path, alike, ...deeper), cwd, roots, errorFor);
  if (await lstat(join(path, glob)).then(Boolean, () => false)) throw refuse("it is a broken link.");
  const nearest = suggest(
    name,
    names.filter((other) => other !== name),
  );
  throw refuse(
    `there is no such file or folder in ${path}. ${nearest.startsWith("Did you") ? printable(nearest) : "Check the path."}`,
  );
}

/** macOS puts a narrow space in a screenshot's name, and stores accents apart from their letters. */
function looksLike(typed: string, name: string): boolean {
  return name !== typed && name.normalize("NFKC") === typed.normalize("NFKC");
}

/** A path from another system is never translated: a guess could attach the wrong file. */
function foreignForm(pattern: string): string | undefined {
  if (WINDOWS) {
    if (!/^\/(mnt|home)\//.test(pattern)) return undefined;
    return "it is a WSL path, and this runs on Windows. Give the path that `wslpath -w` prints.";
  }
  if (!/^([a-z]:[/\\]|\\\\|\/\/wsl[$.])/i.test(pattern)) return undefined;
  return "it is a Windows path, and this does not run on Windows. Under WSL, give the path that `wslpath` prints.";
}
