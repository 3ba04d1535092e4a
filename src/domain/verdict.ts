import type { PatchEvidence, Verdict } from "./patch-evidence.ts";
import type { CheckResult } from "./reply.ts";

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
  return (
    check !== undefined &&
    !isAccepted(check) &&
    !["fixed", "self-tested"].includes(check.evidence?.verdict ?? "")
  );
}
