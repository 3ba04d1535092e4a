import type { ModelInfo, ModelPrice } from "@pydantic/genai-prices";
import type { ModelTraits } from "../model/model.ts";
import { costAt, FREE, type Price, type Pricing } from "../model/pricing.ts";
import { isLoopback } from "../system/transport.ts";
import type { Vendor } from "./hosted/vendors.ts";
import { recentModel } from "./recent-models.ts";

export interface ModelSource {
  /** Whose API is spoken. Its list prices apply when the table does not know the host. */
  vendor?: Vendor;
  baseURL?: string;
  /** What a cloud charges, as a multiple of the list price. */
  markup?: number;
}

/** What the table lacks. The first match counts, and a cap is given only where it is under the largest that is sent. */
const FAMILIES: readonly (readonly [RegExp, ModelTraits])[] = [
  [/^gpt-3\.5|^gpt-4(?:-\d+(?:-preview)?)?$/, { vision: false, maxOutputTokens: 4096 }],
  [
    /^gpt-4-turbo|^gpt-4o-2024-05-13|^claude-3-(?:haiku|sonnet|opus)/,
    { vision: true, maxOutputTokens: 4096 },
  ],
  [/^(?:chat)?gpt-4o|^gpt-5.*-chat/, { vision: true, maxOutputTokens: 16_384 }],
  [/^o1-(?:mini|preview)/, { vision: false, tools: false }],
  [/^o3-mini|^gpt-oss/, { vision: false }],
  [/^claude-3[.-]5|^gemini-(?:1\.5|2\.0)/, { vision: true, maxOutputTokens: 8192 }],
  [/^gpt-4\.1|^claude-opus-4(?:[.-][01](?!\d)|-20|$)/, { vision: true, maxOutputTokens: 32_000 }],
  [
    /^claude-(?:3[.-]7|[a-z]+-4(?:[.-][0-5](?!\d)|-20|$))|^gemini-[23]/,
    { vision: true, maxOutputTokens: 64_000 },
  ],
  [/^o\d/, { vision: true, maxOutputTokens: 100_000 }],
  [/^(?:gpt-\d|claude-|gemini-)/, { vision: true }],
];

const MAKERS: Record<string, RegExp> = {
  openai: /^(?:(?:chat)?gpt-|o\d)/,
  anthropic: /^claude/,
  google: /^gem(?:ini|ma)/,
  meta: /^(?:meta-)?llama/,
  mistral: /^(?:mis|mix|code|dev|magis|minis)tral/,
  alibaba: /^qw(?:en|q)/,
  deepseek: /^deepseek/,
  xai: /^grok/,
  moonshot: /^kimi/,
  zhipu: /^glm/,
};

/** By listed window. OpenAI keeps 128,000 tokens of it for output, however little is asked for. */
const OPENAI_INPUT_LIMITS: Record<number, number> = { 1_050_000: 922_000 };

/** Charges that no price per input or output token can bound. */
const OTHER_CHARGES = ["requests_kcount", "output_reasoning_mtok", "output_citation_mtok"];

/** What is known of a model without asking its server. Whatever is unknown is left out. */
export async function knownTraits(model: string, source: ModelSource): Promise<ModelTraits> {
  const { vendor, baseURL } = source;
  const id = model.replace(/^models\//, "");
  const name = id.slice(id.lastIndexOf("/") + 1).toLowerCase();
  const maker = Object.keys(MAKERS).find((known) => MAKERS[known]?.test(name)) ?? vendor;
  // A vendor's API serves its models under other names too, as fine-tunes and deployments, and nearly all see.
  const family = FAMILIES.find(([pattern]) => pattern.test(name))?.[1] ?? (vendor && { vision: true });
  const traits = { ...family, ...(maker && { vendor: maker }) };
  // A server on this machine may be free, or a gateway to one that is not.
  if (!vendor && (!baseURL || isLoopback(new URL(baseURL)))) return traits;

  const table = await import("@pydantic/genai-prices");
  const providerId = (baseURL && table.findProvider({ providerApiUrl: baseURL })?.id) || vendor;
  if (!providerId) return traits;
  // The package would price some recent models as their forerunners, whose names begin alike.
  const recent = recentModel(name.replace(/^(claude-\w+-\d)\./, "$1-"));
  const entry = recent ?? table.calcPrice({}, id, { providerId })?.model;
  if (!entry) return traits;
  const current = (): ModelPrice =>
    recent?.prices ?? table.calcPrice({}, id, { providerId })?.model_price ?? {};
  const pricing = id.endsWith(":free") ? FREE : pricingOf(current, pricesFromNowOn(entry), source);
  const window = entry.context_window;
  const inputLimit = maker === "openai" && window ? OPENAI_INPUT_LIMITS[window] : undefined;
  return { ...traits, contextTokens: inputLimit ?? window, pricing };
}

function pricingOf(
  current: () => ModelPrice,
  possible: readonly ModelPrice[],
  { vendor, markup = 1 }: ModelSource,
): Pricing | undefined {
  const now = current();
  if (now.input_mtok === undefined || now.output_mtok === undefined) return undefined;
  if (OTHER_CHARGES.some((charge) => now[charge])) return undefined;
  const priceAt = (prices: ModelPrice, inputTokens: number): Price => {
    const rate = (key: string): number | undefined => ratesUpTo(prices[key], inputTokens, markup).at(-1);
    const [input = 0, output = 0] = [rate("input_mtok"), rate("output_mtok")];
    return { input, output, cachedInput: rate("cache_read_mtok"), cacheWrite: rate("cache_write_mtok") };
  };
  const worstRate = (inputTokens: number, writesCache: boolean): Price => {
    const highest = (...keys: string[]): number =>
      Math.max(
        ...possible.flatMap((prices) => keys.flatMap((key) => ratesUpTo(prices[key], inputTokens, markup))),
      );
    // Only a vendor's own API can be told to write nothing.
    const writes = writesCache || !vendor ? ["cache_write_mtok"] : [];
    return { input: highest("input_mtok", "cache_read_mtok", ...writes), output: highest("output_mtok") };
  };
  // Stored experiments and checkpoints hold a digest of these three, so a fourth would keep them from resuming.
  const { input, output, cachedInput } = priceAt(now, 0);
  return {
    listed: { input, output, cachedInput },
    worstRate,
    cost: (usage) => costAt(priceAt(current(), usage.inputTokens), usage),
  };
}

/** The base rate, and then that of each tier which a prompt of this length reaches. A tier prices the whole request. */
function ratesUpTo(price: ModelPrice[string], inputTokens: number, markup: number): number[] {
  if (price === undefined) return [];
  // People read these, so 4 with a markup must not become 4.4000000000000004.
  const raised = (rate: number): number => (markup === 1 ? rate : Number((rate * markup).toPrecision(12)));
  if (typeof price === "number") return [raised(price)];
  const reached = price.tiers.filter(({ start }) => inputTokens > start).map((tier) => tier.price);
  return [price.base, ...reached].map(raised);
}

/** Prices change with the date and the hour, and a server may run through such a change. */
function pricesFromNowOn({ prices }: Pick<ModelInfo, "prices">): ModelPrice[] {
  if (!Array.isArray(prices)) return [prices];
  const latestChange = prices.findLastIndex(
    ({ constraint }) => constraint?.type === "start_date" && Date.parse(constraint.start_date) <= Date.now(),
  );
  return prices.slice(Math.max(latestChange, 0)).map((conditional) => conditional.prices);
}
