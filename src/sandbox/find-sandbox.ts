import { ConductorError, messageOf } from "../errors.ts";
import type { Environment } from "../system/environment.ts";
import { bubblewrapSandboxes } from "./bubblewrap.ts";
import { landlockSandboxes } from "./landlock.ts";
import { remedyFor, thisSystem } from "./remedy.ts";
import type { Sandbox } from "./sandbox.ts";
import { seatbeltSandboxes } from "./seatbelt.ts";
import { faultOf } from "./self-test.ts";
import { unshareSandboxes } from "./unshare.ts";

/** Each gives its forms, the most capable first, or throws why it has none here. */
const BACKENDS = {
  bubblewrap: bubblewrapSandboxes,
  unshare: unshareSandboxes,
  Landlock: landlockSandboxes,
  Seatbelt: seatbeltSandboxes,
} satisfies Record<string, (env: Environment, home: string) => Promise<Sandbox[]>>;

export type Backend = keyof typeof BACKENDS;

const BEST_FIRST: Partial<Record<NodeJS.Platform, readonly Backend[]>> = {
  linux: ["bubblewrap", "unshare", "Landlock"],
  darwin: ["Seatbelt"],
};

/** The forms that have passed, by PATH. One that failed is tried again, since the user may mend it while a server runs. */
const tested = new Map<string, Promise<string | undefined>>();
const found = new Map<string, Promise<Sandbox>>();

/** The best sandbox that passes its self-test here. Rejects with a `ConductorError` that names the one step that gives one. */
export function findSandbox(env: Environment, home: string): Promise<Sandbox> {
  const key = JSON.stringify([env.PATH, home]);
  const sandbox = found.get(key) ?? firstSandbox(BEST_FIRST[process.platform] ?? [], env, home);
  found.set(key, sandbox);
  // The user may take that step while a server runs.
  sandbox.catch(() => found.delete(key));
  return sandbox;
}

/** The first of `backends` that passes its self-test. `home` is the conductor's, which commands never see. */
export async function firstSandbox(
  backends: readonly Backend[],
  env: Environment,
  home: string,
): Promise<Sandbox> {
  const faults: string[] = [];
  for (const backend of backends) {
    let fault: string | undefined;
    try {
      for (const sandbox of await BACKENDS[backend](env, home)) {
        const key = JSON.stringify([env.PATH, backend, sandbox.overlays]);
        const test = tested.get(key) ?? faultOf(sandbox, env);
        tested.set(key, test);
        fault = await test.catch(messageOf);
        if (fault !== undefined) tested.delete(key);
        if (fault === undefined) return sandbox;
      }
    } catch (error) {
      fault = messageOf(error);
    }
    faults.push(`${backend}: ${fault}`);
  }
  const why = faults.length > 0 ? ` (${faults.join("; ")})` : "";
  throw new ConductorError(
    "missing_dependency",
    `No sandbox works here${why}. ${remedyFor(thisSystem())} Or pass --sandbox none to run commands with your own rights.`,
  );
}
