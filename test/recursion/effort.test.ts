import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Config } from "../../src/index.ts";
import { isPlanning, isReview, lists, planText, subtaskOf } from "../support/plans.ts";
import { type Respond, startProviderServer } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, never } from "../support/scripted.ts";

const ANSWER = "The answer is 204.";

async function poolOn(respond: Respond, config: Config = {}) {
  const server = await startProviderServer(respond);
  onTestFinished(() => server.close());
  const worker = {
    provider: "openai-compatible",
    baseURL: server.url,
    price: { input: 2, output: 12 },
  } as const;
  const workers = ["a", "b"].map((name) => ({ ...worker, name, model: name }));
  return { server, conductor: await conductorOf({ workers, ...config }, { home: scratch() }) };
}

/** Every step thinks for `tokens`, and the planner nests as much as it may. */
function hardTask(tokens: number): Respond {
  return (request) => {
    if (isReview(request)) return planText();
    if (!isPlanning(request))
      return { text: ANSWER, usage: { outputTokens: tokens, reasoningTokens: tokens - 5 } };
    const nests = !request.prompt.includes("Depth left: 0.");
    return planText([nests ? 2 : 0, "Solve."], [nests ? 2 : 1, "Solve."], [0, "Compare.", ["all"]]);
  };
}

describe("a task whose replies take 50,000 tokens", () => {
  test.each(["high", "max"] as const)("is answered at %s effort, and no reply is cut off", async (effort) => {
    const { server, conductor } = await poolOn(hardTask(50_000));
    const { answer, usage, warnings } = await conductor.solve("Hard.", { effort });
    const caps = server.requests.filter((each) => !isPlanning(each)).map((each) => each.maxOutputTokens ?? 0);
    expect(answer).toBe(ANSWER);
    expect(usage.usd).toBeLessThanOrEqual(5);
    expect(Math.min(...caps)).toBeGreaterThanOrEqual(50_000);
    expect(warnings.join()).not.toContain("asked again");
  });

  test("costs a worker one cut-off reply at medium effort, and none in its next run", async () => {
    const { server, conductor } = await poolOn(hardTask(50_000));
    for (const task of ["One.", "Two."]) await conductor.solve(task, { plan: lists([0, "Solve."]) });
    expect(server.requests.map(({ maxOutputTokens = 0 }) => maxOutputTokens >= 50_000)).toEqual([
      false,
      true,
      true,
    ]);
  });

  test("is asked again in full, with its siblings' money, after every branch was cut off", async () => {
    const { conductor } = await poolOn(hardTask(50_000));
    const { answer, rounds } = await conductor.solve("Hard.", { usd: 4 });
    expect([answer, rounds[0].steps.slice(0, 2).some(({ reply }) => reply === ANSWER)]).toEqual([
      ANSWER,
      true,
    ]);
  });

  test("is not said to be asked again when the budget forbade that", async () => {
    const { server, conductor } = await poolOn(hardTask(50_000));
    const { warnings } = await conductor.solve("Hard.", { plan: lists([0, "Solve."]), usd: 0.4 });
    expect(server.requests).toHaveLength(1);
    expect(warnings.join()).not.toContain("asked again");
  });

  test("gets its direct attempt first and in full, where the budget carries only one", async () => {
    const { server, conductor } = await poolOn(hardTask(50_000));
    const plan = lists([2, "Team."], [2, "Team."], [0, "Direct."], [0, "Compare.", ["all"]]);
    const { answer } = await conductor.solve("Hard.", { plan, effort: "high", usd: 0.9 });
    expect([subtaskOf(server.requests[0]), answer]).toEqual(["Direct.", ANSWER]);
  });
});

test("one worker's long replies do not keep a terse and dear one from its steps", async () => {
  const server = await startProviderServer(({ model }) => ({
    text: "ok",
    usage: { outputTokens: model === "long" ? 30_000 : 500 },
  }));
  onTestFinished(() => server.close());
  const workers = Object.entries({ terse: 75, long: 0.4 }).map(([name, output]) => ({
    name,
    model: name,
    provider: "openai-compatible" as const,
    baseURL: server.url,
    price: { input: 1, output },
  }));
  const plan = lists([1, "Draft."], [0, "Criticise.", [0]], [0, "Answer.", ["all"]]);
  for (const usd of [2, 5])
    expect(await (await conductorOf({ workers })).solve("t", { plan, usd })).toMatchObject({
      status: "done",
      usage: { calls: 3 },
    });
});

