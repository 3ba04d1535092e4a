import type { Finding } from "../domain/finding.ts";
import type { Ruling } from "../domain/reply.ts";
import type { BudgetLimit } from "../domain/spec.ts";
import type { PatchEvidence } from "../domain/patch-evidence.ts";
import type { Confinement, Coverage, RunStatus } from "./events.ts";
import type { ToolCall } from "../domain/task.ts";

export interface Usage {
  /** Every request sent to a model, the planner's and retries included. */
  calls: number;
  inputTokens: number;
  outputTokens: number;
  /** The part of the input that was read from a provider's cache. */
  cachedInputTokens: number;
  /** The part of the output that was reasoning. */
  reasoningTokens: number;
  usd: number;
  /** The part of `usd` that was never reported: the worst case of requests that were cancelled or lost. */
  reservedUsd?: number;
  /** What caching saved, less what writing to the cache cost extra. */
  savedUsd?: number;
  seconds: number;
}

export type StepStatus = "pending" | "running" | "done" | "failed" | "skipped" | "cancelled";

export interface StepResult {
  /** Round and step, from 1, down the tree: "1.2.1.3". */
  path: string;
  worker: string;
  /** The worker that the plan named, when the step moved to another. */
  plannedWorker?: string;
  subtask: string;
  /** Positions of the steps of this round that it saw. */
  access: number[];
  /** It also saw earlier rounds, and whatever its conductor was given. */
  seesAll?: boolean;
  status: StepStatus;
  reply: string | null;
  error?: string;
  /** With everything nested under it. */
  usage: Usage;
  rounds?: RoundResult[];
  /** The worker's own tool calls, in order. */
  tools?: ToolUse[];
  /** What the run's check said of the reply. */
  check?: { passed: boolean; score: number; output: string };
  /** What tests showed of its patch. */
  evidence?: PatchEvidence;
  /** For a judge: which rival's reply it passed on, and why. */
  ruling?: Ruling;
}

export interface ToolUse {
  name: string;
  /** JSON text, as the model wrote it. */
  arguments: string;
  /** Null until the tool returns. */
  result: string | null;
  isError?: boolean;
}

/** What the conductors at one depth did. The root is depth 0. */
export interface LevelResult {
  depth: number;
  calls: number;
  /** What was billed. */
  usd: number;
  /** Beside that, the worst case of requests that were cancelled or lost. */
  reservedUsd?: number;
  /** The answer was written at this depth, or from a reply that was. */
  changedAnswer: boolean;
}

export interface RoundResult {
  reasoning: string;
  steps: StepResult[];
  /** The planner's calls and the steps'. */
  usage: Usage;
  /** What the planner said when it accepted this round's answer. */
  review?: string;
  /** A review was due, but none could be had. */
  unreviewed?: boolean;
  check?: { passed: boolean; output: string };
}

export interface Result {
  id: string;
  status: RunStatus;
  /** The best so far unless the run is done. Null when there is none. */
  answer: string | null;
  /** The path of the step that wrote the answer. */
  answerFrom?: string;
  /** How the answer changes the project's files, as a diff that `git apply` takes at the top of its repository. */
  patch?: string;
  /** What tests showed of `patch`. */
  evidence?: PatchEvidence;
  /** What a review found, confirmed findings first. */
  findings?: Finding[];
  /** What the program that started the run stored with it. */
  metadata?: Record<string, unknown>;
  /** How much of the attached text reached a worker. */
  coverage?: Coverage;
  /** What confined the commands that ran in the project. */
  sandbox?: Confinement;
  /** Each depth at which a model was called, when there is more than one. */
  levels?: LevelResult[];
  stoppedBy?: BudgetLimit;
  /** Why the run failed. */
  error?: string;
  /** The kind of that failure, such as "context_overflow", when a worker's request caused it. */
  errorCode?: string;
  /** What a waiting run waits for. */
  toolCalls?: ToolCall[];
  warnings: string[];
  usage: Usage;
  rounds: RoundResult[];
}

/** What a person said of the answer that `step` wrote. A resumed run may get another, which is not yet rated. */
export interface Rating {
  step: string;
  correct: boolean;
}

export function ratingOf({ answerFrom }: Result, rating: Rating | undefined): "right" | "wrong" | undefined {
  if (!rating || rating.step !== answerFrom) return undefined;
  return rating.correct ? "right" : "wrong";
}

/** For a follow-up whose spec has `droppedCheck`. */
export const DROPPED_CHECK =
  "This answer is unchecked: an earlier run did not pass its check, and this follow-up was not given that check.";

/** How the warning about a file that was skipped begins. */
export const SKIPPED_FILE = "Not attached: ";

export function noUsage(): Usage {
  return {
    calls: 0,
    inputTokens: 0,
    outputTokens: 0,
    cachedInputTokens: 0,
    reasoningTokens: 0,
    usd: 0,
    seconds: 0,
  };
}

/** Every step of the tree, each before those nested in it. */
export function* stepsOf(rounds: readonly RoundResult[]): Generator<StepResult> {
  for (const round of rounds) {
    for (const step of round.steps) {
      yield step;
      if (step.rounds) yield* stepsOf(step.rounds);
    }
  }
}
