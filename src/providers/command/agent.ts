import type { z } from "zod";
import type { Environment } from "../../system/environment.ts";
import type { ProcessResult } from "../../system/run-process.ts";
import { parseJsonAs } from "../../text/json.ts";
import type { TokenUsage } from "../../model/pricing.ts";

/** What an agent calls the MCP server that has the step's tools. */
export const SERVER_NAME = "project";
/** For the CLI's own limit on a tool call. Ours end it sooner. */
export const TOOL_SECONDS = 86_400;

export interface ToolAddress {
  readonly url: string;
  readonly token: string;
}

export interface Occasion {
  model: string | undefined;
  /** A private folder for this one start, and the empty one inside it in which the CLI starts. */
  folder: string;
  cwd: string;
  /** Absent with no project. */
  tools: ToolAddress | undefined;
}

export interface Setup {
  flags: string[];
  /** What the flags need in the environment. Other users can read a flag, so the token is never in one. */
  env?: Environment;
  /** Contents by path, to be written first. */
  files?: Record<string, string>;
}

/**
 * How to drive one coding agent's CLI. It runs unconfined, with its login and its network, so it is left no tool of its
 * own that touches a file: those would also send what they read with no key hidden.
 */
export interface Agent {
  readonly program: string;
  readonly title: string;
  /** What its vendor says of other programs that use its login, with a link. Shown wherever it is offered. */
  readonly terms: string;
  readonly description: string;
  readonly vendor: string;
  /** Leaves it our tools alone, and none of the user's MCP servers. */
  setUp(occasion: Occasion): Setup;
  /** Laid over the environment, whatever the flags. Undefined removes a variable. */
  readonly env?: Environment;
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
