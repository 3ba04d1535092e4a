// `conductor train --learn prompt`: checks and sizes the job, runs it, and writes its files.
import { basename, join, resolve } from "node:path";
import { type Guidance, shippedGuidance } from "../conductor/planners/guidance/guidance.ts";
import {
  type LearnedPrompt,
  learnedPromptText,
  taskMark,
} from "../conductor/planners/guidance/learned-prompt.ts";
import type { Engine } from "../engine/engine.ts";
import { digest } from "../eval/experiment/digest.ts";
import { type Forecast, forecast, worstOf } from "../eval/experiment/forecast.ts";
import { Job, type JobOptions } from "../eval/experiment/job.ts";
import { JobLog } from "../eval/experiment/job-log.ts";
import type { Spending } from "../eval/experiment/prepare.ts";
import { REVISIONS } from "../eval/experiment/revisions.ts";
import { gradingKey, replyKey } from "../eval/experiment/trial-keys.ts";
import type { EvalTask } from "../eval/tasks/task.ts";
import { trialDeps } from "../eval/trial-deps.ts";
import { openTrialRunner, tryGraders } from "../eval/trial-runner.ts";
import { replaceFile } from "../system/replace-file.ts";
import { replaceKeeping, writeIfAbsent } from "../system/replace-keeping.ts";
import { type Learning, type LearningOptions, learnPrompt } from "./prompt/learn.ts";
import { checkReplaceable } from "./prompt/out-file.ts";
import { loadProgress, saveProgress } from "./prompt/progress.ts";
import { promptTrainingPage, verdictOf } from "./prompt/report.ts";
import { LONGEST_REQUEST } from "./prompt/rewrite.ts";
import { batchOf } from "./prompt/search.ts";
import { type PromptSettings, setUp } from "./prompt/setup.ts";
import { type Split, splitTasks } from "./prompt/split.ts";
import { CapReached, guidedArm, requestTask, rewriterArm, type Setup, Trials } from "./prompt/trials.ts";
import { checkOut } from "./training.ts";

const DEFAULT_ITERATIONS = 12;
const UNTRAINED = "Nothing was learned: this is the shipped prompt.";

export interface PromptTraining extends Learning {
  /** "the shipped prompt" or "the config's prompt". */
  start: string;
  verdict: string;
  /** The file that holds the prompt which is kept. Absent if an earlier file was left as it was. */
  prompt?: string;
  /** Where the file that it replaced is now. */
  previous?: string;
  report: string;
}

/** A training that has been checked and sized, and on which this process has spent nothing. */
export interface PreparedPromptTraining {
  forecast: Forecast;
  split: Split;
  iterations: number;
  rewriter: string;
  /** Writes the prompt, and its report beside it, unless a cap stops it first. */
  run(
    options?: Pick<JobOptions, "signal" | "onTrial"> & Pick<LearningOptions, "onPoint" | "onKept">,
  ): Promise<Spending & (PromptTraining | { stoppedBy: string })>;
}

export async function preparePromptTraining(
  engine: Engine,
  settings: PromptSettings,
): Promise<PreparedPromptTraining> {
  const { out, source, fresh, maxJobUsd, concurrency = 8, iterations = DEFAULT_ITERATIONS } = settings;
  await checkOut(out, source);
  await checkReplaceable(out);
  const start = await startingPrompt(engine, out);
  const setup = await setUp(engine, settings);
  const { design, seed, rewriter } = setup;
  const split = splitTasks(settings.tasks, seed, start.learnedFrom);
  const { heldOut, validation, reading } = split;
  const read = Array.from({ length: iterations }, (_, at) => batchOf(reading, at + 1)).flat();
  const learnedFrom = [...new Set(read), ...validation];
  const used = [...learnedFrom, ...heldOut];
  // Each iteration runs its batch twice and the validation tasks once. The start is scored, and the test has two sides.
  const runs = 2 * read.length + (iterations + 1) * validation.length + 2 * heldOut.length;
  const sized = await sizeOf(setup, settings, start.guidance, used, { runs, requests: 2 * iterations });
  await tryGraders(engine, settings, used);

  const folder = join(engine.context.home, "prompt-jobs", digest([resolve(source), resolve(out)]));
  const [file, key] = [join(folder, "progress.json"), searchKey(setup, start.guidance, split)];
  return {
    forecast: sized,
    split,
    iterations,
    rewriter: rewriter.name,
    async run({ onPoint, onKept, ...options } = {}) {
      const log = await JobLog.open(folder, { limitUsd: maxJobUsd, fresh });
      const spending = (): Spending => ({ spentUsd: log.paidUsd, cutOffUsd: log.spentUsd - log.paidUsd });
      try {
        if (fresh) await saveProgress(file, key, { iterations: [], finalists: [] });
        const progress = await loadProgress(file, key);
        const save = (): Promise<void> => saveProgress(file, key, progress);
        const runner = await openTrialRunner(engine, { ...settings, account: log });
        const trials = new Trials(setup, new Job(design, { ...options, runner, log, concurrency }));
        const maxSteps = design.limits.steps;
        const search = { reading, validation, start: start.guidance, seed, maxSteps, trials };
        const learning = await learnPrompt(search, heldOut, {
          iterations,
          progress,
          save,
          onPoint,
          onKept,
        }).finally(() => runner.close());
        return { ...(await writeFiles(out, learning, start, learnedFrom, heldOut)), ...spending() };
      } catch (error) {
        if (error instanceof CapReached) return { stoppedBy: error.message, ...spending() };
        throw error;
      } finally {
        await log.close();
      }
    },
  };
}

