import { posix } from "node:path";
import type { Snapshot, Workspace } from "../domain/workspace.ts";
import { planDiff } from "../edits/apply-diff.ts";
import { DiffError, type FileChange } from "../edits/diff.ts";
import { type FileEdit, type FileState, isSameState, readState, writeEdits } from "../edits/edits.ts";
import { mergeLines } from "../edits/merge-lines.ts";
import { parseDiff } from "../edits/parse-diff.ts";
import { withoutPrefix } from "../files/git-path.ts";
import type { Workspaces } from "./workspaces.ts";

export interface ReplyDiff {
  text: string;
  /** The files that its step began with. */
  start: Snapshot;
  /** Its step was asked to correct those, so where it clashes with them it stands. */
  corrects: boolean;
}

/** The folders of the unchanged project, and of the step's own files. */
interface Copies {
  original: string;
  folder: string;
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

  const earlierWork = await changedSince(undefined);
  const changedEarlier = earlierWork.filter((path) => project.sources.has(path));
  const addedEarlier = earlierWork.filter((path) => !project.sources.has(path));
  for (const change of changes)
    if ((!change.from || change.copies) && touches({ to: change.to }, addedEarlier, workspaces))
      change.replaces = corrects ? "always" : "if alike";

  // Models restate an earlier step's change, against the original. Applied to that step's files it would be made twice.
  const doubtful = changes.filter((change) => touches(change, changedEarlier, workspaces));
  const onOriginal = await ifItFits(doubtful, original);
  const restates = onOriginal?.some((edit) => repeatsEarlierWork(edit, { original, folder }));
  const restated = restates || !(await ifItFits(doubtful, folder)) ? onOriginal : undefined;
  const edits = await planDiff(
    restated ? changes.filter((change) => !doubtful.includes(change)) : changes,
    folder,
    guard,
  );
  edits.push(...(restated ?? []).map((edit) => ontoEarlierWork(edit, { original, folder }, corrects)));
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
    path ? [path, withoutPrefix(path)].map((each) => posix.normalize(each)) : [],
  );
  return paths.some((path) =>
    named.some((name) => [path, workspaces.shown(path), posix.join(workspaces.top, path)].includes(name)),
  );
}

/** The edited file as it was in the original, and as earlier steps left it. A moved file may be under either name. */
function statesBefore(
  { path, origin = path }: FileEdit,
  { original, folder }: Copies,
): (FileState | undefined)[] {
  return [readState(original, origin), readState(folder, origin) ?? readState(folder, path)];
}

/** Whether an edit of the original adds a line that earlier steps have added too. */
function repeatsEarlierWork(edit: FileEdit, copies: Copies): boolean {
  const [original, earlier, later] = [...statesBefore(edit, copies), edit.after].map((state) => {
    const counts = new Map<string, number>();
    for (const line of state?.bytes.toString().split("\n") ?? [])
      counts.set(line, (counts.get(line) ?? 0) + 1);
    return counts;
  }) as [Map<string, number>, Map<string, number>, Map<string, number>];
  const grows = (counts: Map<string, number>, line: string): boolean =>
    (counts.get(line) ?? 0) > (original.get(line) ?? 0);
  return [...later.keys()].some((line) => /\w/.test(line) && grows(later, line) && grows(earlier, line));
}

function ontoEarlierWork(edit: FileEdit, copies: Copies, corrects: boolean): FileEdit {
  const { path, before, after, origin = path } = edit;
  const current = readState(copies.folder, path);
  const [base, earlier] = statesBefore(edit, copies);
  if (!after || isSameState(current, after) || (!earlier && (!base || corrects)))
    return { path, before: current, after };
  const isNameTaken = !before && current && origin !== path && readState(copies.folder, origin);
  const text =
    earlier && !isNameTaken
      ? mergeLines(base?.bytes.toString() ?? "", earlier.bytes.toString(), after.bytes.toString(), corrects)
      : undefined;
  if (text !== undefined) return { path, before: current, after: { ...after, bytes: Buffer.from(text) } };
  throw new DiffError(
    `The diff for ${path} is against the original, and clashes with what earlier steps changed there. Write it against the file as it is now.`,
  );
}
