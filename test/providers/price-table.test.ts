import { calcPrice } from "@pydantic/genai-prices";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FREE } from "../../src/model/pricing.ts";
import { knownTraits } from "../../src/providers/price-table.ts";

const pricingOf = async (...source: Parameters<typeof knownTraits>) => (await knownTraits(...source)).pricing;
const OPENROUTER = { baseURL: "https://openrouter.ai/api/v1" };

test("a listed model has its prices, its window and its cap, behind a gateway too", async () => {
  expect(await knownTraits("gpt-4o", { vendor: "openai", baseURL: "http://127.0.0.1/v1" })).toMatchObject({
    pricing: { listed: { input: 2.5, output: 10, cachedInput: 1.25 } },
    contextTokens: 128_000,
    maxOutputTokens: 16_384,
    vision: true,
  });
  const listed = (await pricingOf("claude-opus-5-5", { vendor: "anthropic" }))?.listed;
  expect(JSON.stringify(listed)).toBe('{"input":4,"output":20,"cachedInput":0.2}');
});

test("cache reads, cache writes and long prompts have their own rates", async () => {
  const pricing = await pricingOf("claude-sonnet-4-5", { vendor: "anthropic" });
  const usage = { inputTokens: 10_000, cachedInputTokens: 6000, cacheWriteTokens: 3000, outputTokens: 1000 };
  expect(pricing?.cost(usage)).toBeCloseTo((1000 * 3 + 6000 * 0.3 + 3000 * 3.75 + 1000 * 15) / 1e6, 10);
  expect(pricing?.cost({ inputTokens: 300_000, outputTokens: 1000 })).toBeCloseTo(0.3 * 6 + 0.001 * 22.5, 10);
});

test("the worst rate follows the prompt's length, and is the write rate only where a write can happen", async () => {
  const pricing = await pricingOf("claude-sonnet-4-5", { vendor: "anthropic" });
  expect(pricing?.worstRate(200_000, false)).toEqual({ input: 3, output: 15 });
  expect(pricing?.worstRate(200_000, true)).toEqual({ input: 3.75, output: 15 });
  expect(pricing?.worstRate(200_001, true)).toEqual({ input: 7.5, output: 22.5 });
  expect((await pricingOf("openai/gpt-6.2-sol", OPENROUTER))?.worstRate(1000, false).input).toBe(2.5);
});

test("a cost that the server reports wins over any price", async () => {
  const usage = { inputTokens: 10, outputTokens: 10, usd: 0.9 };
  expect((await pricingOf("openai/gpt-5", OPENROUTER))?.cost(usage)).toBe(0.9);
  expect(FREE.cost(usage)).toBe(0.9);
});

test.each([
  ["claude-opus-5-6", "anthropic", 4, 20],
  ["claude-sonnet-5-6", "anthropic", 2, 10],
  ["claude-fable-5-2", "anthropic", 8, 40],
  ["gpt-6.2-sol-2026-11-17", "openai", 2, 10],
  ["gpt-6.1-terra", "openai", 1, 5],
  ["gpt-6.2-astra", "openai", 8, 40],
  ["gpt-6.3-astra", "openai", 8, 40],
  ["gemini-4-carbon", "google", 4, 20],
  ["gemini-4-hydrogen", "google", 1.5, 7.5],
  ["models/gemini-4-neon", "google", 3, 15],
] as const)("%s, which the package lacks, has a price and a window", async (model, vendor, input, output) => {
  const traits = await knownTraits(model, { vendor });
  expect(traits).toMatchObject({ vendor, pricing: { listed: { input, output } } });
  expect(traits.contextTokens).toBeGreaterThanOrEqual(922_000);
});

test("a compatible server is priced by its host", async () => {
  expect((await pricingOf("openai/gpt-5", OPENROUTER))?.listed).toMatchObject({ input: 1.25, output: 10 });
  expect((await pricingOf("deepseek/deepseek-r1:free", OPENROUTER))?.listed).toEqual({ input: 0, output: 0 });
});

test("a price that follows the hour is reserved at its peak", async () => {
  const pricing = await pricingOf("deepseek-chat", { baseURL: "https://api.deepseek.com" });
  expect(pricing?.worstRate(1000, false)).toEqual({ input: 0.27, output: 1.1 });
});

test.each([
  ["an unlisted model", "gpt-99", { vendor: "openai" }],
  ["a loopback server", "gpt-5", { baseURL: "http://localhost:11434/v1" }],
  ["an unlisted host", "gpt-5", { baseURL: "https://models.test/v1" }],
  ["an entry with no prices", "gemma-3", { vendor: "google" }],
  ["a fee for each request", "sonar", { baseURL: "https://api.perplexity.ai" }],
] as const)("%s has no known price", async (_, model, source) => {
  expect(await pricingOf(model, source)).toBeUndefined();
});

test("an unknown model is taken to see behind a vendor's API, and nothing else is claimed of it", async () => {
  expect(await knownTraits("my-model", { vendor: "openai" })).toEqual({ vision: true, vendor: "openai" });
  expect(await knownTraits("my-model", OPENROUTER)).toEqual({});
});

test.each([
  ["gpt-5.6-sol", "openai"],
  ["gpt-5-pro", "openai"],
  ["claude-haiku-5-5", "anthropic"],
  ["models/gemini-2.5-pro", "google"],
] as const)("%s costs what the package says, and never more than its worst rates", async (model, vendor) => {
  const pricing = (await pricingOf(model, { vendor }))!;
  const count = fc.nat(400_000);
  const property = fc.property(
    count,
    count,
    count,
    count,
    (plain, cachedInputTokens, cacheWriteTokens, outputTokens) => {
      const inputTokens = plain + cachedInputTokens + cacheWriteTokens;
      const worst = pricing.worstRate(inputTokens, cacheWriteTokens > 0);
      const most = (inputTokens * worst.input + outputTokens * worst.output) / 1e6;
      const cost = pricing.cost({ inputTokens, cachedInputTokens, cacheWriteTokens, outputTokens });
      expect(cost).toBeLessThanOrEqual(most + 1e-9);
      const tokens = {
        input_tokens: inputTokens,
        output_tokens: outputTokens,
        cache_read_tokens: cachedInputTokens,
        cache_write_tokens: cacheWriteTokens,
      };
      expect(cost).toBeCloseTo(
        calcPrice(tokens, model.replace("models/", ""), { providerId: vendor })!.total_price,
        9,
      );
    },
  );
  fc.assert(property);
});
