// A server that does not know its model's way of calling tools passes the call on as text.
import { z } from "zod";
import type { Tool, ToolCall, ToolTurn } from "../domain/task.ts";
import { parseJson } from "../text/json.ts";

/** How each family of models begins its calls. */
const OPENING =
  /<tool_calls?>|<function[= ]|<(?:\w+:)?(?:function_calls>|tool_call>|invoke name=)|\[TOOL_CALLS\]|<\|(?:python_tag|tool_calls?_(?:section_)?begin|tool_call)\|>|<｜tool▁calls?▁begin｜>|(?:<\|start\|>assistant)?<\|channel\|>commentary to=/g;
/** One call's name, in any of them. What follows it, up to the next, holds its arguments. */
const NAME =
  /(?:<function(?:=| name=)|invoke name=|<tool_call>|\[TOOL_CALLS\]|tool_call_begin\|>|▁call▁begin｜>(?:function<｜tool▁sep｜>)?|commentary to=)\s*["']?(?:functions\.)?([A-Za-z_][\w-]*)/g;
const BEFORE_JSON = /^(?:<tool_calls?>|<\|(?:python_tag|tool_call)\|>|\[TOOL_CALLS\]|\s)*/;
const PARAMETER =
  /<parameter(?:=| name=)["']?([\w-]+)["']?[^>]*>\n?([^]*?)\n?<\/parameter>|<arg_key>([\w-]+)<\/arg_key>\s*<arg_value>([^]*?)<\/arg_value>/g;
const CLOSING =
  /<\/(?:[\w:]*tool_calls?|function|function_calls|invoke)>|_end\|>|▁end｜>|<\|(?:call|eom_id)\|>/g;
/** Where a call may be about to begin, in a reply that is still being written. */
const POSSIBLE_OPENING =
  /^\s*(?:[[{<]|```(?:json|tool|$)|``?$)|<[|｜]|<(?:\w+:)?(?:tool_call|function|invoke)|\[TOOL_CALLS|[<[][\w:]{0,20}$/;
const AWAITS_RESULT = /^.{0,80}\b(?:wait\w*|results?|let me|I(?:'ll| will))\b.{0,80}$/is;

const jsonCall = z.object({
  name: z.string(),
  arguments: z.unknown().optional(),
  parameters: z.unknown().optional(),
});
type Written = Pick<ToolCall, "name" | "arguments">;

/** `doubtful`: it may be a call or an answer, and only its model can say. `alone`: there is nothing else in the reply. */
export type Reading = { text: string; toolCalls: ToolCall[] } | { doubtful: "alone" | "withProse" };

/**
 * The calls of offered tools with which a reply ends, and the text before them. Arguments that cannot be read are
 * passed on as they are, so that the tool's error tells the model. What the model was sent, it may only be quoting.
 */
export function callsInText(
  text: string,
  tools: readonly Tool[],
  turns: readonly ToolTurn[],
  prompt = "",
): Reading | undefined {
  const isOffered = ({ name }: Written): boolean => tools.some((tool) => tool.name === name);
  const start = markupStart(text);
  const before = text.slice(0, start ?? 0);
  const [markup, after] = start === undefined ? [text.trim(), ""] : splitAtEnd(text.slice(start));
  const written = start === undefined ? untaggedCalls(markup, tools) : taggedCalls(markup, tools);
  const sent = [prompt, ...turns.flatMap(({ results }) => results.map((result) => result.text))];
  const quoted = markup.replace(/\s+/g, "");
  if (written.length > 0 && sent.some((each) => each.replace(/^\d+\t|\s/gm, "").includes(quoted)))
    return undefined;
  if (after)
    return written.some(isOffered) && AWAITS_RESULT.test(after) ? { doubtful: "withProse" } : undefined;
  if (written.some(isOffered)) {
    // A resumed run must find the same ids. Mistral takes only nine letters and digits.
    const idOf = (index: number): string =>
      `t${String(turns.length).padStart(4, "0")}${String(index).padStart(4, "0")}`;
    return {
      text: before.trim() && before,
      toolCalls: written.map((call, index) => ({ id: idOf(index), ...call })),
    };
  }
  if (start !== undefined) return written.length > 0 && !before.trim() ? { doubtful: "alone" } : undefined;
  const block = text
    .slice(Math.max(0, text.trimEnd().lastIndexOf("\n```", text.trimEnd().length - 5)))
    .trim();
  return untaggedCalls(block, tools).some(isOffered) ? { doubtful: "withProse" } : undefined;
}

/** How much of a reply that is still being written can be no part of a call. */
export function lengthBeforeCalls(text: string, isStart: boolean): number {
  const { index = Infinity } = POSSIBLE_OPENING.exec(isStart ? text : `.${text}`) ?? {};
  return Math.min(text.length, isStart ? index : index - 1);
}

/** The markup, and any prose after it. */
function splitAtEnd(text: string): [markup: string, after: string] {
  const closing = [...text.matchAll(CLOSING)].at(-1);
  // Some forms end with their JSON. One that ends with neither has been cut off.
  const isJson = !closing && !/<parameter|<arg_key/.test(text) && /[}\]]\n/.test(text);
  const end = closing
    ? closing.index + closing[0].length
    : isJson
      ? text.search(/(?<=[}\]])\n\s*\p{L}/u)
      : -1;
  const after = end < 0 ? "" : text.slice(end).trim();
  return /\p{L}{2}/u.test(after) && markupStart(after) !== 0 ? [text.slice(0, end), after] : [text, ""];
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

/** A reply that is nothing but calls: as JSON, as Python, or as an element with the tool's own name. */
function untaggedCalls(text: string, tools: readonly Tool[]): Written[] {
  const bare = text.replace(/^```\w*\n([^]*)```$/, "$1").trim();
  const calls = z.array(jsonCall.strict()).safeParse([parseJson(bare)].flat()).data;
  // A tool's definition has the same keys.
  const isCall = (call: z.infer<typeof jsonCall>): boolean =>
    Boolean(call.arguments ?? call.parameters) &&
    !z.object({ properties: z.object({}) }).safeParse(call.parameters).success;
  if (calls) return calls.every(isCall) ? calls.map(fromJson) : [];

  // In a fence, an element is an answer in HTML or XML.
  const [, element, inner = ""] = /^<([\w-]+)>([^]*)<\/\1>$/.exec(text) ?? [];
  if (element)
    return [callOf(element, inner, /<([\w-]+)>\n?([^]*?)\n?<\/\1>/g, tools)].filter((call) =>
      fits(call, tools),
    );
  const [, name, args = ""] =
    /^(?:\[|print\()?(?:default_api\.)?(\w+)\((\w+=[^]*?)\)[\])]?$/.exec(bare) ?? [];
  if (!name) return [];
  const json = args.replace(
    /"(?:[^"\\]|\\.)*"|'((?:[^'\\]|\\.)*)'|(\w+)=|\b(True|False)\b/g,
    (whole, single?: string, key?: string, truth?: string) =>
      key
        ? `"${key}":`
        : (truth?.toLowerCase() ??
          (single === undefined
            ? whole
            : `"${single.replace(/\\.|"/g, (mark) => ({ '"': '\\"', "\\'": "'" })[mark] ?? mark)}"`)),
  );
  return [{ name, arguments: `{${json}}` }].filter((call) => fits(call, tools));
}

