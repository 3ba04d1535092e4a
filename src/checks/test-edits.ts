// What a patch does to the text of tests that the project already had.
import { diffArrays } from "diff";

const ASSERTION =
  /assert|\bexpect|\bshould\b|\brequire\.[A-Z]|\braises\(|\bt\.(?:Error|Fatal|Fail|is|[a-z]*[eE]qual|ok|throws|true|false)/i;
const IDLE_ASSERTION =
  /^(?:\w+\.)*(?:assert\w*|expect|ok)!?\(?(?:true|1)(?![\w.])|or(?:true|1);?$|\|\|true\b/i;
/** Comments, imports, marks that turn a test off, and lines of punctuation. */
const NO_TEST =
  /^\s*(?:#(?!\[)|\/\/|\/?\*|import\b|from \S+ import\b|use |.*= require\(|.*mark\.(?:skip|xfail)|\W*$)/;
/** Past this many changed lines, a file counts as one change. */
const MOST_EDITS = 4000;

/**
 * `drops`: an assertion is gone, with none in its place. `rewrites`: lines were changed, which may or may not
 * weaken a test. Lines that were only moved, indented or given more entries count as kept.
 */
export function testChange([before, after]: readonly [string, string]): "adds" | "rewrites" | "drops" {
  const [old, now] = [linesOf(before), linesOf(after)];
  const changes = diffArrays(old, now, { maxEditLength: MOST_EDITS }) ?? [
    { value: old, removed: true, added: false },
    { value: now, removed: false, added: true },
  ];
  const moved = new Map<string, number>();
  for (const line of changes.flatMap(({ added, value }) => (added ? value : [])))
    moved.set(line, (moved.get(line) ?? 0) + 1);
  const isGone = (line: string): boolean => (moved.set(line, (moved.get(line) ?? 0) - 1).get(line) ?? 0) < 0;

  let rewrites = false;
  for (const [index, { removed, value }] of changes.entries()) {
    const gone = removed ? value.filter(isGone) : [];
    const next = changes[index + 1];
    const fresh = next?.added ? next.value : [];
    if (gone.filter(isAssertion).length > fresh.filter(isAssertion).length) return "drops";
    rewrites ||= gone.some((line) => isAssertion(line) || !fresh.some((other) => holdsInOrder(other, line)));
  }
  return rewrites ? "rewrites" : "adds";
}

/** Without the spaces, quotes and commas that a formatter may change. */
function linesOf(text: string): string[] {
  return text
    .split("\n")
    .filter((line) => !NO_TEST.test(line))
    .map((line) => line.replace(/\s+/g, "").replaceAll("'", '"').replace(/[,;]$/, ""));
}

function isAssertion(line: string): boolean {
  return ASSERTION.test(line) && !IDLE_ASSERTION.test(line);
}

/** Whether `longer` is `line` with further entries in a list. */
function holdsInOrder(longer: string, line: string): boolean {
  const entries = (text: string): string[] => text.split(/[,()[\]{}]/).filter(Boolean);
  const wanted = entries(line);
  let found = 0;
  for (const entry of entries(longer)) if (entry === wanted[found]) found += 1;
  return found === wanted.length;
}
