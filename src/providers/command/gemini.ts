import { join } from "node:path";
import { z } from "zod";
import type { TokenUsage } from "../../model/pricing.ts";
import { type Agent, lastJsonObject, SERVER_NAME, TOOL_SECONDS } from "./agent.ts";

const count = z.number().min(0).default(0);
const tokensShape = z.object({ prompt: count, candidates: count, cached: count, thoughts: count });
const statsShape = z.object({ models: z.record(z.string(), z.object({ tokens: tokensShape })) });
const replyShape = z.object({ response: z.string(), stats: statsShape.optional().catch(undefined) });
const failureShape = z.object({
  error: z.object({ message: z.string(), code: z.number().optional().catch(undefined) }),
});

/** Its plan mode is not read-only when nobody is there to be asked, so a policy takes its tools away. */
const DENY_ALL = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 998\n';
const ALLOW_OURS = `[[rule]]\ntoolName = "*"\nmcpName = "${SERVER_NAME}"\ndecision = "allow"\npriority = 999\n`;

export const gemini: Agent = {
  program: "gemini",
  title: "Gemini CLI",
  terms:
    "Google's terms forbid other software to use this CLI's login, on pain of losing the account, so give it an API key: https://github.com/google-gemini/gemini-cli/blob/main/docs/resources/tos-privacy.md",
  description: "Gemini, through the Gemini CLI",
  vendor: "google",
  setUp({ model, folder, cwd, tools }) {
    const policy = join(folder, "policy.toml");
    const flags = [
      ["-p", ""],
      ["-o", "json"],
      model ? ["-m", model] : [],
      "--skip-trust",
      ["--approval-mode", "default"],
      ["-e", "none"],
      ["--allowed-mcp-server-names", tools ? SERVER_NAME : "none"],
      ["--policy", policy],
    ].flat();
    if (!tools) return { flags, files: { [policy]: DENY_ALL } };
    const server = {
      httpUrl: tools.url,
      headers: { Authorization: `Bearer ${tools.token}` },
      timeout: TOOL_SECONDS * 1000,
    };
    const settings = {
      mcpServers: { [SERVER_NAME]: server },
      // A tool of its own that is merely denied takes ours of the same name with it.
      tools: { core: [] },
      // Any user can put a .env in the temporary folder above.
      advanced: { ignoreLocalEnv: true },
    };
    return {
      flags,
      // It has read its settings before it looks at --skip-trust.
      env: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
      files: {
        [policy]: `${DENY_ALL}\n${ALLOW_OURS}`,
        [join(cwd, ".gemini", "settings.json")]: JSON.stringify(settings),
      },
    };
  },
  // An empty working folder is not enough: mentions also reach the folders that the user's settings add.
  escapesMentions: true,
  read({ stdout, stderr }) {
    const reply = lastJsonObject(stdout, replyShape);
    const failure =
      lastJsonObject(stdout, failureShape) ?? (reply ? undefined : lastJsonObject(stderr, failureShape));
    if (failure) return { error: failure.error.message, status: failure.error.code };
    return reply && { text: reply.response, usage: reply.stats && usageOf(reply.stats) };
  },
};

/** It may ask a second model which model to use, so there can be several. */
function usageOf({ models }: z.infer<typeof statsShape>): TokenUsage {
  const total = (kind: keyof z.infer<typeof tokensShape>): number =>
    Object.values(models).reduce((sum, { tokens }) => sum + tokens[kind], 0);
  return {
    inputTokens: total("prompt"),
    outputTokens: total("candidates") + total("thoughts"),
    cachedInputTokens: total("cached"),
    reasoningTokens: total("thoughts"),
  };
}
