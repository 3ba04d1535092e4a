import { createHash } from "node:crypto";
import { z } from "zod";
import type { ToolCall } from "../../domain/task.ts";
import { parseJsonAs } from "../../text/json.ts";
import { oneLine } from "../../text/shorten.ts";
import { type FunctionTool, toolFields } from "./request.ts";

/** Every provider takes a name of this length. */
const LONGEST_NAME = 64;
const CUSTOM_PARAMETERS = { type: "object", properties: { input: { type: "string" } }, required: ["input"] };

const functionTool = z.object({ type: z.literal("function"), ...toolFields });
const customTool = z.object({
  type: z.literal("custom"),
  name: toolFields.name,
  description: toolFields.description,
  format: z.looseObject({ syntax: z.string().optional(), definition: z.string().optional() }).nullish(),
});
const clientTool = z.discriminatedUnion("type", [functionTool, customTool]);
const namespace = z.object({
  type: z.literal("namespace"),
  name: toolFields.name,
  description: toolFields.description,
  tools: z.array(clientTool),
});
/** One that OpenAI would run itself, such as `web_search`. New kinds appear often. */
const builtInTool = z.object({ type: z.literal("built_in"), kind: z.string() });

export const responsesTool = z.preprocess(
  (given) => {
    const kind: unknown = Object(given).type;
    const isBuiltIn = typeof kind === "string" && !["function", "custom", "namespace"].includes(kind);
    return isBuiltIn ? { type: "built_in", kind } : given;
  },
  z.discriminatedUnion("type", [functionTool, customTool, namespace, builtInTool]),
);

/** How the client knows a tool that workers know as the function `flatName`. */
export const toolAlias = z.object({
  flatName: z.string(),
  name: z.string(),
  namespace: z.string().optional(),
  isCustom: z.boolean(),
});
export type ToolAlias = z.infer<typeof toolAlias>;

/** Workers of any provider can call plain functions, so namespaces are flattened and a custom tool takes one text. */
export function asFunctions(given: readonly z.output<typeof responsesTool>[]): {
  functions: FunctionTool[];
  aliases: ToolAlias[];
  warnings: string[];
} {
  const functions = new Map<string, FunctionTool>();
  const aliases: ToolAlias[] = [];
  const leftOut = new Set<string>();
  const add = (tool: z.output<typeof clientTool>, group?: string, preface?: string | null): void => {
    const name = flatName(tool.name, group);
    const isCustom = tool.type === "custom";
    const description = [preface, tool.description, isCustom && customNote(tool)]
      .filter(Boolean)
      .join("\n\n");
    functions.set(name, {
      name,
      description: description || undefined,
      parameters: isCustom ? CUSTOM_PARAMETERS : tool.parameters,
    });
    if (isCustom || group) aliases.push({ flatName: name, name: tool.name, namespace: group, isCustom });
  };
  for (const tool of given) {
    if (tool.type === "built_in") leftOut.add(tool.kind);
    else if (tool.type !== "namespace") add(tool);
    // What is said of a whole namespace can be long, so only its first tool repeats it.
    else tool.tools.forEach((member, index) => add(member, tool.name, index === 0 ? tool.description : null));
  }
  const warning = `These built-in tools were left out, as only OpenAI can run them: ${oneLine([...leftOut].join(", "), 200)}.`;
  return { functions: [...functions.values()], aliases, warnings: leftOut.size > 0 ? [warning] : [] };
}

export function flatName(name: string, group?: string | null): string {
  if (!group) return name;
  const whole = `${group}__${name}`;
  if (whole.length <= LONGEST_NAME && /^[\w-]+$/.test(whole)) return whole;
  const hash = createHash("sha256").update(whole).digest("hex").slice(0, 8);
  return `${whole.replace(/[^\w-]/g, "_").slice(0, LONGEST_NAME - hash.length - 1)}_${hash}`;
}

export function customArguments(input: string): string {
  return JSON.stringify({ input });
}

/** Arguments of another shape go to the client as they are, and its tool tells the worker what is wrong. */
export function customInput({ arguments: json }: ToolCall): string {
  return parseJsonAs(z.object({ input: z.string() }), json)?.input ?? json;
}

function customNote({ format }: z.output<typeof customTool>): string {
  const note = 'Whatever is said above of JSON, pass the whole raw text as the string "input".';
  return format?.definition
    ? `${note} It must follow this ${format.syntax ?? "formal"} grammar:\n${format.definition}`
    : note;
}
