// Changes are made as swaps: each puts one file, link or whole folder in the place of another, by renaming.
import fs from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { bestEffort } from "../../system/best-effort.ts";
import { type Change, type Entry, entryAt, hashOf, statsOf, wayTo } from "./entries.ts";

/** The path of each file and link, with its mode and hash. */
const leavesShape = z.array(z.tuple([z.string(), z.string()]));
type Leaves = z.infer<typeof leavesShape>;

export const swapShape = z.object({
  /** From the project's folder. The folder that holds it exists. */
  path: z.string(),
  /** Starts the names of the draft and the backup, which lie beside it and so on the same disk. */
  aside: z.string(),
  before: leavesShape,
  after: leavesShape,
});
export type Swap = z.infer<typeof swapShape>;

/** In the order in which to make them: what only goes comes last, so that a renamed file is never absent. */
export function swapsFor(root: string, changes: readonly Change[], id: string): Swap[] {
  const changed = new Set(changes.map(({ path }) => path));
  const swaps = new Map<string, Swap>();
  for (const { path: leaf, before, after } of changes) {
    const path = wayTo(leaf).find((at) => changed.has(at) || !statsOf(join(root, at))?.isDirectory()) ?? leaf;
    const swap = swaps.get(path) ?? { path, aside: `.conductor-${id}-${swaps.size}`, before: [], after: [] };
    if (before) swap.before.push([leaf, printOf(before)]);
    if (after) swap.after.push([leaf, printOf(after)]);
    swaps.set(path, swap);
  }
  const rank = ({ before, after }: Swap): number => Number(before.length > 0) + Number(after.length === 0);
  return [...swaps.values()].sort((a, b) => rank(a) - rank(b));
}

export function placesOf(root: string, { path, aside }: Swap): Record<"file" | "draft" | "backup", string> {
  const file = join(root, path);
  return { file, draft: join(dirname(file), `${aside}.new`), backup: join(dirname(file), `${aside}.old`) };
}

/** One rename can put a file in the place of a file, but not of a folder or the reverse. */
export function isInOneMove({ path, before, after }: Swap): boolean {
  return before[0]?.[0] === path && after[0]?.[0] === path;
}

export function isReachedByNoLink(root: string, { path }: Swap): boolean {
  return wayTo(path)
    .slice(0, -1)
    .every((folder) => statsOf(join(root, folder))?.isDirectory());
}

/** Whether these leaves, and nothing else, are at or under `path`. */
export function holds(root: string, path: string, leaves: Leaves): boolean {
  const missing = new Map(leaves);
  const isExpected = (at: string): boolean => {
    const [file, print] = [join(root, at), missing.get(at)];
    const stats = statsOf(file);
    if (!stats) return true;
    if (stats.isDirectory()) return fs.readdirSync(file).every((name) => isExpected(`${at}/${name}`));
    const entry = missing.delete(at) && entryAt(file);
    return entry ? printOf(entry) === print : false;
  };
  return isExpected(path) && missing.size === 0;
}

export function makeSwap(root: string, swap: Swap): void {
  const { file, draft, backup } = placesOf(root, swap);
  if (!isInOneMove(swap) && statsOf(file)) fs.renameSync(file, backup);
  if (swap.after.length > 0) fs.renameSync(draft, file);
}

/** Takes back as much of a swap as was made. What the user has changed since stays. */
export function undoSwap(root: string, swap: Swap): void {
  const { file, draft, backup } = placesOf(root, swap);
  const isInPlace = swap.after.length > 0 && !statsOf(draft) && holds(root, swap.path, swap.after);
  if (isInPlace && !isInOneMove(swap)) fs.renameSync(file, draft);
  const isFree = isInOneMove(swap) ? isInPlace : !statsOf(file);
  if (isFree && statsOf(backup)) fs.renameSync(backup, file);
}

export function removeAsides(root: string, swap: Swap): void {
  const { draft, backup } = placesOf(root, swap);
  for (const aside of [draft, backup]) if (statsOf(aside)) fs.rmSync(aside, { recursive: true });
}

/** As Git does. A folder that holds anything will not go. */
export function removeEmptiedFolders(root: string, { path, after }: Swap): void {
  if (after.length > 0) return;
  for (const folder of wayTo(path).slice(0, -1).reverse()) {
    const at = join(root, folder);
    if (bestEffort(() => fs.realpathSync(at)) === at) bestEffort(() => fs.rmdirSync(at));
  }
}

function printOf({ mode, bytes }: Entry): string {
  // Windows has no bit for who may run a file.
  return `${process.platform === "win32" ? mode.replace("755", "644") : mode} ${hashOf(bytes)}`;
}
