import { existsSync } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Engine } from "../../engine/engine.ts";
import { JobEmbeddings } from "../embedding/job-embeddings.ts";
import { manifestOf, type Sources } from "../report/manifest.ts";
import { buildReport } from "../report/report.ts";
import type { Report } from "../report/rows.ts";
import { writeReport } from "../report/write-report.ts";
import type { EvalTask } from "../tasks/task.ts";
import { trialDeps } from "../trial-deps.ts";
import { openTrialRunner, type TrialSettings, tryGraders } from "../trial-runner.ts";
import { type DesignSettings, designExperiment } from "./create-design.ts";
import type { Design } from "./design.ts";
import { digest } from "./digest.ts";
import { runExperiment } from "./experiment.ts";
import { firstFolderName } from "./first-release.ts";
import { type Forecast, forecast } from "./forecast.ts";
import { Job, type JobOptions } from "./job.ts";
import { JobLog } from "./job-log.ts";
import { REVISIONS } from "./revisions.ts";
import { gradingKey, replyKey } from "./trial-keys.ts";

const RUNS_AT_ONCE = 8;
/** Runners set their own pace, so a queue only has to be kept full. */
const QUEUED_AT_ONCE = 256;
/** Those of a job's files that hold patches, hidden tests or their names. */
const TELLING_FILES = ["log.jsonl", "runs.csv", "recording", "results.json", "report.html"];

export interface ExperimentSettings extends DesignSettings, Omit<TrialSettings, "account" | "concealed"> {
  sources?: Sources;
  /** By default a folder in the home folder, where a finished job that is asked for again starts over. */
  out?: string;
  /** Forgets what earlier starts of the job did. */
  fresh?: boolean;
  concurrency?: number;
  maxJobUsd?: number;
}

/** An experiment that has been checked and sized, and on which this process has spent nothing. */
export interface Experiment {
  /** Of every benchmark, and of the training files. */
  tasks: readonly EvalTask[];
  forecast: Forecast;
  folder: string;
  /** Writes the report's files. */
  run(options?: Pick<JobOptions, "signal" | "onTrial">): Promise<{ report: Report } & Spending>;
}

export interface Spending {
  /** What every start of the job is known to have paid. */
  spentUsd: number;
  /** The worst case of the requests that a kill cut off, whose bill is not known. */
  cutOffUsd: number;
}

export async function prepareExperiment(
  engine: Engine,
  settings: ExperimentSettings,
  signal?: AbortSignal,
): Promise<Experiment> {
  const { out, queue, maxJobUsd } = settings;
  const { concurrency = queue === undefined ? RUNS_AT_ONCE : QUEUED_AT_ONCE } = settings;
  const design = await designExperiment(engine, settings);
  const sized = await forecast(design, trialDeps(engine, settings), queue !== undefined);
  const taskSets = [...design.benchmarks.map(({ tasks }) => tasks), design.train ?? []];
  for (const tasks of taskSets) await tryGraders(engine, settings, tasks, signal);
  const folder = out ?? defaultFolder(engine.context.home, design);
  const manifest = await manifestOf(design, settings.sources);
  // With no folder of the user's, the same command twice is two experiments, but another grading is the same one.
  const finished = join(folder, "finished");
  const concealed = TELLING_FILES.map((name) => resolve(folder, name));
  const grading = digest(taskSets.flat().map((task) => gradingKey(design.conditions, task)));
  return {
    tasks: taskSets.flat(),
    forecast: sized,
    folder,
    async run(options) {
      const isRepeated = out === undefined && (await readFile(finished, "utf8").catch(() => "")) === grading;
      const log = await JobLog.open(folder, { limitUsd: maxJobUsd, fresh: settings.fresh || isRepeated });
      const embeddings = new JobEmbeddings(join(folder, "embeddings.jsonl"), engine.context);
      try {
        if (out === undefined) await rm(finished, { force: true });
        if (design.embedding) await embeddings.open(design.embedding.tokens, options?.signal);
        const runner = await openTrialRunner(engine, { ...settings, account: log, concealed });
        const job = new Job(design, { ...options, runner, log, concurrency });
        const findings = await runExperiment(design, job, embeddings).finally(() => runner.close());
        const report = buildReport(design, findings);
        await writeReport(folder, { design, findings, report, job, manifest });
        if (out === undefined && job.isSettled) await writeFile(finished, grading);
        return { report, spentUsd: log.paidUsd, cutOffUsd: log.spentUsd - log.paidUsd };
      } finally {
        await embeddings.close();
        await log.close();
      }
    },
  };
}

/** Named by all but the grading. */
function defaultFolder(home: string, design: Design): string {
  const first = join(home, "evals", firstFolderName(design));
  if (existsSync(join(first, "log.jsonl"))) return first;
  const { benchmarks, train, conditions, ...settings } = design;
  const questions = [...benchmarks.map(({ tasks }) => tasks), train].map((tasks) =>
    tasks?.map((task) => replyKey(conditions, task)),
  );
  return join(home, "evals", digest([questions, settings, REVISIONS.planning, conditions.prompts]));
}
