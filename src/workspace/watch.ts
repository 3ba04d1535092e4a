import { chmodSync, lstatSync, readdirSync, rmSync, type Stats, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEPENDENCY_FOLDERS } from "../files/generated.ts";
import { REPOSITORY_FOLDERS } from "../files/ignore-rules.ts";
import { CACHE_FOLDERS } from "./kinds.ts";

const PASSED_OVER = new Set([...REPOSITORY_FOLDERS, ...CACHE_FOLDERS, ...DEPENDENCY_FOLDERS]);

/** No program can set a file's change time, so a file whose stamp is the same has not been written. */
export type Stamp = Pick<Stats, "ino" | "size" | "ctimeMs">;

/** Paths are from the watched folder, with forward slashes. */
export interface Written {
  /** New, or perhaps changed. */
  written: Map<string, Stamp>;
  gone: Map<string, Stamp>;
}

/**
 * Tells which files of a copy have been written. Git is not asked, since it would trust times that a command can set, and would open
 * pipes and repositories that a command has left there.
 */
export class Watch {
  readonly #folder: string;
  readonly #support: ReadonlySet<string>;
  readonly #clock: string;
  #stamps: Map<string, Stamp>;
  #since = 0;

  /** Folders among `support` are not looked into. `clock` is a file of ours on the same disk. */
  constructor(folder: string, support: ReadonlySet<string>, clock: string) {
    this.#folder = folder;
    this.#support = support;
    this.#clock = clock;
    this.#stamps = this.#look();
  }

  /** Takes the files of `support` as they are now. */
  noteSupport(): void {
    for (const [path, stamp] of this.#look()) if (this.#support.has(path)) this.#stamps.set(path, stamp);
  }

  /** Call before anything writes. A write in the same tick of the disk's clock as the one before would leave the same stamp. */
  begin(): void {
    writeFileSync(this.#clock, "now");
    this.#since = statSync(this.#clock).ctimeMs;
  }

  /** What has happened since it was last asked. */
  changes(): Written {
    const [before, now] = [this.#stamps, this.#look()];
    this.#stamps = now;
    const isWritten = ([path, { ino, ctimeMs }]: [string, Stamp]): boolean =>
      ino !== before.get(path)?.ino ||
      ctimeMs !== before.get(path)?.ctimeMs ||
      (ctimeMs >= this.#since && !this.#support.has(path));
    return {
      written: new Map([...now].filter(isWritten)),
      gone: new Map([...before].filter(([path]) => !now.has(path))),
    };
  }

  /** Follows no link. What a command has locked is opened again, so that it never looks deleted. */
  #look(): Map<string, Stamp> {
    const stamps = new Map<string, Stamp>();
    const visit = (file: string, path: string): void => {
      const stats = lstatSync(file, { throwIfNoEntry: false });
      if (!stats || (stats.isDirectory() && this.#support.has(path))) return;
      const needed = stats.isDirectory() ? 0o500 : 0o400;
      if (!stats.isSymbolicLink() && (stats.mode & needed) !== needed) chmodSync(file, stats.mode | needed);
      if (stats.isFile() || stats.isSymbolicLink())
        stamps.set(path, { ino: stats.ino, size: stats.size, ctimeMs: stats.ctimeMs });
      // Git and ripgrep would wait for ever on a pipe that is named like one of their files.
      else if (!stats.isDirectory() && /(^|\/)\.[^/]*$/.test(path)) rmSync(file, { force: true });
      for (const name of stats.isDirectory() ? readdirSync(file) : [])
        if (!PASSED_OVER.has(name)) visit(join(file, name), path ? `${path}/${name}` : name);
    };
    visit(this.#folder, "");
    return stamps;
  }
}
