import { ConductorError } from "../errors.ts";
import type { ProviderContext } from "../model/provider.ts";
import { CLOUDS } from "../providers/clouds/cloud.ts";
import { type Environment, withoutKeys } from "../system/environment.ts";
import { sourceOf, sourcesOf, unexpandedNote, variableValue } from "../system/key-sources.ts";
import type { Secrets } from "../text/secrets.ts";
import type { LoadedConfig } from "../config/load.ts";
import { resolvePath } from "../config/location.ts";
import { keptToken } from "../config/server-token.ts";

export interface ContextDeps {
  env: Environment;
  home: string;
  secrets: Secrets;
  onProgress?: ProviderContext["onProgress"];
}

/** Also tells `secrets` of every key in the environment, whether or not a worker uses it, and of the servers' token. */
export function providerContext(
  { config, folder }: LoadedConfig,
  { env, home, secrets, onProgress }: ContextDeps,
): ProviderContext {
  const keyVariables = [...(config.workers ?? []), config.planner].flatMap((entry) => {
    if (typeof entry !== "object" || !("provider" in entry)) return [];
    const ofCloud = Object.entries(CLOUDS).find(([name]) => name === entry.provider)?.[1].secrets ?? [];
    return "apiKeyEnv" in entry && entry.apiKeyEnv ? [entry.apiKeyEnv, ...ofCloud] : [...ofCloud];
  });
  for (const source of sourcesOf(env)) {
    const harmless = withoutKeys(source, keyVariables);
    for (const name of Object.keys(source)) {
      const key = name in harmless ? undefined : variableValue(source, name);
      if (key && name === "CONDUCTOR_TOKEN") secrets.addPassword(key);
      else if (key) secrets.add(key);
    }
  }
  secrets.addPassword(keptToken(home) ?? "");
  return {
    env,
    home,
    keyVariables,
    resolvePath: (path) => resolvePath(path, folder),
    onProgress: onProgress ?? (() => {}),
    readKey(variable) {
      const key = variableValue(sourceOf(env, variable), variable);
      if (!key) {
        throw new ConductorError(
          "missing_key",
          `${unexpandedNote(env, variable) ?? `${variable} is not set.`} Set it in your shell or, for an MCP client, run "conductor install CLIENT" from a shell that has it.`,
        );
      }
      secrets.add(key);
      return key;
    },
  };
}
