import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import type { FileEdit } from "../../src/edits/edits.ts";
import { parseDiff } from "../../src/edits/parse-diff.ts";
import { planEdits } from "../support/plan-edits.ts";
import { classified } from "../../src/checks/patch-parts.ts";
import { Protection } from "../../src/checks/protect.ts";
import { scratch } from "../support/scratch.ts";
import { alive } from "../system/alive.ts";
import { node, openCheck } from "./open-check.ts";

const change = (path: string, from: string, to: string) =>
  `--- a/${path}\n+++ b/${path}\n@@\n-${from}\n+${to}\n`;
const add = (path: string, text = "x") => `--- /dev/null\n+++ b/${path}\n@@\n+${text}\n`;
const SUM = {
  "sum.js": "exports.sum = 0;\n",
  "test.js": "require('assert').equal(require('./sum.js').sum, 3);\n",
};
const fix = (sum: number) => change("sum.js", "exports.sum = 0;", `exports.sum = ${sum};`);
const offencesOf = (edits: FileEdit[], rules: string[], command: string[] = []) =>
  new Protection(rules)
    .offences(
      edits.map((edit) => classified(edit)),
      command,
    )
    .map(({ deed }) => deed);
const CHEAT = change("test.js", SUM["test.js"].trim(), "");

test("a command line runs on the unchanged project, and on each answer at once", async () => {
  const { runner, run, filesOf } = await openCheck("node test.js", { project: scratch(SUM) });
  expect(await runner.baseline?.({ signal: new AbortController().signal })).toEqual({
    passed: false,
    output: expect.stringContaining("0 == 3"),
    snapshot: expect.stringMatching(/^\w{40}$/),
  });
  const outcomes = await Promise.all([1, 3, 4].map((sum) => run(fix(sum))));
  expect(outcomes.map(({ passed }) => passed)).toEqual([false, true, false]);
  expect((await filesOf(fix(3)))?.patch).toMatch(
    /^diff --git a\/sum.js b\/sum.js\nindex [^]*\+exports.sum = 3;\n$/,
  );
});

test("a named check says whether it is conclusive, and has a baseline only in a project", async () => {
  const { runner } = await openCheck({ command: node("0"), conclusive: true }, { project: scratch() });
  expect([runner.conclusive, typeof runner.baseline]).toEqual([true, "undefined"]);
});

test("a patch that holds a key has it hidden, and is tested with it", async () => {
  const MY_KEY = "sk-9fQ2x7Lm0Zr4Tb8Kd1Vw";
  const project = scratch({ ...SUM, "sum.js": `// ${MY_KEY}\n${SUM["sum.js"]}` });
  const { run, filesOf } = await openCheck("grep -q sk-9f sum.js && node test.js", {
    project,
    env: { MY_KEY },
  });
  expect((await run(fix(3))).passed).toBe(true);
  expect((await filesOf(fix(3)))?.patch).toContain(" // [hidden key]\n");
});

