import { isUtf8 } from "node:buffer";
import { lstatSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join, posix, relative } from "node:path";
import type { ExecOptions, Scene, Snapshot, Workspace } from "../domain/workspace.ts";
import { ProjectFiles } from "../files/project-files.ts";
import { TEMP, upperOf } from "../sandbox/layout.ts";
import type { Access, Confined, Sandbox } from "../sandbox/sandbox.ts";
import { bestEffort } from "../system/best-effort.ts";
import { pathFrom } from "../system/inside.ts";
import { type Executed, runInterleaved } from "../system/run-process.ts";
import { HIDDEN } from "../text/restore-secrets.ts";
import type { Secrets } from "../text/secrets.ts";
import type { FrozenProject } from "./frozen-project.ts";
import { isGeneratedFile, isProgram } from "./kinds.ts";
import { type Move, relocate, relocateEnvironment } from "./relocate.ts";
import type { StepCopy } from "./step-copy.ts";
import type { SnapshotStore } from "./store.ts";
import { LARGEST_SOURCE } from "./survey.ts";
import type { Watch } from "./watch.ts";

const OUTPUT_FOLDER = /^(build|dist|target|coverage)[/\\]/;

/** A command has left its copy unusable. That costs its step, and no other. */
export class BrokenCopy extends Error {}

/** What the workspaces of one run share. */
export interface Shared {
  readonly root: string;
  readonly top: string;
  readonly home: string;
  readonly project: FrozenProject;
  readonly store: SnapshotStore;
  readonly sandbox: Sandbox | undefined;
  readonly secrets: Secrets;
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
  watch: Watch;
  /** The files that its snapshot holds. */
  kept: Set<string>;
  access?: Awaited<ReturnType<Lender["equip"]>>;
  /** Who may have changed it since its last snapshot. */
  touchedBy?: "edit" | "command";
}

export class StepWorkspace implements Workspace {
  readonly project: string;
  readonly canRun: boolean;
  readonly leftOut = new Map<string, boolean>();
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
    this.#prefix = pathFrom(shared.top, shared.root);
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

