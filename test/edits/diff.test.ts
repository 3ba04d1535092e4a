import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { DiffError } from "../../src/edits/diff.ts";
import { writeEdits } from "../../src/edits/edits.ts";
import { WorkLimit } from "../../src/edits/line-index.ts";
import { parseDiff } from "../../src/edits/parse-diff.ts";
import { planEdits } from "../support/plan-edits.ts";
import { TextEditor } from "../../src/edits/text-editor.ts";
import { scratch } from "../support/scratch.ts";

async function applied(files: Record<string, string>, answer: string | ((root: string) => string)) {
  const root = scratch(files);
  writeEdits(root, planEdits(parseDiff(typeof answer === "string" ? answer : answer(root)), root));
  const names = readdirSync(root, { recursive: true, encoding: "utf8" });
  const found = names.filter((name) => statSync(join(root, name)).isFile());
  return Object.fromEntries(
    found.map((name) => [name.replaceAll("\\", "/"), readFileSync(join(root, name), "utf8")]),
  );
}

const BEFORE = "one\n\ntwo\nthree\n";
const AFTER = "one\n\n2\nthree\n";
const HEAD = "--- a/src/f.txt\n+++ b/src/f.txt\n";
const BODY = " one\n \n-two\n+2\n three\n";
const DIFF = `${HEAD}@@ -1,4 +1,4 @@\n${BODY}`;
const fenced = (diff: string) => `\`\`\`diff\n${diff}\`\`\`\n`;

function edited(content: string, hunks: string, work = new WorkLimit()) {
  const editor = new TextEditor(content, work);
  for (const hunk of parseDiff(fenced(HEAD + hunks)).flatMap((change) => change.hunks))
    editor.apply(hunk, "f");
  return editor.text();
}

const block = (search: string, replace: string) =>
  `<<<<<<< SEARCH\n${search}=======\n${replace}>>>>>>> REPLACE\n`;
const BLOCK = block("two\nthree\n", "2\nthree\n");

test.each<[string, string | ((root: string) => string)]>([
  ["a clean diff", DIFF],
  ["git's headers", `diff --git a/src/f.txt b/src/f.txt\nindex 1..2 100644\n${DIFF}`],
  ["prose and other code", `Was:\n\`\`\`\n- two\n\`\`\`\n${fenced(DIFF)}- Changed it\n+ more`],
  ["no fence, then bullets", `Here:\n${DIFF}\n- Changed it\n- Done`],
  ["a fence in a list", `1. Do:\n${fenced(DIFF).replace(/^/gm, "   ")}`],
  ["wrong counts and numbers", `${HEAD}@@ -70,1 +90,9 @@ section\n${BODY}`],
  ["no numbers", `${HEAD}@@ ... @@\n${BODY}`],
  ["no hunk header", HEAD + BODY],
  ["no prefixes, and dates", `--- src/f.txt\t2020-01-01\n+++ src/f.txt\t2020-01-02\n@@\n${BODY}`],
  ["a backup's name", `--- src/f.txt.orig\n+++ src/f.txt\n@@\n${BODY}`],
  ["context with no space", fenced(`${HEAD}@@\none\n\n-two\n+2\nthree\n`)],
  ["wrong indentation and outer context", `${HEAD}@@\n uno\n \n-  two \n+2\n three\n`],
  ["CRLF in the answer", fenced(DIFF).replaceAll("\n", "\r\n")],
  ["the same diff twice", fenced(DIFF) + fenced(DIFF)],
  ["OpenAI's envelope", `*** Begin Patch\n*** Update File: src/f.txt\n@@\n${BODY}*** End Patch`],
  ["a SEARCH/REPLACE block", `src/f.txt\n${BLOCK}`],
  ["a block under its path and a fence", `Here:\n\n**src/f.txt**\n\`\`\`text\n${BLOCK}\`\`\`\nDone.`],
  ["a block whose path is in the fence", `\`\`\`text\nsrc/f.txt\n${BLOCK}\`\`\``],
  ["a block whose path is on the fence", `\`\`\`text src/f.txt\n${BLOCK}\`\`\``],
  ["a block whose path is in a sentence", `Change \`two\` in \`src/f.txt\`:\n${BLOCK}`],
  ["blocks that build on each other", `File: src/f.txt\n${block("two\n", "x\n")}\n${block("x\n", "2\n")}`],
  ["absolute paths", (root) => DIFF.replace(/[ab]\/src/g, `${root}/src`)],
  ["the project's name", (root) => DIFF.replaceAll("/src", `/${basename(root)}/src`)],
])("applies %s", async (_, answer) => {
  expect(await applied({ "src/f.txt": BEFORE }, answer)).toEqual({ "src/f.txt": AFTER });
});

