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
import type { PlannerChoice } from "../config/planner.ts";
import { isCustomPlanner, type Planner } from "../conductor/planners/custom.ts";
import { PromptedPlanner } from "../conductor/planners/prompted.ts";
import { VisibleChecks } from "./graders/visible-check.ts";
import { type ChosenPlanner, createPlanner } from "../engine/planners.ts";

interface DepsOptions extends RepositoryOptions {
  /** Every run draws on this, and on the daily cap. */
  cap?: SharedCap;
}

/** The engine's workers and planners by name. */
export function trialDeps(engine: Engine, options: DepsOptions = {}): TrialDeps {
  const { cap, python, sandbox = true } = options;
  const { context, registry } = engine;
  const planners = new Map<string, Promise<ChosenPlanner>>();
  const checks = new VisibleChecks({
    env: context.env,
    keyVariables: context.keyVariables,
    python,
    unsandboxed: !sandbox,
  });
  const named = (name: string): Promise<ChosenPlanner> => {
    const chosen =
      planners.get(name) ??
      plannerChoice(engine, name).then(async (choice) =>
        createPlanner(choice, registry, await engine.plannerPrompt()),
      );
    planners.set(name, chosen);
    return chosen;
  };
  return {
    pool: (workers, task) => registry.pool(workers, engine.ranking(task)),
    async planner(name, without, guidance) {
      const base = name === undefined ? engine.planner() : named(name);
      if (without !== "examples" && !guidance) return base;
      // Only a model's prompt is ever varied. The model is not made again, so its slots and health stay shared.
      const [{ model }, prompt] = await Promise.all([base, engine.plannerPrompt()]);
      const planner = new PromptedPlanner({
        ...prompt,
        ...(guidance && { learned: { guidance } }),
        ...(without === "examples" && { plannerPrompt: "no-examples" }),
        model,
      });
      return { planner, model };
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

/** A worker's name, else a module or a policy file. */
export async function plannerChoice(engine: Engine, name: string): Promise<PlannerChoice> {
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
