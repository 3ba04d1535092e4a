import { z } from "zod";
import { missingPackage } from "../../errors.ts";
import { defineProvider } from "../../model/provider.ts";
import { withFallback } from "../hosted/fallback.ts";
import { openAiEditFormat } from "../hosted/edit-format.ts";
import { HostedModel } from "../hosted/hosted-model.ts";
import { baseUrl, hostedSettings, type Target } from "../hosted/target.ts";
import { openAiApi, openAiSettings } from "../openai/api.ts";
import { type Connect, connectOpenAi } from "../openai/client.ts";
import { knownTraits } from "../price-table.ts";
import { CLOUDS, cloudTarget } from "./cloud.ts";

const SCOPE = "https://cognitiveservices.azure.com/.default";

export const azure = defineProvider({
  settings: z.strictObject({
    ...hostedSettings,
    ...openAiSettings,
    provider: z.literal("azure"),
    baseURL: baseUrl.describe("The resource's endpoint, such as https://NAME.openai.azure.com."),
    deployment: z.string().trim().min(1).optional().describe("The deployment's name, if not the model's."),
    apiVersion: z
      .string()
      .regex(/^\d{4}-\d\d-\d\d(?:-preview)?$/, "must be a date, such as 2025-04-01-preview")
      .optional()
      .describe("A dated version of the API. By default the v1 API, which has none."),
  }),

  create: (configured, context) =>
    withFallback(configured, async (settings) => {
      // The deployment is the first model's. A fallback is deployed under its own name.
      const deployment = settings.model === configured.model ? settings.deployment : undefined;
      const target = cloudTarget(
        { ...settings, model: deployment ?? settings.model },
        context,
        CLOUDS.azure,
        settings.baseURL,
      );
      const traits = await knownTraits(settings.model, { vendor: "openai" });
      return new HostedModel(target, { ...traits, editFormat: openAiEditFormat(settings) }, async () =>
        openAiApi({ ...settings, deployment }, await connect(target, settings.apiVersion)),
      );
    }),
});

async function connect({ baseURL, key }: Target, apiVersion: string | undefined): Promise<Connect> {
  const { AzureOpenAI, OpenAI } = await import("openai");
  const root = `${baseURL.replace(/\/openai(?:\/v1)?$/, "")}/openai`;
  const apiKey = key?.value ?? (await entraTokens());
  if (!apiVersion)
    return connectOpenAi((options) => new OpenAI({ ...options, baseURL: `${root}/v1`, apiKey }));
  // An empty key keeps the client from taking one from the process.
  const auth = typeof apiKey === "string" ? { apiKey } : { apiKey: "", azureADTokenProvider: apiKey };
  return connectOpenAi((options) => new AzureOpenAI({ ...options, ...auth, baseURL: root, apiVersion }));
}

/** The function keeps a token, and fetches another before that one expires. */
async function entraTokens(): Promise<() => Promise<string>> {
  const identity = await import("@azure/identity").catch((cause: unknown) => {
    // Later versions need Node 22.
    throw missingPackage("Azure workers with no key", "@azure/identity@4.13.1", cause);
  });
  return identity.getBearerTokenProvider(new identity.DefaultAzureCredential(), SCOPE);
}
