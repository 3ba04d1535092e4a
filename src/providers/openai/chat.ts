import type { OpenAI } from "openai";
import { z } from "zod";
import type { ModelCall } from "../../model/model.ts";
import type { TokenUsage } from "../../model/pricing.ts";
import { ApiFailure, filteredCategories } from "../hosted/api-failure.ts";
import { type ChatSettings, chatRequest } from "./chat-request.ts";
import { newCallId, stateOf } from "../hosted/conversation.ts";
import type { HostedReply } from "../hosted/hosted-model.ts";
import type { OpenAiConnection } from "./client.ts";
import type { AdaptedCall } from "../hosted/quirks.ts";
import { usageOf } from "../hosted/usage.ts";

// Many servers speak this API, each a little differently, so its replies are not taken on trust.
const toolCallPiece = z.object({
  index: z.int().nullish(),
  id: z.string().nullish(),
  function: z.object({ name: z.string().nullish(), arguments: z.unknown().optional() }).nullish(),
  /** Gemini's thinking signature. */
  extra_content: z.unknown().optional(),
});

const reasoningDetail = z.record(z.string(), z.unknown()).catch({});

type ReasoningDetail = z.infer<typeof reasoningDetail>;

/** OpenRouter's own fields. With the user's own key for a vendor, `cost` is only OpenRouter's fee. */
const reportedCost = z.object({
  cost: z.number(),
  is_byok: z.boolean().nullish(),
  cost_details: z.object({ upstream_inference_cost: z.number().nullish() }).nullish(),
});

const piece = z.object({
  content: z.union([z.string(), z.array(z.object({ text: z.string().optional() }))]).nullish(),
  refusal: z.string().nullish(),
  // Servers that send these two want them back with the results of tool calls.
  reasoning_content: z.string().nullish(),
  reasoning_details: z.array(reasoningDetail).nullish(),
  tool_calls: z.array(toolCallPiece).nullish(),
});

/** A streamed chunk, or a whole reply. */
const chunkShape = z.object({
  choices: z
    .array(
      z.object({
        delta: piece.nullish(),
        message: piece.nullish(),
        finish_reason: z.string().nullish(),
        /** OpenRouter keeps the vendor's own reason here. */
        native_finish_reason: z.string().nullish().catch(undefined),
        content_filter_results: filteredCategories,
        error: z.unknown().optional(),
      }),
    )
    .nullish(),
  usage: z.custom<OpenAI.CompletionUsage>().nullish(),
});

interface CallSoFar {
  index: number | null | undefined;
  id: string;
  name: string;
  arguments: string;
  extra_content?: unknown;
}

export async function sendChat(
  { client, via, wire }: OpenAiConnection,
  settings: ChatSettings,
  call: ModelCall,
  draft: AdaptedCall,
): Promise<HostedReply> {
  const body = chatRequest(settings, call, draft);
  const options = { signal: call.signal, fetchOptions: via };
  // The wire makes a stream of every reply, even where the body had to ask for none.
  const stream = await (body.stream
    ? client.chat.completions.create(body, options)
    : client.post<AsyncIterable<unknown>>("/chat/completions", { ...options, body, stream: true }));

  let [text, refusal, reasoning] = ["", "", ""];
  let reason: string | undefined;
  let usage: TokenUsage | undefined;
  const details: ReasoningDetail[] = [];
  const calls: CallSoFar[] = [];
  const categories: string[] = [];
  wire.billed = "no output yet";
  for await (const event of stream) {
    const chunk = chunkShape.parse(event);
    const choice = chunk.choices?.[0];
    if (chunk.usage) usage = chatUsage(chunk.usage);
    if (choice?.error) throw new ApiFailure(choice.error);
    // Usage that a chunk in mid-stream reports may not be the whole of it.
    wire.billed = "unknown";
    const said = choice?.delta ?? choice?.message ?? {};
    const delta = Array.isArray(said.content) ? said.content.map((part) => part.text).join("") : said.content;
    if (delta) call.onText(delta);
    text += delta ?? "";
    refusal += said.refusal ?? "";
    categories.push(...(choice?.content_filter_results ?? []));
    if (choice?.finish_reason === "content_filter") categories.push(choice.native_finish_reason ?? "");
    reasoning += said.reasoning_content ?? "";
    for (const detail of said.reasoning_details ?? []) addToDetails(details, detail);
    for (const part of said.tool_calls ?? []) addToCalls(calls, part);
    // Some servers give no reason. A whole message is an end too, and so is usage alone after some text.
    const ends = choice ? choice.message && !choice.delta : chunk.usage && text;
    reason = choice?.finish_reason || reason || (ends ? "stop" : undefined);
  }

  const toolCalls = calls.map(({ id, name, arguments: json }) => ({ id, name, arguments: json || "{}" }));
  const providerState = stateOf(`chat ${settings.model}`, {
    role: "assistant",
    content: text || null,
    reasoning_content: reasoning || undefined,
    reasoning_details: details.length > 0 ? details : undefined,
    tool_calls: toolCalls.map(({ id, ...rest }, n) => ({
      id,
      type: "function",
      function: rest,
      extra_content: calls[n]?.extra_content,
    })),
  });
  return {
    text: text || refusal,
    reason: reason && refusal && reason !== "content_filter" ? "refusal" : reason,
    refusal: { categories, explanation: refusal },
    usage,
    toolCalls,
    providerState,
  };
}

/** A block of reasoning is streamed in pieces, and its signature holds only for the whole. */
function addToDetails(details: ReasoningDetail[], detail: ReasoningDetail): void {
  const last = details.at(-1);
  const field = detail.type === "reasoning.text" ? "text" : detail.type === "reasoning.summary" && "summary";
  if (
    !last ||
    !field ||
    last.type !== detail.type ||
    last.index !== detail.index ||
    (last.signature && detail[field])
  ) {
    details.push(detail);
    return;
  }
  const joined = [last[field], detail[field]].filter((text) => typeof text === "string").join("");
  const given = Object.entries(detail).filter(([, value]) => value !== null && value !== "");
  Object.assign(last, Object.fromEntries(given), { [field]: joined });
}

function addToCalls(
  calls: CallSoFar[],
  { index, id, function: called, extra_content }: z.infer<typeof toolCallPiece>,
): void {
  let call = calls.findLast((earlier) => earlier.index === index);
  // Some servers give every call the same index, or none.
  if (!call || (called?.name && call.name && id !== call.id)) {
    call = { index, id: id || newCallId(), name: "", arguments: "" };
    calls.push(call);
  }
  const json = called?.arguments ?? "";
  call.name ||= called?.name ?? "";
  call.arguments += typeof json === "string" ? json : JSON.stringify(json);
  call.extra_content ??= extra_content;
}

function chatUsage(usage: OpenAI.CompletionUsage): TokenUsage | undefined {
  // Some servers bill reasoning but count it only in the total.
  const notPrompt = usage.total_tokens - usage.prompt_tokens;
  const { cost, is_byok, cost_details } = reportedCost.safeParse(usage).data ?? {};
  const upstream = is_byok ? (cost_details?.upstream_inference_cost ?? Number.NaN) : 0;
  return usageOf({
    usd: cost === undefined ? undefined : cost + upstream,
    inputTokens: usage.prompt_tokens,
    outputTokens: notPrompt > usage.completion_tokens ? notPrompt : usage.completion_tokens,
    cachedInputTokens: usage.prompt_tokens_details?.cached_tokens,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens,
    reasoningTokens: usage.completion_tokens_details?.reasoning_tokens,
  });
}
