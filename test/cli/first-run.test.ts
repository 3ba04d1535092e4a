import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { offerAgents } from "../../src/cli/offer-agents.ts";
import { loadConfig } from "../../src/config/load.ts";
import { keyedWorkers, withImpliedPool } from "../../src/engine/default-pool.ts";
import { clientNamed } from "../../src/install/clients.ts";
import { install as installFor } from "../../src/install/install.ts";
import { keysPath, saveKeys, withSavedKeys } from "../../src/install/saved-keys.ts";
import { knownTraits } from "../../src/providers/price-table.ts";
import { connect } from "../mcp/harness.ts";
import { callCli } from "../support/cli.ts";
import { startOllama } from "../support/ollama-server.ts";
import { startProviderServer } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";

const SOLVE = ["solve", "What is 6 times 7?", "--strategy", "cascade"];
const KEY = "key-for-the-router-123";
const QWEN = [{ name: "qwen3:8b", gb: 5 }];
const onUnix = test.skipIf(process.platform === "win32");

/** Someone with no config, and with these programs on PATH. Each leaves a file if it is ever run. */
function newcomer(variables: Record<string, string> = {}, programs: string[] = []) {
  const bin = scratch(Object.fromEntries(programs.map((name) => [name, '#!/bin/sh\n: > "$0.ran"\n'])));
  for (const name of programs) chmodSync(join(bin, name), 0o755);
  const home = scratch();
  const env = { OLLAMA_HOST: process.env.OLLAMA_HOST!, CONDUCTOR_HOME: home, PATH: bin, ...variables };
  const call = (...args: string[]) => callCli(args, { env });
  const clientFile = join(home, "client.json");
  return {
    env,
    home,
    bin,
    call,
    clientFile,
    install: (...flags: string[]) => call("install", "cursor", "--into", clientFile, ...flags),
    configured: async () => (await loadConfig(undefined, env)).config.workers?.map(({ name }) => name),
  };
}

async function startRouter() {
  const server = await startProviderServer(() => "42");
  onTestFinished(() => server.close());
  return { server, env: { OPENROUTER_API_KEY: KEY, OPENROUTER_BASE_URL: `${server.url}/v1` } };
}

test("OpenRouter's key alone solves a task, and Ollama is not asked", async () => {
  const [router, ollama] = [await startRouter(), await startOllama(QWEN)];
  const { code, stdout, stderr } = await newcomer({ ...router.env, ...ollama.env }).call(...SOLVE);
  expect([code, stdout.trim()]).toEqual([0, "42"]);
  expect(stderr).toContain("openrouter-google-strong");
  expect(router.server.requests[0]?.headers.authorization).toBe(`Bearer ${KEY}`);
  expect(ollama.paths).toEqual([]);
});

test("each of OpenRouter's models has a known price and window, and three vendors make them", async () => {
  const workers: any[] = keyedWorkers({ OPENROUTER_API_KEY: KEY });
  const traits = await Promise.all(
    workers.flatMap(({ model, fallbackModel = model, baseURL }) =>
      [model, fallbackModel].map((id) => knownTraits(id, { baseURL })),
    ),
  );
  for (const { pricing, contextTokens } of traits) {
    expect(pricing?.listed.output).toBeGreaterThan(0);
    expect(contextTokens).toBeGreaterThan(100_000);
  }
  expect(new Set(traits.map(({ vendor }) => vendor)).size).toBe(3);
});

test("with a vendor's key, OpenRouter and Ollama get no worker, no request and no saved variable", async () => {
  const [router, ollama] = [await startRouter(), await startOllama(QWEN)];
  const vendor = { OPENAI_API_KEY: "key-for-the-vendor", OPENAI_BASE_URL: process.env.OLLAMA_HOST! };
  const { install, home } = newcomer({ ...router.env, ...ollama.env, ...vendor });
  expect((await install()).stderr).toContain("ready: openai-strong, openai-cheap.");
  expect(readFileSync(keysPath(home), "utf8")).not.toMatch(/OPENROUTER|OLLAMA/);
  expect([ollama.paths, router.server.requests]).toEqual([[], []]);
});

test("an unexpanded vendor's key counts as not set, for OpenRouter as for Ollama", async () => {
  for (const [{ env }, first] of [
    [await startRouter(), "openrouter-anthropic-strong"],
    [await startOllama(QWEN), "ollama-qwen3:8b"],
  ] as const) {
    const { config, notice } = await withImpliedPool({}, newcomer({ OPENAI_API_KEY: "$KEY", ...env }).env);
    expect(config.workers[0]?.name).toBe(first);
    expect(notice).toContain("OPENAI_API_KEY holds an unexpanded");
  }
});

