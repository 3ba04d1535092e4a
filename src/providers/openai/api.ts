import { z } from "zod";
import type { HostedApi } from "../hosted/hosted-model.ts";
import type { AdaptedCall } from "../hosted/quirks.ts";
import { startsWithResponses } from "../hosted/vendors.ts";
import { sendChat } from "./chat.ts";
import { type Connect, type OpenAiSettings, reasoningEffort } from "./client.ts";
import { countTokens, sendResponses } from "./responses.ts";

/** The config keys of OpenAI's models, at OpenAI or at Azure. */
export const openAiSettings = {
  reasoningEffort,
  api: z
    .enum(["chat", "responses"])
    .optional()
    .describe(
      "By default the Responses API for GPT-5.6 and later and for Codex models, and else Chat Completions.",
    ),
};

export function openAiApi(
  settings: OpenAiSettings & { api?: "chat" | "responses" },
  connect: Connect,
): HostedApi {
  const chat = { ...settings, capParameter: "max_completion_tokens", caching: "openai" } as const;
  // Each API gives way to the other once at most, and Responses not at all where the config names it.
  const usesChat = (draft: AdaptedCall): boolean =>
    startsWithResponses(settings)
      ? !settings.api && !draft.use("the Responses API")
      : draft.use("Chat Completions");
  return {
    name: (draft) => (usesChat(draft) ? "Chat Completions" : "Responses"),
    send: (call, draft, wire) =>
      usesChat(draft)
        ? sendChat(connect(wire), chat, call, draft)
        : sendResponses(connect(wire), settings, call, draft),
    // Only the Responses API counts. The same conversation differs by a few tokens of framing in Chat Completions.
    count: (call, draft, wire) => countTokens(connect(wire), settings, call, draft),
  };
}
