import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { writeEdits } from "../../src/edits/edits.ts";
import { parseDiff } from "../../src/edits/parse-diff.ts";
import { planEdits } from "../support/plan-edits.ts";
import { scratch } from "../support/scratch.ts";

const onPosix = test.skipIf(process.platform === "win32");

function git(cwd: string, args: string[], input?: string) {
  const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CEILING_DIRECTORIES: join(cwd, "..") };
  return spawnSync("git", args, { cwd, input, env, encoding: "utf8" });
}

function snapshot(root: string) {
  const entries = readdirSync(root, { recursive: true, encoding: "utf8" }).map((name) => {
    const stats = statSync(join(root, name));
    return [name, stats.isFile() ? [readFileSync(join(root, name), "latin1"), stats.mode & 0o100] : "folder"];
  });
  return Object.fromEntries(entries);
}

const editsFor = (root: string, diff: string) => planEdits(parseDiff(diff), root);
const line = fc.constantFrom(
  "a",
  "b",
  "",
  "  c",
  "def f():",
  "class K:",
  "\tz ",
  "é",
  "-- x",
  "- ",
  "@@ y",
  "\\ n",
  "```",
  "}",
);
const textWith = (lineBreak: fc.Arbitrary<string>) =>
  fc
    .tuple(fc.array(fc.tuple(line, lineBreak), { maxLength: 40, size: "max" }), fc.constantFrom("", "end"))
    .map(([lines, last]) => lines.flat().join("") + last);

onPosix("a diff that Git wrote lands where Git meant, in a file full of repeats", () => {
  const edit = fc.tuple(fc.nat(40), fc.nat(3), fc.array(line, { maxLength: 3 }));
  const property = fc.property(
    textWith(fc.constant("\n")),
    fc.array(edit, { minLength: 1, maxLength: 4 }),
    fc.constantFrom("-U0", "-U1", "-U3"),
    (before, edits, context) => {
      const lines = before.split("\n");
      for (const [at, count, added] of edits) lines.splice(at, count, ...added);
      const after = lines.join("\n");
      fc.pre(before !== after);
      const root = scratch({ "a/f": before, "b/f": after });
      const { stdout } = git(root, ["diff", "--no-index", "--no-prefix", context, "a/f", "b/f"]);
      expect(planEdits(parseDiff(stdout), join(root, "a"))[0]?.after?.bytes.toString()).toBe(after);
    },
  );
  fc.assert(property, { numRuns: 120 });
});

test("a sloppy diff can change, delete and rename files, binary ones included", () => {
  const root = scratch({
    f: "a\nb\n",
    "old.png": Buffer.from([0xff, 0]),
    "logo.png": Buffer.from([0xfe, 0]),
  });
  const diff =
    "--- f\n+++ f\n@@ -7,9 +7,1 @@\n-b\n+c\n--- a/old.png\n+++ /dev/null\n" +
    "diff --git a/logo.png b/new.png\nrename from logo.png\nrename to new.png\n";
  writeEdits(root, editsFor(root, diff));
  expect(snapshot(root)).toEqual({ f: ["a\nc\n", 0], "new.png": ["\xfe\0", 0] });
});

const FILES = { "src/a": "1\n2\n3\n4\n5\n6\n", "src/b": "x\n" };
const DIFF =
  "--- a/src/a\n+++ b/src/a\n@@\n-1\n+one\n--- a/src/b\n+++ /dev/null\n--- /dev/null\n+++ b/lib/c\n@@\n+c\n";

test("a failure at the last edit puts the others back", () => {
  const root = scratch(FILES);
  const edits = editsFor(root, DIFF).sort((a, b) => Number(!a.after) - Number(!b.after));
  rmSync(join(root, "src/b"));
  const before = snapshot(root);
  expect(() => writeEdits(root, edits)).toThrow(/ENOENT/);
  expect(snapshot(root)).toEqual(before);
});

onPosix("an edit keeps a file's permissions", () => {
  const root = scratch(FILES);
  chmodSync(join(root, "src/a"), 0o460);
  writeEdits(root, editsFor(root, DIFF));
  expect(statSync(join(root, "src/a")).mode & 0o777).toBe(0o460);
});

onPosix("a diff never leaves the project by a link", () => {
  const root = scratch(FILES);
  symlinkSync(scratch(), join(root, "lib"));
  expect(() => editsFor(root, DIFF)).toThrow(/outside the project/);
});

onPosix("a link is followed to edit its target, but never to delete it", () => {
  const root = scratch({ real: "x\n" });
  symlinkSync("real", join(root, "alias"));
  expect(editsFor(root, "--- a/alias\n+++ b/alias\n@@\n-x\n+y\n")).toMatchObject([{ path: "real" }]);
  expect(() => editsFor(root, "--- a/alias\n+++ /dev/null\n")).toThrow(/is a link/);
});
