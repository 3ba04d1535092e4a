import { z } from "zod";
import { messageOf } from "../errors.ts";
import { parseJson } from "../text/json.ts";
import type { Secrets } from "../text/secrets.ts";
import { cutMiddle } from "../text/shorten.ts";
import { validate } from "../text/validate.ts";
import type { ToolOutput, WorkerTool } from "./tool.ts";

/** Where a tool stops that can say how to get the rest. */
export const PAGE_CHARACTERS = 16_000;
/** Any longer result loses its middle. */
const MAX_RESULT_CHARACTERS = 20_000;

/** A tool whose arguments `schema` checks. It may throw: `guarded` makes a result of that. */
export function defineTool<Schema extends z.ZodObject>(
  name: string,
  description: string,
  schema: Schema,
  run: (args: z.output<Schema>, signal: AbortSignal) => Promise<ToolOutput>,
): WorkerTool {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema);
  return {
    definition: { name, description, parameters },
    async run(args, { signal }) {
      // Models write null or "" for an optional argument that they do not use.
      const given = Object.entries(parseArguments(args)).filter(
        ([key, value]) => value !== null && !(value === "" && !parameters.required?.includes(key)),
      );
      return run(validate(schema, Object.fromEntries(given), "invalid_input"), signal);
    },
  };
}

export function parseArguments(args: string): Record<string, unknown> {
  const parsed = z.record(z.string(), z.unknown()).safeParse(args.trim() === "" ? {} : parseJson(args));
  if (parsed.success) return parsed.data;
  throw new Error("The arguments are not a JSON object. Call the tool again with one that fits its schema.");
}

/** Makes `tool` keep the contract: a fault is a result, and a result is bounded and holds no key. */
export function guarded(tool: WorkerTool, secrets: Secrets): WorkerTool {
  return {
    ...tool,
    definition: secrets.hideIn(tool.definition),
    async run(args, { signal }) {
      const output = await tool
        .run(args, { signal })
        .catch((error: unknown): ToolOutput => ({ text: messageOf(error), isError: true }));
      signal.throwIfAborted();
      await secrets.learn(output.text);
      return { ...output, text: cutMiddle(secrets.hide(output.text), MAX_RESULT_CHARACTERS) };
    },
  };
}
