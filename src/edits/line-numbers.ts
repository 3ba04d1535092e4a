// Models see each line of a file after its number and a tab, and some copy both into an edit.
import { distance } from "fastest-levenshtein";
import { linesOf } from "../events/prompt-text.ts";
import { oneLine } from "../text/shorten.ts";
import { DiffError, type HunkLine } from "./diff.ts";

/** Some write the numbers as other tools show them, before a bar or an arrow. */
const NUMBERED = /^ *(\d+)(\t| ?[|│→]) ?(.*)/s;
const TABLE = /\.(tsv|tab|psv)$/i;
const SOURCE = /\.(md|py|[cm]?[jt]sx?|json|go|rs|java|c|cpp|h|cs|rb|php|sh|ya?ml|toml|html|css)$/i;
/** Lines at each side of an edit that show whether it is in a table. */
const AROUND = 3;
/** How far a model may miscount the number of a line that it adds. */
const MISCOUNT = 3;
const [COMPARED_LINES, COMPARED_CHARACTERS] = [30, 120];
const ADVICE =
  "The number before each line, and the tab or bar after it, are not in the file. Leave them out.";

/** For a refusal of old lines that are not in the file. */
export function numbersNote(wanted: readonly string[]): string {
  return wanted.some((line) => NUMBERED.test(line)) ? `It seems to hold line numbers. ${ADVICE} ` : "";
}

/** For a hunk whose old lines start at line `start` of `file`, from 0. */
export function refuseNumberedHunk(
  file: readonly string[],
  start: number,
  lines: readonly HunkLine[],
  path: string,
): void {
  let [at, removed, added] = [start, 0, [] as string[]];
  for (const { kind, text } of [...lines, { kind: " ", text: "" }]) {
    if (kind === "+") added.push(text);
    else if (kind === "-") removed += 1;
    else {
      refuseNumbered(file, at, removed, added, path);
      [at, removed, added] = [at + removed + 1, 0, []];
    }
  }
}

export function refuseNumberedText(before: string, after: string, path: string): void {
  const [old, now] = [before === "" ? [] : linesOf(before), linesOf(after)];
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === now[head]) head += 1;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail += 1;
  refuseNumbered(old, head, old.length - head - tail, now.slice(head, now.length - tail), path);
}

/** `added` takes the place of `count` lines of `file`, from `at`. Data that starts with numbers passes. */
function refuseNumbered(
  file: readonly string[],
  at: number,
  count: number,
  added: readonly string[],
  path: string,
): void {
  const numbered = added.flatMap((line, offset) => {
    const [, number, gap = "", rest] = NUMBERED.exec(line) ?? [];
    return rest === undefined ? [] : { line, offset, number: Number(number), mark: gap.slice(-1), rest };
  });
  const [first] = numbered;
  if (!first) return;
  const columnsOf = (line: string): number => line.trimStart().split(first.mark).length;
  const firstColumn = (line = ""): string | undefined => line.split(first.mark, 1)[0]?.trim();
  // A new table counts from 0 or 1, or does not count at all.
  const runsOn = first.number > 1 && numbered.every(({ number }, index) => number === first.number + index);
  if (file.length === 0 && !(SOURCE.test(path) && numbered.length === added.length)) return;
  const near = file.slice(Math.max(0, at - AROUND), at + count + AROUND);
  // The line above the first may be a new table's heading.
  const columns = near.reduce(
    (most, line) => Math.max(most, columnsOf(line)),
    columnsOf(added[first.offset - 1] ?? ""),
  );
  const isData = TABLE.test(path) || near.some((line) => NUMBERED.test(line));
  const removed = file.slice(at, at + Math.min(count, COMPARED_LINES));

  const copied = numbered.slice(0, COMPARED_LINES).find(({ line, offset, number, rest }) => {
    if (columnsOf(line) <= columns) return false;
    // A row of data gives itself away by having its first column second.
    if (isData)
      return file[number - 1]?.includes(first.mark) && firstColumn(file[number - 1]) === firstColumn(rest);
    const isInPlace =
      Math.abs(number - (at + offset + 1)) <= (runsOn ? MISCOUNT : 0) ||
      (offset === 0 && number > at && number <= at + count);
    // After an earlier edit, the numbers that the model saw are out of date.
    return isInPlace || removed.some((old) => isAlike(old, rest));
  });
  if (!copied) return;
  throw new DiffError(
    `The new text for ${path} holds line numbers, as in "${oneLine(copied.line, 80)}". ${ADVICE}`,
  );
}

function isAlike(a: string, b: string): boolean {
  const [one = "", other = ""] = [a, b].map((text) => text.trim().slice(0, COMPARED_CHARACTERS));
  return one !== "" && distance(one, other) <= one.length / 3;
}
