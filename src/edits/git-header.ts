// Which files a `diff --git` line names. Git's settings change its prefixes, and it does not quote a path for its spaces.
import { unquotePath, withoutPrefix } from "../files/git-path.ts";
import type { FileChange } from "./diff.ts";

/** Git's own prefixes, those of `diff.mnemonicPrefix`, and the usual choice for `--src-prefix` and `--dst-prefix`. */
const PREFIX = /^(?:[abciow12]|old|new)\//;

type Paths = Pick<FileChange, "from" | "to" | "isLiteral" | "mayBeMistyped" | "unlessFile">;

export interface GitHeader {
  /** Those read so far. */
  lines: string[];
  /** The paths as they stand in its first line. */
  written: Paths;
  /** With `a/` and `b/` in place of any other prefixes. */
  meant: Paths;
}

/** `below` are the lines of the header that follow its `diff --git` line. */
export function openHeader(first: string, below: readonly string[]): GitHeader {
  const paths = first.slice("diff --git ".length);
  // These two are never written with a prefix.
  const [source, target] = [/^(?:rename|copy) from (.+)/, /^(?:rename|copy) to (.+)/].map((pattern) =>
    below.map((line) => pattern.exec(line)?.[1]).find(Boolean),
  );
  const middle = gapBetween(paths.trimEnd(), source?.trimEnd());
  const written = { from: pathOf(paths.slice(0, middle)), to: pathOf(paths.slice(middle)) };
  return {
    lines: [first],
    written,
    meant: meaningOf(written, source && pathOf(source), target && pathOf(target)),
  };
}

function gapBetween(paths: string, source: string | undefined): number {
  if (paths.startsWith('"') && paths.includes('" ')) return paths.search(/(?<=[^\\]") /);
  if (source && paths.includes(`${source} `)) return paths.indexOf(`${source} `) + source.length;
  const half = paths.length >> 1;
  const bare = (path: string): string | undefined => pathOf(path)?.replace(PREFIX, "");
  if (paths[half] === " " && bare(paths.slice(0, half)) === bare(paths.slice(half))) return half;
  const split = Math.max(paths.lastIndexOf(" b/"), paths.lastIndexOf(' "b/'));
  return split < 0 ? paths.indexOf(" ") : split;
}

function meaningOf(written: Paths, source: string | undefined, target: string | undefined): Paths {
  const { from = "", to = "" } = written;
  const fits = (old: string, now: string): boolean => old === (source ?? now) && now === (target ?? now);
  if (from.startsWith("a/") && to.startsWith("b/"))
    return fits(from, to) ? { ...written, unlessFile: from } : written;
  if (fits(from, to)) return { ...written, isLiteral: true, mayBeMistyped: true };
  const [oldPath, newPath] = [from.replace(PREFIX, ""), to.replace(PREFIX, "")];
  if (oldPath === from || newPath === to || !fits(oldPath, newPath)) return written;
  // With no "rename from", "old/f new/f" could also be a model's way to move a file.
  const mayMove = source === undefined && withoutPrefix(from) === from;
  return { from: `a/${oldPath}`, to: `b/${newPath}`, unlessFile: mayMove ? from : undefined };
}

/** What the `---` and `+++` lines mean. Where they differ from the header above them, they stand. */
export function underHeader({ written, meant }: GitHeader, { from, to }: Paths): Paths {
  if ((from && from !== written.from) || (to && to !== written.to)) return { from, to };
  return { ...meant, from: from && meant.from, to: to && meant.to };
}

/** Whether a `---` line that gives `from` belongs to this header. One that is a whole change may stand above the next file's. */
export function goesOnWith({ lines }: GitHeader, from: string): boolean {
  const whole =
    pathOf(from) === undefined ? /^(?:rename|copy|deleted|old) / : /^(?:rename|copy|deleted|old|new file) /;
  return !lines.some((line) => whole.test(line)) || isNamedIn(lines, from);
}

function isNamedIn(header: readonly string[], from: string): boolean {
  const wordsOf = (text: string): string[] =>
    text
      .trim()
      .split(/[\s"\\/]+/)
      .filter(Boolean);
  const name = wordsOf(from.trim().split("\t")[0] ?? "").at(-1) ?? "";
  return pathOf(from) !== undefined && header.flatMap(wordsOf).includes(name);
}

export function pathOf(written: string): string | undefined {
  const [path = ""] = written.trim().split("\t");
  return path === "/dev/null" ? undefined : unquotePath(path);
}
