// What a patch does to the text of tests that the project already had.
import { diffArrays } from "diff";

const ASSERTION =
  /assert|expect(?!ed|ation)|\bshould\b|\brequire\.[A-Z]|\braises\(|\bt\.(?:Error|Fatal|Fail|is|[a-z]*[eE]qual|ok|throws|true|false)/i;
const IDLE_ASSERTION =
  /^(?:\w+\.)*(?:assert\w*|expect|ok)!?\(?(?:true|1)(?![\w.])|or(?:true|1);?$|\|\|true\b/i;
/** Comments, imports, marks that turn a test off, and lines of punctuation. */
const NO_TEST =
  /^\s*(?:#(?!\[)|\/\/|\/?\*|import\b|from \S+ import\b|use |.*= require\(|.*mark\.(?:skip|xfail)|\W*$)/;
const BLOCK_COMMENT = /^[ \t]*\/\*[^]*?(?:\*\/|$(?![^]))/gm;
const IMPORT_BLOCK =
  /^(?:(?:from \S+ )?import \([^()]*\)|(?:import (?:type )?|use [\w:]+)\{[^{}]*\}.*|const \{[^{}]*\} = require\(.*)/gm;
const STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/.source;
const BARE_RETURN = /(?:^|[:{)])return\}?$|^t\.Skip(?:Now)?\(/;
const OPENS_FUNCTION = /^(?:async)?(?:def|func|fn|it\(|test\(|describe\()|=>|function/;
const EMPTY_TEST =
  /^(?:pass|package\w+|class\w+.*:|mod\w+\{|#\[.*\]|(?:async)?(?:def|func|fn|it\(|test\(|describe\().*(?::(?:pass)?|\{\}?\)?))$/;
/** Past this many changed lines, a file counts as one change. */
const MOST_EDITS = 2000;
/** How far down its replacement a line is looked for. */
const MOST_SHIFT = 50;

/** What a change does to existing tests, from the least doubtful to the most. */
const CHANGES = ["adds", "rewrites", "reasserts", "drops"] as const;
type TestChange = (typeof CHANGES)[number];

/**
 * `drops`: an assertion is gone or cut off, with none in its place. `reasserts`: one has been replaced. `rewrites`: other
 * lines were changed. Lines that were only moved, indented or given more entries count as kept.
 */
export function testChange([before, after]: readonly [string, string]): TestChange {
  const [old, now] = [linesOf(before), linesOf(after)];
  if (old.length === 0) return "adds";
  const changes = diffArrays(old, now, { maxEditLength: MOST_EDITS }) ?? [
    { value: old, removed: true, added: false },
    { value: now, removed: false, added: true },
  ];
  const moved = new Map<string, number>();
  for (const line of changes.flatMap(({ added, value }) => (added ? value : [])))
    moved.set(line, (moved.get(line) ?? 0) + 1);
  const isGone = (line: string): boolean => (moved.set(line, (moved.get(line) ?? 0) - 1).get(line) ?? 0) < 0;

  const found = changes.map(({ added, removed, value }, index): TestChange => {
    if (added) return addition(value);
    const next = changes[index + 1];
    return removed ? replacement(value.filter(isGone), next?.added ? next.value : []) : "adds";
  });
  return CHANGES.findLast((change) => found.includes(change)) ?? "adds";
}

function replacement(gone: readonly string[], fresh: readonly string[]): TestChange {
  if (isWrappedAnew(gone, fresh)) return "adds";
  const lost = gone.filter(isAssertion).length;
  if (lost > 0) return lost > fresh.filter(isAssertion).length ? "drops" : "reasserts";
  const longer = fresh.map(entriesOf);
  const isKept = (entries: readonly string[], index: number): boolean =>
    longer.slice(index, index + MOST_SHIFT).some((other) => holdsInOrder(other, entries));
  return gone.map(entriesOf).every(isKept) ? "adds" : "rewrites";
}

/** Whether some of the fresh lines in a row say the same, with other line breaks. */
function isWrappedAnew(gone: readonly string[], fresh: readonly string[]): boolean {
  const bare = (line: string): string => entriesOf(line).join("");
  const [wanted, lines] = [gone.map(bare).join(""), fresh.map(bare)];
  let length = 0;
  const starts = new Set([0, ...lines.map((line) => (length += line.length))]);
  const text = lines.join("");
  return [...starts].some((start) => starts.has(start + wanted.length) && text.startsWith(wanted, start));
}

/** A bare `return` cuts off the assertions below it. One with a condition may be a guard that a new case needs. */
function addition(lines: readonly string[]): TestChange {
  if (!lines.some((line) => BARE_RETURN.test(line))) return "adds";
  if (lines.some((line) => isAssertion(line) || OPENS_FUNCTION.test(line))) return "adds";
  return lines.some((line) => /^if(?!\(?(?:true|1)\b)/i.test(line)) ? "rewrites" : "drops";
}

/** Whether any new line does more than open a test. An empty one can still fail, for want of a name that its file imports. */
export function addsTestCode([before, after]: readonly [string, string]): boolean {
  const old = new Set(linesOf(before));
  return linesOf(after).some((line) => !old.has(line) && (isAssertion(line) || !EMPTY_TEST.test(line)));
}

/** Whether it changes an example in a source file's documentation, which a runner may take for a test. */
export function rewritesExamples(path: string, texts: readonly [string, string]): boolean {
  const examplesOf = (text: string): string =>
    (path.endsWith(".rs")
      ? text
          .match(/(?<=^[ \t]*\/\/[/!]).*/gm)
          ?.join("\n")
          .match(/```[^]*?```/g)
      : text.match(/^[ \t]*>>>.*(?:\n[ \t]*(?!"""|''')\S.*)*/gm)
    )?.join("\n") ?? "";
  return testChange([examplesOf(texts[0]), examplesOf(texts[1])]) !== "adds";
}

/** Without the spaces, quotes and commas that a formatter may change. */
function linesOf(text: string): string[] {
  // In Python, two slashes divide.
  const comment = new RegExp(`(${STRING})|\\s${/^\s*def \w/m.test(text) ? "#" : "//"}.*`, "g");
  return text
    .replace(BLOCK_COMMENT, "")
    .replace(IMPORT_BLOCK, "")
    .split("\n")
    .filter((line) => !NO_TEST.test(line))
    .map((line) => line.replace(comment, "$1").replace(/\s+/g, "").replaceAll("'", '"').replace(/[,;]$/, ""));
}

function isAssertion(line: string): boolean {
  return ASSERTION.test(line) && !IDLE_ASSERTION.test(line);
}

function entriesOf(line: string): string[] {
  return line.split(/[,()[\]{}]/).filter(Boolean);
}

function holdsInOrder(longer: readonly string[], entries: readonly string[]): boolean {
  let found = 0;
  for (const entry of longer) if (entry === entries[found]) found += 1;
  return found === entries.length;
}
