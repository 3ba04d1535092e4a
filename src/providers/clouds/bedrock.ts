import { z } from "zod";
import { missingPackage } from "../../errors.ts";
import { defineProvider, type ProviderContext } from "../../model/provider.ts";
import { sourceOf, variableValue } from "../../system/key-sources.ts";
import { claudeThinking } from "../anthropic/index.ts";
import { withFallback } from "../hosted/fallback.ts";
import { HostedModel } from "../hosted/hosted-model.ts";
import { isolated } from "../hosted/sdk.ts";
import { hostedSettings } from "../hosted/target.ts";
import { knownTraits } from "../price-table.ts";
import { CLOUDS, cloudTarget, REGIONAL_MARKUP, regionName } from "./cloud.ts";

/** A model's id or an inference profile's, alone or at the end of an ARN: the area, and Anthropic's own name. */
const CLAUDE_ID = /(?:^|\/)(?:([a-z-]+)\.)?anthropic\.(.+?)(?:-v\d+(?::\d+)?)?$/;

/** Opus 4.6 and earlier, which Bedrock serves under its own version of the API alone. */
const OLDER_CLAUDE = /claude(?:$|-(?:instant|v\d|3|[a-z]+-4(?:-[0-6])?(?:-\d{8})?$))/;
const OLDER_VERSION = "bedrock-2023-05-31";

export const bedrock = defineProvider({
  settings: z.strictObject({
    ...hostedSettings,
    ...claudeThinking,
    provider: z.literal("bedrock"),
    region: regionName.describe("The AWS region, such as us-east-1."),
  }),

  create: (configured, context) =>
    withFallback(configured, async (settings) => {
      const { model, region } = settings;
      const usualURL = `https://bedrock-runtime.${region}.amazonaws.com`;
      const target = cloudTarget(settings, context, CLOUDS.bedrock, usualURL);
      const [, area, name = model] = CLAUDE_ID.exec(model) ?? [];
      const markup = area === "global" ? 1 : REGIONAL_MARKUP;
      const traits = await knownTraits(name, { vendor: "anthropic", markup });
      const keys = target.key ? undefined : accessKeys(context);
      return new HostedModel(target, traits, async () => {
        const { AnthropicBedrock } = await import("@anthropic-ai/bedrock-sdk").catch((cause: unknown) => {
          throw missingPackage("Bedrock workers", "@anthropic-ai/bedrock-sdk@1", cause);
        });
        const { MESSAGES_OPTIONS, messagesApi } = await import("../anthropic/messages.ts");
        const apiKey = target.key?.value ?? null;
        // The client moves this header into the body, before the worker's own headers are added.
        const version =
          new Headers(target.headers).get("anthropic-version") ?? (OLDER_CLAUDE.test(name) && OLDER_VERSION);
        const defaultHeaders = version ? { "anthropic-version": version } : undefined;
        const options = {
          ...MESSAGES_OPTIONS,
          baseURL: target.baseURL,
          awsRegion: region,
          apiKey,
          defaultHeaders,
        };
        // With no key of either kind, the client follows AWS's chain of credentials and renews what it gets.
        const client = isolated(() =>
          keys ? new AnthropicBedrock({ ...options, ...keys }) : new AnthropicBedrock(options),
        );
        return messagesApi(settings, client);
      });
    }),
});

/** AWS's chain would find these in the process, but not among the keys that `install` saved. */
function accessKeys(
  context: ProviderContext,
): { awsAccessKey: string; awsSecretKey: string; awsSessionToken: string | undefined } | undefined {
  const source = sourceOf(context.env, "AWS_SECRET_ACCESS_KEY");
  const awsAccessKey = variableValue(source, "AWS_ACCESS_KEY_ID");
  if (!awsAccessKey || !variableValue(source, "AWS_SECRET_ACCESS_KEY")) return undefined;
  const awsSecretKey = context.readKey("AWS_SECRET_ACCESS_KEY");
  return { awsAccessKey, awsSecretKey, awsSessionToken: variableValue(source, "AWS_SESSION_TOKEN") };
}
