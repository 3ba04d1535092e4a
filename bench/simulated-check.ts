// The search strategy on recorded outcomes, with a check that is simulated from them.
// OUTCOMES is a folder with train.jsonl.gz and test.jsonl.gz. WITHOUT names models to leave out, and SPLIT=train
// measures on the training tasks.
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { gunzipSync } from "node:zlib";
import type { CheckRunner } from "../src/checks/check.ts";
import { loadConfig } from "../src/config/load.ts";
import { bareEvidence } from "../src/domain/verdict.ts";
import { Engine } from "../src/engine/engine.ts";
import { gradeRecorded } from "../src/eval/graders/recorded.ts";
import { loadTasks } from "../src/eval/tasks/load-tasks.ts";
import type { EvalTask } from "../src/eval/tasks/task.ts";

const { OUTCOMES, WITHOUT = "", SPLIT = "test" } = process.env;
if (!OUTCOMES) {
  console.log("Skipped: set OUTCOMES to a folder of recorded outcomes.");
  process.exit(0);
}
const files = ["train", "test"].map((split) => resolve(OUTCOMES, `${split}.jsonl.gz`));
const [firstLine] = gunzipSync(readFileSync(files[0])).toString().split("\n", 1);
const models = Object.keys(JSON.parse(firstLine).replies).filter(
  (name) => !WITHOUT.split(",").includes(name),
);
const home = mkdtempSync(join(tmpdir(), "conductor-bench-"));
const config = join(home, "config.json");
const env = { ...process.env, CONDUCTOR_HOME: home };
writeFileSync(
  config,
  JSON.stringify({ workers: models.map((name) => ({ name, provider: "replay", model: name, files })) }),
);
const cli = resolve(import.meta.dirname, "../dist/cli/main.js");
execFileSync(process.execPath, [cli, "profile", files[0], "--config", config], { env, stdio: "ignore" });

const engine = await Engine.open(await loadConfig(config, env), { env, journal: false });
const tasks = await loadTasks(resolve(OUTCOMES, `${SPLIT}.jsonl.gz`));
const isRight = async (task: EvalTask, answer: string | null) =>
  (await gradeRecorded(task, answer ?? "")).verdict === "correct";
const luck = (text: string) => createHash("sha256").update(text).digest().readUInt32BE() / 2 ** 32;

interface Rates {
  passesRight: number;
  passesWrong: number;
}

/** Of tests written by three models, from table 2 of SWEPatchTest (arXiv 2610.18004). */
const WRITERS: Record<string, Rates> = {
  "Claude Opus 5": { passesRight: 0.668, passesWrong: 0.141 },
  "GPT-5.6-sol": { passesRight: 0.502, passesWrong: 0.114 },
  "Claude Opus 4.8": { passesRight: 0.765, passesWrong: 0.259 },
};

const passes = async (task: EvalTask, answer: string, rates: Rates, draw = "") =>
  luck(task.id + answer + draw) < ((await isRight(task, answer)) ? rates.passesRight : rates.passesWrong);

const asCheck =
  (rates: Rates, conclusive: boolean, draw = "") =>
  (task: EvalTask): CheckRunner => ({
    conclusive,
    run: async (answer) => ({ passed: await passes(task, answer, rates, draw), output: "" }),
  });

/** A green suite. Each attempt passes the test that it wrote, and meets its rival's at these rates. */
const asRivalsTests =
  (rates: Rates, draw: string) =>
  (task: EvalTask): CheckRunner => ({
    inProject: true,
    baseline: async () => ({ passed: true, output: "" }),
    run: async () => ({
      passed: true,
      output: "",
      evidence: { ...bareEvidence("self-tested", "test"), added: ["new"] },
    }),
    crossTest: async ({ on = "" }) => ({
      failing: (await passes(task, on, rates, draw)) ? [] : ["new"],
      unloaded: [],
      output: "",
    }),
  });

/** A task's figures are the mean over one run with each check. */
async function measure(options: object, ...checks: ((task: EvalTask) => CheckRunner | undefined)[]) {
  const rows = [];
  for (const task of tasks) {
    const row = { right: 0, calls: 0, usd: 0 };
    for (const checkFor of checks) {
      const prepared = await engine.prepare({ text: task.question }, options);
      prepared.deps.check = checkFor(task);
      const { answer, usage } = await engine.start(prepared, { store: false }).ended;
      row.right += Number(await isRight(task, answer)) / checks.length;
      row.calls += usage.calls / checks.length;
      row.usd += usage.usd / checks.length;
    }
    rows.push(row);
  }
  return rows;
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;
const best = engine.registry.pool(models, engine.ranking({ text: tasks[0].question })).ranked[0].name;
const single = await measure(
  { plan: { model_id: [best], subtasks: [""], access_list: [[]] } },
  () => undefined,
);
function report(label: string, rows: typeof single) {
  const gains = rows.map(({ right }, index) => 100 * (right - single[index].right));
  const error = Math.sqrt(mean(gains.map((gain) => (gain - mean(gains)) ** 2)) / (gains.length - 1));
  const [accuracy, calls, usd] = (["right", "calls", "usd"] as const).map((key) =>
    mean(rows.map((row) => row[key])),
  );
  console.log(
    `${label}: ${(100 * accuracy).toFixed(1)}%, gain ${mean(gains).toFixed(1)} ± ${error.toFixed(1)}, ${calls.toFixed(2)} calls, $${usd.toFixed(3)}`,
  );
}

const SEARCH = { check: () => false };
const DRAWS = Array.from({ length: 10 }, (_, draw) => String(draw));
report(`${best} alone`, single);
for (const conclusive of [true, false]) {
  for (const falsePasses of [0, 0.2, 0.5]) {
    const label = `search, ${conclusive ? "cheap" : "best"} first, check passes ${100 * falsePasses}% of wrong patches`;
    report(label, await measure(SEARCH, asCheck({ passesRight: 1, passesWrong: falsePasses }, conclusive)));
  }
}
for (const [writer, rates] of Object.entries(WRITERS))
  report(
    `search, with ${writer}'s test as the check`,
    await measure(SEARCH, ...DRAWS.map((draw) => asCheck(rates, false, draw))),
  );

// The recordings hold no files, so from here on each reply stands for its own patch.
for (const worker of engine.registry.pool(models).ranked) {
  const run = worker.run.bind(worker);
  worker.run = (request) =>
    run(request).then((reply) => ({ ...reply, patch: reply.text, snapshot: reply.text }));
}
for (const [writer, rates] of Object.entries(WRITERS)) {
  const rows = await measure(SEARCH, ...DRAWS.map((draw) => asRivalsTests(rates, draw)));
  assert(mean(rows.map(({ calls }) => calls)) > 1.5, "Most tasks had no rival.");
  report(`rivals with no judge, at ${writer}'s rates`, rows);
}
await engine.close();
rmSync(home, { recursive: true });
