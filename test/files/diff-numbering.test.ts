import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withLineNumbers } from "../../src/events/prompt-text.ts";
import { attachFiles } from "../../src/files/attach.ts";
import { diffSections } from "../../src/files/diff-sections.ts";
import { scratch } from "../support/scratch.ts";

const DIFF = "--- a/a.ts\n+++ b/a.ts\n@@ -40,3 +40,3 @@\n keep\n-old\n+new\n\n";

test("every number is the line's own in the changed file, whatever the files hold", () => {
  const cwd = scratch();
  const line = fc.constantFrom(
    "a",
    "b",
    "c",
    "",
    "-- a/x",
    "++ b/x",
    "@@ -1 +9 @@",
    "\\ x",
    "diff --git a/x b/x",
  );
  const file = fc.tuple(fc.array(line, { minLength: 1, maxLength: 25 }), fc.constantFrom("\n", "z"));
  fc.assert(
    fc.property(file, file, fc.nat(3), (before, after, context) => {
      const [old, now] = [before, after].map(([lines, end]) => lines.join("\n") + end);
      fc.pre(old !== now);
      writeFileSync(join(cwd, "old"), old!);
      writeFileSync(join(cwd, "new"), now!);
      const args = ["diff", "--no-index", `-U${context}`, "old", "new"];
      const text = spawnSync("git", args, { cwd, encoding: "utf8" }).stdout;
      const numbered = [...withLineNumbers({ path: "d", text, isDiff: true }).matchAll(/^(\d+)\t[ +](.*)/gm)];
      const expected = text
        .split("\n")
        .slice(4)
        .filter((each) => /^[ +]/.test(each));
      expect(numbered.map(([, number]) => now!.split("\n")[Number(number) - 1])).toEqual(
        expected.map((each) => each.slice(1)),
      );
      const { sections } = diffSections(text + text);
      expect(sections.map(({ path, shown }) => [path, shown.size])).toEqual(
        Array(2).fill(["new", expected.length]),
      );
    }),
    { numRuns: 60 },
  );
});

test("a piped diff and a .patch are numbered as diffs, but not a text that quotes one, or a range", async () => {
  const cwd = scratch({ "fix.patch": `Subject: Fix\n\n${DIFF}`, "part.diff": DIFF, "notes.md": DIFF });
  const given = [
    { path: "stdin", text: DIFF },
    { path: "/dev/fd/63", text: `Read this:\n${DIFF}` },
  ];
  const { files } = await attachFiles(["fix.patch", "notes.md", "part.diff:1-6"], { cwd, given });
  const byFile = files.filter((file) => withLineNumbers(file).includes("40\t keep\n\t-old\n41\t+new"));
  expect(byFile.map(({ path }) => path)).toEqual(["stdin", "fix.patch"]);
});

test("a diff that an earlier release stored is shown as it was sent", () => {
  const stored = {
    path: "git diff main",
    text: DIFF,
    source: { folder: "/p", commit: "abc", paths: ["a.ts"] },
  };
  expect(withLineNumbers(stored)).toContain("4\t keep\n5\t-old\n6\t+new");
});

test("a diff with no git headers is divided by its files", () => {
  const gone = "--- lib/gone.c\t2026-01-01\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n";
  expect(diffSections(`Why.\n${DIFF}${gone}`)).toMatchObject({
    head: "Why.",
    sections: [
      { path: "a.ts", isDeleted: false, text: DIFF },
      { path: "lib/gone.c", isDeleted: true },
    ],
  });
});
