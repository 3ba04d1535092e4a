import { homedir, tmpdir } from "node:os";
import { isAbsolute } from "node:path";
import { fileHoldsCredential } from "./credentials.ts";
import { holds, type Link, realPathOf, trace } from "./links.ts";
import type { Access } from "./sandbox.ts";
import { SYSTEM_FOLDERS, systemSecrets } from "./system-folders.ts";
import { toolHomes } from "./tool-homes.ts";
import { findToolchains } from "./toolchains.ts";
import { CERTIFICATE_VARIABLES } from "./variables.ts";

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
  const { env, grants } = access;
  const namedHome = env.HOME && isAbsolute(env.HOME) ? env.HOME : homedir();
  const home = realPathOf(namedHome);
  const ours = [...access.originals, conductorHome].map(realPathOf);
  const shared = [home, realPathOf(homedir()), realPathOf(tmpdir()), "/tmp", "/var", "/run", "/proc", "/dev"];
  const isOurs = (path: string): boolean => ours.some((folder) => holds(folder, path));
  const isTooWide = (path: string): boolean => shared.some((folder) => holds(path, folder));

  const links = new Map(trace(namedHome)?.links.map((link) => [link.path, link]));
  const places = (paths: readonly string[], isWanted: (real: string) => boolean): Place[] =>
    paths.flatMap((path) => {
      const found = isAbsolute(path) ? trace(path) : undefined;
      if (!found || !isWanted(found.real)) return [];
      for (const link of found.links) links.set(link.path, link);
      return [{ path: found.real, isFolder: found.isFolder }];
    });

  const homes = toolHomes(env, namedHome, grants.network);
  const toolchains = findToolchains(access, namedHome);
  const tools = [
    ...homes.paths,
    ...homes.settings.filter((path) => !fileHoldsCredential(path)),
    ...toolchains.paths,
    ...CERTIFICATE_VARIABLES.flatMap((name) => env[name]?.split(":") ?? []),
  ];
  const isNoOriginal = (path: string): boolean => !access.originals.some((folder) => holds(folder, path));
  const granted = places(grants.read, isNoOriginal);
  const writable = places(grants.write, () => true);
  const secrets = [...ours, home, ...systemSecrets(), ...toolchains.secrets].filter(
    (secret) => ours.includes(secret) || ![...granted, ...writable].some(({ path }) => holds(path, secret)),
  );
  const found = [
    ...places(SYSTEM_FOLDERS, () => true),
    ...places(
      tools,
      (path) => !isOurs(path) && !isTooWide(path) && !systemSecrets().some((secret) => holds(secret, path)),
    ),
    ...granted,
  ];
  // What lies in a hidden folder, such as a home under /usr, must be shown again.
  const covers = (outer: string, path: string): boolean =>
    holds(outer, path) && !secrets.some((secret) => holds(outer, secret) && holds(secret, path));
  const readable = [...new Map(found.map((place) => [place.path, place])).values()].filter(
    ({ path }, _, all) =>
      !secrets.includes(path) &&
      !writable.some((outer) => covers(outer.path, path)) &&
      !all.some((outer) => outer.path !== path && covers(outer.path, path)),
  );
  const isShown = (path: string): boolean =>
    [...readable, ...writable].some((outer) => holds(outer.path, path));
  const hidden = places(
    [...new Set(secrets)].filter(isShown),
    (path) => !writable.some((place) => place.path === path),
  );
  return {
    home,
    readable,
    writable,
    hidden,
    links: [...links.values()].filter(({ path }) => !isOurs(path)),
    written: homes.written.map(realPathOf).filter(isShown),
    variables: homes.variables,
  };
}
