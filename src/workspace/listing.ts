import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, parse, sep } from "node:path";
import { systemCodeOf } from "../errors.ts";

/** What a copy of a folder must hold, by name. */
export type Listing = Map<string, Entry>;

export type Entry =
  | { kind: "folder"; listing: Listing }
  | { kind: "file"; source: string }
  /** `target` is as the link itself has it. */
  | { kind: "link"; target: string }
  /** Left as it is, since it is filled at another time. */
  | { kind: "kept" };

/** A file that the user cannot read either, or that went away while we copied. */
const PASSED_OVER = ["EACCES", "ENOENT", "ELOOP"];

export function passOver(error: unknown): undefined {
  if (!PASSED_OVER.includes(systemCodeOf(error) ?? "")) throw error;
}

/** The names that lead to `path` in a mirror: a folder in which each thing lies at its own absolute path. */
function namesOf(path: string): string[] {
  const { root } = parse(path);
  return [root.replace(/\W/g, ""), ...path.slice(root.length).split(sep)].filter(Boolean);
}

export function inMirror(mirror: string, path: string): string {
  return join(mirror, ...namesOf(path));
}

/** Puts `entry` at an absolute path in a mirror's listing, unless something other than a folder is on the way. */
export function addEntry(mirror: Listing, path: string, entry: Entry): void {
  const names = namesOf(path);
  let listing = mirror;
  for (const name of names.slice(0, -1)) {
    const next = listing.get(name) ?? { kind: "folder", listing: new Map() };
    if (next.kind !== "folder") return;
    listing.set(name, next);
    listing = next.listing;
  }
  listing.set(names.at(-1) ?? "", entry);
}

export interface ListingRules {
  /** Called for each thing found. False leaves it out. */
  admits: (path: string, stats: Stats) => boolean;
  /** Ends the listing early. */
  isDone(): boolean;
}

/** All that is at `source`. No link is followed. */
export async function entryAt(source: string, rules: ListingRules): Promise<Entry | undefined> {
  const stats = lstatSync(source, { throwIfNoEntry: false });
  if (!stats || !rules.admits(source, stats)) return undefined;
  if (stats.isFile()) return { kind: "file", source };
  if (stats.isSymbolicLink()) return { kind: "link", target: readlinkSync(source) };
  if (!stats.isDirectory()) return undefined;
  const listing: Listing = new Map();
  for (const name of (await readdir(source).catch(passOver)) ?? []) {
    const entry = rules.isDone() ? undefined : await entryAt(source + sep + name, rules).catch(passOver);
    if (entry) listing.set(name, entry);
  }
  return { kind: "folder", listing };
}
