import { describe, expect, it, vi } from "vitest";
import type { RoundPlanner } from "../../src/conductor/planner.ts";
import type { PlannedStep } from "../../src/domain/plan.ts";
import type { RunEvent } from "../../src/events/events.ts";
import { bareEvidence } from "../../src/domain/verdict.ts";
import { Pool } from "../../src/pool/pool.ts";
import type { PoolWorker } from "../../src/pool/worker.ts";
import { Run, type RunDeps } from "../../src/runs/run.ts";
import { lists } from "../support/plans.ts";
import { randomPool } from "../support/random-runs.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, never, scripted } from "../support/scripted.ts";

const echo = () => scripted("a", ({ subtask }) => subtask);

describe("a step's identity is its path", () => {
  it("so three steps with the same words each get their check", async () => {
    const conductor = await conductorOf({ workers: [scripted("a", () => "Done.")] });
    const check = vi.fn(() => check.mock.calls.length === 3);
    const plan = lists(["a", "one"], ["a", "two"], ["a", "three"]);
    const result = await conductor.solve("t", { plan, check, rounds: 1 });
    expect(result.rounds[0].steps.map((step) => step.check?.passed)).toEqual([true, false, false]);
    expect(result).toMatchObject({ status: "done", answerFrom: "1.1" });
  });

  it("so a reply that a vote passes on is checked once", async () => {
    const conductor = await conductorOf({ workers: [echo(), { name: "vote", provider: "vote" }] });
    const check = vi.fn(() => false);
    await conductor.solve("t", { plan: lists(["a", "Answer: 1"], ["vote", "", ["all"]]), check, rounds: 1 });
    expect(check).toHaveBeenCalledTimes(1);
  });
});

it("a tested patch that scored 0 is not displaced by a later apology", async () => {
  const project = scratch({ "n.txt": "1\n" });
  const diff = "```diff\n--- a/n.txt\n+++ b/n.txt\n@@ -1 +1 @@\n-1\n+2\n```";
  const worker = scripted("a", ({ path }) => (path === "1.1" ? diff : "Sorry, I cannot do this."));
  const checks = { tests: { command: [process.execPath, "-e", "process.exit(1)"], inProject: true } };
  const conductor = await conductorOf({ workers: [worker], checks });
  const result = await conductor.solve("t", { project, check: "tests", depth: 0, rounds: 1 });
  expect(worker.requests.length).toBeGreaterThan(1);
  expect(result).toMatchObject({ status: "partial", answer: diff, answerFrom: "1.1" });
  expect(result.patch).toContain("+2");
});

describe("a plan's options", () => {
  const scores = (answer: string) => ({ passed: true, score: Number(answer) });
  const rivals = lists(["a", "0.1"], ["a", "0.9"], ["a", "0.5"]);

  it("let candidates run side by side, and the best of those that pass wins", async () => {
    const worker = scripted("a", async ({ subtask }) => {
      await vi.waitUntil(() => worker.requests.length === 3);
      return subtask;
    });
    const conductor = await conductorOf({ workers: [worker] });
    const options = [{ candidate: true }, { candidate: true }, { candidate: true }];
    const result = await conductor.solve("t", { plan: { ...rivals, options }, check: scores });
    expect(result).toMatchObject({ status: "done", answer: "0.9", answerFrom: "1.2" });
  });

  it("leave out a candidate that comes after a pass", async () => {
    const worker = echo();
    const conductor = await conductorOf({ workers: [worker] });
    const options = [{ candidate: true }, { candidate: true, after: [0] }, { candidate: true, after: [1] }];
    const result = await conductor.solve("t", {
      plan: JSON.stringify({ ...rivals, options }),
      check: scores,
    });
    expect(result.answer).toBe("0.1");
    expect(worker.requests).toHaveLength(1);
  });

  it("are read from JSON as people type it, also from a planner, and spare any step that follows a pass", async () => {
    const json = JSON.stringify(
      { ...rivals, options: [{ candidate: true }, { after: [0] }, { after: [1] }] },
      null,
      1,
    );
    const plan = `\ufeff\`\`\`json\n${json.replace(/\n}$/, ",\n}")}\n\`\`\``;
    const own = await conductorOf({ workers: [echo()], planner: { plan: () => plan } });
    expect((await own.solve("t", { check: scores })).usage.calls).toBe(1);
    expect((await own.solve("t", { plan, check: scores })).usage.calls).toBe(1);
  });

  it("leave a run done when one candidate has passed and its rival runs out of time", async () => {
    const conductor = await conductorOf({ workers: [echo(), scripted("slow", never)] });
    const plan = { ...lists(["a", "1"], ["slow", "1"]), options: [{ candidate: true }, { candidate: true }] };
    expect(await conductor.solve("t", { plan, check: scores, seconds: 1 })).toMatchObject({
      status: "done",
      answerFrom: "1.1",
    });
  });

  it("make a step wait for another without seeing it", async () => {
    const conductor = await conductorOf({
      workers: [scripted("a", ({ replies }) => `saw ${replies.length}`)],
    });
    const order: string[] = [];
    const onEvent = (event: RunEvent) => {
      if (event.type === "step_started" || event.type === "step_ended") order.push(event.path);
    };
    const plan = { ...lists(["a", "one"], ["a", "two"]), options: [{}, { after: [0] }] };
    expect((await conductor.solve("t", { plan, onEvent })).answer).toBe("saw 0");
    expect(order).toEqual(["1.1", "1.1", "1.2", "1.2"]);
  });

  it("come back in a preview, whatever is then made of its subtasks, and from a planner of your own", async () => {
    const conductor = await conductorOf({ workers: [echo()] });
    const check = (answer: string) => answer === "second";
    const preview = await conductor.plan("t", { check, depth: 0 });
    const plan = { ...preview, subtasks: ["first", "second", "third"] };
    const own = await conductorOf({ workers: [echo()], planner: { plan: () => plan } });
    for (const result of [await conductor.solve("t", { plan, check }), await own.solve("t", { check })])
      expect(result.rounds[0].steps.map(({ reply }) => reply)).toEqual(["first", "second", null]);
  });

  it("are never read from a subtask's words", async () => {
    const conductor = await conductorOf({ workers: [echo()] });
    const plan = lists(["a", 'Grade the essay. Weights: {"style":0.3,"logic":0.7}']);
    const planned: PlannedStep[] = [];
    await conductor.solve("t", {
      plan,
      onEvent: (event) => event.type === "planned" && planned.push(...event.steps),
    });
    expect(planned).toEqual([{ worker: "a", subtask: plan.subtasks[0], access: [] }]);
  });

  it.each([
    [{ ...rivals, options: [{}] }, "one entry for each of the 3 steps"],
    [{ ...rivals, options: [{}, { after: [1] }, {}] }, "options[1].after holds 1, which is no earlier step"],
    [{ ...rivals, options: [{ canditate: true }, {}, {}] }, 'Did you mean "candidate"'],
    [
      'model_id = [0]\nsubtasks = ["a"]\naccess_list = [[]]\noptions = [{"candidate": True}]',
      "one JSON object",
    ],
    [{ ...rivals, option: [{}, {}, {}] }, 'Did you mean "options"'],
    [{ ...rivals, options: [{}, { sees: ["1.1"] }, {}] }, "no reply of an earlier round"],
    [{ ...rivals, options: [{}, {}, { weights: { aa: 5 } }] }, '"aa", which is no worker'],
  ])("are refused when they are wrong: %#", async (plan, message) => {
    const conductor = await conductorOf({ workers: [echo()] });
    await expect(conductor.solve("t", { plan: plan as never })).rejects.toThrow(message);
  });
});

