import { basename, resolve } from "node:path";
import { z } from "zod";
import { ConductorError } from "../../errors.ts";
import { type Limits, STRATEGIES, type StrategyName } from "../../domain/spec.ts";
import type { EvalTask } from "../tasks/task.ts";
import type { Ablation } from "../trial.ts";

export const METHODS = [
  "conductor",
  // A review answers no task, so no grader could mark it.
  ...STRATEGIES.filter((name) => name !== "review" && name !== "divide"),
  "single",
  "vote",
  "sample",
  "reflect",
  "moa",
  "router",
  "routerdc",
  "masrouter",
  "smoothie",
  "oracle",
] as const;

export type Method = (typeof METHODS)[number];

/** Whether a planner decides the method's steps, so that depth and rounds apply to it. */
export function isPlanned(method: Method): method is "conductor" | (StrategyName & Method) {
  return method === "conductor" || STRATEGIES.some((name) => name === method);
}

/** Whether the method decides for each task which workers to ask. */
export function choosesWorkers(method: Method): boolean {
  return isPlanned(method) || method === "router" || method === "routerdc" || method === "masrouter";
}

export function usesEmbeddings(method: Method): boolean {
  return method === "routerdc" || method === "masrouter" || method === "smoothie";
}

/** How many pools, repeats or runs at once may be asked for. */
export const countSchema = z.int().min(1).max(100_000);

/** The embedding model has 512 positions, two of which are its own marks. */
export const embedTokensSchema = z.int().min(1).max(500);

export interface Benchmark {
  name: string;
  tasks: EvalTask[];
}

/** The file's own name without its ending. */
export function benchmarkName(path: string): string {
  return basename(resolve(path)).replace(/(?<=.)\.[a-z]+(?:\.gz)?$/i, "");
}

/** Each file with its benchmark's name, or with its path where two would share one. */
export function benchmarkNames(paths: readonly string[]): [name: string, path: string][] {
  const twice = paths.find((path, at) =>
    paths.slice(0, at).some((other) => resolve(other) === resolve(path)),
  );
  if (twice !== undefined)
    throw new ConductorError(
      "invalid_input",
      `${twice} is given twice, and would count twice in the average. Name it once.`,
    );
  const names = paths.map(benchmarkName);
  return paths.map((path, at) => {
    const name = names[at] ?? path;
    return [names.indexOf(name) === names.lastIndexOf(name) ? name : path, path];
  });
}

export interface DesignedPool {
  /** The workers that answer by themselves. */
  models: string[];
  /** With the config's vote workers, in the order that gives each its id. */
  workers: string[];
}

export interface DesignedModel {
  name: string;
  provider: string;
  model?: string;
  replayed: boolean;
  /** Dollars per million tokens. Null when unknown, and absent for a worker that only a queue's runners can make. */
  price?: { input: number; output: number } | null;
  /** Changes when a setting or a file that shapes its replies does. */
  sha256: string;
}

export interface DesignedPlanner {
  /** Absent for the config's planner. */
  name?: string;
  sha256: string;
}

/** An experiment that has been checked, and on which nothing has been spent. */
export interface Design {
  benchmarks: Benchmark[];
  /** Ranks the workers and fits the routers. */
  train?: EvalTask[];
  methods: Method[];
  /** The method or worker that gains are paired with. By default, the best single worker. */
  against?: string;
  models: DesignedModel[];
  pools: DesignedPool[];
  /** Present when the pools were drawn at random. */
  seed?: number;
  planners: DesignedPlanner[];
  /** How many of the test tasks had a part in training the planner's prompt, if any had. */
  seenByPrompt?: number;
  /** Each is run beside the whole conductor. */
  ablations: Ablation[];
  depths: number[];
  rounds: number[];
  /** Nobody asked for rounds, so a model's plan of one step is not reviewed, as in `solve`. */
  skipsEasyReview: boolean;
  repeats: number;
  reflections: number;
  layers: number;
  /** Present when a method embeds texts. `tokens` of each are read, and `seed` starts the fitting. */
  embedding?: { model: string; tokens: number; seed: number };
  limits: Limits;
  /** What the profiles say of the models for a question. Those never measured are left out. */
  profileScores: (question: string) => Record<string, number>;
  /** All else that shapes an outcome. The prompts, the judge, the command and Python's path are given as hashes. */
  conditions: {
    /** For the manifest alone. Keys hold `REVISIONS` instead. */
    release: string;
    prompts: Record<string, string>;
    judge?: string;
    graderCommand?: string;
    python?: string;
    sandbox: boolean;
    /** A hash of each of the config's checks, by its name. */
    checks?: Record<string, string>;
  };
}

/** The fingerprints of these models, in the design's order. */
export function identitiesOf({ models }: Design, names: readonly string[]): string[] {
  return models.filter(({ name }) => names.includes(name)).map(({ sha256 }) => sha256);
}
