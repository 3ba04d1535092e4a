// The jobs that release 0.2.0 logged. Never edit the fixtures: add a migration.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { evaluate } from "../src/eval/index.ts";
import { scripted } from "./support/scripted.ts";
import { storedHome } from "./support/stored.ts";

const embedded = vi.hoisted((): string[] => []);

// The real model is a download. The stored vectors came from a stand-in too.
vi.mock("../src/eval/embedding/embedder.ts", async (original) => ({
  ...(await original<object>()),
  openEmbedder: async () => ({
    async embed(texts: string[]) {
      embedded.push(...texts);
      return texts.map(() => Float32Array.of(0, 0));
    },
    close: async () => {},
  }),
}));

function job() {
  const { home, read } = storedHome("v2");
  const workers = ["a", "b", "c"].map((name) => scripted(name, () => "The answer is 3."));
  const asked = () => workers.flatMap(({ requests }) => requests);
  return { home, read, asked, tasks: read("job/tasks.json"), config: { workers } };
}

test("a finished job gives its report again, with no call and no new embedding", async () => {
  const { home, read, asked, tasks, config } = job();
  const stored = read("job/results.json");
  const { results } = await evaluate(tasks, {
    config,
    home,
    methods: ["single", "cascade", "conductor", "smoothie"],
    out: join(home, "job"),
  });
  expect(results).toMatchObject(stored);
  expect(asked()).toEqual([]);
  expect(embedded).toEqual([]);
});

test("an interrupted job is found in the home folder, and pays only for the call that was missing", async () => {
  const { home, asked, tasks, config } = job();
  const [name] = readdirSync(join(home, "evals"));
  const { folder, results } = await evaluate(tasks, { config, home, methods: ["conductor"] });
  expect(folder).toBe(join(home, "evals", name));
  expect(asked()).toMatchObject([{ task: "What is 2 + 1?", subtask: "Answer." }]);
  expect(results.find(({ method }) => method === "conductor")).toMatchObject({ runs: 2, accuracy: 1 });
});