/** An answer may use a tool's name by chance, but hardly one of its parameters too. */
function fits({ name, arguments: args }: Written, tools: readonly Tool[]): boolean {
  const keys = Object.keys(propertiesOf(tools.find((tool) => tool.name === name)));
  return args === "{}" || keys.some((key) => args.includes(`"${key}":`) || args.includes(`<${key}>`));
}

function propertiesOf(tool: Tool | undefined): Record<string, { type?: unknown }> {
  const properties = z.record(z.string(), z.looseObject({ type: z.unknown().optional() }));
  return properties.safeParse(tool?.parameters.properties).data ?? {};
}

/** Text that is left between the pairs shows that a value was cut off, or holds tags of its own. It must not be used then. */
function callOf(name: string, body: string, pair: RegExp, tools: readonly Tool[]): Written {
  const tool = tools.find((each) => each.name === name);
  const pairs = [...body.matchAll(pair)].map(([, key, value, otherKey = "", otherValue = ""]) => [
    key ?? otherKey,
    typed(value ?? otherValue, key ?? otherKey, tool),
  ]);
  const left = body.replace(pair, "").replace(CLOSING, "").replace(OPENING, "");
  return { name, arguments: /\w/.test(left) ? body : JSON.stringify(Object.fromEntries(pairs)) };
}

function taggedCalls(markup: string, tools: readonly Tool[]): Written[] {
  const isJson = /^(?:\{|\[\s*\{)/.test(markup.replace(BEFORE_JSON, ""));
  if (isJson) return markup.split(/(?<=<\/tool_call>)\s*(?=<tool_call>)/).flatMap(jsonCallsIn);
  const names = [...markup.matchAll(NAME)];
  return names.map(({ 0: head, 1: name = "", index }, position) => {
    const body = markup.slice(index + head.length, names[position + 1]?.index);
    if (/^\W*<(?:parameter[= ]|arg_key>)/.test(body)) return callOf(name, body, PARAMETER, tools);
    return { name, arguments: /\{[^]*\}|\{[^]*/.exec(body)?.[0] ?? "{}" };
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
  const type = propertiesOf(tool)[key]?.type;
  return type === undefined || [type].flat().includes("string")
    ? value
    : (parseJson(value.trim().replace(/^(?:True|False)$/, (word) => word.toLowerCase())) ?? value);
}
