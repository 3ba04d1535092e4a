import { z } from "zod";
import type { TokenUsage } from "../../model/pricing.ts";
import { type Agent, jsonLines, SERVER_NAME, TOOL_SECONDS, type ToolAddress } from "./agent.ts";

const count = z.number().min(0);
const usageShape = z.object({
  input_tokens: count,
  output_tokens: count,
  cached_input_tokens: count.default(0),
  cache_write_input_tokens: count.default(0),
  reasoning_output_tokens: count.default(0),
});
const eventShape = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("item.completed"),
    item: z.object({ type: z.literal("agent_message"), text: z.string() }),
  }),
  z.object({ type: z.literal("turn.completed"), usage: usageShape.optional().catch(undefined) }),
  z.object({ type: z.literal("turn.failed"), error: z.object({ message: z.string() }) }),
  z.object({ type: z.literal("error"), message: z.string() }),
]);

/** Between us and Codex alone: it is no setting. */
const TOKEN_VARIABLE = "PROJECT_TOOLS_TOKEN";

export const codex: Agent = {
  program: "codex",
  title: "Codex",
  terms:
    "OpenAI advises an API key, not a ChatGPT login, for programmatic use: https://learn.chatgpt.com/docs/auth",
  description: "OpenAI's model, through the Codex CLI",
  vendor: "openai",
  setUp: ({ model, tools }) => ({
    flags: [
      "exec",
      "--json",
      model ? ["-m", model] : [],
      ["--sandbox", "read-only"],
      "--skip-git-repo-check",
      "--ephemeral",
      "--ignore-user-config",
      "--ignore-rules",
      ["--disable", "apps"],
      ["--disable", "plugins"],
      ["--disable", "shell_tool"],
      ["--disable", "view_image"],
      ["-c", "web_search=disabled"],
      ["-c", "agents.enabled=false"],
      tools ? serverFlags(tools) : [],
      "-",
    ].flat(),
    // No flag removes its apply_patch, whose errors tell whether any file of the user's holds a given line. This does.
    env: { CODEX_EXEC_SERVER_URL: "none", [TOKEN_VARIABLE]: tools?.token },
  }),
  read({ stdout }) {
    let text = "";
    let error: string | undefined;
    for (const event of jsonLines(stdout, eventShape)) {
      if (event.type === "turn.completed") return { text, usage: event.usage && usageOf(event.usage) };
      if (event.type === "item.completed") text = event.item.text;
      // An "error" event may be only a notice that it is reconnecting.
      else error = event.type === "error" ? event.message : event.error.message;
    }
    if (error === undefined) return undefined;
    const status = /\bstatus:? (\d{3})\b/.exec(error)?.[1];
    return { error, status: status === undefined ? undefined : Number(status) };
  },
};

function serverFlags({ url }: ToolAddress): string[] {
  return Object.entries({
    url,
    bearer_token_env_var: TOKEN_VARIABLE,
    required: true,
    default_tools_approval_mode: "approve",
    tool_timeout_sec: TOOL_SECONDS,
    // Otherwise the model sees them only after it has searched for them.
    omit_tools_from: ["deferred"],
  }).flatMap(([key, value]) => ["-c", `mcp_servers.${SERVER_NAME}.${key}=${JSON.stringify(value)}`]);
}

function usageOf(usage: z.infer<typeof usageShape>): TokenUsage {
  return {
    inputTokens: usage.input_tokens,
    outputTokens: usage.output_tokens,
    cachedInputTokens: usage.cached_input_tokens,
    cacheWriteTokens: usage.cache_write_input_tokens,
    reasoningTokens: usage.reasoning_output_tokens,
  };
}
