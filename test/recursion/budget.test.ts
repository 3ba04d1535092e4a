import { expect, test } from "vitest";
import { fakeTime } from "../support/fake-time.ts";
import { lists, planText } from "../support/plans.ts";
import { conductorOf, inTurn, never, scripted } from "../support/scripted.ts";

const dear = { price: { input: 0, output: 100 } };
/** Fills whatever cap it is given. */
const greedy = (name: string) => ({
  name,
  ...dear,
  caps: [] as number[],
  run({ maxOutputTokens }: { maxOutputTokens: number }) {
    this.caps.push(maxOutputTokens);
    return { text: `${name} ${this.caps.length}`, usage: { inputTokens: 10, outputTokens: maxOutputTokens } };
  },
});

test("a budget too small for one call is refused before anything is sent", async () => {
  const worker = scripted("a", undefined, dear);
  const conductor = await conductorOf({ workers: [worker] });
  await expect(conductor.solve("t", { usd: 0.39 })).rejects.toMatchObject({
    code: "budget_too_small",
    message: expect.stringContaining("$0.4000"),
  });
  await expect(conductor.solve("t", { tokens: 100 })).rejects.toMatchObject({ code: "budget_too_small" });
  expect(worker.requests).toEqual([]);
});

test("a budget with room for one call skips planning", async () => {
  const planner = scripted("planner");
  const result = await (await conductorOf({ workers: [scripted("a")], planner })).solve("t", { calls: 1 });
  expect(result).toMatchObject({
    status: "partial",
    stoppedBy: "calls",
    answer: expect.stringMatching(/^a did/),
    usage: { calls: 1 },
  });
  expect(planner.requests).toEqual([]);
});

test("the last call goes to the best worker that the budget can pay", async () => {
  const conductor = await conductorOf({ workers: [scripted("dear", undefined, dear), scripted("cheap")] });
  expect(await conductor.solve("t", { usd: 0.1 })).toMatchObject({
    status: "partial",
    stoppedBy: "usd",
    answer: expect.stringMatching(/^cheap/),
  });
});

test("a budget that is exactly enough is no cut", async () => {
  const planner = scripted("planner", inTurn(planText([0, "x"], [0, "y"], [0, "z", ["all"]])));
  const result = await (await conductorOf({ workers: [scripted("a")], planner })).solve("t", {
    calls: 4,
    rounds: 1,
  });
  expect(result).toMatchObject({ status: "done", answer: "a did z" });
});

test("room is kept for the step that writes the answer", async () => {
  const conductor = await conductorOf({ workers: [scripted("a")] });
  const result = await conductor.solve("t", {
    calls: 2,
    plan: lists([0, "1"], [0, "2"], [0, "3"], [0, "merge", ["all"]]),
  });
  expect(result).toMatchObject({ status: "partial", stoppedBy: "calls", answer: "a did merge" });
  expect(result.rounds[0].steps.map(({ status }) => status)).toEqual(["done", "skipped", "skipped", "done"]);
});

test("once a reply has shown how long one is, what is left goes to the answer", async () => {
  const worker = greedy("a");
  const result = await (await conductorOf({ workers: [worker] })).solve("t", {
    usd: 4.6,
    plan: lists([0, "1"], [0, "2"], [0, "3"], [0, "4", ["all"]]),
  });
  expect(worker.caps).toEqual([32_000, 14_000]);
  expect(result.usage.usd).toBeCloseTo(4.6, 9);
});

test("requests that do not fit side by side take turns at their full cap", async () => {
  const worker = scripted("a", undefined, dear);
  const result = await (await conductorOf({ workers: [worker] })).solve("t", {
    usd: 4,
    plan: lists([0, "1"], [0, "2"], [0, "3", ["all"]]),
  });
  expect(result.status).toBe("done");
  expect(worker.requests.map((request) => request.maxOutputTokens)).toEqual([32_000, 32_000, 32_000]);
});

