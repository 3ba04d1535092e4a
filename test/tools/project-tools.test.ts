import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { failure, KEY, openTools, toolbox } from "./support.ts";

const open = (files: Parameters<typeof scratch>[0]) => openTools(toolbox(), { root: scratch(files) });
const numbered = (count: number, line: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => line(at + 1));

test("a run with no project or setting has no tools", () => {
  expect(toolbox().forRun()).toBeUndefined();
});

test("run_check says what a check that runs in the project said", async () => {
  const run = async () => ({
    passed: false,
    score: 0.5,
    output: `+x ${KEY}`,
    warnings: ["Mind."],
  });
  const { call } = await openTools(toolbox(), { root: scratch(), check: { run, baseline: run } });
  expect(await call("run_check")).toEqual({
    text: "The check failed, with a score of 0.5.\nMind.\n+x [hidden key]",
  });
});

describe.skipIf(process.platform === "win32").each([
  [
    "a repository",
    { "app/.git/config": "hidden", "app/.git/info/exclude": "mine.txt", "app/mine.txt": "hidden" },
  ],
  ["a plain folder", { ".gitignore": "*.ts" }],
])("in %s, what attachments leave out", (_, extra) => {
  async function guardedProject() {
    const top = scratch({
      ...extra,
      "outside/a.txt": "hidden",
      "app/.gitignore": "*.log\nbuild/",
      "app/.ignore": "!*.log\n*.ts",
      "app/src/a.ts": "visible",
      "app/src/a.log": "hidden",
      "app/build/out.ts": "hidden",
      "app/.env": "hidden",
      "app/.ssh/config": "hidden",
      "app/src/deploy.txt": `-----BEGIN RSA ${"PRIVATE"} KEY-----\nhidden`,
    });
    const root = join(top, "app");
    const links = {
      out: "../outside",
      "out.txt": "../outside/a.txt",
      env: ".env",
      log: "src/a.log",
      built: "build",
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(root, name));
    execFileSync("mkfifo", [join(root, "pipe")]);
    return { top, ...(await openTools(toolbox(), { root })) };
  }
  const HIDDEN =
    ".env env .ssh/config src/a.log log build/out.ts built/out.ts src/deploy.txt out.txt out/a.txt ../outside/a.txt src/../../outside/a.txt .git/config mine.txt pipe".split(
      " ",
    );

  test("cannot be read", async () => {
    const { call, top } = await guardedProject();
    for (const path of [...HIDDEN, join(top, "outside/a.txt")])
      expect(await call("read_file", { path }), path).toEqual(failure(/^Cannot read/));
    const [there, gone] = await Promise.all(
      ["a", "b"].map((name) => call("read_file", { path: `out/${name}.txt` })),
    );
    expect(there!.text).toBe(gone!.text.replace("b.txt", "a.txt"));
  });

  test("cannot be found or listed, whatever the glob", async () => {
    const { call, top } = await guardedProject();
    expect((await call("search", { pattern: "visible|hidden" })).text).toBe("src/a.ts:1: visible");
    expect((await call("list_files")).text).toBe(".gitignore\n.ignore\nsrc/a.ts");
    const globs = [
      "**",
      "*",
      "*.log",
      "!x",
      "build/**",
      "out/*",
      "..",
      "../**",
      "{..,x}/**",
      "**/.git/*",
      `${top}/**`,
      "--no-ignore",
    ];
    for (const glob of [...globs, ...HIDDEN]) {
      expect((await call("search", { pattern: "hidden", glob })).text, glob).toMatch(
        /^(No matches|Cannot look)/,
      );
      const listed = await call("list_files", { glob });
      if (!listed.isError) expect(listed.text, glob).not.toMatch(/env|log|out\.|outside|config|mine/);
    }
  });
});

test.each([
  ["*.ts", "a.ts app/(auth)/+page.ts app/[id]/page.ts lib/deep/c.ts"],
  ["./*.ts", "a.ts"],
  ["lib", "lib/b.md lib/deep/c.ts"],
  ["deep/", "lib/deep/c.ts"],
  ["lib/*.md", "lib/b.md"],
  ["**/*.{md,txt}", "lib/b.md"],
  ["{lib,none}/**/*.ts", "lib/deep/c.ts"],
  ["app/[id]/page.ts", "app/[id]/page.ts"],
  ["app/[id]/*.ts", "app/[id]/page.ts"],
  ["app/(auth)/*.ts", "app/(auth)/+page.ts"],
  ["+page.ts", "app/(auth)/+page.ts"],
  ["!*.ts", "lib/b.md"],
])("the glob %s lists and searches %s", async (glob, expected) => {
  const names = [
    "a.ts",
    "lib/b.md",
    "lib/deep/c.ts",
    "app/[id]/page.ts",
    "app/(auth)/+page.ts",
    "node_modules/x/i.ts",
  ];
  const { call } = await open(Object.fromEntries(names.map((name) => [name, "x"])));
  expect((await call("list_files", { glob })).text.replaceAll("\n", " ")).toBe(expected);
  expect(
    (await call("search", { pattern: "x", glob })).text.replaceAll(":1: x", "").replaceAll("\n", " "),
  ).toBe(expected);
});

