import type { RoundPlan } from "./plan.ts";
import type { Exclusion, Task } from "./task.ts";

export const EFFORTS = ["low", "medium", "high", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

/** The planners that call no model to plan. */
export const STRATEGIES = ["search", "aggregate", "cascade", "review", "divide"] as const;
export type StrategyName = (typeof STRATEGIES)[number];

const MOST_SHOWN_BYTES = 2 ** 21;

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
  /** With `search`: a model may first divide the change into parts. */
  dividesChange?: boolean;
  /** Present when the attached text is too large for a prompt or for the best worker's window, or is to be divided. */
  material?: MaterialSpec;
  /** The names of the program's own tools. */
  tools?: string[];
  /** The program judges the answer's JSON with a schema of its own. */
  isRefined?: boolean;
  /** The program's own notes on the run. */
  metadata?: Record<string, unknown>;
  /** What the OpenAI API needs to show a stored response again. */
  api?: unknown;
  /** The run that this one follows up. */
  continues?: string;
  /** The run that it follows up had yet to pass a check, and this one was given none. */
  droppedCheck?: true;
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
  past?: { commit: string; folder: string; packages: OwnPackages };
  /** What no copy holds and no command may read, whatever is granted. */
  concealed: string[];
  /** Folders that come first on the PATH. */
  programs: string[];
  /** Holds the build caches. The project's usual ones may hold later code. */
  caches: string;
  /** The settings of the named check that the run's command line stands for. */
  check?: { name: string; conclusive?: boolean; concurrency?: number; timeoutSeconds?: number };
}

/** What a project's code is called where it is installed. */
export interface OwnPackages {
  /** Folders, and files that end in .py. */
  python: string[];
  npm: { name: string; version: string }[];
}

export interface MaterialSpec {
  bytes: number;
  /** Workers that call tools can run commands on the files, even with no project. */
  shell?: "confined" | "unconfined";
  /** The most characters of them that such a worker is shown whole, where its window holds less than a prompt may. */
  fits?: number;
  division?: Division;
}

/** How the `divide` strategy reads the material. */
export interface Division {
  reader: string;
  partBytes: number;
  /** What it should cost. */
  usd: number;
  /** What the budget must have beside that, for the worst case of the last request. */
  reserveUsd: number;
}

/** The spec without the text of large material, which only a run that is to work on it needs. */
export function withoutMaterial(spec: RunSpec): RunSpec {
  if ((spec.material?.bytes ?? 0) <= MOST_SHOWN_BYTES) return spec;
  return { ...spec, task: { ...spec.task, files: spec.task.files?.map((file) => ({ ...file, text: "" })) } };
}
