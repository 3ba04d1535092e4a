import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { offerAgents } from "../../src/cli/offer-agents.ts";
import { loadConfig } from "../../src/config/load.ts";
import { keyedWorkers, withImpliedPool } from "../../src/engine/default-pool.ts";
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
    install: () => call("install", "cursor", "--into", clientFile),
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

test("a vendor's key that failed to arrive does not hand the task to OpenRouter", async () => {
  const { env } = newcomer({ OPENAI_API_KEY: "$KEY", ...(await startRouter()).env });
  await expect(withImpliedPool({}, env)).rejects.toThrow("OPENAI_API_KEY holds an unexpanded");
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
  expect(await configured()).toEqual(["local"]);
});

onUnix.each([
  ["y\nYes\n", ["claude-cli", "codex-cli"]],
  ["\ny\n", ["codex-cli"]],
  ["n\nyou what?\n", undefined],
  ["", undefined],
])("at a terminal, the answers %j configure %j", async (typed, workers) => {
  const { env, configured } = newcomer({}, ["claude", "codex", "gemini"]);
  let said = "";
  const stdin = Object.assign(Readable.from([typed]), { isTTY: true });
  const stderr = { isTTY: true, write: (text: string) => (said += text) };
  vi.spyOn(process, "stdin", "get").mockReturnValue(stdin as any);
  vi.spyOn(process, "stderr", "get").mockReturnValue(stderr as any);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  await offerAgents(undefined).finally(() => vi.restoreAllMocks().unstubAllEnvs());
  expect(said).toMatch(/Anthropic's terms.*\n.*\[y\/N\]/);
  expect(await configured()).toEqual(workers);
});
