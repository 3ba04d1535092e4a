// Models save tokens with a line such as "// ... existing code ...". Written as it stands, it deletes that code.
import { oneLine } from "../text/shorten.ts";
import { DiffError } from "./diff.ts";

const LONGEST = 160;
const OPENING = /^(?:\/\/+|#+|--|;+|%|\{?\/\*+|\*|<!--|[[(<](?=\.{3}|…|rest ))\s*/i;
const KEPT = "unchanged|omitted|(?:the )?same(?: as before| as above)?|as before|as is|here";
const CODE = "file|code|class|function|method|module|content|implementation|import|logic|test|line|document";
const AFTER_DOTS = new RegExp(`\\b(?:existing|rest|remaining|previous|original|other|more|${KEPT})\\b`, "i");
const PHRASE = new RegExp(
  `^(?:keep |the |all )*(?:(?:rest|remainder) of |existing |remaining |previous |other |original |unchanged )(?:\\w+ ){0,2}(?:${CODE})s?(?: (?:is|are|remains?|stays?|goes|go))?(?: (?:${KEPT}))?$|^(?:\\w+ ){0,4}omitted for brevity$|^(?:the )?rest (?:\\w+ )?(?:${KEPT})$`,
  "i",
);

function isPlaceholder(line: string): boolean {
  if (line.length > LONGEST) return false;
  const inner = line.replace(OPENING, "");
  const isComment = inner !== line;
  const words = inner.replace(/\*\/\}?$|-->$|[.…,()[\]>]/g, "").trim();
  // With no space after its dots, a line that is no comment is a spread, as `...rest`.
  if (isComment ? /^(?:\.{3}|…)/.test(inner) : /^(?:\.{3}|…) [^=]*$/.test(inner))
    return words === "" ? !/^[[(<]/.test(line) : AFTER_DOTS.test(words);
  // "# Other methods" is a heading, unless it trails off or says that they are kept.
  return isComment && PHRASE.test(words) && new RegExp(`\\.{3}|…|\\b(?:rest|${KEPT})\\b`, "i").test(inner);
}

/** `added` takes the place of `old`, which are lines of `file`. */
export function refuseOmission(
  file: readonly string[],
  old: readonly string[],
  added: readonly string[],
  path: string,
): void {
  const now = new Set(added.map((line) => line.trim()));
  const marks = [...now].filter(isPlaceholder);
  if (marks.length === 0 || old.every((line) => line.trim() === "" || now.has(line.trim()))) return;
  const had = new Set(file.map((line) => line.trim()));
  const mark = marks.find((line) => !had.has(line));
  if (mark === undefined) return;
  throw new DiffError(
    `The new text for ${path} has the placeholder "${oneLine(mark, 80)}", which would take the place of real lines. Write those lines out, or edit only the lines that change.`,
  );
}

export function refuseOmittedText(before: string, after: string, path: string): void {
  const old = before.split("\n");
  refuseOmission(old, old, after.split("\n"), path);
}
