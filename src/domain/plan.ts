export interface PlannedStep extends StepOptions {
  worker: string;
  subtask: string;
  /** Positions of earlier steps in the same plan, or every earlier reply. */
  access: number[] | "all";
  /** Paths, globs or ranges of the attached files that it gets. Without them, all that its conductor has. */
  files?: string[];
  /** Positions of the earlier steps whose files it starts from, merged. Without them, those of the steps that it sees. */
  startFrom?: number[];
  /** Paths of steps from before this round, whose files join those of `startFrom`. */
  alsoFrom?: string[];
}

export const DUTY_NAMES = ["judge", "review", "verify", "read", "merge"] as const;
export type DutyName = (typeof DUTY_NAMES)[number];

/** What a plan may say of a step beside its lists. No model is shown these. */
export interface StepOptions {
  /** It answers the whole task. The run's check judges it as soon as it ends. */
  candidate?: boolean;
  /** Positions of earlier steps that it waits for, without seeing them. */
  after?: number[];
  /** Paths of replies from before this round, which it sees too. */
  sees?: string[];
  /** For a nested conductor or a worker with tools: its weight when the round's budget is shared out. */
  share?: number;
  /** It is one of several independent answers, so no worker that gives another of them may stand in. */
  opinion?: boolean;
  /** It mends an earlier reply, so it does not count as a new sample of its worker. */
  repair?: boolean;
  /** It is one of several attempts that a judge compares, so its pass ends the run only if the user's own tests decide. */
  rival?: boolean;
  /** Of each reply that it sees, it is shown only a summary. */
  summaries?: boolean;
  /**
   * Code directs the step, and asks its worker only what is needed. A `judge` passes on the better of two replies. A
   * `review` lists findings, and a `verify` merges the findings that it sees and tries to reproduce them. A `read`
   * reports on its part of divided material, and a `merge` joins such reports.
   */
  duty?: DutyName;
  /** For a vote: each worker's weight, by name. */
  weights?: Record<string, number>;
  /** The planner's own label, by which it knows the step again. */
  note?: string;
}

/** No steps, in a review, accepts the answer. */
export interface RoundPlan {
  reasoning: string;
  steps: PlannedStep[];
  /** No review follows. */
  final?: boolean;
  /** The budget was nearly spent with no answer, so the root wrote this plan of one call. */
  lastResort?: boolean;
  /** It has no steps because the review could not be had, not because the answer was accepted. */
  unreviewed?: boolean;
}
