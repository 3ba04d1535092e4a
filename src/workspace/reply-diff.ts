import { posix } from "node:path";
import type { Snapshot, Workspace } from "../domain/workspace.ts";
import { planDiff } from "../edits/apply-diff.ts";
import { DiffError, type FileChange } from "../edits/diff.ts";
import { type FileEdit, isSameState, readState, writeEdits } from "../edits/edits.ts";
import { mergeLines } from "../edits/merge-lines.ts";
import { parseDiff } from "../edits/parse-diff.ts";
import type { Workspaces } from "./workspaces.ts";

export interface ReplyDiff {
  text: string;
  /** The files that its step began with. */
  start: Snapshot;
  /** Its step was asked to correct those, so where it clashes with them it stands. */
  corrects: boolean;
}

/** Makes the changes that a reply holds, but for those to files that its step has changed itself. Throws a `DiffError`. */
export async function applyReplyDiff(
  { text, start, corrects }: ReplyDiff,
  workspace: Workspace,
  workspaces: Workspaces,
): Promise<void> {
  const written = parseDiff(text);
  if (written.length === 0) return;
  const { store, project, secrets } = workspaces;
  const now = await workspace.snapshot();
  const changedSince = async (from: Snapshot): Promise<string[]> =>
    now && now !== from ? store.changedPaths(from ?? (await workspaces.base()), now) : [];
  const ownWork = await changedSince(start);
  const changes = written.filter((change) => !touches(change, ownWork, workspaces));
  const guard = {
    project: workspace.project,
    secrets,
    whyNotKept: (path: string) => workspace.whyNotKept(path),
  };
  const [original, folder] = [project.copy.at(workspace.project), await workspace.folderToRead()];
  const ifItFits = (some: readonly FileChange[], at: string): Promise<FileEdit[] | undefined> =>
    planDiff(some, at, guard).catch((error: unknown) =>
      error instanceof DiffError ? undefined : Promise.reject(error),
    );

  // Models restate an earlier step's change, against the original. Applied to that step's files it would be made twice.
  const earlierWork = await changedSince(undefined);
  const changedEarlier = earlierWork.filter((path) => project.sources.has(path));
  const ofChanged = changes.filter((change) => touches(change, changedEarlier, workspaces));
  const addedEarlier = earlierWork.filter(
    (path) =>
      !project.sources.has(path) && !changes.some(({ from }) => touches({ from }, [path], workspaces)),
  );
  const ofAdded = changes.filter((change) => !change.from && touches(change, addedEarlier, workspaces));
  let onOwnFiles = changes;
  const restated: FileEdit[] = [];
  for (const doubtful of [ofChanged, ofAdded]) {
    const onOriginal = await ifItFits(doubtful, original);
    if (!onOriginal) continue;
    const restates = onOriginal.some((edit) => repeatsEarlierWork(edit, folder));
    if (!restates && (await ifItFits(doubtful, folder))) continue;
    restated.push(...onOriginal);
    onOwnFiles = onOwnFiles.filter((change) => !doubtful.includes(change));
  }
  const edits = await planDiff(onOwnFiles, folder, guard);
  edits.push(...restated.map((edit) => ontoEarlierWork(edit, { original, folder }, corrects)));
  const needed = edits.filter(({ before, after }) => !isSameState(before, after));
  if (needed.length > 0) writeEdits(await workspace.folderToWrite(), needed);
}

/** `paths` are from the repository's top. */
function touches(
  { from, to }: Partial<FileChange>,
  paths: readonly string[],
  workspaces: Workspaces,
): boolean {
  const named = [from, to].flatMap((path) =>
    path ? [path, path.replace(/^[ab]\//, "")].map((each) => posix.normalize(each)) : [],
  );
  return paths.some((path) =>
    named.some((name) => [path, workspaces.shown(path), posix.join(workspaces.top, path)].includes(name)),
  );
}

/** Whether an edit of the original adds a line that earlier steps have added too. */
function repeatsEarlierWork({ path, before, after }: FileEdit, folder: string): boolean {
  const [original, earlier, later] = [before, readState(folder, path), after].map((state) => {
    const counts = new Map<string, number>();
    for (const line of state?.bytes.toString().split("\n") ?? [])
      counts.set(line, (counts.get(line) ?? 0) + 1);
    return counts;
  }) as [Map<string, number>, Map<string, number>, Map<string, number>];
  const grows = (counts: Map<string, number>, line: string): boolean =>
    (counts.get(line) ?? 0) > (original.get(line) ?? 0);
  return [...later.keys()].some((line) => /\w/.test(line) && grows(later, line) && grows(earlier, line));
}

function ontoEarlierWork(
  edit: FileEdit,
  { original, folder }: { original: string; folder: string },
  corrects: boolean,
): FileEdit {
  const { path, after, movedFrom } = edit;
  const current = readState(folder, path);
  // A file that is moved takes the earlier steps' changes along.
  const unmoved = movedFrom === undefined ? undefined : readState(folder, movedFrom);
  const [before, earlier] = [readState(original, movedFrom ?? path), unmoved ?? current];
  if (!after || !earlier || (!before && repeatsEarlierWork(edit, folder)))
    return { path, before: current, after };
  const [base, ours, theirs] = [
    before?.bytes.toString() ?? "",
    earlier.bytes.toString(),
    after.bytes.toString(),
  ];
  const isNameTaken = unmoved && current && !corrects;
  const text = isNameTaken ? undefined : mergeLines(base, ours, theirs, corrects);
  if (text !== undefined) return { path, before: current, after: { ...after, bytes: Buffer.from(text) } };
  throw new DiffError(
    `The diff for ${path} is against the original, and clashes with what earlier steps changed there. Write it against the file as it is now.`,
  );
}
