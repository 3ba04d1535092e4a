import { gitApplyCaveat } from "../checks/tested-project.ts";
import { isAccepted, needsForce } from "../domain/verdict.ts";
import type { RunStatus } from "../events/events.ts";
import { coverageLine, levelLines, statusLine } from "../events/outline.ts";
import {
  applyCommand,
  hiddenKeyNote,
  otherPatches,
  sandboxLine,
  unchangedLine,
  verdictLabel,
  verdictLine,
} from "../events/patch-notes.ts";
import type { Result } from "../events/result.ts";
import type { RunRecord } from "../events/run-record.ts";
import type { LiveRun, Runs } from "../runs/runs.ts";
import { listOf } from "../text/format.ts";
import { cutMiddle } from "../text/shorten.ts";
import { EXIT, print, printJson, say } from "./terminal.ts";

const EXIT_CODES: Partial<Record<RunStatus, number>> = {
  done: EXIT.done,
  partial: EXIT.partial,
  interrupted: EXIT.interrupted,
  cancelled: EXIT.interrupted,
};

/** Waits for a run, and interrupts it if `interrupted` aborts first. */
export function runToEnd({ run, ended }: LiveRun, interrupted: AbortSignal): Promise<RunRecord> {
  const interrupt = (): void => run.stop("interrupted");
  if (interrupted.aborted) interrupt();
  interrupted.addEventListener("abort", interrupt);
  return ended.then(() => run.record);
}

/** Prints the answer or the JSON, and sets the exit code. */
export function reportResult(record: RunRecord, json: boolean | undefined, runs: Runs): void {
  const { result, answer } = record;
  const check = answer?.check;
  const verdict = result.patch ? verdictLine(check) : unchangedLine(check);
  if (verdict) say(verdict);
  if (json) printJson(verdictFirst(result));
  else if (result.answer !== null) print(result.answer);
  if (result.error) say(`error: ${result.error}`);
  if (check?.output && !isAccepted(check) && !check.unchanged && !(check.refused && check.evidence))
    for (const line of [
      "The check said of this answer:",
      ...cutMiddle(check.output, 1000).trim().split("\n"),
    ])
      say(line);
  for (const line of levelLines(result)) say(line);
  for (const line of [coverageLine(record), sandboxLine(result)]) if (line) say(line);
  say(`run ${result.id} ${statusLine(result)}`);
  if (runs.isUnsaved(result.id)) handOverPatch(record, runs);
  else sayHowToUsePatch(record);
  if (result.status === "interrupted") say(`To go on without paying twice: conductor resume ${result.id}`);
  if (result.stoppedBy === "dailyUsd") say("Wait for tomorrow, or raise limits.dailyUsd in the config.");
  process.exitCode = EXIT_CODES[result.status] ?? EXIT.failed;
}

export function verdictFirst({ id, status, evidence, ...rest }: Result): Result {
  return { id, status, evidence, ...rest };
}

function sayHowToUsePatch(record: RunRecord): void {
  const { id, patch, evidence } = record.result;
  const check = record.answer?.check;
  if (evidence) say(`To read the patch (${verdictLabel(evidence)}): conductor show ${id} --patch`);
  if (evidence && !needsForce(check)) say(`To put it in the project: ${applyCommand(id, check)}`);
  else if (evidence) say("It can be applied only with --force.");
  const note = hiddenKeyNote(patch);
  if (note) say(note);
  const others = otherPatches(record);
  if (others.length > 0) say(`Other patches, for --step: ${listOf(others, 5)}`);
}

/** `show` and `apply` would not find the run. */
function handOverPatch({ result, spec }: RunRecord, runs: Runs): void {
  const { path, failure } = runs.files.savePatch(result);
  if (failure) say(`warning: The patch could not be saved as a file: ${failure}`);
  if (!path || !result.evidence) return;
  say(
    `The run is not stored, so its patch (${verdictLabel(result.evidence)}) is in a file, for git apply: ${path}`,
  );
  if (hiddenKeyNote(result.patch)) say("Put your keys in place of each [hidden key] in it first.");
  const caveat = gitApplyCaveat(spec);
  if (caveat) say(caveat);
}
