import type { Ruling } from "../domain/reply.ts";
import { countOf, formatBytes, formatSeconds, formatUsd, percentDone } from "../text/format.ts";
import { oneLine } from "../text/shorten.ts";
import type { RunEvent } from "./events.ts";
import { checkLabel } from "./patch-notes.ts";
import {
  type Result,
  type RoundResult,
  type StepResult,
  stepsOf,
  type ToolUse,
  type Usage,
} from "./result.ts";
import type { RunRecord } from "./run-record.ts";

export function usageLine(usage: Usage): string {
  const { calls, inputTokens, outputTokens, usd, seconds, reservedUsd, savedUsd = 0 } = usage;
  const notes = [
    reservedUsd && `${formatUsd(reservedUsd)} of it a worst case, not a bill`,
    savedUsd > 0 && `caching saved ${formatUsd(savedUsd)}`,
  ].filter(Boolean);
  return [
    countOf(calls, "call"),
    countOf(inputTokens + outputTokens, "token"),
    formatUsd(usd) + (notes.length > 0 ? ` (${notes.join("; ")})` : ""),
    formatSeconds(seconds),
  ].join(", ");
}

/** "partial (stopped by usd): 4 calls, …" */
export function statusLine({ status, stoppedBy, usage }: Result): string {
  return `${status}${stoppedBy ? ` (stopped by ${stoppedBy})` : ""}: ${usageLine(usage)}`;
}

/** "depth 1: 4 calls, $0.12, changed the answer", for each depth of a run that nested. */
export function levelLines({ levels = [] }: Result): string[] {
  return levels.map(
    ({ depth, calls, usd, reservedUsd, changedAnswer }) =>
      `depth ${depth}: ${countOf(calls, "call")}, ${formatUsd(usd)}${reservedUsd ? ` (and at most ${formatUsd(reservedUsd)} unreported)` : ""}, ${changedAnswer ? "changed" : "did not change"} the answer`,
  );
}

/** "workers were shown 4.8 MB of the 6.0 MB attached (80%)", where the material is large or some of it was not read. */
export function coverageLine({ result: { coverage, rounds }, spec }: RunRecord): string | undefined {
  if (!coverage || (coverage.read === coverage.total && !spec.material)) return undefined;
  const { read, total } = coverage;
  const hasRun = [...stepsOf(rounds)].some(({ tools }) => tools?.some(({ name }) => name === "shell"));
  const commands = hasRun && read < total ? ", and could run commands on all of it" : "";
  return `workers were shown ${formatBytes(read)} of the ${formatBytes(total)} attached (${percentDone(read, total)}%)${commands}`;
}

export function workerLabel({ worker, plannedWorker }: StepResult): string {
  return plannedWorker && plannedWorker !== worker ? `${worker} (for ${plannedWorker})` : worker;
}

export type OutlineRow = { level: number } & ({ step: StepResult } | { note: string });

/** The tree of a run as rows: its steps, and what checks and reviews said of its rounds. */
export function* outlineRows(rounds: readonly RoundResult[], level = 0): Generator<OutlineRow> {
  for (const round of rounds) {
    const { steps, review, unreviewed } = round;
    const hasPassed = [...stepsOf([round])].some(({ check, evidence }) => check?.passed || evidence);
    for (const step of steps) {
      // An attempt that an earlier one made needless.
      if (hasPassed && step.status === "cancelled" && step.usage.calls === 0) continue;
      yield { level, step };
      if (step.tools) yield { level, note: toolsNote(step.tools) };
      if (step.rounds) yield* outlineRows(step.rounds, level + 1);
      const checked = checkNote(step.check, step.evidence);
      if (checked) yield { level, note: `check ${checked}` };
      if (step.ruling) yield { level, note: rulingLine(step.ruling) };
    }
    if (unreviewed) yield { level, note: "not reviewed" };
    if (review !== undefined) yield { level, note: `review: ${oneLine(review, 100) || "accepted"}` };
  }
}

function toolsNote(tools: readonly ToolUse[]): string {
  return `${countOf(tools.length, "tool call")}: ${[...new Set(tools.map(({ name }) => name))].join(", ")}`;
}

/** "chose step 1.2 over 1.1: …" */
export function rulingLine({ winner, loser, reason }: Ruling): string {
  return `chose step ${winner} over ${loser}: ${oneLine(reason, 200)}`;
}

/** "passed (self-tested)" */
function checkNote(check: StepResult["check"], evidence: StepResult["evidence"]): string {
  const [result, label] = [check ? passOrFail(check) : "", checkLabel(check, evidence)];
  return result.startsWith(label) ? result : result ? `${result} (${label})` : label;
}

function passOrFail({ passed, score }: { passed: boolean; score?: number }): string {
  if (passed) return "passed";
  return score ? `failed, score ${score.toFixed(2)}` : "failed";
}

/** One line of progress for an event that a person would want to hear of. `record` has already had it. */
export function progressLine(event: RunEvent, record: RunRecord): string | undefined {
  switch (event.type) {
    case "planned":
      if (event.reasoning && event.steps.some(({ candidate }) => candidate))
        return `plan ${event.path}: ${oneLine(event.reasoning, 200)}`;
      if (event.steps.length > 0)
        return `plan ${event.path}: ${oneLine(event.steps.map((step) => step.worker).join(", "), 200)}`;
      if (event.unreviewed) return `review ${event.path}: none could be had`;
      // A search that has nothing more to try accepts nothing.
      return record.standings.evidence.length > 0 ? undefined : `review ${event.path}: the answer stands`;
    case "step_started":
      return `step ${event.path} ${event.worker}: ${oneLine(record.step(event.path)?.subtask ?? "", 100)}`;
    case "step_ended": {
      const { usage, ruling } = record.step(event.path) ?? {};
      if (ruling) return `step ${event.path} ${rulingLine(ruling)}`;
      return `step ${event.path} ${event.outcome.status}${usage ? `: ${usageLine(usage)}` : ""}`;
    }
    case "tool_started":
      return `step ${event.path} ${event.worker}: ${oneLine(`${event.call.name} ${event.call.arguments}`, 100)}`;
    case "tool_ended":
      return event.isError || record.step(event.path)?.tools?.at(-1)?.name === "run_check"
        ? `step ${event.path}: ${oneLine(event.text.split("\n", 1)[0] ?? "", 100)}`
        : undefined;
    case "checked":
      return event.step
        ? `check ${record.standings.plannedStep(event.step)?.candidate ? event.step : event.path}: ${event.unchanged ? "no file changed" : event.refused ? `refused: ${oneLine(event.output, 100)}` : checkNote(record.step(event.step)?.check, event.evidence)}`
        : `check before any change: ${passOrFail(event)}`;
    default:
      return undefined;
  }
}
