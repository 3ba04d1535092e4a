import { DiffError, type Hunk, type HunkLine, oldSide } from "./diff.ts";
import { LineIndex, loosely, STEPS_TO_INDEX, type WorkLimit } from "./line-index.ts";
import { refuseNumberedHunk } from "./line-numbers.ts";
import { refuseOmission } from "./omissions.ts";
import { fitsWhole, placeHunk, type Progress } from "./place-hunk.ts";
import { reindent } from "./reindent.ts";

interface Line {
  text: string;
  /** Its own line break, or "" for a last line that has none. */
  end: string;
}

const BOM = "\ufeff";

/**
 * Applies hunks to one file, which keeps its line breaks, its BOM and its own text of the context.
 * Changes are only noted until the end, so that every hunk can use one index of the lines.
 */
export class TextEditor {
  readonly #bom: string;
  readonly #work: WorkLimit;
  #lines: Line[];
  #index: LineIndex;
  readonly #removed = new Set<number>();
  /** The new lines that go before each old one. */
  readonly #inserted = new Map<number, Line[]>();
  readonly #insertedTexts = new Set<string>();
  /** The SEARCH texts so far, and the stretches of `#lines` that hunks have matched. */
  readonly #searched = new Set<string>();
  readonly #matched = new Set<string>();
  #hunks = 0;
  #after = 0;
  /** How many lines the changes that are already in `#lines` have added. */
  #growth = 0;
  /** How far the last hunk was from its header's number. */
  #error = 0;

  constructor(content: string, work: WorkLimit) {
    this.#bom = content.startsWith(BOM) ? BOM : "";
    this.#work = work;
    this.#lines = splitLines(content.slice(this.#bom.length), work);
    this.#index = this.#newIndex();
  }

  apply(written: Hunk, path: string): void {
    this.#hunks += 1;
    const name = `Hunk ${this.#hunks} of ${path}`;
    const hunk = this.#bom ? { ...written, lines: written.lines.map(withoutBom) } : written;
    const buildsOnEarlier = oldSide(hunk.lines).some(({ text }) => this.#insertedTexts.has(loosely(text)));
    if (buildsOnEarlier && !fitsWhole(this.#index, hunk, this.#progress(hunk))) this.#merge();

    const { at, lines } = placeHunk(this.#index, hunk, this.#progress(hunk), name);
    const old = this.#index.texts.slice(at, at + oldSide(lines).length);
    const indented = reindent(lines, old);
    if (!indented) {
      throw new DiffError(
        `${name} is not indented like the file, so its new lines cannot be placed. From line ${at + 1} the file has:\n${old.slice(0, 12).join("\n")}`,
      );
    }
    refuseNumberedHunk(this.#index.texts, at, lines, path);
    const added = lines.flatMap(({ kind, text }) => (kind === "-" ? [] : text));
    refuseOmission(this.#index.texts, old, added, path);
    this.#refuseRepeat(hunk, at, old, name);
    this.#note(at, indented);
    if (hunk.start !== undefined && lines.length === hunk.lines.length)
      this.#error = at - hunk.start - this.#growth;
  }

  text(): string {
    const lines = this.#edited();
    const lineBreak = this.#lineBreakNear(0);
    const texts = lines.map(({ text, end }, at) => text + (end || (at < lines.length - 1 ? lineBreak : "")));
    return this.#bom + texts.join("");
  }

  /** A second change of the same lines is most often a correction of the first, and then only one is meant. */
  #refuseRepeat({ isSearch }: Hunk, at: number, old: readonly string[], name: string): void {
    if (!isSearch && old.length === 0) return;
    const [stretch, text] = [`${at}+${old.length}`, old.map(loosely).join("\n")];
    if (this.#matched.has(stretch) || (isSearch && this.#searched.has(text))) {
      throw new DiffError(
        `${name} is for the same lines as an earlier one. Give only the final change to them.`,
      );
    }
    this.#matched.add(stretch);
    if (isSearch) this.#searched.add(text);
  }

  #progress({ start }: Hunk): Progress {
    const hints = start === undefined ? [] : [start + this.#growth, start + this.#growth + this.#error];
    return { hints, after: this.#after, removed: this.#removed };
  }

  #note(start: number, lines: readonly HunkLine[]): void {
    let at = start;
    for (const { kind, text, unterminated } of lines) {
      if (kind === "+") {
        const inserted = this.#inserted.get(at) ?? [];
        inserted.push({ text, end: unterminated ? "" : this.#lineBreakNear(at) });
        this.#inserted.set(at, inserted);
        if (text.trim() !== "") this.#insertedTexts.add(loosely(text));
      } else {
        if (kind === "-") this.#removed.add(at);
        at += 1;
      }
      if (kind !== " ") this.#after = at;
    }
  }

  #lineBreakNear(at: number): string {
    return this.#lines[at - 1]?.end || this.#lines[0]?.end || "\n";
  }

  #edited(): Line[] {
    const lines: Line[] = [];
    for (let at = 0; at <= this.#lines.length; at += 1) {
      for (const added of this.#inserted.get(at) ?? []) lines.push(added);
      const old = this.#lines[at];
      if (old && !this.#removed.has(at)) lines.push(old);
    }
    return lines;
  }

  /** Makes the changes so far visible, for a hunk that expects to find them. */
  #merge(): void {
    this.#work.spend(this.#lines.length * STEPS_TO_INDEX);
    const lines = this.#edited();
    this.#growth += lines.length - this.#lines.length;
    this.#lines = lines;
    this.#index = this.#newIndex();
    this.#after = 0;
    for (const changes of [this.#removed, this.#inserted, this.#insertedTexts, this.#matched])
      changes.clear();
  }

  #newIndex(): LineIndex {
    return new LineIndex(
      this.#lines.map(({ text }) => text),
      this.#work,
    );
  }
}

function splitLines(content: string, work: WorkLimit): Line[] {
  const lines: Line[] = [];
  for (let start = 0; start < content.length; ) {
    work.spend(STEPS_TO_INDEX);
    const next = content.indexOf("\n", start) + 1 || content.length;
    const line = content.slice(start, next);
    const end = line.endsWith("\r\n") ? "\r\n" : line.endsWith("\n") ? "\n" : "";
    lines.push({ text: line.slice(0, line.length - end.length), end });
    start = next;
  }
  return lines;
}

function withoutBom(line: HunkLine): HunkLine {
  return line.text.startsWith(BOM) ? { ...line, text: line.text.slice(1) } : line;
}
