import { realpathSync } from "node:fs";
import type { CheckResult } from "../../domain/reply.ts";
import type { WorkspaceSpec } from "../../domain/spec.ts";
import { DiffError } from "../../edits/diff.ts";
import type { Environment } from "../../system/environment.ts";
import { bestEffort } from "../../system/best-effort.ts";
import { temporaryFolder } from "../../system/leftovers.ts";
import { grantsFor } from "../../sandbox/settings.ts";
import { HIDDEN } from "../../text/restore-secrets.ts";
import type { Secrets } from "../../text/secrets.ts";
import { requireGit } from "../git.ts";
import { Workspaces } from "../workspaces.ts";
import type { Change } from "./entries.ts";
import { planChanges } from "./plan.ts";
import { ProjectWriter } from "./writer.ts";

export interface ApplyOptions {
  spec: WorkspaceSpec;
  home: string;
  env: Environment;
  secrets: Secrets;
  /** Present if the run had a check in the project. */
  tested?: {
    /** The project as the run found it. */
    snapshot: string;
    /** Opens the project as it is now, confined as in the run. */
    open(): Promise<{
      workspaces: Workspaces;
      check: (snapshot: string | undefined) => Promise<CheckResult>;
    }>;
  };
  say(line: string): void;
  signal: AbortSignal;
}

export interface Applied {
  /** None, if a process that was killed had made them all. */
  changes: Change[];
  wasTestedAgain: boolean;
}

/** The only thing that writes to the user's files. If it throws anything but `HalfWritten`, it has changed none. */
export async function applyPatch(patch: string, options: ApplyOptions): Promise<Applied> {
  const { spec, home, secrets, tested, signal } = options;
  const real = bestEffort(() => realpathSync(spec.root));
  if (real !== spec.root)
    throw new DiffError(real ? `The folder is now a link to ${real}.` : "The folder is gone.");
  await requireGit();
  const writer = new ProjectWriter(spec.root, home);
  const recovered = writer.recover();
  if (recovered === "undone")
    options.say("An earlier apply was stopped halfway. Its changes were taken back first.");

  const hasMoved = (tested || patch.includes(HIDDEN)) && (await lookAtProject(options));
  const scratch = temporaryFolder(home, "apply");
  try {
    const changes = await planChanges(patch, {
      spec,
      secrets,
      scratch: scratch.path,
      mayMerge: tested !== undefined,
    });
    if (changes.length === 0 && recovered === "kept") return { changes, wasTestedAgain: false };
    if (changes.length === 0) throw new DiffError("It is already applied.");
    const wasTestedAgain = tested !== undefined && (hasMoved || changes.some(({ isMerged }) => isMerged));
    if (wasTestedAgain) {
      options.say("The project has changed since the run, so the patch is tested on it first.");
      await testAgain(changes, tested, scratch.path);
    }
    signal.throwIfAborted();
    writer.write(changes);
    return { changes, wasTestedAgain };
  } finally {
    await scratch.remove();
  }
}

/** Tells `secrets` of the project's own. Resolves to whether its sources differ from those that the run's check had. */
async function lookAtProject({ spec, home, env, secrets, tested, signal }: ApplyOptions): Promise<boolean> {
  const grants = grantsFor(undefined, spec.root, (path) => path);
  const workspaces = await Workspaces.of({
    spec,
    home,
    env,
    secrets,
    grants,
    sandbox: undefined,
    trustedCommands: [],
    signal,
  });
  try {
    return tested !== undefined && (await workspaces.base()) !== tested.snapshot;
  } finally {
    await workspaces.close(false);
  }
}

async function testAgain(
  changes: readonly Change[],
  tested: NonNullable<ApplyOptions["tested"]>,
  scratch: string,
): Promise<void> {
  const { workspaces, check } = await tested.open();
  try {
    const workspace = workspaces.open(undefined);
    new ProjectWriter(await workspace.folderToWrite(), scratch).write(changes);
    const { passed, output } = await check(await workspace.snapshot());
    if (!passed) throw new DiffError(`It fails the check on the project as it is now:\n${output}`);
  } finally {
    await workspaces.close(false);
  }
}
