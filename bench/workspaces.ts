// What workspaces cost: to open one, to work side by side, to work as a team, and to take many turns.
import { execFileSync } from "node:child_process";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { findSandbox } from "../dist/sandbox/find-sandbox.js";
import { UNCONFINED } from "../dist/sandbox/unconfined.js";
import { Secrets } from "../dist/text/secrets.js";
import { Workspaces } from "../dist/workspace/workspaces.js";
import { median, report, temporaryFolder } from "./support/measure.ts";
import { type Call, filesIn, projectOf, scriptedModel, solveIn } from "./support/project-runs.ts";

async function timed(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const home = temporaryFolder();
const large = projectOf({
  ".gitignore": "node_modules\n",
  ...filesIn("src", 200),
  ...filesIn("node_modules", 30_000),
});
const grants = { network: false, ports: [], read: [], write: [], env: [] };
for (const sandbox of [await findSandbox(process.env, home), UNCONFINED]) {
  const settings = { home, env: process.env, secrets: new Secrets(), grants, sandbox, trustedCommands: [] };
  const workspaces = await Workspaces.of({
    ...settings,
    spec: { root: large, top: large },
    signal: new AbortController().signal,
  });
  const use = (workspace = workspaces.open(undefined)) => workspace.exec(["true"], {}).then(() => workspace);
  await use();
  const [copies, fresh, reused]: number[][] = [[], [], []];
  for (let round = 0; round < 3; round++) {
    const target = join(temporaryFolder(), "copy");
    copies.push(await timed(() => execFileSync("cp", ["-a", large, target])));
    rmSync(target, { recursive: true });
    const workspace = workspaces.open(undefined);
    fresh.push(await timed(() => use(workspace)));
    await workspace.close();
    reused.push(await timed(() => use()));
  }
  const [copy, ms, again] = [copies, fresh, reused].map(median);
  report(
    `a second workspace and its first command, with 30,000 dependency files and ${sandbox.overlays ? "overlays" : "no overlays"}, over cp -a`,
    ms / copy,
    sandbox.overlays ? 0.1 : Infinity,
    `${ms.toFixed(0)} ms and ${copy.toFixed(0)} ms; ${(again / copy).toFixed(2)} for a copy that is used again`,
  );
  await workspaces.close(false);
}

const small = projectOf(filesIn("src", 200));
const edit = (file: number): Call => [
  "edit_file",
  {
    path: `src/part0/${file}.js`,
    old: `// ${file}\n`,
    new: `// ${file}\nexport const limit${file} = clamp(settings.limit, 1, ${file + 10});\n`,
  },
];
const PARTS: Record<string, number[]> = { a: [0, 1, 2, 3, 4], b: [5, 6, 7, 8, 9], c: [10, 11, 12, 13] };
PARTS.whole = Object.values(PARTS).flat();
let heap = 0;
const server = await scriptedModel((subtask, turn) => {
  const [kind, argument] = subtask.split(" ");
  if (kind === "wait")
    return turn === 0 ? ["shell", { command: `sleep 5; echo done > ${argument}.txt` }] : undefined;
  if (kind === "edit") return turn < PARTS[argument].length ? edit(PARTS[argument][turn]) : undefined;
  if (kind !== "turns") return undefined;
  if (turn < Number(argument)) return ["shell", { command: `seq 200 | tee -a turn${turn}.txt` }];
  globalThis.gc?.();
  heap = process.memoryUsage().heapUsed;
  return undefined;
});

await solveIn(small, server.url, ["turns 10"]);
const one = await solveIn(small, server.url, ["wait a"]);
const three = await solveIn(small, server.url, ["wait a", "wait b", "wait c"]);
report(
  "three parts that each wait five seconds, merged, over one",
  three.ms / one.ms,
  1.2,
  `${three.ms.toFixed(0)} ms and ${one.ms.toFixed(0)} ms`,
);

const alone = await solveIn(small, server.url, ["edit whole"]);
const team = await solveIn(small, server.url, ["edit a", "edit b", "edit c"]);
if (team.patch !== alone.patch) throw new Error("The team made another patch.");
const [teams, workers] = [team, alone].map(({ usage }) => usage.outputTokens);
report(
  "output tokens of a 14-file change by a team of four, over one worker's",
  teams / workers,
  1.15,
  `${teams} and ${workers}`,
);

async function growth(turns: number) {
  const store = temporaryFolder();
  globalThis.gc?.();
  const before = process.memoryUsage().heapUsed;
  const { ms } = await solveIn(small, server.url, [`turns ${turns}`], store);
  return { time: ms, memory: heap - before, "stored bytes": statSync(join(store, "runs.db")).size };
}
const [short, long] = [await growth(10), await growth(100)];
for (const key of ["time", "memory", "stored bytes"] as const)
  report(
    `${key} at 100 turns, over 10`,
    long[key] / short[key],
    10,
    `${long[key].toFixed(0)} and ${short[key].toFixed(0)}`,
  );
await server.close();
