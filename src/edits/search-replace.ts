import type { AnswerLines } from "./answer-lines.ts";
import { DiffError, type FileChange, type Hunk, type HunkLine } from "./diff.ts";

export const SEARCH = /^(<{5,9}|-{5,9}) SEARCH\s*$/;
const REPLACE = /^(>{5,9}|\+{5,9}) REPLACE\s*$/;
const DIVIDER = /^={5,9}\s*$/;

function unclearMarks(): DiffError {
  return new DiffError(
    'It cannot be told where a SEARCH/REPLACE block is divided or ends: it needs one "=======" line and one ">>>>>>> REPLACE" line. If the text itself has such lines, write a unified diff.',
  );
}

/** Reads from a SEARCH marker to its REPLACE marker. There is no hunk if nothing would change. */
export function readSearchReplace(answer: AnswerLines): Pick<FileChange, "hunks" | "otherReadings"> {
  const width = answer.line().indexOf(" ");
  const body: string[] = [];
  for (answer.at += 1; !REPLACE.test(answer.line()); answer.at += 1) {
    if (answer.isAtEnd) {
      throw new DiffError(
        'A SEARCH/REPLACE block is cut off. It needs "=======" and ">>>>>>> REPLACE" lines.',
      );
    }
    if (SEARCH.test(answer.line())) throw unclearMarks();
    body.push(answer.content());
  }
  const isEven = answer.line().indexOf(" ") === width;
  answer.at += 1;
  // An end with no start of its own shows that the first was a line of the text.
  if (REPLACE.test(answer.find(/[<-]{5} SEARCH\s*$|[>+]{5} REPLACE\s*$/)?.trim() ?? "")) throw unclearMarks();

  // A heading's underline looks like the divider, which is as wide as the other two marks.
  const rules = [...body.keys()].filter((at) => DIVIDER.test(body[at] ?? ""));
  const [divider, second] =
    rules.length > 1 && isEven ? rules.filter((at) => body[at]?.trimEnd().length === width) : rules;
  if (divider === undefined || second !== undefined) throw unclearMarks();
  return {
    hunks: hunksOf(body.slice(0, divider), body.slice(divider + 1)),
    otherReadings: divider === rules.at(-1) ? undefined : [body.slice(0, divider + 1)],
  };
}

function hunksOf(search: string[], replace: string[]): Hunk[] {
  const shorter = Math.min(search.length, replace.length);
  let [head, tail] = [0, 0];
  while (head < shorter && search[head] === replace[head]) head += 1;
  while (head + tail < shorter && search.at(-1 - tail) === replace.at(-1 - tail)) tail += 1;
  if (head === search.length && head === replace.length) return [];

  const marked = (kind: HunkLine["kind"], texts: string[]): HunkLine[] =>
    texts.map((text) => ({ kind, text }));
  const lines = [
    ...marked(" ", search.slice(0, head)),
    ...marked("-", search.slice(head, search.length - tail)),
    ...marked("+", replace.slice(head, replace.length - tail)),
    ...marked(" ", search.slice(search.length - tail)),
  ];
  return [{ anchors: [], lines, isSearch: true }];
}