test("the answer's call gets less context rather than no call", async () => {
  const worker = scripted("a", ({ subtask }) => (subtask === "long" ? "é".repeat(15_000) : "final"));
  const result = await (await conductorOf({ workers: [worker] })).solve("t", {
    tokens: 14_000,
    plan: lists([0, "long"], [0, "end", ["all"]]),
  });
  expect(result).toMatchObject({ status: "partial", stoppedBy: "tokens", answer: "final" });
  expect(worker.requests[1].prompt).toContain("characters left out");
});

test("a review that the budget cuts leaves the answer of the last complete round", async () => {
  const planner = scripted(
    "planner",
    inTurn(planText([0, "first"]), planText([0, "x"], [0, "y", [0]], [0, "z", [1]])),
  );
  const result = await (await conductorOf({ workers: [scripted("a")], planner })).solve("t", {
    calls: 4,
    rounds: 2,
  });
  expect(result).toMatchObject({ status: "partial", stoppedBy: "calls", answer: "a did first" });
});

test("a planner that always nests five wide is held to one budget", async () => {
  const five = (id: number) => planText(...Array.from({ length: 5 }, (): [number, string] => [id, "x"]));
  const planner = scripted("planner", ({ prompt }) => five(prompt.includes("Depth left: 0") ? 0 : 1));
  const worker = scripted("a");
  const result = await (await conductorOf({ workers: [worker], planner })).solve("t", {
    depth: 16,
    rounds: 50,
    calls: 40,
  });
  expect(result).toMatchObject({
    status: "partial",
    stoppedBy: "calls",
    answer: expect.stringMatching(/^a did/),
  });
  expect(planner.requests.length + worker.requests.length).toBe(40);
});

test("the deadline aborts requests and leaves the latest finished step", async () => {
  const worker = scripted("a", ({ subtask }) => (subtask === "quick" ? "kept" : never()));
  const conductor = await conductorOf({ workers: [worker] });
  const pass = fakeTime();
  const solving = conductor.solve("t", { seconds: 60, plan: lists([0, "quick"], [0, "slow", [0]]) });
  await pass(60);
  const result = await solving;
  expect(result).toMatchObject({ status: "partial", stoppedBy: "seconds", answer: "kept" });
  expect(result.usage.outputTokens).toBe(32_001);
});

test("an unknown price is named, and unknown usage is charged at its worst case", async () => {
  const result = await (await conductorOf({ workers: [{ name: "mine", run: () => "hi" }] })).solve("t", {
    plan: lists([0, "x"]),
  });
  expect(result.warnings).toEqual([
    expect.stringMatching(/price of mine is unknown/),
    expect.stringMatching(/usage .* mine is unknown/),
  ]);
  expect(result.usage.outputTokens).toBe(32_000);
});

test("a server that bills past its cap is recorded truly, and ends the run", async () => {
  const run = () => ({ text: "big", usage: { inputTokens: 1, outputTokens: 9000 } });
  const conductor = await conductorOf({ workers: [{ name: "a", ...dear, maxOutputTokens: 100, run }] });
  const result = await conductor.solve("t", { plan: lists([0, "x"], [0, "y", [0]]) });
  expect(result).toMatchObject({ status: "partial", answer: "big", usage: { calls: 1, usd: 0.9 } });
  expect(result.warnings[0]).toContain("past its cap");
});

test("the skips of a deep tree share a few warnings", async () => {
  const planner = scripted("planner", () => planText([1, "left"], [1, "right"], [0, "merge", ["all"]]));
  const conductor = await conductorOf({ workers: [scripted("a")], planner });
  const { stoppedBy, warnings } = await conductor.solve("t", { depth: 8, calls: 25 });
  expect(stoppedBy).toBe("calls");
  expect(warnings).toContainEqual(expect.stringMatching(/^Work inside step 1\.2 was skipped/));
  expect(warnings.length).toBeLessThan(6);
});
