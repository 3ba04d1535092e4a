import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { loadTasks } from "../../../src/eval/tasks/load-tasks.ts";
import { callCli } from "../../support/cli.ts";
import { scratch } from "../../support/scratch.ts";
import { scripted } from "../../support/scripted.ts";
import { git, repository } from "../../support/workspaces.ts";
import { laboratory, rowOf } from "../experiment/harness.ts";
import { CHECK, commit, fixedProject, TEST_MARK, testOf, write } from "./history.ts";

const stamps = (folder: string) =>
  execFileSync("find", [".", "-printf", "%p %s %T@\\n"], { cwd: folder, encoding: "utf8" });

function command(config?: object) {
  const [out, env] = [
    join(scratch(), "made.jsonl"),
    { CONDUCTOR_HOME: scratch(config && { "config.json": JSON.stringify(config) }) },
  ];
  const call = (...args: string[]) => callCli(["tasks", "--out", out, ...args], { env });
  const file = (part: string) => out.replace(".jsonl", `.${part}.jsonl`);
  return { call, file };
}

describe("conductor tasks", () => {
  it("keeps the real fixes, says why it drops the rest, and resumes", async () => {
    const { project, parent } = fixedProject();
    const value = (name: string, number: number) => ({ [`${name}.js`]: `exports.n = ${number};\n` });
    const wants = (name: string, number: number) => ({
      [`test/${name}.test.js`]: testOf(name, `require("../${name}.js").n === ${number}`),
    });
    commit(project, "Only code", value("a", 1));
    commit(project, "Only tests and prose", { ...wants("a", 1), "README.md": "Sums.\n" });
    commit(project, "Tidy", { "a.js": "exports.n = 2 - 1;\n", "test/b.test.js": testOf("b", "true") });
    commit(project, "Half a fix", {
      ...value("c", 1),
      ...wants("c", 1),
      "test/d.test.js": testOf("d", "false"),
    });
    commit(project, "Add e\n\nIt is five.", { ...value("e", 5), ...wants("e", 5) });
    write(project, { "add.js": "uncommitted", "notes.txt": "untracked" });
    const before = stamps(project);

    const { call, file } = command();
    const first = await call(project, "--check", CHECK);
    expect(first.code, first.stderr).toBe(0);
    for (const line of [
      /First - dropped: it has no parent/,
      /Only code - dropped: it changes no test/,
      /Only tests and prose - dropped: it changes no code/,
      /Tidy - dropped: its tests pass without the fix/,
      /Half a fix - dropped: its own fix fails: it does not pass .*d\./,
      /Add e - kept/,
    ])
      expect(first.stderr).toMatch(line);
    expect(first.stdout).toContain("2 tasks from 7 commits.");
    expect(stamps(project)).toBe(before);

    const [[older], [newer]] = [await loadTasks(file("train")), await loadTasks(file("test"))];
    expect(older).toMatchObject({ question: "Make add add", repository: { commit: parent, check: CHECK } });
    expect(older.hiddenTests?.failToPass).toEqual([expect.stringContaining(TEST_MARK)]);
    expect(older.hiddenTests?.fix).not.toContain(TEST_MARK);
    expect(newer.question).toBe("Add e\n\nIt is five.");

    const written = readFileSync(file("test"), "utf8");
    const again = await call(project, "--check", CHECK, "--last", "1", "--json");
    expect(again.stderr).toContain("1 commit had been tested by an earlier start");
    expect(JSON.parse(again.stdout)).toMatchObject({ commits: 1, test: { tasks: 1 }, dropped: [] });
    expect(readFileSync(file("test"), "utf8")).toBe(written);
    expect(again.stderr).toContain("is empty. Run eval without --train");
    await expect(loadTasks(file("train"))).rejects.toThrow("a higher --last");
  });

  it("keeps a task file that it replaces, and says where", async () => {
    const { project } = fixedProject();
    const { call, file } = command();
    writeFileSync(file("test"), "My edits.");
    expect((await call(project, "--check", CHECK)).stderr).toContain(`is now in ${file("test")}.1.bak`);
    expect(readFileSync(`${file("test")}.1.bak`, "utf8")).toBe("My edits.");
    expect((await call(project, "--check", CHECK)).stderr).not.toContain(".bak");
  });

  it.each(["", "pkg/"])("tries a merge whose own commits make no task, in the folder %j", async (at) => {
    const project = repository({ [`${at}test/a.test.js`]: testOf("a", "true") });
    const merge = (name: string, ...commits: [string, Record<string, string>][]) => {
      git(project, "checkout", "-qb", name);
      for (const [message, files] of commits) commit(project, message, files);
      git(project, "checkout", "-q", "-");
      git(project, "merge", "-q", "--no-ff", "--no-edit", name);
    };
    const code = (name: string) => ({ [`${at}${name}.js`]: "exports.n = 1;\n" });
    const test = (name: string) => ({
      [`${at}test/${name}.test.js`]: testOf(name, `require("../${name}.js").n`),
    });
    merge("whole", ["Add b", { ...code("b"), ...test("b") }], ["Tidy", code("z")]);
    merge("apart", ["Test c", test("c")], ["Add c", code("c")]);
    const { call, file } = command({ checks: { unit: { command: CHECK.split(" "), inProject: true } } });
    const made = await call(join(project, at), "--check", "unit");
    expect(made.code, made.stderr).toBe(0);
    const tasks = [...(await loadTasks(file("train"))), ...(await loadTasks(file("test")))];
    expect(tasks.map(({ question }) => question)).toEqual(["Add b", "Test c\n\nAdd c"]);
    expect((await call(join(project, at), "--check", "unit", "--last", "2")).code).toBe(1);
  });

  it("goes by the day on which a commit was written, and refuses what cannot work", async () => {
    const { project } = fixedProject();
    commit(project, "Rebased", { "a.js": "" }, "2001-01-01T00:00:00Z");
    const { call, file } = command();
    const refusals: [string[], string][] = [
      [[project, "--check", CHECK, "--since", "2002-01-01", "--last", "1"], "no commit is that new"],
      [[project, "--check", CHECK, "--since", "2026-02-30"], "It must be a date"],
      [[scratch(), "--check", CHECK], "is no git repository"],
      [[project, "--check", "no-such-runner"], 'The check needs "no-such-runner"'],
    ];
    for (const [args, message] of refusals)
      expect(await call(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(await call(project, "--check", CHECK, "--last", "1")).toMatchObject({ code: 1 });
    expect(existsSync(file("test"))).toBe(false);
  });

  it("parts Rust's tests from the code in their file", async () => {
    const library = (sign: string, test: string) =>
      `pub fn add(a: i32, b: i32) -> i32 {\n    a ${sign} b\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn zero() {\n        assert_eq!(super::add(1, 0), 1);\n    }\n${test}}\n`;
    const project = repository({
      ".gitignore": "target/\nCargo.lock\n",
      "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": library("-", ""),
    });
    const test = "    #[test]\n    fn five() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n";
    commit(project, "Make add add", { "src/lib.rs": library("+", test) });
    const { call, file } = command();
    expect((await call(project, "--check", "cargo test --lib")).code).toBe(0);
    expect(git(project, "status", "--short")).toBe("");

    const diff = (body: string) => () =>
      `\`\`\`diff\n--- a/src/lib.rs\n+++ b/src/lib.rs\n@@ -2 +2 @@\n-    a - b\n+    ${body}\n\`\`\``;
    const lab = await laboratory({
      workers: [scripted("right", diff("b + a")), scripted("wrong", diff("a + b * 2"))],
    });
    const { report } = await lab.evaluate({ tasks: await loadTasks(file("test")), methods: ["single"] });
    expect(["right", "wrong"].map((name) => rowOf(report, "single", name).accuracy)).toEqual([1, 0]);
  });
});
