import type { RoundPlanner } from "../conductor/planner.ts";
import { isCustomPlanner, customPlanner } from "../conductor/planners/custom.ts";
import type { PlannerPromptOptions } from "../conductor/planners/planner-prompt.ts";
import { PromptedPlanner } from "../conductor/planners/prompted.ts";
import { checkPlannerName, isPolicyChoice, isStrategyChoice, type PlannerChoice } from "../config/planner.ts";
import type { StrategyName } from "../domain/spec.ts";
import type { AnsweringWorker } from "../pool/worker.ts";
import type { WorkerRegistry } from "./worker-registry.ts";

export interface ChosenPlanner {
  planner: RoundPlanner;
  /** The model that is asked first, unless that is each run's best worker. */
  model?: AnsweringWorker;
  /** For a policy: the same, with another planner for what it cannot plan. */
  withFallback?: (fallback: RoundPlanner) => RoundPlanner;
  /** For the config's planner: what the best worker is told, where that plans instead. */
  prompt?: PlannerPromptOptions;
}

/** Lists a vote in a policy's pool, so that a preview of its plan can be passed back as a given plan. */
export function withVote<Entry extends { name: string; provider?: string }>(
  workers: Entry[],
  choice: PlannerChoice | undefined,
): (Entry | { name: string; provider: "vote" })[] {
  if (!isPolicyChoice(choice) || workers.some(({ provider }) => provider === "vote")) return workers;
  const isTaken = workers.some(({ name }) => name === "vote");
  return [...workers, { name: isTaken ? "policy vote" : "vote", provider: "vote" }];
}

const STRATEGY_PLANNERS: Record<StrategyName, () => Promise<RoundPlanner>> = {
  search: async () => (await import("../conductor/planners/search.ts")).search,
  aggregate: async () => (await import("../conductor/planners/aggregate.ts")).aggregate,
  cascade: async () => (await import("../conductor/planners/cascade.ts")).cascade,
  divide: async () => (await import("../conductor/planners/divide.ts")).divide,
  review: async () => (await import("../conductor/planners/review.ts")).review,
};

export function strategyPlanner(name: StrategyName): RoundPlanner {
  return { plan: async (request) => (await STRATEGY_PLANNERS[name]()).plan(request) };
}

/** The path of a policy must be absolute. */
export async function createPlanner(
  choice: PlannerChoice | undefined,
  registry: WorkerRegistry,
  prompt: PlannerPromptOptions,
): Promise<ChosenPlanner> {
  if (isCustomPlanner(choice)) return { planner: customPlanner(choice, registry.secrets) };
  if (isStrategyChoice(choice)) return { planner: strategyPlanner(choice.strategy) };
  if (isPolicyChoice(choice)) {
    if (choice.fallback !== undefined)
      checkPlannerName(choice.fallback, registry.entries, "planner.fallback");
    const [{ loadPolicy }, { PolicyPlanner }, fallback] = await Promise.all([
      import("../conductor/planners/policy/policy-file.ts"),
      import("../conductor/planners/policy.ts"),
      createPlanner(choice.fallback, registry, prompt),
    ]);
    const policy = await loadPolicy(choice.policy);
    const withFallback = (planner: RoundPlanner): RoundPlanner => new PolicyPlanner(policy, planner);
    return { planner: withFallback(fallback.planner), model: fallback.model, withFallback };
  }
  let model: AnsweringWorker | undefined;
  if (typeof choice === "string") {
    checkPlannerName(choice, registry.entries, "planner");
    model = registry.pool([choice]).ranked[0];
  } else if (choice) {
    model = await registry.create(choice);
  }
  return { planner: new PromptedPlanner({ ...prompt, model }), model };
}
