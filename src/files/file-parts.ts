// A step may be given a part of an attached file. The part shares the file's memory, and the journal names it by its place.
import type { TextFile } from "../domain/task.ts";
import { FILE_LIMITS } from "./limits.ts";

/** Where a part lies in an attached file, in characters. */
export interface Origin {
  whole: TextFile;
  from: number;
  to: number;
}

/** A line's start is marked after this many lines or characters, so that finding one takes neither a long scan nor an entry for each. */
const STRIDE = { lines: 256, characters: 16_384 };
const RANGE = /^(.+?)(?::(\d+)(?:(-)(\d*)|@(\d+)-(\d+))?|#L(\d+)(?:-L?(\d+))?)$/s;

/** Lines count from 0 here. */
interface Mark {
  line: number;
  start: number;
}

interface LineIndex {
  marks: Mark[];
  count: number;
}

const origins = new WeakMap<TextFile, Origin>();
const indexes = new WeakMap<TextFile, LineIndex>();

/** No prompt holds such files whole. */
export function isLarge(files: readonly TextFile[] = [], fits: number = FILE_LIMITS.promptBytes): boolean {
  const lengths = files.map(({ text }) => text.length);
  return (
    lengths.some((length) => length > FILE_LIMITS.promptFileBytes) ||
    lengths.reduce((sum, length) => sum + length, 0) > Math.min(fits, FILE_LIMITS.promptBytes)
  );
}

export function originOf(file: TextFile): Origin {
  return origins.get(file) ?? { whole: file, from: 0, to: file.text.length };
}

/** `from` and `to` count characters from the start of the whole file. */
export function partOf(whole: TextFile, from: number, to: number): TextFile {
  const part = { path: whole.path, text: whole.text.slice(from, to), firstLine: lineAt(whole, from) };
  origins.set(part, { whole, from, to });
  return part;
}

/** A final line break starts no new line. */
export function lineCount(file: TextFile): number {
  const { whole, from, to } = originOf(file);
  return whole === file ? indexOf(file).count : lineAt(whole, to - 1) - lineAt(whole, from) + 1;
}

/** What `file` has of these lines, by the whole file's own numbers. Nothing, if it has none of them. */
export function linesIn(file: TextFile, first: number, last = Infinity): TextFile | undefined {
  const { whole } = originOf(file);
  return within(file, startOf(whole, first), startOf(whole, last + 1));
}

/**
 * Reads `PATH:10-40` and its other spellings, or `PATH:10@0-500` for characters of one long line. Gives the path, and
 * what takes that range from a file.
 */
export function parseRange(
  pattern: string,
): [path: string, take: (file: TextFile) => TextFile | undefined] | undefined {
  const [, path, line, dash, last, from, to, anchor, lastAnchor] = RANGE.exec(pattern) ?? [];
  if (path === undefined) return undefined;
  const first = Number(line ?? anchor);
  const take = (file: TextFile): TextFile | undefined => {
    if (from === undefined)
      return linesIn(file, first, dash ? Number(last || Infinity) : Number(lastAnchor ?? first));
    const start = startOf(originOf(file).whole, first);
    return within(file, start + Number(from), start + Number(to));
  };
  return [path.replace(/^\.\//, ""), take];
}

/** The pattern that names this part in a plan. */
export function patternOf(file: TextFile): string {
  const { whole, from, to } = originOf(file);
  const { path, text } = whole;
  if (from === 0 && to === text.length && (whole.firstLine === undefined || to === 0)) return path;
  const first = lineAt(whole, from);
  const start = startOf(whole, first);
  const isWholeLines = from === start && (to === text.length || text[to - 1] === "\n");
  return isWholeLines
    ? `${path}:${first}-${lineAt(whole, to - 1)}`
    : `${path}:${first}@${from - start}-${to - start}`;
}

function within(file: TextFile, start: number, end: number): TextFile | undefined {
  const origin = originOf(file);
  const [from, to] = [Math.max(start, origin.from), Math.min(end, origin.to)];
  if (from === origin.from && to === origin.to && from < to) return file;
  return from < to ? partOf(origin.whole, from, to) : undefined;
}

function indexOf(whole: TextFile): LineIndex {
  const known = indexes.get(whole);
  if (known) return known;
  let mark = { line: 0, start: 0 };
  const index = { marks: [mark], count: 1 };
  for (let at = nextLine(whole.text, 0); at < whole.text.length; at = nextLine(whole.text, at)) {
    if (index.count - mark.line >= STRIDE.lines || at - mark.start >= STRIDE.characters)
      index.marks.push((mark = { line: index.count, start: at }));
    index.count += 1;
  }
  indexes.set(whole, index);
  return index;
}

function nextLine(text: string, at: number): number {
  return text.indexOf("\n", at) + 1 || text.length;
}

/** The last line that `isPast` is false of. A long line is the last before a mark, so it is never scanned. */
function lastLineBefore(whole: TextFile, isPast: (mark: Mark) => boolean): Mark {
  const { marks, count } = indexOf(whole);
  let [low, high] = [0, marks.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (isPast(marks[middle] as Mark)) high = middle - 1;
    else low = middle;
  }
  let found = marks[low] as Mark;
  while (found.line + 1 < (marks[low + 1]?.line ?? count)) {
    const next = { line: found.line + 1, start: nextLine(whole.text, found.start) };
    if (isPast(next)) break;
    found = next;
  }
  return found;
}

function startOf(whole: TextFile, number: number): number {
  const wanted = number - (whole.firstLine ?? 1);
  if (wanted >= indexOf(whole).count) return whole.text.length;
  return lastLineBefore(whole, ({ line }) => line > wanted).start;
}

function lineAt(whole: TextFile, offset: number): number {
  return (whole.firstLine ?? 1) + lastLineBefore(whole, ({ start }) => start > offset).line;
}