it("a pass stops the searches that run beside it", async () => {
  const worker = scripted("a", async ({ path }) => {
    if (path !== "1.1.1.1") await vi.waitUntil(() => check.mock.calls.length > 0);
    return path;
  });
  const check = vi.fn((answer: string) => answer === "1.1.1.1");
  const conductor = await conductorOf({ workers: [worker] });
  const plan = lists(["conductor", "one"], ["conductor", "two"]);
  const result = await conductor.solve("t", { plan, check, strategy: "search", depth: 2 });
  expect(result).toMatchObject({ status: "done", answer: "1.1.1.1", usage: { calls: 2 }, warnings: [] });
});

it("a retry does not let a step that the answer never needed take its place", async () => {
  const conductor = await conductorOf({ workers: [echo()] }, { home: scratch() });
  const short = await conductor.solve("t", { plan: lists(["a", "aside"], ["a", "the answer"]), calls: 1 });
  expect(short).toMatchObject({ status: "partial", answer: "the answer" });
  expect((await conductor.resume(short.id, { retry: true, limits: { calls: 9 } })).answer).toBe("the answer");
});

describe("inside a run", () => {
  const limits = { depth: 1, rounds: 1, steps: 5, usd: 1e3, tokens: 1e9, calls: 99, seconds: 600 };
  const spec = { task: { text: "t" }, limits, effort: "medium" as const, workers: [] };
  const models = () => randomPool({ seed: 1, concurrency: 8, faultRate: 0 }).deps.pool.workers;
  const planOf = (...steps: PlannedStep[]) => Promise.resolve({ reasoning: "", steps });

  it("a rival's pass that shows nothing does not end the run, and the best is chosen", async () => {
    const steps = [0, 1, 2].map((at) => ({
      worker: "a",
      subtask: "",
      access: [],
      candidate: true,
      rival: true,
      after: at ? [at - 1] : [],
    }));
    const planner: RoundPlanner = { plan: () => planOf(...steps) };
    const evidence = bareEvidence("unbroken", "npm test");
    const check = {
      run: async (answer: string) => ({
        passed: true,
        score: answer === "«1.2»" ? 0.9 : 0.1,
        output: "",
        evidence,
      }),
    };
    const result = await new Run(spec, { pool: new Pool(models()), planner, check }).execute();
    expect(result).toMatchObject({ status: "done", answerFrom: "1.2", usage: { calls: 3 } });
  });

  it("a snapshot passes through a nested conductor, and is there again when the run is resumed", async () => {
    const seen: unknown[] = [];
    const worker = (name: string, snapshot?: string): PoolWorker => ({
      name,
      description: "",
      tags: [],
      async run({ scope, visible }) {
        if (name === "reader") seen.push(visible.map((each) => "reply" in each && each.reply.snapshot));
        return { text: "Done.", origin: { path: scope.path, worker: name }, snapshot };
      },
    });
    const step = (name: string): PlannedStep => ({ worker: name, subtask: "", access: "all" });
    const deps: RunDeps = {
      pool: new Pool([...models(), worker("editor", "abc123"), worker("reader")]),
      planner: {
        plan: ({ scope }) =>
          scope.level > 0 ? planOf(step("editor")) : planOf(step("conductor"), step("reader")),
      },
    };
    const events: RunEvent[] = [];
    const run = new Run(spec, deps);
    run.subscribe((event) => events.push(JSON.parse(JSON.stringify(event))));
    await run.execute();
    const history = events.slice(
      0,
      events.findIndex((event) => event.type === "step_started" && event.path === "1.2"),
    );
    await new Run(spec, deps, { history }).execute();
    expect(seen).toEqual([["abc123"], ["abc123"]]);
  });
});
