import type { StepReply } from "../domain/reply.ts";
import type { Workspace } from "../domain/workspace.ts";
import { DiffError } from "../edits/diff.ts";
import { holdsDiff } from "../edits/parse-diff.ts";
import type { StepRequest } from "../pool/worker.ts";
import { applyReplyDiff } from "../workspace/reply-diff.ts";
import type { Workspaces } from "../workspace/workspaces.ts";

/** Has one worker take a step in a workspace of its own, so that a substitute inherits nothing. Its reply names the files that it left. */
export async function inWorkspace(
  workspaces: Workspaces,
  { step, start, scope }: StepRequest,
  work: (workspace: Workspace) => Promise<StepReply>,
): Promise<StepReply> {
  const workspace = workspaces.open(start?.snapshot);
  try {
    const reply = await work(workspace);
    const hasEdited = (await workspace.snapshot()) !== start?.snapshot;
    const tried =
      hasEdited || holdsDiff(reply.text) ? undefined : scope.run.resumed?.passedDiffs.get(scope.path);
    const textWithDiff = tried ?? reply.text;
    const unfit = await applyReplyDiff(textWithDiff, workspace, start?.snapshot, workspaces).then(
      () => undefined,
      (error: unknown) => {
        if (!(error instanceof DiffError)) throw error;
        scope.warn(
          "notice",
          `The diff in the reply of step ${scope.path} could not be applied to the project.`,
        );
        // Beside real edits, it is most likely a quotation.
        return hasEdited ? undefined : `The diff could not be applied.\n\n${error.message}`;
      },
    );
    const snapshot = await workspace.snapshot();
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
      incomplete: reply.incomplete || whyNoPatch !== undefined,
    };
  } finally {
    await workspace.close();
  }
}
