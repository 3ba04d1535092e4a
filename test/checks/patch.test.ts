import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type FileEdit, writeEdits } from "../../src/edits/edits.ts";
import { parseDiff } from "../../src/edits/parse-diff.ts";
import { editsOfPatch, patchOf } from "../../src/edits/patch.ts";
import { planEdits } from "../../src/edits/plan-edits.ts";
import { scratch } from "../support/scratch.ts";

const isWindows = process.platform === "win32";
const hasGit = spawnSync("git", ["--version"]).status === 0;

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

const state = (text: string | undefined, mode = 0o644) =>
  text === undefined ? text : { bytes: Buffer.from(text), mode };
const patchFor = (root: string, diff: string) => patchOf(planEdits(parseDiff(diff), root));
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

describe.skipIf(!hasGit || isWindows)("beside Git", () => {
  test("git apply and our own apply both make exactly the tested files", () => {
    const text = textWith(fc.constantFrom("\n", "\n", "\r\n"));
    const file = fc.record({
      before: fc.option(text, { nil: undefined }),
      after: fc.option(fc.oneof(text, fc.constant("same")), { nil: undefined }),
      mode: fc.constantFrom(0o644, 0o755),
      moves: fc.boolean(),
    });
    const NAMES = ["plain.txt", "a b/c d.txt", 'é"q.txt'];
    const property = fc.property(fc.tuple(file, file, file), (files) => {
      const edits = files.flatMap(({ before, after, mode, moves }, at): FileEdit[] => {
        const [path, old, now] = [NAMES[at]!, state(before), state(after === "same" ? before : after, mode)];
        if (old && now && moves) {
          const added = { path: `new ${at}/${path}`, before: undefined, after: now, movedFrom: path };
          return [{ path, before: old, after: undefined }, added];
        }
        return JSON.stringify(old) === JSON.stringify(now) ? [] : [{ path, before: old, after: now }];
      });
      fc.pre(edits.length > 0);
      const originals = Object.fromEntries(
        edits.flatMap(({ path, before }) => (before ? [[path, before.bytes]] : [])),
      );
      const [tested, byGit, byUs] = [scratch(originals), scratch(originals), scratch(originals)];
      const patch = patchOf(edits);
      writeEdits(tested, edits);
      writeEdits(byUs, editsOfPatch(patch, byUs));
      expect(git(byGit, ["apply", "--whitespace=nowarn"], patch)).toMatchObject({ status: 0, stderr: "" });
      expect([snapshot(byGit), snapshot(byUs)]).toEqual([snapshot(tested), snapshot(tested)]);
    });
    fc.assert(property, { numRuns: 80 });
  });

  test("a diff that Git wrote lands where Git meant, in a file full of repeats", () => {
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

  test("a sloppy diff becomes a patch with Git's own hashes, binary files included", () => {
    const root = scratch({
      f: "a\nb\n",
      "old.png": Buffer.from([0xff, 0]),
      "logo.png": Buffer.from([0xfe, 0]),
    });
    const patch = patchFor(
      root,
      "--- f\n+++ f\n@@ -7,9 +7,1 @@\n-b\n+c\n--- a/old.png\n+++ /dev/null\n" +
        "diff --git a/logo.png b/new.png\nrename from logo.png\nrename to new.png\n",
    );
    expect(patch).toContain(`index ${git(root, ["hash-object", "f"]).stdout.trim()}..`);
    expect(git(root, ["apply"], patch)).toMatchObject({ status: 0, stderr: "" });
    expect(snapshot(root)).toEqual({ f: ["a\nc\n", 0], "new.png": ["\xfe\0", 0] });
  });
});

describe("applying a patch", () => {
  const FILES = { "src/a": "1\n2\n3\n4\n5\n6\n", "src/b": "x\n" };
  const DIFF =
    "--- a/src/a\n+++ b/src/a\n@@\n-1\n+one\n--- a/src/b\n+++ /dev/null\n--- /dev/null\n+++ b/lib/c\n@@\n+c\n";

  test.each([
    ["far from the hunk", "src/a", "1\n2\n3\n4\n5\nsix\n"],
    ["that it deletes", "src/b", "y\n"],
    ["that it adds", "lib/c", "mine\n"],
  ])("is refused after a change to a file %s", (_, path, text) => {
    const patch = patchFor(scratch(FILES), DIFF);
    expect(() => editsOfPatch(patch, scratch({ ...FILES, [path]: text }))).toThrow(
      `since it was tested: ${path}.`,
    );
  });

  test("a second time says so", () => {
    const root = scratch(FILES);
    const patch = patchFor(root, DIFF);
    writeEdits(root, editsOfPatch(patch, root));
    expect(() => editsOfPatch(patch, root)).toThrow(/already applied/);
  });

  test("a failure at the last file puts the others back", () => {
    const root = scratch(FILES);
    const edits = editsOfPatch(patchFor(root, DIFF), root).sort(
      (a, b) => Number(!a.after) - Number(!b.after),
    );
    rmSync(join(root, "src/b"));
    const before = snapshot(root);
    expect(() => writeEdits(root, edits)).toThrow(/ENOENT/);
    expect(snapshot(root)).toEqual(before);
  });

  test.skipIf(isWindows)("keeps a file's permissions", () => {
    const root = scratch(FILES);
    chmodSync(join(root, "src/a"), 0o460);
    writeEdits(root, editsOfPatch(patchFor(root, DIFF), root));
    expect(statSync(join(root, "src/a")).mode & 0o777).toBe(0o460);
  });

  test.skipIf(isWindows)("never leaves the project, by a path or by a link that appeared later", () => {
    const root = scratch(FILES);
    const patch = patchFor(root, DIFF);
    expect(() => editsOfPatch(patch.replaceAll("lib/c", "../c"), root)).toThrow(/outside the project/);
    symlinkSync(scratch(), join(root, "lib"));
    expect(() => editsOfPatch(patch, root)).toThrow(/lib\/c is a link or lies under one/);
    expect(() => patchFor(root, DIFF)).toThrow(/outside the project/);
  });

  test.skipIf(isWindows)("a link is followed to edit its target, but never to delete it", () => {
    const root = scratch();
    writeFileSync(join(root, "real"), "x\n");
    symlinkSync("real", join(root, "alias"));
    expect(patchFor(root, "--- a/alias\n+++ b/alias\n@@\n-x\n+y\n")).toContain("+++ b/real");
    expect(() => patchFor(root, "--- a/alias\n+++ /dev/null\n")).toThrow(/is a link/);
  });
});
