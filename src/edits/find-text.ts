import { distance } from "fastest-levenshtein";
import { DiffError } from "./diff.ts";
import { loosely } from "./line-index.ts";
import { numbersNote } from "./line-numbers.ts";

const MAX_COUNTED = 1000;
const QUOTED_LINES = 12;
const QUOTED_CHARACTERS = 300;
/** These bound the search for the nearest lines, which compares every line with the wanted one. */
const [COMPARED_LINES, COMPARED_CHARACTERS] = [20_000, 120];

/** The one stretch of `text` that is `wanted`, whatever line breaks each has. Throws if there is none, or several. */
export function findOnce(text: string, wanted: string, path: string): { start: number; end: number } {
  const [plain, sought] = [text.replaceAll("\r\n", "\n"), wanted.replaceAll("\r\n", "\n")];
  const places: number[] = [];
  for (
    let at = plain.indexOf(sought);
    at >= 0 && places.length < MAX_COUNTED;
    at = plain.indexOf(sought, at + 1)
  ) {
    places.push(at);
  }
  const [at] = places;
  if (at === undefined) {
    throw new DiffError(
      `The old text is not in ${path}. ${numbersNote(sought.split("\n"))}${nearest(plain, sought)}`,
    );
  }
  if (places.length === 1) return { start: offsetIn(text, at), end: offsetIn(text, at + sought.length) };
  const count = places.length === MAX_COUNTED ? `${MAX_COUNTED} or more` : places.length;
  const lines = new Set(places.slice(0, 5).map((place) => plain.slice(0, place).split("\n").length));
  throw new DiffError(
    `The old text is in ${count} places in ${path}, such as at line ${[...lines].join(", ")}. Add text around it that tells them apart.`,
  );
}

/** Where an offset that counts each line break as one character lies in `text`. */
function offsetIn(text: string, plain: number): number {
  let offset = plain;
  for (let at = text.indexOf("\r\n"); at >= 0 && at < offset; at = text.indexOf("\r\n", at + 2)) offset += 1;
  return offset;
}

function nearest(text: string, wanted: string): string {
  if (text === "") return "The file is empty.";
  const lines = text.replace(/\n$/, "").split("\n");
  const [have, want] = [lines.map(loosely), wanted.replace(/\n$/, "").split("\n").map(loosely)];
  const start = likeliestStart(have, want);
  const differs = want.findIndex((line, offset) => have[start + offset] !== line);
  const first = Math.max(0, Math.min(start + Math.max(0, differs), lines.length - 1) - QUOTED_LINES / 4);
  const quoted = lines
    .slice(first, first + QUOTED_LINES)
    .map((line, offset) => `${first + offset + 1}\t${line.slice(0, QUOTED_CHARACTERS)}`);
  const hint = differs < 0 ? "Its spaces, quotes or dashes differ from these lines" : "The nearest lines are";
  return `${hint}:\n${quoted.join("\n")}`;
}

/** Where most of the wanted lines are or, if none is anywhere, the line that is most like the longest. */
function likeliestStart(have: readonly string[], want: readonly string[]): number {
  const offsets = new Map(want.map((line, offset) => [line, offset]));
  const votes = new Map<number, number>();
  let best = { start: 0, score: -Infinity };
  for (const [at, line] of have.entries()) {
    const offset = /\w/.test(line) ? offsets.get(line) : undefined;
    if (offset === undefined) continue;
    const score = (votes.get(at - offset) ?? 0) + line.length;
    votes.set(at - offset, score);
    if (score > best.score) best = { start: at - offset, score };
  }
  if (votes.size > 0) return best.start;

  const longest = want.reduce((a, b) => (b.length > a.length ? b : a));
  const [sought, offset] = [longest.slice(0, COMPARED_CHARACTERS), want.indexOf(longest)];
  for (const [at, whole] of have.slice(0, COMPARED_LINES).entries()) {
    const line = whole.slice(0, COMPARED_CHARACTERS);
    // The old text may be only a part of its line, so the rest of a longer line costs little.
    const score = 0.9 * Math.max(0, line.length - sought.length) - distance(line, sought);
    if (score > best.score) best = { start: at - offset, score };
  }
  return best.start;
}
