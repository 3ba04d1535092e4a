// How each API words a request and a successful reply.
import { crc32 } from "node:zlib";
import type { ToolCall } from "../../../src/domain/task.ts";
import type { Completion } from "../../../src/model/model.ts";
import type { TokenUsage } from "../../../src/model/pricing.ts";

export type Api = "chat" | "responses" | "anthropic" | "google";

export interface Answer {
  model: string;
  text: string;
  reasoning: string;
  toolCalls: ToolCall[];
  finish: Completion["finish"];
  usage: TokenUsage | undefined;
}

interface Dialect {
  route: RegExp;
  /** Matches a streamed event that carries a piece of the text. */
  textEvent: RegExp;
  read(
    body: any,
    path: string,
  ): { model: string; system: string; prompt: string; maxOutputTokens: number | undefined };
  whole(answer: Answer): any;
  stream(answer: Answer, body: any): string[];
}

export const SIGNATURE = "c2lnbmVkIHRoaW5raW5n";

export const data = (value: object) => `data: ${JSON.stringify(value)}\n\n`;
export const event = (type: string, value: object = {}) => `event: ${type}\n${data({ type, ...value })}`;

/** One event of a stream, in the binary frame that Bedrock sends it in. */
export function amazonFrame(text: string): Buffer {
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const withSum = (...parts: Buffer[]) => Buffer.concat([...parts, word(crc32(Buffer.concat(parts)))]);
  const named = { ":event-type": "chunk", ":content-type": "application/json", ":message-type": "event" };
  const headers = Buffer.concat(
    Object.entries(named).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const bytes = Buffer.from(text.slice(text.indexOf("{"))).toString("base64");
  const payload = Buffer.from(JSON.stringify({ bytes }));
  return withSum(withSum(word(16 + headers.length + payload.length), word(headers.length)), headers, payload);
}

/** Up to three pieces, so that clients must join them. */
function pieces(text: string) {
  const characters = Array.from(text);
  const size = Math.ceil(characters.length / 3);
  return [0, 1, 2].map((n) => characters.slice(n * size, (n + 1) * size).join("")).filter(Boolean);
}

function textOf(content: any): string {
  if (typeof content === "string") return content;
  return (content ?? []).flatMap((part: any) => part.text ?? []).join("");
}

function said(messages: any, ...roles: string[]): string {
  if (typeof messages === "string") return messages;
  return messages
    .filter((message: any) => roles.includes(message.role))
    .map((message: any) => textOf(message.content ?? message.parts))
    .filter(Boolean)
    .join("\n");
}

const chat: Dialect = {
  route: /\/chat\/completions(\?|$)/,
  textEvent: /"content":"[^"]/,
  read: (body) => ({
    model: body.model,
    system: said(body.messages, "system", "developer"),
    prompt: said(body.messages, "user"),
    maxOutputTokens: body.max_completion_tokens ?? body.max_tokens,
  }),
  whole: ({ model, text, reasoning, toolCalls, finish, usage }) => ({
    id: "chatcmpl-1",
    object: "chat.completion",
    model,
    choices: [
      {
        index: 0,
        message: {
          role: "assistant",
          content: text || null,
          reasoning_content: reasoning || undefined,
          refusal: finish === "refusal" ? "I can't help with that." : null,
          tool_calls: toolCalls.length
            ? toolCalls.map(({ id, ...call }) => ({ id, type: "function", function: call }))
            : undefined,
        },
        finish_reason: { stop: "stop", length: "length", refusal: "stop", tools: "tool_calls" }[finish],
      },
    ],
    usage: usage && {
      prompt_tokens: usage.inputTokens,
      completion_tokens: usage.outputTokens,
      total_tokens: usage.inputTokens + usage.outputTokens,
      prompt_tokens_details: {
        cached_tokens: usage.cachedInputTokens ?? 0,
        cache_write_tokens: usage.cacheWriteTokens,
      },
      completion_tokens_details: { reasoning_tokens: usage.reasoningTokens },
    },
  }),
  stream(answer, body) {
    const { choices, usage, ...whole } = chat.whole(answer);
    const head = { ...whole, object: "chat.completion.chunk" };
    const chunk = (delta: object, finish_reason = null) =>
      data({ ...head, choices: [{ index: 0, delta, finish_reason }] });
    return [
      chunk({ role: "assistant", content: "" }),
      ...pieces(answer.reasoning).map((piece) => chunk({ reasoning_content: piece })),
      ...pieces(answer.text).map((content) => chunk({ content })),
      ...pieces(choices[0].message.refusal ?? "").map((refusal) => chunk({ refusal })),
      ...answer.toolCalls.flatMap(({ id, name, arguments: text }, index) => [
        chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        ...pieces(text).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
      chunk({}, choices[0].finish_reason),
      ...(usage && body.stream_options?.include_usage ? [data({ ...head, choices: [], usage })] : []),
      "data: [DONE]\n\n",
    ];
  },
};

const responses: Dialect = {
  route: /\/responses(\?|$)/,
  textEvent: /output_text\.delta/,
  read: (body) => ({
    model: body.model,
    system: body.instructions ?? "",
    prompt: said(body.input, "user"),
    maxOutputTokens: body.max_output_tokens,
  }),
  whole({ model, text, reasoning, toolCalls, finish, usage }) {
    const part =
      finish === "refusal"
        ? { type: "refusal", refusal: "I can't help with that." }
        : text && { type: "output_text", text, annotations: [] };
    return {
      id: "resp_1",
      object: "response",
      model,
      status: finish === "length" ? "incomplete" : "completed",
      error: null,
      incomplete_details: finish === "length" ? { reason: "max_output_tokens" } : null,
      output: [
        ...(reasoning ? [{ type: "reasoning", id: "rs_1", summary: [], encrypted_content: SIGNATURE }] : []),
        ...(part ? [{ type: "message", id: "msg_1", role: "assistant", content: [part] }] : []),
        ...toolCalls.map(({ id, ...call }) => ({ type: "function_call", call_id: id, ...call })),
      ],
      usage: usage && {
        input_tokens: usage.inputTokens,
        output_tokens: usage.outputTokens,
        total_tokens: usage.inputTokens + usage.outputTokens,
        input_tokens_details: {
          cached_tokens: usage.cachedInputTokens ?? 0,
          cache_write_tokens: usage.cacheWriteTokens,
        },
        output_tokens_details: { reasoning_tokens: usage.reasoningTokens },
      },
    };
  },
  stream(answer) {
    const response = responses.whole(answer);
    return [
      event("response.created", {
        response: { ...response, status: "in_progress", output: [], usage: null },
      }),
      ...pieces(answer.text).map((delta) => event("response.output_text.delta", { delta })),
      ...response.output.map((item: object, output_index: number) =>
        event("response.output_item.done", { item, output_index }),
      ),
      event(`response.${response.status}`, { response }),
    ];
  },
};

const anthropic: Dialect = {
  route: /\/messages(\?|$)|:streamRawPredict|\/invoke-with-response-stream/,
  textEvent: /text_delta/,
  read: (body, path) => ({
    // Bedrock and Vertex have the model in the path.
    model: body.model ?? /\/models?\/([^/]+?)(?:\/invoke|:stream)/.exec(path)?.[1] ?? "",
    system: textOf(body.system),
    prompt: said(body.messages, "user"),
    maxOutputTokens: body.max_tokens,
  }),
  whole: ({ model, text, reasoning, toolCalls, finish, usage }) => ({
    id: "msg_1",
    type: "message",
    role: "assistant",
    model,
    content: [
      ...(reasoning ? [{ type: "thinking", thinking: reasoning, signature: SIGNATURE }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...toolCalls.map((call) => ({
        type: "tool_use",
        id: call.id,
        name: call.name,
        input: JSON.parse(call.arguments),
      })),
    ],
    stop_reason: { stop: "end_turn", length: "max_tokens", refusal: "refusal", tools: "tool_use" }[finish],
    usage: usage && {
      input_tokens: usage.inputTokens - (usage.cachedInputTokens ?? 0) - (usage.cacheWriteTokens ?? 0),
      cache_read_input_tokens: usage.cachedInputTokens ?? 0,
      cache_creation_input_tokens: usage.cacheWriteTokens ?? 0,
      output_tokens: usage.outputTokens,
      output_tokens_details: { thinking_tokens: usage.reasoningTokens },
    },
  }),
  stream(answer) {
    const { content, stop_reason, usage, ...message } = anthropic.whole(answer);
    const { output_tokens, output_tokens_details, ...input } = usage ?? {};
    const opening = { ...message, content: [], stop_reason: null };
    return [
      event("message_start", { message: { ...opening, usage: usage && { ...input, output_tokens: 1 } } }),
      event("ping"),
      ...content.flatMap(blockEvents),
      event("message_delta", {
        delta: { stop_reason },
        usage: usage && { output_tokens, output_tokens_details },
      }),
      event("message_stop"),
    ];
  },
};

function blockEvents(block: any, index: number) {
  const events = (empty: object, deltas: object[]) => [
    event("content_block_start", { index, content_block: { ...block, ...empty } }),
    ...deltas.map((delta) => event("content_block_delta", { index, delta })),
    event("content_block_stop", { index }),
  ];
  if (block.type === "text") {
    const deltas = pieces(block.text).map((text) => ({ type: "text_delta", text }));
    return events({ text: "" }, deltas);
  }
  if (block.type === "thinking") {
    const deltas = pieces(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking }));
    const signature = { type: "signature_delta", signature: block.signature };
    return events({ thinking: "", signature: "" }, [...deltas, signature]);
  }
  const json = pieces(JSON.stringify(block.input));
  const deltas = json.map((partial_json) => ({ type: "input_json_delta", partial_json }));
  return events({ input: {} }, deltas);
}

const google: Dialect = {
  route: /\/models\/.+:(streamG|g)enerateContent/,
  textEvent: /"text":"[^"]/,
  read: (body, path) => ({
    model: /\/models\/(.+):/.exec(path)?.[1] ?? "",
    system: textOf(body.systemInstruction?.parts),
    prompt: said(body.contents, "user"),
    maxOutputTokens: body.generationConfig?.maxOutputTokens,
  }),
  whole({ model, text, reasoning, toolCalls, finish, usage }) {
    const parts = [
      ...(reasoning ? [{ text: reasoning, thought: true }] : []),
      ...pieces(text).map((piece) => ({ text: piece })),
      ...toolCalls.map((call, index) => ({
        functionCall: { id: call.id || undefined, name: call.name, args: JSON.parse(call.arguments) },
        thoughtSignature: reasoning && index === 0 ? SIGNATURE : undefined,
      })),
    ];
    const finishReason = { stop: "STOP", length: "MAX_TOKENS", refusal: "SAFETY", tools: "STOP" }[finish];
    return {
      candidates: [{ content: { role: "model", parts }, finishReason, index: 0 }],
      modelVersion: model,
      usageMetadata: usage && {
        promptTokenCount: usage.inputTokens,
        cachedContentTokenCount: usage.cachedInputTokens,
        candidatesTokenCount: usage.outputTokens - (usage.reasoningTokens ?? 0) || undefined,
        thoughtsTokenCount: usage.reasoningTokens || undefined,
        totalTokenCount: usage.inputTokens + usage.outputTokens,
      },
    };
  },
  stream(answer) {
    const whole = google.whole(answer);
    const [candidate] = whole.candidates;
    return [
      ...candidate.content.parts.map((part: object) =>
        data({ candidates: [{ content: { role: "model", parts: [part] }, index: 0 }] }),
      ),
      data({ ...whole, candidates: [{ ...candidate, content: { role: "model" } }] }),
    ];
  },
};

export const DIALECTS: Record<Api, Dialect> = { chat, responses, anthropic, google };
