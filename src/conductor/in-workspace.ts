import type { StepReply } from "../domain/reply.ts";
import type { Task } from "../domain/task.ts";
import type { Workspace } from "../domain/workspace.ts";
import { DiffError } from "../edits/diff.ts";
import { holdsDiff } from "../edits/parse-diff.ts";
import { type StepRequest, WorkerFailed } from "../pool/worker.ts";
import { listOf } from "../text/format.ts";
import { oneLine } from "../text/shorten.ts";
import { applyReplyDiff } from "../workspace/reply-diff.ts";
import { BrokenCopy } from "../workspace/step-workspace.ts";
import type { Workspaces } from "../workspace/workspaces.ts";

const MOST_NAMED = 3;

/** Like `inWorkspace`, for a step of which only the reply is wanted. */
export async function inScratchWorkspace(
  workspaces: Workspaces,
  { start }: StepRequest,
  work: (workspace: Workspace) => Promise<StepReply>,
): Promise<StepReply> {
  const workspace = workspaces.open(start?.snapshot);
  try {
    return await work(workspace);
  } catch (error) {
    throw error instanceof BrokenCopy ? new WorkerFailed(error.message) : error;
  } finally {
    await workspace.close();
  }
}

/** Has one worker take a step in a workspace of its own, so that a substitute inherits nothing. Its reply names the files that it left. */
export async function inWorkspace(
  workspaces: Workspaces,
  request: StepRequest,
  work: (workspace: Workspace) => Promise<StepReply>,
): Promise<StepReply> {
  const { step, start, scope } = request;
  return inScratchWorkspace(workspaces, request, async (workspace) => {
    const reply = await work(workspace);
    const hasEdited = (await workspace.snapshot()) !== start?.snapshot;
    const tried =
      hasEdited || holdsDiff(reply.text) ? undefined : scope.run.resumed?.passedDiffs.get(scope.path);
    const diff = { text: tried ?? reply.text, start: start?.snapshot, corrects: step?.repair === true };
    const unfit = await applyReplyDiff(diff, workspace, workspaces).then(
      () => undefined,
      (error: unknown) => {
        if (!(error instanceof DiffError)) throw error;
        if (isQuotation(reply.text, request.task)) return undefined;
        scope.warn(
          "patch",
          `The diff in the reply of step ${scope.path} could not be applied to the project. ${oneLine(workspaces.secrets.hide(error.message), 200)}`,
        );
        // Beside real edits, it is most likely a quotation.
        return hasEdited ? undefined : `The diff could not be applied.\n\n${error.message}`;
      },
    );
    const snapshot = await workspace.snapshot();
    const lost = [...workspace.leftOut].flatMap(([path, mayBeMeant]) =>
      mayBeMeant ? workspaces.shown(path) : [],
    );
    if (lost.length > 0) {
      scope.warn(
        "patch",
        `Step ${scope.path} wrote files that are no part of its patch, since they look like output or cannot be patched: ${listOf(lost, MOST_NAMED)}.`,
      );
    }
    // The files have failed already, and a reply that only passes them on must not displace their author's.
    if (step?.repair && snapshot && snapshot === start?.snapshot)
      return {
        ...reply,
        snapshot,
        whyNoPatch: unfit ?? "The step changed no file, so the check would fail as before.",
      };
    const { patch, whyNoPatch } = await workspaces.changesIn(snapshot);
    if (whyNoPatch) scope.warn("unfinished", `Step ${scope.path} has no patch. ${whyNoPatch}`);
    return {
      ...reply,
      snapshot,
      patch,
      whyNoPatch: whyNoPatch ?? unfit,
      incomplete: reply.incomplete || lost.length > 0 || (whyNoPatch ?? unfit) !== undefined,
    };
  });
}

/** Whether the reply's diff only repeats lines of one that came with the task, as a review's may. */
function isQuotation(reply: string, { text, files = [] }: Task): boolean {
  const added = reply.slice(Math.max(0, reply.indexOf("\n+++ "))).match(/^\+(?!\+\+ ).*\w.*/gm) ?? [];
  return (
    added.length > 0 &&
    [text, ...files.map((file) => file.text)].some((given) => added.every((line) => given.includes(line)))
  );
}
