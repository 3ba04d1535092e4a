import fs, { type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { modeWith } from "../../edits/edits.ts";
import { systemCodeOf } from "../../errors.ts";
import { bestEffort } from "../../system/best-effort.ts";
import { type Change, type Entry, statsOf, wayTo } from "./entries.ts";
import { isInOneMove, placesOf, type Swap } from "./swaps.ts";

/** Writes aside all that a swap needs, so that making it, or taking it back, needs no more room on the disk. */
export function writeDrafts(root: string, swap: Swap, changes: ReadonlyMap<string, Change>): void {
  const { file, draft, backup } = placesOf(root, swap);
  const folder = fs.lstatSync(dirname(file));
  const inDraft = (path: string): string => draft + path.slice(swap.path.length);
  for (const [path] of swap.after) {
    const { before, after, movedFrom } = changes.get(path) as Change & { after: Entry };
    for (const each of wayTo(path).slice(0, -1)) {
      // Where a link of the patch is in the way, making the folder fails.
      if (each.length < swap.path.length || statsOf(inDraft(each))?.isDirectory()) continue;
      fs.mkdirSync(inDraft(each));
      handOver(inDraft(each), folder);
    }
    const earlier = before ? path : movedFrom;
    const old = earlier === undefined ? undefined : fs.lstatSync(join(root, earlier));
    writeEntry(inDraft(path), after, old, path);
    if (!old) handOver(inDraft(path), folder);
  }
  const before = changes.get(swap.path)?.before;
  if (!before || !isInOneMove(swap)) return;
  // A second name keeps the very file, with its times. Not every disk has them.
  if (before.mode !== "120000") bestEffort(() => fs.linkSync(file, backup));
  if (!statsOf(backup)) writeEntry(backup, before, fs.lstatSync(file), swap.path);
}

/** It takes the owner and the permissions of `old`, if there is one. */
function writeEntry(file: string, { mode, bytes }: Entry, old: Stats | undefined, path: string): void {
  const [isLink, isExecutable] = [mode === "120000", mode === "100755"];
  // The umask is for new files only. Another draft is private until it has its owner.
  const first = old?.isFile() ? 0o600 : modeWith(isExecutable, 0o666);
  if (isLink) fs.symlinkSync(bytes, file);
  else fs.writeFileSync(file, bytes, { mode: first, flag: "wx", flush: true });
  if (old) keepOwner(file, old, path);
  if (isLink || !old?.isFile()) return;
  const isSame = isExecutable === ((old.mode & 0o100) !== 0);
  fs.chmodSync(file, modeWith(isSame ? undefined : isExecutable, old.mode & 0o7777));
}

function keepOwner(file: string, { uid, gid }: Stats, path: string): void {
  const made = fs.lstatSync(file);
  try {
    if (made.uid !== uid || made.gid !== gid) fs.lchownSync(file, uid, gid);
  } catch (cause) {
    if (systemCodeOf(cause) !== "EPERM") throw cause;
    throw new Error(`${path} could not keep its owner and group. Run this as its owner.`, { cause });
  }
}

/** Only root can give a file away. */
function handOver(file: string, { uid, gid }: Stats): void {
  const made = fs.lstatSync(file);
  if (made.uid === 0 && (uid !== 0 || gid !== made.gid)) fs.lchownSync(file, uid, gid);
}
