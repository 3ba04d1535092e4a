import type { CheckOutcome, CheckRunner } from "../checks/check.ts";
import { type CheckResult, parentPath } from "../events/events.ts";
import type { SeenReply } from "../pool/worker.ts";
import type { Scope } from "../recursion/scope.ts";
import { untilAborted } from "../system/abort.ts";

/** Checks the reply of the step at `scope`, unless it is one that was checked where it was written. */
export async function checkReply(
  check: CheckRunner,
  reply: SeenReply,
  scope: Scope,
  isAnswer = true,
): Promise<CheckResult> {
  const { record, signal } = scope.run;
  const known = reply.origin.path === scope.path ? undefined : record.candidate(reply.origin.path)?.check;
  if (known) return known;
  return scope.once("checked", async () => {
    const test = (answer: string): Promise<CheckOutcome> =>
      untilAborted(check.run(answer, { signal }), signal);
    let outcome = await test(reply.text);
    const tried = record.passedDiff(reply.origin.path);
    if (!outcome.passed && !outcome.patch && tried) {
      scope.warn(
        "notice",
        `The reply of step ${reply.origin.path} holds no usable diff, so the one that it had tried with run_check is its patch.`,
      );
      outcome = await test(tried);
    }
    const result = said(outcome, scope);
    // A step that was never meant as the answer is not at fault for failing.
    const untested = result.untested || (!isAnswer && !result.passed);
    return {
      type: "checked",
      path: parentPath(scope.path),
      step: scope.path,
      ...result,
      ...(untested && { untested }),
    };
  });
}

/** Runs the check on the project as it is. Resolves to its failure, which every step is shown. */
export async function checkBaseline(
  baseline: NonNullable<CheckRunner["baseline"]>,
  scope: Scope,
): Promise<SeenReply[]> {
  const { signal } = scope.run;
  const { passed, output } = await scope.once("checked", async () => ({
    type: "checked",
    path: "",
    ...said(await untilAborted(baseline({ signal }), signal), scope),
  }));
  if (passed)
    scope.warn(
      "notice",
      "The check passes before any change, so passing shows only that a patch breaks nothing.",
    );
  return passed ? [] : [failureAt("", output, true)];
}

/** A failed check, as a reply for later steps to see. */
export function failureAt(path: string, output: string, isForAll = false): SeenReply {
  const origin = { path, worker: "check" };
  return { ...origin, origin, subtask: "", text: output, fromCheck: true, isForAll };
}

function said({ warnings = [], ...result }: CheckOutcome, scope: Scope): CheckResult {
  for (const warning of warnings) scope.warn("notice", warning);
  return result;
}
