import { ODD_SPACES } from "./odd-spaces.ts";
import { readString } from "./string-literal.ts";

export type Literal = string | number | null | Literal[];

export interface ListLiteral {
  /** Undefined when the list is cut off, or holds anything but data. */
  value: Literal[] | undefined;
  /** Where reading ended, in success or not. */
  end: number;
}

const DEEPEST_NESTING = 3;
const BLANK = new RegExp(String.raw`[\s${ODD_SPACES}]+|(?:#|//)[^\n]*`, "uy");
const ATOM = /(-?\d{1,15}(?:\.\d{1,15})?|all|None|null)\b/y;

/** Reads the list that starts at `start`: numbers, strings and lists only. Nothing is ever evaluated. */
export function readList(text: string, start: number, nesting = 1): ListLiteral {
  const closer = text[start] === "(" ? ")" : "]";
  const items: Literal[] = [];
  let at = skipBlanks(text, start + 1);
  while (text[at] !== closer) {
    const item = readItem(text, at, nesting);
    if (item.value === undefined) return { value: undefined, end: item.end };
    items.push(item.value);
    at = skipBlanks(text, item.end);
    if (text[at] === ",") at = skipBlanks(text, at + 1);
    else if (text[at] !== closer) return { value: undefined, end: at };
  }
  return { value: items, end: at + 1 };
}

function readItem(text: string, start: number, nesting: number): { value: Literal | undefined; end: number } {
  if ((text[start] === "[" || text[start] === "(") && nesting < DEEPEST_NESTING) {
    return readList(text, start, nesting + 1);
  }
  let string = readString(text, start);
  if (string) {
    // As in Python, strings side by side are one.
    while (string.value !== undefined) {
      const more = readString(text, skipBlanks(text, string.end));
      if (!more) break;
      string = { value: more.value === undefined ? undefined : string.value + more.value, end: more.end };
    }
    return string;
  }
  ATOM.lastIndex = start;
  const atom = ATOM.exec(text)?.[0];
  if (atom === undefined) return { value: undefined, end: start };
  const value = atom === "all" ? atom : /^n/i.test(atom) ? null : Number(atom);
  return { value, end: start + atom.length };
}

function skipBlanks(text: string, start: number): number {
  let at = start;
  for (BLANK.lastIndex = at; BLANK.test(text); ) at = BLANK.lastIndex;
  return at;
}
