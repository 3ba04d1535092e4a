import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { expect, test } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import { parseConfig } from "../../src/config/schema.ts";
import { isPlanning, isReview, planText, subtaskOf } from "../support/plans.ts";
import { FAULTS, type MockRequest, startProviderServer } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";

const KEY = "sk-storm-0123456789";
const TASKS = 200;
const LIMITS = { usd: 0.6, tokens: 600_000, calls: 30, seconds: 120 };

test("200 tasks end with an answer though 30% of requests fail and a worker is dead", {
  timeout: 300_000,
}, async () => {
  const attempts = new Map<string, number>();
  const server = await startProviderServer((request) => {
    const place = `${/task \d+/.exec(request.prompt)?.[0]} ${subtaskOf(request) ?? isReview(request)}`;
    attempts.set(place, (attempts.get(place) ?? 0) + 1);
    const dice = createHash("sha256")
      .update(`seed-1 ${place} ${attempts.get(place)}`)
      .digest();
    // Real providers quote the key that they refuse.
    if (request.model === "dead")
      return { raw: { status: 500, body: { error: { message: `No backend for ${KEY}` } } } };
    const worker = (at: number) => dice[at] % 4;
    const plan = planText([worker(3), "draft"], [worker(4), "other draft"], [worker(5), "merge", ["all"]]);
    const text = isReview(request) ? planText() : isPlanning(request) ? plan : "a whole answer";
    return dice.readUInt16BE(0) < 0.3 * 2 ** 16 ? { text, fault: FAULTS[dice[2] % FAULTS.length] } : text;
  });
  const workers = ["openai", "anthropic", "google", "openai-compatible"].map((provider, at) => ({
    name: provider,
    provider,
    model: at === 3 ? "dead" : "alive",
    baseURL: server.url,
    apiKeyEnv: "THE_KEY",
    price: { input: 1, output: 4 },
    concurrency: 64,
    stallSeconds: 1,
  }));
  const home = scratch();
  const config = parseConfig({ workers, limits: LIMITS });
  const engine = await Engine.open({ config, folder: home }, { env: { THE_KEY: KEY }, home, backoffMs: 1 });
  let heard = "";
  const solve = async (number: number) => {
    const onEvent = (event: unknown) => void (heard += JSON.stringify(event));
    return engine.start(await engine.prepare({ text: `task ${number}` }), { onEvent }).ended;
  };
  const limit = pLimit(32);
  const results = await Promise.all(Array.from({ length: TASKS }, (_, number) => limit(solve, number)));
  const stored = readdirSync(home)
    .map((file) => readFileSync(join(home, file), "latin1"))
    .join();
  await engine.close();
  await server.close();

  const answered = results.filter(({ answer }) => answer !== null && "a whole answer".startsWith(answer));
  const done = results.filter(({ status }) => status === "done");
  console.info(`${answered.length} answered, ${done.length} done, ${server.requests.length} requests`);
  expect(answered.length).toBeGreaterThanOrEqual(0.99 * TASKS);
  const requestsByTask = results.map((): MockRequest[] => []);
  for (const request of server.requests)
    requestsByTask[Number(/task (\d+)/.exec(request.prompt)?.[1])].push(request);
  for (const [number, { usage, stoppedBy }] of results.entries()) {
    const requests = requestsByTask[number];
    const billed =
      requests.reduce(
        (sum, { billed }) => sum + (billed ? billed.inputTokens + 4 * billed.outputTokens : 0),
        0,
      ) / 1e6;
    expect(stoppedBy).not.toBe("seconds");
    expect(requests.length).toBe(usage.calls);
    expect(billed).toBeLessThanOrEqual(usage.usd + 1e-9);
    expect(usage.usd).toBeLessThanOrEqual(LIMITS.usd + 1e-9);
    expect(usage.calls).toBeLessThanOrEqual(LIMITS.calls);
    expect(usage.inputTokens + usage.outputTokens).toBeLessThanOrEqual(LIMITS.tokens);
  }
  expect(stored.includes("No backend for [")).toBe(true);
  expect([heard, stored, JSON.stringify(results)].some((text) => text.includes(KEY))).toBe(false);
});
