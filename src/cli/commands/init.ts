import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { configPath } from "../../config/location.ts";
import { availableWorkers } from "../../engine/default-pool.ts";
import { ConductorError } from "../../errors.ts";
import { decidingKeys } from "../../install/stale-keys.ts";
import {
  agentOffer,
  type AgentWorker,
  findAgents,
  offeredAgents,
  PRESET_NAMES,
  type PresetName,
  PRESETS,
} from "../../providers/command/presets.ts";
import { askForAgents, canAsk, serverEnvironment } from "../offer-agents.ts";
import { configFlag } from "../open-engine.ts";
import { writeStarterConfig } from "../starter-config.ts";
import { print, say } from "../terminal.ts";
import { showSetupProgress } from "../view/setup-progress.ts";

interface InitFlags {
  agents?: PresetName[] | true;
  local?: boolean;
  force?: boolean;
}

export function define(command: Command): void {
  command
    .description("write a config from the API keys, Ollama models and agent CLIs that are found")
    .addOption(
      new Option(
        "--agents [names...]",
        "add these agent CLIs, or all that are found, without asking",
      ).choices(PRESET_NAMES),
    )
    .option("--local", "add the local model too")
    .option("--force", "replace an existing config, and keep it as a .bak file")
    .action(async ({ agents: wanted, local, force }: InitFlags) => {
      const path = configPath(configFlag(command), process.env);
      if (existsSync(path) && !force)
        throw new ConductorError("invalid_input", `${path} exists. Edit it, or replace it with --force.`);
      const saved = decidingKeys(await serverEnvironment(process.env), process.env).join(" and ");
      if (saved)
        say(
          `This shell lacks the saved ${saved}. MCP clients will use the workers of this config instead, if it lists any.`,
        );
      const agents = wanted ? await namedAgents(wanted) : await acceptedAgents();
      const { workers: found, notes } = await availableWorkers(process.env, {
        onProgress: showSetupProgress(),
      });
      for (const note of notes) say(note);
      // The first worker plans, and an agent is stronger than most models that Ollama runs.
      const isOllama = found.some(({ tags }) => tags.includes("ollama"));
      const workers = await writeStarterConfig(
        path,
        isOllama ? [...agents, ...found] : [...found, ...agents],
        local,
      );
      print(
        workers.length > 0
          ? `Wrote ${path} with these workers: ${workers.join(", ")}.\nTest them with: conductor doctor`
          : `Wrote ${path} with no workers, since none was found. A key or an Ollama model that you add later is used at once.\nTo keep to the small local model instead: conductor init --local --force`,
      );
    });
}

async function namedAgents(wanted: PresetName[] | true): Promise<AgentWorker[]> {
  const found = await findAgents(process.env);
  const missing = wanted !== true && wanted.find((name) => !found.some(({ preset }) => preset === name));
  if (missing)
    throw new ConductorError(
      "invalid_input",
      `--agents ${missing}: "${PRESETS[missing].program}" is not on PATH. Install it, or leave it out.`,
    );
  const agents = found.filter(({ preset }) => wanted === true || wanted.includes(preset));
  for (const { preset } of agents) say(`Adding ${PRESETS[preset].title}. ${PRESETS[preset].terms}`);
  return agents;
}

async function acceptedAgents(): Promise<AgentWorker[]> {
  const agents = await offeredAgents(process.env);
  if (canAsk()) return askForAgents(agents);
  for (const agent of agents) say(agentOffer(agent, { replacesConfig: true }));
  return [];
}
