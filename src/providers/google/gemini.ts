import {
  type Content,
  FunctionCallingConfigMode,
  type GenerateContentConfig,
  type GenerateContentParameters,
  type GenerateContentResponse,
  GoogleGenAI,
  type Part,
  ThinkingLevel,
} from "@google/genai";
import type { ToolTurn } from "../../domain/task.ts";
import type { ModelCall } from "../../model/model.ts";
import {
  argumentsOf,
  jsonModeOf,
  newCallId,
  type OfferedTools,
  ownTurns,
  stateOf,
  textsOf,
  toolsOf,
} from "../hosted/conversation.ts";
import { effortOf } from "../hosted/effort.ts";
import type { HttpTransport } from "../hosted/http-transport.ts";
import type { Target, HostedSettings } from "../hosted/target.ts";
import type { HostedApi, HostedReply } from "../hosted/hosted-model.ts";
import { isolated } from "../hosted/sdk.ts";
import type { AdaptedCall } from "../hosted/quirks.ts";
import { usageOf } from "../hosted/usage.ts";

const LEVELS = {
  minimal: ThinkingLevel.MINIMAL,
  low: ThinkingLevel.LOW,
  medium: ThinkingLevel.MEDIUM,
  high: ThinkingLevel.HIGH,
  xhigh: ThinkingLevel.XHIGH,
  max: ThinkingLevel.XHIGH,
};

/** These refuse "minimal" and a budget of 0. With neither, they would think at their default, "high". */
const ALWAYS_THINKS = /gemini-[4-9]/i;

const MODES = {
  auto: FunctionCallingConfigMode.AUTO,
  none: FunctionCallingConfigMode.NONE,
  required: FunctionCallingConfigMode.ANY,
};

/** What the API accepts in place of a signature, on a call that another model made. */
const UNSIGNED = "skip_thought_signature_validator";

interface GeminiSettings extends HostedSettings {
  reasoningEffort?: keyof typeof LEVELS;
  thinkingBudget?: number;
}

export function geminiClient({ baseURL, key }: Target, version: string | undefined): GoogleGenAI {
  // The SDK adds the version itself.
  const [, baseUrl = baseURL, versionInUrl] = /^(.+)\/(v1(?:alpha|beta)?)$/.exec(baseURL) ?? [];
  const apiVersion = version ?? versionInUrl;
  return isolated(
    () => new GoogleGenAI({ vertexai: false, apiKey: key?.value, apiVersion, httpOptions: { baseUrl } }),
  );
}

/** Gemini caches by itself whatever start two requests share, so a request need only keep its order. */
export function geminiApi(settings: GeminiSettings, { models }: GoogleGenAI): HostedApi {
  return {
    name: () => "generateContent",
    async send(call, draft, wire) {
      const request = geminiRequest(settings, call, draft);
      const config = { ...request.config, abortSignal: call.signal, httpOptions: { fetch: wire.fetch } };
      return readReply(
        await models.generateContentStream({ ...request, config }),
        settings.model,
        call,
        wire,
      );
    },
    async count(call, draft, { fetch }) {
      const { model, contents, config = {} } = geminiRequest(settings, call, draft);
      // The SDK will not send these to be counted, so they are counted as text.
      const rest = [config.systemInstruction, config.tools, config.responseJsonSchema].filter(Boolean);
      const parts = rest.map((part) => ({ text: typeof part === "string" ? part : JSON.stringify(part) }));
      const { totalTokens } = await models.countTokens({
        model,
        contents: parts.length > 0 ? [{ role: "user", parts }, ...contents] : contents,
        config: { abortSignal: call.signal, httpOptions: { fetch } },
      });
      return totalTokens;
    },
  };
}

function geminiRequest(
  settings: GeminiSettings,
  call: ModelCall,
  draft: AdaptedCall,
): Omit<GenerateContentParameters, "contents"> & { contents: Content[] } {
  const { model, temperature } = settings;
  const json = jsonModeOf(call, draft);
  const offered = toolsOf(call, draft);
  const { system, prompt } = textsOf(call, draft, json, offered);
  const images = call.images.map(({ mediaType, base64 }) => ({
    inlineData: { mimeType: mediaType, data: base64 },
  }));
  return {
    model,
    contents: [
      { role: "user", parts: [...images, { text: prompt }] },
      ...ownTurns<Part[]>(`google ${model}`, call, draft).flatMap(turnContents),
    ],
    config: {
      systemInstruction: system,
      maxOutputTokens: draft.cap,
      // Either would send further requests, which the budget has not allowed for.
      automaticContinuation: false,
      automaticFunctionCalling: { disable: true },
      ...(temperature !== undefined && draft.use("temperature") && { temperature }),
      thinkingConfig: thinkingOf(settings, call, draft),
      ...(json && json !== "words" && { responseMimeType: "application/json" }),
      ...(json === "schema" && { responseJsonSchema: call.output?.json?.schema }),
      ...toolFields(offered),
    },
  };
}