test("the planner is told what it can afford, and a conductor that cannot afford a team asks one worker", async () => {
  const { server, conductor } = await poolOn(hardTask(1000));
  const { rounds, status } = await conductor.solve("Hard.", { effort: "max", usd: 1 });
  expect(server.requests[0].prompt).toContain("pays for about 2 whole answers");
  expect(rounds[0].steps[0].rounds?.[0].steps).toMatchObject([{ worker: "a", status: "done" }]);
  expect(status).toBe("done");
});

test("a budget that pays for two replies gives a whole answer at high effort, and is never passed", async () => {
  let respond = hardTask(1);
  const { conductor } = await poolOn((request) => respond(request));
  const cases = fc.record({
    tokens: fc.integer({ min: 500, max: 60_000 }),
    replies: fc.integer({ min: 2, max: 9 }),
    effort: fc.constantFrom("high" as const, "max" as const),
  });
  await fc.assert(
    fc.asyncProperty(cases, async ({ tokens, replies, effort }) => {
      respond = hardTask(tokens);
      const usd = 0.1 + (replies * tokens * 12) / 1e6;
      const { answer, usage } = await conductor.solve("Hard.", { effort, usd });
      expect(answer).toBe(ANSWER);
      expect(usage.usd).toBeLessThanOrEqual(usd);
    }),
    { seed: 26, numRuns: 25 },
  );
});

test("the levels add up to the bill when an inner request is lost", async () => {
  let isLost = true;
  const { conductor } = await poolOn((request) => {
    if (isPlanning(request)) return planText([0, "Inner."]);
    return isLost && !(isLost = false) ? { text: "Half of it", fault: "early_end" } : "Done.";
  });
  const { levels = [], usage } = await conductor.solve("t", { plan: lists([2, "Nest."], [0, "End.", [0]]) });
  expect(usage.reservedUsd).toBeGreaterThan(0.3);
  expect(levels[1].reservedUsd).toBe(usage.reservedUsd);
  expect(levels[0].usd + levels[1].usd).toBeCloseTo(usage.usd - usage.reservedUsd!, 9);
});

describe("resuming with more money", () => {
  test.each(["low", "medium"] as const)(
    "makes the plan that the budget had skipped, at %s effort",
    async (effort) => {
      const { conductor } = await poolOn((request) => {
        if (isReview(request)) return planText();
        return isPlanning(request) ? planText([0, "Draft."], [1, "Mend.", [0]]) : `${subtaskOf(request)}`;
      });
      const first = await conductor.solve("t", { usd: 0.07, effort });
      expect(first).toMatchObject({ status: "partial", usage: { calls: 1 } });
      const second = await conductor.resume(first.id, { retry: true, limits: { usd: 5 } });
      expect(second).toMatchObject({ status: "done", answer: "Mend." });
    },
  );

  test("is asked for before a step is paid for without its input", async () => {
    const stop = new AbortController();
    const { server, conductor } = await poolOn((request) =>
      subtaskOf(request) === "b" && !stop.signal.aborted ? (stop.abort(), never()) : "ok",
    );
    const plan = lists([0, "a"], [0, "b", [0]], [0, "c", [1]]);
    const { id } = await conductor.solve("t", { plan, usd: 0.25, signal: stop.signal });
    const refusal = await conductor.resume(id).catch((error) => error);
    expect(refusal.code).toBe("budget_too_small");
    const usd = Number(/--max-usd ([\d.]+)/.exec(refusal.message)?.[1]);
    expect(await conductor.resume(id, { limits: { usd } })).toMatchObject({ status: "done" });
    expect(server.requests.map(subtaskOf)).toEqual(["a", "b", "b", "c"]);
  });
});
