import { ConductorError } from "../../errors.ts";
import { type QueuedTrial, describeWorkers, rankingOf } from "./queued-trial.ts";
import { connectQueue, type QueueServer } from "./connect.ts";
import { Dispatcher, type DispatcherOptions } from "./dispatcher.ts";
import { type Runner, type RunnerOptions, startRunner } from "./runner.ts";
import { digest } from "../experiment/digest.ts";
import type { TrialDeps } from "../prepare-trial.ts";
import { taskCheck } from "../repository/task-check.ts";
import type { TaskRepository } from "../tasks/task.ts";
import type { Execute } from "../trial.ts";
import type { Engine } from "../../engine/engine.ts";
import { fileHash, isModule, isWorker, modelOf, trialDeps } from "../trial-deps.ts";
import { isPolicyChoice } from "../../config/planner.ts";

/** The sending end of a queue. It calls no model, and so needs no key. */
export async function openQueue(
  engine: Engine,
  url: string,
  options: DispatcherOptions = {},
): Promise<{ execute: Execute; close: () => Promise<void> }> {
  const prompt = await promptClause(engine);
  const dispatcher = await Dispatcher.open(await connectQueue(url), options);
  const describe = plannerDescriber(engine);
  return {
    async execute(assignment, trial) {
      const { question, workers: names, planner: named, repository } = assignment;
      const planner = await describe(named);
      const workers = describeWorkers(names, engine.ranking({ text: question }), (name) =>
        modelOf(engine, name),
      );
      const pathless = {
        ...assignment,
        ...(named !== undefined && !isWorker(engine, named) && { planner }),
        ...(repository && { repository: portable(engine, repository) }),
      };
      return dispatcher.execute(
        { assignment: engine.registry.secrets.hideIn(pathless), workers, planner: planner + prompt },
        trial,
      );
    },
    close: () => dispatcher.close(),
  };
}

interface ServeOptions extends Pick<RunnerOptions, "concurrency" | "onTrial"> {
  policies?: string[];
  /** The folder with the clones that trials may work in. With none, it takes no repository task. */
  repos?: string;
  python?: string;
}

/** Serves a queue with the engine's workers. Of policy files and modules, a trial may use only the config's and `policies`. */
export async function serveQueue(
  engine: Engine,
  server: QueueServer,
  { policies = [], repos, python, ...options }: ServeOptions,
): Promise<Runner> {
  const own = trialDeps(engine, { python, isRemote: true });
  const describe = plannerDescriber(engine);
  const prompt = await promptClause(engine);
  const offered = new Map<string, string>();
  for (const policy of policies) {
    await own.planner(policy);
    offered.set(await describe(policy), policy);
  }

  const depsFor = ({ workers, planner }: QueuedTrial): TrialDeps => ({
    ...own,
    pool(names) {
      for (const { name, model } of workers) requireSame(`"${name}"`, modelOf(engine, name), model);
      return engine.registry.pool(names, rankingOf(workers));
    },
    async inRepository({ repository, ...run }) {
      const { ownClone } = await import("../repository/find-clones.ts");
      return own.inRepository({ ...run, repository: await ownClone(repository, repos) });
    },
    async planner(name, without, guidance) {
      if (name === undefined || isWorker(engine, name)) {
        requireSame("The planner", (await describe(name)) + prompt, planner);
        return own.planner(name, without, guidance);
      }
      const policy = offered.get(name);
      if (policy !== undefined) {
        requireSame("The planner", name + prompt, planner);
        return own.planner(policy, without);
      }
      throw new ConductorError(
        "invalid_config",
        "It does not have the job's planner. Add that worker to its config, or start it with --planner and a copy of the policy file or module.",
      );
    },
  });
  return startRunner(server, { ...options, depsFor, secrets: engine.registry.secrets });
}

function portable({ config }: Engine, repository: TaskRepository): TaskRepository {
  const { command, protect, conclusive, concurrency, timeoutSeconds } =
    taskCheck(repository, config.checks).named ?? {};
  const checkSettings = command && {
    command,
    inProject: true,
    protect,
    conclusive,
    concurrency,
    timeoutSeconds,
  };
  if (repository.commit) return { ...repository, checkSettings, folder: "", concealed: [] };
  throw new ConductorError(
    "invalid_input",
    `A runner cannot have ${repository.folder} as it is now. Give the task a "commit", or leave out --queue.`,
  );
}

/** Names a planner in a way that two machines can compare. A policy or a module goes by the hash of its file, never its path. */
function plannerDescriber(engine: Engine): (name: string | undefined) => Promise<string> {
  const hashes = new Map<string, Promise<string>>();
  const policyIn = async (file: string): Promise<string> => {
    const hash = hashes.get(file) ?? fileHash(file);
    hashes.set(file, hash);
    return `the ${isModule(file) ? "module" : "policy"} ${(await hash).slice(0, 16)}`;
  };
  return async (name) => {
    const choice = name ?? engine.config.planner;
    if (choice === undefined) return "the best worker";
    if (typeof choice === "string")
      return isWorker(engine, choice) ? modelOf(engine, choice) : policyIn(choice);
    if (isPolicyChoice(choice)) return policyIn(engine.context.resolvePath(choice.policy));
    if ("strategy" in choice) return `the strategy ${choice.strategy}`;
    return "provider" in choice && "model" in choice ? `${choice.provider} ${choice.model}` : "a program";
  };
}

/** A learned prompt is part of the planner, so a runner with another must refuse. */
async function promptClause(engine: Engine): Promise<string> {
  const { learned } = await engine.plannerPrompt();
  return learned ? ` with the planner prompt ${digest(learned.guidance)}` : "";
}

function requireSame(what: string, ours: string, theirs: string): void {
  if (ours === theirs) return;
  throw new ConductorError(
    "invalid_config",
    `${what} is ${ours} in the runner's config, but ${theirs} in the job's. Make them agree.`,
  );
}
