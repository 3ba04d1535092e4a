import { isAbsolute, relative, sep } from "node:path";
import type { LineRange } from "./collection.ts";
import type { Exclusion } from "../domain/task.ts";
import { cannotAttach, locate, type LocatedPath } from "./locate.ts";
import { pathMatcher } from "./path-matcher.ts";

export interface Wanted {
  pattern: string;
  located: LocatedPath;
  range?: LineRange;
}

interface Patterns {
  wanted: Wanted[];
  /** Takes an absolute path. */
  isExcluded: (path: string) => boolean;
  exclusions: Exclusion[];
}

/** `:10-40`, `:10-` and `:10`, or `#L10-L40` as in a link to a repository. */
const RANGE = /^(.+)(?::|#L)(\d{1,9})(-L?(\d{1,9})?)?$/s;

/** Sorts out what `--file` was given. A path that exists is always just that, whatever it looks like. */
export async function parsePatterns(
  patterns: readonly string[],
  cwd: string,
  base: string,
  roots: readonly string[] | undefined,
): Promise<Patterns> {
  const exists = async (pattern: string): Promise<boolean> => {
    const located = await locate(pattern, cwd, roots).catch(() => undefined);
    return located !== undefined && (located.glob ?? "**") === "**";
  };
  const wanted: Wanted[] = [];
  const exclusions: Exclusion[] = [];
  for (const pattern of new Set(patterns)) {
    const [, file, first, dash, last] = RANGE.exec(pattern) ?? [];
    if (/^!./.test(pattern) && !(await exists(pattern))) {
      exclusions.push({ glob: pattern.slice(1), cwd });
    } else if (file !== undefined && !(await exists(pattern))) {
      const range = { firstLine: Number(first), lastLine: dash === "-" ? undefined : Number(last ?? first) };
      const located = await locate(file, cwd, roots);
      if (located.glob !== undefined)
        throw cannotAttach(pattern, "a range of lines needs one file. Name one.");
      if (range.firstLine < 1 || (range.lastLine ?? Infinity) < range.firstLine)
        throw cannotAttach(pattern, "lines count from 1, and a range runs upwards. Write it as PATH:10-40.");
      wanted.push({ pattern, located, range });
    } else wanted.push({ pattern, located: await locate(pattern, cwd, roots) });
  }

  return { wanted, exclusions, isExcluded: exclusionsOf(exclusions, base) };
}

/** Takes an absolute path. */
export function exclusionsOf(exclusions: readonly Exclusion[], project: string): (path: string) => boolean {
  const matchers = exclusions.map(({ glob, cwd }) => exclusionOf(glob, [cwd, project]));
  return (path) => matchers.some((matches) => matches(path));
}

/** A relative glob may start from any of `folders`. */
function exclusionOf(glob: string, folders: readonly string[]): (path: string) => boolean {
  const slashed = (path: string): string => path.replaceAll(sep, "/");
  const matches = pathMatcher(slashed(glob));
  if (isAbsolute(glob)) return (path) => matches(slashed(path));
  return (path) =>
    folders
      .map((folder) => slashed(relative(folder, path)))
      // No wildcard matches "..".
      .some((way) => matches(way) || matches(way.replace(/^(\.\.\/)+/, "")));
}