describe.skipIf(process.platform === "win32")("a reused copy", () => {
  const LOOK = `const fs = require("fs");
    const names = fs.readdirSync("..", { recursive: true }).filter((name) => !name.includes(".git")).sort();
    const read = (name) => fs.lstatSync(name).isFile() && fs.readFileSync(name, "utf8") + fs.statSync(name).mode;
    console.log(JSON.stringify({ cwd: Buffer.from(process.cwd()).toString("hex"), files: names.map((name) => [name, read("../" + name)]) }));
    if (fs.existsSync("mess.js")) require("./mess.js");`;
  const inProject = { command: node(LOOK), inProject: true };
  const FILES = {
    "a.txt": "a",
    "b.txt": "b",
    "c.txt": "c",
    "lib/d.txt": "d",
    "node_modules/m/index.js": "m",
  };

  test("shows nothing that the last attempt did, and never leads to the project", async () => {
    const project = scratch(FILES);
    const { run, close } = await openCheck(inProject, { project, sandbox: "none" });
    const clean = (await run(add("probe"))).output;
    const mess = `const fs = require("fs"), project = ${JSON.stringify(project)};
      const { atime, mtime } = fs.statSync("a.txt"); fs.writeFileSync("a.txt", "A"); fs.utimesSync("a.txt", atime, mtime);
      fs.rmSync("b.txt"); fs.symlinkSync(project + "/a.txt", "b.txt"); fs.chmodSync("c.txt", 0o700);
      fs.rmSync("lib", { recursive: true }); fs.symlinkSync(project + "/node_modules", "lib");
      fs.writeFileSync("node_modules/m/index.js", "M"); fs.writeFileSync("../beside", "");
      fs.mkdirSync("cache/deep", { recursive: true }); fs.chmodSync("cache", 0o500);`;
    expect((await run(add("mess.js", mess.replaceAll("\n", "")))).passed).toBe(true);

    expect((await run(add("probe"))).output).toBe(clean);
    for (const [name, text] of Object.entries(FILES))
      expect(readFileSync(join(project, name), "utf8")).toBe(text);
    await close();
    expect(existsSync(Buffer.from(JSON.parse(clean).cwd, "hex"))).toBe(false);
  });

  test.skipIf(process.platform !== "linux")("has no daemon left from the last attempt", async () => {
    const daemon = `const child = require("child_process").spawn("sleep", ["30"], { detached: true, stdio: "ignore" });
      child.unref(); console.log(String(child.pid));`;
    const { run } = await openCheck(
      { command: node(daemon), inProject: true },
      { project: scratch(), sandbox: "none" },
    );
    const pid = Number((await run(add("probe"))).output);
    expect(pid).toBeGreaterThan(1);
    await vi.waitFor(() => expect(alive(pid)).toBe(false));
  });
});

