import type { Task, ToolCall, ToolReturn } from "./task.ts";

export const EFFORTS = ["low", "medium", "high", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

/** The planners that call no model to plan. */
export const STRATEGIES = ["search", "aggregate", "cascade"] as const;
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

export interface PlannedStep extends StepOptions {
  worker: string;
  subtask: string;
  /** Positions of earlier steps in the same plan, or every earlier reply. */
  access: number[] | "all";
  /** Paths or globs of the attached files that it gets. Without them, all that its conductor has. */
  files?: string[];
}

/** What a plan may say of a step beside its lists. No model is shown these. */
export interface StepOptions {
  /** It answers the whole task. The run's check judges it at once, and it is left out if the task is settled by its turn. */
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

/** All that is needed to start a run again in another process, given the same config. */
export interface RunSpec {
  task: Task;
  limits: Limits;
  effort: Effort;
  /** The caller chose the effort, so it also sets how hard the models think. */
  effortIsChosen?: boolean;
  /** Nobody asked for rounds, so a model's plan of one step is not reviewed. */
  skipsEasyReview?: boolean;
  /** The config's planner is passed over, since the caller chose only workers on this machine. */
  plansLocally?: boolean;
  /** The pool, in the order that gives each worker its id. */
  workers: string[];
  /** Stands in for the planner's first plan. */
  plan?: RoundPlan;
  /** Stands in for the config's planner. */
  strategy?: StrategyName;
  check?: { name: string; applyTo?: string } | { commandLine: string; cwd: string } | { inProcess: true };
  /** The globs of files that a patch may not change, in place of the check's own. */
  protect?: string[];
  /** What the OpenAI API needs to show a stored response again. */
  api?: unknown;
  /** The run that this one follows up. */
  continues?: string;
}

/** What one request cost, or might. */
export interface Charge {
  inputTokens: number;
  outputTokens: number;
  usd: number;
  cachedInputTokens?: number;
  reasoningTokens?: number;
  /** What caching saved. A write costs extra, so it can be below 0. */
  savedUsd?: number;
}

/** What a model sent back, less its thinking. */
export interface ModelReply {
  text: string;
  /** With its reasoning, when it had any in its text. */
  raw?: string;
  finish: "stop" | "length" | "refusal" | "tools";
  /** Set when the budget had lowered the cap that the reply ran into. */
  cutBy?: BudgetLimit;
  toolCalls?: ToolCall[];
  providerState?: unknown;
}

/** What a check said of one answer. */
export interface CheckResult {
  passed: boolean;
  /** From 0 to 1. Without it, a pass is 1 and a failure 0. */
  score?: number;
  /** What the planner and later workers are shown when it failed. */
  output: string;
  /** The change that was tested, as a diff that `git apply` takes. */
  patch?: string;
  /** The check never saw the answer's change, so its verdict says nothing of the worker. */
  untested?: boolean;
}

/** A piece of a prompt. Long texts that the run already holds are named, not repeated. */
export type PromptPart =
  | string
  | { of: "task" | "instructions" }
  | { of: "file" | "turn"; index: number; shortenedTo?: number }
  | { of: "reply"; path: string; shortenedTo?: number };

/** The step whose model call wrote a text, however often it was passed along since. */
export interface Origin {
  path: string;
  worker: string;
}

/** What a step gives back. A vote or a nested conductor passes another step's on whole. */
export interface StepReply {
  readonly text: string;
  readonly origin: Origin;
  /** Names the state in which it left the files. */
  readonly snapshot?: string;
  /** The last diff with which its worker passed the check while it worked. */
  readonly passedDiff?: string;
  /** It was cut off, or is what a nested conductor had when it could not finish. */
  readonly incomplete?: boolean;
}

export type StepOutcome =
  /** `lacksInput`: the budget left out a step that it waited for. */
  | ({ status: "done"; reply: string; lacksInput?: boolean } & Omit<StepReply, "text">)
  | { status: "failed"; error: string; fault?: FaultName }
  | { status: "skipped"; limit: BudgetLimit };

/** What a warning is about. Later versions may add codes. */
export type WarningCode =
  /** About the request, the config or a worker as such, not about anything that happened in the run. */
  | "notice"
  | "retried"
  | "substituted"
  | "step_failed"
  | "planner_failed"
  | "invalid_plan"
  | "skipped"
  | "shortened"
  | "cut_off"
  | "unfinished"
  | "check_failed"
  | "billing"
  /** A server billed past the cap of a request, so the run sends no more. */
  | "overbilled"
  | "key_hidden";

export interface WarningDetails {
  /** The budget forced a skip or a cut, so the run is partial. */
  limit?: BudgetLimit;
  /** The worker that failed. */
  worker?: string;
  /** The failure itself, without what the run did about it. */
  cause?: string;
  fault?: FaultName;
}

/** Why a request or a worker failed: a provider's kind of fault, "out_of_tokens" or "refused". */
export type FaultName = string;

/** `waiting`: the answering worker asked for the caller's tools, and the run goes on once it has their results. */
export type RunStatus = "running" | "waiting" | "done" | "partial" | "failed" | "cancelled" | "interrupted";

/**
 * A path alternates rounds and steps, from 1: "2" is the root's second round, "2.3" its third step, and
 * "2.3.1" the first round of the conductor nested there. A planner's calls have the path of their round.
 */
export type EventBody =
  | { type: "run_started"; id: string; startedAt: string; spec: RunSpec }
  /** `retry` goes on with a run that had ended short, and `limits` replace its own. `api` is as in the spec. */
  | ({
      type: "run_resumed";
      resumedAt?: string;
      retry?: boolean;
      limits?: Partial<Limits>;
      api?: unknown;
    } & ToolReturn)
  | ({ type: "planned"; path: string } & RoundPlan)
  /** Sent again when the step moves to another worker, or is resumed. */
  | { type: "step_started"; path: string; worker: string }
  | { type: "step_ended"; path: string; worker: string; outcome: StepOutcome }
  | {
      type: "call_started";
      path: string;
      /** Counts the run's requests from 1. */
      call: number;
      worker: string;
      reserved: Charge;
      system: string;
      prompt: PromptPart[];
    }
  | {
      type: "call_ended";
      path: string;
      call: number;
      worker: string;
      charge: Charge;
      /** The usage is unknown, so the charge is the reservation. */
      estimated?: boolean;
      /** The size of a request that called tools, by which a resumed run knows it again. */
      bytes?: number;
      reply?: ModelReply;
      error?: string;
      fault?: FaultName;
      /** What had been written when it failed or was cancelled. */
      partialText?: string;
    }
  /** Never stored. `final` text is the run's answer as it is written, and nothing will replace it. */
  | { type: "text"; path: string; delta: string; final: boolean }
  /** A worker's own tool. The caller's tools are in `run_ended` and `run_resumed` instead. */
  | { type: "tool_started"; path: string; worker: string; call: ToolCall }
  | { type: "tool_ended"; path: string; id: string; text: string; isError?: boolean; passedDiff?: string }
  /** `path` is the round's, and `step` the one whose reply was checked. At "" there is none: the project was checked as it is. */
  | ({ type: "checked"; path: string; step?: string } & CheckResult)
  /** Runs stored by 0.1.0 have no `code`. */
  | ({ type: "warning"; path: string; message: string; code?: WarningCode } & WarningDetails)
  | {
      type: "run_ended";
      status: Exclude<RunStatus, "running">;
      answer: string | null;
      /** The step whose reply the answer is. */
      chosen?: string;
      error?: string;
      errorCode?: FaultName;
      toolCalls?: ToolCall[];
    };

/** `at` is the run's active time so far, in milliseconds. It stands still while a run is interrupted. */
export type RunEvent = EventBody & { at: number };

export type EventOf<Type extends RunEvent["type"]> = Extract<RunEvent, { type: Type }>;

/** The round of a step, or the step of a nested round. "" above the root's rounds. */
export function parentPath(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf(".")));
}

/** Whether `path` lies below `ancestor` in the run's tree. */
export function isUnder(path: string, ancestor: string): boolean {
  return ancestor === "" ? path !== "" : path.startsWith(`${ancestor}.`);
}
