import { describe, expect, test } from "vitest";
import type { ToolTurn } from "../../../src/domain/task.ts";
import type { Model, ModelCall } from "../../../src/model/model.ts";
import type { Respond, ServerOptions } from "../../support/provider-server.ts";
import { ask, callOf, createModel, failureOf, type Kind, refusal, serve, setUp } from "./harness.ts";

const MODELS = {
  anthropic: "claude-opus-5-6",
  chat: "gpt-6.2-sol",
  responses: "gpt-6.2-sol",
  google: "gemini-4-carbon",
};
const FILES = "const line = 1;\n".repeat(2500);
const FILE_TOKENS = FILES.length / 4;
const tools = [{ name: "read", parameters: { type: "object" } }];
const step = (subtask: string): Partial<ModelCall> => ({
  system: "Work.",
  prompt: FILES + subtask,
  cache: { key: "run", prefixLength: FILES.length, turns: false },
});

let calls = 0;
const reading: Respond = () => ({ toolCalls: [{ id: `call_${++calls}`, name: "read", arguments: "{}" }] });

async function billed(kind: keyof typeof MODELS, respond: Respond | string, options: ServerOptions = {}) {
  const server = await serve(respond, { billing: true, ...options });
  return { server, model: await createModel(kind, { baseURL: server.url, model: MODELS[kind] }) };
}

async function loop(model: Model, turns: number) {
  const toolTurns: ToolTurn[] = [];
  const usages = [];
  for (let turn = 1; turn <= turns; turn++) {
    const cache = { key: "run", prefixLength: FILES.length, turns: turn < turns };
    const {
      usage,
      toolCalls = [],
      providerState,
    } = await ask(model, { ...step("Go."), output: { tools }, toolTurns, cache });
    const results = toolCalls.map(({ id }) => ({ id, text: `${turn} `.repeat(2000) }));
    toolTurns.push({ text: "", calls: toolCalls, results, providerState });
    usages.push(usage!);
  }
  return usages;
}

describe.each(Object.keys(MODELS) as (keyof typeof MODELS)[])("%s", (kind) => {
  test("a second step reads the files that the first wrote, and our cost is the bill", async () => {
    const { server, model } = await billed(kind, "Done.");
    const [first, second] = [await ask(model, step("Find bugs.")), await ask(model, step("Fix them."))];
    expect(first.usage?.cachedInputTokens).toBeUndefined();
    expect(second.usage?.cachedInputTokens).toBeGreaterThan(FILE_TOKENS * 0.98);
    expect(second.usage?.cacheWriteTokens).toBeUndefined();
    expect(server.requests[1]?.prompt).toBe(`${FILES}Fix them.`);
    const { pricing } = model.traits;
    expect(pricing!.cost(first.usage!) + pricing!.cost(second.usage!)).toBeCloseTo(server.bill(), 9);
  });

  test("with no hint nothing is written, however long the system prompt", async () => {
    const { model } = await billed(kind, "Done.");
    expect((await ask(model, { system: FILES, prompt: FILES })).usage?.cacheWriteTokens).toBeUndefined();
  });

  test("each tool turn reads all of the one before, and the last writes nothing", async () => {
    const { model } = await billed(kind, reading);
    const usages = await loop(model, 8);
    for (const [n, { inputTokens }] of usages.slice(0, -1).entries())
      expect(usages[n + 1]?.cachedInputTokens).toBeGreaterThan(inputTokens - 10);
    expect(usages.at(-1)?.cacheWriteTokens).toBeUndefined();
  });

  test("a miss where a hit was expected stays within the worst rate", async () => {
    const { server, model } = await billed(kind, reading, { missCache: () => true });
    const usages = await loop(model, 3);
    const worst = usages.map(({ inputTokens, outputTokens }) => {
      const { input, output } = model.traits.pricing!.worstRate(inputTokens, true);
      return (inputTokens * input + outputTokens * output) / 1e6;
    });
    expect(usages.map((usage) => usage.cachedInputTokens)).toEqual([undefined, undefined, undefined]);
    expect(server.bill()).toBeLessThanOrEqual(worst.reduce((sum, usd) => sum + usd) + 1e-9);
  });

  test("the count is the vendor's own, of the system prompt, the tools and their turns too", async () => {
    const { server, model } = await billed(kind, "Done.");
    const turn = {
      text: "",
      calls: [{ id: "a", name: "read", arguments: "{}" }],
      results: [{ id: "a", text: FILES }],
    };
    const call = {
      ...step("Go."),
      system: FILES,
      toolTurns: [turn],
      output: { tools: [{ ...tools[0]!, description: FILES }] },
    };
    const count = await model.countTokens!(callOf(call));
    expect(server.requests).toEqual([]);
    expect(count).toBeGreaterThan(4 * FILE_TOKENS);
    expect(Math.abs(count - (await ask(model, call)).usage!.inputTokens)).toBeLessThan(20);
  });

  test("a counting endpoint that is down is asked once, and one that stalls yields to a cancel", async () => {
    const { server, model } = await billed(kind, "Done.", { counting: "down" });
    await expect(model.countTokens!(callOf())).rejects.toThrow("gave no token count");
    expect(server.counts).toHaveLength(1);
    server.options.counting = "stalled";
    await expect(model.countTokens!(callOf({ signal: AbortSignal.timeout(50) }))).rejects.toThrow(
      "gave no token count",
    );
    server.options.counting = "up";
    expect(await model.countTokens!(callOf())).toBe(11);
  });
});

test("a compatible server is never asked to count", async () => {
  expect((await setUp("compatible", "Hi")).model).toHaveProperty("countTokens", undefined);
});

test.each([
  ["compatible", "anthropic/claude-opus-5.6", ["cache_control"]],
  ["compatible", "qwen3", []],
  ["chat", "gpt-5.2", ["prompt_cache_key"]],
] as [Kind, string, string[]][])("%s sends %s only %j", async (kind, name, fields) => {
  const { model, requests } = await setUp(kind, "Hi", { model: name });
  await ask(model, step("Go."));
  expect(JSON.stringify(requests[0]?.body).match(/\w*cache_\w+/g) ?? []).toEqual(fields);
});

test("once OpenAI's explicit mode is refused, any request is reserved as a write", async () => {
  const { model } = await billed("chat", ({ body }) =>
    body.prompt_cache_options ? refusal("Unknown parameter: 'prompt_cache_options'.") : "Done.",
  );
  expect(model.traits.pricing?.worstRate(1000, false).input).toBe(2);
  expect((await failureOf(model)).fault).toBe("adapted");
  expect((await ask(model, { prompt: FILES })).usage?.cacheWriteTokens).toBe(FILE_TOKENS);
  expect(model.traits.pricing?.worstRate(1000, false).input).toBe(2.5);
});

test.each([
  ["a blank end", "abc \n", 3],
  ["half a character", "ab😀c", 3],
  ["no end", "abc", 9],
])("a prompt is not split before %s", async (_, prompt, prefixLength) => {
  const { model, requests } = await setUp("anthropic", "Hi");
  await ask(model, { prompt, cache: { key: "run", prefixLength, turns: false } });
  expect(requests[0]?.body.messages[0].content).toMatchObject([{ text: prompt }]);
});
