import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionContentPart,
  ChatCompletionCreateParams,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import type { OutputFormat, ToolTurn } from "../../domain/task.ts";
import type { ModelCall } from "../../model/model.ts";
import { claudeMarks, markedPrompt, NO_MARKS } from "../hosted/cache-marks.ts";
import {
  dataUrl,
  type JsonMode,
  jsonModeOf,
  type OfferedTools,
  ownTurns,
  sendableArguments,
  textsOf,
  toolsOf,
} from "../hosted/conversation.ts";
import { effortOf } from "../hosted/effort.ts";
import { type Caching, openAiCaching } from "./caching.ts";
import type { OpenAiSettings } from "./client.ts";
import type { AdaptedCall } from "../hosted/quirks.ts";

export interface ChatSettings extends OpenAiSettings {
  /** The name under which the output cap is tried first. */
  capParameter: "max_tokens" | "max_completion_tokens";
  /** Whose way of asking for caching the server takes. */
  caching: "openai" | "claude" | undefined;
  extraBody?: Record<string, unknown>;
}

export function chatRequest(
  settings: ChatSettings,
  call: ModelCall,
  draft: AdaptedCall,
): ChatCompletionCreateParams {
  const { model, temperature, capParameter } = settings;
  const json = jsonModeOf(call, draft);
  const offered = toolsOf(call, draft);
  const { system, prompt, parts } = textsOf(call, draft, json, offered);
  const caching = cachingOf(settings, call, draft);
  const { marks, mark } = caching;
  const blocks = [
    ...(mark ? parts : [prompt]).map((text): ChatCompletionContentPart => ({ type: "text", text })),
    ...call.images.map(
      (image): ChatCompletionContentPart => ({ type: "image_url", image_url: { url: dataUrl(image) } }),
    ),
  ];
  const content = mark ? markedPrompt(blocks, blocks[0], marks, mark) : blocks.length > 1 ? blocks : prompt;
  const turns = ownTurns<ChatCompletionAssistantMessageParam>(`chat ${model}`, call, draft);
  const effort = effortOf(settings, call, draft);
  const otherName = capParameter === "max_tokens" ? "max_completion_tokens" : "max_tokens";
  const stream = draft.use("stream");
  return {
    ...settings.extraBody,
    ...caching.fields,
    model: settings.deployment ?? model,
    messages: [
      ...(system ? [{ role: "system", content: system } as const] : []),
      { role: "user", content },
      ...turns.flatMap((turn, index) => [
        sendable(turn.own ?? foreignTurn(turn)),
        ...results(turn, index, caching),
      ]),
    ],
    [draft.use(capParameter) ? capParameter : otherName]: draft.cap,
    stream,
    ...(stream && draft.use("stream_options") && { stream_options: { include_usage: true } }),
    ...(temperature !== undefined && draft.use("temperature") && { temperature }),
    ...(effort && { reasoning_effort: effort }),
    response_format: responseFormat(json, call.output?.json),
    ...toolFields(offered),
  };
}

function cachingOf({ model, caching }: ChatSettings, call: ModelCall, draft: AdaptedCall): Caching {
  if (caching === "openai") return openAiCaching(model, call, draft);
  return caching && call.cache && draft.use("cache_control")
    ? { marks: claudeMarks(call), mark: { cache_control: { type: "ephemeral" } } }
    : { marks: NO_MARKS };
}

function sendable(turn: ChatCompletionAssistantMessageParam): ChatCompletionAssistantMessageParam {
  const calls = turn.tool_calls?.map((call) =>
    call.type === "function"
      ? { ...call, function: { ...call.function, arguments: sendableArguments(call.function.arguments) } }
      : call,
  );
  return { ...turn, tool_calls: calls };
}

function foreignTurn({ text, calls }: ToolTurn): ChatCompletionAssistantMessageParam {
  return {
    role: "assistant",
    content: text || null,
    tool_calls: calls.map(({ id, ...call }) => ({ id, type: "function", function: call })),
  };
}

function results(turn: ToolTurn, index: number, { marks, mark }: Caching): ChatCompletionMessageParam[] {
  return turn.results.map(({ id, text }, n) => {
    const marked = marks.turn(index) && n === turn.results.length - 1;
    const content = mark && text ? [{ type: "text", text, ...(marked && mark) } as const] : text;
    return { role: "tool", tool_call_id: id, content };
  });
}

function responseFormat(
  mode: JsonMode | undefined,
  { name = "answer", schema, strict }: OutputFormat["json"] = {},
): ChatCompletionCreateParams["response_format"] {
  if (mode === "schema") return { type: "json_schema", json_schema: { name, schema, strict } };
  return mode === "object" ? { type: "json_object" } : undefined;
}

function toolFields({
  tools,
  toolChoice,
}: OfferedTools): Pick<ChatCompletionCreateParams, "tools" | "tool_choice"> {
  if (!tools) return {};
  return {
    tools: tools.map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    })),
    tool_choice: typeof toolChoice === "object" ? { type: "function", function: toolChoice } : toolChoice,
  };
}
