import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { z } from "zod";
import type { Experiment, ExperimentSettings } from "../../eval/experiment/prepare.ts";
import { limitSettings } from "../../config/limits.ts";
import {
  benchmarkNames,
  countSchema,
  embedTokensSchema,
  METHODS,
  type Method,
} from "../../eval/experiment/design.ts";
import { ABLATIONS, layersSchema, reflectionsSchema } from "../../eval/trial.ts";
import { suggest } from "../../text/suggest.ts";
import { commaList, numberFlag, repeated } from "../flags.ts";
import { withEngine } from "../open-engine.ts";
import { addTaskFileFlags, readTaskFile, type TaskFileFlags } from "../task-file-flags.ts";
import { addBudgetFlags, type BudgetFlags, limitsFromFlags } from "../task-flags.ts";
import { EXIT, interruption, print, printJson, say } from "../terminal.ts";
import { EvalProgress, goesOn } from "../view/eval-progress.ts";
import { forecastLine, reportText, spendingLine } from "../view/eval-report.ts";
import { aboveLive } from "../view/live-area.ts";

type Passed = Omit<ExperimentSettings, "benchmarks" | "train" | "sources">;

interface EvalFlags extends TaskFileFlags, BudgetFlags, Passed {
  method?: Method[];
  planner?: string[];
  depth?: number[];
  poolSize?: number[];
  train?: string[];
  dryRun?: boolean;
  json?: boolean;
}

const countFlag = numberFlag(countSchema);

export function define(command: Command): void {
  command
    .description("measure the conductor against single workers and baselines on task files")
    .argument("<tasks...>", "files of questions and answers, each a benchmark")
    .option(
      "--method <name>",
      `what to measure (repeatable): ${METHODS.join(", ")}`,
      namesFlag("method", METHODS),
    )
    .option(
      "--against <method>",
      "the method or worker that gains are paired with (default: the best worker)",
    )
    .option("--planner <planner>", "a worker's name, a policy file or a .mjs module (repeatable)", repeated)
    .option(
      "--without <part>",
      `also run the conductor without: ${ABLATIONS.join(", ")}`,
      namesFlag("ablation", ABLATIONS),
    )
    .option("--depth <a,b>", "the depths to try", sweepFlag(limitSettings.depth))
    .option("--rounds <a,b>", "the numbers of rounds to try", sweepFlag(limitSettings.rounds))
    .option(
      "--reflections <n>",
      "rounds of reflect (default: 1; the paper's is 5)",
      numberFlag(reflectionsSchema),
    )
    .option("--layers <n>", "layers of moa, its aggregator included (default: 2)", numberFlag(layersSchema))
    .option(
      "--embed-tokens <n>",
      "tokens of a text that its embedding reads (default: 62)",
      numberFlag(embedTokensSchema),
    )
    .option("--workers <a,b>", "use only the workers with these names or tags", commaList)
    .option("--pools <n>", "draw this many pools at random", countFlag)
    .option(
      "--pool-size <n>",
      "the models in each drawn pool; a list tries several sizes",
      sweepFlag(countSchema),
    )
    .option("--seed <n>", "decides the pools, the sample and the fitting (default: 0)", numberFlag(z.int()))
    .option("--repeats <n>", "answer each task this often", countFlag)
    .option(
      "--train <file>",
      "other tasks, on which to choose the best worker and fit the routers (repeatable)",
      repeated,
    )
    .option("--out <folder>", "keep the report and the job here; the same command goes on where it stopped")
    .option("--fresh", "start over instead of going on")
    .option("--concurrency <n>", "runs at once (default: 8, or 256 with --queue)", countFlag)
    .option("--max-job-usd <dollars>", "the most that the whole job may cost", numberFlag(z.number().min(0)))
    .option(
      "--queue <url>",
      "hand the runs to conductor runner processes through this Valkey or Redis server",
    )
    .option("--dry-run", "print the number of runs and the worst-case cost, and call no model")
    .option("--json", "print one JSON document");
  addTaskFileFlags(addBudgetFlags(command)).action(async (paths: string[], flags: EvalFlags) => {
    const settings = await settingsOf(paths, flags);
    const { prepareExperiment } = await import("../../eval/experiment/prepare.ts");
    await withEngine(command, async (engine) => {
      const signal = interruption();
      const experiment = await prepareExperiment(engine, settings, signal);
      const line = forecastLine(experiment.forecast, flags.maxJobUsd);
      if (!flags.dryRun) return run(experiment, line, flags, signal);
      return flags.json ? printJson(experiment.forecast) : print(line);
    });
  });
}

async function settingsOf(paths: string[], flags: EvalFlags): Promise<ExperimentSettings> {
  const benchmarks: ExperimentSettings["benchmarks"] = [];
  for (const [name, path] of benchmarkNames(paths))
    benchmarks.push({ name, tasks: await readTaskFile(path, flags) });
  const whole = { ...flags, limit: undefined, sample: undefined, exclude: undefined };
  const train = flags.train && (await Promise.all(flags.train.map((path) => readTaskFile(path, whole))));
  return {
    ...flags,
    benchmarks,
    train: train?.flat(),
    sources: { benchmarks: paths, train: flags.train },
    poolSizes: flags.poolSize,
    methods: flags.method,
    planners: flags.planner,
    depths: flags.depth,
    limits: limitsFromFlags(flags),
    onNotice: (message) => aboveLive(() => say(message)),
  };
}

async function run(
  experiment: Experiment,
  opening: string,
  { json }: EvalFlags,
  signal: AbortSignal,
): Promise<void> {
  say(opening);
  const progress = new EvalProgress(experiment.forecast);
  const { report, ...spending } = await experiment
    .run({ signal, onTrial: (outcome, kept) => progress.add(outcome, kept) })
    .finally(() => {
      progress.end();
      if (signal.aborted) say(`Interrupted. The ${goesOn(experiment.tasks)}`);
    });
  if (json) {
    printJson(report);
    for (const note of report.notes) say(note);
  } else print(reportText(report));
  say(`${spendingLine(spending)} Its report is ${join(experiment.folder, "report.html")}`);
  if (!report.complete) process.exitCode = EXIT.partial;
  else if (report.results.every((row) => row.runs === 0)) process.exitCode = EXIT.failed;
}

function namesFlag<Name extends string>(
  kind: string,
  names: readonly Name[],
): (text: string, earlier?: Name[]) => Name[] {
  const known = (given: string): Name => {
    const name = names.find((each) => each === given);
    if (!name) throw new InvalidArgumentError(`There is no ${kind} "${given}". ${suggest(given, names)}`);
    return name;
  };
  return (text, earlier = []) => [...earlier, ...commaList(text).map(known)];
}

function sweepFlag(schema: z.ZodType<number | undefined>): (text: string, earlier?: number[]) => number[] {
  return (text, earlier = []) => [...earlier, ...commaList(text).map(numberFlag(schema))];
}
