import type { Candidate } from "./candidate.ts";
import { isUnder, parentPath } from "./path.ts";
import type { CheckResult, Origin } from "./reply.ts";
import { isAccepted } from "./verdict.ts";

/** What something outside the models said of a reply. It holds for every step that passes that reply on. */
export interface Evidence {
  readonly origin: Origin;
  /** The step at which it was gathered. */
  readonly step: string;
  readonly check: CheckResult;
}

/** The candidates that some part of a run knows of, and the evidence on them. */
export interface Standings {
  readonly candidates: readonly Candidate[];
  readonly evidence: readonly Evidence[];
}

export const NO_STANDINGS: Standings = { candidates: [], evidence: [] };

/** A candidate with what the check said of it. */
export interface Ranked extends Candidate {
  readonly check: CheckResult | undefined;
}

/**
 * The one rule for the best reply of the conductor at `conductor`, which is "" for the root: one that no rival has beaten,
 * then the better check, then an attempt that its own test supports, then an answer, then a whole reply, then one that had all its inputs, then the later. The order of the lists is of no account.
 */
export function bestOf({ candidates, evidence }: Standings, conductor = ""): Ranked | undefined {
  const own = candidates.filter(({ path }) => isUnder(path, conductor));
  const wanted = new Set(own.map(({ reply }) => reply.origin.path));
  const checks = new Map<string, CheckResult>();
  if (own.length > 0)
    for (const { origin, check } of evidence) if (wanted.has(origin.path)) checks.set(origin.path, check);
  const beaten = new Set(own.map(({ reply }) => reply.ruling?.loser));
  const stands = ({ reply }: Ranked): number => Number(!beaten.has(reply.origin.path));
  let best: Ranked | undefined;
  for (const candidate of own) {
    // The answer of a conductor further down is only a part of this one's work.
    const isAnswer = candidate.isAnswer && parentPath(parentPath(candidate.path)) === conductor;
    const ranked = { ...candidate, isAnswer, check: checks.get(candidate.reply.origin.path) };
    if (!best || (stands(ranked) - stands(best) || compare(ranked, best)) > 0) best = ranked;
  }
  return best;
}

function compare(a: Ranked, b: Ranked): number {
  return (
    compareEvidence(a, b) ||
    Number(isSelfTestedAttempt(a)) - Number(isSelfTestedAttempt(b)) ||
    Number(a.isAnswer) - Number(b.isAnswer) ||
    Number(!a.reply.incomplete) - Number(!b.reply.incomplete) ||
    Number(!a.lacksInput) - Number(!b.lacksInput) ||
    comparePaths(a.path, b.path)
  );
}

/** A later round that a planner asked for is meant to replace an earlier one, whatever tests that one wrote. */
function isSelfTestedAttempt({ step, check }: Ranked): boolean {
  return step.candidate === true && check?.evidence?.verdict === "self-tested";
}

/** By the user's tests alone, above 0 when `a` is better. An answer that changes nothing may be only an apology, so any tested patch is. */
export function compareEvidence(a: Ranked, b: Ranked): number {
  const by = (merit: (ranked: Ranked) => boolean | number): number => Number(merit(a)) - Number(merit(b));
  return (
    by(({ check }) => isAccepted(check) && !check?.unchanged) ||
    by(({ check }) => check?.evidence?.verdict === "fixed") ||
    by(({ check }) => scoreOf(check)) ||
    by(hasTestedPatch) ||
    by(({ check }) => check?.evidence !== undefined && check.evidence.verdict !== "failed")
  );
}

export function hasTestedPatch({ reply, check }: Ranked): boolean {
  // A patch that changes what is protected may be just what was asked for.
  return reply.patch !== undefined && check !== undefined && (!check.refused || check.evidence !== undefined);
}

/** Above 0 when `a` comes later in the plans. A step ends after those that are nested in it. */
function comparePaths(a: string, b: string): number {
  const [ours, theirs] = [a.split("."), b.split(".")];
  const fork = ours.findIndex((number, index) => number !== theirs[index]);
  const isNested = fork < 0 || fork === theirs.length;
  return isNested ? theirs.length - ours.length : Number(ours[fork]) - Number(theirs[fork]);
}

export function scoreOf(check: CheckResult | undefined): number {
  return check?.score ?? Number(check?.passed ?? 0);
}

export function checkOf({ evidence }: Standings, { reply }: Candidate): CheckResult | undefined {
  return evidence.findLast(({ origin }) => origin.path === reply.origin.path)?.check;
}

export function joined(...parts: readonly Partial<Standings>[]): Standings {
  return {
    candidates: NO_STANDINGS.candidates.concat(...parts.map(({ candidates = [] }) => candidates)),
    evidence: NO_STANDINGS.evidence.concat(...parts.map(({ evidence = [] }) => evidence)),
  };
}

/** The part that arose below `path`. */
export function standingsUnder({ candidates, evidence }: Standings, path: string): Standings {
  return {
    candidates: candidates.filter((candidate) => isUnder(candidate.path, path)),
    evidence: evidence.filter(({ step }) => isUnder(step, path)),
  };
}
