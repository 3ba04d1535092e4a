import { realpathSync } from "node:fs";
import { join, posix, relative, sep } from "node:path";
import type { ExecOptions, Snapshot, Workspace } from "../domain/workspace.ts";
import type { Access, Confined, Sandbox } from "../sandbox/sandbox.ts";
import { bestEffort } from "../system/best-effort.ts";
import { type Executed, runInterleaved } from "../system/run-process.ts";
import type { FrozenProject } from "./frozen-project.ts";
import { isProgram } from "./kinds.ts";
import { type Move, relocate, relocateEnvironment } from "./relocate.ts";
import type { StepCopy } from "./step-copy.ts";
import type { SnapshotStore } from "./store.ts";
import { LARGEST_SOURCE } from "./survey.ts";

/** What the workspaces of one run share. */
export interface Shared {
  readonly root: string;
  readonly top: string;
  readonly home: string;
  readonly project: FrozenProject;
  readonly store: SnapshotStore;
  readonly sandbox: Sandbox | undefined;
  readonly excludesFile: string;
  base(): Promise<string>;
  /** Whether a command that made this new file, which is from the top, most likely left it by the way. */
  isOutput(path: string): boolean;
}

/** Lends a workspace its folders. */
export interface Lender {
  take(): Promise<StepCopy>;
  equip(copy: StepCopy): Promise<Omit<Access, "cwd"> & { move?: Move }>;
  giveBack(copy: StepCopy): void;
}

/** A copy that is in use. */
interface Loan {
  copy: StepCopy;
  access?: Awaited<ReturnType<Lender["equip"]>>;
  /** Who may have changed it since its last snapshot. */
  touchedBy?: "edit" | "command";
}

export class StepWorkspace implements Workspace {
  readonly project: string;
  readonly canRun: boolean;
  readonly leftOut = new Set<string>();
  readonly #shared: Shared;
  readonly #lender: Lender;
  /** The project's folder, from the top. */
  readonly #prefix: string;
  #snapshot: Snapshot;
  #loan: Loan | undefined;
  /** Settles when the last thing asked of it has ended. A cancelled tool is not awaited by its step. */
  #idle: Promise<unknown> = Promise.resolve();

  constructor(shared: Shared, lender: Lender, snapshot: Snapshot) {
    this.project = shared.root;
    this.canRun = shared.sandbox !== undefined;
    this.#shared = shared;
    this.#lender = lender;
    this.#prefix = relative(shared.top, shared.root).replaceAll(sep, "/");
    this.#snapshot = snapshot;
  }

  folderToRead(): Promise<string> {
    return this.#inTurn(async () =>
      this.#loan || this.#snapshot
        ? this.#folderOf(await this.#borrow())
        : this.#shared.project.copy.at(this.project),
    );
  }

  folderToWrite(): Promise<string> {
    return this.#inTurn(async () => {
      const loan = await this.#borrow();
      touch(loan, loan.touchedBy ?? "edit");
      return this.#folderOf(loan);
    });
  }

  whyNotKept(path: string): Promise<string | undefined> {
    return this.#shared.project.whyNotKept(posix.join(this.#prefix, path));
  }

  confine(command: readonly string[]): Promise<Confined> {
    return this.#inTurn(() => this.#confine(command));
  }

  exec(command: readonly string[], options: ExecOptions): Promise<Executed> {
    return this.#inTurn(async () => {
      const { release, ...confined } = await this.#confine(command);
      const { home, sandbox } = this.#shared;
      // A daemon that stayed could write to the copy while it is read. A sandbox with namespaces ends them itself.
      const endsDaemons = !sandbox?.mounts;
      const result = await runInterleaved({ ...options, ...confined, home, endsDaemons }).finally(release);
      const back = new Map([...(this.#loan?.access?.move ?? [])].map(([original, copy]) => [copy, original]));
      return back.size > 0 ? { ...result, transcript: relocate(result.transcript, back) } : result;
    });
  }

  snapshot(): Promise<Snapshot> {
    return this.#inTurn(async () => {
      const loan = this.#loan;
      if (!loan?.touchedBy) return this.#snapshot;
      const { store, excludesFile } = this.#shared;
      const { copy } = loan;
      const { changed, added } = copy.mayHaveChanged()
        ? await store.changesIn(copy.tree, this.#prefix, excludesFile)
        : { changed: [], added: [] };
      const isHeld = (path: string): boolean => copy.holds(path, LARGEST_SOURCE);
      const present = changed.filter(isHeld);
      for (const path of added) {
        if (!this.leftOut.has(path) && isHeld(path) && (await this.#isKept(path, loan))) present.push(path);
        else this.leftOut.add(path);
      }
      // A file that has outgrown the limit keeps its last state, and must not look deleted.
      const gone = changed.filter((path) => !copy.holds(path, Infinity));
      if (present.length + gone.length > 0)
        this.#snapshot = await store.commit(
          copy.tree,
          this.#snapshot ?? (await this.#shared.base()),
          present,
          gone,
        );
      loan.touchedBy = undefined;
      return this.#snapshot;
    });
  }

  restore(snapshot: Snapshot): Promise<void> {
    return this.#inTurn(async () => {
      if (snapshot === this.#snapshot && !this.#loan?.touchedBy) return;
      this.#giveBack();
      this.#snapshot = snapshot;
    });
  }

  async close(): Promise<void> {
    await this.#inTurn(async () => this.#giveBack());
    // A tool that was cancelled halfway may ask for more.
    this.#inTurn = () => Promise.reject(new Error("The workspace is closed."));
  }

  #inTurn = <T>(work: () => Promise<T>): Promise<T> => {
    const done = this.#idle.then(work);
    this.#idle = done.catch(() => {});
    return done;
  };

  async #borrow(): Promise<Loan> {
    if (this.#loan) return this.#loan;
    const copy = await this.#lender.take();
    if (this.#snapshot) await this.#shared.store.checkOut(this.#snapshot, copy.tree);
    return (this.#loan = { copy });
  }

  #giveBack(): void {
    if (this.#loan) this.#lender.giveBack(this.#loan.copy);
    this.#loan = undefined;
    this.leftOut.clear();
  }

  /** Files are read and written there with our own rights, so it must not have become a link. */
  #folderOf({ copy }: Loan): string {
    const folder = copy.copy.at(this.project);
    if (bestEffort(() => realpathSync(folder)) === folder) return folder;
    throw new Error("The project's folder has been removed from this copy, or replaced.");
  }

  async #confine(command: readonly string[]): Promise<Confined> {
    const { sandbox } = this.#shared;
    if (!sandbox) throw new Error("There is no sandbox in which to run a command.");
    const loan = await this.#borrow();
    const folder = this.#folderOf(loan);
    const { move, ...access } = (loan.access ??= await this.#lender.equip(loan.copy));
    touch(loan, "command");
    if (!move) return sandbox.confine(command, { ...access, cwd: this.project });
    const moved = command.map((part) => relocate(part, move));
    return sandbox.confine(moved, { ...access, cwd: folder, env: relocateEnvironment(access.env, move) });
  }

  async #isKept(path: string, { copy, touchedBy }: Loan): Promise<boolean> {
    const isOutput =
      touchedBy === "command" && (this.#shared.isOutput(path) || isProgram(join(copy.tree.folder, path)));
    return !isOutput && (await this.#shared.project.whyNotKept(path)) === undefined;
  }
}

function touch(loan: Loan, by: Loan["touchedBy"]): void {
  if (!loan.touchedBy) loan.copy.markTime();
  loan.touchedBy = by;
}
