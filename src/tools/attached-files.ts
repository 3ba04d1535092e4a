import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { TextFile } from "../domain/task.ts";
import type { Workspace } from "../domain/workspace.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Environment } from "../system/environment.ts";
import { type TemporaryFolder, temporaryFolder } from "../system/leftovers.ts";

const NO_GRANTS = { network: false, ports: [], read: [], write: [], env: [] };

/** A run's attachments as files, for workers' commands. They are as models see them: as text, and with keys hidden. */
export class AttachedFiles {
  readonly #files: readonly TextFile[];
  readonly #home: string;
  #scratch: TemporaryFolder | undefined;
  #written: Promise<string> | undefined;

  constructor(files: readonly TextFile[], home: string) {
    this.#files = files;
    this.#home = home;
  }

  /** The folder that holds them. They are written when it is first asked for. */
  folder(): Promise<string> {
    return (this.#written ??= this.#write());
  }

  /** Runs commands in that folder, for one step of a run that has no project. */
  runner(findSandbox: () => Promise<Sandbox>, env: Environment): Workspace["exec"] {
    let own: Promise<string> | undefined;
    return async (command, options) => {
      const [folder, sandbox] = await Promise.all([this.folder(), findSandbox()]);
      const scratch = await (own ??= mkdtemp(`${folder}-step-`));
      const [temp, cache] = [join(scratch, "temp"), join(scratch, "cache")];
      for (const path of [temp, cache]) await mkdir(path, { recursive: true });
      const { release, ...confined } = await sandbox.confine(command, {
        cwd: folder,
        mounts: [{ source: folder, path: folder, mode: "read" }],
        originals: [],
        temp,
        cache,
        env,
        trustedCommands: [],
        grants: NO_GRANTS,
      });
      const { runInterleaved } = await import("../system/run-process.ts");
      return runInterleaved({
        ...options,
        ...confined,
        home: this.#home,
        endsDaemons: !sandbox.mounts,
      }).finally(release);
    };
  }

  /** Never rejects. */
  async close(): Promise<void> {
    await this.#written?.catch(() => {});
    await this.#scratch?.remove();
    this.#scratch = this.#written = undefined;
  }

  async #write(): Promise<string> {
    this.#scratch = temporaryFolder(this.#home, "files");
    const folder = join(this.#scratch.path, "attached");
    const taken = new Set<string>();
    for (const { path, text, firstLine } of this.#files) {
      // A file from outside the working folder is shown by its full path.
      const names = path.split("/").map((name) => (name === ".." ? "_" : name.replace(/[:\\]/g, "_")));
      let file = join(folder, ...names) + (firstLine ? `.from-line-${firstLine}` : "");
      if (taken.has(file)) file += `.${taken.size}`;
      taken.add(file);
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, text);
    }
    return folder;
  }
}
