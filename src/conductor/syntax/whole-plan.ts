import { type ParseError, parse } from "jsonc-parser";
import { ConductorError } from "../../errors.ts";
import { oneLine } from "../../text/shorten.ts";
import { withPlainSpaces } from "./odd-spaces.ts";

const OPTIONS_LIST = /(?:^|[\]{],?)[ \t]*["']?options?["']?[ \t]*[:=]\s*\[\s*\{/im;

/**
 * A person's or a program's plan as an object, if it has options. The syntax of lists that models write has no place
 * for those, so such a text must be JSON, with or without a fence, comments and trailing commas.
 */
export function planWithOptions(source: unknown): object | undefined {
  const plan =
    typeof source === "string" && OPTIONS_LIST.test(withPlainSpaces(source)) ? jsonIn(source) : source;
  if (typeof plan !== "object" || plan === null) return undefined;
  const key = Object.keys(plan).find((each) => /^options?$/i.test(each));
  if (key && key !== "options")
    throw new ConductorError("invalid_plan", `It has the key "${key}". Did you mean "options"?`);
  return "options" in plan && plan.options !== undefined && plan.options !== null ? plan : undefined;
}

function jsonIn(text: string): unknown {
  // Strings keep their own spaces.
  const json = text
    .slice(text.indexOf("{"), text.lastIndexOf("}") + 1)
    .replace(/"(?:\\.|[^"\\\n])*"?|[^"]+/g, (part) => (part.startsWith('"') ? part : withPlainSpaces(part)));
  const faults: ParseError[] = [];
  const plan: unknown = parse(json, faults, { allowTrailingComma: true });
  if (faults.length === 0 && json.includes("model_id")) return plan;
  const where = json.includes("model_id")
    ? ` near ${JSON.stringify(oneLine(json.slice(faults[0]?.offset), 30))}`
    : "";
  throw new ConductorError(
    "invalid_plan",
    `It has options, but is not JSON${where}. Write the whole plan as one JSON object.`,
  );
}
