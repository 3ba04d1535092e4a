import { z } from "zod";
import type { TokenUsage } from "../../model/pricing.ts";
import { secretsPattern } from "../../system/secret-names.ts";
import { type Agent, lastJsonObject } from "./agent.ts";

const count = z.number().min(0).default(0);
const tokensShape = z.object({ prompt: count, candidates: count, cached: count, thoughts: count });
const statsShape = z.object({ models: z.record(z.string(), z.object({ tokens: tokensShape })) });
const replyShape = z.object({ response: z.string(), stats: statsShape.optional().catch(undefined) });
const failureShape = z.object({
  error: z.object({ message: z.string(), code: z.number().optional().catch(undefined) }),
});

const READING_TOOLS = ["read_file", "grep_search", "glob", "list_directory"];
/** Matched against a call's arguments as JSON. Gemini drops a rule whose pattern is over 2,048 characters long. */
const SECRETS = secretsPattern({ "/": "[/\\\\]+", "*": '[^"/]*', "**": '[^"]*' });
const READ_ONLY_POLICY = [
  rule("*", "deny", 997),
  rule(READING_TOOLS, "allow", 998),
  `${rule(READING_TOOLS, "deny", 999)}argsPattern = '["/\\\\](${SECRETS})"'\n`,
].join("\n");

function rule(tools: string | string[], decision: "allow" | "deny", priority: number): string {
  return `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = ${priority}\n`;
}

export const gemini: Agent = {
  program: "gemini",
  description: "Gemini, through the Gemini CLI",
  vendor: "google",
  caveat: "In a project, Gemini's search can show lines of secret files that Git does not ignore.",
  flags: ({ model, policyFile, project }) =>
    [
      ["-p", ""],
      ["-o", "json"],
      model ? ["-m", model] : [],
      "--skip-trust",
      ["--approval-mode", "default"],
      ["-e", "none"],
      ["--allowed-mcp-server-names", "none"],
      ["--policy", policyFile],
      project ? ["--include-directories", project] : [],
    ].flat(),
  // Its plan mode is not read-only when nobody is there to be asked. This leaves it only tools that read.
  policy: (project) => (project ? READ_ONLY_POLICY : rule("*", "deny", 999)),
  // A project's settings can name hooks to run, and its .env a key to bill or a host to send it to.
  obeys: [".gemini", ".env"],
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
