import { join } from "node:path";
import { z } from "zod";
import type { TokenUsage } from "../../model/pricing.ts";
import { type Agent, lastJsonObject, SERVER_NAME, TOOL_SECONDS } from "./agent.ts";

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
  title: "Claude Code",
  terms:
    "Anthropic's terms keep a subscription for ordinary individual use, and direct products to API keys: https://code.claude.com/docs/en/legal-and-compliance",
  description: "Claude, through the Claude Code CLI",
  vendor: "anthropic",
  setUp({ model, folder, tools }) {
    const flags = [
      "-p",
      ["--output-format", "json"],
      model ? ["--model", model] : [],
      ["--tools", ""],
      "--strict-mcp-config",
      "--restricted",
      "--no-session-persistence",
    ].flat();
    // The short system prompt replaces a long one about work on code.
    if (!tools)
      return {
        flags: [...flags, "--safe-mode", "--system-prompt", "Follow the instructions in the message."],
      };
    const config = join(folder, "mcp.json");
    const server = {
      type: "http",
      url: tools.url,
      headers: { Authorization: `Bearer ${tools.token}` },
      alwaysLoad: true,
      // Otherwise it gives up on a command that is silent for five minutes.
      timeout: TOOL_SECONDS * 1000,
    };
    // Safe mode would turn off our server too. Restricted mode skips settings, with their hooks and plugins.
    return {
      flags: [
        flags,
        "--disable-slash-commands",
        ["--mcp-config", config],
        ["--permission-mode", "dontAsk"],
        ["--allowedTools", `mcp__${SERVER_NAME}`],
      ].flat(),
      env: {
        CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1",
        CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
      },
      files: { [config]: JSON.stringify({ mcpServers: { [SERVER_NAME]: server } }) },
    };
  },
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