test("creates, deletes and renames", async () => {
  const answer = fenced(
    '--- /dev/null\n+++ "b/new/\\303\\251.txt"\n@@ -0,0 +1 @@\n+a\n\n+b\n\\ No newline at end of file\n' +
      "--- a/old.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n" +
      "diff --git a/my name b/your name\nrename from my name\nrename to your name\n" +
      "diff --git a/empty b/empty\nnew file mode 100644\n",
  );
  const files = await applied({ "old.txt": "x\n", "my name": "y" }, answer);
  expect(files).toEqual({ "new/é.txt": "a\n\nb", "your name": "y", empty: "" });
});

test.each([
  ["a move", "diff --git a/a b/c\nrename from a\nrename to c", "n", { c: "old\n", n: "new\n" }],
  [
    "a move that frees the name",
    "diff --git a/a b/c\nrename from a\nrename to c",
    "a",
    { c: "old\n", a: "new\n" },
  ],
  ["a deletion", "diff --git a/a b/a\ndeleted file mode 100644", "a", { a: "new\n" }],
])("%s with no hunk is not taken for the header of the next file", async (_, header, path, files) => {
  expect(await applied({ a: "old\n" }, `${header}\n--- /dev/null\n+++ b/${path}\n@@\n+new\n`)).toEqual(files);
});

test.each([
  [
    "diff --git a/n b/n (new file)\nnew file mode 100644\n--- /dev/null\n+++ b/src/n\n@@\n+y\n",
    { "my f": "x\n", "src/n": "y\n" },
  ],
  ["diff --git my f my f\ndeleted file mode 100644\n--- my f\t\n+++ /dev/null\n@@\n-x\n", {}],
])("the paths below a git header say which file it is for: %j", async (answer, files) => {
  expect(await applied({ "my f": "x\n" }, answer)).toEqual(files);
});

test("a copy is of the file before the diff, as in git", async () => {
  const answer = "--- a/a\n+++ b/a\n@@\n-1\n 2\ndiff --git a/a b/z\ncopy from a\ncopy to z\n";
  expect(await applied({ a: "1\n2\n" }, answer)).toEqual({ a: "2\n", z: "1\n2\n" });
});

test.skipIf(process.platform === "win32")("a script that is deleted and added again stays executable", () => {
  const root = scratch({ run: "old\n" });
  chmodSync(join(root, "run"), 0o755);
  const answer = "--- a/run\n+++ /dev/null\n--- /dev/null\n+++ b/run\n@@\n+new\n";
  writeEdits(root, planEdits(parseDiff(answer), root));
  expect([readFileSync(join(root, "run"), "utf8"), statSync(join(root, "run")).mode & 0o777]).toEqual([
    "new\n",
    0o755,
  ]);
});

