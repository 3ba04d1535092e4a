import { z } from "zod";
import { isCandidate, type Seen } from "../domain/candidate.ts";
import type { Image } from "../domain/task.ts";
import type { Model, ModelCall } from "../model/model.ts";
import { ModelError } from "../model/model-error.ts";
import type { TokenUsage } from "../model/pricing.ts";
import { type CommonSettings, commonSettings } from "../model/provider.ts";

export interface WorkerRequest {
  /** `system` and `prompt` are all that a chat model needs. The fields after them are what they were made from. */
  readonly system: string;
  readonly prompt: string;
  readonly task: string;
  /** Empty when the worker is asked for a plan. */
  readonly subtask: string;
  /** The earlier replies that this step may see. */
  readonly replies: readonly { path: string; worker: string; subtask: string; text: string }[];
  /** The step's place in the run, such as "1.2.1.3". */
  readonly path: string;
  /** Empty unless the worker has `vision: true`. */
  readonly images: readonly Image[];
  /** The budget has reserved this much. Going over it ends the run. */
  readonly maxOutputTokens: number;
  readonly signal: AbortSignal;
  /** Optional: pass on each piece of the reply as it is written. */
  readonly onText: (delta: string) => void;
}

/** With no `usage`, the request is counted at its worst case. */
export type WorkerReply = string | { text: string; usage?: TokenUsage };

/** A worker of your own. It gets the same budget, slots and time limits as a hosted model. */
export interface Worker extends CommonSettings {
  /** If it throws, the step moves to another worker. An error with `retryable: true` is retried first. */
  run(request: WorkerRequest): WorkerReply | Promise<WorkerReply>;
}

export const customWorkerSettings = z.object(commonSettings);

const count = z.int().min(0);
const replySchema = z.object({
  text: z.string(),
  usage: z
    .object({
      inputTokens: count,
      outputTokens: count,
      cachedInputTokens: count.optional(),
      cacheWriteTokens: count.optional(),
      reasoningTokens: count.optional(),
    })
    .optional(),
});

export function isCustomWorker(value: unknown): value is Worker {
  return typeof value === "object" && value !== null && "run" in value && typeof value.run === "function";
}

export function customModel(worker: Worker): Model {
  return {
    traits: {},
    async complete(call) {
      let returned: unknown;
      try {
        returned = await worker.run(requestFrom(call));
      } catch (error) {
        const retryable = error instanceof Error && "retryable" in error && error.retryable === true;
        throw retryable ? new ModelError("outage", error.message) : error;
      }
      if (typeof returned === "string") return { text: returned, finish: "stop" };
      const { data } = replySchema.safeParse(returned);
      if (data) return { text: data.text, usage: data.usage, finish: "stop" };
      throw new ModelError(
        "rejected",
        "run() must return a string, or { text, usage: { inputTokens, outputTokens } }.",
      );
    },
  };
}

/** The library lists a failed check among the replies, under a name that no worker may take. */
export function publicReplies(visible: readonly Seen[]): WorkerRequest["replies"] {
  return visible.map((seen) =>
    isCandidate(seen)
      ? { path: seen.path, worker: seen.worker, subtask: seen.step.subtask, text: seen.reply.text }
      : { path: seen.path, worker: "check", subtask: "", text: seen.output },
  );
}

function requestFrom(call: ModelCall): WorkerRequest {
  const { system, prompt, task, images, maxOutputTokens, signal, onText, request } = call;
  return {
    system,
    prompt,
    task,
    subtask: request?.subtask ?? "",
    replies: publicReplies(request?.visible ?? []),
    path: request?.path ?? "",
    images,
    maxOutputTokens,
    signal,
    onText,
  };
}
