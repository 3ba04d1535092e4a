import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import type { Config } from "../../src/index.ts";
import { Database } from "../../src/runs/database.ts";
import { lists } from "../support/plans.ts";
import { scripted } from "../support/scripted.ts";

/** Each engine has its own connection and lease, as another process would. */
export async function open(home: string, config: Config = { workers: [scripted("a")] }) {
  const engine = await Engine.open({ config, folder: home }, { home, env: {}, backoffMs: 1 });
  onTestFinished(() => engine.close());
  const start = async (text = "t", options = {}) =>
    engine.start(await engine.prepare({ text }, { plan: lists([0, "x"]), ...options }));
  return {
    engine,
    runs: engine.runs,
    start,
    solve: async (text?: string, options?: object) => (await start(text, options)).ended,
  };
}

export function tamper(home: string, sql: string) {
  const database = new Database(join(home, "runs.db"));
  database.run(sql);
  database.close();
}

/** A worker whose every call costs ten cents. `during` runs while the call is in flight. */
export function dime(during: (subtask: string) => unknown = () => {}) {
  return {
    name: "a",
    price: { input: 0, output: 100 },
    maxOutputTokens: 1000,
    run: vi.fn(async ({ subtask }: { subtask: string }) => {
      await during(subtask);
      return { text: "paid", usage: { inputTokens: 1, outputTokens: 1000 } };
    }),
  };
}

/** Steps that run one after another. */
export function chain(...subtasks: string[]) {
  return { plan: lists(...subtasks.map((subtask): [number, string, ["all"]] => [0, subtask, ["all"]])) };
}
