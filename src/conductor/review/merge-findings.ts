import { type Finding, SEVERITIES } from "../../domain/finding.ts";

const NEARBY_LINES = 5;
/** How much of one title the other finding must repeat. Lines apart, it takes nearly all: a lost fault is worse than a double. */
const LIKENESS = { sameLine: 1 / 3, nearby: 0.8 };
const STEM_LENGTH = 5;
const FILLERS = new Set(
  "the and for with when that this are was not can may its has from into instead but of in on is to by an as at be it if or".split(
    " ",
  ),
);

/** One list from several, in which a fault that several report stands once. What one list keeps apart stays apart. */
export function mergeFindings(lists: readonly (readonly Finding[])[]): Finding[] {
  const merged: Finding[] = [];
  for (const list of lists) {
    const own = list.filter((each, at) => list.findIndex((other) => isRepeat(each, other)) === at);
    const pairs = merged
      .flatMap((earlier, at) => own.map((later) => ({ earlier, at, later, score: likeness(earlier, later) })))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score);
    const paired = new Set<Finding>();
    for (const { earlier, at, later } of pairs) {
      if (paired.has(earlier) || paired.has(later)) continue;
      paired.add(earlier).add(later);
      merged[at] = later.confirmed && !earlier.confirmed ? joined(later, earlier) : joined(earlier, later);
    }
    merged.push(...own.filter((each) => !paired.has(each)));
  }
  return inOrder(merged);
}

/** Confirmed findings first, and then the worst. */
export function inOrder(findings: readonly Finding[]): Finding[] {
  return findings.toSorted((a, b) => Number(b.confirmed) - Number(a.confirmed) || rankOf(a) - rankOf(b));
}

function rankOf({ severity }: Finding): number {
  return SEVERITIES.indexOf(severity);
}

function isRepeat(a: Finding, b: Finding): boolean {
  return a.file === b.file && a.line === b.line && a.title === b.title;
}

/** Zero for two faults. Otherwise, the higher the surer. */
function likeness(a: Finding, b: Finding): number {
  const distance = Math.abs(a.line - b.line);
  if (a.file !== b.file || distance > NEARBY_LINES) return 0;
  const shared = a.title === b.title ? 1 : Math.max(repeated(a, b), repeated(b, a));
  return shared < (distance === 0 ? LIKENESS.sameLine : LIKENESS.nearby) ? 0 : shared + 1 / (1 + distance);
}

/** The part of the words of `a`'s title that `b` uses too. */
function repeated(a: Finding, b: Finding): number {
  const [ours, theirs] = [stemsOf(a.title), stemsOf(`${b.title} ${b.detail}`)];
  return [...ours].filter((stem) => theirs.has(stem)).length / (ours.size || 1);
}

function stemsOf(text: string): Set<string> {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]{2,}/gu) ?? [];
  return new Set(
    words.filter((word) => !FILLERS.has(word)).map((word) => word.replace(/s$/, "").slice(0, STEM_LENGTH)),
  );
}

/** Words are weak evidence, so the other's title is kept, in case it was another fault. */
function joined(kept: Finding, other: Finding): Finding {
  const isSaid = `${kept.title}\n${kept.detail}`.toLowerCase().includes(other.title.toLowerCase());
  return {
    ...kept,
    severity: rankOf(other) < rankOf(kept) ? other.severity : kept.severity,
    detail: isSaid ? kept.detail : `${kept.detail}\nAlso reported as: ${other.title}`.trim(),
    foundBy: [...new Set([...(kept.foundBy ?? []), ...(other.foundBy ?? [])])],
  };
}
