import { countOf } from "../text/format.ts";
import { oneLine } from "../text/shorten.ts";
import { AnswerLines, FENCE } from "./answer-lines.ts";
import { DiffError, type FileChange, type Hunk, indentOf, oldSide, onlyAdds } from "./diff.ts";
import { type GitHeader, goesOnWith, openHeader, pathOf, underHeader } from "./git-header.ts";
import { labelOnFence, readProse } from "./label.ts";
import { changesFollow, ENVELOPE_MARK, isAtPaths, readHunk, type Surroundings } from "./read-hunk.ts";
import { readSearchReplace, SEARCH } from "./search-replace.ts";

const MAX_ANSWER_CHARACTERS = 2_000_000;
const GIT_HEADER =
  /^(?:index |(?:old|new|deleted) (?:file )?mode |(?:dis)?similarity |(?:rename|copy) (?:from|to) )/;
const NOT_TEXT = /^new (?:file )?mode 1[26]0000|^GIT binary patch|^Binary files? .* differs?\s*$/;
/** The second hash is not that of an empty file. */
const HAS_CONTENT = /^index \w+\.\.(?!0+\b|e69de29|473a0f4)/;
const LIST_MARGIN = /^[ \t]*(?:(?:[-*]|\d+[.)]) +)?/;

/** Every file change in an answer, whatever prose and fences surround them. Hunks' counts are not trusted. */
export function parseDiff(answer: string): FileChange[] {
  if (answer.length > MAX_ANSWER_CHARACTERS) {
    throw new DiffError(`The answer is over the limit of ${countOf(MAX_ANSWER_CHARACTERS, "character")}.`);
  }
  const changes = new DiffReader(new AnswerLines(answer)).read();
  // Models like to show a change, and then show it again in a summary.
  const keyOf = ({ from, to, copies, executable, hunks }: FileChange): string =>
    JSON.stringify([from, to, copies, executable, hunks]);
  return [...new Map(changes.map((change) => [keyOf(change), change])).values()];
}

/** Whether an answer is meant as a change to files, well formed or not. */
export function holdsDiff(answer: string): boolean {
  try {
    return parseDiff(answer).length > 0;
  } catch (error) {
    if (error instanceof DiffError) return answer.length <= MAX_ANSWER_CHARACTERS;
    throw error;
  }
}

class DiffReader {
  readonly #answer: AnswerLines;
  readonly #changes: FileChange[] = [];
  readonly #around: Surroundings = { fence: undefined, envelope: undefined };
  readonly #lastEndOfPatch: number;
  /** The change that was named last. It may not be in the list, if it changes nothing. */
  #current: FileChange | undefined;
  /** Its git header, while the `---` and `+++` lines may still come. */
  #header: GitHeader | undefined;
  /** In a fence of source code, an indented diff is only one of its strings. */
  #inCode = false;
  /** The lines of prose since that change, which may name the file of the next. */
  #prose: string[] = [];

  constructor(answer: AnswerLines) {
    this.#answer = answer;
    this.#lastEndOfPatch = answer.lastIndexOf("*** End Patch");
  }

  read(): FileChange[] {
    const answer = this.#answer;
    while (!answer.isAtEnd) {
      const line = this.#lineInItsMargin();
      if (line.startsWith("@@")) this.#readHunk();
      else if (isAtPaths(answer)) this.#readPaths();
      else if (SEARCH.test(line)) this.#readSearchReplace();
      else if (ENVELOPE_MARK.test(line)) this.#readEnvelopeMark(line);
      else this.#readOther(line);
    }
    return this.#changes;
  }

