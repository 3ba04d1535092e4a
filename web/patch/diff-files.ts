import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";

export interface Line {
  /** A `gap` stands for lines that are not shown, and a `remark` is Git's own. */
  kind?: "added" | "removed" | "remark" | "gap";
  before?: number;
  after?: number;
  text: string;
  /** It ends in CRLF, where other lines of its file end in LF. */
  showsCrlf?: boolean;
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
const MODES: Record<string, string> = { 100755: "executable", 120000: "symbolic link", 160000: "submodule" };

/** A part that cannot be read is kept as its text, so nothing of a patch goes unseen. */
export function filesOf(patch: string): DiffFile[] {
  return patch.split(/(?<=\n)(?=diff --git )/).flatMap((section) => {
    // The parser takes Git's binary data for a file with no changes.
    const isBinary = section.includes("\nGIT binary patch\n");
    const [, mode] = /\n(?:(?:new|deleted) file mode|index \S+) (\d{6})\r?\n/.exec(section) ?? [];
    try {
      const files = parsePatch(section);
      if (files.every(({ oldFileName }) => oldFileName))
        return files.map((file) => fileOf(file, isBinary, mode));
    } catch {
      // Shown as text.
    }
    const lines = section.split("\n").map((text) => ({ text }));
    return { path: "", name: "Not read as a diff", isDeleted: false, isBinary, added: 0, removed: 0, lines };
  });
}

function fileOf(file: StructuredPatch, isBinary: boolean, mode = ""): DiffFile {
  const [from = "", to = ""] = [file.oldFileName, file.newFileName].map((name) =>
    name?.replace(/^[ab]\//, ""),
  );
  const isNew = file.isCreate === true || from === "/dev/null";
  const isDeleted = file.isDelete === true || to === "/dev/null";
  const path = isDeleted ? from : to;
  const lines = file.hunks.flatMap(linesOf);
  const fate = isNew ? "new" : isDeleted ? "deleted" : "";
  const notes = [
    // That a file stays executable is no news.
    [fate, (fate || mode !== "100755") && MODES[mode]].filter(Boolean).join(" "),
    !fate && file.newMode && file.newMode !== file.oldMode && `mode ${file.newMode}`,
    markEndings(lines),
  ].filter(Boolean);
  const count = (wanted: Line["kind"]): number => lines.filter(({ kind }) => kind === wanted).length;
  return {
    path,
    name:
      (fate || from === to ? path : `${from} → ${to}`) + (notes.length > 0 ? ` (${notes.join(", ")})` : ""),
    isDeleted,
    isBinary: isBinary || file.isBinary === true,
    added: count("added"),
    removed: count("removed"),
    lines,
  };
}

/** Where a file has both kinds of line ending, marks the lines with CRLF. Names the change, if every changed line has it. */
function markEndings(lines: readonly Line[]): string | undefined {
  // Git's remark follows a line that has no ending.
  const ended = lines.filter(
    ({ before, after }, at) => (before ?? after) !== undefined && lines[at + 1]?.kind !== "remark",
  );
  const isCrlf = ({ text }: Line): boolean => text.endsWith("\r");
  if (ended.every(isCrlf)) return undefined;
  for (const line of ended.filter(isCrlf)) line.showsCrlf = true;
  const [was, is] = ["removed", "added"].map((wanted) => {
    const endings = new Set(
      ended.filter(({ kind }) => kind === wanted).map((line) => (isCrlf(line) ? "CRLF" : "LF")),
    );
    return endings.size === 1 ? [...endings][0] : undefined;
  });
  return was && is && was !== is ? `${was} → ${is}` : undefined;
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
