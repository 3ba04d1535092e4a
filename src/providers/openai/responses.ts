import type {
  Response,
  ResponseCreateParams,
  ResponseInputContent,
  ResponseInputItem,
  ResponseOutputItem,
  ResponseStreamEvent,
} from "openai/resources/responses/responses";
import type { InputTokenCountParams } from "openai/resources/responses/input-tokens";
import type { OutputFormat, Tool, ToolCall, ToolTurn } from "../../domain/task.ts";
import type { ModelCall } from "../../model/model.ts";
import type { TokenUsage } from "../../model/pricing.ts";
import { ApiFailure } from "../hosted/api-failure.ts";
import { markedPrompt } from "../hosted/cache-marks.ts";
import {
  dataUrl,
  type JsonMode,
  jsonModeOf,
  type OfferedTools,
  ownTurns,
  sendableArguments,
  stateOf,
  textsOf,
  toolsOf,
} from "../hosted/conversation.ts";
import { effortOf } from "../hosted/effort.ts";
import { type Caching, openAiCaching } from "./caching.ts";
import type { HostedReply } from "../hosted/hosted-model.ts";
import type { OpenAiConnection, OpenAiSettings } from "./client.ts";
import type { AdaptedCall } from "../hosted/quirks.ts";
import { usageOf } from "../hosted/usage.ts";

type Events = AsyncIterable<ResponseStreamEvent | Response>;

export async function sendResponses(
  { client, via, wire }: OpenAiConnection,
  settings: OpenAiSettings,
  call: ModelCall,
  draft: AdaptedCall,
): Promise<HostedReply> {
  const body = responsesRequest(settings, call, draft);
  const options = { signal: call.signal, fetchOptions: via };
  // The wire makes a stream of every reply, even where the body had to ask for none.
  const stream: Events = await (body.stream
    ? client.responses.create(body, options)
    : client.post<Events>("/responses", { ...options, body, stream: true }));

  let streamed = "";
  let response: Response | undefined;
  wire.billed = "no output yet";
  for await (const event of stream) {
    if (!("type" in event)) response = event.status ? event : response;
    else if (event.type === "error") throw new ApiFailure(event);
    else if (event.type === "response.failed") {
      if (usageIn(event.response)) wire.billed = () => usageIn(event.response);
      throw new ApiFailure(event.response.error);
    } else if (event.type === "response.completed" || event.type === "response.incomplete")
      response = event.response;
    else if (event.type === "response.output_text.delta") {
      streamed += event.delta;
      call.onText(event.delta);
    }
    if (!("type" in event && "response" in event)) wire.billed = "unknown";
  }
  if (!response) return { text: streamed, reason: undefined };

  const { status = "completed", incomplete_details } = response;
  // Some gateways leave out what they have already streamed.
  const output = response.output ?? [];
  const parts = output.flatMap((item) => (item.type === "message" ? item.content : []));
  const written = parts.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join("");
  const refused = parts.some((part) => part.type === "refusal");
  if (!streamed && !refused) call.onText(written);
  return {
    text: streamed || written,
    reason: refused ? "refusal" : (incomplete_details?.reason ?? status),
    refusal: {
      categories: [incomplete_details?.reason],
      explanation: parts.map((part) => (part.type === "refusal" ? part.refusal : "")).join(""),
    },
    usage: usageIn(response),
    toolCalls: output.flatMap(toolCallsIn),
    providerState: stateOf(`responses ${settings.model}`, output),
  };
}

/** A call of OpenAI's own tool becomes a call of the function that stands for it. */
function toolCallsIn(item: ResponseOutputItem): ToolCall[] {
  if (item.type === "function_call")
    return [{ id: item.call_id, name: item.name, arguments: item.arguments }];
  if (item.type !== "apply_patch_call") return [];
  return [{ id: item.call_id, name: "apply_patch", arguments: JSON.stringify(item.operation) }];
}

export async function countTokens(
  { client, via }: OpenAiConnection,
  settings: OpenAiSettings,
  call: ModelCall,
  draft: AdaptedCall,
): Promise<number> {
  const request = responsesRequest(settings, { ...call, cache: undefined }, draft);
  const { model, instructions, input, tools, tool_choice, text } = request;
  const body = { model, instructions, input, tools, tool_choice, text } as InputTokenCountParams;
  return (await client.responses.inputTokens.count(body, { signal: call.signal, fetchOptions: via }))
    .input_tokens;
}

function usageIn({ usage }: Response): TokenUsage | undefined {
  return usageOf({
    inputTokens: usage?.input_tokens,
    outputTokens: usage?.output_tokens,
    cachedInputTokens: usage?.input_tokens_details?.cached_tokens,
    cacheWriteTokens: usage?.input_tokens_details?.cache_write_tokens,
    reasoningTokens: usage?.output_tokens_details?.reasoning_tokens,
  });
}

