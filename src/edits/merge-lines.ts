import { diffArrays } from "diff";

/** The lines from `start` up to `end` of a text give way to `lines`. */
interface Change {
  start: number;
  end: number;
  lines: string[];
}

/**
 * Two sets of changes to `base`, of which `later` may restate or correct `earlier`. Undefined where that cannot be told
 * from a clash, unless `laterStands`.
 */
export function mergeLines(
  base: string,
  earlier: string,
  later: string,
  laterStands: boolean,
): string | undefined {
  const lines = linesOf(base);
  const theirs = changesTo(lines, later);
  const merged = [...theirs];
  for (const ours of changesTo(lines, earlier)) {
    const clash = theirs.find((other) => overlap(ours, other));
    if (!clash) merged.push(ours);
    else if (!laterStands && !supersedes(clash, ours)) return undefined;
  }
  let [text, at] = ["", 0];
  for (const change of merged.sort((a, b) => a.start - b.start || a.end - b.end)) {
    text += [...lines.slice(at, change.start), ...change.lines].join("");
    at = change.end;
  }
  return text + lines.slice(at).join("");
}

function overlap(a: Change, b: Change): boolean {
  const touch = a.start <= b.end && b.start <= a.end;
  const isInsertion = a.start === a.end || b.start === b.end;
  return (
    (a.start < b.end && b.start < a.end) ||
    (touch && isInsertion && (a.end - a.start === b.end - b.start || shareLines(a, b)))
  );
}

function shareLines(a: Change, b: Change): boolean {
  return a.lines.some((line) => /\w/.test(line) && b.lines.includes(line));
}

/** It says the same and perhaps more, or it rewrites the very lines that the other rewrote. */
function supersedes(later: Change, earlier: Change): boolean {
  const covers = later.start <= earlier.start && later.end >= earlier.end;
  return covers && (earlier.end > earlier.start || earlier.lines.every((line) => later.lines.includes(line)));
}

function changesTo(lines: readonly string[], text: string): Change[] {
  const changes: Change[] = [];
  let at = 0;
  for (const { added, removed, value } of diffArrays([...lines], linesOf(text))) {
    const last = changes.at(-1);
    const change = last?.end === at ? last : { start: at, end: at, lines: [] };
    if ((added || removed) && change !== last) changes.push(change);
    if (added) change.lines = change.lines.concat(value);
    else at += value.length;
    if (removed) change.end = at;
  }
  return changes;
}

function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}
