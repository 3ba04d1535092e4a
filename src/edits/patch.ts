// A patch is a change in Git's own format. Unlike a model's diff it is exact, and names each file's content by hash.
import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { applyPatch, formatPatch, parsePatch, structuredPatch, type StructuredPatchHunk } from "diff";
import { DiffError } from "./diff.ts";
import { type FileEdit, type FileState, isExecutable, modeWith, readState } from "./edits.ts";

const NO_FILE = "0".repeat(40);
const INDEX_LINE = /^index ([\da-f]{40})\.\.([\da-f]{40})/m;
/** The search for the shortest diff can take quadratic time. Past this, a file is given as replaced whole. */
const SEARCH_MS = 1000;
/** A larger file is deleted by its hash alone, as a binary file is. */
const MAX_QUOTED_BYTES = 1024 * 1024;

export function patchOf(edits: readonly FileEdit[]): string {
  const originals = new Map(edits.map(({ path, before }) => [path, before]));
  const moved = new Set(edits.map(({ movedFrom }) => movedFrom));
  const deadline = Date.now() + SEARCH_MS;
  return edits
    .filter(({ path }) => !moved.has(path))
    .map((edit) => filePatch({ ...edit, before: originals.get(edit.movedFrom ?? edit.path) }, deadline))
    .join("");
}

function filePatch({ path, movedFrom, before, after }: FileEdit, deadline: number): string {
  const [oldHash, newHash] = [hashOf(before), hashOf(after)];
  const [oldMode, newMode] = [before, after].map(
    (state) => state && (isExecutable(state) ? "100755" : "100644"),
  );
  const isText = [before, after].every((state) => !state || isUtf8(state.bytes));
  const isBinary = !after && (!isText || (before?.bytes.length ?? 0) > MAX_QUOTED_BYTES);
  const isSame = oldHash === newHash;
  if (!isText && !isBinary && !isSame) throw new DiffError(`${path} is not UTF-8, so no diff can change it.`);

  const text = formatPatch({
    isGit: true,
    isBinary,
    isCreate: !before,
    isDelete: !after,
    isRename: movedFrom !== undefined,
    oldFileName: before ? `a/${movedFrom ?? path}` : "/dev/null",
    newFileName: after ? `b/${path}` : "/dev/null",
    oldHeader: undefined,
    newHeader: undefined,
    ...(oldMode === newMode ? {} : { oldMode, newMode }),
    hunks: isBinary || isSame ? [] : hunksOf(textOf(before), textOf(after), deadline),
  });
  const index = `index ${oldHash}..${newHash}${oldMode === newMode ? ` ${oldMode}` : ""}\n`;
  const headerEnd = text.search(/(?<=\n)(?:--- |Binary files |$)/);
  return text.slice(0, headerEnd) + index + text.slice(headerEnd);
}

function hunksOf(before: string, after: string, deadline: number): StructuredPatchHunk[] {
  if (before === after) return [];
  const options = { context: 3, timeout: Math.max(5, deadline - Date.now()) };
  const shortest = before && after && structuredPatch("", "", before, after, undefined, undefined, options);
  if (shortest) return shortest.hunks;
  const [removed, added] = [wholeFile("-", before), wholeFile("+", after)];
  const lines = removed.lines.concat(added.lines);
  return [{ oldStart: 1, oldLines: removed.count, newStart: 1, newLines: added.count, lines }];
}

function wholeFile(sign: string, text: string): { count: number; lines: string[] } {
  const lines = text.split("\n").map((line) => sign + line);
  if (lines.at(-1) === sign) return { count: lines.length - 1, lines: lines.slice(0, -1) };
  return { count: lines.length, lines: lines.concat("\\ No newline at end of file") };
}

/** The edits that put a patch in `root`. Throws a `DiffError` unless each file is as it was when it was tested. */
export function editsOfPatch(patch: string, root: string): FileEdit[] {
  const edits: FileEdit[] = [];
  const changed: string[] = [];
  let applied = true;
  for (const section of patch.split(/(?<=\n)(?=diff --git )/)) {
    const [, oldHash, newHash] = INDEX_LINE.exec(section) ?? [];
    const [file] = parsePatch(section);
    if (!file?.oldFileName || !file.newFileName || !oldHash) throw new DiffError("The patch is damaged.");
    const from = (file.isCreate ? file.newFileName : file.oldFileName).slice(2);
    const path = file.isDelete ? from : file.newFileName.slice(2);
    const before = readState(root, from);
    const target = path === from ? before : readState(root, path);
    const executable = file.newMode === undefined ? undefined : file.newMode === "100755";
    applied &&= hashOf(target) === newHash && oldHash !== newHash;
    if (hashOf(before) !== oldHash) changed.push(from);
    else if (path !== from && target) changed.push(path);
    else if (file.isDelete) edits.push({ path, before, after: undefined });
    else {
      const text =
        file.hunks.length > 0 && applyPatch(textOf(before), file, { autoConvertLineEndings: false });
      const bytes = text === false ? (before?.bytes ?? Buffer.alloc(0)) : Buffer.from(text);
      const after = { bytes, mode: modeWith(executable, before?.mode) };
      if (hashOf(after) !== newHash) throw new DiffError(`The patch for ${path} is damaged.`);
      if (path === from) edits.push({ path, before, after });
      else
        edits.push(
          { path: from, before, after: undefined },
          { path, before: undefined, after, movedFrom: from },
        );
    }
  }
  if (changed.length === 0) return edits;
  if (applied) throw new DiffError("It is already applied.");
  throw new DiffError(
    `These files have changed since it was tested: ${changed.join(", ")}. Undo those changes, or solve the task again.`,
  );
}

function textOf(state: FileState | undefined): string {
  return state?.bytes.toString() ?? "";
}

/** As `git hash-object` gives it. */
function hashOf(state: FileState | undefined): string {
  if (!state) return NO_FILE;
  return createHash("sha1").update(`blob ${state.bytes.length}\0`).update(state.bytes).digest("hex");
}
