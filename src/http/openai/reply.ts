import type { Usage } from "../../events/result.ts";
import type { ToolCall } from "../../domain/task.ts";
import { HttpError } from "../errors.ts";
import type { EventStream } from "./event-stream.ts";
import type { SegmentId } from "./ids.ts";
import type { SegmentEnd } from "./segments.ts";

/** What one response says, in either API. */
export interface ApiReply {
  text: string;
  calls: ToolCall[];
  isPartial: boolean;
  /** This segment's alone. */
  usage: Usage;
  /** Our own field of the response. */
  conductor: object;
  /** Set when there is no answer to give. */
  error: HttpError | undefined;
}

/** How one API writes a reply. */
export interface ReplyFormat {
  whole(id: SegmentId, reply: ApiReply): object;
  /** Sends the opening events. */
  stream(id: SegmentId, events: EventStream): ReplyStream;
}

export interface ReplyStream {
  text(delta: string): void;
  keepAlive(): void;
  end(reply: ApiReply): void;
}

export function runField({ id, status, stoppedBy, warnings, usage }: SegmentEnd): object {
  return { id, status, stoppedBy, warnings, usage };
}

/** None of these has a status that SDKs repeat by themselves, since a repeat would be paid for again. */
export function failureOf(
  { id, status, error, errorCode, stoppedBy }: SegmentEnd,
  hasText: boolean,
): HttpError | undefined {
  switch (status) {
    case "failed":
      if (errorCode === "context_overflow") {
        // Agents compact their history on this code, or on these words.
        const message = `Your input exceeds the context window of this model. Shorten the conversation. Run ${id} failed: ${error}`;
        return new HttpError(400, "context_length_exceeded", message);
      }
      return new HttpError(502, "run_failed", `Run ${id} failed: ${error}`);
    case "cancelled":
      return new HttpError(410, "run_cancelled", `Run ${id} was cancelled.`);
    case "interrupted":
      return new HttpError(
        503,
        "run_interrupted",
        `Run ${id} was interrupted. "conductor resume ${id}" finishes it.`,
      );
    case "partial": {
      const message = `Run ${id} met its ${stoppedBy ?? "budget"} limit before it had an answer. Raise the limit.`;
      return hasText ? undefined : new HttpError(402, "budget_exhausted", message);
    }
    default:
      return undefined;
  }
}

export function unixTime(ms = Date.now()): number {
  return Math.floor(ms / 1000);
}
