import { posix } from "node:path";
import type { Snapshot, Workspace } from "../domain/workspace.ts";
import { planDiff } from "../edits/apply-diff.ts";
import { DiffError, type FileChange } from "../edits/diff.ts";
import { type FileEdit, isSameState, readState, writeEdits } from "../edits/edits.ts";
import { parseDiff } from "../edits/parse-diff.ts";
import type { Workspaces } from "./workspaces.ts";

/** Makes the changes that a reply holds, but for those to files that its step has changed since `start`. Throws a `DiffError`. */
export async function applyReplyDiff(
  text: string,
  workspace: Workspace,
  start: Snapshot,
  workspaces: Workspaces,
): Promise<void> {
  const written = parseDiff(text);
  if (written.length === 0) return;
  const { store, project, settings } = workspaces;
  const now = await workspace.snapshot();
  const changedSince = async (from: Snapshot): Promise<string[]> =>
    now && now !== from ? store.changedPaths(from ?? (await workspaces.base()), now) : [];
  const ownWork = await changedSince(start);
  const changes = written.filter((change) => !touches(change, ownWork, workspaces));
  const guard = {
    project: workspace.project,
    secrets: settings.secrets,
    whyNotKept: (path: string) => workspace.whyNotKept(path),
  };
  const folder = await workspace.folderToRead();

  // Models restate an earlier step's change, against the original. Applied to that step's files it would be made twice.
  const earlierWork = (await changedSince(undefined)).filter((path) => project.sources.has(path));
  const doubtful = changes.filter((change) => touches(change, earlierWork, workspaces));
  const restated = await planDiff(doubtful, project.copy.at(workspace.project), guard).catch(
    (error: unknown) => {
      if (!(error instanceof DiffError)) throw error;
    },
  );
  const edits = await planDiff(
    restated ? changes.filter((change) => !doubtful.includes(change)) : changes,
    folder,
    guard,
  );
  for (const edit of restated ?? []) edits.push(await ontoEarlierWork(edit, folder, workspaces));
  const needed = edits.filter(({ before, after }) => !isSameState(before, after));
  if (needed.length > 0) writeEdits(await workspace.folderToWrite(), needed);
}

/** `paths` are from the repository's top. */
function touches({ from, to }: FileChange, paths: readonly string[], workspaces: Workspaces): boolean {
  const named = [from, to].flatMap((path) =>
    path ? [path, path.replace(/^[ab]\//, "")].map((each) => posix.normalize(each)) : [],
  );
  return paths.some((path) =>
    named.some((name) => [path, workspaces.shown(path), posix.join(workspaces.top, path)].includes(name)),
  );
}

async function ontoEarlierWork(
  { path, before, after }: FileEdit,
  folder: string,
  { store }: Workspaces,
): Promise<FileEdit> {
  const current = readState(folder, path);
  if (!before || !after || !current) return { path, before: current, after };
  return {
    path,
    before: current,
    after: { ...after, bytes: await store.mergeText(before.bytes, current.bytes, after.bytes) },
  };
}