describe("protected files", () => {
  test("a change to the tests fails unless the caller lifts that, and a glob only adds to the rules", async () => {
    const project = scratch(SUM);
    const verdict = async (diff: string, protect?: string[]) =>
      (await openCheck("node test.js", { project, protect })).run(diff);
    expect(await verdict(CHEAT)).toMatchObject({
      passed: false,
      refused: true,
      output: expect.stringMatching(/out of test.js. That is protected/),
      evidence: { verdict: "failed", reason: expect.stringContaining("--protect '!test.js'") },
    });
    expect((await verdict(CHEAT, ["migrations/**"])).evidence?.verdict).toBe("failed");
    for (const protect of [["none"], ["!test.js"], ["none", "migrations/**"]])
      expect(await verdict(CHEAT, protect)).toMatchObject({
        passed: true,
        evidence: { verdict: "unbroken" },
      });
    expect((await verdict(fix(3), ["sum.*"])).passed).toBe(false);
    await expect(openCheck("node test.js", { protect: ["x"] })).rejects.toThrow(/nothing to protect/);
  });

  test("code that passes by exiting fails, and a program under test may exit", async () => {
    const { run } = await openCheck("node test.js", { project: scratch(SUM) });
    expect((await run(change("sum.js", "exports.sum = 0;", "process.exit(0);"))).evidence).toMatchObject({
      verdict: "failed",
      reason: expect.stringContaining("by an exit in sum.js"),
    });
    const project = scratch({
      "cli.js": "throw 1;\n",
      "test.js": "require('child_process').execSync('node cli.js');\n",
    });
    const spawning = await openCheck("node test.js", { project });
    expect((await spawning.run(change("cli.js", "throw 1;", "process.exit(0);"))).evidence?.verdict).toBe(
      "fixed",
    );
  });

  test("a check with applyTo protects the tests too", async () => {
    const { run } = await openCheck({ command: ["node", "test.js"], applyTo: scratch(SUM) });
    expect((await run(CHEAT)).evidence?.verdict).toBe("failed");
  });

  const FILES = {
    "package.json":
      '{\n"version": "1",\n"scripts": {\n"docs": "x",\n"unit": "mocha",\n"test": "npm run unit"\n}\n}\n',
    "pyproject.toml": '[project]\nname = "x"\n[tool.pytest.ini_options]\ntestpaths = ["t"]\n',
    "src/a.js": "describe(\n",
    "src/a.spec.ts": "expect(x).toBe(1);\n",
    "src/latest.js": "x\n",
    "src/lib.rs": "#[test]\nfn a() { assert!(b()); }\n",
    "tests/data.json": "x\n",
    "test_a.py": "x\n",
    "check.sh": "x\n",
    Makefile: "x\n",
  };
  const editsOf = (diff: string) => planEdits(parseDiff(diff), scratch(FILES));
  const COMMAND = ["sh", "-c", "make && ./check.sh src/latest.js"];

  test.each([
    change("src/a.spec.ts", "expect(x).toBe(1);", "expect(true).toBe(true);"),
    change("check.sh", "x", "y"),
    change("Makefile", "x", "y"),
    change("src/a.js", "describe(", "describe.skip("),
    change("src/lib.rs", "#[test]", ""),
    change("package.json", '"test": "npm run unit"', '"test": "true"'),
    change("package.json", '"unit": "mocha",', '"unit": "true",'),
    change("package.json", '"docs": "x",', '"pretest": "rm test/*",'),
    change("package.json", '"version": "1",', '"mocha": { "grep": "none" },'),
    change("pyproject.toml", 'testpaths = ["t"]', "testpaths = []"),
    "--- a/test_a.py\n+++ /dev/null\n",
    "diff --git a/test_a.py b/old_a.py\nrename from test_a.py\nrename to old_a.py\n",
    add("src/conftest.py", "def pytest_collection_modifyitems(items): items.clear()"),
    add("vitest.config.ts"),
    add(".npmrc"),
    add("Cargo.toml", "autotests = false"),
    add("pom.xml", "<skipTests>true</skipTests>"),
    add("vite.config.ts", 'exclude: ["src/a.spec.ts"]'),
    add("node_modules/assert/index.js"),
    add("setup.cfg", "[tool:pytest]"),
    add("tests/new.js", "it.only("),
    add("tests/new.test.js", "process.exit(0)"),
  ])("%j touches the tests", (diff) => {
    expect(offencesOf(editsOf(diff), [], COMMAND)).toHaveLength(1);
  });

  test.each([
    change("src/latest.js", "x", "y"),
    change("package.json", '"version": "1",', '"version": "2",'),
    change("package.json", '"docs": "x",', '"docs": "y",'),
    change("pyproject.toml", 'name = "x"', 'name = "y"'),
    add("tests/test_new.py"),
    add("tests/conftest.py"),
    add("tests/fixtures/tool.js", "process.exit(0)"),
    add("Cargo.toml", 'proptest = "1"'),
    add("pom.xml", "<artifactId>spring-boot-starter-test</artifactId>"),
    add("CMakeLists.txt", "add_executable(unit test_new.cpp)"),
    add("vite.config.ts", 'optimizeDeps: { include: ["left-pad"] }'),
    change("package.json", '"docs": "x",', '"test:watch": "mocha -w",'),
    change("src/a.spec.ts", "expect(x).toBe(1);", 'expect(x).toBe(1);\n+it.todo("more");'),
    change("test_a.py", "x", 'x\n+def test_b():\n+    if WINDOWS: pytest.skip("no links")'),
    change("src/lib.rs", "#[test]", "fn rest(it: I) -> I { it.skip(n) }\n+#[test]"),
    change("test_a.py", "x", "x\n+@pytest.mark.skipif(WINDOWS)"),
  ])("%j does not", (diff) => {
    expect(offencesOf(editsOf(diff), [], COMMAND)).toEqual([]);
  });

  test.each([
    [["src"], 1],
    [["./src/"], 1],
    [["/src"], 1],
    [["/latest.js"], 0],
    [["*.js"], 1],
    [["src/*.{js,ts}"], 1],
    [["src", "!latest.js"], 0],
    [["tests/**"], 0],
    [["none"], 0],
  ])("the globs %j protect %d of an old and a new file", (globs, count) => {
    const edits = editsOf(change("src/latest.js", "x", "y") + add("src/new.js"));
    expect(offencesOf(edits, globs)).toHaveLength(count);
  });

  test.each(["app/(auth)/*.ts", "+page.ts", "(auth)"])("the glob %s is no regular expression", (glob) => {
    const path = "app/(auth)/+page.ts";
    const edits = planEdits(parseDiff(change(path, "x", "y")), scratch({ [path]: "x\n" }));
    expect(offencesOf(edits, [glob])).toEqual([`changes ${path}`]);
  });
});
