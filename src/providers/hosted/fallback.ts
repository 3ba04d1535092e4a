import type { Model } from "../../model/model.ts";
import { ModelError } from "../../model/model-error.ts";
import { ASSUMED, type Pricing } from "../../model/pricing.ts";
import type { HostedSettings } from "./target.ts";

/** The worker's model, which gives way for good to its `fallbackModel` once the account may not use it. */
export async function withFallback<Settings extends HostedSettings>(
  settings: Settings,
  create: (settings: Settings) => Promise<Model>,
): Promise<Model> {
  const first = await create(settings);
  if (!settings.fallbackModel) return first;
  const second = await create({ ...settings, model: settings.fallbackModel });
  let current = first;
  const [one, other] = [first.traits, second.traits];
  const windows = [one.contextTokens, other.contextTokens].filter((tokens) => tokens !== undefined);
  // A price that is known must not give way to an assumed one, which may be lower.
  const pricing =
    (one.pricing ?? other.pricing) &&
    eitherPricing(one.pricing ?? ASSUMED, other.pricing ?? ASSUMED, () => current === first);
  return {
    traits: { ...one, pricing, contextTokens: windows.length > 0 ? Math.min(...windows) : undefined },
    get lastSent() {
      return second.lastSent ?? first.lastSent;
    },
    prepare: async (signal) => current.prepare?.(signal),
    countTokens:
      first.countTokens && ((call) => current.countTokens?.(call) ?? Promise.reject(new Error("no count"))),
    async complete(call) {
      const asked = current;
      try {
        return await asked.complete(call);
      } catch (error) {
        if (asked === second || !(error instanceof ModelError) || !error.details.ofModel) throw error;
        current = second;
        const message = `"${settings.fallbackModel}" is used from now on. ${error.message}`;
        throw new ModelError("adapted", message, error.details);
      }
    },
  };
}

/** A request may be reserved before the change of model and sent after it, so its worst rate covers both. */
function eitherPricing(first: Pricing, second: Pricing, isFirst: () => boolean): Pricing {
  return {
    ...first,
    worstRate(inputTokens, writesCache) {
      const rates = [first, second].map((pricing) => pricing.worstRate(inputTokens, writesCache));
      return {
        input: Math.max(...rates.map(({ input }) => input)),
        output: Math.max(...rates.map(({ output }) => output)),
      };
    },
    cost: (usage) => (isFirst() ? first : second).cost(usage),
  };
}
