import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { git, repository } from "../../support/workspaces.ts";

export const CHECK = "node --test test/";
export const BUG = "exports.add = (a, b) => a - b;\n";
/** The words in capitals are in nothing that a worker may have. They are spelt so that this file does not hold them. */
export const FIX_MARK = ["TELLTALE", "FIX"].join("_");
export const TEST_MARK = ["TELLTALE", "TEST"].join("_");
export const FIX = `exports.add = (a, b) => a + b; // ${FIX_MARK}\n`;

export const testOf = (name: string, expression: string) =>
  `require("node:test")(${JSON.stringify(name)}, () => require("node:assert").ok(${expression}));\n`;
export const HIDDEN_TEST = testOf(TEST_MARK, 'require("../add.js").add(2, 3) === 5');

export function write(folder: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

export function commit(folder: string, message: string, files: Record<string, string>, date?: string) {
  write(folder, files);
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", message, ...(date ? [`--date=${date}`] : []));
  return git(folder, "rev-parse", "HEAD").trim();
}

/** A project whose last commit fixes `add` and tests that, and the task that this makes. */
export function fixedProject(more: Record<string, string> = {}) {
  const project = repository({
    ".gitignore": "node_modules/\ndist/\n.venv/\n",
    "package.json": '{ "name": "sums", "version": "1.0.0" }\n',
    "add.js": BUG,
    "test/zero.test.js": testOf("zero", 'require("../add.js").add(1, 0) === 1'),
    ...more,
  });
  const parent = git(project, "rev-parse", "HEAD").trim();
  const fixed = commit(project, "Make add add", { "add.js": FIX, "test/add.test.js": HIDDEN_TEST });
  const diff = (path: string) => git(project, "diff", parent, fixed, "--", path);
  const row = { id: "add", question: "Make add add", project, commit: parent, check: CHECK };
  return { project, parent, fixed, row: { ...row, testPatch: diff("test"), patch: diff("add.js") } };
}

export const jsonLines = (...rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

/** A reply that gives `add.js` this text, and makes these files. */
export function replyWith(add: string | undefined, files: Record<string, string> = {}) {
  const created = Object.entries(files).map(
    ([path, text]) => `--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+${text}`,
  );
  const changed = add === undefined ? "" : `--- a/add.js\n+++ b/add.js\n@@ -1 +1 @@\n-${BUG}+${add}\n`;
  return `\`\`\`diff\n${changed}${created.join("")}\`\`\``;
}
