import { z } from "zod";
import { type Plan, parsePlan } from "../conductor/syntax/parse-plan.ts";
import { CONDUCTOR_NAME } from "../recursion/nesting.ts";
import { ConductorError } from "../errors.ts";
import {
  type CheckResult,
  EFFORTS,
  STRATEGIES,
  type StrategyName,
  type Effort,
  type Limits,
  type RoundPlan,
} from "../events/events.ts";
import { attachedPaths } from "../conductor/step-files.ts";
import { isStrategyChoice, type PlannerChoice } from "../config/planner.ts";
import type { Task } from "../events/task.ts";
import { upgradePlan } from "../runs/upgrade.ts";
import { parseJsonAs } from "../text/json.ts";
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
  options: { signal: AbortSignal },
) => CheckVerdict | Promise<CheckVerdict>;
type CheckVerdict = boolean | (Pick<CheckResult, "passed" | "score"> & { output?: string });

/** What a caller may say about one task, through any entry point. */
export interface TaskOptions extends Partial<Limits> {
  /** A preset of depth and rounds. */
  effort?: Effort;
  /** Names or tags. The default is the whole pool. */
  workers?: string[];
  /** Files, folders, globs and images to attach. */
  files?: string[];
  /** A folder that workers may explore, and in a copy of which the check runs. */
  project?: string;
  /** A git revision. The difference from it is attached, with the files that it touches. */
  diff?: string;
  /** Globs of the files that a patch may not change, or `["none"]`. */
  protect?: string[];
  /** A planner that calls no model, in place of the config's. */
  strategy?: StrategyName;
  /** Your own first plan. It is reviewed only if you also give `rounds`, `effort` or `check`. */
  plan?: string | Plan;
  /** A check that the config defines, or your own function. */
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
  const asGiven = plan !== undefined && check === undefined ? { rounds: 1 } : undefined;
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

/** The strategy that plans the run, if one does. Throws for one that cannot do this task. */
export function strategyFor(
  planner: PlannerChoice | undefined,
  options: TaskOptions,
  task: Task,
  plan: RoundPlan | undefined,
): StrategyName | undefined {
  const { check } = options;
  const named = options.strategy ?? (isStrategyChoice(planner) ? planner.strategy : undefined);
  if (options.strategy === "search" && check === undefined)
    throw new ConductorError(
      "invalid_input",
      "The search strategy needs a check to judge its attempts. Give one, or choose aggregate or cascade.",
    );
  // These give the caller's tools or a JSON shape to a step that they cannot name beforehand.
  const isUnfit = task.output?.tools ? named !== "aggregate" : task.output && named === "cascade";
  if (isUnfit && options.strategy)
    throw new ConductorError(
      "invalid_input",
      `The ${named} strategy cannot call your tools or shape JSON. Choose aggregate, or no strategy.`,
    );
  if (isUnfit || (named === "search" && check === undefined)) return undefined;
  // A search's own preview may come back as the given plan.
  const searches = plan ? plan.steps.some((step) => step.candidate) : planner === undefined;
  return named ?? (check !== undefined && searches ? "search" : undefined);
}

const withOptions = z.looseObject({
  options: z.unknown().refine((list) => list !== undefined && list !== null),
});

const OPTIONS_IN_TEXT = /(?:^|\],)[ \t]*["']?options["']?[ \t]*[:=][ \t]*\[\s*\{/m;

export function parseGivenPlan(
  plan: unknown,
  workers: readonly string[],
  { depth, steps }: Limits,
  task: Task,
): RoundPlan {
  const whole = typeof plan === "string" ? parseJsonAs(withOptions, plan) : withOptions.safeParse(plan).data;
  try {
    if (!whole && typeof plan === "string" && OPTIONS_IN_TEXT.test(plan))
      throw new ConductorError(
        "invalid_plan",
        "It has options, but is not JSON. Write the whole plan as one JSON object.",
      );
    const parsed = parsePlan(whole ?? plan, {
      workers: depth > 0 ? [...workers, CONDUCTOR_NAME] : workers,
      maxSteps: steps,
      mayAccept: false,
      files: attachedPaths(task),
    });
    // A preview that an earlier release saved has no options.
    return whole ? parsed : upgradePlan(parsed);
  } catch (error) {
    if (!(error instanceof ConductorError)) throw error;
    const hint = typeof error.cause === "string" ? ` ${error.cause}` : "";
    throw new ConductorError("invalid_plan", `The given plan is invalid. ${error.message}${hint}`);
  }
}
