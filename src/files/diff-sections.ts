import type { TextFile } from "../domain/task.ts";
import { linesOf } from "../events/prompt-text.ts";
import { diffPlaces } from "../text/diff-lines.ts";
import { isLarge } from "./file-parts.ts";
import { unquotePath, withoutPrefix } from "./git-path.ts";

const FIRST_HUNK = /^--- .*\r?\n\+\+\+ .*\r?\n@@ -\d/m;
/** How the output of diff, svn diff, and git's diff, show, log and format-patch begins. */
const DIFF_START = /^\s*(?:diff |--- |Index: |Only in |(?:From |commit )?[0-9a-f]{7,64}\b)/;

/** What a unified diff says of one file. */
export interface DiffSection {
  path: string;
  text: string;
  isDeleted: boolean;
  /** The lines of the changed file that it shows, by their numbers. */
  shown: Map<number, string>;
}

/** Marks a file that is a diff: by its name or, as a pipe has none, by how it begins. */
export function markedIfDiff(file: TextFile): TextFile {
  const { path, text, source, firstLine } = file;
  const isMeant = /\.(?:diff|patch)$/i.test(path) || (!source && DIFF_START.test(text));
  return isMeant && !firstLine && !isLarge([file]) && FIRST_HUNK.test(text)
    ? { ...file, isDiff: true }
    : file;
}

/** The paths that a section of git's names. A renamed file has two, the new one first. */
export function gitPathsOf(section: string): string[] {
  const [header = "", ...lines] = section.split("\n", 7);
  const renamed = lines.flatMap((line) => /^rename (?:from|to) (.*)$/s.exec(line)?.slice(1) ?? []);
  // Unless the file was renamed, the header holds its name twice: a/NAME b/NAME.
  const names = header.slice("diff --git ".length);
  return renamed.length > 0
    ? renamed.reverse().map(unquotePath)
    : [unquotePath(names.slice(0, names.length >> 1)).slice(2)];
}

/** Anyone's unified diff, file by file. `head` is what comes before the first, such as commit messages. */
export function diffSections(diff: string): { head: string; sections: DiffSection[] } {
  const lines = linesOf(diff);
  const places = diffPlaces(lines);
  const starts: number[] = [];
  let awaitsNames = false;
  for (const [at, line] of lines.entries()) {
    if (places[at] !== undefined) continue;
    const isGits = line.startsWith("diff --git ");
    const isNames = line.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");
    if (isGits || (isNames && !awaitsNames)) starts.push(at);
    if (isGits || isNames) awaitsNames = isGits;
  }
  const sections = starts.map((start, index): DiffSection => {
    const own = lines.slice(start, starts[index + 1]);
    const [before, after] = ["--- ", "+++ "].map((mark) => {
      const line = own.find((each, at) => places[start + at] === undefined && each.startsWith(mark));
      return line && unquotePath(line.slice(mark.length).replace(/\t.*/, ""));
    });
    const isDeleted = after === "/dev/null" || own[1]?.startsWith("deleted file mode ") === true;
    const text = `${own.join("\n")}\n`;
    const shown = own.flatMap((line, at) => {
      const place = places[start + at];
      return typeof place === "number" ? [[place, line.slice(1)] as const] : [];
    });
    const named = isDeleted ? before : after;
    const path = named === undefined ? (gitPathsOf(text)[0] ?? "") : withoutPrefix(named);
    return { path, text, isDeleted, shown: new Map(shown) };
  });
  return { head: lines.slice(0, starts[0]).join("\n"), sections };
}
