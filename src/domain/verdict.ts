import type { CheckResult } from "./reply.ts";

export const VERDICTS = ["fixed", "self-tested", "unbroken", "failed", "untested"] as const;
export type Verdict = (typeof VERDICTS)[number];

/** What tests showed of a patch. The lists name tests. A command that reports none counts as one, named by its line. */
export interface PatchEvidence {
  verdict: Verdict;
  /** Null when there was none to run. */
  command: string | null;
  /** The project's own, which failed before the patch and pass with it. */
  fixed: string[];
  /** They fail or no longer run, because of the patch. */
  broken: string[];
  stillFailing: string[];
  /** They gave two results on the same files, and count for nothing. */
  flaky: string[];
  /** The patch's own, which fail without the rest of it and pass with it. */
  added?: string[];
  /** Why it is `failed` or `untested`, where the lists do not say. */
  reason?: string;
}

export function bareEvidence(verdict: Verdict, command: string | null, reason?: string): PatchEvidence {
  return { verdict, command, fixed: [], broken: [], stillFailing: [], flaky: [], ...(reason && { reason }) };
}

/** A check that is a function, reads stdin or ran under an earlier release has said only yes or no. */
export function evidenceOf(check: CheckResult | undefined): PatchEvidence {
  if (check?.evidence) return check.evidence;
  if (!check || check.untested) return bareEvidence("untested", null);
  return bareEvidence(check.passed ? "unbroken" : "failed", null);
}

/** The run may end `done` with it. */
export function isAccepted(check: CheckResult | undefined): boolean {
  return check?.optional ? check.evidence?.verdict !== "failed" : check?.passed === true;
}

/** The user's own test has shown the answer right. One that passed before any change cannot. */
export function decides(check: CheckResult | undefined): boolean {
  return check?.passed === true && !check.unchanged && (check.evidence?.verdict ?? "fixed") === "fixed";
}

/** The patch has failed, or mends nothing while the user's check still fails. */
export function needsForce(check: CheckResult | undefined): boolean {
  return check !== undefined && !isAccepted(check) && check.evidence?.verdict !== "fixed";
}
