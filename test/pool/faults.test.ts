// What a run does about each fault, through the real SDKs. How each is recognised is tested with the providers.
import { describe, expect, onTestFinished, test } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import type { TaskOptions } from "../../src/engine/request.ts";
import { parseConfig } from "../../src/config/schema.ts";
import type { RunEvent } from "../../src/events/events.ts";
import { isPlanning, lists, planText } from "../support/plans.ts";
import {
  type MockFault,
  type MockReply,
  type Respond,
  startProviderServer,
} from "../support/provider-server.ts";

const KEY = "sk-secret-0123456789";
const ONE_STEP = { plan: lists([0, "x"]) };

async function poolOn(provider: string, respond: Respond, settings = {}) {
  const server = await startProviderServer(respond);
  const worker = (name: string) => ({
    name,
    provider,
    model: name,
    baseURL: server.url,
    apiKeyEnv: "THE_KEY",
    price: { input: 1, output: 1 },
    ...settings,
  });
  const config = parseConfig({ workers: [worker("first"), worker("second"), worker("third")] });
  const engine = await Engine.open(
    { config, folder: "." },
    { env: { THE_KEY: KEY }, journal: false, backoffMs: 1 },
  );
  onTestFinished(async () => {
    await engine.close();
    await server.close();
  });
  const events: RunEvent[] = [];
  const solve = async (options: TaskOptions = ONE_STEP, text = "the task", streamsAnswer = false) =>
    engine.start(await engine.prepare({ text }, options), {
      streamsAnswer,
      onEvent: (event) => events.push(event),
    }).ended;
  return { solve, events, requests: server.requests, asked: () => server.requests.map(({ model }) => model) };
}

const once = (reply: MockReply): Respond => {
  const replies = [reply];
  return ({ model }) => replies.pop() ?? `by ${model}`;
};
const fromFirst =
  (reply: MockReply): Respond =>
  ({ model }) =>
    model === "first" ? reply : `by ${model}`;

