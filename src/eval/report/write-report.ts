import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Design } from "../experiment/design.ts";
import type { BenchmarkFindings, Findings } from "../experiment/experiment.ts";
import type { Job, Measured } from "../experiment/job.ts";
import type { Derived } from "../experiment/smoothie-arm.ts";
import { singlesIn } from "../experiment/ranking.ts";
import type { EvalTask } from "../tasks/task.ts";
import { latexTables } from "./latex.ts";
import type { Manifest } from "./manifest.ts";
import { reportPage } from "./page.ts";
import { writePlots } from "./plot-files.ts";
import { replayConfig, replayLines } from "./recording.ts";
import { csvFiles } from "./results-csv.ts";
import type { Report } from "./rows.ts";
import { type TaskRun, writeRuns } from "./run-rows.ts";
import { acrossBenchmarks, benchmarksOf, breakdownTables, mainTables } from "./tables.ts";

export interface ReportSources {
  design: Design;
  findings: Findings;
  report: Report;
  job: Job;
  manifest: Manifest;
}

export async function writeReport(folder: string, sources: ReportSources): Promise<void> {
  const { design, findings, report, job, manifest } = sources;
  const write = (name: string, text: string): Promise<void> => writeFile(join(folder, name), text);
  const writeJson = (name: string, value: object): Promise<void> =>
    write(name, `${JSON.stringify(value, undefined, 2)}\n`);
  async function* testRuns(benchmarks = findings.benchmarks): AsyncGenerator<TaskRun> {
    for (const found of benchmarks) yield* runsOf(job, measuredIn(found), found, design.repeats);
  }
  const tables = benchmarksOf(report).flatMap((name) => [
    ...mainTables(report, name),
    ...breakdownTables(report, name),
  ]);

  await writeJson("results.json", report);
  await writeJson("manifest.json", manifest);
  // What an earlier experiment left here would pass for this one's.
  for (const [name, text] of Object.entries(csvFiles(report)))
    await (text === undefined ? rm(join(folder, name), { force: true }) : write(name, text));
  await write("tables.tex", latexTables([...acrossBenchmarks(report), ...tables]));
  await writeRuns(folder, testRuns());
  await write("report.html", reportPage(report, manifest));
  await writePlots(join(folder, "plots"), report);

  if (design.models.every((model) => model.replayed)) return;
  const singles = findings.benchmarks.map((found) => singlesIn(measuredIn(found)));
  const recorded = design.models.filter(({ name }) => singles.some((each) => each.get(name)?.totals.runs));
  if (recorded.length === 0) return;
  await mkdir(join(folder, "recording"), { recursive: true });
  const files = findings.benchmarks.map((found, at): [string, AsyncIterable<TaskRun>] => [
    report.benchmarks ? `test-${at + 1}.jsonl` : "test.jsonl",
    testRuns([found]),
  ]);
  if (design.train)
    files.push(["train.jsonl", runsOf(job, findings.training, { name: "train", tasks: design.train }, 1)]);
  for (const [name, runs] of files) await writeFile(join(folder, "recording", name), replayLines(runs));
  await writeJson(
    "recording/config.json",
    replayConfig(
      recorded,
      files.map(([name]) => name),
    ),
  );
}

function measuredIn({ pools }: BenchmarkFindings): (Measured | Derived)[] {
  return [...new Map(pools.flatMap(({ measured }) => measured).map((each) => [each.arm.key, each])).values()];
}

async function* runsOf(
  job: Job,
  measured: readonly (Measured | Derived)[],
  { name: benchmark, tasks }: Design["benchmarks"][number],
  repeats: number,
): AsyncGenerator<TaskRun> {
  const arms = measured.map(({ arm }) => arm);
  const derived = measured.flatMap((each) => ("runs" in each ? each.runs : []));
  for (const runs of [job.logged(arms, tasks, repeats), derived])
    for await (const { arm, index, repeat, outcome } of runs)
      yield { arm, index, repeat, outcome, benchmark, task: tasks[index] as EvalTask };
}