test("install refuses while a saved key would decide the pool, until it is forgotten", async () => {
  const router = await startRouter();
  const vendor = { OPENAI_API_KEY: "key-for-the-vendor", OPENAI_BASE_URL: process.env.OLLAMA_HOST! };
  const { install, home, clientFile } = newcomer(router.env);
  await saveKeys(vendor, home);
  const refused = await install();
  expect([refused.code, existsSync(clientFile)]).toEqual([1, false]);
  expect(refused.stderr).toContain("with --forget OPENAI_API_KEY.");
  expect(refused.stderr).not.toContain(vendor.OPENAI_API_KEY);
  expect((await install("--forget", "OPENAI_API_KEY")).stderr).toContain("ready: openrouter-");
  expect(readFileSync(keysPath(home), "utf8")).not.toContain(vendor.OPENAI_API_KEY);

  const keyless = newcomer({ CONDUCTOR_HOME: home });
  expect(await keyless.install()).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("ready: openrouter-"),
  });

  await saveKeys(vendor, home);
  const moved = newcomer({ CONDUCTOR_HOME: home, ...(await startOllama(QWEN)).env });
  const flags = "--forget OPENAI_API_KEY --forget OPENROUTER_API_KEY";
  expect(await moved.install()).toMatchObject({ code: 1, stderr: expect.stringContaining(flags) });
  expect((await moved.install(...flags.split(" "))).stderr).toContain("ready: ollama-qwen3:8b.");
});

test("init pins the local model only with --local", async () => {
  const { call, env, install, configured } = newcomer();
  expect((await call("init")).stdout).toContain("with no workers");
  expect(await install()).toMatchObject({ code: 1, stderr: expect.stringContaining("There are no workers") });
  const loaded = await loadConfig(undefined, env);
  const { config } = await withImpliedPool(loaded.config, { ...env, ...(await startRouter()).env });
  expect([config.workers[0]?.name, config.limits?.depth]).toEqual(["openrouter-anthropic-strong", undefined]);
  await call("init", "--local", "--force");
  expect(await configured()).toEqual(["local"]);
});

test("rating, reading and cancelling a run load no model, and a later task still learns the window", async () => {
  const ollama = await startOllama(QWEN);
  const user = newcomer(ollama.env);
  const { id } = JSON.parse((await user.call(...SOLVE, "--json")).stdout);
  ollama.paths.length = 0;
  expect((await user.call("rate", id, "right")).stdout).toContain("for ollama-qwen3:8b");
  const { client, call } = await connect({ env: user.env });
  expect((await call("get_run", { id })).data.answer).toBe("42");
  expect((await call("cancel_run", { id })).data.answer).toBe("42");
  expect((await call("rate_run", { id, correct: true })).data.workers).toEqual(["ollama-qwen3:8b"]);
  await client.readResource({ uri: `conductor://runs/${id}` });
  expect(ollama.paths).not.toContain("/api/generate");
  expect((await call("solve", { task: "What is 6 times 7?", strategy: "cascade" })).data.answer).toBe("42");
  expect((await call("list_workers")).text).toContain("a window of 32,768 tokens");
  expect(ollama.paths.filter((path) => path === "/api/generate")).toHaveLength(1);
});

test("get_run resumes an interrupted run with the window that Ollama serves", async () => {
  const { env: address, paths, stall } = await startOllama(QWEN);
  const { env } = newcomer(address);
  stall.isOn = true;
  const first = await connect({ env, args: [] });
  const { id } = (
    await first.call("solve", { task: "What is 6 times 7?", strategy: "cascade", waitSeconds: 0 })
  ).data;
  await expect.poll(() => paths).toContain("/v1/chat/completions");
  await first.client.close();
  stall.isOn = false;
  paths.length = 0;
  expect((await (await connect({ env })).call("get_run", { id })).data.answer).toBe("42");
  expect(paths).toContain("/api/generate");
});

test("when no model can load, Ollama's reason is given, and nothing says that it loaded or should be started", async () => {
  const { env, call } = newcomer((await startOllama([{ name: "a", gb: 99, tooLarge: true }])).env);
  for (const said of [
    (await call("init")).stderr,
    (await withImpliedPool({}, env, { localFallback: true })).notice,
    await withImpliedPool({}, env).catch(String),
  ]) {
    expect(said).toContain("requires more system memory");
    expect(said).not.toMatch(/100%|start Ollama/);
  }
});

test("a saved OpenRouter key goes only to the address that it was saved with", async () => {
  const home = scratch();
  await saveKeys({ OPENROUTER_API_KEY: KEY, OPENROUTER_BASE_URL: "http://127.0.0.1:1/saved" }, home);
  const env = await withSavedKeys({ OPENROUTER_BASE_URL: "http://127.0.0.1:1/hosts" }, home);
  expect(keyedWorkers(env)[0]).toMatchObject({ baseURL: "http://127.0.0.1:1/saved" });
});

