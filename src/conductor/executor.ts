import { type Candidate, isCandidate, type Seen } from "../domain/candidate.ts";
import type { PlannedStep } from "../domain/plan.ts";
import { joined } from "../domain/standings.ts";
import type { StepRequest } from "../pool/worker.ts";
import type { Role } from "../recursion/scope.ts";
import { shareOut, stepsReadAgain } from "./budget.ts";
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

  const run = async (step: PlannedStep, position: number): Promise<EndedStep> => {
    const earlier = await Promise.all(running.filter((_, other) => waits[position]?.has(other)));
    const inputs = await Promise.all(inputsOf(step, position).flatMap((other) => running[other] ?? []));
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
    const parts = await Promise.all(
      (step.startFrom ?? inputsOf(step, position)).flatMap((other) => running[other] ?? []),
    );
    const sources = [
      ...earlierSources(step, round),
      ...parts.flatMap(({ seen }) => seen.filter(isCandidate)),
    ];
    return runStep({ step, request, sources, isLast, lacksInput }, team, substitutes);
  };
  for (const [position, step] of steps.entries())
    running.push(run(step, position).finally(() => shares[position]?.end()));

  // Even when the run is stopping, every step is awaited, so that its cost is counted.
  await Promise.allSettled(running);
  return Promise.all(running);
}

/** What a step sees from before its round. Every step sees how the project failed, and how the latest answer did. */
function shownTo({ access, sees }: PlannedStep, visible: readonly Seen[]): readonly Seen[] {
  if (access === "all") return visible;
  const latest = visible.findLast((seen) => !isCandidate(seen) && seen.of === "round");
  const isForAll = (seen: Seen): boolean => seen === latest || (!isCandidate(seen) && seen.of === "project");
  return visible.filter((seen) => isForAll(seen) || sees?.includes(seen.path));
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
