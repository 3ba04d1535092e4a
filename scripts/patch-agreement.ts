// How often our grade of a recorded patch agrees with another run of the same hidden tests:
//   npx tsx scripts/patch-agreement.ts --repos FOLDER [--python PATH] [--only PATTERN] FILE...
// A file's rows are SWE-bench's, each with "candidates": {NAME: {"patch": DIFF, "rerun": BOOLEAN}}.
import { parseArgs } from "node:util";
import { z } from "zod";
import { Engine } from "../src/engine/engine.ts";
import { Repositories } from "../src/eval/repository/repositories.ts";
import { TestBench, Unsound } from "../src/eval/repository/test-bench.ts";
import { loadTasks } from "../src/eval/tasks/load-tasks.ts";
import { readDataText } from "../src/system/compressed.ts";

const rowSchema = z.object({
  id: z.string(),
  candidates: z.record(z.string(), z.object({ patch: z.string(), rerun: z.boolean().optional() })),
});

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { repos: { type: "string" }, python: { type: "string" }, only: { type: "string", default: "" } },
});
if (positionals.length === 0) throw new Error("Name a file whose rows have `candidates`.");

const engine = await Engine.open({ config: { workers: [] }, folder: process.cwd() });
const repositories = new Repositories(engine, { python: values.python });
for (const path of positionals) {
  const lines = (await readDataText(path, "the task file")).split("\n").filter((line) => line.trim());
  const rows = lines.map((line) => rowSchema.parse(JSON.parse(line)));
  const rerunOf = new Map(
    rows.map(({ id, candidates }) => [
      id,
      Object.entries(candidates).filter(([, { rerun }]) => rerun !== undefined && id.match(values.only)),
    ]),
  );
  const exclude = [...rerunOf].filter(([, patches]) => patches.length === 0).map(([id]) => id);
  if (exclude.length === rows.length) continue;
  const tasks = await loadTasks(path, { repos: values.repos, exclude });
  const count = { patches: 0, alike: 0, outages: 0 };
  for (const { id, repository, hiddenTests = {} } of tasks) {
    if (!repository) throw new Error(`${id} is no repository task.`);
    const patches = rerunOf.get(id) ?? [];
    count.patches += patches.length;
    try {
      await repositories.withWorkspaces(repository, "", undefined, async (workspaces) => {
        const bench = await TestBench.of(
          workspaces,
          hiddenTests,
          repository.name,
          repositories.checkOf(repository),
        );
        const standard = await bench.standard();
        for (const [name, { patch, rerun }] of patches) {
          const { verdict, detail } = await bench.grade(patch, standard);
          const isAlike = verdict === (rerun ? "correct" : "wrong");
          count.alike += Number(isAlike);
          console.log(JSON.stringify({ id, name, isAlike, verdict, detail }));
        }
      });
    } catch (error) {
      if (!(error instanceof Unsound)) throw error;
      count.outages += patches.length;
      console.log(JSON.stringify({ id, verdict: "outage", detail: error.message }));
    }
  }
  console.log(
    `${path}: of ${count.patches} patches to ${tasks.length} issues, ${count.alike} graded alike and ${count.outages} were outages`,
  );
}
await engine.close();
