import { cpSync } from "node:fs";
import { expect, test } from "vitest";
import { parseDiff } from "../../src/edits/parse-diff.ts";
import { planEdits } from "../support/plan-edits.ts";
import { scratch } from "../support/scratch.ts";
import { git, repository } from "../support/workspaces.ts";

type Files = Record<string, string>;

function planned(files: Files, diff: string) {
  const result = { ...files };
  for (const { path, after } of planEdits(parseDiff(diff), scratch(files))) {
    if (after) result[path] = after.bytes.toString();
    else delete result[path];
  }
  return result;
}

function gitDiff(before: Files, after: Files, settings: string[]) {
  const folder = repository(before);
  git(folder, "rm", "-rqf", ".");
  cpSync(scratch(after), folder, { recursive: true });
  git(folder, "add", "-A");
  return git(folder, ...settings, "--cached", "--find-copies-harder");
}

const FOLDERS = ["", "a/", "b/", "i/", "new/", "plan b/", "é/"];
const textOf = (name: string) =>
  Array.from({ length: 9 }, (_, at) => `${`${name} ${at} `.repeat(3)}.\n`).join("");

test.each([
  ["diff"],
  ["diff --no-prefix"],
  ["diff --src-prefix=old/ --dst-prefix=new/"],
  ["-c diff.mnemonicPrefix=true diff"],
])("what git %s prints reaches the files that it names", (command) => {
  const [before, after]: Files[] = [{}, {}];
  for (const folder of FOLDERS) {
    for (const name of ["f", "my f"].map((name) => folder + name)) {
      for (const kind of ["kept", "edited", "deleted", "moved", "reworked"])
        before[`${name}.${kind}`] = textOf(`${name}.${kind}`);
      after[`${name}.kept`] = after[`${name}.copy`] = before[`${name}.kept`];
      after[`${name}.edited`] = `${before[`${name}.edited`]}more\n`;
      after[`${name}.there`] = before[`${name}.moved`];
      after[`${name}.anew`] = `${before[`${name}.reworked`]}more\n`;
      after[`${name}.added`] = `${name}\n`;
      after[`${name}.empty`] = "";
    }
  }
  expect(planned(before, gitDiff(before, after, command.split(" ")))).toEqual(after);
});

test.each([
  ["diff --git n n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@\n+y\n", { f: "x\n", n: "y\n" }],
  ["diff --git a/f a/f\n--- a/f\n+++ a/f\n@@\n-x\n+y\n", { f: "y\n" }],
  ["diff --git a/f b/n\nrename from a/f\nrename to b/n\n", { n: "x\n" }],
  ["diff --git a/f new/g\nrename from f\nrename to new/g\n", { "new/g": "x\n" }],
  ['diff --git "a/f" "b/f 2"\nrename from f\nrename to f 2\n', { "f 2": "x\n" }],
  ["diff --git a/e b/e\nnew file mode 100644\n--- a/f\n+++ b/f\n@@\n-x\n+y\n", { e: "", f: "y\n" }],
  ["diff --git f b/n\n--- f\n+++ b/n\n@@\n-x\n+y\n", { n: "y\n" }],
])("a header that git would not write is read as it is meant: %j", (diff, after) => {
  expect(planned({ f: "x\n" }, diff)).toEqual(after);
});

const move = (from: string, to: string) => `diff --git ${from} ${to}\nrename from ${from}\nrename to ${to}\n`;

test.each([
  ["old/f", "new/f"],
  ["b/f", "a/f"],
])("a move from %s to %s stays a move", (from, to) => {
  const others = { f: "x\n", "a/k": "k\n" };
  expect(planned({ ...others, [from]: "x\n" }, move(from, to))).toEqual({ ...others, [to]: "x\n" });
});

test("a change of mode is not taken for the header of the next file", () => {
  const diff = "diff --git a/f b/f\nold mode 100644\nnew mode 100755\n--- /dev/null\n+++ b/n\n@@\n+y\n";
  expect(parseDiff(diff).map(({ to, executable }) => [to, executable])).toEqual([
    ["b/f", true],
    ["b/n", undefined],
  ]);
});

test.each([
  "diff --git b/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@\n+y\n",
  "diff --git old/f new/f\n--- old/f\n+++ new/f\n@@\n-x\n+y\n",
  move("a/f", "b/g"),
])("what may be a prefix or a folder is refused: %j", (diff) => {
  expect(() => planned({ f: "x\n", "a/f": "x\n", "old/f": "x\n" }, diff)).toThrow(
    /starts with a folder or with a prefix/,
  );
});
