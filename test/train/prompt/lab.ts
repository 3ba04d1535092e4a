import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Engine } from "../../../src/engine/engine.ts";
import type { Config, WorkerRequest } from "../../../src/index.ts";
import { type PromptTraining, preparePromptTraining } from "../../../src/train/prompt.ts";
import type { PromptSettings } from "../../../src/train/prompt/setup.ts";
import { cliHome } from "../../support/cli.ts";
import { scratch } from "../../support/scratch.ts";
import { scripted } from "../../support/scripted.ts";
import { type WorldOptions, wordingWorld, worldTasks } from "../../support/wording-world.ts";

/** The hidden wording is all but always right and any other wrong, so that a few tasks show it. */
export const STARK = { base: 0, pay: 1.2 };
export const tasks = worldTasks(30);

export function lab(
  options: WorldOptions = STARK,
  override?: (request: WorkerRequest, usual: () => string) => string,
) {
  const { hidden, respond } = wordingWorld(options);
  const requests: (WorkerRequest & { worker: string })[] = [];
  const workers = ["ash", "birch", "cedar"].map((worker) =>
    scripted(worker, (request) => {
      requests.push({ ...request, worker });
      return override ? override(request, () => respond(request)) : respond(request);
    }),
  );
  const home = scratch();
  const out = join(home, "prompt.md");
  const train = async (settings: Partial<PromptSettings> = {}, config: Config = {}) => {
    const engine = await Engine.open(
      { config: { workers, ...config }, folder: home },
      { home, journal: false },
    );
    try {
      const prepared = await preparePromptTraining(engine, {
        tasks,
        source: "t",
        out,
        iterations: 2,
        ...settings,
      });
      const result = (await prepared.run()) as PromptTraining & { spentUsd: number; stoppedBy?: string };
      return { ...prepared, ...result };
    } finally {
      await engine.close();
    }
  };
  return { hidden, workers, requests, home, out, train };
}

export async function command(overrides?: object) {
  const { server, home, call } = await cliHome(wordingWorld(STARK).respond, overrides);
  const lines = (some: typeof tasks) => some.map((task) => JSON.stringify(task)).join("\n");
  writeFileSync(join(home, "tasks.jsonl"), lines(tasks));
  writeFileSync(join(home, "mine.md"), "My notes.");
  const train = (...flags: string[]) =>
    call(["train", "tasks.jsonl", "--learn", "prompt", "--out", "prompt.md", ...flags], { cwd: home });
  return { server, home, train };
}
