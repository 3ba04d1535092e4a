import { inspect } from "node:util";
import { z } from "zod";
import { ConductorError } from "../errors.ts";
import { untilAborted } from "../system/abort.ts";
import { parseArguments } from "../tools/define-tool.ts";
import type { WorkerTool } from "../tools/tool.ts";
import { type Schema, schemaOption, shapeOf, type ValueOf } from "./schema.ts";
import { inToolSpan } from "./spans.ts";

/** A function of yours, which the worker of any step may call. */
export interface Tool<Parameters extends Schema = Schema> {
  name: string;
  description?: string;
  /** The object that it takes. A call that does not fit is not run, and the worker is told why. */
  parameters?: Parameters;
  /** Returns text, or anything that JSON can hold. If it throws, the worker is told the message. */
  run(args: ValueOf<Parameters>, options: { signal: AbortSignal }): unknown;
}

/** Returns `definition`, and gives the arguments of its `run` their type. */
export function tool<Parameters extends Schema>(definition: Tool<Parameters>): Tool<Parameters> {
  return definition;
}

const toolFields = z.strictObject({
  name: z
    .string()
    .regex(/^[A-Za-z_][\w-]{0,63}$/, "must be up to 64 letters, digits, _ and -, and start with a letter."),
  description: z.string().optional(),
  parameters: schemaOption.optional(),
  run: z.custom<Tool["run"]>((value) => typeof value === "function", "must be a function."),
});

export const toolsOption = z
  .array(toolFields)
  .refine((tools) => new Set(tools.map(({ name }) => name)).size === tools.length, "two have the same name.");

export function workerToolOf(own: Tool): WorkerTool {
  const { name, description, parameters = { type: "object", properties: {} } } = own;
  const shape = shapeOf(parameters, `The parameters of the tool ${name}`);
  if (shape.json.type !== "object")
    throw new ConductorError("invalid_input", `The parameters of the tool ${name} must describe an object.`);
  return {
    definition: { name, description, parameters: shape.json },
    async run(args, { signal }) {
      const parsed = await shape.parse(parseArguments(args));
      if ("fault" in parsed) return { text: `The arguments do not fit. ${parsed.fault}`, isError: true };
      const running = inToolSpan(signal, name, args, () => own.run(parsed.value, { signal }));
      return { text: textOf(await untilAborted(Promise.resolve(running), signal)) || "[No output.]" };
    },
  };
}

/** It never throws: the tool has had its effect, and an error would have the worker call it again. */
function textOf(returned: unknown): string | undefined {
  if (typeof returned === "string") return returned;
  try {
    return JSON.stringify(returned, (_key, value: unknown) =>
      value instanceof Map || value instanceof Set
        ? [...value]
        : typeof value === "bigint"
          ? String(value)
          : value,
    );
  } catch {
    return inspect(returned);
  }
}
