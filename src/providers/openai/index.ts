import { z } from "zod";
import { knownTraits } from "../price-table.ts";
import { defineProvider } from "../../model/provider.ts";
import { hostedSettings, resolveTarget } from "../hosted/target.ts";
import { openAiEditFormat } from "../hosted/edit-format.ts";
import { withFallback } from "../hosted/fallback.ts";
import { HostedModel } from "../hosted/hosted-model.ts";
import { loadOpenAi } from "./client.ts";
import { openAiApi, openAiSettings } from "./api.ts";
import { VENDORS } from "../hosted/vendors.ts";

export const openai = defineProvider({
  settings: z.strictObject({
    ...hostedSettings,
    provider: z.literal("openai"),
    ...openAiSettings,
  }),

  create: (configured, context) =>
    withFallback(configured, async (settings) => {
      const target = resolveTarget(settings, context, VENDORS.openai);
      const known = await knownTraits(settings.model, { vendor: "openai", baseURL: target.baseURL });
      const traits = { ...known, editFormat: openAiEditFormat(settings) };
      return new HostedModel(target, traits, async () => openAiApi(settings, await loadOpenAi(target)));
    }),
});
