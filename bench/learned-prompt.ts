// How often `conductor train --learn prompt` keeps a prompt, in scripted worlds. It measures plumbing, not quality.
//   npx tsx bench/learned-prompt.ts [SEEDS [PAY [TASKS]]]
// PAY is what one hidden wording of a subtask adds to the chance of a right answer. With 0, every kept prompt is a mistake.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Engine } from "../src/engine/engine.ts";
import { preparePromptTraining } from "../src/train/prompt.ts";
import { advisedWording, wordingWorld, worldTasks } from "../test/support/wording-world.ts";
import { temporaryFolder } from "./support/measure.ts";

const [seeds = 20, onlyPay, taskCount = 200] = process.argv.slice(2).map(Number);
const scratch = temporaryFolder();

async function train(seed: number, pay: number) {
  const { hidden, workers } = wordingWorld({ seed, pay });
  const home = mkdtempSync(join(scratch, "home-"));
  const engine = await Engine.open({ config: { workers }, folder: home }, { home, journal: false });
  try {
    const settings = { tasks: worldTasks(taskCount), source: "crates", out: join(home, "prompt.md"), seed };
    const prepared = await preparePromptTraining(engine, { ...settings, poolSize: { min: 1, max: 3 } });
    let runs = 0;
    const result = await prepared.run({ onTrial: () => void (runs += 1) });
    if ("stoppedBy" in result) throw new Error(result.stoppedBy);
    return { ...result, runs, isHidden: advisedWording(result.rewrite?.advice ?? "") === hidden };
  } finally {
    await engine.close();
    rmSync(home, { recursive: true });
  }
}

for (const pay of onlyPay === undefined ? [0.4, 0.2, 0] : [onlyPay]) {
  const counts = { led: 0, found: 0, kept: 0, keptOther: 0, runs: 0 };
  for (let seed = 0; seed < seeds; seed += 1) {
    const { test, kept, isHidden, runs } = await train(seed, pay);
    const pays = isHidden && pay > 0;
    counts.led += Number(test !== undefined);
    counts.found += Number(pays);
    counts.kept += Number(kept && pays);
    counts.keptOther += Number(kept && !pays);
    counts.runs += runs;
  }
  console.log(
    `pay ${pay}, ${taskCount} tasks, ${seeds} seeds: a rewrite led in ${counts.led}, and had the paying wording in ${counts.found}.`,
    `That was kept in ${counts.kept}, and another in ${counts.keptOther}. ${Math.round(counts.runs / seeds)} runs a training.`,
  );
}
