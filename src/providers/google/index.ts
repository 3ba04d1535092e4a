import { z } from "zod";
import { knownTraits } from "../price-table.ts";
import { defineProvider } from "../../model/provider.ts";
import { hostedSettings, resolveTarget } from "../hosted/target.ts";
import { withFallback } from "../hosted/fallback.ts";
import { HostedModel } from "../hosted/hosted-model.ts";
import { VENDORS } from "../hosted/vendors.ts";

export const google = defineProvider({
  settings: z.strictObject({
    ...hostedSettings,
    provider: z.literal("google"),
    reasoningEffort: z
      .enum(["minimal", "low", "medium", "high", "xhigh"])
      .optional()
      .describe("The thinking level. A thinkingBudget goes before it."),
    thinkingBudget: z
      .int()
      .min(0)
      .optional()
      .describe(
        "Tokens for thinking, out of the output cap. 0 turns thinking off, or down to low from Gemini 4 on.",
      ),
    apiVersion: z.enum(["v1", "v1beta", "v1alpha"]).optional().describe("By default v1."),
  }),

  create: (configured, context) =>
    withFallback(configured, async (settings) => {
      const target = resolveTarget(settings, context, VENDORS.google);
      const traits = await knownTraits(settings.model, { vendor: "google", baseURL: target.baseURL });
      return new HostedModel(target, traits, async () => {
        const { geminiApi, geminiClient } = await import("./gemini.ts");
        return geminiApi(settings, geminiClient(target, settings.apiVersion));
      });
    }),
});
