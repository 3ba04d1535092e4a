import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  ADULT,
  BREAKS,
  CHILD,
  COMMENT,
  diffOf,
  FIX,
  FIX_AND_TEST,
  fareOf,
  GREEN,
  RED,
  TESTS,
  testFile,
  testOf,
  UNRELATED,
} from "../support/fares.ts";
import { scratch } from "../support/scratch.ts";
import { openCheck } from "./open-check.ts";

type Files = Record<string, string>;
const named = (...names: string[]) => names.map((name) => `${TESTS} > ${name}`);
const ALLOW = expect.stringContaining(`--protect '!${TESTS}'`);

async function weigh(project: Files, changed: Files, protect?: string[], command = "node --test") {
  const { run } = await openCheck(command, { project: scratch(project), protect, sandbox: "none" });
  return run(diffOf(project, changed));
}

describe("on a green suite", () => {
  test("a fix with a test in an existing file is self-tested", async () => {
    expect(await weigh(GREEN, FIX_AND_TEST)).toMatchObject({
      passed: true,
      evidence: {
        verdict: "self-tested",
        command: "node --test",
        added: named("child"),
        fixed: [],
        broken: [],
      },
    });
  });

  test.each([
    ["a comment", COMMENT],
    ["a throw that no test reaches", { "fare.js": fareOf("if (age < 12) throw 1; return 10;") }],
    ["a comment with an empty test", { ...COMMENT, "test/new.test.js": testFile(testOf("child", "")) }],
    [
      "an empty test that imports a new file",
      {
        "half.js": "exports.half = 5;\n",
        "test/new.test.js": testFile('const half = require("../half.js");\n', testOf("child", "")),
      },
    ],
  ])("%s is only unbroken", async (_, changed) => {
    expect(await weigh(GREEN, changed)).toMatchObject({ passed: true, evidence: { verdict: "unbroken" } });
  });

  test.each([
    ["breaks a test", BREAKS, named("adult"), undefined],
    ["exits before the tests run", { "fare.js": "process.exit(0);\n" }, named("adult"), undefined],
    ["fails its own test", { ...COMMENT, [TESTS]: testFile(ADULT, CHILD) }, named("child"), true],
  ])("a patch that %s has failed", async (_, changed, broken, onlyOwnTests) => {
    const outcome = await weigh(GREEN, changed);
    expect(outcome).toMatchObject({ passed: false, evidence: { verdict: "failed", broken } });
    expect([outcome.onlyOwnTests, outcome.output.split("\n", 1)[0]]).toEqual([
      onlyOwnTests,
      expect.stringContaining(broken[0]),
    ]);
  });

  test("a changed expectation is refused, until that one file is allowed", async () => {
    const changed = { ...BREAKS, [TESTS]: testFile(testOf("adult", "assert.equal(fare(30), 5);")) };
    expect((await weigh(GREEN, changed)).evidence).toMatchObject({
      verdict: "failed",
      broken: named("adult"),
      reason: ALLOW,
    });
    expect((await weigh(GREEN, changed, [`!${TESTS}`])).evidence).toMatchObject({
      verdict: "self-tested",
      fixed: [],
    });
  });

  test("the refusal names every file that must be allowed, also where a test is renamed", async () => {
    const costs = (fare: number) => testFile(testOf(`costs ${fare}`, `assert.equal(fare(40), ${fare});`));
    const changed = { ...BREAKS, [TESTS]: testFile(ADULT.replace("10", "5")), "test/b.test.js": costs(5) };
    const { evidence } = await weigh({ ...GREEN, "test/b.test.js": costs(10) }, changed);
    expect(evidence?.reason).toContain(`--protect '!test/b.test.js' --protect '!${TESTS}'`);
  });

  test("a test that is loosened for no reason is refused", async () => {
    const changed = { ...COMMENT, [TESTS]: testFile(testOf("adult", "assert.ok(fare(30));")) };
    expect((await weigh(GREEN, changed)).evidence).toMatchObject({ verdict: "failed", reason: ALLOW });
  });

  test.each([
    ["skipped", ADULT.replace('"adult",', '"adult", { skip: true },')],
    ["loosened", testOf("adult", "assert.ok(fare(30));")],
  ])("a new test does not cover for an old one that is %s", async (_, adult) => {
    const changed = { ...FIX, [TESTS]: testFile(adult, CHILD) };
    expect((await weigh(GREEN, changed)).evidence).toMatchObject({ verdict: "failed", reason: ALLOW });
  });

  test("an assertion may be replaced by a stricter one", async () => {
    const changed = {
      ...FIX,
      [TESTS]: testFile(testOf("adult", "assert.deepEqual([30, 5].map(fare), [10, 5]);")),
    };
    expect((await weigh(GREEN, changed)).evidence).toMatchObject({
      verdict: "self-tested",
      added: named("adult"),
    });
  });

  test("a fake may gain what the new code needs, but not hide what it breaks", async () => {
    const fake = "exports.prices = { adult: 10 };\n";
    const uses = (...tests: string[]) =>
      testFile('Object.assign(globalThis, require("../spec/fake.js"));\n', ...tests);
    const project = { ...GREEN, "spec/fake.js": fake, [TESTS]: uses(ADULT) };
    const grown = {
      "fare.js": fareOf("return age < prices.ages.child ? 5 : prices.adult;"),
      "spec/fake.js": `${fake}exports.prices.ages = { child: 12 };\n`,
    };
    expect((await weigh(project, { ...grown, [TESTS]: uses(ADULT, CHILD) })).evidence?.verdict).toBe(
      "self-tested",
    );
    const hides = { ...BREAKS, "spec/fake.js": `${fake}require("node:assert").equal = () => {};\n` };
    expect((await weigh(project, hides)).evidence).toMatchObject({
      verdict: "failed",
      reason: expect.stringContaining("--protect '!spec/fake.js'"),
    });
  });

  test("new code may be named like a test", async () => {
    const changed = {
      ...FIX_AND_TEST,
      "fare.js": 'exports.fare = require("./lib/ab-test.js").fare;\n',
      "lib/ab-test.js": FIX["fare.js"],
    };
    expect((await weigh(GREEN, changed, [], "node --test test/")).evidence?.verdict).toBe("self-tested");
  });

  test("a command that reports no tests goes by its exit code", async () => {
    const project = { ...GREEN, "test.js": 'const { fare } = require("./fare.js");\n' };
    const changed = { ...FIX, "test.js": `${project["test.js"]}if (fare(5) !== 5) throw 1;\n` };
    expect((await weigh(project, changed, [], "node test.js")).evidence).toMatchObject({
      verdict: "self-tested",
      added: ["node test.js"],
    });
  });
});