test.each([
  ["CRLF and a BOM", "\ufeffa\r\nb\r\n", "@@\n-a\n+c\n+d\n b", "\ufeffc\r\nd\r\nb\r\n"],
  ["fences in the file", "```\na\n```\n", "@@\n ```\n-a\n+b\n+```\n ```", "```\nb\n```\n```\n"],
  ["lines that look like headers", "-- a\nz\n", "@@\n--- a\n+++ b\n z", "++ b\nz\n"],
  ["the numbered one of two places", "x\ny\nx\n", "@@ -3 +3 @@\n-x\n+z", "x\ny\nz\n"],
  ["a number as wrong as the last", "a\nx\nx\n", "@@ -8 +8 @@\n-a\n+b\n@@ -10 +10 @@\n-x\n+z", "b\nx\nz\n"],
  ["the order of hunks", "x\na\nx\n", "@@\n-a\n+b\n@@\n-x\n+z", "x\nb\nz\n"],
  ["the end of the file", "x\nx\n", "@@\n-x\n+z\n*** End of File", "x\nz\n"],
  ["curly quotes", "say(“it’s”)\nb\n", '@@\n say("it\'s")\n-b\n+c', "say(“it’s”)\nc\n"],
  ["mixed line breaks", "a\nb\r\nc\r\n", "@@\n b\n+x\n c", "a\nb\r\nx\r\nc\r\n"],
  ["an insertion by number", "a\nb\n", "@@ -1,0 +2 @@\n+c", "a\nc\nb\n"],
  ["a last line with no break", "a", "@@\n a\n+b", "a\nb\n"],
])("keeps %s right", async (_, before, hunk, after) => {
  expect(await applied({ f: before }, fenced(`--- a/f\n+++ b/f\n${hunk}\n`))).toEqual({ f: after });
});

