import { readFileSync } from "node:fs";
import { getEventListeners } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import { loadConfig } from "../../src/config/load.ts";
import { writeStarterConfig } from "../../src/cli/starter-config.ts";
import { keyedWorkers } from "../../src/engine/default-pool.ts";
import { createConductor } from "../../src/index.ts";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, never, scripted } from "../support/scripted.ts";

const load = (content: string | Uint8Array) => loadConfig(join(scratch({ "c.json": content }), "c.json"), {});
const GOOD = '{\n  // café\n  "workers": [{ "name": "é", "provider": "vote", },],\n}\n';
const utf16 = (text: string) => Buffer.from(text, "utf16le");

test.each([
  ["UTF-8", GOOD],
  ["a BOM and CRLF", `\ufeff${GOOD.replaceAll("\n", "\r\n")}`],
  ["UTF-16LE", utf16(`\ufeff${GOOD}`)],
  ["UTF-16BE", utf16(`\ufeff${GOOD}`).swap16()],
])("reads a config saved with %s", async (_, content) => {
  expect((await load(content)).config.workers).toEqual([{ name: "é", provider: "vote" }]);
});

const worker = (fields: string) => `{"workers": [\n{"name": "a", ${fields}}]}`;
const OPENAI = '"provider": "openai", "model": "m"';

test.each([
  ["", /c\.json:1:1: the config is not valid JSON/],
  ['{\n"workers": [}', /c\.json:2:13: the config is not valid JSON/],
  ['{"allow": ["C:\\Users"]}', /Write each \\ in a path/],
  ["[]", /the config: must be an object/],
  ['{"wrokers": []}', /wrokers: unknown key "wrokers"\. Did you mean "workers"\?/],
  ['{"limits": {"dailyUSD": 1}}', /limits\.dailyUSD: .*Did you mean "dailyUsd"\?/],
  ['{"limits": {"depth": 99}}', /limits\.depth: must be at most 16/],
  ['{"limits": {"usd": "5"}}', /limits\.usd: must be a number/],
  [worker('"provider": "opnai"'), /c\.json:2:\d+: workers\[0\]\.provider: .*Did you mean "openai"\?/],
  [worker('"provider": "openai"'), /workers\[0\]\.model: is missing/],
  [worker(`${OPENAI}, "baseUrl": "x"`), /Did you mean "baseURL"\?/],
  [worker('"provider": "openai-compatible", "model": "m"'), /workers\[0\]\.baseURL/],
  [worker(`${OPENAI}}, {"name": "a", ${OPENAI}`), /workers\[1\]\.name: "a" is used twice/],
  [`{"workers": [{"name": "conductor", ${OPENAI}}]}`, /is reserved/],
  [`{"planner": "gtp", "workers": [{"name": "gpt", ${OPENAI}}]}`, /planner: .*Did you mean "gpt"\?/],
  [`{"planner": {"name": "p", ${OPENAI}, "modle": 1}}`, /planner\.modle: .*Did you mean "model"\?/],
])("names the place and the fix in %j", async (content, message) => {
  await expect(load(content)).rejects.toMatchObject({
    code: "invalid_config",
    message: expect.stringMatching(message),
  });
});

test.each(["apiKey", "apiKeyEnv"])("a key pasted into %s is not repeated", async (field) => {
  await expect(load(worker(`${OPENAI}, "${field}": "sk-proj-abc123456"`))).rejects.toThrow(
    /^(?![^]*abc123456)/,
  );
});

test("a config is found by flag, then variable, then home", async () => {
  const folder = scratch({ "flag.json": "{}", "env.json": "{}", "config.json": "{}" });
  const env = { CONDUCTOR_HOME: folder, CONDUCTOR_CONFIG: join(folder, "env.json") };
  expect((await loadConfig(join(folder, "flag.json"), env)).path).toMatch(/flag\.json$/);
  expect((await loadConfig(undefined, env)).path).toMatch(/env\.json$/);
  expect((await loadConfig(undefined, { CONDUCTOR_HOME: folder })).path).toMatch(/config\.json$/);
  await expect(loadConfig(join(folder, "none.json"), env)).rejects.toThrow(/no such file/);
});

