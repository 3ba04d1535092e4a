// Releases up to 0.2.0 stored less than the engine now reads. What they left is converted here, where it is opened.
import { z } from "zod";
import { parentPath } from "../domain/path.ts";
import type { PlannedStep, RoundPlan } from "../domain/plan.ts";
import type { EventOf, RunEvent } from "../events/events.ts";
import { bestOf } from "../domain/standings.ts";
import { RunStandings } from "../events/run-standings.ts";
import { parseJsonAs } from "../text/json.ts";

interface OldStep extends PlannedStep {
  check?: boolean;
  data?: { kind?: string; weights?: Record<string, number> };
}

/** The subtasks of those releases' own planners, word for word. Today's planners may change theirs freely. */
const KINDS = new Map([
  ["Answer the task on your own, and state the final answer at the end.", "ask"],
  ["Compare the answers so far, and ask more workers if they leave doubt.", "delegate"],
  ["Give the whole and final answer to the task. The user's check will judge it.", "attempt"],
  [
    "The answer above failed the user's check. Find the cause in what the check said, and give the whole corrected answer. It replaces the failed one, so do not build on that as if it had been applied.",
    "repair",
  ],
]);
const VOTE = "Pick the answer with the most weight. Weights: ";
const LAST_RESORT = /^The \w+ limit leaves room for one call at most/;

/** Gives each step the options that it was stored with under other names, or that only its subtask told of. */
export function upgradePlan<Plan extends RoundPlan>(plan: Plan): Plan {
  const steps = plan.steps.map(({ check, data, ...step }: OldStep, position): PlannedStep => {
    const { kind, weights } = data ?? dataIn(step.subtask, position);
    const candidate = check || kind === "attempt" || kind === "repair";
    return {
      ...step,
      ...(candidate && { candidate }),
      ...(candidate && position > 0 && { after: [position - 1] }),
      ...(kind === "ask" && { opinion: true }),
      ...(kind === "repair" && { repair: true }),
      ...(weights && { weights }),
      ...((kind === "delegate" || kind === "close") && { note: kind }),
    };
  });
  return { ...plan, steps };
}

function dataIn(subtask: string, position: number): NonNullable<OldStep["data"]> {
  const weights =
    subtask.startsWith(VOTE) && parseJsonAs(z.record(z.string(), z.number()), subtask.slice(VOTE.length));
  return weights ? { kind: position === 0 ? "close" : "vote", weights } : { kind: KINDS.get(subtask) };
}

/** One event for each of `events`, which must be a run's from its first. */
export function upgradeEvents(events: readonly RunEvent[]): RunEvent[] {
  const standings = new RunStandings();
  const lastSteps = new Map<string, string>();
  const patches = testedPatches(events);
  const unchecked = stepsAwaitingCheck(events);
  const roundsWithSkips = new Set<string>();
  const upgrade = (event: RunEvent): RunEvent => {
    switch (event.type) {
      case "run_started": {
        const { spec } = event;
        const root = (spec.check && "name" in spec.check && spec.check.applyTo) || spec.task.project?.root;
        // Those releases' patches start at the project's folder.
        const workspace = root ? { root, top: root } : undefined;
        return { ...event, spec: { ...spec, plan: spec.plan && upgradePlan(spec.plan), workspace } };
      }
      case "planned":
        lastSteps.set(event.path, `${event.path}.${event.steps.length}`);
        return {
          ...upgradePlan(event),
          ...(event.final && LAST_RESORT.test(event.reasoning) && { lastResort: true }),
        };
      case "step_ended": {
        const { outcome, path } = event;
        if (outcome.status === "skipped") roundsWithSkips.add(parentPath(path));
        if (outcome.status !== "done") return event;
        const lacksInput = roundsWithSkips.has(parentPath(path)) || undefined;
        return {
          ...event,
          outcome: { ...outcome, lacksInput, patch: patches.get(outcome.origin.path) },
          redo: unchecked.has(event) || undefined,
        };
      }
      case "checked":
        return { ...event, step: event.step ?? lastSteps.get(event.path) };
      case "run_ended":
        return { ...event, chosen: chosenBy(event, standings) };
      default:
        return event;
    }
  };
  return events.map((old) => {
    const event = upgrade(old);
    standings.apply(event);
    return event;
  });
}

/** A run keeps the answer that it gave, even where today's rule would choose another. */
function chosenBy(
  { answer }: EventOf<"run_ended">,
  { candidates, evidence }: RunStandings,
): string | undefined {
  return bestOf({ candidates: candidates.filter(({ reply }) => reply.text === answer), evidence })?.path;
}

/** A patch was a by-product of a check. It belongs to the step that wrote it. */
function testedPatches(events: readonly RunEvent[]): Map<string, string> {
  const origins = new Map<string, string>();
  const patches = new Map<string, string>();
  for (const event of events) {
    if (event.type === "planned") origins.set(event.path, `${event.path}.${event.steps.length}`);
    if (event.type === "step_ended" && event.outcome.status === "done")
      origins.set(event.path, event.outcome.origin.path);
    if (event.type === "checked" && "patch" in event && typeof event.patch === "string")
      patches.set(origins.get(event.step ?? origins.get(event.path) ?? "") ?? "", event.patch);
  }
  return patches;
}

/** In a run that was stopped, the replies since the last check have no files yet. To take their steps again gives them some, for free. */
function stepsAwaitingCheck(events: readonly RunEvent[]): Set<RunEvent> {
  const [first] = events;
  const { check, task } = first?.type === "run_started" ? first.spec : {};
  if (!task?.project && !(check && "applyTo" in check)) return new Set();
  const last = events.findLastIndex(
    (event) =>
      (event.type === "checked" && event.path !== "" && event.passed) ||
      (event.type === "planned" && !event.path.includes(".")) ||
      (event.type === "run_ended" && event.status === "done"),
  );
  const checked = new Set(events.flatMap((event) => (event.type === "checked" ? (event.step ?? []) : [])));
  const isUnchecked = (event: RunEvent): boolean =>
    event.type === "step_ended" &&
    event.outcome.status === "done" &&
    !event.outcome.incomplete &&
    !checked.has(event.outcome.origin.path);
  return new Set(events.slice(last + 1).filter(isUnchecked));
}
