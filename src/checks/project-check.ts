import { sep } from "node:path";
import type { Workspace } from "../domain/workspace.ts";
import { DiffError } from "../edits/diff.ts";
import { type FileEdit, type FileState, readState } from "../edits/edits.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import type { CheckOutcome, CheckRunner } from "./check.ts";
import { type CheckContext, type CommandCheck, prepareCommand } from "./command-check.ts";
import { diagnose } from "./diagnose.ts";
import { addedExits, protectedEdits, testEdits } from "./protect.ts";
import { runCommand } from "./run-command.ts";
import { requireCopyRuns } from "./runs-original.ts";

const NO_CHANGE = "The step changed no file, so nothing was run. Make the change, or give it as a diff.";

/** A check that runs on each answer's files in a fresh copy, confined. Nothing that the worker did beside them reaches it. */
export function projectCheck(
  check: CommandCheck,
  context: CheckContext,
  workspaces: Workspaces,
): CheckRunner {
  const { protection = "tests" } = check;
  const { root } = workspaces;

  async function inCopy<T>(
    snapshot: string | undefined,
    work: (workspace: Workspace) => Promise<T>,
  ): Promise<T> {
    const workspace = workspaces.open(snapshot, "check");
    return work(workspace).finally(() => workspace.close());
  }

  async function runIn(
    workspace: Workspace,
    answer: string,
    signal: AbortSignal,
    prefix: readonly string[] = [],
  ): Promise<CheckOutcome> {
    const prepared = await prepareCommand(check, context);
    const outcome = await runCommand(
      { ...prepared, execute: (command, options) => workspace.exec([...prefix, ...command], options) },
      answer,
      signal,
    );
    // The model knows the files by their paths in the project.
    return {
      ...outcome,
      output: outcome.output.replaceAll(`file://${root}/`, "").replaceAll(root + sep, ""),
    };
  }

  return {
    baseline: ({ signal }) =>
      inCopy(undefined, async (workspace) => {
        const { command } = check;
        requireCopyRuns(command, workspaces);
        const outcome = await runIn(workspace, "", signal);
        await workspaces.noteOutputOf(workspace);
        const runAfter = async (prefix: readonly string[]): Promise<string> =>
          (await runIn(workspace, "", signal, prefix)).output;
        const { passed, output } = outcome;
        if (!passed)
          await diagnose({ workspaces, workspace, command, output, runAfter, env: context.env, signal });
        return { ...outcome, snapshot: await workspaces.base() };
      }),

    async run(answer, { signal, files = {}, isTrial }) {
      const { paths, whyNoPatch = files.whyNoPatch } = await workspaces.changesIn(files.snapshot);
      const fault = whyNoPatch ?? (paths.length === 0 && !isTrial ? NO_CHANGE : undefined);
      if (fault) return { passed: false, refused: true, output: fault };
      return inCopy(files.snapshot, async (workspace) => {
        const edits = editsAt(paths, await workspace.folderToRead(), workspaces);
        const command = check.command.map((part) => part.replaceAll(root + sep, ""));
        const found =
          typeof protection === "string" ? testEdits(edits, command) : protectedEdits(edits, protection);
        const offence = found.slice(0, 20).join(", ");
        if (offence && protection !== "warn") return refusalOf(offence);
        const outcome = await runIn(workspace, answer, signal);
        const [exits] = typeof protection === "string" ? addedExits(edits) : [];
        const doubts = [
          offence && `A patch that passed ${offence}. Read it with care, or set the check's "protect".`,
          exits && `A patch that passed adds an exit to ${exits}. Make sure that the tests still run.`,
        ].flatMap((doubt) => (outcome.passed && doubt) || []);
        return doubts.length > 0
          ? { ...outcome, warnings: [...(outcome.warnings ?? []), ...doubts] }
          : outcome;
      });
    },
  };
}

function refusalOf(offence: string): CheckOutcome {
  return {
    passed: false,
    refused: true,
    output: `The patch ${offence}. That is protected, so nothing was run. Fix the code, and leave protected files as they are.`,
    warnings: [
      `A patch was refused because it ${offence}. To allow that, set "protect" (--protect) to "none".`,
    ],
  };
}

/** `paths` are from the repository's top, and the edits' from the project's folder. */
function editsAt(paths: readonly string[], folder: string, workspaces: Workspaces): FileEdit[] {
  const original = workspaces.project.copy.at(workspaces.root);
  const stateOf = (root: string, path: string): FileState | undefined => {
    try {
      return readState(root, path);
    } catch (error) {
      if (!(error instanceof DiffError)) throw error;
      // A link counts as a file with nothing in it.
      return { bytes: Buffer.alloc(0), mode: 0 };
    }
  };
  return paths
    .map((path) => workspaces.shown(path))
    .map((path) => ({ path, before: stateOf(original, path), after: stateOf(folder, path) }));
}
