import { shellCommand, verifyShellLine } from "../checks/command-line.ts";
import { ConductorError } from "../errors.ts";
import { countOf } from "../text/format.ts";
import { executeOn, noExecution } from "./execute.ts";
import { createGrader } from "./graders/create-grader.ts";
import type { Grader, GraderOptions } from "./graders/grader.ts";
import { preflight } from "./graders/preflight.ts";
import { PatchGrader } from "./graders/patch.ts";
import { Repositories } from "./repository/repositories.ts";
import type { EvalTask, GraderName } from "./tasks/task.ts";
import { jobCap } from "./job-cap.ts";
import type { Execute, JobAccount, TrialRunner } from "./trial.ts";
import type { Engine } from "../engine/engine.ts";
import { trialDeps } from "./trial-deps.ts";
import { mergeLimits } from "../config/limits.ts";
import { checkPlannerName } from "../config/planner.ts";

/** Trying the tests of more tasks than this takes long enough to explain. */
const QUICK_PROGRAMS = 20;

/** What the user says about grading. */
export interface Grading {
  /** The worker that the `judge` grader asks. */
  judge?: string;
  /** The command line of the `command` grader. */
  graderCommand?: string;
  /** The interpreter for generated code, and for the commands of repository tasks. */
  python?: string;
  /** False runs generated code with the user's own rights. */
  sandbox?: boolean;
}

export interface TrialSettings extends Grading {
  /** Caps the whole job, and keeps the calls of unfinished trials. */
  account?: JobAccount;
  /** The job's own files that no worker may read. */
  concealed?: string[];
  /** The URL of a queue whose runners execute the trials. Grading stays here. */
  queue?: string;
  onNotice?: (message: string) => void;
}

/** Runs and grades trials with the engine's workers. Close it before the engine. */
export async function openTrialRunner(engine: Engine, settings: TrialSettings = {}): Promise<TrialRunner> {
  const { account, queue: url, onNotice } = settings;
  const queue =
    url === undefined
      ? undefined
      : await (await import("./queue/open.ts")).openQueue(engine, url, { account, onNotice });
  const deps = trialDeps(engine, { ...settings, cap: account && jobCap(account) });
  const execute = queue?.execute ?? executeOn(deps, account);
  const close = async (): Promise<void> => queue?.close();
  try {
    const { judge } = settings;
    const ask = judge === undefined ? undefined : askJudge(engine, judge, execute);
    const patches = new PatchGrader(new Repositories(engine, settings));
    return { ...gradedRunner(execute, { ...(await graderOptions(engine, settings)), ask }, patches), close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Throws if a grader cannot tell a task's gold answer from an empty one. It calls no model. */
export async function tryGraders(
  engine: Engine,
  grading: TrialSettings,
  tasks: readonly EvalTask[],
  signal?: AbortSignal,
): Promise<void> {
  const { judge, onNotice } = grading;
  const programs = tasks.filter(({ grader }) => grader === "code").length;
  if (programs > QUICK_PROGRAMS)
    onNotice?.(`Trying the tests of ${countOf(programs, "task")} before any model is asked.`);
  const repository = tasks.find((task) => task.repository)?.repository;
  if (repository) await new Repositories(engine, grading).verify(repository);
  const execute = executeOn(trialDeps(engine));
  const ask = judge === undefined ? undefined : askJudge(engine, judge, execute);
  await preflight(tasks, { ...(await graderOptions(engine, grading)), ask, signal });
}

/** Grading stays in this process wherever `execute` runs, so gold answers, hidden tests and commands never travel. */
function gradedRunner(
  execute: Execute,
  given: GraderOptions,
  patches: PatchGrader,
): Omit<TrialRunner, "close"> {
  const options: GraderOptions = { ...given, gradePatch: (...args) => patches.grade(...args) };
  const graders = new Map<GraderName, Promise<Grader>>();
  const graderFor = (grader: GraderName): Promise<Grader> => {
    const ready = graders.get(grader) ?? createGrader([{ grader }], options);
    graders.set(grader, ready);
    return ready;
  };
  const grade: TrialRunner["grade"] = async ({ task, strategy }, execution, signal) => {
    const { answer, patch = "", outage, malformed, outOfTokens, plan } = execution;
    if (outage !== undefined) return { ...execution, verdict: "outage", detail: outage };
    if (outOfTokens) return { ...execution, verdict: "wrong", detail: "The model ran out of tokens." };
    if (answer !== null)
      return {
        ...execution,
        ...(await (
          await graderFor(task.grader)
        )(task, task.repository ? patch : answer, signal)),
      };
    if (malformed !== undefined && strategy.method === "given" && plan.length === 0)
      return { ...execution, verdict: "malformed", detail: malformed };
    return { ...execution, verdict: "wrong", unanswered: true, detail: "The run ended with no answer." };
  };
  return {
    async prepare(tasks) {
      for (const name of new Set(tasks.map((task) => task.grader))) await graderFor(name);
    },
    async run(trial, trialOptions) {
      const { task, ...assignment } = trial;
      await graderFor(task.grader);
      const { question, repository } = task;
      // Nobody is paid for a patch that could not be graded.
      const outage = repository && (await patches.faultOf(task, trialOptions?.signal));
      const execution = outage
        ? { ...noExecution(), outage }
        : await execute({ ...assignment, question, ...(repository && { repository }) }, trialOptions);
      return grade(trial, execution, trialOptions?.signal);
    },
    grade,
  };
}

async function graderOptions(engine: Engine, grading: Grading): Promise<GraderOptions> {
  const { env, keyVariables } = engine.context;
  const { graderCommand, python, sandbox = true } = grading;
  const command = graderCommand === undefined ? undefined : shellCommand(graderCommand, env);
  if (command) await verifyShellLine(command, env, process.cwd());
  return { env, keyVariables, command, python, unsandboxed: !sandbox };
}

/** A ruling is a run of its own, so the daily cap and the job's see what it costs. */
function askJudge(engine: Engine, worker: string, execute: Execute): GraderOptions["ask"] {
  checkPlannerName(worker, engine.registry.entries, "--judge");
  if (engine.registry.pool([worker]).ranked[0]?.traits.replayed)
    throw new ConductorError("invalid_input", `--judge: ${worker} only replays answers. Name a live model.`);
  const limits = mergeLimits(engine.config.limits);
  return async (question, signal) => {
    const strategy = { method: "single" as const, worker };
    const { answer, outage } = await execute({ question, workers: [worker], limits, strategy }, { signal });
    if (answer === null || outage !== undefined) throw new Error(outage ?? "it gave no reply.");
    return answer;
  };
}
