// `recursive-conductor/eval`: what `conductor eval` does, for programs.
import { z } from "zod";
import { BUDGET_KEYS, limitSettings } from "../config/limits.ts";
import { loadConfig } from "../config/load.ts";
import { type Config, parseConfig } from "../config/schema.ts";
import { Engine } from "../engine/engine.ts";
import { ConductorError } from "../errors.ts";
import { validate } from "../text/validate.ts";
import {
  type Benchmark,
  benchmarkNames,
  countSchema,
  embedTokensSchema,
  METHODS,
} from "./experiment/design.ts";
import { prepareExperiment } from "./experiment/prepare.ts";
import type { Report } from "./report/rows.ts";
import { loadTasks } from "./tasks/load-tasks.ts";
import { type EvalTask, GRADER_NAMES } from "./tasks/task.ts";
import { ABLATIONS, layersSchema, reflectionsSchema } from "./trial.ts";

export { finalAnswer, type GradedTask, type GradeOptions, grade } from "./graders/grade.ts";
export type { Grade } from "./graders/grader.ts";
export type { AverageRow, Row } from "./report/rows.ts";
export type { TaskFileOptions } from "./tasks/load-tasks.ts";
export { type EvalTask, loadTasks, type Report };

const name = z.string().min(1);

const settingsSchema = z
  .strictObject({
    methods: z.array(z.enum(METHODS)).min(1),
    against: name,
    planners: z.array(name).min(1),
    without: z.array(z.enum(ABLATIONS)),
    depths: z.array(limitSettings.depth.unwrap()).min(1),
    rounds: z.array(limitSettings.rounds.unwrap()).min(1),
    reflections: reflectionsSchema,
    layers: layersSchema,
    embedTokens: embedTokensSchema,
    workers: z.array(name).min(1),
    pools: countSchema,
    poolSizes: z.array(countSchema).min(1),
    seed: z.int(),
    repeats: countSchema,
    limits: z.partialRecord(z.enum(BUDGET_KEYS), z.unknown()).pipe(z.object(limitSettings)),
    judge: name,
    graderCommand: name,
    python: name,
    repos: name,
    sandbox: z.boolean(),
    out: name,
    fresh: z.boolean(),
    concurrency: countSchema,
    maxJobUsd: z.number().min(0),
    queue: name,
  })
  .partial();

const tasksSchema = z.array(
  z.looseObject({ id: name, question: name, answer: z.string(), grader: z.enum(GRADER_NAMES) }),
);

/** A task file's path, or its tasks. */
export type Tasks = string | EvalTask[];

/** The flags of `conductor eval`. Those that it takes as lists have plural names. */
export interface EvaluateOptions extends z.infer<typeof settingsSchema> {
  /** The config's shape or a config file's path. With none, it is found as the command finds it. */
  config?: Config | string;
  home?: string;
  train?: Tasks;
  /** Aborting it rejects with its reason. The same call then pays again only for unfinished runs of repository tasks. */
  signal?: AbortSignal;
}

export interface Evaluation extends Report {
  /** Holds the report's files. */
  folder: string;
  /** What every start of the job has paid. */
  spentUsd: number;
}

/**
 * Measures methods on one benchmark, or on several: a list of paths, or tasks by name. Throws a `ConductorError` for
 * bad input, before any model is called.
 */
export async function evaluate(
  tasks: Tasks | string[] | Record<string, Tasks>,
  options: EvaluateOptions = {},
): Promise<Evaluation> {
  const { config, home, train, signal, ...rest } = options;
  const settings = validate(settingsSchema, rest, "invalid_input");
  const read = (given: Tasks, place: string): Promise<EvalTask[]> | EvalTask[] =>
    typeof given === "string"
      ? loadTasks(given, { seed: settings.seed, repos: settings.repos })
      : checked(given, place);
  const named = byName(tasks);
  const benchmarks: Benchmark[] = [];
  for (const [name, given] of named) benchmarks.push({ name, tasks: await read(given, name) });
  const pathOf = (given: Tasks): string | undefined => (typeof given === "string" ? given : undefined);
  const sources = {
    benchmarks: named.map(([, given]) => pathOf(given)),
    train: typeof train === "string" ? [train] : undefined,
  };
  const trainTasks = train === undefined ? undefined : await read(train, "train");

  const env = home === undefined ? process.env : { ...process.env, CONDUCTOR_HOME: home };
  const loaded =
    typeof config === "object"
      ? { config: parseConfig(config), folder: process.cwd() }
      : await loadConfig(config, env);
  const engine = await Engine.open(loaded, { env });
  try {
    const experiment = await prepareExperiment(
      engine,
      { ...settings, benchmarks, train: trainTasks, sources },
      signal,
    );
    const { report, spentUsd } = await experiment.run({ signal });
    return { ...report, folder: experiment.folder, spentUsd };
  } finally {
    await engine.close();
  }
}

function byName(tasks: Tasks | string[] | Record<string, Tasks>): [string, Tasks][] {
  if (typeof tasks === "string") return benchmarkNames([tasks]);
  const named: [string, Tasks][] = Array.isArray(tasks)
    ? tasks.every((each) => typeof each === "string")
      ? benchmarkNames(tasks)
      : [["tasks", tasks]]
    : Object.entries(tasks ?? {});
  if (named.length > 0) return named;
  throw new ConductorError(
    "invalid_input",
    "There is nothing to evaluate. Pass a task file's path, or tasks.",
  );
}

function checked(tasks: EvalTask[], place: string): EvalTask[] {
  validate(z.record(z.string(), tasksSchema), { [place]: tasks }, "invalid_input");
  const ids = new Set<string>();
  const twice = tasks.find(({ id }) => ids.size === ids.add(id).size);
  if (twice)
    throw new ConductorError(
      "invalid_input",
      `${place}: two tasks have the id "${twice.id}". Make each unique.`,
    );
  return tasks;
}
