import { createHash } from "node:crypto";
import type { Anthropic } from "@anthropic-ai/sdk";
import { transformJSONSchema } from "@anthropic-ai/sdk/lib/transform-json-schema";
import type { ToolTurn } from "../../domain/task.ts";
import type { ModelCall } from "../../model/model.ts";
import {
  type CacheMarks,
  claudeMarks,
  markedPrompt,
  NO_MARKS,
  withLastMarked,
} from "../hosted/cache-marks.ts";
import { argumentsOf, type OfferedTools, ownTurns, textsOf, toolsOf } from "../hosted/conversation.ts";
import { effortOf } from "../hosted/effort.ts";
import type { HostedSettings } from "../hosted/target.ts";
import type { AdaptedCall } from "../hosted/quirks.ts";

export interface AnthropicSettings extends HostedSettings {
  reasoningEffort?: NonNullable<Anthropic.OutputConfig["effort"]>;
  thinkingBudget?: number;
}

const SMALLEST_BUDGET = 1024;
const MARK = { cache_control: { type: "ephemeral" } } as const;
const REFUSES_FORCED_TOOL = /claude-(?:(?:opus|sonnet)-5-[5-9]|(?:fable|mythos)-5-[1-9])(?!\d)/;

type Block = Anthropic.ContentBlockParam;
type Turn = ToolTurn & { own?: Block[]; context?: string };

export interface AnthropicRequest {
  body: Anthropic.MessageCreateParamsStreaming;
  /** A digest of the conversation. The API ties the thinking in its reply to exactly this. */
  context: string | undefined;
}

export function anthropicRequest(
  settings: AnthropicSettings,
  call: ModelCall,
  draft: AdaptedCall,
): AnthropicRequest {
  const { model, temperature } = settings;
  const json = call.output?.json;
  const enforceable = json?.schema && enforceableSchema(json.schema);
  const schema = enforceable && draft.use("a JSON schema") ? enforceable : undefined;
  const offered = toolsOf(call, draft, !REFUSES_FORCED_TOOL.test(model));
  const tools = toolFields(offered, draft);
  const { system, prompt, parts } = textsOf(call, draft, json && (schema ? "schema" : "words"), offered);
  const effort = effortOf(settings, call, draft);
  const marks = call.cache && draft.use("cache_control") ? claudeMarks(call) : NO_MARKS;
  const texts = parts.map((text): Block => ({ type: "text", text }));
  const images = call.images.map(
    ({ mediaType, base64 }): Block => ({
      type: "image",
      source: { type: "base64", media_type: mediaType, data: base64 },
    }),
  );
  const opening = [...images, ...texts];
  const turns = ownTurns<Block[]>(`anthropic ${model}`, call, draft);
  const { messages, context } = turnMessages(
    [system, tools.tools, opening],
    turns,
    marks,
    Boolean(tools.tools),
  );
  const content = opening.length > 1 || call.cache ? markedPrompt(opening, texts[0], marks, MARK) : prompt;
  const body: AnthropicRequest["body"] = {
    model,
    system,
    messages: [{ role: "user", content }, ...messages],
    max_tokens: draft.cap,
    stream: true,
    // Gone from the SDK's types, but older models still take it.
    ...(temperature !== undefined && draft.use("temperature") && { temperature }),
    ...((effort || schema) && {
      output_config: { effort, format: schema && { type: "json_schema", schema } },
    }),
    ...tools,
  };
  // The API allows no thinking with a forced tool, or after another model's tool call.
  const forced = tools.tool_choice?.type === "any" || tools.tool_choice?.type === "tool";
  if (!forced && (!turns[0] || turns[0].own)) {
    body.thinking = thinkingOf(settings.thinkingBudget, Boolean(effort), messages[0], draft);
  }
  return { body, context };
}

/** The API closes every object, so a schema with a free-form one is asked for in words instead. */
function enforceableSchema(schema: Record<string, unknown>): Record<string, unknown> | undefined {
  try {
    const closed = transformJSONSchema(schema);
    return JSON.stringify(closed).includes('"properties":{}') ? undefined : closed;
  } catch {
    return undefined;
  }
}

function thinkingOf(
  budget: number | undefined,
  hasEffort: boolean,
  firstTurn: Anthropic.MessageParam | undefined,
  draft: AdaptedCall,
): Anthropic.ThinkingConfigParam | undefined {
  if (budget && draft.use("thinkingBudget")) {
    // The budget is a part of the cap, which the run's own budget may have lowered.
    const budget_tokens = budget < draft.cap ? budget : Math.floor(draft.cap * 0.75);
    // Unlike adaptive thinking, a budget needs the first tool turn to begin with thinking.
    const allowed = !firstTurn || (Array.isArray(firstTurn.content) && firstTurn.content.some(isThinking));
    return allowed && budget_tokens >= SMALLEST_BUDGET ? { type: "enabled", budget_tokens } : undefined;
  }
  return (budget || hasEffort) && draft.use("adaptive thinking") ? { type: "adaptive" } : undefined;
}

function isThinking({ type }: Block): boolean {
  return type.endsWith("thinking");
}

/**
 * The API refuses a thinking block once anything before it has changed: the system prompt, the tools, or a tool
 * result that was shortened. Such a block is left out, which saves the refused request.
 */
function turnMessages(
  opening: unknown,
  turns: readonly Turn[],
  marks: CacheMarks,
  hasTools: boolean,
): { messages: Anthropic.MessageParam[]; context: string | undefined } {
  if (!hasTools && turns.length === 0) return { messages: [], context: undefined };
  const hash = createHash("sha256").update(JSON.stringify(opening));
  const digest = (): string => hash.copy().digest("base64url").slice(0, 16);
  const messages = turns.flatMap((turn, index): Anthropic.MessageParam[] => {
    const unchanged = !turn.context || turn.context === digest();
    const said = turn.own?.filter((block) => unchanged || !isThinking(block)) ?? foreignTurn(turn);
    const results = turn.results.map(
      ({ id, text }): Block => ({ type: "tool_result", tool_use_id: safeId(id), content: text }),
    );
    hash.update(JSON.stringify([said, results]));
    return [
      { role: "assistant", content: said },
      { role: "user", content: marks.turn(index) ? withLastMarked(results, MARK) : results },
    ];
  });
  return { messages, context: digest() };
}

function foreignTurn({ text, calls }: ToolTurn): Block[] {
  return [
    ...(text.trim() ? [{ type: "text", text } as const] : []),
    ...calls.map(
      (call): Block => ({ type: "tool_use", id: safeId(call.id), name: call.name, input: argumentsOf(call) }),
    ),
  ];
}

/** Another provider's ids may hold characters that this API refuses. */
function safeId(id: string): string {
  return id.replace(/[^\w-]/g, "_");
}

function toolFields(
  { tools, toolChoice }: OfferedTools,
  draft: AdaptedCall,
): Pick<Anthropic.MessageCreateParams, "tools" | "tool_choice"> {
  if (!tools) return {};
  return {
    tools: tools.map(
      ({ name, description, parameters, native }): Anthropic.ToolUnion =>
        native === "anthropic-text-editor" && draft.use("the text editor tool")
          ? { type: "text_editor_20250728", name: "str_replace_based_edit_tool" }
          : { name, description, input_schema: { ...parameters, type: "object" } },
    ),
    tool_choice:
      typeof toolChoice === "object"
        ? { type: "tool", ...toolChoice }
        : toolChoice && { type: toolChoice === "required" ? "any" : toolChoice },
  };
}