test("with no config, one key gives two priced workers and says so", async () => {
  const engine = await Engine.open(
    { config: {}, folder: "." },
    { env: { OPENAI_API_KEY: "sk-0123456789" }, home: scratch() },
  );
  const { deps } = await engine.prepare({ text: "t" });
  expect(deps.pool.ranked.map(({ name, pricing }) => [name, pricing !== undefined])).toEqual([
    ["openai-strong", true],
    ["openai-cheap", true],
  ]);
  expect(engine.poolNotice).toMatch(/openai-strong \(gpt/);
  await engine.close();
});

test("with no key, a program is told what to set and gets no download", async () => {
  await expect(createConductor({})).rejects.toMatchObject({
    code: "missing_key",
    message: expect.stringContaining("OPENAI_API_KEY"),
  });
});

test("a missing key stops only the runs that would use it", async () => {
  const conductor = await conductorOf({
    workers: [scripted("a"), { name: "b", provider: "anthropic", model: "m" }],
  });
  await expect(conductor.solve("t")).rejects.toThrow(/"b".*ANTHROPIC_API_KEY is not set/);
  expect((await conductor.solve("t", { workers: ["a"], plan: lists([0, "x"]) })).status).toBe("done");
});

test.each([
  [" ", {}, /The task is empty/],
  ["x".repeat(4_000_001), {}, /limit of 4,000,000 characters/],
  ["t", { depth: -1 }, /depth: must be at least 0/],
  ["t", { usd: Number.NaN }, /usd: must be a number/],
  ["t", { dept: 1 }, /Did you mean "depth"\?/],
  ["t", { workers: ["opn"] }, /Did you mean "open"\?/],
  ["t", { plan: lists(["alhpa", "x"]) }, /model_id\[0\].*Did you mean "alpha"\?/],
  ["t", { check: "rm -rf ." }, /has none named/],
  ["t", { continue: "abcdef" }, /There is no run "abcdef"/],
])("refuses bad request %# with no call", async (task, options, message) => {
  const alpha = scripted("alpha", undefined, { tags: ["open"] });
  await expect((await conductorOf({ workers: [alpha] })).solve(task, options)).rejects.toThrow(message);
  expect(alpha.requests).toEqual([]);
});

test("a remote caller may lower the budget but not raise it", async () => {
  const config = { workers: [scripted("a")], limits: { usd: 1 } };
  const engine = await Engine.open({ config, folder: "." }, { journal: false });
  const { spec, warnings } = await engine.prepare(
    { text: "t" },
    { usd: 9, calls: 3 },
    { remote: { roots: [] } },
  );
  expect(spec.limits).toMatchObject({ usd: 1, calls: 3 });
  expect(warnings).toEqual([expect.stringContaining("may lower it")]);
});

test("the starter config loads, and holds no key", async () => {
  const path = join(scratch(), "config.json");
  const workers = await writeStarterConfig(path, keyedWorkers({ GEMINI_API_KEY: "AIza-secret-key" }));
  const text = readFileSync(path, "utf8");
  expect((await load(text)).config.workers?.map(({ name }) => name)).toEqual(workers);
  expect(workers).toEqual(["google-strong", "google-cheap"]);
  expect(text).not.toContain("secret");
});

test("runs that share a signal all stop with it, cause no warning of a leak, and leave no listener", async () => {
  const warn = vi.spyOn(process, "emitWarning");
  onTestFinished(() => warn.mockRestore());
  const conductor = await conductorOf({ workers: [scripted("a", never, { concurrency: 20 })] });
  const controller = new AbortController();
  let started = 0;
  const onEvent = ({ type }: { type: string }) => (started += Number(type === "run_started"));
  const runs = Array.from({ length: 20 }, () => conductor.solve("t", { signal: controller.signal, onEvent }));
  await vi.waitUntil(() => started === 20);
  controller.abort();
  expect((await Promise.all(runs)).map(({ status }) => status)).toEqual(Array(20).fill("cancelled"));
  expect(warn).not.toHaveBeenCalled();
  expect(getEventListeners(controller.signal, "abort")).toEqual([]);
});

test("a key that is in a config twice is refused, with its place", async () => {
  const path = join(
    scratch({ "config.json": '{\n"sandbox": {},\n"sandbox": { "network": true }\n}' }),
    "config.json",
  );
  await expect(conductorOf(path)).rejects.toThrow(/config.json:3:1: the key "sandbox" is there twice/);
});

test("a short name that has nothing in common with the one given is not suggested", async () => {
  const conductor = await conductorOf({ workers: [scripted("a"), scripted("b")] });
  await expect(conductor.solve("t", { workers: ["zz"] })).rejects.toThrow(/Use one of: a, b/);
});
