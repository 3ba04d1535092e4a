import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname, isAbsolute, join, resolve, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import { removeTree } from "../system/remove-tree.ts";
import { type Entry, inMirror, type Listing, passOver } from "./listing.ts";
import {
  holdsProjectPath,
  isCMakeBuild,
  type Move,
  relocate,
  relocateFile,
  withEscapes,
} from "./relocate.ts";

const PARALLEL_COPIES = 16;
const FOLDER_MODE = 0o755;
/** The walk is synchronous, which is several times faster. It lets the event loop run this often. */
const SLICE_MS = 10;

type FileEntry = Entry & { kind: "file" };
/** No program can set a file's change time, so a file whose stamp is the same has not been written. */
type Stamp = Pick<fs.Stats, "ino" | "size" | "mode" | "mtimeMs" | "ctimeMs">;

interface Walk {
  signal: AbortSignal;
  /** The files that are missing from the copy, or that were changed there. */
  stale: [FileEntry, path: string][];
  yieldAt: number;
  move?: Move;
  /** The CMake build folders, in which any file may name the project. */
  builds?: string[];
}

/**
 * A mirror, which holds files of the user's at their own absolute paths. Hard links, or a link to `node_modules`, would
 * be quicker than a copy, but a write to either reaches the original.
 */
export class Copy {
  readonly mirror: string;
  readonly #stamps = new Map<FileEntry, Stamp>();

  /** `mirror` is a real path. */
  constructor(mirror: string) {
    this.mirror = mirror;
  }

  /** Where the copy holds the user's `path`. */
  at(path: string): string {
    return inMirror(this.mirror, path);
  }

  /** Makes the mirror hold just `listing`. The first time that copies it all, and later it undoes what has been done since. */
  async reset(listing: Listing, signal: AbortSignal): Promise<void> {
    const walk: Walk = { signal, stale: [], yieldAt: 0 };
    await this.#place({ kind: "folder", listing }, this.mirror, walk);
    await this.#copyAll(walk);
  }

  /** As `reset`, for some paths only. With `move`, what names the user's folders is made to name the copy's. */
  async fill(
    entries: readonly { path: string; entry: Entry }[],
    signal: AbortSignal,
    move?: Move,
  ): Promise<void> {
    const walk: Walk = { signal, stale: [], yieldAt: 0, move };
    if (move) walk.builds = entries.map(({ path }) => path).filter(isCMakeBuild);
    for (const { path, entry } of entries)
      if (makeWay(dirname(this.at(path)))) await this.#place(entry, this.at(path), walk);
    await this.#copyAll(walk);
  }

  async #place(entry: Entry, path: string, walk: Walk): Promise<void> {
    if (entry.kind === "folder") await this.#folder(entry.listing, path, walk);
    else if (entry.kind === "link") await link(entry.target, path, walk.move);
    else if (entry.kind === "file" && !isUnchanged(this.#stamps.get(entry), path))
      walk.stale.push([entry, path]);
  }

  async #folder(listing: Listing, folder: string, walk: Walk): Promise<void> {
    const existing = statsOf(folder);
    if (existing?.isDirectory()) {
      if ((existing.mode & 0o777) !== FOLDER_MODE) fs.chmodSync(folder, FOLDER_MODE);
      await removeOthers(folder, listing);
    } else {
      if (existing) await removeTree(folder);
      fs.mkdirSync(folder, FOLDER_MODE);
    }
    for (const [name, entry] of listing) {
      await this.#place(entry, folder + sep + name, walk);
      if (performance.now() < walk.yieldAt) continue;
      await setImmediate();
      walk.signal.throwIfAborted();
      walk.yieldAt = performance.now() + SLICE_MS;
    }
  }

  async #copyAll(walk: Walk): Promise<void> {
    const { stale, signal } = walk;
    const work = async (): Promise<void> => {
      for (let job = stale.pop(); job; job = stale.pop()) {
        signal.throwIfAborted();
        await this.#copy(...job, walk);
      }
    };
    // All must have stopped before the copy can be removed.
    const workers = Array.from({ length: PARALLEL_COPIES }, work);
    await Promise.allSettled(workers);
    await Promise.all(workers);
  }

  async #copy(entry: FileEntry, path: string, { move, builds }: Walk): Promise<void> {
    // What is there may be a link that a command made to one of the user's files.
    if (statsOf(path)) await removeTree(path);
    const isBuilt = builds?.some((folder) => entry.source.startsWith(folder + sep));
    // An object file may have the project's path compiled in, and so is built again.
    if (isBuilt && /\.o(?:bj)?$/.test(path)) return;
    try {
      await copyFile(entry.source, path, fs.constants.COPYFILE_FICLONE | fs.constants.COPYFILE_EXCL);
      if (move && isBuilt) await relocateFile(path, withEscapes(move));
      else if (move && holdsProjectPath(entry.source)) await relocateFile(path, move);
      // Build tools compare times. An old time also shows a write that comes in the same tick as this copy.
      const original = fs.statSync(entry.source);
      fs.utimesSync(path, original.atime, original.mtime);
      const { ino, size, mode, mtimeMs, ctimeMs } = fs.lstatSync(path);
      this.#stamps.set(entry, { ino, size, mode, mtimeMs, ctimeMs });
    } catch (error) {
      passOver(error);
    }
  }
}

function isUnchanged(stamp: Stamp | undefined, file: string): boolean {
  const now = stamp && statsOf(file);
  if (!stamp || !now) return false;
  return (
    now.ctimeMs === stamp.ctimeMs &&
    now.mtimeMs === stamp.mtimeMs &&
    now.ino === stamp.ino &&
    now.size === stamp.size &&
    now.mode === stamp.mode
  );
}

function statsOf(path: string): fs.Stats | undefined {
  return fs.lstatSync(path, { throwIfNoEntry: false });
}

/** False if a snapshot has put a file or a link where a folder on the way was. Nothing may be written through that. */
function makeWay(folder: string): boolean {
  if (dirname(folder) === folder) return true;
  if (!makeWay(dirname(folder))) return false;
  if (!statsOf(folder)) fs.mkdirSync(folder, FOLDER_MODE);
  return statsOf(folder)?.isDirectory() ?? false;
}

async function link(original: string, path: string, move: Move | undefined): Promise<void> {
  const target = move && isAbsolute(original) ? relocate(original, move) : original;
  const existing = statsOf(path);
  if (existing?.isSymbolicLink() && fs.readlinkSync(path) === target) return;
  if (existing) await removeTree(path);
  // Junctions need no privilege on Windows. Elsewhere the type is ignored.
  const isFile = process.platform === "win32" && statsOf(resolve(dirname(path), target))?.isFile();
  fs.symlinkSync(target, path, isFile ? "file" : "junction");
}

async function removeOthers(folder: string, kept: { has(name: string): boolean }): Promise<void> {
  for (const name of fs.readdirSync(folder)) if (!kept.has(name)) await removeTree(join(folder, name));
}
