import { execFileSync } from "node:child_process";
import { symlinkSync, truncateSync } from "node:fs";
import { join, parse } from "node:path";
import { describe, expect, test } from "vitest";
import { attachFiles } from "../../src/files/attach.ts";
import { safeRoots } from "../../src/files/roots.ts";
import { lowerFileLimits } from "../support/file-limits.ts";
import { scratch } from "../support/scratch.ts";

const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
const KEY_HEADER = `-----BEGIN RSA ${"PRIVATE"} KEY-----`;
const empty = (...names: string[]) => Object.fromEntries(names.map((name) => [name, ""]));
const many = (count: number, name: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => name(at));

async function paths(patterns: string[], cwd: string, roots?: string[]) {
  const { files, skipped } = await attachFiles(patterns, { cwd, roots });
  return { files: files.map(({ path }) => path), skipped: skipped.map(({ path }) => path) };
}

test("tells text from images by content, and attaches each once", async () => {
  const cwd = scratch({ "a b.png": "é\r\n", "wide.txt": Buffer.from("\ufeffwide", "utf16le"), shot: PNG });
  expect(await attachFiles(["a b.png", ".", join(cwd, "shot")], { cwd })).toMatchObject({
    files: [
      { path: "a b.png", text: "é\r\n" },
      { path: "wide.txt", text: "wide" },
    ],
    images: [{ path: "shot", mediaType: "image/png", base64: PNG.toString("base64") }],
    skipped: [],
  });
});

describe("ignore files", () => {
  const project = () =>
    scratch({
      ".git/info/exclude": "mine.txt",
      ".gitignore": "*.log\nbuild/\n/src/top.js",
      "src/.gitignore": "!keep.log\n!build/\ntmp/",
      ...empty("build/out.js", "build/out.log", "src/a.js", "src/a.log", "src/keep.log", "src/mine.txt"),
      ...empty("src/top.js", "src/tmp/x", "src/tmp/y", "src/build/b.js", "src/build/b.log"),
    });

  test("above and in a folder are honoured as Git does", async () => {
    expect(await paths(["."], join(project(), "src"))).toEqual({
      files: [".gitignore", "a.js", "build/b.js", "keep.log"],
      skipped: ["a.log", "build/b.log", "mine.txt", "tmp/", "top.js"],
    });
  });

  test("give way to what is named", async () => {
    const cwd = project();
    expect(await paths(["build"], cwd)).toEqual({ files: ["build/out.js"], skipped: ["build/out.log"] });
    expect(await paths(["build", "build/out.log"], cwd)).toMatchObject({ skipped: [] });
  });

  test("above a folder count with no repository too", async () => {
    const cwd = scratch({ ".gitignore": "*.log", ...empty("src/a.log", "src/a.js") });
    expect((await paths(["src"], cwd)).files).toEqual(["src/a.js"]);
  });
});

test.each([
  ["*.ts", ["a.ts"]],
  ["**/*.md", ["app/(auth)/b.md", "lib/deep/c.md"]],
  ["{lib,none}/*/*.md", ["lib/deep/c.md"]],
  ["{lib/deep,none}/*.md", ["lib/deep/c.md"]],
  ["app/[id]/page.ts", ["app/[id]/page.ts"]],
  ["app/(auth)/*.md", ["app/(auth)/b.md"]],
])("%s finds %j", async (glob, files) => {
  const cwd = scratch(empty("a.ts", "app/[id]/page.ts", "app/i/page.ts", "app/(auth)/b.md", "lib/deep/c.md"));
  expect(await paths([glob], cwd)).toEqual({ files, skipped: [] });
});