type Start = LearnedPrompt & { name: string };

/** The config's prompt, which may be the very file that is yet to be written. */
async function startingPrompt(engine: Engine, out: string): Promise<Start> {
  const shipped = { guidance: shippedGuidance(), learnedFrom: [], testedOn: [], name: "the shipped prompt" };
  const { plannerPrompt } = engine.config;
  if (typeof plannerPrompt === "object" && engine.context.resolvePath(plannerPrompt.file) === resolve(out))
    await writeIfAbsent(out, learnedPromptText(shipped, UNTRAINED));
  const { learned } = await engine.plannerPrompt();
  const isShipped = !learned || digest(learned.guidance) === digest(shipped.guidance);
  return isShipped ? shipped : { ...learned, name: "the config's prompt" };
}

async function sizeOf(
  setup: Setup,
  settings: PromptSettings,
  guidance: Guidance,
  tasks: readonly EvalTask[],
  { runs, requests }: { runs: number; requests: number },
): Promise<Forecast> {
  const deps = trialDeps(setup.engine, settings);
  const longest = tasks.reduce((most, task) => (task.question.length > most.question.length ? task : most));
  const wholePool = guidedArm({ ...setup, poolSize: undefined }, guidance, 0);
  const run = await worstOf(wholePool.trial(longest), deps, false);
  const request = await worstOf(
    rewriterArm(setup).trial(requestTask("x".repeat(LONGEST_REQUEST), 0)),
    deps,
    false,
  );
  return {
    ...(await forecast(setup.design, deps, false)),
    runs: runs + requests,
    worstUsd: runs * run + requests * request,
  };
}

/** Names all that decides the search's path, but for its length, so that more iterations go on from fewer. */
function searchKey(setup: Setup, start: Guidance, { reading, validation, heldOut }: Split): string {
  const { design, seed, poolSize, rewriter } = setup;
  const arm = guidedArm(setup, start, 0);
  const keysOf = (task: EvalTask): unknown => [
    replyKey(design.conditions, task),
    gradingKey(design.conditions, task),
  ];
  const tasks = [reading, validation, heldOut].map((part) => part.map(keysOf));
  const runs = validation.map((task) => arm.variant?.(task));
  return digest([REVISIONS.promptTraining, arm.key, runs, tasks, seed, poolSize, rewriter]);
}

async function writeFiles(
  out: string,
  learning: Learning,
  start: Start,
  learnedFrom: readonly EvalTask[],
  testedOn: readonly EvalTask[],
): Promise<PromptTraining> {
  const verdict = verdictOf(learning, start.name);
  const report = `${out.replace(/\.md$/i, "")}.report.html`;
  await replaceFile(report, await promptTrainingPage(`Training of ${basename(out)}`, learning, start.name));
  const training = { ...learning, start: start.name, verdict, report };
  if (!learning.kept || !learning.rewrite) {
    const isWritten = await writeIfAbsent(out, learnedPromptText(start, verdict));
    return { ...training, prompt: isWritten ? out : undefined };
  }
  const marks = (tasks: readonly EvalTask[]): string[] => tasks.map(({ question }) => taskMark(question));
  const learned = {
    guidance: learning.rewrite,
    learnedFrom: [...start.learnedFrom, ...marks(learnedFrom)],
    testedOn: [...start.testedOn, ...marks(testedOn)],
  };
  return {
    ...training,
    prompt: out,
    previous: await replaceKeeping(out, learnedPromptText(learned, verdict)),
  };
}
