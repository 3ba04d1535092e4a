import { DiffError, indentOf } from "./diff.ts";

export const FENCE = /^[ \t]*(`{3,}|~{3,}(?!~))([^`]*)$/;

/** A place in the lines of an answer. It takes off the margin that a list or a fence gives to a whole diff. */
export class AnswerLines {
  readonly #lines: string[];
  at = 0;
  margin = 0;

  constructor(answer: string) {
    this.#lines = answer.split(/\r?\n/);
  }

  get isAtEnd(): boolean {
    return this.at >= this.#lines.length;
  }

  /** The current line, or one near it, as it was written. */
  raw(ahead = 0): string {
    return this.#lines[this.at + ahead] ?? "";
  }

  line(ahead = 0): string {
    const line = this.raw(ahead);
    return this.margin === 0 ? line : line.slice(indentOf(line.slice(0, this.margin)).length);
  }

  /** What the current line has left of `margin`, such as a list's bullet, becomes space. */
  moveMarginTo(margin: number): void {
    this.margin = margin;
    this.#lines[this.at] = " ".repeat(margin) + this.raw().slice(margin);
  }

  get isInMargin(): boolean {
    return this.raw().slice(0, this.margin).trim() !== "";
  }

  /** The current line as text of a file, whose own indentation must be beyond doubt. */
  content(): string {
    if (!this.isInMargin) return this.line();
    throw new DiffError(
      `Line ${this.at + 1} of the diff is indented less than its header. Start every line of the diff at the left edge.`,
    );
  }

  /** The first line from here on that is not empty. */
  nextText(): string {
    let ahead = 0;
    while (this.at + ahead < this.#lines.length && this.line(ahead) === "") ahead += 1;
    return this.line(ahead);
  }

  /** The first line from here on that matches. */
  find(pattern: RegExp): string | undefined {
    for (let at = this.at; at < this.#lines.length; at += 1) {
      if (pattern.test(this.#lines[at] ?? "")) return this.#lines[at];
    }
    return undefined;
  }

  lastIndexOf(text: string): number {
    return this.#lines.findLastIndex((line) => line.trim() === text);
  }
}
