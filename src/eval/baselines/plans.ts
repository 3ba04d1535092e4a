import type { PlannedStep, RoundPlan } from "../../domain/plan.ts";
import { MAJORITY } from "../../pool/vote.ts";
import type { Baseline, Team } from "../trial.ts";

const CRITIQUE = "Check the reply above step by step. List each mistake, or say that there is none.";
const REVISE = "Using the reply and its review above, give the whole and final answer to the task.";
const AGGREGATE =
  "The replies above were written independently, and some may be wrong. Weigh them, and give the whole and final answer to the task.";
const CONCLUDE = "Weigh the team's replies above, and give the whole and final answer to the task.";

/** What MASRouter may ask of an agent. */
export const ROLES: Record<string, string> = {
  solver: "Answer the task.",
  expert: "Recall the facts and principles that bear on the task, then answer it.",
  mathematician: "State the task formally, work through each calculation, then answer it.",
  programmer: "Design an algorithm for the task, trace it on examples, then answer.",
  critic: "Look for the mistakes that are likely here, or made above, then answer the task.",
};

/** A baseline's one plan, for a pool of these models. No `steps` limit applies to it. */
export function baselinePlan(baseline: Baseline, models: readonly string[]): RoundPlan {
  return { reasoning: "", steps: stepsOf(baseline, models) };
}

function stepsOf(baseline: Baseline, models: readonly string[]): PlannedStep[] {
  switch (baseline.method) {
    case "single":
      return [alone(baseline.worker)];
    case "sample":
      return vote(Array.from({ length: baseline.samples }, () => baseline.worker));
    case "reflect":
      return reflection(baseline.worker, baseline.reflections);
    case "moa":
      return mixture(models, baseline.aggregator, baseline.layers);
    case "team":
      return teamwork(baseline);
    default:
      return vote(models);
  }
}

function alone(worker: string): PlannedStep {
  return { worker, subtask: "", access: [] };
}

function vote(voters: readonly string[]): PlannedStep[] {
  return [...voters.map(alone), { worker: MAJORITY, subtask: "", access: "all" }];
}

/** Each round reviews the latest answer, then answers again. */
function reflection(worker: string, rounds: number): PlannedStep[] {
  const steps = [alone(worker)];
  for (let latest = 0; latest < 2 * rounds; latest += 2)
    steps.push(
      { worker, subtask: CRITIQUE, access: [latest] },
      { worker, subtask: REVISE, access: [latest, latest + 1] },
    );
  return steps;
}

/** Every worker of a layer merges the replies of the layer before. The last layer is the aggregator alone. */
function mixture(workers: readonly string[], aggregator: string, layers: number): PlannedStep[] {
  const steps = workers.map(alone);
  for (let layer = 2; layer <= layers; layer += 1) {
    const access = positions(steps.length).slice(-workers.length);
    for (const worker of layer < layers ? workers : [aggregator])
      steps.push({ worker, subtask: AGGREGATE, access });
  }
  return steps;
}

function teamwork({ topology, agents, final }: Team): PlannedStep[] {
  const workers = agents.map(({ worker }) => worker);
  if (topology === "vote") return workers.length > 1 ? vote(workers) : workers.map(alone);
  if (topology === "direct") return workers.map(alone);
  const turn = (access: (position: number) => number[], lead = ""): PlannedStep[] =>
    agents.map(({ worker, role = "" }, position) => ({
      worker,
      subtask: `${lead}${ROLES[role] ?? ""}`,
      access: access(position),
    }));
  const apart = turn(() => []);
  const steps = {
    stepwise: turn(() => [], "Think step by step. "),
    chain: turn((position) => positions(position).slice(-1)),
    complete: turn(positions),
    debate: [...apart, ...turn(() => positions(agents.length), "Debate the replies above. ")],
    reflection: [...apart, ...turn((position) => [position], "Review your reply above. ")],
  }[topology];
  if (agents.length === 1) return steps;
  return [
    ...steps,
    { worker: final, subtask: CONCLUDE, access: positions(steps.length).slice(-agents.length) },
  ];
}

function positions(count: number): number[] {
  return Array.from({ length: count }, (_, position) => position);
}
