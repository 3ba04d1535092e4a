import type { z } from "zod";
import type { ProcessResult } from "../../system/run-process.ts";
import { parseJsonAs } from "../../text/json.ts";
import type { TokenUsage } from "../../model/pricing.ts";

/** How to drive one coding agent's CLI as a model that reads a prompt, and perhaps a project, and writes nothing. */
export interface Agent {
  readonly program: string;
  readonly description: string;
  readonly vendor: string;
  /** What it can read in a project that our own tools cannot. */
  readonly caveat?: string;
  /** The arguments that leave it no way to write, and none of the user's MCP servers. */
  flags(options: { model: string | undefined; policyFile: string; project: string | undefined }): string[];
  /** The contents of `policyFile`, for an agent that takes its rules from a file. */
  policy?(project: string | undefined): string;
  /** Files that it would obey if it started in or under their folder. It then reads the project from outside. */
  readonly obeys?: readonly string[];
  /** Laid over the environment. Undefined removes a variable. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** For an agent whose `@path` mentions can only be turned off by a backslash before the sign. */
  readonly escapesMentions?: boolean;
  /** Undefined when the output is not the agent's protocol. */
  read(output: Pick<ProcessResult, "stdout" | "stderr">): AgentReply | AgentFailure | undefined;
}

export interface AgentReply {
  text: string;
  finish?: "length" | "refusal";
  usage?: TokenUsage;
}

export interface AgentFailure {
  error: string;
  /** The HTTP status that the agent's own request got. */
  status?: number;
}

/** Each line that is JSON of this shape. Agents print warnings and other events in between. */
export function jsonLines<T>(text: string, shape: z.ZodType<T>): T[] {
  return text.split("\n").flatMap((line) => (line.startsWith("{") ? (parseJsonAs(shape, line) ?? []) : []));
}

/** The last JSON object, compact or indented, that starts at the margin. Anything may surround it. */
export function lastJsonObject<T>(text: string, shape: z.ZodType<T>): T | undefined {
  const start = `\n${text}`.lastIndexOf("\n{");
  return start < 0 ? undefined : parseJsonAs(shape, text.slice(start, text.lastIndexOf("}") + 1));
}
