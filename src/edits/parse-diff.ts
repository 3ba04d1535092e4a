import { unquotePath } from "../files/git-path.ts";
import { countOf } from "../text/format.ts";
import { DiffError, type FileChange, type Hunk, type HunkLine } from "./diff.ts";
import { isSearchMarker, pathIn, readSearchReplace } from "./search-replace.ts";

const MAX_ANSWER_CHARACTERS = 2_000_000;
const FENCE = /^( *)(`{3,}|~{3,}(?!~))[^`]*$/;
const HUNK_NUMBERS = /^@@+ *-(\d+)(?:,(\d+))? +\+\d+(?:,(\d+))?/;
/** The patch format that OpenAI's models are trained on, and fall back to. */
const ENVELOPE_HEADER = /^\*\*\* (Add|Update|Delete) File: (.+)/;

/** Every file change in an answer, whatever prose and fences surround them. Hunks' counts are not trusted. */
export function parseDiff(answer: string): FileChange[] {
  if (answer.length > MAX_ANSWER_CHARACTERS) {
    throw new DiffError(`The answer is over the limit of ${countOf(MAX_ANSWER_CHARACTERS, "character")}.`);
  }
  const changes = new DiffReader(answer.split(/\r?\n/)).read();
  // Models like to show a change, and then show it again in a summary.
  return [...new Map(changes.map((change) => [JSON.stringify(change), change])).values()];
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
  readonly #lines: string[];
  readonly #changes: FileChange[] = [];
  #at = 0;
  #fence: { indent: number; marker: string } | undefined;
  /** Whether the last change is a `diff --git` line whose `---` and `+++` lines may still come. */
  #inGitHeader = false;
  /** The last line of prose, which may name the file of a SEARCH/REPLACE block. */
  #prose = "";

  constructor(lines: string[]) {
    this.#lines = lines;
  }

  read(): FileChange[] {
    while (this.#at < this.#lines.length) {
      if (this.#line().startsWith("@@")) this.#readHunk();
      else if (this.#atPaths(0)) this.#readPaths();
      else if (isSearchMarker(this.#line())) this.#readSearchReplace();
      else this.#readOther();
    }
    return this.#changes;
  }

  /** A line at or after the current one, without the indentation of the fence around it. */
  #line(ahead = 0): string {
    const line = this.#lines[this.#at + ahead] ?? "";
    return line.slice(Math.min(this.#fence?.indent ?? 0, line.search(/[^ ]|$/)));
  }

  #atPaths(ahead: number): boolean {
    return this.#line(ahead).startsWith("--- ") && this.#line(ahead + 1).startsWith("+++ ");
  }

  #atClosingFence(): boolean {
    return this.#fence !== undefined && this.#line().startsWith(this.#fence.marker);
  }

  #readPaths(): void {
    const earlier = this.#inGitHeader ? this.#changes.pop() : undefined;
    const [from, to] = [pathOf(this.#line().slice(4)), pathOf(this.#line(1).slice(4))];
    this.#changes.push({ ...earlier, from, to, hunks: [] });
    this.#inGitHeader = false;
    this.#at += 2;
    if (/^[ +-]/.test(this.#line()) && !this.#atPaths(0)) this.#readBody({ anchors: [] });
  }

  #readSearchReplace(): void {
    const path = pathIn(this.#prose) ?? this.#changes.at(-1)?.to;
    if (path === undefined) {
      throw new DiffError("A SEARCH/REPLACE block names no file. Put its path alone on the line before it.");
    }
    const hunk = readSearchReplace(() => {
      this.#at += 1;
      return this.#at < this.#lines.length ? this.#line() : undefined;
    });
    this.#at += 1;
    this.#prose = "";
    if (hunk) this.#changes.push({ from: path, to: path, hunks: [hunk] });
  }

  #readOther(): void {
    const line = this.#line();
    const opening = this.#fence ? null : FENCE.exec(line);
    const [, action, path] = ENVELOPE_HEADER.exec(line) ?? [];
    const change = this.#changes.at(-1);
    if (opening || this.#atClosingFence()) {
      // As in "```python src/app.py".
      this.#prose = pathIn(line.replace(/^ *[`~]+(?:\w+[ :])?/, "")) ?? this.#prose;
      this.#fence = opening ? { indent: opening[1]?.length ?? 0, marker: opening[2] ?? "" } : undefined;
      this.#inGitHeader = false;
    } else if (line.startsWith("diff --git ")) {
      const paths = line.slice("diff --git ".length);
      const split = Math.max(paths.lastIndexOf(" b/"), paths.lastIndexOf(' "b/'));
      const middle = split < 0 ? paths.indexOf(" ") : split;
      this.#changes.push({
        from: pathOf(paths.slice(0, middle)),
        to: pathOf(paths.slice(middle)),
        hunks: [],
      });
      this.#inGitHeader = true;
    } else if (path !== undefined) {
      const [from, to] = [action === "Add" ? undefined : path, action === "Delete" ? undefined : path];
      this.#changes.push({ from: from?.trim(), to: to?.trim(), hunks: [] });
    } else if (change && line.startsWith("*** Move to: ")) {
      change.to = pathOf(line.slice("*** Move to: ".length));
    } else if (change && this.#inGitHeader) {
      if (/^new file mode 1[26]0000|^GIT binary patch/.test(line)) {
        throw new DiffError("A diff can hold only text files: no links, submodules or binary data.");
      }
      if (line.startsWith("copy from ")) change.copies = true;
      if (line.startsWith("new file mode")) change.from = undefined;
      if (line.startsWith("deleted file mode")) change.to = undefined;
      if (/^new (file )?mode/.test(line)) change.executable = line.includes("755");
    } else if (line.trim() !== "") {
      this.#prose = line;
    }
    this.#at += 1;
    if (path !== undefined && /^[ +-]/.test(this.#line())) this.#readBody({ anchors: [] });
  }

  #readHunk(): void {
    const anchors: string[] = [];
    let numbers: RegExpExecArray | null = null;
    // OpenAI's format narrows a place with one header under another: a class, and then its method.
    for (; this.#line().startsWith("@@"); this.#at += 1) {
      const own = HUNK_NUMBERS.exec(this.#line());
      if (own) anchors.length = 0;
      numbers = own ?? numbers;
      const anchor = this.#line()
        .slice(own?.[0].length)
        .replace(/^[ .]*@@+(?: *\.{3} *@@)?/, "")
        .replace(/@@$/, "");
      if (/[\p{L}_$]/u.test(anchor)) anchors.push(anchor.trim());
    }
    if (!numbers) return this.#readBody({ anchors });
    const [first, oldCount, newCount] = [numbers[1], numbers[2] ?? 1, numbers[3] ?? 1];
    // A header that counts no old lines names the line before the hunk.
    const start = Math.max(0, Number(first) - (oldCount === "0" ? 0 : 1));
    this.#readBody({ anchors, start }, Number(oldCount) + Number(newCount));
  }

  /** `promised` is the header's two counts together. It only helps to tell where an unfenced diff ends. */
  #readBody(header: Pick<Hunk, "start" | "anchors">, promised = 0): void {
    const lines: HunkLine[] = [];
    let counted = 0;
    for (; this.#at < this.#lines.length && !this.#atHunkEnd(counted < promised); this.#at += 1) {
      const line = this.#line();
      const [kind] = line;
      const last = lines.at(-1);
      if (line.startsWith("\\ ")) {
        if (last) last.unterminated = true;
        continue;
      }
      // Anything else is context that has lost its leading space.
      const marked = kind === " " || kind === "-" || kind === "+";
      lines.push(marked ? { kind, text: line.slice(1) } : { kind: " ", text: line });
      counted += kind === "-" || kind === "+" ? 1 : 2;
    }
    while (lines.at(-1)?.kind === " " && lines.at(-1)?.text.trim() === "") lines.pop();
    if (lines.every(({ kind }) => kind === " ")) return;

    const change = this.#changes.at(-1);
    if (!change)
      throw new DiffError('A hunk names no file. Put "--- a/PATH" and "+++ b/PATH" lines before it.');
    change.hunks.push({ ...header, lines, endsFile: this.#line().startsWith("*** End of File") });
    this.#inGitHeader = false;
  }

  #atHunkEnd(morePromised: boolean): boolean {
    const line = this.#line();
    if (/^(@@|diff -|\*\*\* )/.test(line) || this.#atClosingFence()) return true;
    // Without the last test, these could be the removal of "-- x" and the addition of "++ y".
    if (this.#atPaths(0)) return this.#line(2).startsWith("@@") || /^--- (a\/|\/dev\/null)/.test(line);
    if (this.#fence) return false;
    if (line.startsWith("```")) return true;
    if (line === "") return !morePromised && /^- \S/.test(this.#line(1));
    return !/^[ +\\-]/.test(line) && !(morePromised && this.#line(-1) !== "");
  }
}

function pathOf(written: string): string | undefined {
  const [path = ""] = written.trim().split("\t");
  return path === "/dev/null" ? undefined : unquotePath(path);
}
