import { gitApplyCaveat } from "../checks/tested-project.ts";
import type { RunStatus } from "../events/events.ts";
import { levelLines, statusLine } from "../events/outline.ts";
import {
  applyCommand,
  hiddenKeyNote,
  needsForce,
  type PatchVerdict,
  sandboxLine,
  VERDICT_WORDS,
  verdictOf,
} from "../events/patch-notes.ts";
import { type Result, stepsOf } from "../events/result.ts";
import type { LiveRun, Runs } from "../runs/runs.ts";
import { bestEffort } from "../system/best-effort.ts";
import { cutMiddle } from "../text/shorten.ts";
import { EXIT, print, printJson, say } from "./terminal.ts";

const EXIT_CODES: Partial<Record<RunStatus, number>> = {
  done: EXIT.done,
  partial: EXIT.partial,
  interrupted: EXIT.interrupted,
  cancelled: EXIT.interrupted,
};

/** Waits for a run, and interrupts it if `interrupted` aborts first. */
export function runToEnd({ run, ended }: LiveRun, interrupted: AbortSignal): Promise<Result> {
  const interrupt = (): void => run.stop("interrupted");
  if (interrupted.aborted) interrupt();
  interrupted.addEventListener("abort", interrupt);
  return ended;
}

/** Prints the answer or the JSON, and sets the exit code. */
export function reportResult(result: Result, json: boolean | undefined, runs: Runs): void {
  if (json) printJson(result);
  else if (result.answer !== null) print(result.answer);
  if (result.error) say(`error: ${result.error}`);
  const check = [...stepsOf(result.rounds)].find(({ path }) => path === result.answerFrom)?.check;
  if (check?.passed === false && check.output)
    for (const line of [
      "The check said of this answer:",
      ...cutMiddle(check.output, 1000).trim().split("\n"),
    ])
      say(line);
  for (const line of levelLines(result)) say(line);
  const sandbox = sandboxLine(result);
  if (sandbox) say(sandbox);
  say(`run ${result.id} ${statusLine(result)}`);
  if (result.patch !== undefined) {
    // A vote or a nested conductor may have been checked in place of the step that wrote the answer.
    const verdict = verdictOf(check ?? bestEffort(() => runs.record(result.id))?.answer?.check);
    if (runs.isUnsaved(result.id)) handOverPatch(result, verdict, runs);
    else sayHowToUsePatch(result, verdict);
  }
  if (result.status === "interrupted") say(`To go on without paying twice: conductor resume ${result.id}`);
  if (result.stoppedBy === "dailyUsd") say("Wait for tomorrow, or raise limits.dailyUsd in the config.");
  process.exitCode = EXIT_CODES[result.status] ?? EXIT.failed;
}

function sayHowToUsePatch({ id, patch }: Result, verdict: PatchVerdict): void {
  say(`The patch ${VERDICT_WORDS[verdict]}. To read it: conductor show ${id} --patch`);
  if (needsForce(verdict)) return;
  say(`To put it in the project: ${applyCommand(id, verdict)}`);
  const note = hiddenKeyNote(patch);
  if (note) say(note);
}

/** `show` and `apply` would not find the run. */
function handOverPatch(result: Result, verdict: PatchVerdict, runs: Runs): void {
  const { path, failure } = runs.files.savePatch(result);
  if (failure) say(`warning: The patch could not be saved as a file: ${failure}`);
  if (!path) return;
  say(
    `The patch ${VERDICT_WORDS[verdict]}. The run is not stored, so it is in a file, for git apply: ${path}`,
  );
  if (hiddenKeyNote(result.patch)) say("Put your keys in place of each [hidden key] in it first.");
  const caveat = gitApplyCaveat(runs.record(result.id).spec);
  if (caveat) say(caveat);
}
