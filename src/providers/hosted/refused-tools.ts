import type { Tool } from "../../domain/task.ts";

const ABOUT_DEFINITION = /schema|parameters|propert|\.name|\.description|function name/i;
/** The model's own call broke a schema that the server had accepted. */
const ABOUT_CALL = /tool.?call validation|tool_use_failed/i;
/** Google has all functions inside its `tools[0]`. */
const POSITION = /(?:function_?declarations|\btools(?!\W+0\W+function_?declarations))[.[](\d+)/gi;
const NAME = /\b(?:function|tool):? ['"`]([^'"`]+)['"`]/gi;
/** What servers that compile a schema into a grammar often lack. */
const RARE_KEYWORD = /"(?:\$ref|not|if|allOf|pattern|patternProperties|propertyNames|prefixItems)":/;

/** Which of the tools that were sent a refusal is about. `hasOtherSchema`: the reply was given a schema too. */
export function toolsBlamed(text: string, sent: readonly Tool[], hasOtherSchema: boolean): Tool[] {
  if (!ABOUT_DEFINITION.test(text) || ABOUT_CALL.test(text)) return [];
  const positions = Array.from(text.matchAll(POSITION), ([, position]) => Number(position));
  const names = Array.from(text.matchAll(NAME), ([, name]) => name);
  const named = sent.filter(({ name }, position) => positions.includes(position) || names.includes(name));
  const mustGuess = named.length === 0 && !hasOtherSchema && /schema/i.test(text);
  const blamed = mustGuess
    ? sent.filter(({ parameters }) => RARE_KEYWORD.test(JSON.stringify(parameters)))
    : named;
  // A vendor's own tool is sent again as a function instead.
  return blamed.filter(({ native }) => !native);
}
