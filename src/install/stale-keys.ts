import { availableWorkers, keyedWorkers } from "../engine/default-pool.ts";
import { ConductorError } from "../errors.ts";
import { ollamaAddress } from "../providers/ollama/api.ts";
import type { Environment } from "../system/environment.ts";
import { variableValue } from "../system/key-sources.ts";
import { keysPath, withSavedKeys } from "./saved-keys.ts";

/**
 * Throws if what an earlier install saved would give the server another default pool than this shell has. A shell
 * with no pool of its own leaves the choice to the saved keys.
 */
export async function refuseStaleKeys(shell: Environment, home: string): Promise<void> {
  const server = await withSavedKeys(shell, home);
  const stale = decidingKeys(server, shell);
  if (keyedWorkers(shell).length === 0 && ollamaAddress(server)?.href !== ollamaAddress(shell)?.href)
    stale.push("OLLAMA_HOST");
  if (stale.length === 0 || (await availableWorkers(shell, { asksModels: false })).workers.length === 0)
    return;
  throw new ConductorError(
    "unavailable",
    [
      "The server would use other workers than this shell does, so the client's config is unchanged.",
      `An earlier install saved ${stale.join(" and ")} in ${keysPath(home)}, and the server would go on using that.`,
      `To drop it for every client, run this again with ${stale.map((name) => `--forget ${name}`).join(" ")}. To keep it, set it in this shell too.`,
    ].join("\n"),
  );
}

/** The keys of the server's pool that the shell lacks, and then those that would take their place. */
export function decidingKeys(server: Environment, shell: Environment): string[] {
  const key = keyedWorkers(server).find(({ apiKeyEnv }) => !variableValue(shell, apiKeyEnv))?.apiKeyEnv;
  return key ? [key, ...decidingKeys({ ...server, [key]: undefined }, shell)] : [];
}
