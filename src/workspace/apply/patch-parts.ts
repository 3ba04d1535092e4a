// A patch is a change in Git's own format. Unlike a model's diff it is exact, and names each file's content by hash.
import { parsePatch } from "diff";
import { DiffError } from "../../edits/diff.ts";
import { patchSections } from "../../files/git-patch.ts";

export type GitMode = "100644" | "100755" | "120000";

/** What a patch does to one file. `from` is absent for a new file, and `to` for a deleted one. */
export interface PatchPart {
  from?: string;
  to?: string;
  /** Absent where Git does not say, as for a mere rename. */
  oldMode?: GitMode;
  newMode?: GitMode;
  oldHash?: string;
  newHash?: string;
  /** The hunks or the binary data, which name no file. Empty where the content stays. */
  body: string;
}

const INDEX_LINE = /^index ([\da-f]{40})\.\.([\da-f]{40})(?: (\d+))?$/m;

export function partsOf(patch: string): PatchPart[] {
  return patchSections(patch).map((section) => {
    const start = section.search(/(?<=\n)(?:@@ |GIT binary patch\n)|$/);
    const [header, body] = [section.slice(0, start), section.slice(start)];
    // The parser wants hunks after the lines that name the two sides.
    const [file] = parsePatch(header.replace(/(?<=\n)--- [^]*/, ""));
    const [, oldHash, newHash, mode] = INDEX_LINE.exec(header) ?? [];
    if (!file?.oldFileName || !file.newFileName || (body && !oldHash))
      throw new DiffError("The patch is damaged.");
    return {
      from: file.isCreate ? undefined : file.oldFileName.slice(2),
      to: file.isDelete ? undefined : file.newFileName.slice(2),
      oldMode: gitMode(file.oldMode ?? mode),
      newMode: gitMode(file.newMode ?? mode),
      oldHash,
      newHash,
      body,
    };
  });
}

function gitMode(mode: string | undefined): GitMode | undefined {
  if (mode === undefined || mode === "100644" || mode === "100755" || mode === "120000") return mode;
  throw new DiffError("The patch changes something that is neither a file nor a link.");
}
