import type { RoundPlan } from "../domain/plan.ts";
import type { CheckResult, FaultName, StepOutcome } from "../domain/reply.ts";
import type { BudgetLimit, Limits, RunSpec } from "../domain/spec.ts";
import type { ToolCall, ToolReturn } from "../domain/task.ts";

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
  /** The category of a refusal and its explanation, as far as the provider gives them. */
  refusal?: string;
  /** Set when the budget had lowered the cap that the reply ran into. */
  cutBy?: BudgetLimit;
  /** That cap was less than replies to this task had needed. */
  wasLongShot?: boolean;
  /** The server counted so few tokens that it must have dropped part of the prompt. */
  promptWasCut?: boolean;
  toolCalls?: ToolCall[];
  providerState?: unknown;
  /** The state in which an agent with tools of its own left its workspace. */
  snapshot?: string;
}

/** A piece of a prompt. Long texts that the run already holds are named, not repeated. */
export type PromptPart =
  | string
  | { of: "task" | "instructions" }
  | { of: "guide"; shortenedTo?: number }
  | { of: "turn"; index: number; shortenedTo?: number }
  | { of: "file"; index: number; shortenedTo?: number; part?: FilePart }
  | { of: "reply" | "patch"; path: string; shortenedTo?: number };

/** Characters of an attached file. With no `firstLine`, they are shown without line numbers. */
export interface FilePart {
  from: number;
  to: number;
  firstLine?: number;
}

/** Bytes of the attached text. */
export interface Coverage {
  /** Those that were in the prompt of a worker that replied. */
  read: number;
  total: number;
}

/** The sandbox in which a run's commands ran, and what it confined. */
export interface Confinement {
  name: string;
  files: boolean;
  network: boolean;
}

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
  /** About what a patch holds or lacks. */
  | "patch"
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

/** `waiting`: the answering worker asked for the caller's tools, and the run goes on once it has their results. */
export type RunStatus = "running" | "waiting" | "done" | "partial" | "failed" | "cancelled" | "interrupted";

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
  /** The project's files are fixed. With no `sandbox`, no command can run in them. */
  | { type: "project_opened"; sandbox?: Confinement }
  | ({ type: "planned"; path: string } & RoundPlan)
  /** Sent again when the step moves to another worker, or is resumed. */
  | { type: "step_started"; path: string; worker: string }
  /** `redo`: a resumed run takes the step again, from its recorded calls. */
  | { type: "step_ended"; path: string; worker: string; outcome: StepOutcome; redo?: boolean }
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
  /** An agent made a `lent` call inside one request, so a resumed run cannot go on from it. */
  | {
      type: "tool_ended";
      path: string;
      id: string;
      text: string;
      isError?: boolean;
      snapshot?: string;
      lent?: true;
    }
  /** The check has been asked for, and may wait its turn. Its `checked` has the same `path` and `step`. */
  | { type: "check_started"; path: string; step?: string }
  /** `path` is the round's, and `step` the one whose reply was checked. At "" there is none: the project was checked as it is. `snapshot` names it. */
  | ({ type: "checked"; path: string; step?: string; snapshot?: string } & CheckResult)
  /** Runs stored by 0.1.0 have no `code`. */
  | ({ type: "warning"; path: string; message: string; code?: WarningCode } & WarningDetails)
  | {
      type: "run_ended";
      status: Exclude<RunStatus, "running">;
      answer: string | null;
      /** The step whose reply the answer is. */
      chosen?: string;
      coverage?: Coverage;
      error?: string;
      errorCode?: FaultName;
      toolCalls?: ToolCall[];
    };

/** `at` is the run's active time so far, in milliseconds. It stands still while a run is interrupted. */
export type RunEvent = EventBody & { at: number };

export type EventOf<Type extends RunEvent["type"]> = Extract<RunEvent, { type: Type }>;
