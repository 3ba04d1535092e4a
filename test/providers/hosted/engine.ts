import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { loadConfig } from "../../../src/config/load.ts";
import type { Task } from "../../../src/domain/task.ts";
import { Engine } from "../../../src/engine/engine.ts";
import type { TaskOptions } from "../../../src/engine/request.ts";
import type { Respond } from "../../support/provider-server.ts";
import { scratch } from "../../support/scratch.ts";
import { KEY, serve } from "./harness.ts";

/** An engine whose one worker is served on loopback, at `path`. */
export async function openWorkerEngine(settings: object, respond: Respond, config: object = {}, path = "") {
  const { url, requests } = await serve(respond);
  const home = scratch();
  const workers = [{ name: "w", baseURL: url + path, apiKeyEnv: "MY_KEY", ...settings }];
  const file = join(home, "config.json");
  writeFileSync(file, JSON.stringify({ workers, ...config }));
  const env = { MY_KEY: KEY };
  const engine = await Engine.open(await loadConfig(file, env), { env, home, journal: false, backoffMs: 1 });
  onTestFinished(() => engine.close());
  const solve = async (task: Task, options?: TaskOptions) =>
    engine.start(await engine.prepare(task, options)).ended;
  return { engine, requests, solve };
}