describe.each(["openai", "anthropic", "google", "openai-compatible"])("%s", (provider) => {
  test.each<MockFault>([
    "rate_limit",
    "server_error",
    "overloaded",
    "reset",
    "stall",
    "early_end",
    "error_in_stream",
    "error_in_200",
    "html",
  ])("%s is retried", async (fault) => {
    const { solve, asked } = await poolOn(provider, once({ fault, text: "half of an answer" }), {
      stallSeconds: fault === "stall" ? 1 : 60,
    });
    expect(await solve()).toMatchObject({ status: "done", answer: "by first", usage: { calls: 2 } });
    expect(asked()).toEqual(["first", "first"]);
  });

  test.each<MockFault>(["bad_key", "no_quota", "retired_model"])(
    "%s rests the worker at once",
    async (fault) => {
      const { solve, asked } = await poolOn(provider, fromFirst({ fault }));
      const result = await solve();
      expect(result.rounds[0].steps[0]).toMatchObject({
        worker: "second",
        plannedWorker: "first",
        reply: "by second",
      });
      expect(result.warnings).toEqual([expect.stringMatching(/moved to second, because first failed/)]);
      expect((await solve()).warnings).toEqual([expect.stringMatching(/first is resting/)]);
      expect(asked()).toEqual(["first", "second", "second"]);
    },
  );

  test("when all refuse, the error names them all", async () => {
    const { solve } = await poolOn(provider, () => ({ fault: "refusal" }));
    expect((await solve()).error).toMatch(
      /^third failed: it refused the request(?: \(.+\))?\. \(Tried before it: first, second\.\)$/,
    );
  });

  test("a refusal moves the step, and is billed", async () => {
    const { solve, requests } = await poolOn(provider, fromFirst({ fault: "refusal" }));
    const { answer, usage } = await solve();
    expect(answer).toBe("by second");
    expect(usage.inputTokens).toBe(requests.reduce((sum, { billed }) => sum + (billed?.inputTokens ?? 0), 0));
  });

  test("an error status costs a call and no dollars", async () => {
    const { solve } = await poolOn(provider, () => ({ fault: "server_error" }));
    expect(await solve()).toMatchObject({ status: "failed", answer: null, usage: { calls: 12, usd: 0 } });
  });

  test("a reply with no usage is charged its reservation", async () => {
    const { solve } = await poolOn(provider, once({ fault: "no_usage", text: "ok" }), {
      maxOutputTokens: 500,
    });
    expect(await solve()).toMatchObject({
      status: "done",
      usage: { outputTokens: 500 },
      warnings: [expect.stringContaining("worst case")],
    });
  });

  test("reasoning that eats the cap gets a larger one, once", async () => {
    const { solve, requests } = await poolOn(provider, fromFirst({ fault: "reasoning_ate_cap" }));
    const result = await solve();
    expect(result.answer).toBe("by second");
    expect(requests.map(({ maxOutputTokens }) => maxOutputTokens)).toEqual([32_000, 64_000, 128_000]);
    expect(result.usage.outputTokens).toBeGreaterThan(96_000);
  });

  test("a configured cap is never raised", async () => {
    const { solve, asked } = await poolOn(provider, fromFirst({ fault: "reasoning_ate_cap" }), {
      maxOutputTokens: 2000,
    });
    await solve();
    expect(asked()).toEqual(["first", "second"]);
  });

  test("a reply that is cut off twice is kept, and the run is partial", async () => {
    const { solve, requests } = await poolOn(provider, () => ({ fault: "cut_off", text: "The start of it" }));
    const result = await solve();
    expect(result).toMatchObject({
      status: "partial",
      answer: expect.stringMatching(/^The/),
      usage: { calls: 2 },
    });
    expect(requests[1].prompt).toContain("keep your reply short");
  });

  test("a rejected parameter is dropped", async () => {
    const respond: Respond = ({ body }) =>
      JSON.stringify(body).includes("temperature") ? { fault: "rejected_parameter" } : "ok";
    const { solve } = await poolOn(provider, respond, { temperature: 0.2 });
    expect(await solve()).toMatchObject({
      status: "done",
      usage: { calls: 2 },
      warnings: [expect.stringContaining("temperature")],
    });
  });

  test("context over the window is shortened visibly, and the task is not", async () => {
    const task = `${"task ".repeat(400)}END`;
    const { solve, requests } = await poolOn(provider, ({ prompt }) =>
      prompt.length > 6000 ? { fault: "context_overflow" } : "long ".repeat(3000),
    );
    const result = await solve({ plan: lists([0, "x"], [0, "y", [0]]) }, task);
    expect(result).toMatchObject({
      status: "done",
      warnings: expect.arrayContaining([expect.stringMatching(/was shortened .* to \d+% of its length/)]),
    });
    expect(requests.at(-1)?.prompt).toContain(task);
    expect(requests.at(-1)?.prompt).toContain("characters left out");
  });

  test("thinking and keys reach no later prompt, event or answer", async () => {
    const { solve, requests, events } = await poolOn(
      provider,
      () => `<think>PRIVATE</think>\nThe key is ${KEY}, then.`,
    );
    const result = await solve({ plan: lists([0, "x"], [1, "y", [0]]) }, `Is ${KEY} valid?`);
    expect(result.answer).toBe("The key is [hidden key], then.");
    expect(
      events.flatMap((event) => (event.type === "text" && event.path === "1.2" ? event.delta : [])).join(""),
    ).toBe(result.answer);
    const raws = events.flatMap((event) => (event.type === "call_ended" && event.reply?.raw) || []);
    expect(raws.join()).toMatch(/PRIVATE/);
    expect(raws.join()).not.toMatch(/sk-secret/);
    expect(result.warnings.join()).toContain("held an API key");
    const shown = JSON.stringify(events, (key, value) => (key === "raw" ? undefined : value));
    expect(JSON.stringify([shown, requests.map(({ prompt }) => prompt)])).not.toMatch(/PRIVATE|sk-secret/);
  });
});

test("a pause longer than the run has left moves the step instead", async () => {
  const { solve, asked } = await poolOn("openai", fromFirst({ fault: "rate_limit", retryAfterSeconds: 100 }));
  expect((await solve({ ...ONE_STEP, seconds: 60 })).answer).toBe("by second");
  expect(asked()).toEqual(["first", "second"]);
});

test("a step never moves outside the pool that the caller chose", async () => {
  const { solve, asked } = await poolOn("openai", fromFirst({ fault: "bad_key" }));
  expect((await solve({ ...ONE_STEP, workers: ["first", "third"] })).answer).toBe("by third");
  expect(await solve({ workers: ["first"] })).toMatchObject({
    status: "failed",
    error: expect.stringContaining("THE_KEY"),
  });
  expect(asked()).not.toContain("second");
});

test("a failed planner is replaced, and then left out of planning", async () => {
  const { solve, requests } = await poolOn("openai", (request) =>
    request.model === "first" ? { fault: "server_error" } : isPlanning(request) ? planText([2, "x"]) : "ok",
  );
  expect(await solve({ rounds: 1 })).toMatchObject({
    status: "done",
    warnings: expect.arrayContaining([expect.stringContaining("second took over the planning")]),
  });
  await solve({ rounds: 1 });
  expect(requests.at(-2)).toMatchObject({ model: "second", prompt: expect.stringMatching(/^Workers:\n1: /) });
});

test("an answer that has begun to stream is never begun again", async () => {
  const { solve, asked } = await poolOn("openai", once({ fault: "early_end", text: "half of an answer" }));
  expect(await solve(ONE_STEP, "t", true)).toMatchObject({ status: "failed", answer: null });
  expect(asked()).toEqual(["first"]);
});