  /** A line that opens a diff sets the margin of those that follow it. */
  #lineInItsMargin(): string {
    const answer = this.#answer;
    const margin = LIST_MARGIN.exec(answer.raw())?.[0].length ?? 0;
    const line = answer.raw().slice(margin);
    const opens =
      /^(?:diff --git |\*\*\* Begin Patch\s*$|\*\*\* \w+ File: )/.test(line) ||
      SEARCH.test(line) ||
      (line.startsWith("--- ") && answer.raw(1).trimStart().startsWith("+++ ")) ||
      (line.startsWith("@@") && (this.#current !== undefined || /^@@ -\d/.test(line)));
    const isContext =
      this.#current !== undefined && margin === answer.margin + 1 && answer.line().startsWith(" ");
    if (!opens || isContext || (this.#inCode && margin > answer.margin)) return answer.line();
    answer.moveMarginTo(margin);
    return line;
  }

  #begin(change: FileChange): void {
    this.#changes.push(change);
    this.#current = change;
    this.#header = undefined;
    this.#prose = [];
  }

  /** Has the last change refused if its file holds these lines. */
  #doubt(...lines: string[]): void {
    if (this.#current) (this.#current.otherReadings ??= []).push(lines);
  }

  #readPaths(): void {
    const answer = this.#answer;
    const [from, to] = [pathOf(answer.line().slice(4)), pathOf(answer.line(1).slice(4))];
    const header =
      this.#header && goesOnWith(this.#header, answer.line().slice(4)) ? this.#header : undefined;
    const earlier = header && this.#changes.pop();
    const paths = header ? underHeader(header, { from, to }) : { from, to };
    // These could also be the last file's removal of "-- x" and addition of "++ y".
    if (!this.#header) this.#doubt(answer.line().slice(1));
    if (from === undefined && to === undefined) throw new DiffError("Both paths of a diff are /dev/null.");
    this.#begin({ ...paths, copies: earlier?.copies, executable: earlier?.executable, hunks: [] });
    answer.at += 2;
    this.#readHunk();
  }

  #readHunk(): void {
    const hunk = readHunk(this.#answer, this.#around);
    const label = this.#prose.at(-1);
    const isNew = this.#current && this.#current.from === undefined && !label;
    if (isNew && hunk.lines.some(({ kind, text }) => kind === "-" || (kind === " " && text.trim() !== ""))) {
      throw new DiffError(`Every line of the new file ${this.#current?.to} must start with "+".`);
    }
    if (hunk.lines.every(({ kind }) => kind === " ")) return;
    if (label || !this.#current) {
      // The label could also be context of the last hunk that has lost its space.
      if (label) this.#doubt(label.replace(/^ /, ""));
      const fault = 'A hunk names no file. Put "--- a/PATH" and "+++ b/PATH" lines before it.';
      this.#begin({ ...this.#labelled([hunk], fault), hunks: [] });
    }
    this.#current?.hunks.push(hunk);
    this.#header = undefined;
    if (changesFollow(this.#answer)) this.#doubtEnd(hunk);
  }

  /** What ended the hunk could be context that has lost its space, and then the changes after it would be dropped. */
  #doubtEnd({ lines }: Hunk): void {
    const next = this.#answer.nextText();
    const last = oldSide(lines).at(-1)?.text;
    if (last === undefined || !FENCE.test(next)) return this.#doubt(next);
    this.#doubt(last, next);
    this.#doubt(last, "", next);
  }

  #readSearchReplace(): void {
    const block = readSearchReplace(this.#answer);
    const fault = "A SEARCH/REPLACE block names no file. Put its path alone on the line before it.";
    this.#begin({ ...this.#labelled(block.hunks, fault), ...block });
    if (block.hunks.length === 0 && !block.otherReadings) this.#changes.pop();
  }

  /** The file that the prose gives as a label or, if it names none, the last one. */
  #labelled(hunks: readonly Hunk[], fault: string): Omit<FileChange, "hunks"> {
    const { from = "a/", to, isLiteral } = this.#current ?? {};
    const label = readProse(this.#prose, !this.#current);
    if (label?.path !== undefined && (label.mayCreate || !onlyAdds(hunks)))
      return { from: label.path, to: label.path, isLiteral: true, otherNames: label.others };
    if (!label || label.path !== undefined || to === undefined) throw new DiffError(fault);
    // The prefixes stay a pair, so that "b/" is not taken for a folder.
    const isPair = !isLiteral && from.startsWith("a/");
    return { from: isPair ? to.replace(/^b\//, "a/") : to, to, isLiteral, otherNames: label.others };
  }

  #readEnvelopeMark(line: string): void {
    const answer = this.#answer;
    const [, action, path] = /^\*\*\* (Add|Update|Delete) File: *(\S.*)/.exec(line.trimEnd()) ?? [];
    answer.at += 1;
    if (path !== undefined) {
      const [from, to] = [action === "Add" ? undefined : path, action === "Delete" ? undefined : path];
      this.#begin({ from, to, isLiteral: true, hunks: [] });
      this.#readHunk();
    } else if (this.#current && line.startsWith("*** Move to: ")) {
      this.#current.to = pathOf(line.slice("*** Move to: ".length));
      this.#readHunk();
    } else if (/^\*\*\* Begin Patch/i.test(line)) {
      this.#around.envelope = this.#lastEndOfPatch >= answer.at ? "closed" : "open";
    } else if (/^\*\*\* End Patch/i.test(line)) {
      this.#around.envelope = undefined;
    } else if (line.startsWith("*** End of File")) {
      this.#readHunk();
    } else if (this.#current || this.#around.envelope) {
      throw new DiffError(
        `"${oneLine(line, 80)}" is no header of a patch. Use "*** Add File:", "*** Update File:" or "*** Delete File:".`,
      );
    }
  }

  #readOther(line: string): void {
    const { fence } = this.#around;
    const [, opening, language = ""] = (fence ? null : FENCE.exec(line)) ?? [];
    if (opening || (fence && line.trimStart().startsWith(fence))) {
      const label = labelOnFence(line, this.#prose.length > 0);
      if (label) this.#prose.push(label);
      this.#answer.margin = opening ? indentOf(this.#answer.raw()).length : 0;
      this.#around.fence = opening;
      if (this.#around.envelope === "open") this.#around.envelope = undefined;
      this.#inCode = !/^(?:u?diff|patch|text|$)/.test(language.trim());
      this.#header = undefined;
    } else if (line.startsWith("diff --git ")) {
      const header = openHeader(line, this.#headerBelow());
      this.#begin({ ...header.meant, hunks: [] });
      this.#header = header;
    } else if (this.#current && this.#header && (GIT_HEADER.test(line) || NOT_TEXT.test(line))) {
      this.#header.lines.push(line);
      this.#readGitHeader(line, this.#current);
    } else if (this.#current && NOT_TEXT.test(line)) {
      throw notText();
    } else if (/[\p{L}\d]/u.test(line)) {
      // An item of a list could also be the removal of a line that starts with a space.
      if (line.startsWith("- ") && !fence) this.#doubt(line.slice(1));
      this.#prose.push(line);
      this.#header = undefined;
    }
    this.#answer.at += 1;
  }

  #headerBelow(): string[] {
    const lines: string[] = [];
    for (let line = this.#answer.line(1); GIT_HEADER.test(line); line = this.#answer.line(lines.length + 1))
      lines.push(line);
    return lines;
  }

  #readGitHeader(line: string, change: FileChange): void {
    const lacksContent =
      change.from === undefined && HAS_CONTENT.test(line) && !/^(--- |@@)/.test(this.#answer.line(1));
    if (lacksContent || (NOT_TEXT.test(line) && change.to !== undefined)) throw notText();
    if (line.startsWith("copy from ")) change.copies = true;
    if (line.startsWith("new file mode")) change.from = undefined;
    if (line.startsWith("deleted file mode")) change.to = undefined;
    if (/^new (file )?mode/.test(line)) change.executable = line.includes("755");
  }
}

function notText(): DiffError {
  return new DiffError(
    "A diff can hold only text files, each with its lines: no links, submodules or binary data. Leave the others out.",
  );
}
