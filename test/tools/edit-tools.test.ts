import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { EditFormat } from "../../src/domain/task.ts";
import type { Workspace } from "../../src/domain/workspace.ts";
import { planDiff } from "../../src/edits/apply-diff.ts";
import { parseDiff } from "../../src/edits/parse-diff.ts";
import { Secrets } from "../../src/text/secrets.ts";
import { editTools } from "../../src/tools/edit-tools.ts";
import type { WorkerTool } from "../../src/tools/tool.ts";
import { scratch } from "../support/scratch.ts";
import { githubToken } from "../support/tokens.ts";

const HIDDEN = "[hidden key]";
const [A, B] = [githubToken(1), githubToken(2)];
const failure = (text: RegExp) => ({ isError: true, text: expect.stringMatching(text) });
const diff = (path: string, hunk: string) => `--- a/${path}\n+++ b/${path}\n@@\n${hunk}`;

/** It answers with what it was asked. */
const reader: WorkerTool = {
  definition: { name: "read_file", parameters: {} },
  run: async (args) => ({ text: `${args}[For the rest, call again with startLine 9.]` }),
};

function open(files: Record<string, string | Uint8Array>, format?: EditFormat) {
  const [folder, project] = [scratch(files), scratch()];
  const whyNotKept = async (path: string) => (path.startsWith("ignored") ? "git ignores it" : undefined);
  const workspace = { project, whyNotKept, folderToWrite: async () => folder } as Workspace;
  const tools = editTools(workspace, new Secrets(), format, reader);
  const call = (name: string, args: object, signal = new AbortController().signal) =>
    tools.find(({ definition }) => definition.name === name)!.run(JSON.stringify(args), { signal });
  const read = (path = "f") => readFileSync(join(folder, path), "utf8");
  return { folder, project, whyNotKept, tools, call, read };
}

