import { tmpdir } from "node:os";
import { ConductorError, messageOf } from "../errors.ts";
import { type TemporaryFolder, temporaryFolder } from "../system/leftovers.ts";
import { type FileEdit, isSameState, readState, writeEdits } from "../edits/edits.ts";
import { ProjectCopy } from "./project-copy.ts";

/** One run's copies of a project. An attempt has a copy to itself, which is reset before the next gets it. */
export class CopyPool {
  readonly #home: string;
  readonly #idle: ProjectCopy[] = [];
  readonly #folders = new Map<ProjectCopy, TemporaryFolder>();

  constructor(home: string) {
    this.#home = home;
  }

  /** Calls `work` with a copy in which the edits are made. */
  async use<T>(
    project: string,
    edits: readonly FileEdit[],
    signal: AbortSignal,
    work: (copy: ProjectCopy) => Promise<T>,
  ): Promise<T> {
    let copy: ProjectCopy;
    try {
      copy = (await this.#reuse(edits, signal)) ?? (await this.#create(project, signal));
      writeEdits(copy.root, edits);
    } catch (cause) {
      signal.throwIfAborted();
      const message = `Cannot copy ${project} to ${tmpdir()}: ${messageOf(cause)}`;
      throw new ConductorError("unavailable", message, { cause });
    }
    return work(copy).finally(() => this.#idle.push(copy));
  }

  /** Call it when no attempt is running. */
  async close(): Promise<void> {
    this.#idle.length = 0;
    await Promise.all([...this.#folders.keys()].map((copy) => this.#discard(copy)));
  }

  async #reuse(edits: readonly FileEdit[], signal: AbortSignal): Promise<ProjectCopy | undefined> {
    const copy = this.#idle.pop();
    if (!copy) return undefined;
    try {
      await copy.reset(signal);
      // The user may have gone on working, and then the answer is for files that this copy does not have.
      if (edits.every(({ path, before }) => isSameState(before, readState(copy.root, path)))) return copy;
    } catch {
      // The last attempt may have broken its copy. A fault of the disk will show again in a new one.
    }
    await this.#discard(copy);
    return undefined;
  }

  async #create(project: string, signal: AbortSignal): Promise<ProjectCopy> {
    const folder = temporaryFolder(this.#home, "check");
    const copy = new ProjectCopy(project, folder.path);
    this.#folders.set(copy, folder);
    await copy.reset(signal);
    return copy;
  }

  async #discard(copy: ProjectCopy): Promise<void> {
    await this.#folders.get(copy)?.remove();
    this.#folders.delete(copy);
  }
}
