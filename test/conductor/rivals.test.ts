import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stepsOf } from "../../src/events/result.ts";
import type { SolveOptions, WorkerRequest } from "../../src/index.ts";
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
import { lists, planText } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, scripted } from "../support/scripted.ts";

type Files = Record<string, string>;
type Reply = Files | string | ((request: WorkerRequest) => Files | string | Promise<Files | string>);
const isJudge = ({ prompt }: WorkerRequest) => prompt.includes('<attempt id="A">');
/** A judge who prefers the attempt that holds this text. */
const prefers =
  (text: string) =>
  ({ prompt }: WorkerRequest) =>
    `Winner: ${prompt.split('<attempt id="B">')[1].includes(text) ? "B" : "A"}`;

async function solve(
  files: Files,
  replies: Reply[],
  options: SolveOptions = {},
  judge: (request: WorkerRequest) => string = () => "Hard to say.",
) {
  const workers = replies.map((reply, index) =>
    scripted(`worker-${"abc"[index]}`, async (request) => {
      if (isJudge(request)) return judge(request);
      if (request.system.includes("access_list")) return planText([0, "Do it."]);
      const given = typeof reply === "function" ? await reply(request) : reply;
      return typeof given === "string" ? given : `My change.\n${diffOf(files, given)}`;
    }),
  );
  const home = scratch();
  const conductor = await conductorOf({ workers, sandbox: "none" }, { home });
  const result = await conductor.solve("Children pay half.", {
    project: scratch(files),
    check: "node --test",
    ...options,
  });
  const profiles = join(home, "profiles.json");
  const requests = workers.flatMap((worker) => worker.requests);
  const taught = existsSync(profiles) ? readFileSync(profiles, "utf8") : "";
  return {
    ...result,
    conductor,
    requests,
    judged: requests.filter(isJudge),
    taught,
    steps: [...stepsOf(result.rounds)],
  };
}

