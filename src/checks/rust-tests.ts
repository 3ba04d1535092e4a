// Rust keeps tests beside the code, as modules and functions at the top level of a file.

/** Comments, raw strings, strings and characters, in which a brace means nothing. */
const INERT =
  /\/\/.*|\/\*[^]*?(?:\*\/|$)|\bb?r(#*)"[^]*?(?:"\1|$)|"(?:[^"\\]|\\[^])*"?|'(?:[^'\\\n]|\\.[^'\n]{0,8})'/g;
const TEST_ATTRIBUTE = /^#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)/gm;

/** A source file's test items, and all the rest. */
export function splitInlineTests(text: string): { code: string; tests: string } {
  const bare = text.replace(INERT, ({ length }) => " ".repeat(length));
  const parts = { code: "", tests: "" };
  let read = 0;
  for (const { index } of bare.matchAll(TEST_ATTRIBUTE)) {
    if (index < read) continue;
    const end = endOfItem(bare, index);
    parts.code += text.slice(read, index);
    parts.tests += `${text.slice(index, end)}\n`;
    read = end;
  }
  return { ...parts, code: parts.code + text.slice(read) };
}

function endOfItem(bare: string, start: number): number {
  const marks = /[[\]{}();]/g;
  marks.lastIndex = start;
  let depth = 0;
  for (const { 0: mark, index } of bare.matchAll(marks)) {
    if (mark !== ";") depth += "[{(".includes(mark) ? 1 : -1;
    if (depth === 0 && (mark === ";" || mark === "}"))
      return index + (mark === "}" && bare[index + 1] === ";" ? 2 : 1);
  }
  return bare.length;
}
