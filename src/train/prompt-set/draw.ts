import type { RoundRequest } from "../../conductor/planner.ts";
import { offeredIds } from "../../conductor/planners/planner-prompt.ts";
import { shuffled } from "../../eval/draw-pools.ts";
import type { RoundPlan, PlannedStep } from "../../domain/plan.ts";
import type { Pool } from "../../pool/pool.ts";
import { isAnswering } from "../../pool/worker.ts";

/** The paper's plans have about three. */
const MOST_STEPS = 3;

export interface PoolSize {
  min: number;
  max: number;
}

/** Names in the pool's order, as a run numbers them. Vote workers are not drawn: they join every pool. */
export function drawPool({ workers }: Pool, size: PoolSize | undefined, seed: string): string[] {
  const models = workers.filter(isAnswering).map(({ name }) => name);
  const drawn = shuffled(models, seed).slice(0, size && between(size.min, size.max, `${seed} size`));
  return workers
    .filter((worker) => !isAnswering(worker) || drawn.includes(worker.name))
    .map(({ name }) => name);
}

/** A valid plan whose length and workers are left to chance. It shows the form, and knows nothing of quality. */
export function drawPlan(request: RoundRequest, seed: string, { mayVote = true } = {}): RoundPlan {
  const { pool, rules, visible } = request;
  const offered = offeredIds(request).flatMap((id) => pool.workers[id] ?? []);
  const voters = offered.filter((worker) => !isAnswering(worker)).map(({ name }) => name);
  const models = offered.filter(isAnswering).map(({ name }) => name);
  const length = between(rules.mayAccept ? 0 : 1, Math.min(rules.maxSteps, MOST_STEPS), seed);
  const steps = Array.from({ length }, (_, position): PlannedStep => {
    const seen = position === length - 1 ? visible.length + position : 0;
    const [worker = ""] = shuffled(
      mayVote && seen > 1 ? [...models, ...voters] : models,
      `${seed} ${position}`,
    );
    if (seen === 0) return { worker, subtask: "Answer.", access: [] };
    return { worker, subtask: voters.includes(worker) ? "Vote." : "Check, then answer.", access: "all" };
  });
  return { reasoning: "", steps };
}

function between(least: number, most: number, seed: string): number {
  const numbers = Array.from({ length: most - least + 1 }, (_, above) => String(least + above));
  return Number(shuffled(numbers, seed)[0]);
}
