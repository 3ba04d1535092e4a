// Web pages, chat programs and word processors put these in a plan, where they look like a space or like nothing.

/** For a character class, with the flag `u`. */
export const ODD_SPACES = String.raw`\u00a0\u1680\u2000-\u200a\u202f\u205f\u2800\u3000\u3164\p{Cf}`;
/** With a terminal's colour codes. */
const ODD = new RegExp(String.raw`[${ODD_SPACES}]|\x1b\[[\d;]{0,20}m`, "gu");

/** `text` with plain spaces for odd ones, and with the same offsets. An invisible mark does not split a word. */
export function withPlainSpaces(text: string): string {
  if (text.search(ODD) < 0) return text;
  return text
    .replace(/\w[\w\p{Cf}]*/gu, (word) => word.replace(/\p{Cf}/gu, "").padEnd(word.length))
    .replace(ODD, (odd) => " ".repeat(odd.length));
}
