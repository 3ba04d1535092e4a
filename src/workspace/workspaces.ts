import { createHash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, posix } from "node:path";
import type { WorkspaceSpec } from "../domain/spec.ts";
import type { Snapshot, StartingFiles, Workspace } from "../domain/workspace.ts";
import { ConductorError, messageOf } from "../errors.ts";
import { patchSections } from "../files/git-patch.ts";
import type { Grants, Sandbox } from "../sandbox/sandbox.ts";
import type { Environment } from "../system/environment.ts";
import { pathFrom } from "../system/inside.ts";
import { type TemporaryFolder, temporaryFolder } from "../system/leftovers.ts";
import { removeTree } from "../system/remove-tree.ts";
import { HIDDEN } from "../text/restore-secrets.ts";
import type { Secrets } from "../text/secrets.ts";
import { type FrozenProject, freeze } from "./frozen-project.ts";
import { onStage } from "./stage.ts";
import { type History, StepCopy } from "./step-copy.ts";
import { type Lender, type Shared, StepWorkspace } from "./step-workspace.ts";
import { type Mixture, SnapshotStore } from "./store.ts";
import { type Placed, place } from "./support.ts";

/** The start of a conflict's mark, as a line that a patch adds. */
const CONFLICT_MARK = /^\+(?:<{7,}|>{7,}) step-[\d.]+[-+]/m;

const CONFLICT_NOTE = "MERGE_CONFLICTS.txt";

export interface WorkspaceSettings {
  spec: WorkspaceSpec;
  home: string;
  env: Environment;
  secrets: Secrets;
  grants: Grants;
  /** Undefined where there is none. */
  sandbox: Sandbox | undefined;
  /** The user's own commands. */
  trustedCommands: readonly (readonly string[])[];
  /** Where the snapshots outlive this process. Without it they do not. */
  keepIn?: string;
  signal: AbortSignal;
}

/** How a snapshot differs from the project as the run found it. Paths are from the repository's top. */
export interface Changes {
  paths: string[];
  /** With keys hidden. Absent when nothing has changed, or as `whyNoPatch` says. */
  patch?: string;
  whyNoPatch?: string;
  /** The files that still hold the marks of a conflict. */
  conflicts: string[];
}

/** A run's snapshots of one project, and the copies in which its steps and checks work. */
export class Workspaces implements Shared {
  readonly settings: WorkspaceSettings;
  readonly root: string;
  readonly top: string;
  readonly home: string;
  readonly sandbox: Sandbox | undefined;
  readonly project: FrozenProject;
  readonly store: SnapshotStore;
  readonly secrets: Secrets;
  readonly #scratch: TemporaryFolder;
  readonly #open = new Set<Workspace>();
  readonly #lenders = { step: this.#lender(false), check: this.#lender(true) };
  readonly #outputs: Set<string>;
  #base: Promise<string> | undefined;
  #equipment: Promise<[Placed[], History]> | undefined;

  private constructor(
    settings: WorkspaceSettings,
    project: FrozenProject,
    store: SnapshotStore,
    scratch: TemporaryFolder,
  ) {
    this.settings = settings;
    ({ root: this.root, top: this.top } = settings.spec);
    ({ home: this.home, sandbox: this.sandbox, secrets: this.secrets } = settings);
    this.project = project;
    this.store = store;
    this.#scratch = scratch;
    this.#outputs = new Set(
      existsSync(this.#outputsFile) ? readFileSync(this.#outputsFile, "utf8").split("\0") : [],
    );
  }

  /** Fixes the project's files as they are now. */
  static async of(given: WorkspaceSettings): Promise<Workspaces> {
    const settings = { ...given, ...onStage(given) };
    const { home, spec, keepIn, signal } = settings;
    const scratch = temporaryFolder(home, "work");
    const store = new SnapshotStore(keepIn ?? join(scratch.path, "store"));
    const ours = existsSync(home) ? realpathSync(home) : home;
    const isOurs = (path: string): boolean =>
      path === ours ||
      spec.stage?.concealed.includes(path) ||
      (dirname(path) === dirname(scratch.path) && /^conductor-\w+-\w{12}$/.test(basename(path)));
    try {
      const project = await freeze({ ...settings, store, scratch: scratch.path, isOurs });
      return new Workspaces(settings, project, store, scratch);
    } catch (error) {
      await scratch.remove();
      signal.throwIfAborted();
      throw error instanceof ConductorError ? error : cannotCopy(spec.root, error);
    }
  }

