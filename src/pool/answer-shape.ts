import type { OutputFormat } from "../domain/task.ts";
import type { RunContext } from "../recursion/scope.ts";
import { untilAborted } from "../system/abort.ts";
import { jsonText, parseJson } from "../text/json.ts";
import { oneLine } from "../text/shorten.ts";

const MOST_FAULTS = 5;

/** How a reply falls short of the JSON that was asked for, in words for its model. Undefined if it does not. */
export async function shapeFault(
  text: string,
  { schema }: NonNullable<OutputFormat["json"]>,
  { refine, signal }: Pick<RunContext, "refine" | "signal">,
): Promise<string | undefined> {
  const value = parseJson(jsonText(text));
  if (value === undefined) return "It is not one JSON value.";
  if (refine) return untilAborted(refine(value), signal);
  // A schema that cannot be applied, such as one that refers to another by its address, is no fault of the model's.
  return schema && schemaFault(value, schema).catch(() => undefined);
}

/** Rejects if the schema cannot be applied. */
export async function schemaFault(
  value: unknown,
  schema: Record<string, unknown>,
): Promise<string | undefined> {
  const { Validator } = await import("@cfworker/json-schema");
  const draft = /draft-0?([4-7])/.exec(String(schema.$schema))?.[1];
  // The validator writes into the schema that it is given.
  const validator = new Validator(
    JSON.parse(JSON.stringify(schema, asStandard)),
    draft ? (draft === "4" ? "4" : "7") : "2020-12",
    false,
  );
  const { valid, errors } = validator.validate(value);
  if (valid) return undefined;
  const causes = errors.filter(({ keyword }) => !/^(?:properties|items|\$ref|false)$/.test(keyword));
  return (causes.length > 0 ? causes : errors)
    .slice(0, MOST_FAULTS)
    .map(({ instanceLocation, error }) => `At ${instanceLocation}: ${oneLine(error, 200)}`)
    .join(" ");
}

/** Providers also take OpenAPI's `nullable`, and patterns with escapes that JavaScript's Unicode mode refuses. */
function asStandard(key: string, value: unknown): unknown {
  if (key === "pattern" && typeof value === "string")
    return value.replace(/\\([^])/g, (escape, mark: string) =>
      /[^\w^$\\.*+?()[\]{}|/]|_/.test(mark) ? `\\u{${mark.codePointAt(0)?.toString(16)}}` : escape,
    );
  if (typeof value !== "object" || value === null || !("nullable" in value) || value.nullable !== true)
    return value;
  return { anyOf: [{ ...value, nullable: undefined }, { type: "null" }] };
}
