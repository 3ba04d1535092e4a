/** What is wrong with a diff, in words for the model that wrote it. */
export class DiffError extends Error {}

/** One file's part of a diff, as a model wrote it. */
export interface FileChange {
  /** With any `a/` or `b/`. Undefined for a new file. */
  from: string | undefined;
  /** Undefined for a deleted file. */
  to: string | undefined;
  /** `from` stays where it is. */
  copies?: boolean;
  executable?: boolean;
  /** The file that it adds may take the place of another: always, or if it keeps most of that one's lines. */
  replaces?: "always" | "if alike";
  /** Its form has no `a/` or `b/` before a path, so one that is there is most likely a folder. */
  isLiteral?: boolean;
  /** It is literal only by the look of its git header, so such a folder must exist. */
  mayBeMistyped?: boolean;
  /** What `from` is if its prefix is a folder after all. If there is such a file, the diff is in doubt. */
  unlessFile?: string;
  /** The words of the prose above it. None may be another file. */
  otherNames?: string[];
  /** What the file would hold if a line that was read as a mark or as prose were its text. If it does, the diff is in doubt. */
  otherReadings?: string[][];
  hunks: Hunk[];
}

export interface Hunk {
  /** Where the header says that it starts in the old file, from 0. Models often get this wrong. */
  start?: number;
  /** The texts after `@@`, outermost first. Each names a line above the hunk, such as a class's first. */
  anchors: string[];
  lines: HunkLine[];
  endsFile?: boolean;
  /** A SEARCH/REPLACE block: all its lines must match, and blocks come in any order. */
  isSearch?: boolean;
}

export interface HunkLine {
  kind: " " | "-" | "+";
  text: string;
  /** It ends the file, with no line break. */
  unterminated?: boolean;
}

/** The lines that a hunk expects to find in the file. */
export function oldSide(lines: readonly HunkLine[]): HunkLine[] {
  return lines.filter(({ kind }) => kind !== "+");
}

export function onlyAdds(hunks: readonly Hunk[]): boolean {
  return hunks.length > 0 && hunks.every(({ lines }) => lines.every(({ kind }) => kind === "+"));
}

export function indentOf(text: string): string {
  return text.slice(0, text.search(/[^ \t]|$/));
}