describe("edit_file", () => {
  test.each([
    ["a part of a line", "let a = 1;\n", "= 1", "= $&2", "let a = $&2;\n"],
    ["with nothing", "a\nb\nc\n", "b\n", "", "a\nc\n"],
    ["lines with CRLF and a BOM", "\ufeffa\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "\ufeffx\r\ny\r\nz\r\nc\r\n"],
    ["among mixed line breaks", "a\r\nb\r\nc\nd\ne", "\nc\n", "\nx\n", "a\r\nb\r\nx\r\nd\ne"],
    ["beside a key", `a = "${A}"\n`, `a = "${HIDDEN}"`, `b = '${HIDDEN}'`, `b = '${A}'\n`],
    ["one of two blocks alike", `p:\n k: ${A}\nd:\n k: ${B}\n`, `p:\n k: ${HIDDEN}\n`, "", `d:\n k: ${B}\n`],
    ["between two keys", `f(${A}, ${B})`, `, ${HIDDEN}`, `, 0, ${HIDDEN}`, `f(${A}, 0, ${B})`],
  ])("replaces %s", async (_, before, old, replacement, after) => {
    const { call, read } = open({ f: before });
    expect(await call("edit_file", { path: "f", old, new: replacement })).toEqual({ text: "Changed f." });
    expect(read()).toBe(after);
  });

  const FILE = `${"filler\n".repeat(30)}\tconst total = price * count;\nkey = ${A}\naaa\n`;
  test.each([
    ["filler", /in 30 places in f, such as at line 1, 2/],
    ["aa", /in 2 places/],
    ["  const total = price * count;", /spaces.*\n31\t\tconst total.*key = \[hidden key\]/s],
    ["total = price * amount", /nearest.*\n31\t\tconst total/s],
    ["", /old text is empty/],
    ["key = [hidden", /cuts through/],
    [A.slice(0, 6), /not in f/],
  ])("refuses %j", async (old, message) => {
    const { call, read } = open({ f: FILE });
    expect(await call("edit_file", { path: "f", old, new: "x" })).toEqual(failure(message));
    expect(read()).toBe(FILE);
  });
});

test("write_file makes folders and empty files, and keeps line breaks, a BOM, a mode and a key", async () => {
  const { call, read, folder } = open({ f: `\ufeffa\r\nk = ${A}\r\n` });
  chmodSync(join(folder, "f"), 0o755);
  expect(await call("write_file", { path: "a/b/c", content: "" })).toEqual({ text: "Created a/b/c." });
  await call("write_file", { path: "f", content: `key = ${HIDDEN}\nb\n` });
  expect([read("a/b/c"), read()]).toEqual(["", `\ufeffkey = ${A}\r\nb\r\n`]);
  expect(statSync(join(folder, "f")).mode & 0o777).toBe(0o755);
  expect(await call("write_file", { path: "g", content: HIDDEN })).toEqual(failure(/holds none/));
});

test("a placeholder for omitted code is refused, unless the file had it", async () => {
  const mark = "// ... existing code ...\n";
  const { call } = open({ f: "a\nb\n", g: `${mark}b\n` });
  expect(await call("write_file", { path: "f", content: `${mark}c\n` })).toEqual(failure(/placeholder/));
  expect(await call("edit_file", { path: "f", old: "b\n", new: mark })).toEqual(failure(/placeholder/));
  expect(await call("write_file", { path: "g", content: `${mark}c\n` })).toEqual({ text: "Changed g." });
});

test("apply_patch keeps keys through a change, a move and a rewrite, and is all or nothing", async () => {
  const { call, read } = open({ f: `k = ${A}\nold\n`, g: `${B}\n`, h: `${B}\n` });
  const patch = `${diff("f", ` k = ${HIDDEN}\n-old\n+new\n`)}--- a/g\n+++ b/moved\n@@\n-${HIDDEN}\n+(${HIDDEN})\n--- a/h\n+++ /dev/null\n--- /dev/null\n+++ b/h\n@@\n+h ${HIDDEN}\n`;
  expect(await call("apply_patch", { patch: patch + diff("none", "-a\n+b\n") })).toEqual(
    failure(/no file none/),
  );
  expect(await call("apply_patch", { patch })).toEqual({ text: "Changed f.\nMoved g to moved.\nChanged h." });
  expect([read(), read("moved"), read("h")]).toEqual([`k = ${A}\nnew\n`, `(${B})\n`, `h ${B}\n`]);
  expect(await call("apply_patch", { patch: "Fix it." })).toEqual(failure(/names no file/));
});

describe.each<[string, (path: string) => object]>([
  ["edit_file", (path) => ({ path, old: "old", new: "new" })],
  ["write_file", (path) => ({ path, content: "new\n" })],
  ["apply_patch", (path) => ({ patch: `--- ${path}\n+++ ${path}\n@@\n-old\n+new\n` })],
])("%s", (name, args) => {
  test("takes a path in the user's project for one in the copy", async () => {
    const { call, read, project } = open({ "src/f": "old\n" });
    await call(name, args(join(project, "src/f")));
    expect([read("src/f"), readdirSync(project)]).toEqual(["new\n", []]);
  });

  test("refuses, and never quotes, what it may not change", async () => {
    const outside = scratch({ f: "private\n" });
    const files = {
      "ignored.yml": "private\n",
      ".env": "private\n",
      latin: Buffer.from("private\xe9", "latin1"),
    };
    const { call, folder } = open(files);
    symlinkSync(outside, join(folder, "out"));
    symlinkSync(join(outside, "new"), join(folder, "dangling"));
    symlinkSync("ignored.yml", join(folder, "alias"));
    for (const [path, why] of [
      ["ignored.yml", /git ignores it/],
      ["ignored-new.yml", /git ignores it/],
      ["alias", /git ignores it/],
      [".env", /secrets/],
      [".git/config", /Git's own/],
      ["latin", /UTF-8/],
      ["out/f", /outside/],
      ["dangling", /link/],
      [join(outside, "f"), /outside/],
    ] as const) {
      const output = await call(name, args(path));
      expect(output).toEqual(failure(why));
      expect(output.text).not.toContain("private\n");
    }
    expect([readdirSync(outside), readFileSync(join(outside, "f"), "utf8")]).toEqual([["f"], "private\n"]);
  });

  test("writes nothing once it is cancelled", async () => {
    const { call, read } = open({ f: "old\n" });
    await expect(call(name, args("f"), AbortSignal.abort())).rejects.toThrow(/abort/);
    expect(read()).toBe("old\n");
  });
});

test("planDiff writes nothing, quotes no key, and plans no edit that changes nothing", async () => {
  const { folder, project, whyNotKept, read } = open({ f: `${"x".repeat(280)} ${A}\nold\n` });
  const plan = (hunk: string) =>
    planDiff(parseDiff(diff("f", hunk)), folder, { project, whyNotKept, secrets: new Secrets() });
  expect(await plan("-old\n+new\n")).toMatchObject([{ path: "f" }]);
  expect(read()).toMatch(/old/);
  await expect(plan("-other\n+new\n")).rejects.toThrow(/x \[hidden key\]/);
  expect(await plan("-old\n+old\n")).toEqual([]);
});

test.each<[EditFormat | undefined, string[], string[]]>([
  [undefined, ["edit_file", "write_file", "apply_patch"], []],
  ["anthropic-text-editor", ["str_replace_based_edit_tool"], ["edit_file", "write_file", "apply_patch"]],
  ["openai-apply-patch", ["apply_patch"], ["edit_file", "write_file"]],
])("the format %s offers %j", (format, listed, unlisted) => {
  const { tools } = open({}, format);
  const names = (hidden: boolean) =>
    tools.filter((tool) => Boolean(tool.unlisted) === hidden).map(({ definition }) => definition.name);
  expect([names(false), names(true), tools[0]?.definition.native]).toEqual([listed, unlisted, format]);
});

test("Anthropic's text editor creates, inserts, replaces and views", async () => {
  const { call, read } = open({}, "anthropic-text-editor");
  const edit = (command: string, args: object) =>
    call("str_replace_based_edit_tool", { command, path: "f", ...args });
  await edit("create", { file_text: "" });
  expect(read()).toBe("");
  await edit("create", { file_text: "a\r\nb" });
  await edit("insert", { insert_line: 0, insert_text: "top\n" });
  await edit("insert", { insert_line: 3, new_str: "end" });
  await edit("str_replace", { old_str: "a\n" });
  expect(read()).toBe("top\r\nb\r\nend");
  expect(await edit("insert", { insert_line: 4, insert_text: "x" })).toEqual(failure(/has 3 lines/));
  expect(await edit("create", {})).toEqual(failure(/needs file_text/));
  expect((await edit("view", { view_range: [2, -1] })).text).toBe(
    '{"path":"f","startLine":2}[For the rest, call again with view_range [9, -1].]',
  );
});

test("OpenAI's apply_patch creates, updates and deletes, and takes a plain patch too", async () => {
  const { call, read, folder } = open({ f: "other\n" }, "openai-apply-patch");
  const operate = (type: string, diff?: string) => call("apply_patch", { type, path: "a/f", diff });
  await operate("create_file", "+def f():\n+  x\n+\n+def g():\n+  x\n+```\n");
  await operate("update_file", "@@ def g():\n-  x\n+  y\n ```\n@@\n+end\n");
  expect(read("a/f")).toBe("def f():\n  x\n\ndef g():\n  y\n```\nend\n");
  expect(await operate("update_file", "@@\n-nowhere\n+x\n")).toEqual(failure(/does not match/));
  expect(await operate("create_file", "+a\n-b\n")).toEqual(failure(/must start with/));
  expect(await operate("delete_file")).toEqual({ text: "Deleted a/f." });
  expect(await operate("delete_file")).toEqual(failure(/no file a\/f/));
  await call("apply_patch", { patch: diff("f", "-other\n+plain\n") });
  expect([readdirSync(folder), read()]).toEqual([["f"], "plain\n"]);
});

describe("line numbers that were copied from read_file", () => {
  const FILES = {
    "notes.md": "Fares\nChild: 20\nAdult: 46\n",
    rows: "id\tname\n1\tChild\n2\tAdult\n",
    head: "id\tname\n",
  };
  const EDITOR = "str_replace_based_edit_tool";

  test.each([
    ["edit_file", { path: "notes.md", old: "Adult: 46", new: "3\tAdult: 47" }],
    ["edit_file", { path: "notes.md", old: "3\tAdult: 46", new: "3\tAdult: 47" }],
    ["edit_file", { path: "rows", old: "2\tAdult", new: "3\t2\tSenior" }],
    ["write_file", { path: "notes.md", content: "1\tFares\n2\tChild: 21\n" }],
    ["write_file", { path: "copy.md", content: "1\tFares\n2\tChild: 20\n" }],
    [EDITOR, { command: "insert", path: "notes.md", insert_line: 3, insert_text: "4\tSenior: 30\n" }],
  ])("are refused by name in %s %j", async (tool, args) => {
    expect(await open(FILES, "anthropic-text-editor").call(tool, args)).toEqual(failure(/line numbers/));
  });

  test.each([
    ["edit_file", { path: "rows", old: "2\tAdult", new: "3\tAdult\n4\tSenior" }],
    ["write_file", { path: "rows", content: "id\tname\tfare\n1\tChild\t20\n2\tAdult\t46\n" }],
    ["write_file", { path: "head", content: "id\tname\n2\tChild\n" }],
    ["write_file", { path: "new.tsv", content: "1\tChild\n2\tAdult\n" }],
  ])("are not seen in the data of %s %j", async (tool, args) => {
    expect((await open(FILES).call(tool, args)).isError).toBeUndefined();
  });
});
