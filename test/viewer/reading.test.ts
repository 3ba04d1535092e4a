// How the page reads a reply's tables and a patch's files. Neither needs a browser.
import { expect, test } from "vitest";
import { tokensOf } from "../../web/markdown/tokens.ts";
import { filesOf } from "../../web/patch/diff-files.ts";

const LONG = `x ${"`".repeat(25_000)}${"y".repeat(25_000)}`;

test.each([
  ["lone backticks", "|` |opens code| ` |", ["`", "opens code", "`"]],
  ["a pipe in code", "| `a|b` | c | d |", ["`a|b`", "c", "d"]],
  ["a backtick in code", "| ``a`|b`` | ` | d |", ["``a`|b``", "`", "d"]],
  ["backticks that never close", `|${LONG}|\`\`a|b\`\`|c|`, [LONG, "``a|b``", "c"]],
])("a table's row with %s keeps its cells", (_, row, cells) => {
  const [table]: any = tokensOf(`|a|b|c|\n|-|-|-|\n${row}\n`);
  expect(table.rows[0].map(({ text }: any) => text)).toEqual(cells);
});

const CHANGE = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n";
const ADDITION = "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+a\n";
const NO_ENDING = "\\ No newline at end of file\n";

test.each([
  ["f (new)", `new file mode 100644\n${ADDITION}`, []],
  ["f (new symbolic link)", `new file mode 120000\n${ADDITION}${NO_ENDING}`, []],
  ["f (new executable)", `new file mode 100755\n${ADDITION}`, []],
  ["f (symbolic link)", `index 1..2 120000\n${CHANGE}-a\n+b\n`, []],
  ["f (mode 100755)", "old mode 100644\nnew mode 100755\n", []],
  ["f (LF → CRLF)", `index 1..2 100755\n${CHANGE}-a\n+a\r\n`, ["added"]],
  ["f (CRLF → LF)", `${CHANGE}-a\r\n+a\n`, ["removed"]],
  ["f", `${CHANGE}-a\r\n+b\r\n`, []],
  ["f", `${CHANGE}-a\r\n+b\n${NO_ENDING}`, []],
])("a file is named %s", (name, section, marked) => {
  const [file] = filesOf(`diff --git a/f b/f\n${section}`);
  expect(file.name).toBe(name);
  expect(file.lines.filter((line) => line.showsCrlf).map(({ kind }) => kind)).toEqual(marked);
});
