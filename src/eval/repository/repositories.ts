import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { shellCommand } from "../../checks/command-line.ts";
import type { Stage } from "../../domain/spec.ts";
import type { Engine, Prepared } from "../../engine/engine.ts";
import { Projects } from "../../engine/projects.ts";
import { ConductorError } from "../../errors.ts";
import { quoted } from "../../sandbox/launcher.ts";
import { realPathOf } from "../../sandbox/links.ts";
import { findProgram } from "../../system/find-program.ts";
import { temporaryFolder } from "../../system/leftovers.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";
import type { TaskRepository } from "../tasks/task.ts";
import { taskCheck } from "./task-check.ts";
import type { BenchCheck } from "./test-bench.ts";

export interface RepositoryOptions {
  /** The interpreter of commands and visible tests. */
  python?: string;
  /** False runs them with the user's own rights. */
  sandbox?: boolean;
  /** What workers may not read, beside the task files. */
  concealed?: string[];
  /** The check comes from another machine, so it runs only in a sandbox, which it cannot widen. */
  isRemote?: boolean;
  onNotice?: (message: string) => void;
}

export interface RepositoryRun {
  question: string;
  workers: string[];
  repository: TaskRepository;
}

interface Staged {
  stage: Stage;
  close: () => Promise<void>;
}

/** Stages tasks' projects, for workers and for the hidden tests. The two never share a file. */
export class Repositories {
  readonly #engine: Engine;
  readonly #options: RepositoryOptions;
  readonly #projects: Projects;

  constructor(engine: Engine, options: RepositoryOptions) {
    this.#engine = engine;
    this.#options = options;
    this.#projects = new Projects(engine.config.sandbox, engine.context, engine.registry.secrets);
  }

  /** Throws if no test could run, and tells of each choice of the user's that lets a worker look for the fix. */
  async verify(repository: TaskRepository): Promise<void> {
    const { sandbox, settings } = await this.withWorkspaces(repository, "", undefined, async (each) => each);
    const agents = (this.#engine.config.workers ?? []).filter(
      (each) => "unconfined" in each && each.unconfined,
    );
    const openings = [
      !sandbox?.confines.files && "commands run with no sandbox",
      (!sandbox?.confines.network || settings.grants.network) && "commands have the network",
      ...agents.map(({ name }) => `${name} is unconfined`),
      ...Object.keys(this.#engine.config.tools?.mcpServers ?? {}).map(
        (name) => `it has the tools of ${name}`,
      ),
    ];
    const opening = openings.filter(Boolean).join(", and ");
    if (opening) this.#options.onNotice?.(`warning: A worker could look up the fix, since ${opening}.`);
  }

  /** The run that `conductor solve --project` would make at the task's commit. */
  async prepare({ question, workers, repository }: RepositoryRun): Promise<Prepared & Pick<Staged, "close">> {
    const { folder, files, instructions } = repository;
    const { sandbox = true, isRemote } = this.#options;
    const { line, protect } = this.checkOf(repository);
    const { stage, close } = await this.#stage(repository);
    try {
      const prepared = await this.#engine.prepare(
        { text: question, instructions },
        {
          project: folder,
          check: line || undefined,
          protect,
          files,
          workers,
          sandbox: sandbox ? undefined : "none",
        },
        isRemote ? { stage, remote: { roots: [] } } : { stage, mayRunCommands: true },
      );
      return { ...prepared, close };
    } catch (error) {
      await close();
      throw error;
    }
  }

  /** Takes the keys out of what tests have printed. */
  hide(text: string): string {
    return this.#engine.registry.secrets.hide(text);
  }

  /** The task's check, with the settings of the config's check that it may name. */
  checkOf(repository: TaskRepository): BenchCheck {
    const check = taskCheck(repository, this.#engine.config.checks);
    const { name = "", concurrency } = check.named ?? {};
    // Tests that cannot run side by side must wait for the workers' checks too.
    const inTurn =
      concurrency === undefined ? undefined : this.#engine.checks.queueFor({ concurrency }, name);
    return { ...check, inTurn };
  }

  /** Lends the project as the task has it, with no run. `line` is the user's own, so the programs that it names are there. */
  async withWorkspaces<T>(
    repository: TaskRepository,
    line: string,
    signal: AbortSignal | undefined,
    work: (workspaces: Workspaces) => Promise<T>,
  ): Promise<T> {
    const { folder } = repository;
    const { home, env } = this.#engine.context;
    const staged = await this.#stage(repository);
    try {
      const { spec } = await this.#projects.specFor({
        project: folder,
        checked: folder,
        exclude: [],
        unconfined: this.#options.sandbox === false,
        stage: { ...staged.stage, caches: join(home, "build-caches", "hidden-tests") },
      });
      const check = { command: shellCommand(line, env), line, folder, protection: [] };
      const never = new AbortController().signal;
      const workspaces = await this.#projects.open(
        spec ?? { root: folder, top: folder },
        check,
        undefined,
        signal ?? never,
      );
      return await work(workspaces).finally(() => workspaces.close(false));
    } finally {
      await staged.close();
    }
  }

  async #stage(repository: TaskRepository): Promise<Staged> {
    const [{ Clone }, { installedCopies }, { ownPackages }] = await Promise.all([
      import("./clone.ts"),
      import("./installed-copies.ts"),
      import("../../workspace/own-packages.ts"),
    ]);
    const { folder, commit } = repository;
    const { home, env } = this.#engine.context;
    const scratch = temporaryFolder(home, "stage");
    try {
      const programs = await this.#programs(repository, join(scratch.path, "programs"));
      const concealed = [...repository.concealed, ...(this.#options.concealed ?? []).map(realPathIfMade)];
      const { line, named } = this.checkOf(repository);
      const stage: Stage = { concealed, programs, caches: join(scratch.path, "caches"), check: named };
      const clone = commit === undefined ? undefined : await Clone.at(folder);
      if (commit !== undefined) {
        if (!clone) throw new ConductorError("unavailable", `${folder} is no longer a git repository.`);
        const files = await clone.checkOut(commit, scratch.path);
        stage.past = { commit, folder: files, packages: ownPackages(files) };
        const seen = { ...env, PATH: [...programs, env.PATH].join(delimiter) };
        const copies = installedCopies(folder, stage.past, seen, line);
        concealed.push(...(await clone.otherHomes()), ...copies);
      }
      return { stage, close: () => scratch.remove() };
    } catch (error) {
      await scratch.remove();
      throw error;
    }
  }

  /** Makes `python` the chosen interpreter or, for a task with no command of its own, the clone's or the system's. */
  async #programs({ folder, check }: TaskRepository, bin: string): Promise<string[]> {
    const { env } = this.#engine.context;
    const own = [".venv", "venv"].map((name) => join(folder, name, "bin", "python")).find(existsSync);
    const wanted = this.#options.python ?? (check === undefined ? (own ?? "python3") : undefined);
    if (wanted === undefined) return [];
    const found = await findProgram(wanted, env);
    if (!found)
      throw new ConductorError(
        "missing_dependency",
        `There is no Python at ${wanted}. Name one with --python.`,
      );
    const python = resolve(found);
    mkdirSync(bin);
    // A link would lose the virtual environment.
    for (const name of ["python", "python3"])
      writeFileSync(join(bin, name), `#!/bin/sh\nexec ${quoted([python])} "$@"\n`, { mode: 0o755 });
    return [bin, dirname(python)];
  }
}

function realPathIfMade(path: string): string {
  return join(realPathOf(dirname(path)), path.slice(dirname(path).length));
}
