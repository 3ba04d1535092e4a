import { createInterface } from "node:readline";
import { configPath, findConfig, homeFolder } from "../config/location.ts";
import { availableWorkers } from "../engine/default-pool.ts";
import { withSavedKeys } from "../install/saved-keys.ts";
import { type AgentWorker, offeredAgents, PRESETS } from "../providers/command/presets.ts";
import type { Environment } from "../system/environment.ts";
import { writeStarterConfig } from "./starter-config.ts";
import { say } from "./terminal.ts";

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY && !process.stdin.readableEnded;
}

/** Asks about each agent CLI, under a line on its vendor's terms. Only a yes takes it. */
export async function askForAgents(agents: readonly AgentWorker[]): Promise<AgentWorker[]> {
  if (agents.length === 0) return [];
  // The terminal keeps its own line editing, and so its own Ctrl-C.
  const input = createInterface({ input: process.stdin, terminal: false });
  const answers = input[Symbol.asyncIterator]();
  const taken: AgentWorker[] = [];
  for (const agent of agents) {
    const { title, terms } = PRESETS[agent.preset];
    say(`Found ${title}. ${terms}`);
    process.stderr.write(`Use ${title} as a worker, with the login that it has? [y/N] `);
    const { done, value } = await answers.next();
    if (!done && /^y(?:es)?$/i.test(value.trim())) taken.push(agent);
  }
  input.close();
  return taken;
}

/** At a terminal with no config and no other workers, offers the agent CLIs on PATH. A yes is kept as a first config. */
export async function offerAgents(configFlag: string | undefined): Promise<{ agentsDeclined: boolean }> {
  const { env } = process;
  const found = canAsk() && !findConfig(configFlag, env) ? await offeredAgents(env) : [];
  if (found.length === 0 || (await hasPool(env))) return { agentsDeclined: false };
  const agents = await askForAgents(found);
  if (agents.length === 0) {
    say('To keep to the local model and not be asked again, run "conductor init --local".');
    return { agentsDeclined: true };
  }
  const path = configPath(configFlag, env);
  await writeStarterConfig(path, agents);
  say(`Wrote ${path}. To undo this choice, delete that file.`);
  return { agentsDeclined: false };
}

/** Saved keys that cannot be read give no pool, and `install` reports them. */
export function serverEnvironment(shell: Environment): Promise<Environment> {
  return withSavedKeys(shell, homeFolder(shell)).catch(() => shell);
}

/** The MCP server reads the same config, so a first one would also replace the pool that its saved keys give it. */
async function hasPool(shell: Environment): Promise<boolean> {
  for (const env of [await serverEnvironment(shell), shell])
    if ((await availableWorkers(env, { asksModels: false })).workers.length > 0) return true;
  return false;
}
