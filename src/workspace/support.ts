import { basename, join, relative } from "node:path";
import { REPOSITORY_FOLDERS } from "../files/ignore-rules.ts";
import { hasSecretName } from "../system/secret-names.ts";
import { countOf } from "../text/format.ts";
import { type Entry, entryAt } from "./listing.ts";
import type { Support } from "./survey.ts";

/** A smaller folder is copied, since a build can then delete it, which it cannot do to an overlay. */
const LARGEST_COPIED = { entries: 1000, bytes: 64 * 2 ** 20 };
const MOST_ENTRIES = 500_000;

/** How one of a project's dependencies or build products gets into a copy. */
export interface Placed extends Support {
  entry: Entry;
  /** Set when `entry` is an empty folder, over which the user's own is shown. `secrets` are covered there. */
  overlay?: { source: string; secrets: string[] };
}

export async function place(
  support: readonly Support[],
  hasOverlays: boolean,
  signal: AbortSignal,
): Promise<Placed[]> {
  const placed: Placed[] = [];
  let copied = 0;
  for (const each of support) {
    const { path, source = path, target, isWhole } = each;
    const size = { entries: 0, bytes: 0 };
    const secrets: string[] = [];
    const isOverlaid = (): boolean =>
      hasOverlays &&
      size.entries > 1 &&
      (size.entries > LARGEST_COPIED.entries || size.bytes > LARGEST_COPIED.bytes);
    const admits = (found: string, bytes: number): boolean => {
      signal.throwIfAborted();
      size.entries += 1;
      size.bytes += bytes;
      if (!isOverlaid() && copied + size.entries > MOST_ENTRIES)
        throw new Error(
          `its dependencies and build output have over ${countOf(MOST_ENTRIES, "file")}. Delete some, or install bubblewrap 0.11 or later, which needs no copy of them.`,
        );
      const isSecret =
        !isWhole && found !== source && /env|vars/i.test(basename(found)) && hasSecretName(found);
      if (isSecret) secrets.push(join(path, relative(source, found)));
      return !isSecret && !REPOSITORY_FOLDERS.includes(basename(found));
    };
    const entry: Entry | undefined = target
      ? { kind: "link", target }
      : await entryAt(source, { admits, isDone: () => isWhole === true && isOverlaid() });
    if (isOverlaid())
      placed.push({ ...each, entry: { kind: "folder", listing: new Map() }, overlay: { source, secrets } });
    else if (entry) placed.push({ ...each, entry });
    if (!isOverlaid()) copied += size.entries;
  }
  return placed;
}
