import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { ConductorError } from "../errors.ts";
import { addressVariablesOf, OPENROUTER, VENDORS } from "../providers/hosted/vendors.ts";
import type { Environment } from "../system/environment.ts";
import { readText } from "../system/decode.ts";
import { firstValues, sourceOf, variableValue, withSources } from "../system/key-sources.ts";
import { saveFile } from "./save-file.ts";

const variables = z.record(z.string(), z.string());

const savedKeys = z.object({
  version: z.literal(1),
  keys: variables,
  /** What earlier installs saved and the last did not replace, newest first. Each keeps its own addresses. */
  earlier: z.array(variables).optional(),
});

type Variables = z.infer<typeof variables>;

/** The keys of one service, and the variables that say where they go. */
const SERVICES = [
  ...[...Object.values(VENDORS), OPENROUTER].map((vendor) => ({
    keys: vendor.keyVariables,
    agentKeys: vendor.agentKeyVariables ?? [],
    address: addressVariablesOf(vendor),
  })),
  { keys: ["HF_TOKEN"], agentKeys: [], address: ["HF_ENDPOINT"] },
];

/** By this name, it is also refused as an attachment. */
export function keysPath(home: string): string {
  return join(home, "keys", "credentials.json");
}

/**
 * `env` over the keys that `install` saved. A variable that a client left blank or unexpanded hides no key.
 * All of a service's variables come from the source of its key, so that a child process cannot mix them either.
 */
export async function withSavedKeys(env: Environment, home: string): Promise<Environment> {
  const sources = [env, ...(await readKeys(home))];
  const merged = firstValues(sources);
  for (const { keys, agentKeys, address } of SERVICES) {
    const key = firstKey(sources, keys) ?? firstKey(sources, agentKeys);
    if (!key) continue;
    const source = sourceOf(withSources(env, sources), key);
    for (const name of [...keys, ...agentKeys, ...address]) {
      if (source[name] === undefined) delete merged[name];
      else merged[name] = source[name];
    }
  }
  return withSources(merged, sources);
}

function firstKey(sources: readonly Environment[], names: readonly string[]): string | undefined {
  return sources.flatMap((source) => names.filter((name) => variableValue(source, name)))[0];
}

/** Adds to the saved keys, in a file that only its owner can read. */
export async function saveKeys(keys: Variables, home: string): Promise<void> {
  const earlier = (await readKeys(home)).flatMap((old) => notReplacedBy(keys, old));
  await writeKeys([keys, ...earlier], home);
}

/** Drops these variables, whichever install saved them. Resolves to those that were saved. */
export async function forgetKeys(names: readonly string[], home: string): Promise<string[]> {
  const sources = await readKeys(home);
  const dropped = names.filter((name) => sources.some((source) => Object.hasOwn(source, name)));
  const kept = sources.map((source) =>
    Object.fromEntries(Object.entries(source).filter(([name]) => !names.includes(name))),
  );
  if (dropped.length > 0) await writeKeys(kept, home);
  return dropped;
}

async function writeKeys([keys = {}, ...earlier]: Variables[], home: string): Promise<void> {
  const saved: z.infer<typeof savedKeys> = { version: 1, keys, ...(earlier.length > 0 && { earlier }) };
  const path = keysPath(home);
  // The home folder may lie in a project, or among dotfiles that are committed.
  await saveFile(join(dirname(path), ".gitignore"), "*\n", 0o600);
  await saveFile(path, `${JSON.stringify(saved, undefined, 2)}\n`, 0o600);
}

/** The keys of an earlier install that `fresh` lacks, with their addresses. Nothing, if there are none. */
function notReplacedBy(fresh: Variables, old: Variables): Variables[] {
  const renewed = SERVICES.flatMap(({ keys }) => (keys.some((name) => name in fresh) ? keys : []));
  const isAddress = (name: string): boolean => SERVICES.some(({ address }) => address.includes(name));
  const kept = Object.entries(old).filter(
    ([name]) => isAddress(name) || !(name in fresh || renewed.includes(name)),
  );
  return kept.every(([name]) => isAddress(name)) ? [] : [Object.fromEntries(kept)];
}

async function readKeys(home: string): Promise<Variables[]> {
  const path = keysPath(home);
  if (!existsSync(path)) return [];
  const text = await readText(path, "the saved keys", "invalid_config");
  try {
    const { keys, earlier = [] } = savedKeys.parse(JSON.parse(text));
    return [keys, ...earlier];
  } catch {
    // The parser's own message would quote the file.
    throw new ConductorError(
      "invalid_config",
      `${path} is damaged, or from a newer version. Delete it, and run "conductor install CLIENT" again.`,
    );
  }
}
