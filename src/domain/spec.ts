import type { RoundPlan } from "./plan.ts";
import type { Exclusion, Task } from "./task.ts";

export const EFFORTS = ["low", "medium", "high", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

/** The planners that call no model to plan. */
export const STRATEGIES = ["search", "aggregate", "cascade", "review"] as const;
export type StrategyName = (typeof STRATEGIES)[number];

/** Shared by the whole tree of a run. */
export interface Budget {
  usd: number;
  tokens: number;
  calls: number;
  seconds: number;
}

export interface Limits extends Budget {
  /** How many levels of conductor may nest under the root. */
  depth: number;
  /** For each conductor. 1 means no review. */
  rounds: number;
  steps: number;
}

export type BudgetLimit = keyof Budget | "dailyUsd";

/** All that is needed to start a run again in another process, given the same config. */
export interface RunSpec {
  task: Task;
  limits: Limits;
  effort: Effort;
  /** The caller chose the effort, so it also sets how hard the models think. */
  effortIsChosen?: boolean;
  /** Nobody asked for rounds, so a model's plan of one step is not reviewed. */
  skipsEasyReview?: boolean;
  /** The config's planner is passed over, since it is not among the workers that the caller chose. */
  plansLocally?: boolean;
  /** The caller named the workers, so no follow-up adds any. */
  workersAreChosen?: boolean;
  /** The pool, in the order that gives each worker its id. */
  workers: string[];
  /** Stands in for the planner's first plan. */
  plan?: RoundPlan;
  /** Stands in for the config's planner. */
  strategy?: StrategyName;
  check?:
    | { name: string; applyTo?: string }
    /** `remote`: a model may have written it, so it runs only in a sandbox, which it cannot widen. */
    | { commandLine: string; cwd: string; remote?: true }
    /** The project's usual test command, if it has one. */
    | { usual: string | null }
    | { inProcess: true };
  /** Rules on which files a patch may change, after the check's own. */
  protect?: string[];
  /** Present when steps can change files: the task has a project, or the check names one. */
  workspace?: WorkspaceSpec;
  /** What the OpenAI API needs to show a stored response again. */
  api?: unknown;
  /** The run that this one follows up. */
  continues?: string;
}

export interface WorkspaceSpec {
  /** The project's folder. Absolute, with links resolved. */
  root: string;
  /** Where the paths of its patches start: the top of its repository or, with none, `root`. */
  top: string;
  exclude?: Exclusion[];
  /** The caller chose to run commands with no sandbox. */
  unconfined?: boolean;
  stage?: Stage;
}

/** How an experiment shows a project, so that nothing in it or around it gives away a task's solution. Paths are absolute. */
export interface Stage {
  /** A commit, and a folder with its files. They stand in for the project's own, of which only the dependencies are used. */
  past?: { commit: string; folder: string };
  /** What no copy holds and no command may read, whatever is granted. */
  concealed: string[];
  /** Folders that come first on the PATH. */
  programs: string[];
  /** Holds the build caches. The project's usual ones may hold later code. */
  caches: string;
}