  exec(command: readonly string[], { prepare, ...options }: ExecOptions): Promise<Executed> {
    return this.#inTurn(async () => {
      const { release, ...confined } = await this.#confine(command);
      const { home, sandbox } = this.#shared;
      // A daemon that stayed could write to the copy while it is read. A sandbox with namespaces ends them itself.
      const endsDaemons = !sandbox?.mounts;
      const run = async (): Promise<Executed> => {
        const env = { ...confined.env, ...prepare?.(this.#sceneOf(confined)) };
        return runInterleaved({ ...options, ...confined, env, home, endsDaemons });
      };
      const result = await run().finally(release);
      const back = new Map([...(this.#loan?.access?.move ?? [])].map(([original, copy]) => [copy, original]));
      return back.size > 0 ? { ...result, transcript: relocate(result.transcript, back) } : result;
    });
  }

  snapshot(): Promise<Snapshot> {
    return this.#inTurn(async () => {
      const loan = this.#loan;
      if (!loan?.touchedBy) return this.#snapshot;
      const { present, gone } = await this.#sorted(loan);
      if (present.length + gone.length > 0) {
        const base = await this.#shared.base();
        const snapshot = await this.#shared.store.commit(
          loan.copy.tree,
          this.#snapshot ?? base,
          present,
          gone,
        );
        if (snapshot !== base) this.#snapshot = snapshot;
      }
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
    const { store, project } = this.#shared;
    if (this.#snapshot) await store.checkOut(this.#snapshot, copy.tree);
    // Git removes a folder with its last file.
    mkdirSync(copy.copy.at(this.project), { recursive: true });
    const kept = new Set(this.#snapshot ? await store.pathsIn(this.#snapshot) : project.sources);
    return (this.#loan = { copy, kept, watch: copy.watch() });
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
    throw new BrokenCopy("The project's folder has been removed from this copy, or replaced.");
  }

  async #confine(command: readonly string[]): Promise<Confined> {
    const { sandbox } = this.#shared;
    if (!sandbox) throw new Error("There is no sandbox in which to run a command.");
    const loan = await this.#borrow();
    const folder = this.#folderOf(loan);
    if (!loan.access) {
      loan.access = await this.#lender.equip(loan.copy);
      loan.watch.noteSupport();
    }
    const { move, ...access } = loan.access;
    touch(loan, "command");
    if (!move) return sandbox.confine(command, { ...access, cwd: this.project });
    const moved = command.map((part) => relocate(part, move));
    return sandbox.confine(moved, { ...access, cwd: folder, env: relocateEnvironment(access.env, move) });
  }

  #sceneOf({ env, cwd }: Pick<Confined, "env" | "cwd">): Scene {
    const { temp, mounts, move } = (this.#loan as Required<Loan>).access;
    return {
      env,
      cwd: move ? cwd : this.project,
      temp: { source: temp, path: move ? temp : TEMP },
      outputs: mounts
        .filter(({ mode }) => mode !== "read")
        .map((mount) => ({
          source: mount.mode === "overlay" ? upperOf(mount) : mount.source,
          path: mount.path,
        })),
    };
  }

  /** Which of the files that were written belong in the next snapshot. The others are added to `leftOut`. */
  async #sorted(loan: Loan): Promise<{ present: string[]; gone: string[] }> {
    const { copy, watch, kept, touchedBy } = loan;
    const { project, secrets } = this.#shared;
    const { written, gone } = watch.changes();
    const inCopy = new ProjectFiles(this.#folderOf(loan));
    const moved = new Set([...gone].filter(([path]) => kept.has(path)).map(([, { ino }]) => ino));
    const present: string[] = [];
    for (const [path, { ino, size }] of written) {
      const file = join(copy.tree.folder, path);
      // What a worker edits or moves is meant. What else a command makes may be only its output.
      const isMeant = async (): Promise<boolean> =>
        touchedBy === "edit" ||
        moved.has(ino) ||
        !(this.#shared.isOutput(path) || isProgram(file) || (await inCopy.whyHidden(file)));
      const isKept =
        size <= LARGEST_SOURCE &&
        (kept.has(path) || (!(await project.whyNotKept(path)) && (await isMeant())));
      if (!isKept) {
        const isSupport = project.support.some((each) => each.path === join(this.#shared.top, path));
        const isNamedLikeOutput =
          OUTPUT_FOLDER.test(relative(this.#prefix, path)) && !(await inCopy.whyHidden(file));
        this.leftOut.set(
          path,
          size > LARGEST_SOURCE || (isSupport && !isGeneratedFile(file)) || isNamedLikeOutput,
        );
        continue;
      }
      this.leftOut.delete(path);
      if (touchedBy === "command" && project.sources.has(path))
        await restoreKeys(file, join(project.tree.folder, path), secrets);
      kept.add(path);
      present.push(path);
    }
    for (const path of gone.keys()) this.leftOut.delete(path);
    return { present, gone: [...gone.keys()].filter((path) => kept.delete(path)) };
  }
}

function touch(loan: Loan, by: Loan["touchedBy"]): void {
  if (!loan.touchedBy) loan.watch.begin();
  loan.touchedBy = by;
}

/** A model that rewrites a file through the shell writes it as it saw it. What cannot be put back keeps the step from having a patch. */
async function restoreKeys(file: string, original: string, secrets: Secrets): Promise<void> {
  if (![file, original].every((path) => lstatSync(path).isFile())) return;
  const bytes = readFileSync(file);
  if (!bytes.includes(HIDDEN) || !isUtf8(bytes)) return;
  const before = readFileSync(original, "utf8");
  await secrets.learn(before);
  bestEffort(() => writeFileSync(file, secrets.restore(secrets.hide(bytes.toString()), before)));
}
