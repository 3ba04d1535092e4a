import { fileURLToPath } from "node:url";
import type { Config } from "../config/schema.ts";
import { keyedWorkers } from "../engine/default-pool.ts";
import { CLOUDS } from "../providers/clouds/cloud.ts";
import { addressVariablesOf, OPENROUTER, VENDORS } from "../providers/hosted/vendors.ts";
import { type Environment, variableOf } from "../system/environment.ts";
import { variableValue } from "../system/key-sources.ts";
import type { Entry } from "./client-file.ts";

/** A proxy's address can hold a password, so these are saved with the keys. */
const PROXY_VARIABLES = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [
  name,
  name.toLowerCase(),
]);

/** Where a local model is downloaded from, and the key for a private one. */
const HUB_VARIABLES = ["HF_ENDPOINT", "HF_TOKEN"];

export interface Setup {
  config: Config;
  /** Only when it is not the home folder's. */
  configPath: string | undefined;
  home: string;
  allow: readonly string[];
  env: Environment;
}

/** Clients start a server in any folder and with a bare environment, so every path is absolute. */
export function entryFor({ config, configPath, home, allow, env }: Setup): Entry {
  const clouds = cloudsOf(config);
  // A cloud's packages may sign in by running its command, such as `az`.
  const runsPrograms =
    clouds.length > 0 ||
    config.checks !== undefined ||
    modelsOf(config).some((worker) => worker.provider === "command");
  return {
    command: process.execPath,
    args: [
      fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url)),
      "mcp",
      ...allow.flatMap((folder) => ["--allow", folder]),
    ],
    env: withValues({
      CONDUCTOR_HOME: home,
      CONDUCTOR_CONFIG: configPath,
      PATH: runsPrograms ? variableOf(env, "PATH") : undefined,
      NODE_EXTRA_CA_CERTS: env.NODE_EXTRA_CA_CERTS,
      ...Object.fromEntries(clouds.flatMap(({ settings }) => settings.map((name) => [name, env[name]]))),
    }),
  };
}

/** The variables of this shell that the config's workers need, and no other key. */
export function keysFor({ config, env }: Setup): Record<string, string> {
  const workers = modelsOf(config);
  const vendors = Object.entries(VENDORS).filter(
    ([name]) => !config.workers || workers.some(({ provider }) => provider === name),
  );
  const passed = workers.flatMap(({ passEnv = [] }) => passEnv);
  // An agent's CLI reads the address itself, so a key that it is passed needs the address saved too.
  const addresses = Object.values(VENDORS)
    .filter(({ keyVariables, agentKeyVariables = [] }) =>
      [...keyVariables, ...agentKeyVariables].some(
        (name) => passed.includes(name) && variableValue(env, name),
      ),
    )
    .flatMap(addressVariablesOf);
  const names = [
    ...addresses,
    ...cloudsOf(config).flatMap(({ secrets }) => secrets),
    ...vendors.flatMap(([, vendor]) => [...vendor.keyVariables, ...addressVariablesOf(vendor)]),
    ...workers.flatMap(({ apiKeyEnv, passEnv = [] }) => (apiKeyEnv ? [apiKeyEnv] : passEnv)),
    ...(workers.some(({ provider }) => provider === "local") ? HUB_VARIABLES : []),
    ...(config.workers ? [] : impliedVariables(env)),
    ...PROXY_VARIABLES,
  ];
  return withValues(Object.fromEntries(names.map((name) => [name, variableValue(env, name)])));
}

/** What a default pool needs beyond the vendors' variables. */
function impliedVariables(env: Environment): string[] {
  const [first] = keyedWorkers(env);
  if (!first) return ["OLLAMA_HOST"];
  return first.provider === "openai-compatible" ? [first.apiKeyEnv, OPENROUTER.urlVariable] : [];
}

function cloudsOf(config: Config): { secrets: readonly string[]; settings: readonly string[] }[] {
  const used = modelsOf(config).map(({ provider }) => provider);
  return Object.entries(CLOUDS).flatMap(([name, cloud]) => (used.includes(name) ? [cloud] : []));
}

function modelsOf({
  workers = [],
  planner,
}: Config): { provider: string; apiKeyEnv?: string; passEnv?: string[] }[] {
  return [...workers, planner].flatMap((entry) =>
    typeof entry === "object" && "provider" in entry ? [entry] : [],
  );
}

function withValues(variables: Environment): Record<string, string> {
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => (value?.trim() ? [[name, value]] : [])),
  );
}
