import { chmodSync, lstatSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { bestEffort } from "../system/best-effort.ts";
import { holds } from "./links.ts";
import type { Access, Mount } from "./sandbox.ts";
import { surroundingsOf } from "./surroundings.ts";
import { commandVariables } from "./variables.ts";

/** One thing in the file system that a command sees. */
export type Entry = { readonly path: string } & (
  | { readonly kind: "read" | "write"; readonly source: string; readonly isFolder: boolean }
  | { readonly kind: "overlay"; readonly source: string; readonly upper: string; readonly work: string }
  /** An overlay whose changes end with the command. */
  | { readonly kind: "throwaway"; readonly source: string }
  /** A writable folder that ends with the command. */
  | { readonly kind: "empty" }
  | { readonly kind: "hiddenFile" }
  | { readonly kind: "link"; readonly target: string }
);

const CACHE = "/conductor/cache";
export const TEMP = "/tmp";

/** For a sandbox with mounts: a file system of the command's own, outer entries first, and its environment. */
export function layOut(
  access: Access,
  conductorHome: string,
  overlays: boolean,
): { entries: Entry[]; env: Record<string, string> } {
  const around = surroundingsOf(access, conductorHome);
  const home = around.home === "/" ? "/home/user" : around.home;
  const isMounted = (path: string): boolean => access.mounts.some((mount) => holds(mount.path, path));
  const machine: Entry[] = [
    { kind: "empty", path: home },
    { kind: "empty", path: "/var/tmp" },
    ...around.links.map((link): Entry => ({ kind: "link", ...link })),
    ...around.readable.map((place): Entry => ({ kind: "read", source: place.path, ...place })),
    ...around.hidden.map(({ path, isFolder }): Entry => ({ kind: isFolder ? "empty" : "hiddenFile", path })),
    ...(overlays ? around.written : [])
      .filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory())
      .map((path): Entry => ({ kind: "throwaway", source: path, path })),
  ];
  const all: Entry[] = [
    ...machine.filter(({ path }) => !isMounted(path)),
    ...around.writable.map((place): Entry => ({ kind: "write", source: place.path, ...place })),
    { kind: "write", source: access.temp, path: TEMP, isFolder: true },
    { kind: "write", source: access.cache, path: CACHE, isFolder: true },
    ...access.mounts.flatMap(entriesOf),
  ];
  // Of two entries at one path, the later counts.
  const sorted = [...new Map(all.map((entry) => [entry.path, entry])).values()].sort(
    (a, b) => a.path.length - b.path.length,
  );
  const entries: Entry[] = [];
  for (const entry of sorted) if (hasPlace(entry, outerOf(entry.path, entries))) entries.push(entry);
  const folders = { home, temp: TEMP, cache: CACHE };
  return { entries, env: commandVariables(access.env, access.grants, around.variables, folders) };
}

/** The innermost of `entries` that `path` lies under. */
export function outerOf(path: string, entries: readonly Entry[]): Entry | undefined {
  return entries.findLast((outer) => outer.path !== path && holds(outer.path, path));
}

export function isFile(entry: Entry): boolean {
  return entry.kind === "hiddenFile" || ("isFolder" in entry && !entry.isFolder);
}

/** Where the files that are written in an overlay lie. */
export function upperOf({ changes }: { changes: string }): string {
  return join(changes, "upper");
}

function entriesOf(mount: Mount): Entry[] {
  const { source, path } = mount;
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats) return [];
  if (mount.mode !== "overlay") return [{ kind: mount.mode, source, path, isFolder: stats.isDirectory() }];
  const [upper, work] = [upperOf(mount), join(mount.changes, "work")];
  // The overlay's top folder has the mode of the upper one.
  if (mkdirSync(upper, { recursive: true })) chmodSync(upper, stats.mode | 0o700);
  mkdirSync(work, { recursive: true });
  return [{ kind: "overlay", source, path, upper, work }];
}

/**
 * Makes the entry's mount point where an earlier command could write. That command may have left a link on the way,
 * which would lead a mount out of the sandbox. Then the entry is left out, as is a link that is there already.
 */
function hasPlace(entry: Entry, outer: Entry | undefined): boolean {
  if (!outer || outer.kind === "empty") return true;
  if (!("source" in outer)) return false;
  const names = entry.path.slice(outer.path.length).split("/").filter(Boolean);
  if (outer.kind === "read" || outer.kind === "throwaway") return entry.kind !== "link";
  const layers = outer.kind === "overlay" ? [outer.upper, outer.source] : [outer.source];
  const [writable = ""] = layers;
  for (const index of names.keys()) {
    const way = join(...names.slice(0, index + 1));
    const isLast = index === names.length - 1;
    const stats = layers.map((layer) => bestEffort(() => lstatSync(join(layer, way)))).find(Boolean);
    const wantsFile = isLast && isFile(entry);
    if (stats && (stats.isSymbolicLink() || stats.isDirectory() === wantsFile)) return false;
    if (isLast && entry.kind === "link") return !stats;
    if (stats) continue;
    mkdirSync(join(writable, wantsFile ? dirname(way) : way), { recursive: true });
    if (wantsFile) writeFileSync(join(writable, way), "", { flag: "a" });
  }
  return true;
}
