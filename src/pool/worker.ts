import type { Seen } from "../domain/candidate.ts";
import type { PlannedStep } from "../domain/plan.ts";
import type { FaultName, StepReply } from "../domain/reply.ts";
import type { RunSpec } from "../domain/spec.ts";
import type { Standings } from "../domain/standings.ts";
import type { Task } from "../domain/task.ts";
import type { StartingFiles, Workspace } from "../domain/workspace.ts";
import type { Model, ModelTraits, PlanShape } from "../model/model.ts";
import { ASSUMED, type Pricing } from "../model/pricing.ts";
import type { Quote } from "../recursion/ledger.ts";
import type { Scope } from "../recursion/scope.ts";
import type { ToolSource } from "../tools/tool.ts";
import type { Health } from "./health.ts";
import type { Piece } from "../events/prompt-text.ts";
import type { Prompt } from "./prompt.ts";

/** Anything that takes a step: a model, a command, a vote, or the conductor itself. */
export interface PoolWorker {
  readonly name: string;
  readonly description: string;
  readonly tags: readonly string[];
  /** Rejects with `WorkerFailed` or `OutOfBudget`. Anything else ends the whole run. */
  run(request: StepRequest): Promise<StepReturn>;
}

/** A worker that writes its own replies, and so can be ranked, priced and put in another's place. */
export interface AnsweringWorker extends PoolWorker {
  /** The most output tokens that it is ever allowed. */
  readonly largestCap: number;
  readonly settings: { provider: string; model?: string; baseURL?: string };
  readonly traits: ModelTraits;
  readonly pricing: Pricing | undefined;
  readonly seesImages: boolean;
  /** The most requests in flight. */
  readonly concurrency: number;
  readonly contextTokens: number | undefined;
  readonly health: Health;
  readonly recorded?: Model["recorded"];
  /** Does now the slow work that the first request would wait for, such as a download. */
  prepare(signal: AbortSignal): Promise<void>;
  /** What the first request of `run` would reserve. It sends nothing, so an input that will be counted is estimated. */
  quote(request: StepRequest): Quote;
  askForPlan(
    request: Pick<StepRequest, "task" | "scope">,
    prompt: Prompt,
    shape?: PlanShape,
  ): Promise<StepReply>;
}

export function isAnswering(worker: object): worker is AnsweringWorker {
  return "quote" in worker;
}

/** The price at which the budget counts its requests. Undefined if it counts none. */
export function countedPricing({
  pricing,
  traits,
}: Pick<AnsweringWorker, "pricing" | "traits">): Pricing | undefined {
  return pricing ?? (traits.isBilled ? ASSUMED : undefined);
}

/** Whether it can run commands on large attached files. */
export function findsFiles(
  { traits }: Pick<AnsweringWorker, "traits">,
  { task, material }: Pick<RunSpec, "task" | "material">,
): boolean {
  return material?.shell !== undefined && !traits.replayed && getsTools(traits, task);
}

/** An agent is lent tools only in a project. */
export function getsTools(traits: ModelTraits, task: Task): boolean {
  return traits.explores ? task.project !== undefined : (traits.tools ?? false);
}

/** Who made its model, as far as is known. */
export function vendorOf({ traits, settings, name }: AnsweringWorker): string {
  return traits.vendor ?? settings.model ?? name;
}

export interface StepRequest {
  readonly task: Task;
  /** Empty for the root, whose job is the task itself. */
  readonly subtask: string;
  /** Absent for the root. */
  readonly step?: PlannedStep;
  /** What its worker is shown. */
  readonly visible: readonly Seen[];
  /** What a duty shows its worker, just before the subtask. */
  readonly brief?: readonly Piece[];
  /** What had been found when its turn came, whether or not it is shown that. It holds nothing of steps that run beside it. */
  readonly known: Standings;
  /** How often the run has asked its worker afresh before. */
  readonly sample?: number;
  /** The steps that it was meant to see, but that gave no reply. */
  readonly missing?: readonly string[];
  /** A later step will send this worker the same files and task. */
  readonly isReadAgain?: boolean;
  /** The project's files as it finds them. Absent when the run has no project. */
  readonly start?: StartingFiles;
  /** Its worker's own copy of those. */
  readonly workspace?: Workspace;
  readonly tools?: ToolSource;
  readonly scope: Scope;
}

/** A nested conductor also returns what its own steps found. */
export interface StepReturn extends StepReply {
  readonly inner?: Standings;
}

/** This worker has given up on this request. Another may do better. */
export class WorkerFailed extends Error {
  override readonly name = "WorkerFailed";
  /** It has shown part of the answer, or has called the caller's tools, so no other may take over. */
  readonly committed: boolean;

  readonly fault: FaultName | undefined;

  constructor(
    message: string,
    { committed = false, fault }: { committed?: boolean; fault?: FaultName } = {},
  ) {
    super(message);
    this.fault = fault;
    this.committed = committed;
  }
}
