import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Config, Planner } from "../../src/index.ts";
import { lists } from "../support/plans.ts";
import { type Respond, type ServerOptions, startProviderServer } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, scripted } from "../support/scripted.ts";

const source = (kilobytes: number) =>
  `${scratch({ "big.txt": Array.from({ length: kilobytes * 10 }, (_, n) => `line ${n} `.padEnd(99, "lorem ipsum ")).join("\n") })}/big.txt`;

async function opus(respond: Respond, options: ServerOptions = {}, config: Config = {}) {
  const server = await startProviderServer(respond, { billing: true, ...options });
  onTestFinished(() => server.close());
  vi.stubEnv("TEST_KEY", "sk-0a1b2c3d4e5f6a7b");
  const worker = {
    name: "opus",
    provider: "anthropic" as const,
    model: "claude-opus-5-5",
    baseURL: server.url,
    apiKeyEnv: "TEST_KEY",
  };
  return { server, conductor: await conductorOf({ workers: [worker], ...config }) };
}

const FAN_IN = lists([0, "a"], [0, "b"], [0, "c"], [0, "merge", ["all"]]);
const CHAIN = lists([0, "a"], [0, "b", [0]], [0, "c", [1]]);

describe("large files", () => {
  test.each(["up", "down"] as const)(
    "three steps and a merge over 600 KB fit $5 with counting %s",
    async (counting) => {
      const { server, conductor } = await opus(() => "ok", { counting });
      const result = await conductor.solve("t", { files: [source(600)], plan: FAN_IN });
      expect(result).toMatchObject({ status: "done", warnings: [], usage: { calls: 4 } });
      expect(result.usage.usd).toBeCloseTo(server.bill(), 6);
    },
  );

  test("a call that its bytes would put over the limit runs whole", async () => {
    const { server, conductor } = await opus(() => "ok");
    const result = await conductor.solve("t", { files: [source(300)], usd: 1, plan: lists([0, "x"]) });
    expect(result).toMatchObject({ status: "done", warnings: [] });
    expect(server.counts).toHaveLength(1);
  });

  test("nothing is counted while bytes stand in nobody's way, nor for a preview", async () => {
    const { server, conductor } = await opus(() => "ok");
    await conductor.solve("t", { files: [source(20)], plan: FAN_IN });
    const preview = await conductor.plan("t", { files: [source(600)], usd: 2.5, plan: FAN_IN });
    expect(server.counts).toEqual([]);
    expect(preview.warnings.join()).toMatch(/Step 1\.3 would probably be skipped: the usd limit/);
    expect(preview.warnings.join()).not.toContain("Step 1.1");
  });

  test("a reply that the budget cut off is not bought again with less", async () => {
    const planner: Planner = { plan: () => lists([0, "x"]) };
    const { server, conductor } = await opus(() => "word ".repeat(30_000), {}, { planner });
    const result = await conductor.solve("t", { files: [source(160)], usd: 0.5, rounds: 3 });
    expect(result).toMatchObject({
      status: "partial",
      stoppedBy: "usd",
      answer: expect.stringContaining("word"),
    });
    expect(server.requests).toHaveLength(1);
  });
});

describe("a prefix is marked for the cache", () => {
  const writesAndReads = async (plan: typeof CHAIN) => {
    const { server, conductor } = await opus(() => "ok");
    const { usage } = await conductor.solve("t", { files: [source(50)], plan });
    const billed = server.requests.map((request) => request.billed);
    return [
      billed.filter((each) => each?.cacheWriteTokens).length,
      billed.filter((each) => each?.cachedInputTokens).length,
      Math.sign(usage.savedUsd ?? 0),
    ];
  };

  test("when later steps read it", async () => expect(await writesAndReads(CHAIN)).toEqual([1, 2, 1]));
  test("but not for a single step", async () =>
    expect(await writesAndReads(lists([0, "x"]))).toEqual([0, 0, 0]));
});

test("the provider's bill never passes a cap, with cache misses and a counting endpoint that is down", async () => {
  const greedy: Planner = {
    plan: ({ depth }) => lists([0, "a"], [depth > 0 ? 1 : 0, "b"], [0, "c", [0]], [0, "d", ["all"]]),
  };
  const { server, conductor } = await opus(() => "word ".repeat(6000), {}, { planner: greedy });
  const files = [source(10), source(120)];
  const worlds = fc.record({
    usd: fc.constantFrom(0.3, 0.7, 1.5),
    file: fc.constantFrom(...files),
    counting: fc.constantFrom("up", "down"),
    misses: fc.boolean(),
  });
  const property = fc.asyncProperty(worlds, async ({ usd, file, counting, misses }) => {
    Object.assign(server.options, { counting, missCache: () => misses });
    const before = server.bill();
    const { usage } = await conductor.solve("t", { files: [file], usd, depth: 2 });
    expect(server.bill() - before).toBeLessThanOrEqual(usd + 1e-9);
    expect(usage.usd).toBeCloseTo(server.bill() - before, 6);
  });
  await fc.assert(property, { numRuns: 12 });
});

test("a cancelled request's worst case is shown apart from what was billed", async () => {
  const cancel = new AbortController();
  const worker = scripted("a", ({ subtask, onText }) => {
    if (subtask === "first") return "paid";
    onText("half a sent");
    cancel.abort();
    return new Promise(() => {});
  });
  const partials: unknown[] = [];
  const { usage } = await (await conductorOf({ workers: [worker] })).solve("t", {
    plan: lists([0, "first"], [0, "second", [0]]),
    signal: cancel.signal,
    onEvent: (event) => event.type === "call_ended" && partials.push(event.partialText),
  });
  expect(usage.reservedUsd).toBeGreaterThan(0.1);
  expect(usage.usd - (usage.reservedUsd ?? 0)).toBeLessThan(0.001);
  expect(partials).toEqual([undefined, "half a sent"]);
});

test("a server that cuts a prompt in silence is noticed", async () => {
  const worker = {
    name: "a",
    price: { input: 0, output: 0 },
    run: () => ({ text: "ok", usage: { inputTokens: 2050, outputTokens: 1 } }),
  };
  const { status, warnings } = await (await conductorOf({ workers: [worker] })).solve("t", {
    files: [source(60)],
    plan: lists([0, "x"]),
  });
  expect([status, warnings[0]]).toEqual([
    "partial",
    expect.stringMatching(/reports only 2,050 tokens, so its server probably cut/),
  ]);
});

test("a stream that ignores its cap is cut off at once", async () => {
  let sent = 0;
  const flood = scripted(
    "flood",
    ({ onText, signal }) => {
      for (; sent < 200_000 && !signal.aborted; sent++) onText("x".repeat(1000));
      return "";
    },
    { maxOutputTokens: 1000 },
  );
  const result = await (await conductorOf({ workers: [flood, scripted("b")] })).solve("t", {
    plan: lists([0, "x"]),
  });
  expect(sent).toBeLessThan(200);
  expect(result).toMatchObject({
    answer: "b did x",
    warnings: expect.arrayContaining([expect.stringContaining("ignores its cap")]),
  });
});

test("effort reaches the model only when it was chosen", async () => {
  const { server, conductor } = await opus(() => "ok");
  await conductor.solve("t", { plan: lists([0, "x"]) });
  await conductor.solve("t", { plan: lists([0, "x"]), effort: "low" });
  expect(server.requests.map(({ body }) => body.output_config?.effort)).toEqual([undefined, "low"]);
});
