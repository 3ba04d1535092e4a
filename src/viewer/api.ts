import type { Budget, Effort, StrategyName } from "../domain/spec.ts";

/** Names the server's process in each reply. A new one may have another config. */
export const INSTANCE_HEADER = "Conductor-Instance";

/** What the server lets its page ask for. */
export interface Settings {
  /** The config's cost limit. */
  maxUsd: number;
  /** A project must lie in one of these. */
  folders: string[];
  /** The names of the config's checks. */
  checks: string[];
}

export interface NewRun {
  task: string;
  effort?: Effort;
  usd?: number;
  project?: string;
  check?: string;
  strategy?: StrategyName;
  /** The id of the run that the task follows up. */
  continue?: string;
}

/** What the page may do with one run. */
export interface Permissions {
  /** How far the run's limits may be raised. */
  ceiling: Budget;
  /** Why it may not resume the run or try it again, and why it may not follow it up. */
  refusals: { rerun?: string; followUp?: string };
}
