import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { digest } from "../eval/experiment/digest.ts";
import { type Forecast, forecast } from "../eval/experiment/forecast.ts";
import type { JobOptions } from "../eval/experiment/job.ts";
import { JobLog } from "../eval/experiment/job-log.ts";
import type { EvalTask } from "../eval/tasks/task.ts";
import type { AnsweringWorker } from "../pool/worker.ts";
import { type Survey, takeSurvey } from "./survey.ts";
import type { Engine } from "../engine/engine.ts";
import { designExperiment } from "../eval/experiment/create-design.ts";
import { trialDeps } from "../eval/trial-deps.ts";
import { type Grading, openTrialRunner, tryGraders } from "../eval/trial-runner.ts";

export interface SurveySettings extends Grading {
  tasks: EvalTask[];
  /** The file that `tasks` came from. Replies are kept for each, so `profile` and `train` pay for them once. */
  source: string;
  /** Names or tags. */
  workers?: string[];
  /** Forgets the replies that were kept. */
  fresh?: boolean;
  concurrency?: number;
  maxJobUsd?: number;
  onNotice?: (message: string) => void;
}

/** A survey that has been checked and sized, and on which this process has spent nothing. */
export interface PreparedSurvey {
  workers: readonly AnsweringWorker[];
  tasks: readonly EvalTask[];
  forecast: Forecast;
  run(options?: Pick<JobOptions, "signal" | "onTrial">): Promise<Survey>;
}

export async function prepareSurvey(engine: Engine, settings: SurveySettings): Promise<PreparedSurvey> {
  const {
    tasks,
    source,
    fresh,
    concurrency = 8,
    maxJobUsd,
    judge,
    graderCommand,
    python,
    sandbox,
  } = settings;
  const grading = { judge, graderCommand, python, sandbox };
  const design = await designExperiment(engine, {
    ...grading,
    benchmarks: [{ name: source, tasks }],
    workers: settings.workers,
    methods: ["single"],
  });
  await tryGraders(engine, { ...grading, onNotice: settings.onNotice }, tasks);
  const workers = engine.registry.pool(design.models.map(({ name }) => name)).ranked;
  // Recorded replies are free to read again, and two commands may then read them at once.
  const isFree = judge === undefined && design.models.every(({ replayed }) => replayed);

  const runIn = async (folder: string, options: Parameters<PreparedSurvey["run"]>[0]): Promise<Survey> => {
    const log = await JobLog.open(folder, { limitUsd: maxJobUsd, fresh });
    try {
      const runner = await openTrialRunner(engine, { ...grading, account: log });
      return await takeSurvey(design, workers, { ...options, runner, log, concurrency }).finally(() =>
        runner.close(),
      );
    } finally {
      await log.close();
    }
  };
  return {
    workers,
    tasks,
    forecast: await forecast(design, trialDeps(engine, grading), false),
    async run(options) {
      if (!isFree) return runIn(join(engine.context.home, "replies", digest(resolve(source))), options);
      const folder = await mkdtemp(join(tmpdir(), "conductor-"));
      return runIn(folder, options).finally(() => rm(folder, { recursive: true, force: true }));
    },
  };
}
