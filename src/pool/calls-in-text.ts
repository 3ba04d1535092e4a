// A server that does not know its model's way of calling tools passes the call on as text.
import { z } from "zod";
import type { Tool, ToolCall } from "../domain/task.ts";
import { parseJson } from "../text/json.ts";

/** How each family of models begins its calls. */
const OPENING =
  /<tool_calls?>|<function[= ]|<(?:\w+:)?(?:function_calls>|tool_call>|invoke name=)|\[TOOL_CALLS\]|<\|(?:python_tag|tool_calls?_(?:section_)?begin|tool_call)\|>|<｜tool▁calls?▁begin｜>|(?:<\|start\|>assistant)?<\|channel\|>commentary to=/g;
/** One call's name, in any of them. What follows it, up to the next, holds its arguments. */
const NAME =
  /(?:<function(?:=| name=)|invoke name=|<tool_call>|\[TOOL_CALLS\]|tool_call_begin\|>|▁call▁begin｜>(?:function<｜tool▁sep｜>)?|commentary to=)\s*["']?(?:functions\.)?([A-Za-z_][\w-]*)/g;
const BEFORE_JSON = /^(?:<tool_calls?>|<\|(?:python_tag|tool_call)\|>|\[TOOL_CALLS\]|\s)*/;
const PARAMETER =
  /<parameter(?:=| name=)["']?([\w-]+)["']?[^>]*>\n?([^]*?)\n?(?:<\/parameter>|(?=<parameter[= ]|<\/function>))|<arg_key>([\w-]+)<\/arg_key>\s*<arg_value>([^]*?)<\/arg_value>/g;
/** Prose after a call's markup shows that the reply is about it. */
const ENDS_IN_PROSE =
  /(?:<\/(?:tool_calls?|function|function_calls|invoke)>|_end\|>|▁end｜>|<\|call\|>)(?=[^<]*$).*?\p{L}{2}/su;

const jsonCall = z.object({
  name: z.string(),
  arguments: z.unknown().optional(),
  parameters: z.unknown().optional(),
});
type Written = Pick<ToolCall, "name" | "arguments">;

/**
 * The calls of offered tools with which a reply ends, and the text before them. Arguments that cannot be read are
 * passed on as they are, so that the tool's error tells the model. `turn` makes the ids, which a resumed run must find again.
 */
export function callsInText(
  text: string,
  tools: readonly Tool[],
  turn: number,
): { text: string; toolCalls: ToolCall[] } | undefined {
  const start = markupStart(text);
  const markup = text.slice(start ?? 0);
  const written =
    start === undefined ? bareCalls(text) : ENDS_IN_PROSE.test(markup) ? [] : taggedCalls(markup, tools);
  if (!written.some(({ name }) => tools.some((tool) => tool.name === name))) return undefined;
  // Mistral takes only ids of nine letters and digits.
  const idOf = (index: number): string =>
    `t${String(turn).padStart(4, "0")}${String(index).padStart(4, "0")}`;
  return {
    text: text.slice(0, start ?? 0).trim(),
    toolCalls: written.map((call, index) => ({ id: idOf(index), ...call })),
  };
}

/** Of the first call that is not quoted, as code is, and does not stand inside a sentence. */
function markupStart(text: string): number | undefined {
  let [isFenced, read] = [false, 0];
  for (const { index } of text.matchAll(OPENING)) {
    const between = text.slice(read, index);
    if ((between.match(/^[ \t]*(?:```|~~~)/gm)?.length ?? 0) % 2 === 1) isFenced = !isFenced;
    if (
      !isFenced &&
      (index === 0 ||
        (/(?:\n {0,3}|[.:!] ?|^\s+)$/.test(between) && (read === 0 || between.includes("\n\n"))))
    )
      return index;
    read = index;
  }
  return undefined;
}

/** A reply that is nothing but the JSON of a call, or of several. */
function bareCalls(text: string): Written[] {
  const json = parseJson(text.trim().replace(/^```\w*\n([^]*)```$/, "$1"));
  const calls = z.array(jsonCall.strict()).safeParse([json].flat()).data ?? [];
  return calls.every((call) => call.arguments ?? call.parameters) ? calls.map(fromJson) : [];
}

function taggedCalls(markup: string, tools: readonly Tool[]): Written[] {
  const isJson = /^(?:\{|\[\s*\{)/.test(markup.replace(BEFORE_JSON, ""));
  if (isJson) return markup.split(/(?<=<\/tool_call>)\s*(?=<tool_call>)/).flatMap(jsonCallsIn);
  const names = [...markup.matchAll(NAME)];
  return names.map(({ 0: head, 1: name = "", index }, position) => {
    const body = markup.slice(index + head.length, names[position + 1]?.index);
    const tool = tools.find((each) => each.name === name);
    const pairs = [...body.matchAll(PARAMETER)].map(([, key, value, otherKey = "", otherValue = ""]) => [
      key ?? otherKey,
      typed(value ?? otherValue, key ?? otherKey, tool),
    ]);
    // A value that never ends has been cut off, and must not be used as it is.
    const isWhole = pairs.length >= (body.match(/<parameter[= ]|<arg_key>/g)?.length ?? 0);
    if (!isWhole) return { name, arguments: body };
    return {
      name,
      arguments:
        pairs.length > 0
          ? JSON.stringify(Object.fromEntries(pairs))
          : (/\{[^]*\}|\{[^]*/.exec(body)?.[0] ?? "{}"),
    };
  });
}

function jsonCallsIn(markup: string): Written[] {
  const json = markup.replace(BEFORE_JSON, "").replace(/<[\w/|]*>\s*$/, "");
  const calls = z.array(jsonCall).safeParse([parseJson(json)].flat()).data;
  const name = /"name"\s*:\s*"([^"]+)"/.exec(json)?.[1];
  return calls?.map(fromJson) ?? (name ? [{ name, arguments: json }] : []);
}

function fromJson({ name, arguments: given, parameters }: z.infer<typeof jsonCall>): Written {
  const args = given ?? parameters ?? {};
  return { name, arguments: typeof args === "string" ? args : JSON.stringify(args) };
}

/** Between tags every value is text, so only the tool's schema says which are not meant as such. */
function typed(value: string, key: string, tool: Tool | undefined): unknown {
  const properties = z
    .record(z.string(), z.looseObject({ type: z.unknown().optional() }))
    .safeParse(tool?.parameters.properties).data;
  const type = properties?.[key]?.type;
  return type === undefined || [type].flat().includes("string")
    ? value
    : (parseJson(value.trim().replace(/^(?:True|False)$/, (word) => word.toLowerCase())) ?? value);
}
