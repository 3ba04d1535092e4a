import { copyFileSync, lstatSync, mkdirSync, statSync, utimesSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Access, Mount, Sandbox } from "../sandbox/sandbox.ts";
import type { Environment } from "../system/environment.ts";
import { isInside, pathFrom } from "../system/inside.ts";
import { removeTree } from "../system/remove-tree.ts";
import { Copy } from "./copy.ts";
import type { FrozenProject } from "./frozen-project.ts";
import { isToolCache } from "./kinds.ts";
import { siteCustomization } from "./python-imports.ts";
import type { Move } from "./relocate.ts";
import { GIT_ATTRIBUTES, GIT_CONFIG, type WorkTree, writeFiles } from "./store.ts";
import type { Placed } from "./support.ts";
import { Watch } from "./watch.ts";

/** What git shows in a copy: one commit, which holds the sources and nothing else. */
export interface History {
  objects: string;
  base: string;
  tag?: { name: string; id: string };
}

/** The folders behind a workspace. When its step has ended they are reset for another. */
export class StepCopy {
  readonly copy: Copy;
  readonly tree: WorkTree;
  readonly #project: FrozenProject;
  readonly #top: string;
  /** Holds what commands leave beside the project's files. */
  readonly #private: string;

  constructor(project: FrozenProject, top: string, folder: string) {
    this.#project = project;
    this.#top = top;
    this.copy = new Copy(join(folder, "files"));
    this.tree = { folder: this.copy.at(top), index: join(folder, "index") };
    this.#private = join(folder, "own");
    mkdirSync(folder, 0o700);
  }

  /** To the base's sources. */
  async reset(signal: AbortSignal): Promise<void> {
    await removeTree(this.#private);
    await this.copy.reset(this.#project.listing, signal);
    this.#copyIndex(this.tree.index);
  }

  /** Adds what commands need, and says what they may touch. */
  async equip(
    support: readonly Placed[],
    history: History,
    sandbox: Sandbox,
    { env, grants, signal }: Pick<Access, "env" | "grants"> & { signal: AbortSignal },
  ): Promise<Pick<Access, "mounts" | "temp" | "env"> & { move?: Move }> {
    const { copy } = this;
    const { regions } = this.#project;
    const move = sandbox.mounts ? undefined : new Map(regions.map((region) => [region, copy.at(region)]));
    await copy.fill(support, signal, move);
    if (move) await this.#linkTo([...grants.read, ...grants.write], signal);
    this.#writeHistory(history);
    const hook = this.#writePythonHook(move);
    writeFiles(this.#private, { empty: "" });
    const folder = (name: string): string => {
      mkdirSync(join(this.#private, name), 0o700);
      return join(this.#private, name);
    };
    folder("nothing");
    const mounts: Mount[] = [
      { mode: "read", source: history.objects, path: history.objects },
      ...(hook ? [{ mode: "read", source: hook, path: hook } as const] : []),
      ...regions.map(
        (region): Mount => ({ mode: "write", source: copy.at(region), path: move?.get(region) ?? region }),
      ),
      ...support.flatMap(({ path, overlay }, index): Mount[] => {
        if (!overlay) return [];
        const covers = overlay.covered.map(
          ({ path: covered, isFolder }, at): Mount =>
            isFolder && isToolCache(covered)
              ? { mode: "write", source: folder(`${index}-${at}`), path: covered }
              : { mode: "read", source: join(this.#private, isFolder ? "nothing" : "empty"), path: covered },
        );
        return [{ mode: "overlay", source: overlay.source, path, changes: folder(String(index)) }, ...covers];
      }),
    ];
    return {
      mounts: mounts.filter(({ source }) => lstatSync(source, { throwIfNoEntry: false })),
      temp: folder("tmp"),
      env: environmentWith(env, hook),
      move,
    };
  }

  /** Of the files under the repository's top, from now on. */
  watch(): Watch {
    const support = this.#project.support.map(({ path }) => pathFrom(this.#top, path));
    return new Watch(this.tree.folder, new Set(support), `${this.tree.index}.time`);
  }

  /** So that a relative way out of the copy, such as `../data`, still leads to what is granted. */
  async #linkTo(granted: readonly string[], signal: AbortSignal): Promise<void> {
    const links = granted
      .filter(
        (path) => !this.#project.regions.some((region) => isInside(region, path) || isInside(path, region)),
      )
      .map((path) => ({ path, entry: { kind: "link", target: path } as const }));
    await this.copy.fill(links, signal);
  }

  /** The folder for PYTHONPATH, if an editable install could lead past the copy: to the original, or to the main checkout. */
  #writePythonHook(move: Move | undefined): string | undefined {
    const { main, sources } = this.#project;
    const redirects = new Map(move);
    if (main) redirects.set(main, move ? this.tree.folder : this.#top);
    if (redirects.size === 0 || ![...sources].some((name) => name.endsWith(".py"))) return undefined;
    const folder = join(this.#private, "python");
    writeFiles(folder, { "sitecustomize.py": siteCustomization(redirects) });
    return folder;
  }

  #writeHistory({ objects, base, tag }: History): void {
    const data = join(this.tree.folder, ".git");
    writeFiles(data, {
      HEAD: "ref: refs/heads/main\n",
      config: `${GIT_CONFIG}[user]\nname = conductor\nemail = conductor@localhost\n`,
      "info/attributes": GIT_ATTRIBUTES,
      "info/exclude": this.#project.excludes,
      "objects/info/alternates": `${objects}\n`,
      "refs/heads/main": `${base}\n`,
      ...(tag && { [`refs/tags/${tag.name}`]: `${tag.id}\n` }),
    });
    this.#copyIndex(join(data, "index"));
  }

  /** Git rereads each file that is no older than its index, so the index keeps its time. */
  #copyIndex(path: string): void {
    const { index } = this.#project.tree;
    const { atime, mtime } = statSync(index);
    copyFileSync(index, path);
    utimesSync(path, atime, mtime);
  }
}

function environmentWith(env: Environment, pythonHook: string | undefined): Environment {
  // Cargo goes by file times, so in a folder that copies shared it would take one patch's build for another's.
  const { CARGO_TARGET_DIR: _shared, ...kept } = env;
  return pythonHook
    ? { ...kept, PYTHONPATH: [pythonHook, env.PYTHONPATH].filter(Boolean).join(delimiter) }
    : kept;
}