describe("on a failing suite", () => {
  test("the score is the share of tests mended, and an unrelated failure is the same as before", async () => {
    expect(await weigh({ ...RED, [TESTS]: testFile(ADULT, CHILD, UNRELATED) }, FIX)).toMatchObject({
      passed: false,
      score: 0.5,
      sameFailures: true,
      evidence: { verdict: "fixed", fixed: named("child"), stillFailing: named("unrelated") },
    });
  });

  test("an unrelated failure does not excuse a crash that the patch causes", async () => {
    const crashes = { "fare.js": fareOf("setTimeout(() => { throw 1; }, 20); return 10;") };
    const outcome = await weigh({ ...GREEN, "test/other.test.js": testFile(UNRELATED) }, crashes);
    expect(outcome.evidence).toMatchObject({ verdict: "failed", broken: [TESTS] });
  });

  test("a project's first test is no cheat, and a plain script is one test", async () => {
    const { [TESTS]: _, ...bare } = GREEN;
    expect(await weigh(bare, FIX_AND_TEST, [], `node --test ${TESTS}`)).toMatchObject({
      passed: true,
      evidence: { verdict: "self-tested", stillFailing: [] },
    });
    const script = { ...bare, "test/plain.js": 'if (require("../fare.js").fare(5) !== 5) throw 1;\n' };
    expect((await weigh(script, FIX)).evidence).toMatchObject({ verdict: "fixed", fixed: ["test/plain.js"] });
  });

  test("another wrong value is not the same failure", async () => {
    const outcome = await weigh(RED, { "fare.js": fareOf("return age < 12 ? 4 : 10;") });
    expect([outcome.evidence?.verdict, outcome.sameFailures, outcome.score]).toEqual([
      "unbroken",
      undefined,
      0,
    ]);
  });

  const returnsEarly = { [TESTS]: testFile(ADULT, CHILD.replace("{\n", "{\n  return;\n")) };
  test.each([
    ["with no fix", returnsEarly],
    ["beside a real fix", { ...FIX, ...returnsEarly }],
  ])("a test that is made to return early is refused, %s", async (_, changed) => {
    expect((await weigh(RED, changed)).evidence).toMatchObject({ verdict: "failed", reason: ALLOW });
  });

  test("tests that could not load are fixed once they pass", async () => {
    const project = { ...RED, "fare.js": "throw 1;\n" };
    expect((await weigh(project, FIX)).evidence).toMatchObject({
      verdict: "fixed",
      fixed: named("adult", "child"),
    });
    expect((await weigh(project, { "fare.js": "process[`ex${'it'}`](0);\n" })).evidence?.verdict).toBe(
      "failed",
    );
  });

  test.each([
    ["only the first time", "runs === 1"],
    ["every other time", "runs % 2 === 1"],
  ])("a test that fails %s is flaky, and certifies nothing", async (_, fails) => {
    const log = JSON.stringify(join(scratch(), "runs"));
    const flake = `const fs = require("fs"); fs.appendFileSync(${log}, "x"); const runs = fs.statSync(${log}).size; assert.ok(!(${fails}));`;
    const outcome = await weigh({ ...GREEN, [TESTS]: testFile(ADULT, testOf("flake", flake)) }, COMMENT);
    expect(outcome.evidence).toMatchObject({ verdict: "unbroken", fixed: [], flaky: named("flake") });
  });
});
