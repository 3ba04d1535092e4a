import { Anthropic, type ClientOptions } from "@anthropic-ai/sdk";
import { parseJson } from "../../text/json.ts";
import type { ModelCall } from "../../model/model.ts";
import type { TokenUsage } from "../../model/pricing.ts";
import { type AnthropicSettings, anthropicRequest } from "./request.ts";
import { stateOf } from "../hosted/conversation.ts";
import type { Target } from "../hosted/target.ts";
import type { HostedApi, HostedReply } from "../hosted/hosted-model.ts";
import type { HttpTransport } from "../hosted/http-transport.ts";
import { CLIENT_OPTIONS, isolated, withoutWarnings } from "../hosted/sdk.ts";
import { usageOf } from "../hosted/usage.ts";

type Events = AsyncIterable<Anthropic.RawMessageStreamEvent | Anthropic.Message>;
type Counts = Partial<Anthropic.MessageDeltaUsage>;

/** What Anthropic's own client shares with those for Bedrock and Vertex. */
interface Client {
  messages: Pick<Anthropic["messages"], "create" | "countTokens">;
  withOptions(options: Pick<ClientOptions, "fetch">): Client;
}

/** By default five silent minutes end a stream. */
export const MESSAGES_OPTIONS = { ...CLIENT_OPTIONS, streamIdleTimeout: null };

export function anthropicClient({ baseURL, key }: Target): Client {
  // The SDK adds the version itself.
  return isolated(
    () => new Anthropic({ ...MESSAGES_OPTIONS, baseURL: baseURL.replace(/\/v1$/, ""), apiKey: key?.value }),
  );
}

export function messagesApi(settings: AnthropicSettings, client: Client): HostedApi {
  const over = ({ fetch }: HttpTransport): Client["messages"] =>
    isolated(() => client.withOptions({ fetch })).messages;
  return {
    name: () => "Messages",
    async send(call, draft, wire) {
      const { body, context } = anthropicRequest(settings, call, draft);
      const events = await withoutWarnings(() => over(wire).create(body, { signal: call.signal }));
      const { content, ...reply } = await readReply(events, call, wire, draft.cap);
      return { ...reply, providerState: stateOf(`anthropic ${settings.model}`, content, context) };
    },
    async count(call, draft, wire) {
      const { body } = anthropicRequest(settings, call, draft);
      const { model, system, messages, tools, tool_choice, thinking, output_config } = body;
      const input = { model, system, messages, tools, tool_choice, thinking, output_config };
      return (await over(wire).countTokens(input, { signal: call.signal })).input_tokens;
    },
  };
}

async function readReply(
  events: Events,
  { onText }: ModelCall,
  wire: HttpTransport,
  cap: number,
): Promise<HostedReply & { content: Anthropic.ContentBlock[] }> {
  let writtenBytes = 0;
  let thought = false;
  wire.billed = "nothing";
  let blocks = new Map<number, Anthropic.ContentBlock>();
  const inputs = new Map<Anthropic.ContentBlock, string>();
  let reason: string | null = null;
  let stop: Anthropic.RefusalStopDetails | null | undefined;
  let opening: Counts | undefined;
  let closing: Counts | undefined;
  // Output is counted only at the end. Until then its bytes bound it, but nothing bounds thinking, which is hidden.
  const usageSoFar = (): TokenUsage | undefined => {
    const output_tokens = Math.min(cap, Math.max(writtenBytes, opening?.output_tokens ?? 0));
    return thought && !closing ? undefined : anthropicUsage(opening, closing ?? { output_tokens });
  };
  for await (const event of events) {
    if (event.type === "message") {
      [blocks, reason, closing] = [new Map(event.content.entries()), event.stop_reason, event.usage];
      stop = event.stop_details;
      onText(textIn(event.content));
    } else if (event.type === "message_start") opening = event.message.usage;
    else if (event.type === "message_delta")
      [reason, stop, closing] = [
        event.delta.stop_reason ?? reason,
        event.delta.stop_details ?? stop,
        event.usage,
      ];
    else if (event.type === "message_stop") reason ??= "end_turn";
    else if (event.type === "content_block_start") blocks.set(event.index, event.content_block);
    else if (event.type === "content_block_delta") {
      const { delta } = event;
      // Some imitators open no block before they write.
      if (delta.type === "text_delta" && !blocks.has(event.index))
        blocks.set(event.index, { type: "text", text: "", citations: null });
      const block = blocks.get(event.index);
      if (block?.type === "text" && delta.type === "text_delta") {
        block.text += delta.text;
        onText(delta.text);
      } else if (block?.type === "thinking" && delta.type === "thinking_delta")
        block.thinking += delta.thinking;
      else if (block?.type === "thinking" && delta.type === "signature_delta")
        block.signature = delta.signature;
      else if (block && delta.type === "input_json_delta")
        inputs.set(block, (inputs.get(block) ?? "") + delta.partial_json);
      if ("text" in delta) writtenBytes += Buffer.byteLength(delta.text);
      if ("partial_json" in delta) writtenBytes += Buffer.byteLength(delta.partial_json);
    }
    thought ||= event.type === "content_block_start" && event.content_block.type.endsWith("thinking");
    wire.billed = usageSoFar;
  }

  // The API refuses a blank text block when the turn is sent back.
  const content = [...blocks.values()].filter((block) => block.type !== "text" || /\S/.test(block.text));
  const toolCalls = [];
  for (const block of content.filter((block) => block.type === "tool_use")) {
    const json = inputs.get(block) || JSON.stringify(block.input);
    block.input = parseJson(json) ?? {};
    toolCalls.push({ id: block.id, name: block.name, arguments: json });
  }
  return {
    text: textIn([...blocks.values()]),
    reason: reason ?? undefined,
    refusal: { categories: [stop?.category], explanation: stop?.explanation },
    usage: closing && anthropicUsage(opening, closing),
    toolCalls,
    content,
  };
}

function textIn(content: Anthropic.ContentBlock[]): string {
  return content.map((block) => (block.type === "text" ? block.text : "")).join("");
}

/** The last event has the output, and repeats an input count only if it has changed. */
function anthropicUsage(opening: Counts | undefined, closing: Counts): TokenUsage | undefined {
  const count = (name: "input_tokens" | "cache_read_input_tokens" | "cache_creation_input_tokens"): number =>
    closing[name] || opening?.[name] || 0;
  const [cachedInputTokens, cacheWriteTokens] = [
    count("cache_read_input_tokens"),
    count("cache_creation_input_tokens"),
  ];
  return usageOf({
    inputTokens: count("input_tokens") + cachedInputTokens + cacheWriteTokens,
    outputTokens: closing.output_tokens,
    cachedInputTokens,
    cacheWriteTokens,
    reasoningTokens: closing.output_tokens_details?.thinking_tokens,
  });
}
