import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../errors.ts";
import type { Result } from "../events/result.ts";

/** Patches as files, for those who cannot use `conductor apply`: a host's model, and anyone whose run is not stored. */
export class PatchFiles {
  readonly #folder: string;

  constructor(home: string) {
    this.#folder = join(home, "patches");
  }

  save({ id, patch }: Pick<Result, "id" | "patch">): { path?: string; failure?: string } {
    if (!patch) return {};
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(this.#path(id), patch, { mode: 0o600 });
      return { path: this.#path(id) };
    } catch (error) {
      return { failure: messageOf(error) };
    }
  }

  remove(id: string): void {
    rmSync(this.#path(id), { force: true });
  }

  #path(id: string): string {
    return join(this.#folder, `${id}.patch`);
  }
}
