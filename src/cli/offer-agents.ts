import { createInterface } from "node:readline";
import { configPath, findConfig } from "../config/location.ts";
import { keyedWorkers } from "../engine/default-pool.ts";
import { type AgentWorker, offeredAgents, PRESETS } from "../providers/command/presets.ts";
import { ollamaWorkers } from "../providers/ollama/workers.ts";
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
export async function offerAgents(configFlag: string | undefined): Promise<void> {
  const { env } = process;
  if (!canAsk() || findConfig(configFlag, env) || keyedWorkers(env).length > 0) return;
  const found = await offeredAgents(env);
  if (found.length === 0 || (await ollamaWorkers(env)).workers.length > 0) return;
  const agents = await askForAgents(found);
  if (agents.length === 0)
    return say('To keep to the local model and not be asked again, run "conductor init --local".');
  const path = configPath(configFlag, env);
  await writeStarterConfig(path, agents);
  say(`Wrote ${path}. To undo this choice, delete that file.`);
}
