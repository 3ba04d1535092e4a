import type { Environment } from "../../system/environment.ts";
import { findProgram } from "../../system/find-program.ts";
import type { Agent } from "./agent.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";

export const PRESET_NAMES = ["claude-code", "codex", "gemini"] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export const PRESETS: Record<PresetName, Agent> = { "claude-code": claudeCode, codex, gemini };

export interface AgentWorker {
  name: string;
  provider: "command";
  preset: PresetName;
  description: string;
}

/** A worker's config for each agent CLI on PATH. Nothing is run, so a missing login is not noticed. */
export async function findAgents(env: Environment): Promise<AgentWorker[]> {
  const workers: AgentWorker[] = [];
  for (const preset of PRESET_NAMES) {
    const { program, description } = PRESETS[preset];
    if (await findProgram(program, env)) {
      workers.push({ name: `${program}-cli`, provider: "command", preset, description });
    }
  }
  return workers;
}

/** Gemini CLI no longer takes a personal subscription, so it is only added on request. */
export async function offeredAgents(env: Environment): Promise<AgentWorker[]> {
  return (await findAgents(env)).filter(({ preset }) => preset !== "gemini");
}

/** The one command that makes an agent a worker, for where nobody can be asked. */
export function agentOffer({ preset }: AgentWorker, { replacesConfig = false } = {}): string {
  const { title, terms } = PRESETS[preset];
  return `Found ${title}. To use it as a worker, run "conductor init --agents ${preset}${replacesConfig ? " --force" : ""}". ${terms}`;
}
