import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { patchKey } from "../../../src/answers/patch-key.ts";
import { replyKey } from "../../../src/eval/experiment/trial-keys.ts";
import { csvLine } from "../../../src/eval/report/csv.ts";
import { ownClone } from "../../../src/eval/repository/find-clones.ts";
import { sweBenchCommand, sweBenchResults } from "../../../src/eval/repository/swe-bench.ts";
import { loadTasks } from "../../../src/eval/tasks/load-tasks.ts";
import { taskLine } from "../../../src/eval/tasks/task.ts";
import { scratch } from "../../support/scratch.ts";
import { git } from "../../support/workspaces.ts";
import { fixedProject, jsonLines } from "./history.ts";

const fileOf = (text: string, name = "tasks.jsonl") => join(scratch({ [name]: text }), name);

describe("rows that name a project", () => {
  it("load from a table with a project beside it, a check and files", async () => {
    const csv = 'Question,Project,Check,Files\r\nFix it,app,npm test,"a.js, lib/*.{js,ts}"\r\n';
    const folder = scratch({ "tasks.csv": csv, "app/a.js": "" });
    const [task] = await loadTasks(join(folder, "tasks.csv"));
    expect(task).toMatchObject({
      question: "Fix it",
      grader: "repository",
      repository: { folder: join(folder, "app"), check: "npm test", files: ["a.js", "lib/*.{js,ts}"] },
    });
  });

  it("leave alone a question that only has a column named project", async () => {
    const [task] = await loadTasks(fileOf(jsonLines({ question: "2 + 2?", answer: "4", project: "Apollo" })));
    expect(task).toMatchObject({ grader: "number" });
  });

  it("load as SWE-bench publishes them, in any format, and again from a recording", async () => {
    const { project, parent, row } = fixedProject();
    const repos = scratch();
    git(repos, "clone", "-q", "--bare", project, "acme__sums");
    const published = {
      repo: "acme/sums",
      instance_id: "acme__sums-1",
      base_commit: parent,
      patch: row.patch,
      test_patch: row.testPatch,
      problem_statement: "It subtracts.",
      hints_text: "Change the sign.",
      FAIL_TO_PASS: '["a.py::test_a[1, 2]"]',
      PASS_TO_PASS: "[]",
    };
    const absent = { ...published, repo: "acme/other", instance_id: "acme__other-1" };
    const file = fileOf(jsonLines(published, absent));
    const [task] = await loadTasks(file, { repos, limit: 1 });
    expect(task).toMatchObject({
      id: "acme__sums-1",
      question: "It subtracts.",
      repository: { folder: join(repos, "acme__sums"), commit: parent, check: undefined },
      hiddenTests: {
        testPatch: row.testPatch,
        fix: row.patch,
        failToPass: ["a.py::test_a[1, 2]"],
        passToPass: [],
      },
    });
    const table = [Object.keys(published), Object.values(published)].map(csvLine).join("");
    for (const copy of [
      fileOf(table.replace(/\r?\n/g, "\r\n"), "swe.csv"),
      fileOf(jsonLines(await taskLine(task))),
    ]) {
      const [again] = await loadTasks(copy, { repos });
      expect([again.hiddenTests, replyKey({}, again)]).toEqual([task.hiddenTests, replyKey({}, task)]);
    }
    await expect(loadTasks(file, { repos })).rejects.toThrow(
      /needs a clone of acme\/other. Put one in .*acme__other/,
    );
    await expect(loadTasks(file)).rejects.toThrow("pass --repos");
    await expect(loadTasks(file, { repos, template: "{{test_patch}}" })).rejects.toThrow(
      "only the grader may see",
    );

    const sent = { ...task.repository!, folder: "" };
    expect(await ownClone(sent, repos)).toMatchObject({ folder: join(repos, "acme__sums") });
    await expect(ownClone(sent, undefined)).rejects.toThrow("Start it with --repos");
    await expect(ownClone({ ...sent, name: `..${project}` }, repos)).rejects.toThrow("has no clone");
  });

  it("start from the top of the repository when the project is a folder in it", async () => {
    const { project, parent, row } = fixedProject();
    const inFolder = {
      ...row,
      project: join(project, "test"),
      commit: "HEAD^",
      check: "make",
      files: ["a", "!b"],
    };
    const [{ repository }] = await loadTasks(fileOf(jsonLines(inFolder)));
    expect(repository).toMatchObject({ folder: project, commit: parent, check: "cd 'test' && make" });
    expect(repository?.files).toEqual(["test/a", "!test/b"]);
  });

  it("are refused with the cause and the fix", async () => {
    const { row } = fixedProject();
    const refusals: [object, RegExp][] = [
      [{ project: "nowhere" }, /there is no folder .*nowhere. Correct "project"/],
      [{ project: scratch() }, /is no git repository/],
      [{ commit: "0".repeat(40) }, /has no commit 0+\. Fetch/],
      [{ check: " " }, /line 1: a repository task needs "check"/],
      [{ FAIL_TO_PASS: "['a']" }, /Make it a JSON list/],
    ];
    for (const [change, message] of refusals)
      await expect(loadTasks(fileOf(jsonLines({ ...row, ...change })))).rejects.toThrow(message);
    await expect(loadTasks(fileOf(jsonLines(row)), { grader: "exact" })).rejects.toThrow(
      "Leave out --grader",
    );
  });
});

