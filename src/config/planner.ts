import { z } from "zod";
import { isCustomPlanner, type Planner } from "../conductor/planners/custom.ts";
import { ConductorError } from "../errors.ts";
import { isCustomWorker, type Worker } from "../pool/custom-worker.ts";
import { STRATEGIES } from "../domain/spec.ts";
import { suggest } from "../text/suggest.ts";
import { modelSettings } from "./worker-settings.ts";

const policySettings = z.strictObject({
  policy: z.string().min(1).describe('A file that "conductor train" wrote.'),
  fallback: z
    .string()
    .min(1)
    .optional()
    .describe("The worker that plans open-ended tasks. By default, the best of each run."),
});

const strategySettings = z.strictObject({ strategy: z.enum(STRATEGIES) });

export const plannerSettings = z
  .union(
    [z.string().min(1), policySettings, strategySettings, modelSettings],
    'must be a worker\'s name, a worker object, {"policy": FILE} or {"strategy": NAME}.',
  )
  .describe(
    "A worker's name, a worker outside the pool, a policy or a strategy. By default, the best worker of each run.",
  );

export type PlannerChoice = z.infer<typeof plannerSettings> | Worker | Planner;

export function isPolicyChoice(choice: PlannerChoice | undefined): choice is z.infer<typeof policySettings> {
  return (
    typeof choice === "object" && !isCustomPlanner(choice) && !isCustomWorker(choice) && "policy" in choice
  );
}

export function isStrategyChoice(
  choice: PlannerChoice | undefined,
): choice is z.infer<typeof strategySettings> {
  return (
    typeof choice === "object" && !isCustomPlanner(choice) && !isCustomWorker(choice) && "strategy" in choice
  );
}

export function checkPlannerName(
  name: string,
  workers: readonly { name: string; provider?: string }[],
  place: string,
): void {
  const able = workers.filter((worker) => worker.provider !== "vote").map((worker) => worker.name);
  if (able.includes(name)) return;
  throw new ConductorError(
    "invalid_config",
    `${place}: no model in the pool is named "${name}". ${suggest(name, able)}`,
  );
}
