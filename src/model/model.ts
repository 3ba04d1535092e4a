import type { Seen } from "../domain/candidate.ts";
import type { Effort } from "../domain/spec.ts";
import type { EditFormat, Image, OutputFormat, Task, Tool, ToolCall, ToolTurn } from "../domain/task.ts";
import type { Workspace } from "../domain/workspace.ts";
import type { Pricing, TokenUsage } from "./pricing.ts";

/**
 * What a provider implements. `complete` sends exactly one request: slots, the budget, time limits, retries,
 * `<think>` blocks and hiding keys are the pool's job, so that they work alike for every provider.
 */
export interface Model {
  readonly traits: ModelTraits;
  /** @internal The model and the API of the latest request, which may not be those of the first. */
  readonly lastSent?: { model: string; api: string };
  /** Slow work that no request should be timed or charged for, such as a download. Called before each request. */
  prepare?(signal: AbortSignal): Promise<void>;
  /** Rejects with a `ModelError`, or with anything once `call.signal` is aborted, which it must do promptly. */
  complete(call: ModelCall): Promise<Completion>;
  /** The vendor's own count of the input of `call`, which is free. Rejects when there is none to be had. */
  countTokens?(call: ModelCall): Promise<number>;
  /** For a recording: how many different replies to `task` it has, and whether it has a repair of the first. */
  recorded?(task: string): { samples: number; repair: boolean };
  close?(): Promise<void>;
}

/** What is known of a model. The worker's config overrides each. */
export interface ModelTraits {
  /** Absent when the price is unknown, which is never the same as free. */
  pricing?: Pricing;
  /** @internal Someone is likely to bill for it, so with no price it is counted at an assumed one. */
  isBilled?: boolean;
  contextTokens?: number;
  maxOutputTokens?: number;
  concurrency?: number;
  timeoutSeconds?: number;
  vision?: boolean;
  /** Whether it can call tools. */
  tools?: boolean;
  /** @internal Its vendor's own tool for editing files, which it is offered in place of the plain ones. */
  editFormat?: EditFormat;
  /** It works on a project in a loop of its own, as an agent's command does. */
  explores?: boolean;
  /** @internal A run with a project is refused with these words. */
  whyNoProjects?: string;
  /** Who made the model, such as "anthropic". Models of different makers err less alike. */
  vendor?: string;
  /** Replies and costs come from a recording: nothing is paid, and no subtask is followed. */
  replayed?: boolean;
  /** It cannot be held to an output cap, so going over one is no fault of the server's. */
  uncapped?: boolean;
  /** Said as a warning in each run that uses the worker. */
  caveat?: string;
}

export interface ModelCall {
  /** Stable across calls, so that provider caches hit. May be empty. */
  readonly system: string;
  readonly prompt: string;
  /** The run's own task text, for models that look answers up. */
  readonly task: string;
  /** What the prompt was made from. */
  readonly request?: StructuredRequest;
  readonly images: readonly Image[];
  readonly maxOutputTokens: number;
  readonly output?: OutputFormat;
  /** Earlier tool calls of this step with their results. They follow the prompt, in order. */
  readonly toolTurns?: readonly ToolTurn[];
  /** Set when the reply must be a plan. A model that can constrain decoding should. */
  readonly planShape?: PlanShape;
  /** Set only when a later request will read part of this one again. Without it, nothing is written to a cache. */
  readonly cache?: CacheHint;
  /** Set only when the caller chose one. The worker's own setting wins. */
  readonly effort?: Effort;
  readonly signal: AbortSignal;
  /** Call with each piece of the reply, and with "" for any other sign of life, such as thinking. */
  readonly onText: (delta: string) => void;
}

export interface CacheHint {
  /** The same for requests that share a prefix. It holds none of the prompt. */
  key: string;
  /** How many characters at the start of `prompt` other steps share. 0 for none. */
  prefixLength: number;
  /** A tool turn may follow, which will repeat this whole request. */
  turns: boolean;
}

export interface StructuredRequest {
  readonly task: Task;
  readonly subtask: string;
  readonly visible: readonly Seen[];
  readonly path: string;
  /** How often the run has asked this worker afresh before. */
  readonly sample?: number;
  /** The step's copy of the project, for a model that `explores`. A request that fails is undone there. */
  readonly workspace?: Workspace;
  /** The tools that work in `workspace`. */
  readonly tools?: LentTools;
}

/** A step's tools, for a model that calls them in the middle of a request. Each call shows in the run. */
export interface LentTools {
  readonly definitions: readonly Tool[];
  /** `args` is JSON text. The result is bounded and holds no key. Rejects only once `signal` is aborted. */
  call(name: string, args: string, signal: AbortSignal): Promise<{ text: string; isError?: boolean }>;
  /** Resolves when every call so far has ended. */
  idle(): Promise<void>;
}

export interface PlanShape {
  workerIds: readonly number[];
  maxSteps: number;
  /** Whether three empty lists are allowed. */
  mayAccept: boolean;
}

export interface Completion {
  text: string;
  finish: "stop" | "length" | "refusal" | "tools";
  /** @internal The category of a refusal and its explanation, as far as the provider gives them. */
  refusal?: string;
  /** @internal Said as a warning. */
  notice?: string;
  /** Absent when the server reported none. The reservation is charged instead. */
  usage?: TokenUsage;
  toolCalls?: ToolCall[];
  /** The state in which it left `request.workspace`. */
  snapshot?: string;
  /** Comes back in `ToolTurn.providerState`. */
  providerState?: unknown;
}
