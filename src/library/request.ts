// What only a program can ask for, turned into what the engine takes from every entry point.
import { z } from "zod";
import { MAX_TASK_LENGTH } from "../config/limits.ts";
import type { Task, Turn } from "../domain/task.ts";
import type { Caller } from "../engine/material.ts";
import type { OwnParts, TaskOptions } from "../engine/request.ts";
import { ConductorError } from "../errors.ts";
import { countOf } from "../text/format.ts";
import { validate } from "../text/validate.ts";
import { type Schema, schemaOption, type Shape, shapeOf } from "./schema.ts";
import { type Tool, toolsOption, workerToolOf } from "./tools.ts";

const LONGEST_METADATA = 65_536;

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

/** A file from memory. It is read as one on disk is, so it may be a PDF or an image. */
export interface FileContent {
  name: string;
  content: string | Uint8Array;
}

/** They cannot be stored with a run, so they are passed again to resume it. */
export interface CodeOptions<Given extends Schema = Schema> {
  tools?: readonly Tool[];
  /** The answer must be JSON of this shape, and the result has it as `object`. */
  schema?: Given;
}

export interface LibraryOptions<Given extends Schema = Schema>
  extends Omit<TaskOptions, "files">,
    CodeOptions<Given> {
  /** Files, folders, globs and images to attach, or files from memory. */
  files?: (string | FileContent)[];
  /** The conversation before the task, oldest first. */
  messages?: readonly Message[];
  /** Any JSON of yours. It is stored with the run, and sent to no model. */
  metadata?: object;
}

const codeOptions = z.object({ tools: toolsOption.optional(), schema: schemaOption.optional() });
const inMemory = z.strictObject({
  name: z.string().min(1).max(1000),
  content: z.union([z.string(), z.instanceof(Uint8Array)], "must be a string or a Uint8Array."),
});
const dataOptions = z.object({
  files: z.array(z.unknown()).optional(),
  messages: z
    .array(z.object({ role: z.enum(["system", "user", "assistant"]), content: z.string() }))
    .refine(
      (messages) => messages.reduce((sum, { content }) => sum + content.length, 0) <= MAX_TASK_LENGTH,
      `are longer than the limit of ${countOf(MAX_TASK_LENGTH, "character")}.`,
    )
    .optional(),
  metadata: z
    .record(
      z.string(),
      z.custom(
        (value) => z.json().optional().safeParse(value).success,
        "must be JSON: give a date as text, say.",
      ),
    )
    .refine(
      (metadata) => JSON.stringify(metadata).length <= LONGEST_METADATA,
      "is larger than 64 KiB as JSON.",
    )
    .optional(),
});

export interface Program {
  own: OwnParts;
  shape?: Shape;
  /** What the schema made of each value that it has accepted, by that value's JSON. */
  accepted: Map<string, unknown>;
}

export function programOf({ tools, schema }: CodeOptions): Program {
  validate(codeOptions, { tools, schema }, "invalid_input");
  const shape = schema && shapeOf(schema, "schema");
  const accepted = new Map<string, unknown>();
  const refine =
    shape &&
    (async (value: unknown) => {
      const json = JSON.stringify(value);
      if (accepted.has(json)) return undefined;
      const parsed = await shape.parse(value);
      if ("fault" in parsed) return parsed.fault;
      accepted.set(json, parsed.value);
      return undefined;
    });
  return { own: { tools: tools?.length ? tools.map(workerToolOf) : undefined, refine }, shape, accepted };
}

export async function requestOf(
  text: string,
  { tools, schema, files, messages, metadata, ...options }: LibraryOptions,
): Promise<{ task: Task; options: TaskOptions; caller: Caller; program: Program }> {
  const data = validate(dataOptions, { files, messages, metadata }, "invalid_input");
  if (messages?.some(({ role }) => role !== "system") && options.continue !== undefined)
    throw new ConductorError(
      "invalid_input",
      '"continue" brings its own conversation, so "messages" may hold only system messages.',
    );
  const program = programOf({ tools, schema });
  const { own, shape } = program;
  const task = {
    text,
    ...conversationOf(data.messages ?? []),
    ...(await attachmentsOf(files ?? [])),
    ...(shape && { output: { json: { schema: shape.json } } }),
  };
  const paths = files?.filter((file) => typeof file === "string");
  return { task, options: { ...options, files: paths }, caller: { own, metadata: data.metadata }, program };
}

function conversationOf(messages: readonly Message[]): Pick<Task, "instructions" | "history"> {
  const system = messages.filter(({ role }) => role === "system").map(({ content }) => content);
  const history = messages.flatMap(({ role, content }): Turn[] =>
    role === "system" ? [] : [{ role, text: content }],
  );
  return {
    ...(system.length > 0 && { instructions: system.join("\n\n") }),
    ...(history.length > 0 && { history }),
  };
}

async function attachmentsOf(
  given: readonly (string | FileContent)[],
): Promise<Pick<Task, "files" | "images">> {
  if (given.every((file) => typeof file === "string")) return {};
  const { attachmentFrom } = await import("../files/collection.ts");
  const attached: Required<Pick<Task, "files" | "images">> = { files: [], images: [] };
  const names = new Set(given.filter((file) => typeof file === "string"));
  for (const [index, file] of given.entries()) {
    if (typeof file === "string") continue;
    const { name, content } = validate(inMemory, file, "invalid_input", (keys) =>
      [`files[${index}]`, ...keys].join("."),
    );
    const refuse = (why: string): ConductorError =>
      new ConductorError("invalid_input", `Cannot attach ${name}: ${why}`);
    if (names.has(name)) throw refuse("another file has that name. Rename one.");
    names.add(name);
    const attachment = await attachmentFrom(name, Buffer.from(content));
    if ("reason" in attachment) throw refuse(`${attachment.reason}. ${attachment.fix}`);
    if ("text" in attachment) attached.files.push(attachment);
    else attached.images.push(attachment);
  }
  return attached;
}
