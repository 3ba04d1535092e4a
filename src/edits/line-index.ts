import { DiffError, indentOf } from "./diff.ts";

export type Comparison = (text: string) => string;

const TYPOGRAPHIC: [RegExp, string][] = [
  [/[\u2018-\u201b]/g, "'"],
  [/[\u201c-\u201f]/g, '"'],
  [/[\u2010-\u2015\u2212]/g, "-"],
  [/[\u00a0\u2002-\u200a\u202f]/g, " "],
];

/** Ignores the spaces around a line, and reads typographic quotes, dashes and spaces as plain ones. */
export const loosely: Comparison = (text) =>
  /[\u00a0-\u2212]/.test(text)
    ? TYPOGRAPHIC.reduce((plain, [marks, mark]) => plain.replace(marks, mark), text.trim())
    : text.trim();

export const trimmed: Comparison = (text) => text.trimEnd();

/** From the strictest to the loosest. */
export const COMPARISONS: readonly Comparison[] = [(text) => text, trimmed, loosely];

const MAX_STEPS = 20_000_000;
/** Reading a line into an index takes about as long as this many comparisons. */
export const STEPS_TO_INDEX = 16;
/** Git cuts an anchor at 80 bytes, which may be inside a word. */
const CUT_ANCHOR_BYTES = 76;

/** Counts the comparisons that one diff costs, so that no diff can hold up the event loop for long. */
export class WorkLimit {
  #left = MAX_STEPS;

  get exceeded(): boolean {
    return this.#left < 0;
  }

  spend(steps: number): void {
    this.#left -= steps;
    if (!this.exceeded) return;
    throw new DiffError(
      "The diff takes too long to place. Use fewer hunks, with true line numbers and lines that are rare in the file.",
    );
  }
}

/** The lines that an anchor's line governs, from 0: `end` is the first that it does not. */
export interface Scope {
  line: number;
  end: number;
}

interface Table {
  texts: string[];
  places: Map<string, number[]>;
}

/** A file's lines, indexed so that a search costs about as much as what it looks for. */
export class LineIndex {
  readonly texts: readonly string[];
  readonly work: WorkLimit;
  readonly #tables = new Map<Comparison, Table>();
  readonly #scopes = new Map<string, Scope[]>();

  constructor(texts: readonly string[], work: WorkLimit) {
    this.texts = texts;
    this.work = work;
  }

  /** Every line at which `wanted` starts, in order. */
  find(wanted: readonly string[], compare: Comparison): number[] {
    const { texts, places } = this.#table(compare);
    const want = wanted.map(compare);
    const lists = want.map((text) => places.get(text) ?? []);
    const rarest = lists.reduce(
      (best, list, at) => (list.length < (lists[best]?.length ?? 0) ? at : best),
      0,
    );
    return (lists[rarest] ?? [])
      .map((line) => line - rarest)
      .filter((start) => {
        const differs = want.findIndex((text, offset) => texts[start + offset] !== text);
        this.work.spend(2 + (differs < 0 ? want.length : differs));
        return differs < 0;
      });
  }

  get looseTexts(): readonly string[] {
    return this.#table(loosely).texts;
  }

  linesWith(text: string): readonly number[] {
    return this.#table(loosely).places.get(loosely(text)) ?? [];
  }

  /** One scope for each line that is the anchor or, if there is none, that holds it. */
  scopesOf(anchor: string): Scope[] {
    const known = this.#scopes.get(anchor);
    if (known) return known;
    const whole = this.linesWith(anchor);
    const lines = whole.length > 0 ? whole : this.#linesHolding(loosely(anchor));
    const scopes = lines.map((line) => ({ line, end: this.#blockEnd(line) }));
    this.#scopes.set(anchor, scopes);
    return scopes;
  }

  #linesHolding(anchor: string): number[] {
    const { texts } = this.#table(loosely);
    // Models drop or misremember a function's parameters.
    const name = anchor.replace(/(?<=\w)[(:{].*/s, "");
    for (const part of new Set([anchor, name])) {
      const mayGoOn = Buffer.byteLength(part) >= CUT_ANCHOR_BYTES || /\W$/.test(part);
      const found: number[] = [];
      for (const [line, text] of texts.entries()) {
        this.work.spend(2 + (text.length >> 6));
        const at = text.indexOf(part);
        if (at < 0 || /\w/.test(text.charAt(at - 1))) continue;
        if (mayGoOn || !/\w/.test(text.charAt(at + part.length))) found.push(line);
      }
      if (found.length > 0) return found;
    }
    return [];
  }

  /** A block ends at the next word that is indented no deeper. A line that opens none governs all that follows. */
  #blockEnd(line: number): number {
    const depth = indentOf(this.texts[line] ?? "").length;
    let opens = false;
    for (let at = line + 1; at < this.texts.length; at += 1) {
      this.work.spend(4);
      const text = this.texts[at] ?? "";
      const indent = indentOf(text).length;
      if (indent > depth) opens ||= indent < text.length;
      else if (/[A-Za-z_$]/.test(text.charAt(indent)) && !/^(public|private|protected):/.test(text)) {
        return opens ? at : this.texts.length;
      }
    }
    return this.texts.length;
  }

  #table(compare: Comparison): Table {
    const known = this.#tables.get(compare);
    if (known) return known;
    this.work.spend(this.texts.reduce((steps, text) => steps + STEPS_TO_INDEX + (text.length >> 4), 0));
    const table: Table = { texts: this.texts.map(compare), places: new Map() };
    for (const [line, text] of table.texts.entries()) {
      const list = table.places.get(text);
      if (list) list.push(line);
      else table.places.set(text, [line]);
    }
    this.#tables.set(compare, table);
    return table;
  }
}
