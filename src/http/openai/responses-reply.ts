import type { Usage } from "../../events/result.ts";
import type { ToolCall } from "../../domain/task.ts";
import { errorObject, type HttpError } from "../errors.ts";
import type { EventStream } from "./event-stream.ts";
import { idOf, type SegmentId } from "./ids.ts";
import type { ApiReply, ReplyFormat, ReplyStream } from "./reply.ts";
import type { ResponseHead } from "./responses-request.ts";
import { customInput, type ToolAlias } from "./responses-tools.ts";

type Status = "in_progress" | "completed" | "incomplete" | "failed";

/** `echo` holds the settings that a response repeats. */
export function responsesFormat(head: ResponseHead, echo: object): ReplyFormat {
  return {
    whole: (id, reply) => ({ ...inProgress(id, head, echo), ...outcome(id, reply, head.aliases) }),
    stream: (id, events) => new ResponsesStream(id, inProgress(id, head, echo), head.aliases, events),
  };
}

export function inProgress(
  id: SegmentId,
  { model, createdAt, previous, metadata }: ResponseHead,
  echo: object,
): object {
  return {
    id: idOf("resp", id),
    object: "response",
    created_at: createdAt,
    model,
    status: "in_progress",
    error: null,
    incomplete_details: null,
    output: [],
    usage: null,
    parallel_tool_calls: true,
    temperature: null,
    top_p: null,
    previous_response_id: previous,
    metadata,
    ...echo,
  };
}

class ResponsesStream implements ReplyStream {
  readonly #id: SegmentId;
  readonly #opening: object;
  readonly #aliases: readonly ToolAlias[];
  readonly #events: EventStream;
  readonly #textPlace: object;
  #sent = 0;
  #hasMessage = false;

  constructor(id: SegmentId, opening: object, aliases: readonly ToolAlias[], events: EventStream) {
    this.#id = id;
    this.#opening = opening;
    this.#aliases = aliases;
    this.#events = events;
    this.#textPlace = { item_id: idOf("msg", id), output_index: 0, content_index: 0 };
    this.#send("response.created", { response: opening });
    this.#send("response.in_progress", { response: opening });
  }

  text(delta: string): void {
    if (!this.#hasMessage) {
      this.#hasMessage = true;
      this.#send("response.output_item.added", {
        output_index: 0,
        item: message(this.#id, "in_progress", []),
      });
      this.#send("response.content_part.added", { ...this.#textPlace, part: textPart("") });
    }
    this.#send("response.output_text.delta", { ...this.#textPlace, delta, logprobs: [] });
  }

  /** Some clients' idle timers count events, and not comments. */
  keepAlive(): void {
    if (this.#hasMessage) this.#events.comment("running");
    else this.#send("response.in_progress", { response: this.#opening });
  }

  end(reply: ApiReply): void {
    const { text, calls, error } = reply;
    const response = { ...this.#opening, ...outcome(this.#id, reply, this.#aliases) };
    if (this.#hasMessage) {
      this.#send("response.output_text.done", { ...this.#textPlace, text, logprobs: [] });
      this.#send("response.content_part.done", { ...this.#textPlace, part: textPart(text) });
      this.#send("response.output_item.done", { output_index: 0, item: response.output[0] });
    }
    for (const [position, call] of calls.entries()) this.#sendCall(call, position);
    // The SDKs raise an error only for this event, and only when it nests its fields as well.
    if (error) this.#send("error", { ...errorObject(error), error: errorObject(error) });
    this.#send(`response.${response.status}`, { response });
  }

  #sendCall(call: ToolCall, position: number): void {
    const item = callItem(this.#id, call, position, this.#aliases);
    const index = { output_index: position + Number(this.#hasMessage) };
    const place = { ...index, item_id: item.id };
    const [event, field, text] =
      "input" in item
        ? ["response.custom_tool_call_input", "input", item.input]
        : ["response.function_call_arguments", "arguments", item.arguments];
    this.#send("response.output_item.added", {
      ...index,
      item: { ...item, [field]: "", status: "in_progress" },
    });
    this.#send(`${event}.delta`, { ...place, delta: text });
    this.#send(`${event}.done`, { ...place, name: item.name, [field]: text });
    this.#send("response.output_item.done", { ...index, item });
  }

  #send(type: string, fields: object): void {
    this.#events.send({ ...fields, type, sequence_number: this.#sent++ }, type);
  }
}

function outcome(
  id: SegmentId,
  reply: ApiReply,
  aliases: readonly ToolAlias[],
): { status: Status; output: object[] } & Record<string, unknown> {
  const { text, calls, isPartial, usage, conductor, error } = reply;
  const progress = isPartial || error ? "incomplete" : "completed";
  const status = error ? "failed" : progress;
  return {
    status,
    error: error ? responseError(error) : null,
    incomplete_details: status === "incomplete" ? { reason: "max_output_tokens" } : null,
    output: [
      ...(text ? [message(id, progress, [textPart(text)])] : []),
      ...calls.map((call, position) => callItem(id, call, position, aliases)),
    ],
    usage: responsesUsage(usage),
    conductor,
  };
}

function message(id: SegmentId, status: Status, content: object[]): object {
  return { id: idOf("msg", id), type: "message", role: "assistant", status, content };
}

function textPart(text: string): object {
  return { type: "output_text", text, annotations: [], logprobs: [] };
}

type CallItem = { id: string; type: string; name: string } & ({ input: string } | { arguments: string });

function callItem(id: SegmentId, call: ToolCall, position: number, aliases: readonly ToolAlias[]): CallItem {
  const alias = aliases.findLast(({ flatName }) => flatName === call.name);
  const item = {
    id: idOf("fc", id, position),
    status: "completed",
    call_id: call.id,
    name: alias?.name ?? call.name,
    namespace: alias?.namespace,
  };
  return alias?.isCustom
    ? { ...item, type: "custom_tool_call", input: customInput(call) }
    : { ...item, type: "function_call", arguments: call.arguments };
}

/** Codex compacts its history on this one code. */
function responseError({ code, message: text }: HttpError): object {
  return { code: code === "context_length_exceeded" ? code : "server_error", message: text };
}

function responsesUsage(usage: Usage): object {
  return {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    total_tokens: usage.inputTokens + usage.outputTokens,
    // Clients require the second field. A run counts cache writes as plain input.
    input_tokens_details: { cached_tokens: usage.cachedInputTokens, cache_write_tokens: 0 },
    output_tokens_details: { reasoning_tokens: usage.reasoningTokens },
    cost: usage.usd,
  };
}
