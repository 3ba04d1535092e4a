import type { CheckOutcome, CheckRunner } from "../checks/check.ts";
import type { Candidate, FailedCheck } from "../domain/candidate.ts";
import { parentPath } from "../domain/path.ts";
import type { CheckResult } from "../domain/reply.ts";
import { checkOf, type Evidence, type Standings } from "../domain/standings.ts";
import type { Scope } from "../recursion/scope.ts";
import { untilAborted } from "../system/abort.ts";

/** What the check says of the step at `scope`. A reply that `known` has evidence on is not checked again, and adds none. */
export async function checkCandidate(
  check: CheckRunner,
  candidate: Candidate,
  known: Standings,
  scope: Scope,
): Promise<{ result?: CheckResult; evidence: Evidence[] }> {
  if (check.optional && !candidate.reply.patch) return { evidence: [] };
  const earlier = checkOf(known, candidate);
  if (earlier) return { result: earlier, evidence: [] };
  const {
    type: _,
    path: __,
    step = scope.path,
    ...result
  } = await scope.once("checked", async () => {
    const place = { path: parentPath(scope.path), step: scope.path };
    scope.run.emit({ type: "check_started", ...place });
    return { type: "checked", ...place, ...(await test(check, candidate, scope)) };
  });
  return { result, evidence: [{ origin: candidate.reply.origin, step, check: result }] };
}

async function test(check: CheckRunner, { reply, isAnswer }: Candidate, scope: Scope): Promise<CheckResult> {
  const { signal } = scope.run;
  const result = said(await untilAborted(check.run(reply.text, { signal, files: reply }), signal), scope);
  // A step that was never meant as the answer is not at fault for failing.
  return isAnswer || result.passed ? result : { ...result, untested: true };
}

/** Runs the check on the project as it is, if it is a check of a project. Resolves to its failure. */
export async function checkBaseline(check: CheckRunner, scope: Scope): Promise<FailedCheck[]> {
  const { signal } = scope.run;
  const { baseline } = check;
  if (!baseline) return [];
  const { passed, output } = await scope.once("checked", async () => {
    scope.run.emit({ type: "check_started", path: "" });
    return { type: "checked", path: "", ...said(await untilAborted(baseline({ signal }), signal), scope) };
  });
  return passed ? [] : [{ of: "project", path: "", output }];
}

function said<Outcome extends CheckOutcome>(
  { warnings = [], ...result }: Outcome,
  scope: Scope,
): Omit<Outcome, "warnings"> {
  for (const warning of warnings) scope.warn("patch", warning);
  return result;
}
