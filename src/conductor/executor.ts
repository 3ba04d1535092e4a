import { type Candidate, isCandidate, type Seen } from "../domain/candidate.ts";
import type { PlannedStep } from "../domain/plan.ts";
import { joined } from "../domain/standings.ts";
import type { StepRequest } from "../pool/worker.ts";
import type { Role } from "../recursion/scope.ts";
import { leadOf, shareOut, stepsReadAgain } from "./budget.ts";
import { inputsOf, waitsOf } from "./step-graph.ts";
import { withFiles } from "./step-files.ts";
import { type EndedStep, runStep, type Team } from "./step.ts";
import { Substitutes } from "./substitutes.ts";

/**
 * Runs a plan as a graph: each step starts when the steps that it sees, or comes after, have ended. `round.scope` is
 * the round's, and `round.visible` is what "all" adds to the plan's own steps.
 */
export async function executePlan(
  steps: readonly PlannedStep[],
  round: StepRequest & { answerSoFar: Candidate | undefined },
  team: Team,
  answerRole: Role,
): Promise<EndedStep[]> {
  const shares = shareOut(steps, round, team.pool, answerRole !== "working");
  const readAgain = stepsReadAgain(steps, round.task);
  const waits = waitsOf(steps);
  const substitutes = new Substitutes(team.pool, steps, round.visible);
  const running: Promise<EndedStep>[] = [];
  const lead = leadOf(steps, round, team.pool);

  const run = async (step: PlannedStep, position: number): Promise<EndedStep> => {
    if (lead !== undefined && position !== lead) await running[lead];
    const ended: (EndedStep | undefined)[] = [];
    for (const other of waits[position] ?? []) ended[other] = await running[other];
    const earlier = ended.filter((each) => each !== undefined);
    const inputs = inputsOf(step, position).flatMap((other) => ended[other] ?? []);
    const isLast = position === steps.length - 1;
    const request: StepRequest = {
      task: withFiles(round.task, step.files),
      subtask: step.subtask,
      step,
      visible: [...shownTo(step, round.visible), ...inputs.flatMap(({ seen }) => seen)],
      missing: inputs.filter(({ seen }) => !seen.some(isCandidate)).map(({ scope }) => scope.path),
      known: joined(round.known, ...earlier.map(({ found }) => found)),
      isReadAgain: readAgain.has(position),
      start: round.start,
      tools: round.tools,
      scope: round.scope.child(
        position + 1,
        isLast || step.candidate ? answerRole : "working",
        shares[position],
      ),
    };
    const lacksInput = earlier.some(({ outcome }) => outcome?.status === "skipped");
    const sources = sourcesOf(position, steps, ended, round);
    return runStep({ step, request, sources, isLast, lacksInput }, team, substitutes);
  };
  for (const [position, step] of [...steps.entries()].sort(
    ([a], [b]) => Number(b === lead) - Number(a === lead),
  ))
    running[position] = run(step, position).finally(() => shares[position]?.end());

  // Even when the run is stopping, every step is awaited, so that its cost is counted.
  await Promise.allSettled(running);
  const ended = await Promise.all(running);
  for (const [position, { seen, scope }] of ended.slice(0, -1).entries()) {
    const { reply, step } = seen.find(isCandidate) ?? {};
    const isRead = step?.candidate || waits.some((others) => others.has(position));
    if (reply?.patch && reply.snapshot !== round.start?.snapshot && !isRead)
      scope.warn(
        "patch",
        `No step builds on the changes of step ${scope.path}. To have them, use: conductor apply ID --step ${scope.path}`,
      );
  }
  return ended;
}

/** What a step sees from before its round. Every step sees how the project failed, and how the latest answer did. */
function shownTo({ access, sees }: PlannedStep, visible: readonly Seen[]): readonly Seen[] {
  if (access === "all") return visible;
  const latest = visible.findLast((seen) => !isCandidate(seen) && seen.of === "round");
  const isForAll = (seen: Seen): boolean => seen === latest || (!isCandidate(seen) && seen.of === "project");
  return visible.filter((seen) => isForAll(seen) || sees?.includes(seen.path));
}

/** The replies whose files a step starts from. A step that gave no reply passes on those that it started from. */
function sourcesOf(
  position: number,
  steps: readonly PlannedStep[],
  ended: readonly (EndedStep | undefined)[],
  round: Parameters<typeof earlierSources>[1],
): Candidate[] {
  const sources: Candidate[] = [];
  const replyOf = (at: number): Candidate | undefined => ended[at]?.seen.find(isCandidate);
  const open = new Set([position]);
  for (const at of open) {
    const step = steps[at] as PlannedStep;
    const parts = step.startFrom ?? inputsOf(step, at);
    sources.push(...earlierSources(step, round), ...parts.flatMap((part) => replyOf(part) ?? []));
    for (const part of parts) if (!replyOf(part)) open.add(part);
  }
  return sources;
}

/** The replies from before its round whose files a step starts from. Of all that there are, only the answer's are not rivals. */
function earlierSources(
  { access, sees = [], startFrom, alsoFrom = [] }: PlannedStep,
  { visible, answerSoFar }: { visible: readonly Seen[]; answerSoFar: Candidate | undefined },
): Candidate[] {
  const named = visible
    .filter(isCandidate)
    .filter(({ path }) => (startFrom ? alsoFrom : sees).includes(path));
  return !startFrom && access === "all" && answerSoFar ? [answerSoFar, ...named] : named;
}
