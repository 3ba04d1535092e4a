import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { type AttachOptions, attachFiles } from "../../src/files/attach.ts";
import { findProgram } from "../../src/system/find-program.ts";
import { scratch } from "../support/scratch.ts";

const PRIVATE_KEY = `-----BEGIN ${"PRIVATE"} KEY-----\nhidden\n`;

function repository(files: Record<string, string>) {
  const cwd = scratch(files);
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd,
      stdio: "pipe",
    });
  const write = (changed: Record<string, string>) => {
    for (const [name, text] of Object.entries(changed)) {
      mkdirSync(dirname(join(cwd, name)), { recursive: true });
      writeFileSync(join(cwd, name), text);
    }
  };
  const commit = (message = "Change") => (git("add", "-Af"), git("commit", "-m", message));
  git("init", "-b", "main");
  commit();
  const attach = (diff: string, patterns: string[] = [], more: Partial<AttachOptions> = {}) =>
    attachFiles(patterns, { cwd, diff, ...more });
  return { cwd, git, write, commit, attach };
}

describe.skipIf(process.platform === "win32" || !(await findProgram("git", process.env)))("--diff", () => {
  test("attaches changed, new, deleted and renamed files, and writes nothing", async () => {
    const { cwd, git, write, attach } = repository({
      "é b.ts": "one\n",
      'q"\t.ts': "q\n",
      "gone.ts": "gone\n",
      "old.ts": "moved\n",
      "same.ts": "same\n",
    });
    git("mv", "old.ts", "new.ts");
    write({ "é b.ts": "two\n", 'q"\t.ts': "r\n", "lib/fresh.ts": "fresh\n" });
    rmSync(join(cwd, "gone.ts"));
    utimesSync(join(cwd, "same.ts"), 1, 1);
    const index = readFileSync(join(cwd, ".git/index"));
    const { files, skipped } = await attach("main");
    expect(files.map(({ path }) => path)).toEqual([
      "git diff main",
      "new.ts",
      'q"\t.ts',
      "é b.ts",
      "lib/fresh.ts",
    ]);
    for (const part of [
      "-one\n+two\n",
      "-gone\n",
      "rename from old.ts",
      "+++ b/lib/fresh.ts\n@@ -0,0 +1,1 @@\n+fresh\n",
    ])
      expect(files[0]!.text).toContain(part);
    expect(skipped).toEqual([]);
    expect(readFileSync(join(cwd, ".git/index"))).toEqual(index);
  });

  test("leaves out secrets, and ignored, generated and excluded files", async () => {
    const { cwd, git, write, attach } = repository({
      ".gitignore": "*.log",
      "a.ts": "",
      ".env": "",
      'x"y.pem': "",
      id_rsa: "hidden as it was\n",
      "was-key.txt": PRIVATE_KEY,
      "key.txt": `${PRIVATE_KEY}1\n2\n3\n4\n5\n`,
      "tracked.log": "",
      "yarn.lock": "",
      "b.md": "",
    });
    git("mv", "id_rsa", "notes.txt");
    const hidden = [".env", 'x"y.pem', "tracked.log", "new.log", "new.env", "yarn.lock", "b.md"];
    write({ "a.ts": "visible", ...Object.fromEntries(hidden.map((name) => [name, "hidden"])) });
    appendFileSync(join(cwd, "key.txt"), "hidden\n");
    rmSync(join(cwd, "was-key.txt"));
    symlinkSync(join(scratch({ out: "hidden" }), "out"), join(cwd, "link"));
    const { files, skipped } = await attach("HEAD", ["!*.md"]);
    expect(files.map(({ path }) => path)).toEqual(["git diff HEAD", "a.ts"]);
    expect(files[0]!.text).not.toContain("hidden");
    expect(
      skipped
        .map(({ path }) => path)
        .sort()
        .join(" "),
    ).toBe('.env key.txt link new.env notes.txt tracked.log was-key.txt x"y.pem yarn.lock');
  });

  test("covers only the project, and with three dots only this branch", async () => {
    const { cwd, git, write, commit, attach } = repository({ "app/a.ts": "", "app/b.ts": "", "c.ts": "" });
    git("branch", "work");
    write({ "app/b.ts": "on main" });
    commit();
    git("checkout", "work");
    write({ "app/a.ts": "mine", "c.ts": "outside", "d.ts": "outside" });
    const project = join(cwd, "app");
    const paths = async (ref: string) =>
      (await attach(ref, [], { project })).files.slice(1).map(({ path }) => path);
    expect(await paths("main")).toEqual(["a.ts", "b.ts"]);
    expect(await paths("main...")).toEqual(["a.ts"]);
    await expect(attach("main", [], { roots: [project] })).rejects.toThrow(/outside the allowed folders/);
  });

  test("runs no program that the repository's config names", async () => {
    const { cwd, git, write, attach } = repository({
      "a.ts": "one\n",
      "b.ts": "",
      ".gitattributes": "a.ts filter=f diff=d\nb.ts filter=P.q",
    });
    for (const key of [
      "core.fsmonitor",
      "diff.external",
      "diff.d.command",
      "diff.d.textconv",
      "filter.f.clean",
      "filter.P.q.process",
    ])
      git("config", key, "touch ran; cat");
    git("config", "filter.f.required", "true");
    write({ "a.ts": "two\n", "b.ts": "b" });
    expect((await attach("main")).files[0]!.text).toContain("+two");
    expect(existsSync(join(cwd, "ran"))).toBe(false);
  });

  test.each([
    ["--output=written", /not one revision/],
    ["main..--output=written", /not one revision/],
    ["main..HEAD..main", /not one revision/],
    ["main..mian", /no such commit as mian/],
    ["main..HEAD", /there is none/],
    ["HEAD:.env", /no such commit/],
    ["^main", /no such commit/],
    ["mian", /no such commit/],
    ["main", /there is none/],
  ])("%s is an error", async (ref, message) => {
    await expect(repository({ ".env": "hidden" }).attach(ref)).rejects.toThrow(message);
  });

  test("says why the only changed file is left out", async () => {
    const { write, attach } = repository({ "a.ts": "one\n" });
    write({ "a.ts": "one\0\n" });
    await expect(attach("main")).rejects.toThrow(/there is none.* a\.ts is left out: it is binary/);
  });

  test("gives the messages of the commits since, oldest first, and none can pass for a diff", async () => {
    const { write, commit, attach } = repository({ "a.ts": "one\n" });
    write({ "a.ts": "two\n" });
    commit("Use two\n\ndiff --git a/x b/x");
    write({ "a.ts": "three\n" });
    commit(`Use three\n\n${PRIVATE_KEY}`);
    const { text } = (await attach("HEAD~2")).files[0]!;
    expect(text).toMatch(
      /^commit \w{12}\n {4}Use two\n\n {4}diff.*\n\ncommit \w{12}\n.*private key.*\n\ndiff/,
    );
    expect(text).not.toMatch(/Change|hidden/);
  });

  /** `topic` has left `main`, which has moved on and is checked out. */
  function branched(changes: Record<string, string>) {
    const made = repository({ ".gitignore": "*.log", "app/a.ts": "one\n", "app/b.ts": "b\n" });
    made.git("checkout", "-b", "topic");
    made.write(changes);
    made.commit("On topic");
    made.git("checkout", "main");
    made.write({ "app/b.ts": "later\n" });
    made.commit("On main");
    return made;
  }
  const texts = (files: { path: string; text: string }[]) =>
    files.slice(1).map(({ path, text }) => `${path} ${text}`);

  test("between two revisions, attaches the files as the second has them", async () => {
    const { cwd, write, attach } = branched({ "app/a.ts": "two\n", "app/new/é.ts": "new\n", "c.ts": "c\n" });
    write({ "app/untracked.ts": "mine\n" });
    const project = join(cwd, "app");
    const { files, notes } = await attach("main...topic", [], { project });
    expect(texts(files)).toEqual(["a.ts two\n", "new/é.ts new\n"]);
    expect(files[0]!.text).toContain("    On topic");
    expect(files[0]!.text).not.toMatch(/On main|mine/);
    expect(notes).toEqual([
      expect.stringContaining("differs from the end of git diff main...topic in a.ts, b.ts, new/é.ts."),
    ]);
    expect(texts((await attach("main..topic", [], { project })).files)).toContain("b.ts b\n");
    await expect(attach("main..topic", ["app/a.ts"])).rejects.toThrow(/also attached from the working tree/);

    utimesSync(join(project, "a.ts"), 1, 1);
    const checkedOut = await attach("HEAD~1..", [], { project });
    expect([texts(checkedOut.files), checkedOut.notes]).toEqual([["b.ts later\n"], []]);
  });

  test("between two revisions, leaves out what it would of the working tree", async () => {
    const hidden = Object.fromEntries([".env", "x.log", "yarn.lock", "b.md"].map((name) => [name, "hidden"]));
    const { attach } = branched({ ...hidden, "key.txt": PRIVATE_KEY, bin: "hidden\0\0\0\0", "ok.ts": "ok" });
    const { files, skipped } = await attach("main...topic", ["!*.md"]);
    expect(texts(files)).toEqual(["ok.ts ok"]);
    expect(files[0]!.text).not.toMatch(/hidden|b\.md|\.env/);
    expect(skipped.map(({ path }) => path).sort()).toEqual([".env", "bin", "key.txt", "x.log", "yarn.lock"]);
  });

  test("between two revisions, stays the same for a follow-up", async () => {
    const { cwd, attach } = branched({ "app/a.ts": "two\n" });
    const { files: earlier } = await attach("main...topic");
    expect(await attachFiles([], { cwd, earlier })).toMatchObject({ files: earlier, notes: [] });
  });

  test("is made again for a follow-up, without what was excluded", async () => {
    const { cwd, write, attach } = repository({ "a.ts": "one\n" });
    write({ "a.ts": "two\n", "b.md": "hidden" });
    const { files: earlier } = await attach("main", ["!*.md"]);
    write({ "a.ts": "three\n" });
    const { files, notes } = await attachFiles([], { cwd, earlier });
    expect(files[0]!.text).toMatch(/-one\n\+three\n$/);
    expect(notes).toEqual(["Changed since the earlier run, and read again: git diff main, a.ts."]);
  });
});