test("a long list keeps the shallow files, and counts the rest by folder", async () => {
  const names = [
    "z.md",
    ...numbered(250, (at) => `src/a/${at}.ts`),
    ...numbered(30, (at) => `src/b/c/${at}.ts`),
  ];
  const { text } = await (await open(Object.fromEntries(names.map((name) => [name, ""])))).call("list_files");
  expect(text).toMatch(/\nz\.md\n\[81 more files: 51 in src\/a\/, 30 in src\/b\/\. .*glob/);
});

describe("search", () => {
  test("refuses a pattern that spans lines, and says what it cannot see in other encodings", async () => {
    const { call } = await open({ f: "bar\nbaz\\n\n", latin: Buffer.from("café au lait\n", "latin1") });
    for (const pattern of ["bar\nbaz", "bar\\nbaz", "r\\r?\\nb|baz", "r[\\r\\n]+b", "r\\x0Ab", "r\\Rb"])
      expect(await call("search", { pattern }), pattern).toEqual(failure(/each line is searched alone/));
    for (const pattern of ["baz[^\\n]*", "z\\\\n"])
      expect((await call("search", { pattern })).text, pattern).toBe("f:2: baz\\n");
    expect((await call("search", { pattern: "café" })).text).toMatch(/not UTF-8.*ASCII part/);
  });

  test("reads files as people save them", async () => {
    const { call } = await open({
      "crlf.txt": "one\r\nneedle\r\n",
      "latin.c": Buffer.from("/* Copyright \xa9 Acme */ int the_needle", "latin1"),
      "wide.txt": Buffer.from("\ufeffone\nneedle", "utf16le"),
      "binary.o": Buffer.from("\0\0\0\0 needle"),
      "a.lock": "needle",
    });
    expect((await call("search", { pattern: "needle$" })).text.split("\n")).toEqual([
      "crlf.txt:2: needle",
      "latin.c:1: /* Copyright © Acme */ int the_needle",
      "wide.txt:2: needle",
      "a.lock:1: needle",
    ]);
  });

  test("shows the match in a long line, and no part of a key", async () => {
    const { call } = await open({
      "a.js": `${"é".repeat(5000)}needle${"y".repeat(160)}${KEY}${"y".repeat(5000)}`,
    });
    const { text } = await call("search", { pattern: "(?<=é)needle" });
    expect(text).toMatch(/^a\.js:1: …é+needley+\[hidden key\]y*…$/);
  });

  test("shares its room between files, and says how to get the rest", async () => {
    const { call } = await open(
      Object.fromEntries(numbered(30, (at) => `${at + 10}.txt`).map((name) => [name, "x\n".repeat(500)])),
    );
    const { text } = await call("search", { pattern: "x" });
    expect(text.match(/^\d+\.txt:/gm)).toHaveLength(100);
    expect(text).toContain("[More in 11.txt.");
    expect(text).toMatch(/more matches, in 21\.txt .*glob\.\]$/);
    expect((await call("search", { pattern: "x", glob: "11.txt" })).text).toMatch(
      /11\.txt:100: x\n\[More in 11\.txt[^\n]*$/,
    );
  });

  test("takes a pattern that looks like an option as a pattern", async () => {
    const { call } = await open({ "a.sh": "rg --pre=cat" });
    expect((await call("search", { pattern: "--pre=cat" })).text).toBe("a.sh:1: rg --pre=cat");
  });
});

test("following read_file's own advice gives every line once", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.integer({ min: 1, max: 3000 }), { minLength: 1, maxLength: 60, size: "max" }),
      async (lengths) => {
        const lines = lengths.map((length) => "x".repeat(length));
        const { call } = await open({ "a.txt": lines.join("\r\n") });
        const read: string[] = [];
        for (let startLine: string | undefined = "1"; startLine; ) {
          const { text } = await call("read_file", { path: "a.txt", startLine, endLine: null });
          read.push(...text.split("\n").filter((line) => !line.startsWith("[")));
          startLine = /startLine (\d+)/.exec(text)?.[1];
        }
        expect(read).toEqual(lines.map((line, at) => `${at + 1}\t${line}`));
      },
    ),
    { numRuns: 15 },
  );
});

test("read_file gives a range of a file that is too large to attach", async () => {
  const { call } = await open({ "big.txt": numbered(200_000, (at) => `line ${at}`).join("\n") });
  expect(await call("read_file", { path: "./big.txt", startLine: 150_000, endLine: 150_001 })).toEqual({
    text: "150000\tline 150000\n150001\tline 150001\n[The file has 200,000 lines.]",
  });
});

test.each([
  ["read_file", "{path:", /not a JSON object/],
  ["read_file", "[]", /not a JSON object/],
  ["read_file", {}, /path: is missing/],
  ["read_file", { path: "src/a.ts", start_line: 1 }, /Did you mean "startLine"/],
  ["read_file", { path: "src/a.ts", startLine: 9 }, /has 2 lines/],
  ["read_file", { path: "src/a.ts", startLine: 2, endLine: 1 }, /before startLine/],
  ["read_file", { path: "src" }, /folder. Use list_files/],
  ["read_file", { path: "a.ts" }, /no such file.*list_files/],
  ["read_file", { path: "a\0" }, /no such file/],
  ["search", { pattern: "f(" }, /escape/],
  ["search", { pattern: "" }, /must not be empty/],
  ["list_files", { glob: "gone/*" }, /no such file/],
  ["list_files", { glob: `${"*a".repeat(30)}b` }, /too many wildcards/],
])("%s %j is an error that says what to do", async (name, args, message) => {
  expect(await (await open({ "src/a.ts": "a\nb\n" })).call(name, args)).toEqual(failure(message));
});

test("a cancelled call rejects", async () => {
  const { call } = await open({ "a.ts": "a" });
  await expect(call("search", { pattern: "a" }, AbortSignal.abort(new Error("stop")))).rejects.toThrow(
    "stop",
  );
});