describe("where no test of the user's can decide", () => {
  test("two workers attempt side by side, a judge sees both unnamed with their evidence, and nobody gets credit", async () => {
    const { promise: hasBegun, resolve: begin } = withResolvers();
    const first = async () => (await hasBegun, COMMENT);
    const second = () => (begin(), FIX_AND_TEST);
    const run = await solve(GREEN, [first, second], {}, prefers("age < 12"));
    expect(run).toMatchObject({
      status: "done",
      answerFrom: "1.2",
      evidence: { verdict: "self-tested" },
      usage: { calls: 3 },
      taught: "",
    });
    expect(run.steps.map(({ evidence, ruling }) => evidence?.verdict ?? ruling?.by)).toEqual([
      "unbroken",
      "self-tested",
      "judge",
    ]);
    const [{ prompt, replies }] = run.judged;
    expect(run.steps[2].ruling).toMatchObject({
      shownAs: prompt.split('<attempt id="B">')[1].includes("age < 12") ? ["1.1", "1.2"] : ["1.2", "1.1"],
      crossed: { "1.1": { failing: [expect.stringMatching(/child$/)], unloaded: [] } },
    });
    expect(prompt).toMatch(/Verdict: unbroken.*\nIt fails these tests of the other attempt's: .* > child/);
    expect([/worker-|step.{0,5}1\.\d/.test(prompt), replies]).toEqual([false, []]);
    expect(run.requests[0].prompt).toContain("a test that fails without it");
  });

  test("a model's test does not overrule the judge, but orders the rivals when there is no verdict", async () => {
    const rivals = [FIX_AND_TEST, { "fare.js": fareOf("return age < 12 ? 4 : 10;") }];
    expect((await solve(GREEN, rivals, {}, prefers("? 4 :"))).answerFrom).toBe("1.2");
    const { answerFrom, steps } = await solve(GREEN, rivals.toReversed());
    expect([answerFrom, steps[2].ruling?.by]).toEqual(["1.2", "order"]);
  });

  test.each([
    ["one breaks a test", [BREAKS, COMMENT], "1.2"],
    ["both make the same change", [FIX, FIX], "1.1"],
    ["neither changes anything", ["It is right as it is.", "Nothing to do."], "1.1"],
  ])("no judge is paid when %s", async (_, replies, answerFrom) => {
    expect(await solve(GREEN, replies)).toMatchObject({ status: "done", answerFrom, usage: { calls: 2 } });
  });

  test("a rival's test that passed anyway still catches a fix that goes too far", async () => {
    const twelve = testOf("twelve", "assert.equal(fare(12), 10);");
    const tooFar = { ...FIX_AND_TEST, "fare.js": fareOf("return age <= 12 ? 5 : 10;") };
    const run = await solve(
      GREEN,
      [tooFar, { ...FIX, [TESTS]: testFile(ADULT, CHILD, twelve) }],
      {},
      () => "Both ignore refunds.\nWinner: neither",
    );
    expect([run.answerFrom, run.warnings.slice(-1)]).toEqual([
      "1.2",
      [expect.stringMatching(/both attempts to be wrong: Both ignore refunds/)],
    ]);
  });

  test("two rivals that change the same expectation end the run, with how to allow it", async () => {
    const changed = { ...BREAKS, [TESTS]: testFile(testOf("adult", "assert.equal(fare(30), 5);")) };
    expect(await solve(GREEN, [changed, changed])).toMatchObject({
      status: "partial",
      usage: { calls: 2 },
      evidence: { reason: expect.stringContaining(`--protect '!${TESTS}'`) },
    });
  });

  test("an apology beats a failed patch only if a judge says so", async () => {
    const replies = [BREAKS, "Sorry, I cannot do this."];
    expect(await solve(GREEN, replies, { rounds: 1 })).toMatchObject({
      status: "partial",
      answerFrom: "1.1",
    });
    expect(await solve(GREEN, replies, {}, prefers("Sorry"))).toMatchObject({
      status: "done",
      answerFrom: "1.2",
      usage: { calls: 3 },
    });
  });

  test("when both fail, the search repairs", async () => {
    const repairs = ({ subtask }: WorkerRequest) => (subtask.startsWith("Do the whole") ? BREAKS : FIX);
    const run = await solve(GREEN, [repairs, repairs]);
    expect([run.status, run.answerFrom, run.patch]).toEqual([
      "done",
      "2.1",
      expect.stringContaining("age < 12"),
    ]);
  });

  test("depth 0 is one attempt, and a budget with no room for a judge still ends done", async () => {
    expect(await solve(GREEN, [COMMENT, FIX], { depth: 0 })).toMatchObject({
      status: "done",
      usage: { calls: 1 },
    });
    expect(await solve(GREEN, [COMMENT, FIX], { calls: 2 })).toMatchObject({
      status: "done",
      usage: { calls: 2 },
    });
  });

  test("depth 2 is a knock-out of four, whose later attempts see a summary of the first winner", async () => {
    const attempt = ({ path }: WorkerRequest) => ({ "fare.js": fareOf(`return 10; // by ${path}`) });
    const run = await solve(GREEN, [attempt, attempt], { depth: 2 }, (request) =>
      prefers(request.prompt.includes("by 1.2.1.2") ? "by 1.2.1.2" : "by 1.1.1.1")(request),
    );
    expect(run).toMatchObject({ status: "done", answerFrom: "1.2.1.2", usage: { calls: 7 } });
    const promptAt = (at: string) => run.requests.find(({ path }) => path === at)?.prompt;
    expect(promptAt("1.1.1.2")).not.toContain("<earlier_attempt>");
    expect(promptAt("1.2.1.1")).toMatch(
      /<earlier_attempt>\nMy change.\nIt changed fare.js. Verdict: unbroken/,
    );
    expect(promptAt("1.2.1.1")).not.toContain("// by");
  });

  test("a preview, passed back, holds the same contest", async () => {
    const { conductor } = await solve(GREEN, [COMMENT, FIX], { depth: 0 });
    const options = { project: scratch(GREEN), check: "node --test" };
    const plan = await conductor.plan("Children pay half.", options);
    const { rounds } = await conductor.solve("Children pay half.", { ...options, plan });
    expect(rounds[0].steps.map(({ ruling }) => ruling?.by)).toEqual([undefined, undefined, "order"]);
  });
});

describe("where the user's test fails", () => {
  test("an easy task costs one attempt, and earns its worker credit", async () => {
    const run = await solve(RED, [FIX, FIX], { depth: 2 });
    expect(run).toMatchObject({ status: "done", evidence: { verdict: "fixed" }, usage: { calls: 1 } });
    expect(run.taught).toMatch(/"correct":\s*(true|1)/);
  });

  test("an unrelated failure stops the search at five attempts, is named, and is nobody's fault", async () => {
    const run = await solve({ ...RED, [TESTS]: testFile(ADULT, CHILD, UNRELATED) }, [FIX, FIX]);
    expect(run).toMatchObject({
      status: "partial",
      evidence: { verdict: "fixed" },
      usage: { calls: 5 },
      taught: "",
    });
    expect(run.warnings).toContainEqual(expect.stringMatching(/only repeated a failure.* > unrelated\./));
  });

  test("attempts that each fail in a new way go on", async () => {
    let tries = 0;
    const attempt = () => (++tries < 7 ? { "fare.js": fareOf(`return age < 12 ? ${-tries} : 10;`) } : FIX);
    expect(await solve(RED, [attempt, attempt])).toMatchObject({ status: "done", usage: { calls: 7 } });
  });

  test("an answer that changes nothing gets one second opinion", async () => {
    const run = await solve(RED, ["It fails since 10 is not 5.", "The fare is flat."]);
    expect(run).toMatchObject({ status: "partial", usage: { calls: 2 }, taught: "" });
  });
});

describe("with no check", () => {
  const check = undefined;

  test("a question runs no test, and gets no rival", async () => {
    const ran = join(scratch(), "ran");
    const files = { ...GREEN, "package.json": JSON.stringify({ scripts: { test: `touch "${ran}"` } }) };
    const run = await solve(files, ["Ten.", "Ten."], { check });
    expect([run.status, run.usage.calls, run.evidence, existsSync(ran)]).toEqual([
      "done",
      2,
      undefined,
      false,
    ]);
  });

  test("a patch gets the usual tests and a rival, and a test that failed anyway does not count against it", async () => {
    const files = { ...GREEN, "test/other.test.js": testFile(UNRELATED) };
    const run = await solve(files, [COMMENT, FIX_AND_TEST], { check });
    expect(run).toMatchObject({
      status: "done",
      answerFrom: "2.1",
      evidence: { verdict: "self-tested", command: "npm test" },
      usage: { calls: 4 },
    });
  });

  test("a patch that mends the project's tests needs no rival, and one that breaks them is never done", async () => {
    expect(await solve(RED, [FIX, FIX], { check })).toMatchObject({
      evidence: { verdict: "fixed" },
      usage: { calls: 2 },
    });
    const plan = lists([0, "Do it."]);
    expect(await solve(GREEN, [BREAKS], { check, plan })).toMatchObject({
      status: "partial",
      evidence: { verdict: "failed" },
    });
    expect(await solve(GREEN, [BREAKS], { check: "none", plan })).toMatchObject({
      status: "done",
      evidence: { verdict: "untested", command: null },
    });
  });

  test("no judge may prefer an answer that changes nothing to a patch that mends a test", async () => {
    const files = { ...RED, "test/other.test.js": testFile(UNRELATED) };
    const run = await solve(files, [FIX, "Nothing to do."], { check }, prefers("Nothing"));
    expect([run.evidence?.verdict, run.judged]).toEqual(["fixed", []]);
  });

  test("tests that cannot run leave the patch untested, and the run goes on", async () => {
    const files = { ...GREEN, "package.json": '{ "scripts": { "test": "no-such-runner" } }' };
    expect(await solve(files, [FIX], { check, plan: lists([0, "Do it."]) })).toMatchObject({
      status: "done",
      evidence: { verdict: "untested", reason: expect.stringContaining("no-such-runner") },
    });
  });

  test("a diff that does not apply is not done, unless it only quotes the task's", async () => {
    const stale = diffOf({ "fare.js": fareOf("return 7;") }, { "fare.js": fareOf("return 8;") });
    const { status, conductor } = await solve(GREEN, [stale], { check, plan: lists([0, "Do it."]) });
    const quoting = await conductor.solve(`Explain:\n${stale}`, {
      project: scratch(GREEN),
      plan: lists([0, "Do it."]),
    });
    expect([status, quoting.status]).toEqual(["partial", "done"]);
  });
});

function withResolvers() {
  let resolve = () => {};
  const promise = new Promise<void>((done) => (resolve = done));
  return { promise, resolve };
}
