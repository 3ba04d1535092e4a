import type { CommandCheck } from "../checks/command-check.ts";
import type { Stage, WorkspaceSpec } from "../domain/spec.ts";
import type { Exclusion } from "../domain/task.ts";
import type { Workspace } from "../domain/workspace.ts";
import { ConductorError, messageOf } from "../errors.ts";
import type { ProviderContext } from "../model/provider.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { grantsFor, type SandboxSettings } from "../sandbox/settings.ts";
import { snapshotsOf } from "../runs/run-files.ts";
import type { Secrets } from "../text/secrets.ts";
import type { AttachedFiles } from "../tools/attached-files.ts";
import type { Workspaces } from "../workspace/workspaces.ts";

interface Wanted {
  /** The task's project, and the folder in whose copies the check runs. */
  project: string | undefined;
  checked: string | undefined;
  exclude: Exclusion[];
  unconfined: boolean;
  /** A remote caller has given the check's command. */
  mustConfine?: boolean;
  stage?: Stage;
}

/** Gives runs their workspaces, in the sandbox and with the grants that the config chooses. */
export class Projects {
  readonly #settings: SandboxSettings | undefined;
  readonly #context: ProviderContext;
  readonly #secrets: Secrets;

  constructor(settings: SandboxSettings | undefined, context: ProviderContext, secrets: Secrets) {
    this.#settings = settings;
    this.#context = context;
    this.#secrets = secrets;
  }

  /** Throws a `ConductorError` if the work could not be done safely. */
  async specFor({
    project,
    checked,
    exclude,
    unconfined,
    mustConfine,
    stage,
  }: Wanted): Promise<{ spec?: WorkspaceSpec; warnings: string[] }> {
    const root = checked ?? project;
    if (root === undefined) return { warnings: [] };
    if (project !== undefined && project !== root)
      throw new ConductorError(
        "invalid_input",
        `check: it always runs in ${root}, but the project is ${project}. Name the same folder, or give the check "inProject" in place of "applyTo".`,
      );
    const [{ requireGit }, { repositoryOf }] = await Promise.all([
      import("../workspace/git.ts"),
      import("../files/ignore-rules.ts"),
    ]);
    await requireGit();
    const spec = {
      root,
      top: stage?.past ? root : (repositoryOf(root) ?? root),
      exclude: exclude.length > 0 ? exclude : undefined,
      unconfined: unconfined || undefined,
      stage,
    };
    try {
      await this.sandboxFor(spec, mustConfine);
      return { spec, warnings: [] };
    } catch (error) {
      if (checked !== undefined) throw error;
      return {
        spec,
        warnings: [`Workers can change the project, but can run no command in it. ${messageOf(error)}`],
      };
    }
  }

  /** The snapshots of a run that has a `storedId` outlive this process. */
  async open(
    spec: WorkspaceSpec,
    check: CommandCheck | undefined,
    storedId: string | undefined,
    signal: AbortSignal,
    readable: readonly string[] = [],
  ): Promise<Workspaces> {
    const { home, env } = this.#context;
    const secrets = this.#secrets;
    const grants = grantsFor(this.#settings, spec.root, (path) => this.#context.resolvePath(path));
    for (const name of grants.env) secrets.learnSecretFile(`${name}=${env[name] ?? ""}`);
    const sandbox = await this.sandboxFor(spec, check?.untrusted && !check.optional).catch(
      (error: unknown) => {
        if (check?.protection && !check.optional) throw error;
        return undefined;
      },
    );
    const { Workspaces } = await import("../workspace/workspaces.ts");
    const [program = "", ...args] = check?.command ?? [];
    // A relative program may lie beside the config file.
    const trustedCommands =
      check && !check.untrusted
        ? [check.command, ...(/[/\\]/.test(program) ? [[this.#context.resolvePath(program), ...args]] : [])]
        : [];
    const keepIn = storedId && snapshotsOf(home, storedId);
    return Workspaces.of({
      spec,
      home,
      env: withoutOwnKeys(this.#context, grants.env),
      secrets,
      grants: { ...grants, read: [...grants.read, ...readable] },
      sandbox,
      trustedCommands,
      keepIn,
      signal,
    });
  }

  /** For commands outside any project, which are granted nothing. */
  runnerOn(attached: AttachedFiles, unconfined: boolean): Workspace["exec"] {
    return attached.runner(
      () => this.sandboxFor({ unconfined }, !unconfined),
      withoutOwnKeys(this.#context, []),
    );
  }

  async sandboxFor({ unconfined }: Pick<WorkspaceSpec, "unconfined">, mustConfine = false): Promise<Sandbox> {
    if (mustConfine && (unconfined || this.#settings === "none"))
      throw new ConductorError(
        "invalid_input",
        'check: a command is taken only if it will run in the sandbox, and the config sets "sandbox" to "none". Name one of the config\'s checks, or leave check out to have the project\'s usual tests run.',
      );
    if (unconfined || this.#settings === "none") return (await import("../sandbox/unconfined.ts")).UNCONFINED;
    return (await import("../sandbox/find-sandbox.ts")).findSandbox(this.#context.env, this.#context.home);
  }
}

/** A worker's key may be in a variable of any name. */
function withoutOwnKeys(
  { env, keyVariables }: ProviderContext,
  granted: readonly string[],
): ProviderContext["env"] {
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !keyVariables.includes(name) || granted.includes(name)),
  );
}
