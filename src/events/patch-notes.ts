// What every view says of a patch, and of the sandbox.
import type { CheckResult } from "../domain/reply.ts";
import { checkOf } from "../domain/standings.ts";
import type { PatchEvidence } from "../domain/patch-evidence.ts";
import { evidenceOf, needsForce } from "../domain/verdict.ts";
import { countOf, listOf } from "../text/format.ts";
import { HIDDEN } from "../text/restore-secrets.ts";
import { oneLine } from "../text/shorten.ts";
import type { Result, StepResult } from "./result.ts";
import type { RunRecord } from "./run-record.ts";

const MOST_NAMED = 3;

/** "fixed 1 of 10", or the verdict's one word. */
export function verdictLabel({ verdict, fixed, stillFailing }: PatchEvidence): string {
  return verdict === "fixed" ? `fixed ${fixed.length} of ${fixed.length + stillFailing.length}` : verdict;
}

/** A step's result in a word or three. That no test passed says less than that the user's check failed. */
export function checkLabel(check: { passed: boolean } | undefined, evidence: StepResult["evidence"]): string {
  if (evidence && !(check && evidence.verdict === "untested")) return verdictLabel(evidence);
  return check ? (check.passed ? "passed" : "failed") : "";
}

/** What was and was not shown of a patch, in a few sentences. */
export function verdictLine(check: CheckResult | undefined): string {
  const evidence = evidenceOf(check);
  const { command, stillFailing, flaky } = evidence;
  const inBrackets = (names: readonly string[]): string => {
    const tests = names.filter((name) => name !== command).map((name) => oneLine(name, 120));
    return tests.length > 0 ? ` (${listOf(tests, MOST_NAMED)})` : "";
  };
  return [
    `Verdict: ${verdictLabel(evidence)}.`,
    evidence.reason ?? (check?.evidence || !check ? meaningOf(evidence, inBrackets) : bareMeaningOf(check)),
    evidence.verdict === "failed" &&
      !evidence.reason &&
      check?.evidence &&
      !check.onlyOwnTests &&
      howToAllow(evidence),
    stillFailing.length > 0 && `The check still fails${inBrackets(stillFailing)}.`,
    flaky.length > 0 && `Flaky results were not counted${inBrackets(flaky)}.`,
    command && !check?.untested && !check?.refused && `Tested with: ${oneLine(command, 200)}`,
  ]
    .filter(Boolean)
    .join(" ");
}

function howToAllow({ broken: [first = ""] }: PatchEvidence): string {
  const file = /^([\w./-]+\.\w+)(?: > |::)/.exec(first)?.[1] ?? "FILE";
  return `If the task is meant to change what a test expects, run conductor solve again with --protect '!${file}'.`;
}

function meaningOf(
  { verdict, fixed, broken, added = [] }: PatchEvidence,
  inBrackets: (names: readonly string[]) => string,
): string {
  const counted = (names: readonly string[]): string =>
    inBrackets(names) ? `${countOf(names.length, "test")}${inBrackets(names)}` : "the check";
  switch (verdict) {
    case "fixed":
      return `Before the patch, ${counted(fixed)} failed. With it, ${fixed.length > 1 ? "they pass" : "that passes"} and nothing breaks.`;
    case "self-tested":
      return `The patch breaks nothing, and adds or changes a test that fails without it${inBrackets(added)}. A model wrote that test, so it is no proof.`;
    case "unbroken":
      return "The patch breaks no test, but none shows that it does anything.";
    case "failed":
      return `With the patch, ${counted(broken)} ${broken.length > 1 ? "fail or no longer run" : "fails or no longer runs"}.`;
    case "untested":
      return "No check ran on the patch.";
  }
}

/** What became of the check, when the answer has no patch for it to test. */
export function unchangedLine(check: CheckResult | undefined): string | undefined {
  return check?.unchanged
    ? `The answer changes no file, and the check ${check.passed ? "passes" : "fails"} on the project as it is.`
    : undefined;
}

function bareMeaningOf({ passed, refused, untested }: CheckResult): string {
  if (passed) return "The patch passed the check, which was not compared test by test.";
  if (untested) return "The check did not test the patch.";
  return refused ? "The patch was refused by the check." : "The patch failed the check.";
}

export function applyCommand(id: string, check: CheckResult | undefined, step?: string): string {
  return `conductor apply ${id}${step ? ` --step ${step}` : ""}${needsForce(check) ? " --force" : ""}`;
}

/** "1.1 by a (unbroken)", for each other attempt with a different patch. */
export function otherPatches({ result, standings }: RunRecord): string[] {
  const seen = new Set([undefined, result.patch]);
  return standings.candidates.flatMap((candidate) => {
    const { path, worker, isAnswer, reply } = candidate;
    if (!isAnswer || seen.has(reply.patch)) return [];
    seen.add(reply.patch);
    const check = checkOf(standings, candidate);
    const hasRun = check && !check.untested && !check.refused;
    return `${path} by ${worker} (${checkLabel(hasRun ? check : undefined, evidenceOf(check))})`;
  });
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
