import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";

export interface Line {
  /** A `gap` stands for lines that are not shown, and a `remark` is Git's own. */
  kind?: "added" | "removed" | "remark" | "gap";
  before?: number;
  after?: number;
  text: string;
}

export interface DiffFile {
  path: string;
  /** The path, with what became of the file. */
  name: string;
  isDeleted: boolean;
  isBinary: boolean;
  added: number;
  removed: number;
  lines: Line[];
}

const KINDS = { "+": "added", "-": "removed", "\\": "remark" } as const;

/** A part that cannot be read is kept as its text, so nothing of a patch goes unseen. */
export function filesOf(patch: string): DiffFile[] {
  return patch.split(/(?<=\n)(?=diff --git )/).flatMap((section) => {
    // The parser takes Git's binary data for a file with no changes.
    const isBinary = section.includes("\nGIT binary patch\n");
    try {
      const files = parsePatch(section);
      if (files.every(({ oldFileName }) => oldFileName)) return files.map((file) => fileOf(file, isBinary));
    } catch {
      // Shown as text.
    }
    const lines = section.split("\n").map((text) => ({ text }));
    return { path: "", name: "Not read as a diff", isDeleted: false, isBinary, added: 0, removed: 0, lines };
  });
}

function fileOf(file: StructuredPatch, isBinary: boolean): DiffFile {
  const [from = "", to = ""] = [file.oldFileName, file.newFileName].map((name) =>
    name?.replace(/^[ab]\//, ""),
  );
  const isNew = file.isCreate === true || from === "/dev/null";
  const isDeleted = file.isDelete === true || to === "/dev/null";
  const path = isDeleted ? from : to;
  const mode = file.newMode && file.newMode !== file.oldMode ? ` (mode ${file.newMode})` : "";
  const changed = (from === to ? to : `${from} → ${to}`) + mode;
  const lines = file.hunks.flatMap(linesOf);
  const count = (wanted: Line["kind"]): number => lines.filter(({ kind }) => kind === wanted).length;
  return {
    path,
    name: isNew ? `${path} (new)` : isDeleted ? `${path} (deleted)` : changed,
    isDeleted,
    isBinary: isBinary || file.isBinary === true,
    added: count("added"),
    removed: count("removed"),
    lines,
  };
}

function linesOf({ oldStart, newStart, lines }: StructuredPatchHunk): Line[] {
  let [before, after] = [oldStart, newStart];
  const rows = lines.map((text): Line => {
    const kind = KINDS[text.charAt(0) as keyof typeof KINDS] as Line["kind"];
    return {
      kind,
      before: !kind || kind === "removed" ? before++ : undefined,
      after: !kind || kind === "added" ? after++ : undefined,
      text,
    };
  });
  return Math.max(oldStart, newStart) > 1 ? [{ kind: "gap", text: "⋯" }, ...rows] : rows;
}
