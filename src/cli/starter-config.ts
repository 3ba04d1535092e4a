import { existsSync } from "node:fs";
import { copyFile, mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { LOCAL_LIMITS } from "../engine/default-pool.ts";
import { DEFAULT_LIMITS } from "../config/limits.ts";

/**
 * Writes a first config, as commented JSON, and resolves to its workers' names. It names keys by their variables and never
 * holds one. With no worker it lists none, so that the default pool still applies.
 */
export async function writeStarterConfig(
  path: string,
  chosen: readonly { name: string; provider: string }[],
  local = false,
): Promise<string[]> {
  const workers = [...chosen];
  // The other limits have defaults that follow the task, which a number here would fix.
  const { usd, seconds } = DEFAULT_LIMITS;
  const limits = { usd, seconds, ...(local && workers.length === 0 && LOCAL_LIMITS), dailyUsd: 50 };
  if (local) workers.push({ name: "local", provider: "local" });
  const pool =
    workers.length > 0
      ? `"workers": [\n${workers.map((worker) => `    ${JSON.stringify(worker)},\n`).join("")}  ],`
      : '// While no "workers" are listed here, they come from your API keys or a running Ollama.';
  const text = `{
  "$schema": ${JSON.stringify(new URL("../config.schema.json", import.meta.url))},

  // Put the strongest first. Until "conductor profile" has measured them, it plans and takes every fallback.
  ${pool}

  // usd and seconds are hard limits for each run, as are tokens and calls. dailyUsd is for all runs together.
  "limits": ${JSON.stringify(limits)},

  // Folders in which MCP clients and the viewer may name files and projects, such as "~/code".
  "allow": [],

  // Checks that a caller may name, such as "tests": { "command": ["npm", "test"], "inProject": true }.
  "checks": {},
}
`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  if (existsSync(path)) await copyFile(path, `${path}.bak`);
  await writeFile(path, text, { mode: 0o600 });
  return workers.map(({ name }) => name);
}
