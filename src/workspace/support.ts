import { basename, join, relative } from "node:path";
import { REPOSITORY_FOLDERS } from "../files/ignore-rules.ts";
import { countOf } from "../text/format.ts";
import type { FrozenProject } from "./frozen-project.ts";
import { type Entry, entryAt, type ListingRules } from "./listing.ts";
import type { Support } from "./survey.ts";

/** A smaller folder is copied, since a build can then delete it, which it cannot do to an overlay. */
const LARGEST_COPIED = { entries: 1000, bytes: 64 * 2 ** 20 };
const MOST_ENTRIES = 500_000;
/** Each takes a mount of its own. */
const MOST_COVERED = 100;

/** How one of a project's dependencies or build products gets into a copy. */
export interface Placed extends Support {
  entry: Entry;
  /** Set when `entry` is an empty folder, over which the user's own is shown. What is `covered` shows as empty. */
  overlay?: { source: string; covered: { path: string; isFolder: boolean }[] };
}

export async function place(
  project: FrozenProject,
  hasOverlays: boolean,
  signal: AbortSignal,
): Promise<Placed[]> {
  const placed: Placed[] = [];
  let copied = 0;
  for (const each of project.support) {
    const { path, source = path, target } = each;
    const isHidden = project.filterFor(each);
    const size = { entries: 0, bytes: 0 };
    const covered: { path: string; isFolder: boolean }[] = [];
    const isLarge = (): boolean =>
      size.entries > LARGEST_COPIED.entries || (size.entries > 1 && size.bytes > LARGEST_COPIED.bytes);
    const isOverlaid = (): boolean => hasOverlays && isLarge() && covered.length <= MOST_COVERED;
    const admits: ListingRules["admits"] = (found, stats) => {
      signal.throwIfAborted();
      size.entries += 1;
      size.bytes += stats.size;
      if (!isOverlaid() && copied + size.entries > MOST_ENTRIES)
        throw new Error(
          `its dependencies and build output have over ${countOf(MOST_ENTRIES, "file")}. Delete some, or install bubblewrap 0.11 or later, which needs no copy of them.`,
        );
      const shown = { path: join(path, relative(source, found)), isFolder: stats.isDirectory() };
      const isCovered = found !== source && isHidden?.(shown.path, shown.isFolder);
      if (isCovered) covered.push(shown);
      return !isCovered && !REPOSITORY_FOLDERS.includes(basename(found));
    };
    const entry: Entry | undefined = target
      ? { kind: "link", target }
      : await entryAt(source, { admits, isDone: () => !isHidden && isOverlaid() });
    if (isOverlaid())
      placed.push({ ...each, entry: { kind: "folder", listing: new Map() }, overlay: { source, covered } });
    else if (entry) placed.push({ ...each, entry });
    if (!isOverlaid()) copied += size.entries;
  }
  return placed;
}
