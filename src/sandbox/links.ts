import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { bestEffort } from "../system/best-effort.ts";

export interface Link {
  readonly path: string;
  readonly target: string;
}

const MOST_LINKS = 40;

export function realPathOf(path: string): string {
  return bestEffort(() => realpathSync.native(path)) ?? path;
}

/** Where `path` leads, and the links on the way, which a sandbox must show too. Undefined if it leads nowhere. */
export function trace(path: string): { real: string; isFolder: boolean; links: Link[] } | undefined {
  const links: Link[] = [];
  const names = path.split("/");
  let real = "/";
  let isFolder = true;
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(real, name);
    const stats = bestEffort(() => lstatSync(next, { throwIfNoEntry: false }));
    if (!stats || links.length > MOST_LINKS) return undefined;
    if (stats.isSymbolicLink()) {
      const target = readlinkSync(next);
      links.push({ path: next, target });
      names.unshift(...target.split("/"));
      real = isAbsolute(target) ? "/" : dirname(next);
    } else {
      real = next;
      isFolder = stats.isDirectory();
    }
  }
  return { real, isFolder, links };
}

/** `isInside` for normal absolute POSIX paths. It is many times faster, which counts on every command. */
export function holds(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) &&
    (folder === "/" || path.length === folder.length || path[folder.length] === "/")
  );
}
