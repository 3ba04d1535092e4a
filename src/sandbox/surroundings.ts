import { readdirSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { isAbsolute } from "node:path";
import { holds, type Link, realPathOf, trace } from "./links.ts";
import type { Access } from "./sandbox.ts";
import { SYSTEM_FOLDERS, systemSecrets } from "./system-folders.ts";
import { toolHomes } from "./tool-homes.ts";
import { findToolchains } from "./toolchains.ts";
import { READ_VARIABLES } from "./variables.ts";

export interface Place {
  /** A real path. */
  readonly path: string;
  readonly isFolder: boolean;
}

/** What a command sees of the machine, apart from its mounts and private folders. */
export interface Surroundings {
  /** The user's home folder, as a real path. */
  readonly home: string;
  readonly readable: readonly Place[];
  /** Granted. */
  readonly writable: readonly Place[];
  /** Inside what is readable. */
  readonly hidden: readonly Place[];
  readonly links: readonly Link[];
  /** Readable package caches that their tools want to write to. */
  readonly written: readonly string[];
  readonly variables: Record<string, string>;
}

/** A server that runs for days must notice a toolchain that was installed meanwhile. */
const FRESH_MS = 60_000;
const known = new Map<string, { surroundings: Surroundings; until: number }>();

export function surroundingsOf(access: Access, conductorHome: string): Surroundings {
  const { env, cwd, originals, trustedCommands, grants } = access;
  const key = JSON.stringify([conductorHome, env, cwd, originals, trustedCommands, grants]);
  const now = performance.now();
  for (const [other, { until }] of known) if (until < now) known.delete(other);
  const found = known.get(key) ?? { surroundings: survey(access, conductorHome), until: now + FRESH_MS };
  known.set(key, found);
  return found.surroundings;
}

function survey(access: Access, conductorHome: string): Surroundings {
  const { env, grants, originals } = access;
  const namedHome = env.HOME && isAbsolute(env.HOME) ? env.HOME : homedir();
  const home = realPathOf(namedHome);
  const ours = [...originals, conductorHome].map(realPathOf);
  const crowded = [home, ...[homedir(), tmpdir(), "/tmp", "/var", "/run", "/proc", "/dev"].map(realPathOf)];

  const links = new Map(trace(namedHome)?.links.map((link) => [link.path, link]));
  const places = (paths: readonly string[], isWanted = (_real: string): boolean => true): Place[] =>
    [...new Set(paths)].flatMap((path) => {
      const found = isAbsolute(path) ? trace(path) : undefined;
      if (!found || !isWanted(found.real)) return [];
      for (const link of found.links) links.set(link.path, link);
      return [{ path: found.real, isFolder: found.isFolder }];
    });

  const homes = toolHomes(env, namedHome, grants.network);
  const toolchains = findToolchains(access, namedHome);
  const named = READ_VARIABLES.flatMap((name) => env[name]?.split(":") ?? []);
  const credentials = [...systemSecrets(), ...homes.secrets, ...toolchains.secrets].map(realPathOf);
  const tools = places(
    [...homes.paths, ...toolchains.paths, ...named],
    (path) => !isUnder([...ours, ...credentials], path) && !crowded.some((folder) => holds(path, folder)),
  );
  const granted = places(grants.read.flatMap(belowRoot), (path) => !isUnder(originals, path));
  const writable = places(grants.write.flatMap(belowRoot));
  const grantedPaths = [...granted, ...writable].map(({ path }) => path);
  const secrets = [
    ...ours.filter((path) => !grantedPaths.includes(path)),
    ...[home, ...credentials].filter((path) => path !== "/" && !isUnder(grantedPaths, path)),
  ];

  const readable = outermost([...places(SYSTEM_FOLDERS), ...tools, ...granted], writable, secrets);
  const shown = [...readable, ...writable].map(({ path }) => path);
  return {
    home,
    readable,
    writable,
    hidden: places(secrets.filter((path) => isUnder(shown, path))),
    links: [...links.values()].filter(({ path }) => !isUnder(ours, path)),
    written: homes.written
      .map(realPathOf)
      .filter((path) => isUnder(shown, path) && !isUnder(grantedPaths, path)),
    variables: homes.variables,
  };
}

/** Those that no other place brings into view. What lies in a hidden folder, such as a home under /usr, stays. */
function outermost(
  places: readonly Place[],
  writable: readonly Place[],
  secrets: readonly string[],
): Place[] {
  // A sandbox with mounts has a /tmp of its own, whatever is granted.
  const covers = (outer: string, path: string): boolean =>
    outer !== "/tmp" &&
    holds(outer, path) &&
    !secrets.some((secret) => holds(outer, secret) && holds(secret, path));
  const unique = [...new Map(places.map((place) => [place.path, place])).values()];
  return unique.filter(
    ({ path }) =>
      !secrets.includes(path) &&
      !writable.some((outer) => covers(outer.path, path)) &&
      !unique.some((outer) => outer.path !== path && covers(outer.path, path)),
  );
}

function isUnder(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => holds(folder, path));
}

/** The root, its devices and its processes are always the sandbox's own. */
function belowRoot(path: string): string[] {
  if (path !== "/") return [path];
  return readdirSync(path)
    .filter((name) => name !== "proc" && name !== "dev")
    .map((name) => `/${name}`);
}
