// What every view says of a patch, and of the sandbox.
import type { CheckResult } from "../domain/reply.ts";
import { HIDDEN } from "../text/restore-secrets.ts";
import type { Result } from "./result.ts";

export type PatchVerdict = "passed" | "untested" | "failed" | "refused";

/** Each follows "The patch". */
export const VERDICT_WORDS: Readonly<Record<PatchVerdict, string>> = {
  passed: "passed the check",
  untested: "is untested: no check ran on it",
  failed: "failed the check",
  refused: "was refused by the check",
};

export function verdictOf(check: Pick<CheckResult, "passed" | "refused"> | undefined): PatchVerdict {
  if (!check) return "untested";
  if (check.passed) return "passed";
  return check.refused ? "refused" : "failed";
}

export function needsForce(verdict: PatchVerdict): boolean {
  return verdict === "failed" || verdict === "refused";
}

export function applyCommand(id: string, verdict: PatchVerdict, step?: string): string {
  return `conductor apply ${id}${step ? ` --step ${step}` : ""}${needsForce(verdict) ? " --force" : ""}`;
}

export function hiddenKeyNote(patch: string | undefined): string | undefined {
  return patch?.includes(HIDDEN)
    ? `The patch has ${HIDDEN} in place of a key, so only conductor apply can apply it.`
    : undefined;
}

export function sandboxLine({ sandbox }: Pick<Result, "sandbox">): string | undefined {
  if (!sandbox) return undefined;
  const { name, files, network } = sandbox;
  if (!files && !network) return "Commands were not confined: they could reach your files and the network.";
  const what =
    files && network
      ? "files and network"
      : files
        ? "files, but not the network"
        : "the network, but not files";
  return `Commands were confined by ${name}: ${what}.`;
}
