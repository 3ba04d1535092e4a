import { z } from "zod";
import { type TaskOptions, taskOptions } from "../../engine/request.ts";
import { messageOf } from "../../errors.ts";
import type { OutputFormat, Tool } from "../../domain/task.ts";
import { oneLine } from "../../text/shorten.ts";
import { dotted, validate } from "../../text/validate.ts";
import { HttpError } from "../errors.ts";
import type { Message } from "./conversation.ts";

/** What a request to either API asks for. */
export interface ApiRequest {
  model: string;
  stream: boolean;
  messages: Message[];
  output: OutputFormat | undefined;
  stop: string[];
  options: TaskOptions;
  warnings: string[];
  /** What its response says that the run does not. It is stored with the run. */
  head?: object;
}

/** What both APIs share. A key that a schema does not name is ignored with a warning. */
export const sharedFields = {
  model: z.string().min(1),
  stream: z.boolean().nullish(),
  conductor: taskOptions
    .omit({ files: true, continue: true, project: true, diff: true, protect: true })
    .nullish(),
  top_logprobs: only(0, "log probabilities are not available"),
};

/** These ask for nothing that we fail to do. */
const HARMLESS = new Set([
  "user",
  "metadata",
  "safety_identifier",
  "prompt_cache_key",
  "client_metadata",
  "stream_options",
]);
const USUAL_VALUES: Record<string, unknown> = {
  store: true,
  parallel_tool_calls: true,
  service_tier: "auto",
  frequency_penalty: 0,
  presence_penalty: 0,
};
const MOST_KEYS_NAMED = 20;

export const toolFields = {
  name: z.string().min(1),
  description: z.string().nullish(),
  parameters: z.record(z.string(), z.unknown()).nullish(),
};

export type FunctionTool = z.output<z.ZodObject<typeof toolFields>>;

export const schemaFields = {
  name: z.string().optional(),
  schema: z.record(z.string(), z.unknown()),
  strict: z.boolean().nullish(),
};

/** A parameter that we can honour at one value alone. */
export function only(value: unknown, why: string): z.ZodType {
  const fix = value === null ? "Leave it out." : `Leave it out, or set it to ${JSON.stringify(value)}.`;
  return z
    .unknown()
    .refine((given) => given == null || JSON.stringify(given) === JSON.stringify(value), `${why}. ${fix}`)
    .optional();
}

export function badRequest(param: string, fault: string, code = "invalid_input"): HttpError {
  return new HttpError(400, code, `${param}: ${fault}`, { param });
}

export function parseBody<Schema extends z.ZodObject>(
  schema: Schema,
  body: unknown,
): { fields: z.output<Schema>; warnings: string[] } {
  let param: string | undefined;
  try {
    const fields = validate(schema, body, "invalid_input", (path) => {
      param ||= dotted(path) || undefined;
      return dotted(path) || "The body";
    });
    return { fields, warnings: warningsFor(schema, body as object) };
  } catch (error) {
    throw new HttpError(400, "invalid_input", messageOf(error), { param });
  }
}

function warningsFor({ shape }: z.ZodObject, body: object): string[] {
  const ignored = Object.entries(body)
    .filter(([key]) => !Object.hasOwn(shape, key) && !HARMLESS.has(key))
    .filter(([key, value]) => value !== null && value !== USUAL_VALUES[key])
    .slice(0, MOST_KEYS_NAMED)
    .map(([key]) => oneLine(key, 60));
  return ignored.length > 0 ? [`These parameters were ignored: ${ignored.join(", ")}.`] : [];
}

export function outputOf(
  given: FunctionTool[] | null | undefined,
  toolChoice: OutputFormat["toolChoice"] | null,
  format: Partial<z.output<z.ZodObject<typeof schemaFields>>> | undefined,
): OutputFormat | undefined {
  const tools = (given ?? []).map(
    ({ name, description, parameters }): Tool => ({
      name,
      description: description ?? undefined,
      parameters: parameters ?? { type: "object", properties: {} },
    }),
  );
  const isMet =
    typeof toolChoice === "object" && toolChoice
      ? tools.some(({ name }) => name === toolChoice.name)
      : toolChoice !== "required" || tools.length > 0;
  if (!isMet) throw badRequest("tool_choice", 'asks for a tool that "tools" does not list. Add the tool.');
  if (tools.length === 0 && !format) return undefined;
  return {
    ...(format && { json: { name: format.name, schema: format.schema, strict: format.strict ?? undefined } }),
    ...(tools.length > 0 && { tools, toolChoice: toolChoice ?? "auto" }),
  };
}
