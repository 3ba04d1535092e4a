import { oneLine } from "../text/shorten.ts";
import { DiffError, type Hunk, type HunkLine, oldSide } from "./diff.ts";
import { COMPARISONS, type LineIndex, loosely, type Scope } from "./line-index.ts";
import { numbersNote } from "./line-numbers.ts";

/** What the earlier hunks of a file tell about the next one. Lines count from 0. */
export interface Progress {
  /** The lines that the header's number may mean. */
  hints: number[];
  /** The line after the last change. */
  after: number;
  removed: ReadonlySet<number>;
}

interface Placement {
  at: number;
  /** The hunk's, less any outer context that was wrong. */
  lines: readonly HunkLine[];
}

/** How many lines of context at each end of a hunk may be wrong, as in GNU patch. */
const MAX_FUZZ = 2;
/** A wrong line number still chooses a place that is this near, if every other is this far. */
const [NEAR, FAR] = [3, 20];
const QUOTED_LINES = 12;
const QUOTED_CHARACTERS = 300;

/** Whether every line that the hunk expects is in the file, in a place that no earlier hunk has taken. */
export function fitsWhole(file: LineIndex, { lines }: Hunk, { removed }: Progress): boolean {
  const wanted = oldSide(lines);
  return file.find(textsOf(wanted), loosely).some((at) => isFree(at, wanted, removed));
}

/** Finds the one place that a hunk means, by its lines, then its anchors, then its number. Throws if there is none. */
export function placeHunk(file: LineIndex, hunk: Hunk, progress: Progress, name: string): Placement {
  if (oldSide(hunk.lines).length === 0) return placeInsertion(file, hunk, progress, name);
  const scopes = anchoredScopes(file, hunk.anchors);
  const exact = scopes || hunk.endsFile ? undefined : atExactHint(file, hunk.lines, progress);
  if (exact !== undefined) return { at: exact, lines: hunk.lines };

  let outsideAnchor: number | undefined;
  for (let fuzz = 0; fuzz <= (hunk.isSearch ? 0 : MAX_FUZZ); fuzz += 1) {
    const { above, lines, below } = splitOuterContext(hunk.lines, fuzz);
    const wanted = oldSide(lines);
    const [mayFollow, mayPrecede] = [borderTest(file, above, -1), borderTest(file, below, 1)];
    for (const compare of COMPARISONS) {
      const found = file
        .find(textsOf(wanted), compare)
        .filter((at) => isFree(at, wanted, progress.removed))
        .filter((at) => mayFollow(at - 1) && mayPrecede(at + wanted.length));
      const places = scopes ? inScopes(file, found, wanted.length, scopes) : found;
      outsideAnchor ??= found[0];
      if (places.length === 0) continue;

      const hints = progress.hints.map((hint) => hint + above.length);
      const last = hunk.endsFile ? file.texts.length - wanted.length : undefined;
      const at = choose(places, hunk, { ...progress, hints }, last);
      if (at !== undefined) return { at, lines };
      const some = places.slice(0, 5).map((line) => line + 1);
      throw new DiffError(
        `${name} fits in ${places.length} places, such as lines ${some.join(", ")}. Add unchanged lines that tell them apart.`,
      );
    }
  }
  if (outsideAnchor === undefined) {
    const [hint = 0] = progress.hints;
    const wanted = oldSide(hunk.lines);
    throw new DiffError(
      `${name} does not match the file. ${numbersNote(textsOf(wanted))}${mismatch(file, wanted, hint)}`,
    );
  }
  throw new DiffError(
    `${name} fits at line ${outsideAnchor + 1}, but that is not under ${quoteAnchors(hunk)}, which its "@@" line names. Correct one or the other.`,
  );
}

function textsOf(lines: readonly HunkLine[]): string[] {
  return lines.map(({ text }) => text);
}

function quoteAnchors({ anchors }: Hunk): string {
  return JSON.stringify(oneLine(anchors.join(" "), QUOTED_CHARACTERS));
}

/** A hunk with no old lines has only its number to go by. */
function placeInsertion(file: LineIndex, hunk: Hunk, { hints }: Progress, name: string): Placement {
  const { length } = file.texts;
  const hint = length === 0 || hunk.endsFile ? length : hints.at(-1);
  const scopes = anchoredScopes(file, hunk.anchors);
  const at = Math.max(0, Math.min(hint ?? 0, length));
  if (hint !== undefined && (!scopes || inScopes(file, [at], 0, scopes).length > 0))
    return { at, lines: hunk.lines };
  throw new DiffError(`${name} does not say where it goes. Add three unchanged lines around it.`);
}

function atExactHint(file: LineIndex, lines: readonly HunkLine[], progress: Progress): number | undefined {
  const wanted = oldSide(lines);
  return progress.hints.find(
    (at) =>
      wanted.every(({ text }, offset) => file.texts[at + offset] === text) &&
      isFree(at, wanted, progress.removed),
  );
}

