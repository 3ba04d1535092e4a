import { expect, onTestFinished, test, vi } from "vitest";
import type { Config } from "../../src/index.ts";
import { isPrivateAddress } from "../../src/system/transport.ts";
import { lists } from "../support/plans.ts";
import { type MockReply, startProviderServer } from "../support/provider-server.ts";
import { conductorOf } from "../support/scripted.ts";

const KEY = "sk-0a1b2c3d4e5f6a7b";
const NINE = lists(...Array.from({ length: 9 }, (_, n): [number, string] => [0, `part ${n}`]));

async function unpriced(
  provider: string,
  key: string,
  reply: MockReply = { text: "ok", usage: { outputTokens: 30_000 } },
) {
  const server = await startProviderServer(() => reply);
  onTestFinished(() => server.close());
  vi.stubEnv("TEST_KEY", key);
  const worker = { name: "w", provider, model: "not-yet-listed", baseURL: server.url, apiKeyEnv: "TEST_KEY" };
  const conductor = await conductorOf({ workers: [worker] } as Config);
  return { server, solve: (usd: number) => conductor.solve("t", { plan: NINE, steps: 9, usd }) };
}

test.each(["openai", "anthropic", "google", "openai-compatible"])(
  "a dollar limit binds a model of %s whose price is unknown",
  async (provider) => {
    const { server, solve } = await unpriced(provider, KEY);
    await expect(solve(0.01)).rejects.toThrow(/too small for one call/);
    const { status, usage, warnings } = await solve(2);
    const written = server.requests.reduce((sum, { billed }) => sum + (billed?.outputTokens ?? 0), 0);
    expect([status, usage.usd > 1, usage.usd <= 2, written <= 100_000]).toEqual([
      "partial",
      true,
      true,
      true,
    ]);
    expect(warnings).toContainEqual(expect.stringContaining("counted at $4 in and $20 out"));
  },
);

test("a server at a private address with no real key is free", async () => {
  expect(await (await unpriced("openai-compatible", "ollama")).solve(0.01)).toMatchObject({
    status: "done",
    usage: { calls: 9, usd: 0 },
  });
});

test("a cost that the server reports takes the assumed one's place", async () => {
  const usage = { prompt_tokens: 10, completion_tokens: 10, cost: 0.001 };
  const body = { choices: [{ message: { content: "ok" }, finish_reason: "stop" }], usage };
  const result = await (await unpriced("openai-compatible", KEY, { raw: { status: 200, body } })).solve(2);
  expect([result.status, result.usage.usd, result.warnings]).toEqual(["done", expect.closeTo(0.009), []]);
});

test("an address is private by its own spelling", () => {
  const isPrivate = (host: string) => isPrivateAddress(new URL(`http://${host}/v1`));
  const ours = [
    "localhost",
    "10.0.0.7",
    "192.168.1.2:11434",
    "172.20.0.1",
    "100.101.1.1",
    "gpu-box",
    "gpu.local",
    "[fd00::1]",
  ];
  const others = ["172.32.0.1", "10.0.0.7.example.com", "local.example.com", "[2001:db8::1]"];
  expect([...ours, ...others].filter(isPrivate)).toEqual(ours);
});

test("a key in a header is a key, and an unlisted fallback does not lower a known price", async () => {
  const server = await startProviderServer(() => ({
    text: "ok",
    usage: { inputTokens: 100, outputTokens: 10_000 },
  }));
  onTestFinished(() => server.close());
  vi.stubEnv("TEST_KEY", KEY);
  const usdOf = async (settings: object) => {
    const conductor = await conductorOf({
      workers: [{ name: "w", baseURL: server.url, ...settings }],
    } as Config);
    return (await conductor.solve("t", { plan: lists([0, "x"]) })).usage.usd;
  };
  expect(
    await usdOf({ provider: "openai-compatible", model: "m", headers: { Authorization: `Bearer ${KEY}` } }),
  ).toBeCloseTo(0.2);
  expect(
    await usdOf({ provider: "openai", model: "gpt-5-pro", fallbackModel: "unlisted", apiKeyEnv: "TEST_KEY" }),
  ).toBeCloseTo(1.2);
});