describe("SWE-bench's tests", () => {
  const statuses = (repo: string, output: string, tests: Record<string, "passed" | "failed"> = {}) => {
    const results = new Map(
      Object.entries(tests).map(([name, status]) => [
        name,
        status === "passed" ? { status } : { status, message: "No." },
      ]),
    );
    const named = sweBenchResults(repo, { passed: false, exitCode: 1, output, tests: results });
    return Object.fromEntries([...named].map(([name, { status }]) => [name, status]));
  };

  it("are named as Django prints them, under any Python", () => {
    const output = "test_a (app.tests.A)\nIt adds. ... ok\ntest_b (app.tests.A.test_b)\nIt fails. ... FAIL\n";
    expect(
      statuses("django/django", output, { "app.tests.A.test_a": "passed", "app.tests.A.test_b": "failed" }),
    ).toMatchObject({
      "test_a (app.tests.A)": "passed",
      "test_a (app.tests.A.test_a)": "passed",
      "It adds.": "passed",
      "It fails.": "failed",
    });
  });

  it("are read from SymPy's output, where a name that two files share must pass in both", () => {
    const output =
      "a.py[3]\ntest_a ok\ntest_b printed\nF\ntest_c f\ntest_d E      [FAIL]\n\nb.py[1]\ntest_d ok   [OK]\n";
    expect(statuses("sympy/sympy", output)).toEqual({ test_a: "passed", test_b: "failed", test_d: "failed" });
  });

  it("are found by pytest's names, whole or cut at a space", () => {
    expect(statuses("a/b", "", { "t.py::a[x y]": "passed" })).toEqual({
      "t.py::a[x y]": "passed",
      "t.py::a[x": "passed",
    });
  });

  it("run where the patch and the names lead, as words that a shell leaves alone", () => {
    const paths = ["tests/app/test_a.py", "tests/runtests.py", "tests/app/data.txt"];
    expect(sweBenchCommand("django/django", paths, ["test_b (other.tests.B)"])).toMatch(
      / 1 'app.test_a' 'other.tests'$/,
    );
    expect(sweBenchCommand("a/b", ["t/data.py", "t/test_$(x).py"], ["t/c.py::a"])).toMatch(
      /pytest 't\/test_\$\(x\).py' 't\/c.py'$/,
    );
  });
});

it("takes two patches for one answer only if they change the same lines", () => {
  const patch = (line: string, place = 1) =>
    `diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -${place} +1 @@\n-old\n+${line}\n`;
  expect(patchKey(`${patch("new ", 2)}+\n`)).toBe(patchKey(patch("new")));
  expect(patchKey(patch(" new"))).not.toBe(patchKey(patch("new")));
});