function responsesRequest(
  settings: OpenAiSettings,
  call: ModelCall,
  draft: AdaptedCall,
): ResponseCreateParams {
  const { model, temperature } = settings;
  const json = jsonModeOf(call, draft);
  const offered = toolsOf(call, draft);
  const { system, prompt, parts } = textsOf(call, draft, json, offered);
  const caching = openAiCaching(model, call, draft);
  const { marks, mark } = caching;
  const blocks = [
    ...(mark ? parts : [prompt]).map((text): ResponseInputContent => ({ type: "input_text", text })),
    ...call.images.map(
      (image): ResponseInputContent => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }),
    ),
  ];
  const turns = ownTurns<ResponseInputItem[]>(`responses ${model}`, call, draft);
  const patchTool = offered.tools?.find(
    ({ native }) => native === "openai-apply-patch" && draft.use("the apply_patch tool"),
  );
  const effort = effortOf(settings, call, draft);
  return {
    ...caching.fields,
    model: settings.deployment ?? model,
    instructions: system,
    input: [
      { role: "user", content: mark ? markedPrompt(blocks, blocks[0], marks, mark) : blocks },
      ...turns.flatMap((turn, index) => {
        // A request that lacks the tool cannot hold its calls.
        const said =
          turn.own && (patchTool || patchCallsIn(turn.own).size === 0) ? turn.own : foreignTurn(turn);
        return [...said.map(sendable), ...results(turn, patchCallsIn(said), index, caching)];
      }),
    ],
    max_output_tokens: draft.cap,
    stream: draft.use("stream"),
    store: false,
    ...(temperature !== undefined && draft.use("temperature") && { temperature }),
    ...(effort && { reasoning: { effort } }),
    text: textFormat(json, call.output?.json),
    ...toolFields(draft, offered, patchTool),
  };
}

function sendable(item: ResponseInputItem): ResponseInputItem {
  return item.type === "function_call" ? { ...item, arguments: sendableArguments(item.arguments) } : item;
}

function foreignTurn({ text, calls }: ToolTurn): ResponseInputItem[] {
  return [
    ...(text ? [{ role: "assistant", content: text } as const] : []),
    ...calls.map(({ id, ...call }) => ({ type: "function_call", call_id: id, ...call }) as const),
  ];
}

function patchCallsIn(items: readonly ResponseInputItem[]): Set<string> {
  return new Set(items.flatMap((item) => (item.type === "apply_patch_call" ? item.call_id : [])));
}

function results(
  turn: ToolTurn,
  patchCalls: ReadonlySet<string>,
  index: number,
  { marks, mark }: Caching,
): ResponseInputItem[] {
  // A patch's output is a bare text, which can carry no mark.
  const last = turn.results.findLastIndex(({ id }) => !patchCalls.has(id));
  return turn.results.map(({ id, text, isError }, n) => {
    if (patchCalls.has(id))
      return {
        type: "apply_patch_call_output",
        call_id: id,
        status: isError ? "failed" : "completed",
        output: text,
      };
    const marked = marks.turn(index) && n === last;
    const output = mark && text ? [{ type: "input_text", text, ...(marked && mark) } as const] : text;
    return { type: "function_call_output", call_id: id, output };
  });
}

function textFormat(
  mode: JsonMode | undefined,
  { name = "answer", schema = {}, strict = false }: OutputFormat["json"] = {},
): ResponseCreateParams["text"] {
  if (mode === "schema") return { format: { type: "json_schema", name, schema, strict } };
  return mode === "object" ? { format: { type: "json_object" } } : undefined;
}

function toolFields(
  draft: AdaptedCall,
  { tools, toolChoice }: OfferedTools,
  patchTool: Tool | undefined,
): Pick<ResponseCreateParams, "tools" | "tool_choice" | "include"> {
  if (!tools) return {};
  const forced = (name: string): ResponseCreateParams["tool_choice"] =>
    name === patchTool?.name ? { type: "apply_patch" } : { type: "function", name };
  return {
    tools: tools.map(({ name, description, parameters }) =>
      name === patchTool?.name
        ? { type: "apply_patch" }
        : { type: "function", strict: false, name, description, parameters },
    ),
    tool_choice: typeof toolChoice === "object" ? forced(toolChoice.name) : toolChoice,
    // Nothing is stored at OpenAI, so the reasoning must travel with the next turn.
    include: draft.use("encrypted reasoning") ? ["reasoning.encrypted_content"] : undefined,
  };
}