test.each([
  [`${HEAD}@@\n one\n \n-deux\n+2\n`, /Hunk 1 of src\/f.txt.*expects "deux" at line 3[^]*3\ttwo/],
  ["--- a/twice\n+++ b/twice\n@@\n-x\n+y", /fits in 2 places/],
  [DIFF.replaceAll("f.txt", "g.txt"), /no file src\/g.txt/],
  [`@@ -1 +1 @@\n${BODY}`, /names no file/],
  [HEAD, /changes nothing/],
  ["--- /dev/null\n+++ b/../out\n@@\n+x", /outside the project/],
  ["--- a/twice\n+++ b/twice\n@@ -9 +9 @@\n-x\n+y", /fits in 2 places, such as lines 1, 2/],
  [`./twice\n${block("x\n", "y\n")}`, /fits in 2/],
  [BLOCK, /names no file/],
  [`src/f.txt\n${BLOCK.slice(0, -10)}`, /cut off/],
  [`src/f.txt\n${block("uno\n\ntwo\n", "uno\n\n2\n")}`, /expects "uno"/],
  [`${HEAD}@@\n-two\n+2\n@@\n-two\n+3\n`, /earlier hunk has already changed/],
  ["--- /dev/null\n+++ b/.GIT/hooks/pre-commit\n@@\n+x", /Git's own folder/],
  ["--- a/.env\n+++ b/.env\n@@\n-x\n+y", /^.env may hold secrets[^=]*$/],
  ["--- /dev/null\n+++ b/n\n@@\n+x\n--- /dev/null\n+++ b/n/m\n@@\n+x", /both a file and a folder/],
  ["diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@\n+/", /no links/],
  ["--- /dev/null\n+++ b/src\n@@\n+x", /not a path that a patch can change/],
  ["--- /dev/null\n+++ b/twice/x\n@@\n+x", /not a path that a patch can change/],
])("says what to fix in %j", async (answer, message) => {
  const failure = await applied({ "src/f.txt": BEFORE, twice: "x\nx\n", ".env": "KEY=1\n" }, answer).catch(
    (error) => error,
  );
  expect(failure).toBeInstanceOf(DiffError);
  expect(failure.message).toMatch(message);
});

test("any edit survives any numbers in its header", () => {
  // New text that looks like copied line numbers is refused.
  const unnumbered = fc.string().filter((text) => !/^\s*\d/.test(text));
  const line = fc.record({ kind: fc.constantFrom(" ", "-", "+"), text: unnumbered });
  const property = fc.property(
    fc.array(line),
    fc.nat(99),
    fc.nat(99),
    fc.constantFrom("\n", "\r\n"),
    (edit, start, count, end) => {
      const lines = [{ kind: "-", text: "" }, ...edit].map(({ kind, text }, at) => ({
        kind,
        text: `${text}#${at}`,
      }));
      const side = (other: string) =>
        lines.flatMap(({ kind, text }) => (kind === other ? [] : text + end)).join("");
      const body = lines.map(({ kind, text }) => `${kind}${text}\n`).join("");
      expect(edited(side("+"), `@@ -${start},${count} +1 @@\n${body}`)).toBe(side("-"));
    },
  );
  fc.assert(property, { numRuns: 500 });
});

describe("anchors", () => {
  const animal = (name: string, sound = "?") =>
    `class ${name}:\n    def speak(self):\n        return "${sound}"\n`;
  const FARM = animal("Cat") + animal("Hen");
  const SPEAK = '     def speak(self):\n-        return "?"\n+        return "cluck"\n';

  test.each([
    "@@ -4,2 +4,2 @@ class Hen:",
    "@@ -2,2 +2,2 @@ class Hen:",
    "@@ class Hen:",
    "@@ class Hen @@",
    "@@ ... @@ class Hen(Bird):",
    "@@ class Hen:\n@@     def speak(self):",
  ])("%j edits the hen, wherever it is", (header) => {
    expect(edited(FARM, `${header}\n${SPEAK}`)).toBe(animal("Cat") + animal("Hen", "cluck"));
    expect(edited(animal("Hen") + animal("Henry"), `${header}\n${SPEAK}`)).toBe(
      animal("Hen", "cluck") + animal("Henry"),
    );
  });

  test.each([
    ["an anchor", "@@ -2,2 +2,2 @@ class Hen:\n", /not under "class Hen:"/],
    ["outer context", "@@\n class Hen:\n", /does not match/],
  ])("%s is not dropped to edit the cat", (_, header, message) => {
    for (const farm of [animal("Cat") + animal("Hen", "!"), animal("Hen", "!") + animal("Cat")])
      expect(() => edited(farm, header + SPEAK)).toThrow(message);
  });

  test.each(["@@ -4,2 +4,2 @@", "@@", "@@ def speak(self):", "@@ class Dog:"])(
    "%j is ambiguous",
    (header) => {
      expect(() => edited(FARM, `${header}\n${SPEAK}`)).toThrow(/fits in 2 places/);
    },
  );
});

describe("indentation", () => {
  const CODE = "def f(x):\n    if x:\n        a()\n        b()\n    return x\n";
  const withB = (lines: string) => CODE.replace("        b()\n", lines);

  test.each([
    ["flush left", " a()\n-b()\n+if y:\n+    c()\n", "        if y:\n            c()\n"],
    ["an insertion", " a()\n+c()\n b()\n", "        c()\n        b()\n"],
    ["too deep", "-            b()\n+            c()\n", "        c()\n"],
    ["in twos", "   if x:\n     a()\n-    b()\n+    if y:\n+      c()\n", "        if y:\n            c()\n"],
    ["with no indentation at all", " if x:\n a()\n-b()\n+c()\n return x\n", "        c()\n"],
    ["with unmarked context", "        a()\n+        c()\n        b()\n", "        c()\n        b()\n"],
  ])("a hunk written %s gets the file's", (_, hunk, lines) => {
    expect(edited(CODE, `@@\n${hunk}`)).toBe(withB(lines));
  });

  test("spaces become the file's tabs", () => {
    expect(edited("{\n\ta()\n}\n", "@@\n-    a()\n+    if y {\n+        a()\n+    }\n")).toBe(
      "{\n\tif y {\n\t\ta()\n\t}\n}\n",
    );
  });

  test("a new line that could be inside or outside the block is refused", () => {
    expect(() => edited(CODE, "@@\n b()\n+c()\n return x\n")).toThrow(/not indented like the file/);
  });
});

describe("hostile sizes", () => {
  class CountedWork extends WorkLimit {
    steps = 0;
    override spend(steps: number) {
      this.steps += steps;
      super.spend(steps);
    }
  }
  const repeat = (count: number, text: (at: number) => string) =>
    Array.from({ length: count }, (_, at) => text(at)).join("");

  test("ten times the hunks in ten times the lines is ten times the work", () => {
    const [small = 0, large = 0] = [100, 1000].map((hunks) => {
      const work = new CountedWork();
      const file = (word: string) =>
        repeat(hunks * 20, (at) => (at % 20 === 1 ? `  ${word} ${at}\n` : "  same\n"));
      const diff = repeat(
        hunks,
        (at) => `@@ -1 +1 @@\n same\n-old ${at * 20 + 1}\n+new ${at * 20 + 1}\n same\n`,
      );
      expect(edited(file("old"), diff, work)).toBe(file("new"));
      return work.steps;
    });
    expect(large).toBeLessThanOrEqual(small * 10.5);
  });

  test("a huge line of context is read as often for 100,000 places as for two", () => {
    const [forTwo, forMany] = [2, 100_000].map((places) => {
      const [hunk] = parseDiff(fenced(`${HEAD}@@\n ${"z".repeat(1e6)}\n-a\n+b\n`))[0].hunks;
      const [context, ...changes] = hunk.lines;
      // A pattern or a string method that is given an object first asks it for its text.
      const read = vi.fn(() => context.text);
      const text = Object.assign(Object(context.text), { toString: read });
      const editor = new TextEditor("a\n".repeat(places), new WorkLimit());
      expect(() => editor.apply({ ...hunk, lines: [{ ...context, text }, ...changes] }, "f")).toThrow(
        `fits in ${places} places`,
      );
      return read.mock.calls.length;
    });
    expect(forTwo).toBeGreaterThan(0);
    expect(forMany).toBe(forTwo);
  });

  test("a search that cannot be linear is given up", () => {
    const hunk = `@@\n${" x\n".repeat(5000)}-x\n+y\n`;
    expect(() => edited("x\n".repeat(20_000), hunk)).toThrow(/takes too long/);
  });

  test.each([
    ["a path", DIFF.replaceAll("src/", "src/".repeat(8000)), /over 1,024 characters long/],
    ["an answer", DIFF + "x".repeat(2e6), /over the limit of 2,000,000 characters/],
  ])("%s past its limit is refused", async (_, answer, message) => {
    await expect(applied({}, answer)).rejects.toThrow(message);
  });
});

test("a diff that leaves every file as it was makes no edit", () => {
  expect(planEdits(parseDiff("--- a/f\n+++ b/f\n@@\n-two\n+two\n"), scratch({ f: "two\n" }))).toEqual([]);
});

describe("an edit is right or refused", () => {
  const NOTES = "Fares\nChild: 20\nAdult: 46\n";
  const FILES = {
    "a.py": "x\n",
    NOTICE: "x\n",
    build: "x\n",
    "a/a.py": "x\n",
    "notes.md": NOTES,
    list: "a\n\n item\n-- a/a.py\n",
    fences: "a\n```\nb\n",
    "t.rst": "Title\n=====\nold\n",
  };
  const XY = block("x\n", "y\n");
  const ENVELOPE = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** End Patch\n";
  const indented = (text: string, margin: string) => text.replace(/^(?=.)/gm, margin);
  const NEW = "diff --git a/logo.png b/logo.png\nnew file mode 100644\n";

  test.each<[string, string, object]>([
    [
      "an underline in a block",
      `t.rst\n${block("Title\n=====\nold\n", "Title\n=====\nnew\n")}`,
      { "t.rst": "Title\n=====\nnew\n" },
    ],
    ["a new underline", `a.py\n${block("x\n", "Name\n======\n")}`, { "a.py": "Name\n======\n" }],
    [
      "a file with no extension after another",
      `a.py\n${XY}\nNOTICE\n${block("x\n", "z\n")}`,
      { "a.py": "y\n", NOTICE: "z\n" },
    ],
    ...["NOTICE", "**NOTICE**", "2. `NOTICE`:", "Then in NOTICE:", "```text NOTICE", "```NOTICE"].map(
      (label): [string, string, object] => [`the label ${label}`, `${label}\n${XY}`, { NOTICE: "y\n" }],
    ),
    [
      "a fence as context with no space",
      fenced("--- a/fences\n+++ b/fences\n@@\n-a\n```\n-b\n"),
      { fences: "```\n" },
    ],
    ["a name in small letters", `build\n${XY}`, { build: "y\n" }],
    [
      "a block after one that changes nothing",
      `a.py\n${XY}NOTICE\n${block("x\n", "x\n")}${block("x\n", "z\n")}`,
      { "a.py": "y\n", NOTICE: "z\n" },
    ],
    [
      "a hunk under a label",
      `${fenced("--- a/a.py\n+++ b/a.py\n@@\n-x\n+y\n")}In NOTICE:\n${fenced("@@\n-x\n+z\n")}`,
      { "a.py": "y\n", NOTICE: "z\n" },
    ],
    ["a folder named a", ENVELOPE.replace("a.py", "a/a.py"), { "a/a.py": "y\n" }],
    ["an envelope in a list", `1. Apply:\n\n${indented(ENVELOPE, "   ")}2. Test.`, { "a.py": "y\n" }],
    ["an envelope on a bullet", `- ${indented(ENVELOPE, "  ").trimStart()}- Test.`, { "a.py": "y\n" }],
    [
      "a diff in a list",
      `- Apply:\n${indented("--- a/a.py\n+++ b/a.py\n@@\n-x\n+y\n", "\t")}- Test.`,
      { "a.py": "y\n" },
    ],
    ["a block in a list", `- a.py\n${indented(XY, "  ")}`, { "a.py": "y\n" }],
    [
      "unfenced context with no space",
      "--- a/notes.md\n+++ b/notes.md\n@@\n-Fares\n+Prices\nChild: 20\n-Adult: 46\n",
      { "notes.md": "Prices\nChild: 20\n" },
    ],
    [
      "a new table",
      `notes.md\n${block("Adult: 46\n", "Adult: 46\n1\tMonday\n2\tFriday\n")}`,
      { "notes.md": `${NOTES}1\tMonday\n2\tFriday\n` },
    ],
    [
      "the deletion of a binary file",
      "diff --git a/build b/build\ndeleted file mode 100644\nBinary files a/build and /dev/null differ",
      { build: undefined },
    ],
  ])("%s is applied", async (_, answer, changed) => {
    expect(await applied(FILES, answer)).toEqual({ ...FILES, ...changed });
  });

  test.each([
    ["two dividers alike", `a.py\n${block("x\n", "Changes\n=======\n")}`, /cannot be told where/],
    [
      "a block that runs into the next",
      `a.py\n${XY.replace(/>.*\n/, "")}NOTICE\n${XY}`,
      /cannot be told where/,
    ],
    [
      "a block that holds its own end",
      `a.py\n${block("x\n", ">>>>>>> REPLACE\ny\n")}`,
      /cannot be told where/,
    ],
    [
      "a label that is not understood",
      `a.py\n${XY}And the same for the notice\n${block("x\n", "z\n")}`,
      /for a.py or NOTICE/,
    ],
    ["a label that is no file", `a.py\n${XY}LICENSE\n${block("x\n", "z\n")}`, /no file LICENSE/],
    ["a label with two files", `In build, as in \`a.py\`:\n${XY}`, /names no file/],
    [
      "a misspelt header",
      ENVELOPE.replace("*** End", "*** Modify File: NOTICE\n@@\n-x\n+z\n*** End"),
      /no header of a patch/,
    ],
    ["numbers in REPLACE", `notes.md\n${block("Adult: 46\n", "3\tAdult: 47\n")}`, /holds line numbers/],
    [
      "numbers that are out of date",
      `notes.md\n${block("Adult: 46\n", "9\tAdult: 47\n")}`,
      /holds line numbers/,
    ],
    ["numbers in SEARCH too", `notes.md\n${block("3\tAdult: 46\n", "3\tAdult: 47\n")}`, /hold line numbers/],
    ["numbers in a whole file", "*** Add File: notes.md\n+1\tPrices\n+2\tNone", /holds line numbers/],
    ["a new binary file", `${NEW}Binary files /dev/null and b/logo.png differ`, /only text files/],
    ["a new file whose content is left out", `${NEW}index 0000000..1a2b3c4\n(omitted)`, /only text files/],
    [
      "a new file with no plus signs",
      fenced("--- /dev/null\n+++ b/n\n@@\n+a:\n  b\n- c\n"),
      /must start with "\+"/,
    ],
    [
      "a removal that reads as a bullet",
      "--- a/list\n+++ b/list\n@@\n-a\n+b\n\n- item\n",
      /whether "item" is text/,
    ],
    [
      "changed lines that read as a header",
      "--- a/list\n+++ b/list\n@@\n-a\n+b\n--- a/a.py\n+++ /dev/null\n",
      /whether "-- a.a.py" is text/,
    ],
    ["an envelope that is cut off", ENVELOPE.replace("*** End Patch\n", ""), /cut off/],
    ["a fence that is cut off", "```diff\n--- a/a.py\n+++ b/a.py\n@@ -1 +1,3 @@\n-x\n+y", /cut off/],
  ])("%s is refused", async (_, answer, message) => {
    await expect(applied(FILES, answer)).rejects.toThrow(message);
  });
});

describe("prose around changes", () => {
  const FILES = { "a.py": "x\nw\n", "b.py": "w\n", NOTICE: "w\n", "lib/util.py": "w\n", "second.py": "v\n" };
  const FIRST = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x\n+y\n";
  const answers = (prose: string) => [
    `${fenced(FIRST)}\n${prose}\n\n${fenced("@@\n-w\n+z\n")}`,
    `a.py\n${block("x\n", "y\n")}\n${prose}\n${block("w\n", "z\n")}`,
  ];

  test.each([
    "Then the second function:",
    "Next:",
    "Also import `os.path`:",
    "Now add the constant `MAX_SIZE`:",
    "So that it works on Node.js:",
    "In `Cart.total`, at the end of the file:",
    "That was the first.\n\nAnd further down in a.py we need this:",
  ])("%j keeps the file", async (prose) => {
    for (const answer of answers(prose))
      expect(await applied(FILES, answer)).toEqual({ ...FILES, "a.py": "y\nz\n" });
  });

  test.each(["Also import `os.path`:", "Add `MAX_SIZE`:", "For Node.js:"])(
    "%j makes no file",
    async (prose) => {
      const answer = `${fenced(FIRST)}${prose}\n${fenced("@@ -0,0 +1,1 @@\n+import os\n")}`;
      expect(await applied(FILES, answer)).toEqual({ ...FILES, "a.py": "import os\ny\nw\n" });
    },
  );

  test.each([
    "File: b.py",
    "In `b.py`:",
    "Now update b.py",
    "Next, we need to update `b.py` to use it:",
    "**File:** `b.py`\nChange the existing file:",
    "In b.py, rename it:",
    "**b.py** (the caller)",
    "Then fix the call in `b.py`:",
    "That is all for a.py.\n### 2. `b.py`\nRename it here too:",
  ])("%j is a label", async (prose) => {
    for (const answer of answers(prose))
      expect(await applied(FILES, answer)).toEqual({ ...FILES, "a.py": "y\nw\n", "b.py": "z\n" });
  });

  test.each([
    "Rename it, as it is imported by b.py.",
    "Then the function that is called from `b.py`:",
    "Fix the name used in `b.py`:",
    "Now the same in the notice file, as in a.py:",
    "Now the same in the notice, as in a.py:",
    "Now the other file:",
    "The util needs it too:",
    "We turn to util.py now.\nRename it:",
    "And c.py gets this:",
    "- b.py\n- NOTICE\n- lib/util.py\nFirst this:",
    "biuld",
  ])("%j is refused", async (prose) => {
    for (const answer of answers(prose))
      await expect(applied(FILES, answer)).rejects.toThrow(/cannot be told whether|no file/);
  });

  test.each(["-   item", "a | b\n-----|------", "--verbose prints more.", "+1/-1 lines changed."])(
    "%j after a diff is no part of it",
    async (prose) => {
      const bare = FIRST.replace("-1 +1 @@", "");
      const all = [fenced(FIRST) + prose, `${fenced(bare)}\n${prose}`, `${FIRST}\nSo:\n${prose}`];
      for (const answer of prose.startsWith("- ") ? all : [...all, `${FIRST}\n${prose}`])
        expect(await applied(FILES, answer)).toEqual({ ...FILES, "a.py": "y\nw\n" });
    },
  );

  test.each(["Create a new file called `c.py`:", "### c.py\nAdd this new file:"])(
    "%j makes one",
    async (prose) => {
      expect(await applied({}, `${prose}\n${block("", "c\n")}`)).toEqual({ "c.py": "c\n" });
    },
  );

  test("changes after what only seems to be the end are never dropped", async () => {
    expect(await applied({ "a.py": "x\n\n" }, `${FIRST}\n+z\n`)).toEqual({ "a.py": "y\n\nz\n" });
    for (const [text, answer] of [
      ["x\n```\n\nw\n", fenced(`${FIRST}\`\`\`\n\n-w\n`)],
      ["x\n\nv\nw\n", `${FIRST}\nv\n-w\n`],
      ["x\n\n", `${FIRST}\n+ Renamed it\n`],
    ])
      await expect(applied({ "a.py": text }, answer)).rejects.toThrow(/cannot be told whether/);
  });
});

describe("new text that is not meant as it stands", () => {
  const FILES = { "f.md": "Fares\n\nAdult: 46\nChild: 20\n", "a.py": "def f():\n  one()\n  two()\n" };
  const inFares = (added: string) => `f.md\n${block("Child: 20\n", `Child: 20\n${added}`)}`;
  const inCode = (line: string) => `a.py\n${block(FILES["a.py"], `def g():\n  ${line}\n`)}`;

  test.each([
    [inFares("4\tSenior: 30\n"), /holds line numbers/],
    [`f.md\n${block("Adult: 46\nChild: 20\n", "2 | Child: 21\n3 | Adult: 47\n")}`, /holds line numbers/],
    ...[
      "*** Add File: a.py\n+new",
      "--- /dev/null\n+++ b/a.py\n@@\n+new",
      "diff --git a/a.py b/a.py\nnew file mode 100644",
      "diff --git a/f.md b/a.py\nrename from f.md\nrename to a.py",
      "diff --git a/f.md b/a.py\ncopy from f.md\ncopy to a.py",
      "*** Update File: f.md\n*** Move to: a.py",
      "--- a/f.md\n+++ b/a.py\n@@\n-Fares\n+Prices",
    ].map((answer): [string, RegExp] => [answer, /a\.py exists already/]),
    ["--- /dev/null\n+++ b/a.py\n@@\n+def g():\n+  # ...", /placeholder/],
    ["--- a/a.py\n+++ b/a.py\n@@\n-  one()\n-  two()\n+  # ... as before", /placeholder/],
    [`${inFares("Senior: 3\n")}Wait, that is wrong. Final:\n${inFares("Senior: 30\n")}`, /same lines/],
    [`n.py\n${block("", "a\n")}No, rather this:\n${block("", "b\n")}`, /same lines/],
    ...[
      "// ... existing code ...",
      "# ... rest of the file unchanged ...",
      "/* rest of the function remains the same */",
      "<!-- existing content here -->",
      "... (other methods) ...",
    ].map((line): [string, RegExp] => [inCode(line), /has the placeholder/]),
  ])("%j is refused", async (answer, message) => {
    await expect(applied(FILES, answer)).rejects.toThrow(message);
  });

  test.each([
    inFares("2024\t18\n2025\t20\n"),
    inFares("Zone | Fare\n--- | ---\n7 | 20\n8 | 30\n"),
    inFares("// ... existing code ...\n"),
    "*** Delete File: a.py\n*** Add File: a.py\n+new",
    "--- a/a.py\n+++ /dev/null\n--- /dev/null\n+++ b/a.py\n@@\n+new",
    "*** Delete File: a.py\n*** Update File: f.md\n*** Move to: a.py",
    ...["...", "...rest,", "# Other methods", "# Load the existing users..."].map(inCode),
  ])("%j is applied", async (answer) => {
    expect(await applied(FILES, answer)).not.toEqual(FILES);
  });
});