function isFree(at: number, wanted: readonly HunkLine[], removed: ReadonlySet<number>): boolean {
  return !wanted.some(({ kind }, offset) => kind === "-" && removed.has(at + offset));
}

/** Undefined when no anchor is in the file: models also write remarks there. */
function anchoredScopes(file: LineIndex, anchors: readonly string[]): Scope[] | undefined {
  let outer: Scope[] | undefined;
  for (const anchor of anchors) {
    const scopes = file.scopesOf(anchor);
    if (scopes.length === 0) continue;
    const around = outer;
    file.work.spend(scopes.length * (around?.length ?? 1));
    outer = around
      ? scopes.filter(({ line }) => around.some((it) => it.line <= line && line < it.end))
      : scopes;
  }
  return outer;
}

/** Git names the last heading before a hunk, so a hunk may also start just where that heading's block ends. */
function inScopes(file: LineIndex, starts: number[], length: number, scopes: readonly Scope[]): number[] {
  file.work.spend(starts.length + scopes.length);
  // Both lists are in the file's order.
  let [next, end] = [0, -1];
  return starts.filter((at) => {
    for (let scope = scopes[next]; scope && scope.line < at + length; scope = scopes[++next]) {
      end = Math.max(end, scope.end);
    }
    return at <= end;
  });
}

function choose(
  places: number[],
  hunk: Hunk,
  progress: Progress,
  last: number | undefined,
): number | undefined {
  if (places.length === 1) return places[0];
  const named = [last, ...progress.hints].find((at) => at !== undefined && places.includes(at));
  if (named !== undefined) return named;
  const hint = progress.hints.at(-1);
  const near = hint === undefined ? [] : places.filter((at) => Math.abs(at - hint) < FAR);
  if (near.length === 1 && Math.abs((near[0] ?? 0) - (hint ?? 0)) <= NEAR) return near[0];
  // With no numbers to contradict it, a diff's hunks are in the file's order.
  const later = hunk.isSearch || hint !== undefined ? [] : places.filter((at) => at >= progress.after);
  return later.length === 1 ? later[0] : undefined;
}

function splitOuterContext(
  lines: readonly HunkLine[],
  count: number,
): Record<"above" | "lines" | "below", HunkLine[]> {
  const first = Math.min(
    count,
    lines.findIndex(({ kind }) => kind !== " "),
  );
  const end = Math.max(lines.length - count, lines.findLastIndex(({ kind }) => kind !== " ") + 1);
  return { above: lines.slice(0, first), lines: lines.slice(first, end), below: lines.slice(end) };
}

/**
 * Tests whether a hunk may border on a line without this outer context, which lies in the direction of `step`.
 * Context may be misremembered, but a line that the file has elsewhere means that the hunk belongs there.
 */
function borderTest(file: LineIndex, context: readonly HunkLine[], step: 1 | -1): (line: number) => boolean {
  const real = textsOf(context)
    .filter((text) => /\w/.test(text) && file.linesWith(text).length > 0)
    .map(loosely);
  if (real.length === 0) return () => true;
  const texts = file.looseTexts;
  return (line) => {
    const beside: (string | undefined)[] = [];
    for (let at = line; beside.length < context.length; at += step) {
      file.work.spend(4);
      if (texts[at] !== "") beside.push(texts[at]);
    }
    return real.every((text) => beside.includes(text));
  };
}

/** The model may never have seen the file, so this shows what is really at the likeliest place. */
function mismatch(file: LineIndex, wanted: readonly HunkLine[], hint: number): string {
  const votes = new Map<number, number>();
  let best = { at: Math.max(0, Math.min(hint, file.texts.length - wanted.length)), count: 0 };
  for (const [offset, { text }] of wanted.slice(0, 200).entries()) {
    for (const line of text.trim() === "" ? [] : file.linesWith(text).slice(0, 200)) {
      const [at, count] = [line - offset, (votes.get(line - offset) ?? 0) + 1];
      votes.set(at, count);
      if (at >= 0 && count > best.count) best = { at, count };
    }
  }
  const offset = wanted.findIndex(({ text }, index) => {
    const have = file.texts[best.at + index];
    return have === undefined || loosely(have) !== loosely(text);
  });
  if (offset < 0) return "An earlier hunk has already changed those lines.";
  const first = Math.max(0, best.at + offset - QUOTED_LINES / 2);
  const quoted = file.texts
    .slice(first, first + QUOTED_LINES)
    .map((text, index) => `${first + index + 1}\t${text.slice(0, QUOTED_CHARACTERS)}`);
  const expected = JSON.stringify(wanted[offset]?.text.slice(0, QUOTED_CHARACTERS));
  return `It expects ${expected} at line ${best.at + offset + 1}, but the file has:\n${quoted.join("\n") || "(nothing)"}`;
}
