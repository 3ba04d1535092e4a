// The parts of a request that every API needs, whatever it calls them.
import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { Image, OutputFormat, Tool, ToolCall, ToolTurn } from "../../domain/task.ts";
import { parseJson } from "../../text/json.ts";
import type { ModelCall } from "../../model/model.ts";
import { withObjectRoot } from "./fold-schema.ts";
import type { AdaptedCall } from "./quirks.ts";

/** How a request asks for JSON: by the API's schema feature, by its JSON mode, or only in words. */
export type JsonMode = "schema" | "object" | "words";

export function jsonModeOf({ output }: ModelCall, draft: AdaptedCall): JsonMode | undefined {
  if (!output?.json) return undefined;
  if (output.json.schema && draft.use("a JSON schema")) return "schema";
  return draft.use("JSON mode") ? "object" : "words";
}

export interface OfferedTools extends Pick<OutputFormat, "tools" | "toolChoice"> {
  /** The choice in words, where the model will not take it as a field. */
  instruction?: string;
}

/** `canForce` is false for a model that is known to refuse a forced tool. */
export function toolsOf({ output = {} }: ModelCall, draft: AdaptedCall, canForce = true): OfferedTools {
  const { toolChoice } = output;
  draft.tools = acceptedTools(output, draft);
  const tools = draft.tools.map(withObjectRoot);
  if (tools.length === 0) return {};
  if (!toolChoice || toolChoice === "auto") return { tools, toolChoice };
  if (toolChoice === "none") return draft.use('tool_choice "none"') ? { tools, toolChoice } : {};
  if (canForce && draft.use("a forced tool")) return { tools, toolChoice };
  const tool = toolChoice === "required" ? "one of the tools" : `the tool ${JSON.stringify(toolChoice.name)}`;
  return { tools, instruction: `You must reply by calling ${tool}.` };
}

/** A refused tool is left out, unless the reply must call it. Then its schema is given in words. */
function acceptedTools({ tools = [], toolChoice }: OutputFormat, draft: AdaptedCall): Tool[] {
  const needsAll = toolChoice === "required" && tools.every((tool) => draft.refuses(tool));
  return tools.flatMap((tool) => {
    if (!draft.refuses(tool)) return tool;
    const { name, description = "", parameters } = tool;
    if (!needsAll && (typeof toolChoice !== "object" || toolChoice.name !== name)) return [];
    const inWords = `${description}\n\nThe arguments must fit this schema: ${JSON.stringify(parameters)}`;
    return { name, description: inWords.trim(), parameters: { type: "object", properties: {} } };
  });
}

export interface Texts {
  system: string | undefined;
  prompt: string;
  /** `prompt` in two where other steps share its start, and else whole. */
  parts: string[];
}

/** The prompt takes on whatever the request cannot say in a field of its own. */
export function textsOf(
  call: ModelCall,
  draft: AdaptedCall,
  json: JsonMode | undefined,
  { instruction }: OfferedTools,
): Texts {
  const apart = call.system !== "" && draft.use("a system prompt");
  const schema = call.output?.json?.schema;
  // OpenAI's JSON mode is refused unless the prompt has the word.
  const wanted = schema ? `JSON that fits this schema: ${JSON.stringify(schema)}` : "a JSON object.";
  const format = json && json !== "schema" && `Reply with nothing but ${wanted}`;
  const opening = apart || !call.system ? "" : `${call.system}\n\n`;
  const prompt = opening + [call.prompt, format, instruction].filter(Boolean).join("\n\n");
  const shared = call.cache?.prefixLength ? opening.length + call.cache.prefixLength : 0;
  const halves = [prompt.slice(0, shared), prompt.slice(shared)];
  // Anthropic refuses a block that is blank, and JSON cannot carry half of a character.
  const splits = halves.every((half) => /\S/.test(half)) && !/^[\udc00-\udfff]/.test(halves[1] ?? "");
  return { system: apart ? call.system : undefined, prompt, parts: splits ? halves : [prompt] };
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}

export function argumentsOf(call: ToolCall): Record<string, unknown> {
  return z.record(z.string(), z.unknown()).catch({}).parse(parseJson(call.arguments));
}

/** A server that parses the history refuses arguments that are no JSON object. The tool's result has told the model of that. */
export function sendableArguments(written: string): string {
  return z.record(z.string(), z.unknown()).safeParse(parseJson(written)).success ? written : "{}";
}

/** For servers that give a tool call no id. */
export function newCallId(): string {
  return `call_${randomUUID().replaceAll("-", "")}`;
}

const storedState = z.object({
  version: z.literal(1),
  author: z.string(),
  turn: z.unknown(),
  /** A digest of all that came before the turn, where the API ties reasoning to that. */
  context: z.string().optional(),
});

/** Keeps a turn as its API wrote it. `author` names the API and the model. */
export function stateOf(author: string, turn: unknown, context?: string): z.infer<typeof storedState> {
  return { version: 1, author, turn, ...(context && { context }) };
}

/**
 * For each tool turn, what `stateOf` kept of it. Nothing where the step has since moved to another model, which
 * would refuse the signatures, or where this one has refused them.
 */
export function ownTurns<Turn>(
  author: string,
  { toolTurns = [] }: ModelCall,
  { staleTurns }: AdaptedCall,
): (ToolTurn & { own?: Turn; context?: string })[] {
  return toolTurns.map((turn, index) => {
    const state = storedState.safeParse(turn.providerState).data;
    const usable = state?.author === author && index >= staleTurns;
    return usable ? { ...turn, own: state.turn as Turn, context: state.context } : turn;
  });
}
