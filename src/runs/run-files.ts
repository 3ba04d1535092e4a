import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../errors.ts";
import type { Result } from "../events/result.ts";

/** Where a run that may yet be resumed keeps its snapshots. The folder's name holds the version of their format. */
export function snapshotsOf(home: string, id: string): string {
  return join(home, "snapshots", `v1-${id}`);
}

/** What a run keeps beside the store. */
export class RunFiles {
  readonly #home: string;

  constructor(home: string) {
    this.#home = home;
  }

  /** For those who cannot use `conductor apply`: a host's model, and anyone whose run is not stored. */
  savePatch({ id, patch }: Pick<Result, "id" | "patch">): { path?: string; failure?: string } {
    if (!patch) return {};
    try {
      mkdirSync(dirname(this.#path(id)), { recursive: true, mode: 0o700 });
      writeFileSync(this.#path(id), patch, { mode: 0o600 });
      return { path: this.#path(id) };
    } catch (error) {
      return { failure: messageOf(error) };
    }
  }

  remove(id: string): void {
    rmSync(this.#path(id), { force: true });
    rmSync(snapshotsOf(this.#home, id), { recursive: true, force: true });
  }

  #path(id: string): string {
    return join(this.#home, "patches", `${id}.patch`);
  }
}
