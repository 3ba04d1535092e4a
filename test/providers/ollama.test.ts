import { expect, test } from "vitest";
import { modelSettings } from "../../src/config/worker-settings.ts";
import { ollamaAddress } from "../../src/providers/ollama/api.ts";
import { ollamaWorkers } from "../../src/providers/ollama/workers.ts";
import { type PulledModel, startOllama } from "../support/ollama-server.ts";

async function found(models: PulledModel[], window?: number | null) {
  const { env, paths } = await startOllama(models, window);
  const { workers, notes } = await ollamaWorkers(env);
  for (const worker of workers) expect(modelSettings.parse(worker)).toEqual(worker);
  return {
    workers,
    paths,
    said: notes.join(" "),
    windows: workers.map((w) => `${w.name} ${w.contextTokens}`),
  };
}

test.each([
  [undefined, "http://127.0.0.1:11434/"],
  ["0.0.0.0", "http://127.0.0.1:11434/"],
  [":8080", "http://127.0.0.1:8080/"],
  [' "gpu.local:80" ', "http://gpu.local/"],
  ["gpu.local/ollama", "http://gpu.local:11434/ollama"],
  ["gpu.local:81/a/b", "http://gpu.local:81/a/b"],
  ["https://gpu.local", "https://gpu.local/"],
  ["::1", "http://[::1]:11434/"],
  ["[::1]", "http://[::1]:11434/"],
  ["[::]:81", "http://127.0.0.1:81/"],
  ["http://me:secret@gpu.local", undefined],
  ["not a host", undefined],
])("OLLAMA_HOST=%s is read as %s", (OLLAMA_HOST, href) => {
  expect(ollamaAddress({ OLLAMA_HOST })?.href).toBe(href);
});

test("the pool has the server's own chat models, once each: those with tools first, then the largest", async () => {
  const { workers } = await found([
    { name: "small:latest", gb: 2, digest: "same" },
    { name: "alias:latest", gb: 2, digest: "same" },
    { name: "seer:70b", gb: 40, capabilities: ["completion", "vision"] },
    { name: "large:32b", gb: 20 },
    { name: "embed:latest", gb: 50, capabilities: ["embedding"] },
    { name: "renamed:latest", gb: 60, remote: true },
    { name: "huge:480b-cloud", gb: 70 },
  ]);
  expect(workers).toMatchObject([
    { name: "ollama-large:32b", model: "large:32b", vision: false },
    { name: "ollama-small", model: "small:latest" },
    { name: "ollama-seer:70b", vision: true },
  ]);
});

test("a window is what will be served, and one load finds it", async () => {
  const { windows, paths, said } = await found([
    { name: "own", gb: 9, numCtx: 65_536 },
    { name: "plain", gb: 8 },
    { name: "short", gb: 7, trained: 8192 },
    { name: "overstated", gb: 6, numCtx: 65_536, trained: 2048 },
    { name: "fifth", gb: 5 },
  ]);
  expect(windows).toEqual([
    "ollama-own 65536",
    "ollama-plain 32768",
    "ollama-short 8192",
    "ollama-overstated 2048",
  ]);
  expect(paths.filter((path) => path === "/api/generate")).toHaveLength(1);
  expect(said).toBe("");
});

test.each([
  [4096, "OLLAMA_CONTEXT_LENGTH"],
  [null, "4,096 tokens are assumed"],
])("a served window of %s gives 4,096 tokens and a note", async (window, note) => {
  const { windows, said } = await found([{ name: "a", gb: 1 }], window);
  expect(windows).toEqual(["ollama-a 4096"]);
  expect(said).toContain(note);
});

test("a model that does not fit in memory is left out", async () => {
  const { windows, said } = await found([
    { name: "a", gb: 99, tooLarge: true },
    { name: "b", gb: 1 },
  ]);
  expect(windows).toEqual(["ollama-b 32768"]);
  expect(said).toContain("could not load a (model requires more system memory), so it is left out");
});

test.each<[number, string]>([
  [503, "server busy, please try again"],
  [500, "timed out waiting for llama runner to start"],
])("a model is kept when its load fails with %i: %s", async (...loadError) => {
  const { windows, said } = await found([
    { name: "a", gb: 9, loadError },
    { name: "b", gb: 1 },
  ]);
  expect(windows).toEqual(["ollama-a 32768", "ollama-b 32768"]);
  expect(said).toContain(loadError[1]);
});

test("an Ollama with no model says so, and another kind of server is passed over", async () => {
  expect(await found([])).toMatchObject({ workers: [], said: expect.stringContaining("ollama pull") });
  expect(await ollamaWorkers({ OLLAMA_HOST: process.env.OLLAMA_HOST })).toEqual({ workers: [], notes: [] });
});
