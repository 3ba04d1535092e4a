import { stat } from "node:fs/promises";
import { loadConfig } from "../config/load.ts";
import { homeFolder, resolvePath } from "../config/location.ts";
import { ConductorError, messageOf } from "../errors.ts";
import { safeRoots } from "../files/roots.ts";
import { agentOffer, offeredAgents, PRESETS } from "../providers/command/presets.ts";
import type { Environment } from "../system/environment.ts";
import { isProgramPath, requireProgram } from "../system/find-program.ts";
import { ClientFile, type Entry, type ListedEntry } from "./client-file.ts";
import type { Client } from "./clients.ts";
import { entryFor, keysFor, type Setup } from "./entry.ts";
import { forgetKeys, keysPath, saveKeys } from "./saved-keys.ts";
import { refuseStaleKeys } from "./stale-keys.ts";
import { tryEntry } from "./try-entry.ts";

interface InstallOptions {
  config?: string;
  allow?: readonly string[];
  forget?: readonly string[];
  /** The user has just said no to the agent CLIs. */
  agentsDeclined?: boolean;
}

/** `folder` is what the config's relative paths start from. */
type LoadedSetup = Setup & { folder: string; hasConfigFile: boolean };

/** The entry alone, in the client's syntax. Nothing is written, and the client's own file is not read. */
export async function entryText(client: Client, options: InstallOptions, env: Environment): Promise<string> {
  return new ClientFile(client).with(entryFor(await setupOf(options, env))).text;
}

/** Saves the keys, tries the entry, and only then edits the client's config. Yields what a person should know. */
export async function* install(
  client: Client,
  options: InstallOptions,
  env: Environment,
): AsyncGenerator<string> {
  const before = await ClientFile.read(client);
  const setup = await setupOf(options, env, before.entry);
  const entry = entryFor(setup);
  const variables = before.with(entry).entry?.env;

  if (options.forget) {
    const dropped = await forgetKeys(options.forget, setup.home);
    yield dropped.length > 0
      ? `Dropped the saved ${dropped.join(", ")}.`
      : "Nothing that --forget names was saved.";
  }
  if (!setup.config.workers) await refuseStaleKeys(env, setup.home);
  const keys = keysFor(setup);
  if (Object.keys(keys).length > 0) {
    await saveKeys(keys, setup.home);
    yield `Saved ${Object.keys(keys).join(", ")} in ${keysPath(setup.home)}, which only you can read.`;
  }
  const ready = await readyWorkers({ ...entry, env: { ...variables } }, setup, options);
  yield `The server starts with a bare environment. Workers that are ready: ${ready.join(", ")}.`;
  if (/[\\/]_npx[\\/]/.test(entry.args[0] ?? "")) {
    yield "warning: this copy is in npx's cache, which may be cleared. Install the package, and run this again.";
  }
  if (setup.allow.length > 0) yield `Files may also be attached from ${setup.allow.join(", ")}.`;

  // A client that is open may have written to its config meanwhile.
  const latest = await ClientFile.read(client);
  const after = latest.with(entry);
  if (after.text === latest.text) {
    yield `${client.path} is already up to date.`;
    return;
  }
  const backup = await after.save();
  if (backup) yield `Backed up the old config as ${backup}.`;
  yield `Wrote the entry to ${client.path}. Restart ${client.title} to use it.`;
  if (client.advice) yield client.advice;
}

/** A task goes to the whole pool unless its caller chooses, so one unusable worker is enough to stop it. */
async function readyWorkers(
  entry: Entry,
  setup: LoadedSetup,
  { agentsDeclined }: InstallOptions,
): Promise<string[]> {
  const { ready, problems } = await tryEntry(entry);
  problems.push(...(await missingPrograms(setup)));
  if (ready.length > 0 && problems.length === 0) return ready;
  if (problems.length === 0) problems.push("The config has only votes. Add a worker that answers.");
  // The server's PATH is bare, so it may not have seen them.
  const agents = setup.config.workers || ready.length > 0 ? [] : await offeredAgents(setup.env);
  const offers = agents.map((agent) => agentOffer(agent, { replacesConfig: setup.hasConfigFile }));
  const lines = [...problems, ...offers]
    .flatMap((text) => text.split("\n"))
    .filter((line) => !(agentsDeclined && offers.includes(line)));
  throw new ConductorError(
    "unavailable",
    ["The server could not solve a task, so the client's config is unchanged.", ...new Set(lines)].join("\n"),
  );
}

/** The server looks for a command worker's program only when it is first asked something. */
async function missingPrograms({ config, folder, env }: LoadedSetup): Promise<string[]> {
  const problems: string[] = [];
  for (const worker of [...(config.workers ?? []), config.planner]) {
    if (typeof worker !== "object" || !("provider" in worker) || worker.provider !== "command") continue;
    const program = worker.command?.[0] ?? (worker.preset ? PRESETS[worker.preset].program : "");
    await requireProgram(isProgramPath(program) ? resolvePath(program, folder) : program, env).catch(
      (error: unknown) => problems.push(`Worker "${worker.name}": ${messageOf(error)}`),
    );
  }
  return problems;
}

/** Running it again to add a key must not drop the folders or the config that were given the first time. */
async function setupOf(
  options: InstallOptions,
  env: Environment,
  earlier?: ListedEntry,
): Promise<LoadedSetup> {
  const named = options.config ?? (env.CONDUCTOR_CONFIG || earlier?.env?.CONDUCTOR_CONFIG);
  const { config, path, folder } = await loadConfig(named, env);
  const earlierArgs = earlier?.args ?? [];
  const allow = options.allow
    ? await Promise.all(options.allow.map(allowedFolder))
    : earlierArgs.filter((_, index) => earlierArgs[index - 1] === "--allow");
  return {
    config,
    folder,
    hasConfigFile: path !== undefined,
    configPath: named && path,
    home: homeFolder(env),
    allow,
    env,
  };
}

async function allowedFolder(given: string): Promise<string> {
  const folder = resolvePath(given);
  const refuse = (why: string): ConductorError =>
    new ConductorError("invalid_input", `--allow ${folder}: ${why}`);
  if (!(await stat(folder).catch(() => undefined))?.isDirectory())
    throw refuse("there is no such folder. Check the path.");
  const [safe] = await safeRoots([folder]);
  if (!safe) throw refuse("that would open all your files to callers. Name the folder of your projects.");
  return folder;
}
