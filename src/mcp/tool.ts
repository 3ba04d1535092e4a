import type {
  CallToolResult,
  InputRequiredResult,
  ServerContext,
  ToolAnnotations,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { EFFORTS, STRATEGIES } from "../domain/spec.ts";
import { parseJson } from "../text/json.ts";
import { validate } from "../text/validate.ts";
import type { Client } from "./client.ts";
import type { Service } from "./service.ts";

/** The shortest timeout of a common client is 60 seconds. */
const DEFAULT_WAIT_SECONDS = 45;
/** A protocol cancellation may be only a client's timeout, so the work goes on this long in case it comes back. */
export const GRACE_MS = 15_000;

/** One request to a tool. */
export interface Call {
  service: Service;
  request: ServerContext["mcpReq"];
  /** On the clock of `performance.now()`. */
  receivedAt: number;
  client: Client;
}

export interface McpTool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  output: z.ZodObject;
  annotations: ToolAnnotations;
  /** It starts a run, which a host with MCP Apps draws once and then follows. */
  showsRun?: boolean;
  /** Imports what it needs when it is called, so that listing the tools stays quick. */
  answer(input: z.output<Input>, call: Call): Promise<CallToolResult | InputRequiredResult>;
}

export function defineTool<Input extends z.ZodObject>(tool: McpTool<Input>): McpTool {
  return tool;
}

export const taskFields = {
  task: z.string().describe("The whole task. Workers see nothing of your conversation."),
  files: z
    .array(z.string())
    .optional()
    .describe("Paths of files, folders, globs or images to attach, best absolute. Do not paste them."),
  project: z
    .string()
    .optional()
    .describe("A folder that workers may explore and patch. Its usual tests are run."),
  diff: z.string().optional().describe("A git revision, such as HEAD, or A..B. Attaches the changes."),
  check: z
    .string()
    .optional()
    .describe("What must pass: a test command to run in project, or a name from list_workers."),
  protect: z
    .array(
      z
        .string()
        .refine(
          (rule) => rule !== "none" && !rule.startsWith("!"),
          "can only add to what is protected. To lift that, the user runs conductor solve with --protect",
        ),
    )
    .optional()
    .describe("Globs that a patch may not change."),
  strategy: z
    .enum(STRATEGIES)
    .optional()
    .describe(
      "search: with a check. aggregate: open-ended work. cascade: short answers. review: checked findings. divide: large files.",
    ),
  effort: z.enum(EFFORTS).optional().describe("More effort allows more thinking, nesting and review."),
  workers: z
    .array(z.string())
    .overwrite((names) => names.flatMap((name) => name.split(",")).map((name) => name.trim()))
    .optional()
    .describe("Use only these names or tags."),
};

export const runId = z.string().describe("The run's id.");

export const waitSeconds = z
  .number()
  .min(0)
  .optional()
  .describe(`Default ${DEFAULT_WAIT_SECONDS}. Keep it under your call timeout.`);

/** When a call must return. Loading the config and reading files count, as they do for the client's timeout. */
export function deadlineOf({ receivedAt }: Call, seconds = DEFAULT_WAIT_SECONDS): number {
  return receivedAt + seconds * 1000;
}

export function parseInput({ input }: McpTool, given: unknown): Record<string, unknown> {
  const meant = Object.entries(given ?? {}).flatMap(([name, sent]) => {
    const field: unknown = input.shape[name];
    const isOptional = field instanceof z.ZodOptional;
    const value = typeof sent === "string" ? fromText(sent, isOptional ? field.unwrap() : field) : sent;
    return isOptional && isBlank(value) ? [] : [[name, value]];
  });
  return validate(input, Object.fromEntries(meant), "invalid_input");
}

/** Models that must fill in every field send one of these for a field that they mean to leave out. */
function isBlank(value: unknown): boolean {
  return value === null || value === "" || (Array.isArray(value) && value.length === 0);
}

/** Some clients send every argument as text: as its JSON, as Python prints it, or a list's only item bare. */
function fromText(text: string, field: unknown): unknown {
  if (field instanceof z.ZodString) return text;
  const word = text.trim().toLowerCase();
  if (word === "" || word === "null" || text === "None") return null;
  if (field instanceof z.ZodEnum) return word;
  if (field instanceof z.ZodNumber) return Number.isFinite(Number(word)) ? Number(word) : text;
  if (field instanceof z.ZodBoolean) return parseJson(word) ?? text;
  if (!(field instanceof z.ZodArray)) return text;
  const json = parseJson(text) ?? parseJson(text.replaceAll("'", '"'));
  return Array.isArray(json) ? json : [typeof json === "string" ? json : text];
}
