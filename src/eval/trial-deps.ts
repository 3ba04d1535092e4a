import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { pathToFileURL } from "node:url";
import { ConductorError, messageOf } from "../errors.ts";
import type { TrialDeps } from "./prepare-trial.ts";
import { Repositories, type RepositoryOptions } from "./repository/repositories.ts";
import type { SharedCap } from "../recursion/shared-cap.ts";
import { suggest } from "../text/suggest.ts";
import type { Engine } from "../engine/engine.ts";
import { isPolicyChoice, type PlannerChoice } from "../config/planner.ts";
import { isCustomPlanner, type Planner } from "../conductor/planners/custom.ts";
import { VisibleChecks } from "./graders/visible-check.ts";
import { type ChosenPlanner, createPlanner } from "../engine/planners.ts";

interface DepsOptions extends RepositoryOptions {
  /** Every run draws on this, and on the daily cap. */
  cap?: SharedCap;
}

/** The engine's workers and planners by name. */
export function trialDeps(engine: Engine, options: DepsOptions = {}): TrialDeps {
  const { cap, python, sandbox = true } = options;
  const { config, context, registry } = engine;
  const planners = new Map<string, Promise<ChosenPlanner>>();
  const checks = new VisibleChecks({
    env: context.env,
    keyVariables: context.keyVariables,
    python,
    unsandboxed: !sandbox,
  });
  return {
    pool: (workers, task) => registry.pool(workers, engine.ranking(task)),
    planner(name, without) {
      if (name === undefined && without !== "examples") return engine.planner();
      const prompt = without === "examples" ? { ...config, plannerPrompt: "no-examples" as const } : config;
      const key = JSON.stringify([name, without]);
      const chosen =
        planners.get(key) ??
        plannerChoice(engine, name).then((choice) => createPlanner(choice, registry, prompt));
      planners.set(key, chosen);
      return chosen;
    },
    check: (task) => checks.checkFor(task),
    inRepository: (run) => new Repositories(engine, options).prepare(run),
    start: (trial, options) => engine.start(trial, options),
    cap,
  };
}

export function isWorker({ registry }: Engine, name: string): boolean {
  return registry.entries.some((member) => member.name === name);
}

/** "openai gpt-5". It is read from the config, so it needs no key. */
export function modelOf({ config, registry }: Engine, worker: string): string {
  const provider = registry.entries.find(({ name }) => name === worker)?.provider;
  const entry = config.workers?.find(({ name }) => name === worker);
  if (!entry) throw new ConductorError("invalid_config", `The config has no worker "${worker}". Add it.`);
  return [provider, "model" in entry && entry.model].filter(Boolean).join(" ");
}

export async function fileHash(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash).catch((error: unknown) => {
    throw new ConductorError("invalid_input", `Cannot read ${path}: ${messageOf(error)}`);
  });
  return hash.digest("hex");
}

export function isModule(name: string): boolean {
  return /\.[cm]?js$/i.test(name);
}

/** A worker's name, else a module or a policy file. With no name, the config's planner. */
export async function plannerChoice(engine: Engine, name?: string): Promise<PlannerChoice | undefined> {
  const { planner } = engine.config;
  if (name === undefined)
    return isPolicyChoice(planner)
      ? { ...planner, policy: engine.context.resolvePath(planner.policy) }
      : planner;
  if (isWorker(engine, name)) return name;
  if (existsSync(name)) return isModule(name) ? importPlanner(name) : { policy: resolve(name) };
  const names = engine.registry.entries
    .filter(({ provider }) => provider !== "vote")
    .map((member) => member.name);
  throw new ConductorError(
    "invalid_input",
    `--planner: "${name}" is neither a worker nor a policy file or a module. Check the path, or name a worker. ${suggest(name, names)}`,
  );
}

async function importPlanner(path: string): Promise<Planner> {
  const module: { default?: unknown } = await import(pathToFileURL(path).href).catch((cause: unknown) => {
    throw new ConductorError("invalid_input", `--planner: cannot load ${path}: ${messageOf(cause)}`, {
      cause,
    });
  });
  if (isCustomPlanner(module.default)) return module.default;
  throw new ConductorError(
    "invalid_input",
    `--planner: the default export of ${path} is no planner. Write: export default { plan(request) { ... } }`,
  );
}
