import { expect, onTestFinished, test, vi } from "vitest";
import { defaultWorkers } from "../../src/engine/default-pool.ts";
import { ASSUMED } from "../../src/model/pricing.ts";
import { knownTraits } from "../../src/providers/price-table.ts";
import { anthropic } from "../../src/providers/anthropic/index.ts";
import { google } from "../../src/providers/google/index.ts";
import { openai } from "../../src/providers/openai/index.ts";

const all = defaultWorkers({ OPENAI_API_KEY: "a", ANTHROPIC_API_KEY: "b", GEMINI_API_KEY: "c" });

test("no key gives no worker", () => {
  expect(defaultWorkers({ OPENAI_API_KEY: "", ANTHROPIC_API_KEY: " " })).toEqual([]);
});

test("one key gives a strong worker and then a cheap one", () => {
  expect(defaultWorkers({ GOOGLE_API_KEY: "c" })).toMatchObject([
    { name: "google-strong", apiKeyEnv: "GOOGLE_API_KEY", tags: ["strong", "google"] },
    { name: "google-cheap", apiKeyEnv: "GOOGLE_API_KEY", tags: ["cheap", "google"] },
  ]);
});

test("every strong worker comes before every cheap one", () => {
  expect(all.map(({ tags }) => tags[0])).toEqual(["strong", "strong", "strong", "cheap", "cheap", "cheap"]);
});

test.each(all)("$model is valid, priced, and not named to the planner", async (worker) => {
  expect({ openai, anthropic, google }[worker.provider].settings.parse(worker)).toEqual(worker);
  for (const model of [worker.model, worker.fallbackModel ?? worker.model]) {
    const { pricing, contextTokens } = await knownTraits(model, { vendor: worker.provider });
    expect(pricing?.listed.input).toBeGreaterThan(0);
    expect(pricing?.listed.output).toBeGreaterThan(0);
    expect(contextTokens).toBeGreaterThan(100_000);
  }
  expect(worker.description).not.toMatch(/gpt|openai|claude|anthropic|gemini|google/i);
});

async function listedPrice(model: string, vendor: (typeof all)[number]["provider"]) {
  const { input = Number.NaN, output = Number.NaN } =
    (await knownTraits(model, { vendor })).pricing?.listed ?? {};
  return { input, output };
}

test("the assumed price is that of the dearest model", async () => {
  const prices = await Promise.all(
    all.flatMap(({ model, fallbackModel = model, provider }) =>
      [model, fallbackModel].map((id) => listedPrice(id, provider)),
    ),
  );
  const dearest = (rate: "input" | "output") => Math.max(...prices.map((price) => price[rate]));
  expect(ASSUMED.listed).toEqual({ input: dearest("input"), output: dearest("output") });
  expect(prices).toContainEqual(ASSUMED.listed);
});

test("Google's cheap worker is still cheap after the rise of January 2027", async () => {
  vi.setSystemTime("2027-06-01");
  onTestFinished(() => void vi.useRealTimers());
  const { model = "" } = all.find(({ name }) => name === "google-cheap") ?? {};
  expect(await listedPrice(model, "google")).toEqual({ input: 0.3, output: 2.5 });
});
