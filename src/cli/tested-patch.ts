import { ConductorError } from "../errors.ts";
import { stepsOf } from "../events/result.ts";
import type { RunRecord } from "../events/run-record.ts";

/** The change that a run's check tested, whatever its verdict. Throws an error that says why there is none. */
export function testedPatch({ result, spec }: RunRecord): string {
  if (result.patch !== undefined) return result.patch;
  let why = "Its answer held no diff that could be tested.";
  if (!spec.workspace)
    why = "Only a run with --project and --check, or with a check that has applyTo, makes one.";
  else if (result.status === "running") why = "It is still running.";
  else if (![...stepsOf(result.rounds)].some(({ check }) => check)) why = "No answer of it was checked.";
  throw new ConductorError("invalid_input", `Run ${result.id} has no patch. ${why}`);
}

/** The patch, if it passed, and the folder that it was tested on. */
export function patchToApply(record: RunRecord): { patch: string; project: string } {
  const { id } = record.result;
  const [patch, project] = [testedPatch(record), record.spec.workspace?.top];
  if (project && hasPassingPatch(record)) return { patch, project };
  throw new ConductorError(
    "invalid_input",
    `The patch of run ${id} did not pass its check, so it is not applied. To read it: conductor show ${id} --patch`,
  );
}

function hasPassingPatch(record: RunRecord): boolean {
  const check = record.answer?.check;
  return check?.passed === true;
}
