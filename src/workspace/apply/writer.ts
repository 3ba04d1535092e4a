import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { messageOf } from "../../errors.ts";
import { bestEffort } from "../../system/best-effort.ts";
import { isRunning, startOf, thisMachine } from "../../system/processes.ts";
import { parseJsonAs } from "../../text/json.ts";
import { writeDrafts } from "./drafts.ts";
import { type Change, changedSince } from "./entries.ts";
import {
  holds,
  isReachedByNoLink,
  makeSwap,
  removeAsides,
  removeEmptiedFolders,
  type Swap,
  swapShape,
  swapsFor,
  undoSwap,
} from "./swaps.ts";

const journalShape = z.object({
  owner: z.object({ machine: z.string(), pid: z.int(), start: z.string().optional() }),
  swaps: z.array(swapShape),
});

/** A failure after which some files are changed, as those that went before it could not be put back. */
export class HalfWritten extends Error {}

/**
 * Makes all of some changes to a project, or none. A journal in the home folder, where no project can forge one, lets the
 * next process clear up after a kill. It is synchronous, so that no signal handler runs halfway.
 */
export class ProjectWriter {
  readonly #root: string;
  readonly #journal: string;
  /** Exists while some swaps may be made and others not. */
  readonly #swapping: string;
  /** Takes its place when all are made. */
  readonly #made: string;

  constructor(root: string, home: string) {
    const name = join(home, "applying", createHash("sha256").update(root).digest("hex").slice(0, 16));
    this.#root = root;
    [this.#journal, this.#swapping, this.#made] = [`${name}.json`, `${name}.swapping`, `${name}.made`];
  }

  /** Clears up after a writer that was killed. Its changes stay if it had made them all, and are otherwise taken back. */
  recover(): "kept" | "undone" | undefined {
    if (!fs.existsSync(this.#journal)) return undefined;
    // A journal that was cut short has no drafts yet.
    const { owner, swaps = [] } = parseJsonAs(journalShape, fs.readFileSync(this.#journal, "utf8")) ?? {};
    if (owner?.machine === thisMachine() && owner.pid !== process.pid && isRunning(owner.pid, owner.start))
      throw new Error(`Process ${owner.pid} is applying a patch there. Try again when it has ended.`);
    const outcome = fs.existsSync(this.#made) ? "kept" : fs.existsSync(this.#swapping) ? "undone" : undefined;
    this.#settle(swaps);
    return outcome;
  }

  write(changes: readonly Change[]): void {
    const root = this.#root;
    const swaps = swapsFor(root, changes, randomUUID().slice(-12));
    const byPath = new Map(changes.map((change) => [change.path, change]));
    this.#requireUnchanged(swaps);
    this.#begin(swaps);
    try {
      for (const swap of swaps) writeDrafts(root, swap, byPath);
      this.#requireUnchanged(swaps);
      fs.writeFileSync(this.#swapping, "", { flush: true });
      for (const swap of swaps) makeSwap(root, swap);
      fs.renameSync(this.#swapping, this.#made);
    } catch (error) {
      try {
        this.#settle(swaps);
      } catch (cause) {
        if (fs.existsSync(this.#swapping)) throw new HalfWritten(messageOf(error), { cause });
      }
      throw error;
    }
    // The changes are made. What will not go now is left to the next writer.
    bestEffort(() => this.#settle(swaps));
  }

  #requireUnchanged(swaps: readonly Swap[]): void {
    const changed = swaps.filter(
      (swap) => !isReachedByNoLink(this.#root, swap) || !holds(this.#root, swap.path, swap.before),
    );
    if (changed.length > 0) throw changedSince(changed.map(({ path }) => path));
  }

  /** The journal is also the lock. */
  #begin(swaps: readonly Swap[]): void {
    const owner = { machine: thisMachine(), pid: process.pid, start: startOf(process.pid) };
    fs.mkdirSync(dirname(this.#journal), { recursive: true, mode: 0o700 });
    if (fs.existsSync(this.#journal)) throw new Error("Another patch is being applied there. Try again.");
    const file = fs.openSync(this.#journal, "wx", 0o600);
    try {
      fs.writeFileSync(file, JSON.stringify({ owner, swaps }), { flush: true });
    } catch (error) {
      fs.rmSync(this.#journal);
      throw error;
    } finally {
      fs.closeSync(file);
    }
  }

  /** Each step can be taken again, so this too may be killed. */
  #settle(swaps: readonly Swap[]): void {
    const root = this.#root;
    const reachable = swaps.filter((swap) => isReachedByNoLink(root, swap));
    if (fs.existsSync(this.#swapping)) {
      for (const swap of reachable.toReversed()) undoSwap(root, swap);
      fs.rmSync(this.#swapping);
    }
    for (const swap of reachable) removeAsides(root, swap);
    if (fs.existsSync(this.#made)) {
      for (const swap of swaps) removeEmptiedFolders(root, swap);
      fs.rmSync(this.#made);
    }
    fs.rmSync(this.#journal);
  }
}
