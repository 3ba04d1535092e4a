import { type HunkLine, indentOf } from "./diff.ts";

/** The indentation of one old line: as the hunk wrote it, and as the file has it. */
interface Pair {
  written: string;
  real: string;
}

type Reindent = (indent: string) => string | undefined;

/** Deeper than any real file. It bounds what a hunk can grow to. */
const MAX_INDENT = 256;

/**
 * Gives a hunk's new lines the file's indentation, where its old lines matched only without theirs.
 * `old` holds the file's text of those lines. Undefined when the right indentation cannot be known.
 */
export function reindent(
  lines: readonly HunkLine[],
  old: readonly string[],
): readonly HunkLine[] | undefined {
  let next = 0;
  const pairs = lines.map(({ kind, text }): Pair | undefined => {
    const real = kind === "+" ? "" : (old[next++] ?? "");
    return real.trim() === "" ? undefined : { written: indentOf(text), real: indentOf(real) };
  });
  // Context whose leading space was left out has lost one space of its indentation instead.
  const isRight = (pair: Pair | undefined, at: number): boolean =>
    !pair || pair.written === pair.real || (lines[at]?.kind === " " && ` ${pair.written}` === pair.real);
  if (pairs.every(isRight)) return lines;

  const all = pairs.filter((pair) => pair !== undefined);
  const rules = [byShift(all), byTable(all), byScale(all)];
  for (const rule of rules) {
    const result = rule && withIndents(lines, rule);
    if (result) return result;
  }
  const runs = runsOf(lines).map(([start, end]) =>
    reindentRun(lines.slice(start, end), pairs.slice(start, end)),
  );
  return runs.every((run) => run !== undefined) ? runs.flat() : undefined;
}

/** With no rule for the whole hunk, only the lines that a run of new lines replaces can tell. */
function reindentRun(lines: HunkLine[], pairs: (Pair | undefined)[]): HunkLine[] | undefined {
  const added = lines.filter(({ kind, text }) => kind === "+" && text.trim() !== "");
  const removed = pairs.filter((pair) => pair !== undefined);
  if (added.length === 0) return lines;
  if (removed.length === 0) return undefined;
  if (removed.every(({ written, real }) => written === real)) return lines;
  if (added.length !== removed.length) return undefined;
  if (added.every(({ text }, at) => indentOf(text) === removed[at]?.real)) return lines;
  if (!added.every(({ text }, at) => indentOf(text) === removed[at]?.written)) return undefined;
  let next = 0;
  return withIndents(lines, () => removed[next++]?.real);
}

/** The bounds of each run of changed lines, and of each run of context. */
function runsOf(lines: readonly HunkLine[]): [number, number | undefined][] {
  const starts = [...lines.keys()].filter(
    (at) => at === 0 || (lines[at]?.kind === " ") !== (lines[at - 1]?.kind === " "),
  );
  return starts.map((start, at) => [start, starts[at + 1]]);
}

function withIndents(lines: readonly HunkLine[], rule: Reindent): HunkLine[] | undefined {
  const result: HunkLine[] = [];
  for (const line of lines) {
    const written = indentOf(line.text);
    const indent = line.kind === "+" && line.text.trim() !== "" ? rule(written) : written;
    if (indent === undefined || indent.length > Math.max(MAX_INDENT, written.length)) return undefined;
    result.push({ ...line, text: indent + line.text.slice(written.length) });
  }
  return result;
}

/** The whole hunk was moved left or right. */
function byShift(pairs: readonly Pair[]): Reindent | undefined {
  const { written, real } = pairs[0] ?? { written: "", real: "" };
  const lost = real.slice(0, Math.max(0, real.length - written.length));
  const gained = written.slice(0, Math.max(0, written.length - real.length));
  return ifItFits(pairs, (indent) => {
    const shifted = indent.startsWith(gained) ? lost + indent.slice(gained.length) : undefined;
    // Spaces after tabs would be the hunk's own style, not the file's.
    return shifted?.includes("\t ") && !real.includes("\t ") ? undefined : shifted;
  });
}

/** The new lines use only depths that the old lines show. */
function byTable(pairs: readonly Pair[]): Reindent | undefined {
  const table = new Map(pairs.map(({ written, real }) => [written, real]));
  return ifItFits(pairs, (indent) => table.get(indent));
}

/** The hunk has another unit than the file, such as four spaces for a tab. */
function byScale(pairs: readonly Pair[]): Reindent | undefined {
  const sample = pairs.find(({ written, real }) => written !== "" && real !== "");
  if (!sample) return undefined;
  return ifItFits(pairs, (indent) => {
    const width = (indent.length * sample.real.length) / sample.written.length;
    return Number.isInteger(width) && width <= MAX_INDENT ? sample.real.charAt(0).repeat(width) : undefined;
  });
}

function ifItFits(pairs: readonly Pair[], rule: Reindent): Reindent | undefined {
  return pairs.every(({ written, real }) => rule(written) === real) ? rule : undefined;
}
