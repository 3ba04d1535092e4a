import { randomUUID } from "node:crypto";
import { lstatSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { bestEffort } from "../system/best-effort.ts";
import { killTree, startedWith } from "../system/processes.ts";
import { realPathOf } from "./links.ts";
import type { Access } from "./sandbox.ts";
import { surroundingsOf } from "./surroundings.ts";
import { commandVariables } from "./variables.ts";

/** A process hands it on to all that it starts. */
const MARK = "SANDBOXED_COMMAND";

export interface Rules {
  readonly read: readonly string[];
  readonly write: readonly string[];
  /** Inside what may be read. */
  readonly hidden: readonly string[];
  readonly links: readonly string[];
  readonly env: Record<string, string>;
  /** Ends what the command has detached from its process tree. */
  readonly release: () => Promise<void>;
}

/** For a sandbox without mounts: what a command may touch where it lies, and its environment. */
export function rulesFor(access: Access, conductorHome: string): Rules {
  const { mounts, temp, cache, env, grants } = access;
  const unfit = mounts.find(({ source, path, mode }) => mode === "overlay" || source !== path);
  if (unfit) throw new Error(`This sandbox has no mounts, and cannot show ${unfit.source} at ${unfit.path}.`);
  const around = surroundingsOf(access, conductorHome);
  const mounted = (wanted: "read" | "write"): string[] =>
    mounts.filter(({ mode }) => mode === wanted).map(({ path }) => realPathOf(path));
  const id = randomUUID();
  return {
    read: [...around.readable.map(({ path }) => path), ...mounted("read")],
    write: [
      ...around.writable.map(({ path }) => path),
      ...mounted("write"),
      realPathOf(temp),
      realPathOf(cache),
    ],
    hidden: around.hidden.map(({ path }) => path),
    links: around.links.map(({ path }) => path),
    env: {
      ...commandVariables(env, grants, around.variables, { home: privateHome(temp), temp, cache }),
      [MARK]: id,
    },
    release: async () => {
      for (const pid of bestEffort(() => startedWith(MARK, id)) ?? []) killTree(pid);
    },
  };
}

function privateHome(temp: string): string {
  const home = join(temp, ".home");
  if (lstatSync(home, { throwIfNoEntry: false })?.isDirectory()) return home;
  // An earlier command may have left something else there.
  rmSync(home, { force: true });
  mkdirSync(home, { recursive: true });
  return home;
}
