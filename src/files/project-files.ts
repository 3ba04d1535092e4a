import { realpath, stat } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve } from "node:path";
import { isInside, pathFrom } from "../system/inside.ts";
import { SECRET_NAME } from "./content.ts";
import { enter, type IgnoreRules, rulesFor, whyPassedOver } from "./ignore-rules.ts";
import { SPECIAL_FILE } from "./read-file.ts";
import { hasSecretName } from "../system/secret-names.ts";

type Lookup = { real: string; isFolder: boolean } | { reason: string };

export const NOT_FOUND = "there is no such file in the project, or it is a link that leads out of it";

/**
 * Decides which of a project's files may be read, for someone who is not their owner and names them one by one.
 * It remembers the ignore rules that it has read, so make one for each request.
 */
export class ProjectFiles {
  readonly root: string;
  readonly #alias: string;
  readonly #folders = new Map<string, Promise<IgnoreRules | string>>();

  /** `root` is a real path. An absolute path may also name it as `alias`. */
  constructor(root: string, alias = root) {
    this.root = root;
    this.#alias = alias;
  }

  /** Follows links, and holds both the name and what it leads to to the rules. */
  async find(named: string): Promise<Lookup> {
    const path = this.#resolve(named);
    if (!isInside(this.root, path)) return { reason: "it is outside the project" };
    const real = await realpath(path).catch(() => undefined);
    // One answer for both, so that nobody learns through a link what exists outside.
    if (real === undefined || !isInside(this.root, real)) return { reason: NOT_FOUND };
    const stats = await stat(real);
    const isFolder = stats.isDirectory();
    if (!isFolder && !stats.isFile()) return { reason: SPECIAL_FILE.reason };
    const reason = (await this.whyHidden(real, isFolder)) ?? (await this.whyHidden(path, isFolder));
    return reason === undefined ? { real, isFolder } : { reason };
  }

  /** Judges a path in the project by its name alone. It need not exist. */
  async whyHidden(named: string, isFolder = false): Promise<string | undefined> {
    const path = this.#resolve(named);
    if (path === this.root) return undefined;
    const rules = await this.#rulesIn(dirname(path));
    if (typeof rules === "string") return rules;
    return !isFolder && hasSecretName(path) ? SECRET_NAME.reason : whyPassedOver(rules, path, isFolder);
  }

  /** Relative to the root, with forward slashes. */
  shown(path: string): string {
    return pathFrom(this.root, this.#resolve(path));
  }

  #resolve(named: string): string {
    const isAliased = isAbsolute(named) && !isInside(this.root, named) && isInside(this.#alias, named);
    return resolve(this.root, isAliased ? relative(this.#alias, named) : named);
  }

  /** The rules that hold in a folder, or why the folder itself is hidden. */
  #rulesIn(folder: string): Promise<IgnoreRules | string> {
    let rules = this.#folders.get(folder);
    if (!rules) {
      rules =
        folder === this.root
          ? rulesFor(folder, [folder])
          : this.#rulesIn(dirname(folder)).then(async (outer) =>
              typeof outer === "string"
                ? outer
                : (whyPassedOver(outer, folder, true) ?? enter(outer, folder)),
            );
      this.#folders.set(folder, rules);
    }
    return rules;
  }
}