/** The API takes a level or a budget, never both. */
function thinkingOf(
  settings: GeminiSettings,
  call: ModelCall,
  draft: AdaptedCall,
): GenerateContentConfig["thinkingConfig"] {
  const { thinkingBudget } = settings;
  const alwaysThinks = ALWAYS_THINKS.test(settings.model);
  if (alwaysThinks && thinkingBudget === 0)
    return draft.use("reasoningEffort") ? { thinkingLevel: LEVELS.low } : undefined;
  if (thinkingBudget !== undefined && draft.use("thinkingBudget"))
    return { thinkingBudget: thinkingBudget < draft.cap ? thinkingBudget : Math.floor(draft.cap * 0.75) };
  const effort = effortOf(settings, call, draft);
  return effort && { thinkingLevel: LEVELS[alwaysThinks && effort === "minimal" ? "low" : effort] };
}

function turnContents(turn: ToolTurn & { own?: Part[] }): Content[] {
  const parts: Part[] = turn.own ?? [
    ...(turn.text ? [{ text: turn.text }] : []),
    ...turn.calls.map((call) => ({
      functionCall: { name: call.name, args: argumentsOf(call) },
      thoughtSignature: UNSIGNED,
    })),
  ];
  const ownIds = new Set(parts.map((part) => part.functionCall?.id));
  // Results are matched to calls by their order, and by id only where the API gave one.
  const results = turn.calls.map(({ id, name }) => {
    const output = turn.results.find((result) => result.id === id)?.text ?? "";
    return { functionResponse: { id: ownIds.has(id) ? id : undefined, name, response: { output } } };
  });
  return [
    { role: "model", parts },
    { role: "user", parts: results },
  ];
}

function toolFields({ tools, toolChoice = "auto" }: OfferedTools): GenerateContentConfig {
  if (!tools) return {};
  const functionDeclarations = tools.map(({ name, description, parameters }) => ({
    name,
    description,
    parametersJsonSchema: parameters,
  }));
  const functionCallingConfig =
    typeof toolChoice === "object"
      ? { mode: MODES.required, allowedFunctionNames: [toolChoice.name] }
      : { mode: MODES[toolChoice] };
  return { tools: [{ functionDeclarations }], toolConfig: { functionCallingConfig } };
}

async function readReply(
  chunks: AsyncIterable<GenerateContentResponse>,
  model: string,
  { onText }: ModelCall,
  wire: HttpTransport,
): Promise<HostedReply> {
  const parts: Part[] = [];
  let text = "";
  let reason: string | undefined;
  let refusal: HostedReply["refusal"];
  let counts: GenerateContentResponse["usageMetadata"];
  wire.billed = "no output yet";
  for await (const { candidates, promptFeedback, usageMetadata } of chunks) {
    wire.billed = "unknown";
    for (const part of candidates?.[0]?.content?.parts ?? []) {
      if (part.text !== "" || part.thoughtSignature) parts.push(part);
      if (!part.text || part.thought) continue;
      text += part.text;
      onText(part.text);
    }
    reason = promptFeedback?.blockReason ? "refusal" : (candidates?.[0]?.finishReason ?? reason);
    if (promptFeedback?.blockReason || candidates?.[0]?.finishReason) {
      const ratings = (promptFeedback?.blockReason ? promptFeedback : candidates?.[0])?.safetyRatings ?? [];
      refusal = {
        categories: [
          promptFeedback?.blockReason,
          ...ratings.map(({ blocked, category }) => (blocked ? category : null)),
        ],
        explanation: promptFeedback?.blockReasonMessage ?? candidates?.[0]?.finishMessage,
      };
    }
    // Earlier chunks carry counts too, but not the whole.
    if (reason) counts = usageMetadata ?? counts;
  }

  const reasoningTokens = counts?.thoughtsTokenCount ?? 0;
  return {
    text,
    reason,
    refusal,
    usage: usageOf({
      inputTokens: (counts?.promptTokenCount ?? 0) + (counts?.toolUsePromptTokenCount ?? 0),
      // The API leaves out a count of zero, which cannot be the count of a reply with text.
      outputTokens: (counts?.candidatesTokenCount ?? (text ? Number.NaN : 0)) + reasoningTokens,
      cachedInputTokens: counts?.cachedContentTokenCount,
      reasoningTokens,
    }),
    toolCalls: parts.flatMap(({ functionCall: call }) =>
      call
        ? { id: call.id ?? newCallId(), name: call.name ?? "", arguments: JSON.stringify(call.args ?? {}) }
        : [],
    ),
    providerState: stateOf(`google ${model}`, parts),
  };
}
