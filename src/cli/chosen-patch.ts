import type { WorkspaceSpec } from "../domain/spec.ts";
import { checkOf, type Ranked } from "../domain/standings.ts";
import { ConductorError } from "../errors.ts";
import { stepsOf } from "../events/result.ts";
import type { RunRecord } from "../events/run-record.ts";
import { oneLine } from "../text/shorten.ts";

export interface ChosenPatch {
  patch: string;
  candidate: Ranked;
  workspace: WorkspaceSpec;
}

/** The patch of a step or, with none, of the run's answer, whatever its verdict. Throws an error that says why there is none. */
export function chosenPatch(record: RunRecord, step: string | undefined): ChosenPatch {
  const {
    result,
    spec: { workspace },
    standings,
  } = record;
  const asked = step === undefined ? undefined : standings.candidate(step);
  const candidate =
    step === undefined ? record.answer : asked && { ...asked, check: checkOf(standings, asked) };
  const patch = candidate?.reply.patch;
  if (workspace && candidate && patch) return { patch, candidate, workspace };

  let why = candidate?.reply.whyNoPatch ?? "Its answer changed no file.";
  if (!workspace) why = "Only a run with --project, or with a check that has applyTo, makes one.";
  else if (step !== undefined && !record.step(step)) why = "There is no such step.";
  else if (result.status === "running") why = "It is still running.";
  else if (!candidate && result.status === "interrupted")
    why = `It was interrupted. To go on: conductor resume ${result.id}`;
  else if (!candidate) why = "It gave no answer.";
  const others = [...stepsOf(result.rounds)]
    .map(({ path }) => path)
    .filter((path) => standings.candidate(path)?.reply.patch);
  const hint =
    others.length > 0 ? ` These steps have one, for --step: ${oneLine(others.join(", "), 400)}.` : "";
  const whose = step === undefined ? "Run" : `Step ${oneLine(step, 40)} of run`;
  throw new ConductorError("invalid_input", `${whose} ${result.id} has no patch. ${why}${hint}`);
}
