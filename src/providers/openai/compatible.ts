import { z } from "zod";
import { knownTraits } from "../price-table.ts";
import { defineProvider } from "../../model/provider.ts";
import { isPrivateAddress } from "../../system/transport.ts";
import { isPlaceholder } from "../../text/placeholders.ts";
import { sendChat } from "./chat.ts";
import { baseUrl, hostedSettings, resolveTarget } from "../hosted/target.ts";
import { withFallback } from "../hosted/fallback.ts";
import { type HostedApi, HostedModel } from "../hosted/hosted-model.ts";
import { loadOpenAi, reasoningEffort } from "./client.ts";

/** Fields that the worker sets itself, or that would take a reply past its cap. */
const RESERVED =
  /^(?:model|messages|stream|stream_options|tools|tool_choice|response_format|n|best_of|n_predict|max_\w*tokens)$/;

export const openaiCompatible = defineProvider({
  settings: z.strictObject({
    ...hostedSettings,
    provider: z.literal("openai-compatible"),
    baseURL: baseUrl,
    reasoningEffort,
    capParameter: z
      .enum(["max_tokens", "max_completion_tokens"])
      .optional()
      .describe("The server's name for the output cap. By default max_tokens."),
    extraBody: z
      .record(z.string(), z.json())
      .superRefine((body, issues) => {
        for (const key of Object.keys(body).filter((key) => RESERVED.test(key)))
          issues.addIssue({ code: "custom", path: [key], message: "is set by the conductor. Remove it" });
      })
      .optional()
      .describe("Further fields for every request, such as a server's own switch for thinking."),
  }),

  create: (configured, context) =>
    withFallback(configured, async (settings) => {
      const target = resolveTarget(settings, context);
      const traits = await knownTraits(settings.model, { baseURL: target.baseURL });
      // Gateways such as OpenRouter pass Claude's marks on, and Claude caches nothing without them.
      const caching = traits.vendor === "anthropic" ? "claude" : undefined;
      const chat = { ...settings, capParameter: settings.capParameter ?? "max_tokens", caching } as const;
      const load = async (): Promise<HostedApi> => {
        const connect = await loadOpenAi(target);
        return {
          name: () => "Chat Completions",
          send: (call, draft, wire) => sendChat(connect(wire), chat, call, draft),
        };
      };
      const inHeaders = Object.entries(target.headers).flatMap(([name, value]) =>
        /auth|key|token/i.test(name) ? value.replace(/^\w+ /, "") : [],
      );
      const hasRealKey = [target.key?.value ?? "", ...inHeaders].some((key) => !isPlaceholder(key));
      const isBilled = hasRealKey || !isPrivateAddress(new URL(target.baseURL));
      return new HostedModel(target, { ...traits, editFormat: undefined, isBilled }, load, { counts: false });
    }),
});