describe.skipIf(process.platform === "win32")("what cannot be attached", () => {
  function troubled() {
    const cwd = scratch({
      ...empty(".env", ".env.example", "id_rsa", "id_rsa.pub", "huge.txt"),
      "a.bin": Buffer.from([1, 2, 0, 0, 3]),
      "account.json": JSON.stringify({ private_key: `${KEY_HEADER}\nMIIabc` }),
      "parser.js": `text.startsWith("${KEY_HEADER}")`,
    });
    truncateSync(join(cwd, "huge.txt"), 2 ** 28 + 1);
    execFileSync("mkfifo", [join(cwd, "pipe"), join(cwd, ".gitignore")]);
    const links = { loop: "loop", here: ".", broken: "gone", innocent: ".env" };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, name));
    return cwd;
  }

  test.each([
    [".env", /secrets/],
    ["innocent", /secrets/],
    ["account.json", /private key/],
    ["a.bin", /binary/],
    ["huge.txt", /limit of 256 MiB/],
    ["pipe", /a pipe/],
    ["loop", /loop of links/],
    ["broken", /broken link/],
    ["gone.txt", /no such file/],
    ["*.rs", /no file .* matches/],
    ["", /not a path/],
    ["C:\\a b\\x.ts", /Windows path/],
    ["C:\\a b\\*.ts", /Windows path/],
    ["\\\\wsl$\\Ubuntu\\home\\x.ts", /Windows path/],
    ["/mnt/c/a b/x.ts", /no such file/],
  ])("%j is an error that names it", async (pattern, why) => {
    const error = await attachFiles([pattern], { cwd: troubled() }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "invalid_input", message: expect.stringMatching(why) });
    expect(error.message).toContain(pattern);
  });

  test("is skipped and listed in a folder", async () => {
    expect(await paths(["."], troubled())).toEqual({
      files: [".env.example", "id_rsa.pub", "parser.js"],
      skipped: ".env .gitignore a.bin account.json broken here/ huge.txt id_rsa innocent loop pipe".split(
        " ",
      ),
    });
  });

  test("is listed compactly", async () => {
    const cwd = scratch({ ".gitignore": "*.o", ...empty(".env", ...many(100, (at) => `lib/${at}.o`)) });
    expect((await paths(["."], cwd)).skipped).toEqual([".env", "lib/0.o and 99 others"]);
  });

  test.each([
    [empty(...many(501, (at) => `${at}.txt`)), /500 files/],
    [Object.fromEntries(many(3, String).map((name) => [name, "x".repeat(1e6)])), /2 MiB of text/],
  ])("too much in all is an error: %#", async (files, message) => {
    lowerFileLimits();
    await expect(attachFiles(["."], { cwd: scratch(files) })).rejects.toThrow(message);
  });
});

describe.skipIf(process.platform === "win32")("roots", () => {
  function twoFolders() {
    const top = scratch(empty("app/a.txt", "app-private/b.txt"));
    symlinkSync("../app-private", join(top, "app/folder"));
    symlinkSync("../app-private/b.txt", join(top, "app/file"));
    symlinkSync("app", join(top, "alias"));
    return { top, app: join(top, "app") };
  }

  test.each([
    "../app-private/b.txt",
    "../app-private/gone.txt",
    "file",
    "folder/b.txt",
    "folder/*",
    "../*/b.txt",
  ])("%s is outside", async (pattern) => {
    const { app } = twoFolders();
    await expect(paths([pattern], app, [app])).rejects.toThrow(/outside the allowed folders/);
  });

  test("links in a folder are followed only inside them", async () => {
    const { top, app } = twoFolders();
    const confined = { files: ["a.txt"], skipped: ["file", "folder/"] };
    expect(await paths(["."], app, [join(top, "alias")])).toEqual(confined);
    expect(await paths(["."], app)).toEqual(confined);
    expect((await paths(["**/*.txt"], app, [top])).files).toEqual(["a.txt", "folder/b.txt"]);
  });

  test("an empty list allows nothing, and no list allows anything", async () => {
    const { top, app } = twoFolders();
    await expect(paths(["a.txt"], app, [])).rejects.toThrow(/there are none/);
    expect((await paths(["../app-private/b.txt"], app)).files).toEqual([join(top, "app-private/b.txt")]);
  });

  test("safeRoots drops the root, the home and what is above it", async () => {
    const top = scratch(empty("users/me/code/a"));
    const home = join(top, "users/me");
    symlinkSync(home, join(top, "alias"));
    const roots = [parse(top).root, top, home, join(top, "alias"), join(top, "gone"), join(home, "code")];
    expect(await safeRoots(roots, home)).toEqual([join(home, "code")]);
  });
});
