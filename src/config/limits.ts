import { z } from "zod";
import type { Effort, Limits } from "../domain/spec.ts";

export const MAX_TASK_LENGTH = 4_000_000;

export const limitSettings = {
  depth: z.int().min(0).max(16).optional().describe("Levels of conductor that may nest under the root."),
  rounds: z.int().min(1).max(50).optional().describe("Plans for each conductor. 1 means no review."),
  steps: z.int().min(1).max(256).optional().describe("Steps in one plan."),
  usd: z.number().min(0).optional().describe("Dollars for the whole run."),
  tokens: z.int().min(1).optional().describe("Input and output tokens for the whole run."),
  calls: z
    .int()
    .min(1)
    .optional()
    .describe("Requests for the whole run, the planner's and retries included."),
  seconds: z.number().positive().max(604_800).optional().describe("Active time for the whole run."),
};

export const DEFAULT_LIMITS: Limits = {
  depth: 1,
  rounds: 2,
  steps: 5,
  usd: 5,
  tokens: 2_000_000,
  calls: 60,
  seconds: 1800,
};

/** Each turn of a tool loop is a call that sends the whole conversation again. Dollars bound it as before. */
export const TOOL_LIMITS: Partial<Limits> = { tokens: 20_000_000, calls: 120 };

/** Room for three workers to take a hundred turns each, one after another, so that dollars are what binds. */
export const PROJECT_LIMITS: Partial<Limits> = { tokens: 200_000_000, calls: 600, seconds: 10_800 };

/** The material's size sets the number of calls, so that dollars are what binds. */
export const DIVIDE_LIMITS: Partial<Limits> = { tokens: 2_000_000_000, calls: 1_000_000, seconds: 86_400 };

/** Effort shapes the workflow. It never raises the budget. */
export const EFFORT_PRESETS: Record<Effort, Pick<Limits, "depth" | "rounds">> = {
  low: { depth: 0, rounds: 1 },
  medium: { depth: 1, rounds: 2 },
  high: { depth: 2, rounds: 3 },
  max: { depth: 3, rounds: 4 },
};

export const BUDGET_KEYS = ["usd", "tokens", "calls", "seconds"] as const;
const LIMIT_KEYS = ["depth", "rounds", "steps", ...BUDGET_KEYS] as const;

/** The defaults, overridden by each layer in turn where it sets a limit. */
export function mergeLimits(...layers: readonly (Partial<Limits> | undefined)[]): Limits {
  const limits = { ...DEFAULT_LIMITS };
  for (const layer of layers) {
    if (layer) for (const key of LIMIT_KEYS) limits[key] = layer[key] ?? limits[key];
  }
  return limits;
}