  /** The snapshot of the project as the run found it. It is taken only when something is about to change. */
  base(): Promise<string> {
    const { store, project } = this;
    return (this.#base ??= Promise.resolve(store.base ?? store.takeBase(project.tree, [...project.sources])));
  }

  /** A check's copy also holds the tests that the user has kept from the models. */
  open(snapshot: Snapshot, purpose: "step" | "check" = "step"): Workspace {
    const workspace = new StepWorkspace(this, this.#lenders[purpose], snapshot);
    this.#open.add(workspace);
    return workspace;
  }

  /** The files of several steps together. It calls no model, and marks what clashes in the files themselves. */
  async merge(steps: readonly { path: string; snapshot: Snapshot }[]): Promise<StartingFiles> {
    const parts = new Map(
      steps
        .toReversed()
        .flatMap(({ path, snapshot }) => (snapshot ? [[snapshot, `step-${path}`] as const] : []))
        .toReversed(),
    );
    const [only] = parts.keys();
    const merged =
      parts.size > 1 ? await this.store.merge(parts) : { snapshot: only, conflicts: [], messages: [] };
    const marked = (await this.changesIn(merged.snapshot)).conflicts;
    const shown = (paths: readonly string[]): string[] => paths.map((path) => this.shown(path));
    if (!merged.snapshot || merged.conflicts.every((path) => marked.includes(path)))
      return { snapshot: merged.snapshot, conflicts: shown(marked) };

    // Some conflicts, such as a deletion against a change, have no place for marks. A note holds them, until a step removes it.
    const note = pathFrom(this.top, join(this.root, CONFLICT_NOTE));
    const labels = [...parts.values()].join("+");
    const text = `<<<<<<< ${labels}+\n${merged.messages.map((message) => message.trim()).join("\n")}\nPut each of these files right, and then delete this one.\n`;
    return {
      snapshot: await this.store.mix(merged.snapshot, { texts: [[note, text]] }),
      conflicts: shown([...marked, note]),
    };
  }

  /** `parent` with some files from another snapshot, or with new text. */
  async mix(parent: Snapshot, mixture: Mixture): Promise<Snapshot> {
    const base = await this.base();
    const mixed = await this.store.mix(parent ?? base, { ...mixture, from: mixture.from ?? base });
    return (await this.store.changedPaths(base, mixed)).length > 0 ? mixed : undefined;
  }

  /**
   * The project with a patch in Git's format, less its changes to files that no snapshot holds.
   * Rejects with a `DiffError` if it does not fit exactly.
   */
  async patched(patch: string): Promise<Snapshot> {
    const { support, hidden } = this.project;
    const unkept = [...support, ...hidden].map(({ path }) => pathFrom(this.top, path));
    const base = await this.base();
    const snapshot = await this.store.apply(base, patch, unkept);
    return (await this.store.changedPaths(base, snapshot)).length > 0 ? snapshot : undefined;
  }

  async changesIn(snapshot: Snapshot): Promise<Changes> {
    if (!snapshot) return { paths: [], conflicts: [] };
    const { store, settings } = this;
    const base = await this.base();
    const [paths, patch] = await Promise.all([
      store.changedPaths(base, snapshot),
      store.patch(base, snapshot),
    ]);
    const without = (whyNoPatch: string, conflicts: string[] = []): Changes => ({
      paths,
      conflicts,
      whyNoPatch,
    });
    if (patch === undefined) return without("The change is over 16 MiB. Remove what was generated.");
    const marked = patchSections(patch).filter((section) => CONFLICT_MARK.test(section));
    const conflicts = paths.filter((path) => marked.some((section) => section.includes(`+++ b/${path}`)));
    const where = conflicts.map((path) => this.shown(path)).join(", ") || "the files";
    if (marked.length > 0)
      return without(`The marks of a conflict between steps are still in ${where}.`, conflicts);

    const { secrets } = settings;
    const encoded = await store.encodedIn(patch, base, snapshot);
    await secrets.learn(patch + encoded);
    const losesKey = (section: string): boolean => {
      const [removed = "", added = ""] = [/^-.*/gm, /^\+.*/gm].map((lines) =>
        section.match(lines)?.join("\n"),
      );
      return added.split(HIDDEN).length > removed.split(HIDDEN).length && secrets.hide(removed) !== removed;
    };
    if (patchSections(patch).some(losesKey))
      return without(
        `It writes "${HIDDEN}" over a real key. Restore that file with git checkout, and change it with an edit tool.`,
      );
    if (secrets.hide(encoded) !== encoded)
      return without(
        "It changes a file that holds a key and is not UTF-8 text, where the key cannot be hidden. Leave that file as it was.",
      );
    return { paths, conflicts, patch: secrets.hide(patch) || undefined };
  }

  /** A path from the repository's top, as one from the project's folder. */
  shown(path: string): string {
    return posix.relative(
      posix.join("/", this.root.slice(this.top.length).replaceAll("\\", "/")),
      `/${path}`,
    );
  }

  isOutput(path: string): boolean {
    return this.#outputs.has(path) || this.project.isLikeOutput(path);
  }

  /** What the check adds to the unchanged project is its output, and so no part of a patch when a worker runs it. */
  async noteOutputOf(baseline: Workspace): Promise<void> {
    const snapshot = await baseline.snapshot();
    const paths = snapshot ? await this.store.changedPaths(await this.base(), snapshot) : [];
    const added = paths.filter((path) => !this.project.sources.has(path));
    for (const path of added) this.#outputs.add(path);
    appendFileSync(this.#outputsFile, added.map((path) => `${path}\0`).join(""));
  }

  /** Removes the copies and, unless the run may be resumed, the snapshots. Never rejects. */
  async close(keepSnapshots: boolean): Promise<void> {
    await Promise.allSettled([
      ...[...this.#open].map((workspace) => workspace.close()),
      this.#base,
      this.#equipment,
    ]);
    await this.#scratch.remove();
    if (!keepSnapshots) await removeTree(this.store.folder).catch(() => {});
  }

  get #outputsFile(): string {
    return join(this.store.folder, "outputs");
  }

  /** Keeps the copies that are not in use, since to reset one is quicker than to make one. */
  #lender(isForChecks: boolean): Lender {
    const idle: StepCopy[] = [];
    let count = 0;
    const take = async (): Promise<StepCopy> => {
      await this.base();
      const used = idle.pop();
      const name = `${isForChecks ? "c" : "s"}${++count}`;
      const copy = used ?? new StepCopy(this.project, this.top, join(this.#scratch.path, name));
      return copy.reset(this.settings.signal).then(
        () => copy,
        // A command may have broken a copy. A fault of the disk will show again in a new one.
        (error: unknown) =>
          used ? take() : Promise.reject(this.settings.signal.reason ?? cannotCopy(this.root, error)),
      );
    };
    return { take, giveBack: (copy) => idle.push(copy), equip: (copy) => this.#equip(copy, isForChecks) };
  }

  async #equip(copy: StepCopy, isForChecks: boolean): ReturnType<Lender["equip"]> {
    const { grants, trustedCommands, signal, spec } = this.settings;
    const sandbox = this.sandbox as Sandbox;
    try {
      const [placed, history] = await (this.#equipment ??= Promise.all([
        place(this.project, sandbox.overlays, signal),
        this.#history(),
      ]));
      const support = placed.filter(({ isForChecksOnly }) => isForChecks || !isForChecksOnly);
      const cache = join(
        spec.stage?.caches ?? join(this.home, "build-caches"),
        createHash("sha256").update(this.root).digest("hex").slice(0, 16),
        // What a worker leaves in its cache must not make a check pass.
        isForChecks ? "checks" : "steps",
      );
      mkdirSync(cache, { recursive: true, mode: 0o700 });
      const originals = [...this.project.regions, ...(spec.stage?.concealed ?? [])];
      return {
        ...(await copy.equip(support, history, sandbox, this.settings)),
        cache: realpathSync(cache),
        originals,
        grants,
        trustedCommands,
      };
    } catch (error) {
      throw signal.reason ?? cannotCopy(this.root, error);
    }
  }

  async #history(): Promise<History> {
    const base = await this.base();
    const name = this.project.tag;
    const tag = name === undefined ? undefined : { name, id: await this.store.tagBase(name, base) };
    return { objects: realpathSync(this.store.baseObjects), base, tag };
  }
}

function cannotCopy(root: string, cause: unknown): ConductorError {
  return new ConductorError("unavailable", `Cannot copy ${root} to ${tmpdir()}: ${messageOf(cause)}`, {
    cause,
  });
}
