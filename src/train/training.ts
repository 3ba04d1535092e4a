import { stat } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { ConductorError, invalidInput } from "../errors.ts";
import { makeOutFolder } from "../eval/out-folder.ts";
import { replaceFile } from "../system/replace-file.ts";
import { countOf } from "../text/format.ts";
import { type Training, type TrainingOptions, trainPolicy } from "./policy.ts";
import { ESTIMATOR } from "./policy/group.ts";
import { trainingPage } from "./policy/report.ts";
import { tableOf, votableTasks } from "./policy/table.ts";
import type { TrainerSettings } from "./policy/trainer.ts";
import type { Survey } from "./survey.ts";
import type { Engine } from "../engine/engine.ts";
import { mergeLimits } from "../config/limits.ts";
import { type PreparedSurvey, prepareSurvey, type SurveySettings } from "./prepare-survey.ts";

/** The paper's conductor writes about three steps. */
const DEFAULT_MEAN_CALLS = 3;
const DEFAULT_ITERATIONS = 300;

export interface TrainingSettings
  extends SurveySettings,
    Partial<Pick<TrainerSettings, "meanCalls" | "meanUsd" | "poolSize" | "seed" | "iterations">> {
  out: string;
  /** Names or tags. */
  holdOut?: string[];
  /** Also learns from how options are written. That is true of one set of questions, not of the workers. */
  optionCues?: boolean;
}

/** A training that has been checked, and on which this process has spent nothing. */
export interface PreparedTraining {
  survey: PreparedSurvey;
  iterations: number;
  /** Writes the policy, and its report beside it. */
  learn(survey: Survey, options?: TrainingOptions): Promise<Training & { policy: string; report: string }>;
}

export async function prepareTraining(engine: Engine, settings: TrainingSettings): Promise<PreparedTraining> {
  const { out, holdOut, poolSize, meanUsd, fresh, seed = 0, iterations = DEFAULT_ITERATIONS } = settings;
  const { meanCalls = meanUsd === undefined ? DEFAULT_MEAN_CALLS : undefined } = settings;
  await checkOut(out, settings.source);
  const { depth, rounds, steps } = mergeLimits(engine.config.limits);
  if (steps < 2)
    throw invalidInput("A policy's plan has a step for the vote. Raise limits.steps to 2 or more.");
  const heldOut = holdOut ? engine.registry.select(holdOut) : [];
  const { voters } = engine.registry;
  const workers = engine.registry
    .select(settings.workers)
    .filter((name) => ![...heldOut, ...voters].includes(name));
  const models = countOf(workers.length, "model");
  if (workers.length < 2)
    throw invalidInput(`A policy chooses among models, and has ${models} to train on. Give it two or more.`);
  if (poolSize && poolSize.min > workers.length)
    throw invalidInput(`--pool-size: there are only ${models} to draw from. Lower it.`);

  const trainer = {
    limits: { depth, rounds, steps },
    meanCalls,
    meanUsd,
    poolSize,
    seed,
    iterations,
    estimator: ESTIMATOR,
  };
  return {
    survey: await prepareSurvey(engine, { ...settings, workers, tasks: votableTasks(settings.tasks) }),
    iterations,
    async learn(survey, options) {
      const absent = survey.workers.find((_, index) => survey.rows.every(({ replies }) => !replies[index]));
      if (absent)
        throw new ConductorError(
          "unavailable",
          `${absent.name} answered no task. Mend it, or pass --hold-out ${absent.name}.`,
        );
      const training = await trainPolicy(tableOf(survey, settings.optionCues), trainer, out, {
        ...options,
        fresh,
      });
      const unused = settings.tasks.length - training.tasks;
      if (unused > 0)
        training.warnings.push(
          `Left out ${countOf(unused, "task")} with a missing reply, or with no ${settings.tasks.some(({ repository }) => repository) ? "patch" : "short answer"} to compare.`,
        );
      const report = `${out.replace(/\.json$/i, "")}.report.html`;
      await replaceFile(report, await trainingPage(`Training of ${basename(out)}`, training));
      return { policy: out, report, ...training };
    },
  };
}

export async function checkOut(out: string, source: string): Promise<void> {
  if (resolve(out) === resolve(source)) throw invalidInput("--out: that is the task file. Name another.");
  const existing = await stat(out).catch(() => undefined);
  if (out === "" || /[\\/]$/.test(out) || (existing && !existing.isFile()))
    throw invalidInput(`--out: "${out}" is not a file. Name one, such as policy.json or prompt.md.`);
  await makeOutFolder(out);
}
