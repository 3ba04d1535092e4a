import { realpathSync } from "node:fs";
import type { CheckResult } from "../../domain/reply.ts";
import type { WorkspaceSpec } from "../../domain/spec.ts";
import { evidenceOf, needsForce } from "../../domain/verdict.ts";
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
    /** The patch had not satisfied the check, and the user has overruled that. */
    wasForced?: boolean;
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
  /** What the check said of it on the project as it is now, if that has changed. */
  testedAgain?: CheckResult;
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
    if (changes.length === 0 && recovered === "kept") return { changes };
    if (changes.length === 0) throw new DiffError("It is already applied.");
    let testedAgain: CheckResult | undefined;
    if (tested && (hasMoved || changes.some(({ isMerged }) => isMerged))) {
      options.say("The project has changed since the run, so the patch is tested on it first.");
      testedAgain = await testAgain(changes, tested, scratch.path);
    }
    signal.throwIfAborted();
    writer.write(changes);
    return { changes, testedAgain };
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
): Promise<CheckResult> {
  const { workspaces, check } = await tested.open();
  try {
    const workspace = workspaces.open(undefined);
    new ProjectWriter(await workspace.folderToWrite(), scratch).write(changes);
    const result = await check(await workspace.snapshot());
    // One that mended nothing before, and was forced, is only held to breaking nothing.
    const isRefused = tested.wasForced ? evidenceOf(result).verdict === "failed" : needsForce(result);
    if (isRefused) throw new DiffError(`It fails the check on the project as it is now:\n${result.output}`);
    return result;
  } finally {
    await workspaces.close(false);
  }
}
