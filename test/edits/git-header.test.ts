import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { devNull } from "node:os";
import { expect, test } from "vitest";
import { parseDiff } from "../../src/edits/parse-diff.ts";
import { planEdits } from "../support/plan-edits.ts";
import { scratch } from "../support/scratch.ts";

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
  const repository = scratch({});
  const env = { ...process.env, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]) => execFileSync("git", args, { cwd: repository, env, encoding: "utf8" });
  git("init", "-q");
  cpSync(scratch(before), repository, { recursive: true });
  git("add", "-A");
  const tree = git("write-tree").trim();
  git("rm", "-rqf", ".");
  cpSync(scratch(after), repository, { recursive: true });
  git("add", "-A");
  return git(...settings, "--cached", "--find-copies-harder", tree);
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
  ["diff --git f b/n\n--- f\n+++ b/n\n@@\n-x\n+y\n", { n: "y\n" }],
])("a header that git would not write is read as it is meant: %j", (diff, after) => {
  expect(planned({ f: "x\n" }, diff)).toEqual(after);
});

test("a move between folders that look like prefixes stays a move", () => {
  const diff = "diff --git old/f new/f\nrename from old/f\nrename to new/f\n";
  expect(planned({ "old/f": "x\n", f: "y\n" }, diff)).toEqual({ "new/f": "x\n", f: "y\n" });
});

test("a new file under what may be a mistyped prefix or a new folder is refused", () => {
  const diff = "diff --git b/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@\n+y\n";
  expect(() => planned({}, diff)).toThrow(/whether b\/n starts with a folder/);
});
