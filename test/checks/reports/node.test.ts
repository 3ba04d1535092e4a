import { resolve } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { repository } from "../../support/workspaces.ts";
import { runnerIn } from "./harness.ts";

const HEAD = 'import assert from "node:assert";\nimport { describe, test } from "node:test";\n';
const ONE = { "test/a.test.mjs": `${HEAD}test("one", () => {});` };

describe("node --test", () => {
  test("reports leaves by file and suite, behind npm", async () => {
    const { runUnnoticed } = await runnerIn(
      repository({
        "package.json": '{"scripts": {"test": "node --test --test-reporter=spec"}}',
        "test/a.test.mjs": `${HEAD}
          describe("suite", () => {
            test("same", () => {});
            test("same", () => assert.equal(0, 3));
            test("skipped", { skip: true }, () => {});
            test("todo", { todo: true }, () => assert.fail());
          });
          test("parent", async (t) => { await t.test("child", () => {}); throw new Error("own"); });`,
        "test/broken.test.mjs": 'import "./missing.mjs";',
        "test/exits.test.mjs": `${HEAD}test("never", () => assert.fail());\nprocess.exit(0);`,
      }),
      "none",
    );
    const { results } = await runUnnoticed("npm test");
    expect(results["test/exits.test.mjs > never"]).not.toBe("passed");
    delete results["test/exits.test.mjs > never"];
    expect(results).toEqual({
      "test/a.test.mjs > suite > same": "passed",
      "test/a.test.mjs > suite > same #2": "failed: AssertionError: 0 == 3",
      "test/a.test.mjs > suite > skipped": "skipped",
      "test/a.test.mjs > suite > todo": "skipped",
      "test/a.test.mjs > parent > child": "passed",
      "test/a.test.mjs > parent": "failed: Error: own",
      "test/broken.test.mjs":
        "unloaded: Error: Cannot find module 'test/missing.mjs' imported from test/broken.test.mjs",
    });
  });

  test("leaves tests their own environment, and counts no run that they start", async () => {
    vi.stubEnv("NODE_OPTIONS", "--no-warnings");
    const { run } = await runnerIn(
      repository({
        "inner.mjs": `${HEAD}test("inner", () => {});`,
        "a.test.mjs": `${HEAD}import { execSync } from "node:child_process";
          test("outer", () => {
            assert.equal(process.env.NODE_OPTIONS, "--no-warnings");
            assert.doesNotMatch(JSON.stringify(process.env), /\\.tests-|SHIMMED_PROGRAM/);
            execSync("node --test inner.mjs", { env: { ...process.env, NODE_TEST_CONTEXT: undefined } });
          });`,
      }),
      "none",
    );
    expect((await run("node --test")).results).toEqual({ "a.test.mjs > outer": "passed" });
  });

  test.each([
    "NODE_OPTIONS=--no-warnings node --test",
    "cd test && node a.test.mjs",
    "node --test --test-reporter=junit --test-reporter-destination=report.xml",
  ])("hears `%s` once", async (line) => {
    const { run } = await runnerIn(repository(ONE), "none");
    expect((await run(line)).results).toEqual({ "test/a.test.mjs > one": "passed" });
  });

  test("adds nothing to the coverage", async () => {
    const { runUnnoticed } = await runnerIn(repository(ONE), "none");
    expect((await runUnnoticed("node --test --experimental-test-coverage")).tests.size).toBe(1);
  });

  test("keeps a score last, and the exit code", async () => {
    const { run } = await runnerIn(repository(ONE), "none");
    const { stdout, exitCode, tests } = await run("node --test && node --test; echo score: 0.8; exit 3");
    expect([stdout.endsWith("\nscore: 0.8\n"), exitCode]).toEqual([true, 3]);
    expect([...tests.keys()]).toEqual(["test/a.test.mjs > one", "test/a.test.mjs > one #2"]);
  });
});

test("Vitest keeps the project's reporters", async () => {
  const project = repository({
    "vitest.config.mjs":
      'export default { cacheDir: ".cache", test: { globals: true, reporters: ["tap-flat", "junit"], outputFile: { junit: "out.xml" } } };',
    "a.test.js": `describe("suite", () => {
        test("right", () => {});
        test("wrong", () => expect(0).toBe(3));
        test.skip("skipped", () => {});
        test.todo("todo");
        test.fails("known", () => expect(0).toBe(3));
      });
      describe("hook", () => { afterAll(() => { throw new Error("own"); }); test("inside", () => {}); });`,
    "broken.test.js": 'throw new Error("at load");',
  });
  const { run } = await runnerIn(project, "none");
  const { results, stdout, exitCode } = await run(
    `node "${resolve("node_modules/.bin/vitest")}"; grep -c "<testsuites" out.xml`,
  );
  expect([stdout, exitCode]).toEqual([expect.stringMatching(/^TAP version 13/), 0]);
  expect(results).toEqual({
    "a.test.js > suite > right": "passed",
    "a.test.js > suite > wrong": "failed: AssertionError: expected +0 to be 3 // Object.is equality",
    "a.test.js > suite > skipped": "skipped",
    "a.test.js > suite > todo": "skipped",
    "a.test.js > suite > known": "skipped",
    "a.test.js > hook": "failed: Error: own",
    "a.test.js > hook > inside": "passed",
    "broken.test.js": "unloaded: Error: at load",
  });
});
