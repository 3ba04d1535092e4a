import { z } from "zod";
import type { TokenUsage } from "../../model/pricing.ts";
import { SECRET_GLOBS } from "../../system/secret-names.ts";
import { type Agent, lastJsonObject } from "./agent.ts";

const count = z.number().min(0);
const usageShape = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count.default(0),
  cache_creation_input_tokens: count.default(0),
});
const resultShape = z.object({
  type: z.literal("result"),
  subtype: z.string().optional(),
  is_error: z.boolean().optional(),
  api_error_status: z.number().nullish(),
  result: z.string().optional(),
  stop_reason: z.string().nullish(),
  num_turns: z.number().optional(),
  usage: usageShape.optional().catch(undefined),
});

export const claudeCode: Agent = {
  program: "claude",
  description: "Claude, through the Claude Code CLI",
  vendor: "anthropic",
  flags: ({ model, project }) =>
    [
      "-p",
      ["--output-format", "json"],
      model ? ["--model", model] : [],
      ["--tools", project ? "Read,Grep,Glob" : ""],
      project ? ["--permission-mode", "dontAsk"] : [],
      project ? ["--disallowedTools", SECRET_GLOBS.map((glob) => `Read(**/${glob})`).join(",")] : [],
      "--strict-mcp-config",
      "--safe-mode",
      "--restricted",
      "--no-session-persistence",
      // Replaces a long prompt about tools that it no longer has.
      ["--system-prompt", "Follow the instructions in the message."],
    ].flat(),
  // CLAUDECODE is inherited when Claude Code started us, and marks the child as part of that session.
  env: { CLAUDE_CODE_DISABLE_ATTACHMENTS: "1", CLAUDECODE: undefined },
  read({ stdout }) {
    const result = lastJsonObject(stdout, resultShape);
    if (!result) return undefined;
    // `subtype` says "success" even when the request failed.
    if (result.is_error || result.result === undefined) {
      const error = result.result ?? result.subtype ?? "no result";
      return { error, status: result.api_error_status ?? undefined };
    }
    if (result.num_turns === 0) return { error: "it took the prompt for a command and asked no model" };
    return {
      text: result.result,
      finish: FINISHES[result.stop_reason ?? ""],
      usage: result.usage && usageOf(result.usage),
    };
  },
};

const FINISHES: Record<string, "length" | "refusal"> = { max_tokens: "length", refusal: "refusal" };

function usageOf(usage: z.infer<typeof usageShape>): TokenUsage {
  return {
    inputTokens: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
    outputTokens: usage.output_tokens,
    cachedInputTokens: usage.cache_read_input_tokens,
    cacheWriteTokens: usage.cache_creation_input_tokens,
  };
}
