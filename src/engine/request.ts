import { z } from "zod";
import type { Plan } from "../conductor/syntax/parse-plan.ts";
import { ConductorError } from "../errors.ts";
import type { CheckResult } from "../domain/reply.ts";
import { EFFORTS, STRATEGIES, type StrategyName, type Effort, type Limits } from "../domain/spec.ts";
import type { Refine, Task } from "../domain/task.ts";
import type { WorkerTool } from "../tools/tool.ts";
import { countOf } from "../text/format.ts";
import { validate } from "../text/validate.ts";
import {
  BUDGET_KEYS,
  EFFORT_PRESETS,
  limitSettings,
  MAX_TASK_LENGTH,
  mergeLimits,
} from "../config/limits.ts";

/** Your verifier. Return true to accept the answer; `output` tells the planner what is wrong with it. */
export type Check = (
  answer: string,
  /** `patch` is how the answer changes the project, if it does. */
  options: { signal: AbortSignal; patch?: string },
) => CheckVerdict | Promise<CheckVerdict>;
type CheckVerdict = boolean | (Pick<CheckResult, "passed" | "score"> & { output?: string });

/** A program's own code, which no run can store. */
export interface OwnParts {
  tools?: readonly WorkerTool[];
  refine?: Refine;
}

/** What a caller may say about one task, through any entry point. */
export interface TaskOptions extends Partial<Limits> {
  /** A preset of depth and rounds. */
  effort?: Effort;
  /** Names or tags. The default is the whole pool. */
  workers?: string[];
  /** Files, folders, globs and images to attach. */
  files?: string[];
  /** A folder that workers may read, change and run, each in a copy. The check runs in one too. */
  project?: string;
  /** Runs commands in the project with your own rights. */
  sandbox?: "none";
  /** A git revision, or `A..B`. The difference is attached, with its commit messages and the files that it touches. */
  diff?: string;
  /** Globs of files that a patch may not change, beside the tests. `!GLOB` frees files, and `none` all. */
  protect?: string[];
  /** A planner that calls no model, in place of the config's. */
  strategy?: StrategyName;
  /** Your own first plan. It is reviewed only if you also give `rounds`, `effort` or `check`. */
  plan?: string | Plan;
  /** A check that the config defines, your own function or, with `project`, a command line. "none" runs no test. */
  check?: string | Check;
  /** The id of the run that this task follows up. */
  continue?: string;
}

export const taskOptions = z.strictObject({
  ...limitSettings,
  effort: z.enum(EFFORTS).optional(),
  workers: z.array(z.string()).min(1).optional(),
  files: z.array(z.string().min(1)).optional(),
  project: z.string().min(1).optional(),
  sandbox: z.literal("none").optional(),
  diff: z.string().min(1).optional(),
  protect: z.array(z.string().min(1)).optional(),
  strategy: z.enum(STRATEGIES).optional(),
  plan: z.custom<string | Plan>().optional(),
  check: z
    .union(
      [z.string().min(1), z.custom<Check>((value) => typeof value === "function")],
      "must be a check's name or a function.",
    )
    .optional(),
  continue: z.string().min(1).optional(),
});

export function parseTaskOptions(text: unknown, options: unknown): TaskOptions {
  if (typeof text !== "string" || !/\S/.test(text)) {
    throw new ConductorError("invalid_input", "The task is empty. Say what should be solved.");
  }
  if (text.length > MAX_TASK_LENGTH) {
    throw new ConductorError(
      "invalid_input",
      `The task is longer than the limit of ${countOf(MAX_TASK_LENGTH, "character")}. Shorten it.`,
    );
  }
  return validate(taskOptions, options, "invalid_input");
}

/** `configured` is the config's limits over any defaults that the run's tools call for. */
export function limitsFor(configured: Partial<Limits>, options: TaskOptions, task: Task): Limits {
  const { effort, plan, check } = options;
  const asGiven = plan !== undefined && (check ?? "none") === "none" ? { rounds: 1 } : undefined;
  // A second round would have the caller run its tools, and have their effects, a second time.
  const withCallersTools = task.output?.tools ? { rounds: 1 } : undefined;
  return mergeLimits(configured, asGiven, effort && EFFORT_PRESETS[effort], options, withCallersTools);
}

export function asksForRounds(
  configured: Partial<Limits> | undefined,
  { rounds, effort }: TaskOptions,
): boolean {
  return (rounds ?? configured?.rounds) !== undefined || effort === "high" || effort === "max";
}

/** Lowers `limits` to the config's budget, for a caller who may not raise it. Returns a warning for each. */
export function holdToBudget(limits: Limits, configured: Partial<Limits> | undefined): string[] {
  const ceiling = mergeLimits(configured);
  return BUDGET_KEYS.filter((key) => limits[key] > ceiling[key]).map((key) => {
    limits[key] = ceiling[key];
    return `The ${key} limit stays at the config's ${ceiling[key]}: a caller may lower it, but not raise it.`;
  });
}