test("a running Ollama solves a task, and init writes its worker", async () => {
  const ollama = await startOllama(QWEN);
  const { call, configured } = newcomer(ollama.env);
  const { code, stdout, stderr } = await call(...SOLVE);
  expect([code, stdout.trim()]).toEqual([0, "42"]);
  expect(stderr).toContain("ollama-qwen3:8b (a window of 32,768 tokens)");
  await call("init");
  expect(await configured()).toEqual(["ollama-qwen3:8b"]);
});

test("install carries OpenRouter's key, or Ollama's address, to a bare server", async () => {
  expect((await newcomer((await startRouter()).env).install()).stderr).toContain(
    "ready: openrouter-anthropic-strong",
  );
  expect((await newcomer((await startOllama(QWEN)).env).install()).stderr).toContain(
    "ready: ollama-qwen3:8b.",
  );
});

test("the MCP server starts without asking Ollama anything", async () => {
  const ollama = await startOllama(QWEN);
  const { client, call } = await connect({ env: newcomer(ollama.env).env });
  await client.listResources();
  expect(ollama.paths).toEqual([]);
  expect((await call("list_workers")).text).toContain("ollama-qwen3:8b (qwen3:8b): ready");
});

onUnix("with only an agent, install fails and gives the one command that mends it", async () => {
  const { install, call, clientFile, bin } = newcomer({}, ["claude", "codex"]);
  const { code, stderr } = await install();
  expect(stderr).toMatch(/"conductor init --agents claude-code".*Anthropic's terms.*https:/);
  expect([code, existsSync(clientFile)]).toEqual([1, false]);
  expect((await call("init", "--agents", "claude-code")).stderr).toContain("Anthropic's terms");
  expect(await install()).toMatchObject({ code: 0, stderr: expect.stringContaining("ready: claude-cli.") });
  expect(existsSync(join(bin, "claude.ran"))).toBe(false);
});

onUnix("where nobody can be asked, an agent is offered and the local model answers", async () => {
  const { env, call, configured } = newcomer({}, ["codex"]);
  const { config, notice } = await withImpliedPool({}, env, { localFallback: true });
  expect(config.workers).toEqual([{ name: "local", provider: "local" }]);
  expect(notice).toContain("conductor init --agents codex");
  expect(await call("init", "--agents", "claude-code")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"claude" is not on PATH'),
  });
  await call("init");
  expect(await configured()).toBeUndefined();
  expect((await call("install", "cursor", "--into", join(env.CONDUCTOR_HOME, "c.json"))).stderr).toContain(
    "--agents codex --force",
  );
});

/** Runs `work` at a terminal at which this is typed, and resolves to what was said. */
async function atTerminal(env: Record<string, string>, typed: string, work: () => Promise<unknown>) {
  let said = "";
  const stdin = Object.assign(Readable.from([typed]), { isTTY: true });
  const stderr = { isTTY: true, write: (text: string) => (said += text) };
  vi.spyOn(process, "stdin", "get").mockReturnValue(stdin as any);
  vi.spyOn(process, "stderr", "get").mockReturnValue(stderr as any);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  await work().finally(() => vi.restoreAllMocks().unstubAllEnvs());
  return said;
}

onUnix("no agent is offered in place of the pool that saved keys give the server", async () => {
  const { env, home, call, configured } = newcomer({}, ["claude"]);
  await saveKeys((await startRouter()).env, home);
  expect(await atTerminal(env, "y\n", () => offerAgents(undefined))).toBe("");
  expect(await configured()).toBeUndefined();
  expect((await call("init")).stderr).toContain("lacks the saved OPENROUTER_API_KEY");
});

onUnix("an agent that was just declined is not offered again", async () => {
  const { env, home } = newcomer({}, ["claude"]);
  let offer = {};
  await atTerminal(env, "n\n", async () => (offer = await offerAgents(undefined)));
  const { notice } = await withImpliedPool({}, env, { localFallback: true, ...offer });
  const client = clientNamed("cursor", {}, process.platform, home);
  const installing = async () => {
    for await (const line of installFor(client, offer, env)) expect(line).toContain("Saved");
  };
  const refusal = await installing().catch(String);
  expect(refusal).toContain("There are no workers");
  expect([notice, refusal].join()).not.toContain("Claude Code");
});

onUnix.each([
  ["y\nYes\n", ["claude-cli", "codex-cli"]],
  ["\ny\n", ["codex-cli"]],
  ["n\nyou what?\n", undefined],
  ["", undefined],
])("at a terminal, the answers %j configure %j", async (typed, workers) => {
  const { env, configured } = newcomer({}, ["claude", "codex", "gemini"]);
  const said = await atTerminal(env, typed, () => offerAgents(undefined));
  expect(said).toMatch(/Anthropic's terms.*\n.*\[y\/N\]/);
  expect(await configured()).toEqual(workers);
});
