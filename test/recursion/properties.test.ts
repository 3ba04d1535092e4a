import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ConductorError } from "../../src/errors.ts";
import type { Limits } from "../../src/domain/spec.ts";
import type { RunEvent } from "../../src/events/events.ts";
import { promptText } from "../../src/events/prompt-text.ts";
import { type Result, type RoundResult, stepsOf, type Usage } from "../../src/events/result.ts";
import { RunRecord } from "../../src/events/run-record.ts";
import { strategyPlanner } from "../../src/engine/planners.ts";
import { Run } from "../../src/runs/run.ts";
import { fakeTime } from "../support/fake-time.ts";
import { randomPool, type World } from "../support/random-runs.ts";

const worlds = fc.record({
  seed: fc.nat(),
  concurrency: fc.constantFrom(1, 1, 2, 8),
  faultRate: fc.constantFrom(0, 0.1, 0.4),
});
const limitSets = fc.record({
  depth: fc.nat(3),
  rounds: fc.integer({ min: 1, max: 3 }),
  steps: fc.constant(5),
  usd: fc.constantFrom(0.001, 0.01, 0.1, 0.3, 1, 3, 1000),
  tokens: fc.constantFrom(3000, 6000, 20_000, 100_000, 400_000, 1e9, 1e9),
  calls: fc.constantFrom(1, 2, 3, 7, 20, 60, 60),
  seconds: fc.constant(600),
});
const specOf = (limits: Limits) => ({
  task: { text: "tâche" },
  limits,
  effort: "medium" as const,
  workers: ["a", "b", "c"],
});

async function play(world: World, limits: Limits, history?: RunEvent[]) {
  const pool = randomPool(world);
  const run = new Run(specOf(limits), pool.deps, { history, onAnyBudget: true });
  const events: RunEvent[] = [];
  run.subscribe((event) => events.push(JSON.parse(JSON.stringify(event))));
  return { ...pool, events, limits, world, record: run.record, result: await run.execute() };
}

/** A run that deadlocked would never let this resolve. */
function forAllRuns(check: (played: Awaited<ReturnType<typeof play>>) => void | Promise<void>) {
  const property = fc.asyncProperty(worlds, limitSets, async (world, limits) => {
    const played = await play(world, limits).catch((error) => {
      if (!(error instanceof ConductorError) || error.code !== "budget_too_small") throw error;
    });
    fc.pre(played !== undefined);
    await check(played);
  });
  return fc.assert(property, { numRuns: 120 });
}

test("no run spends more than its budget, nests deeper than its depth or passes a worker's concurrency", () =>
  forAllRuns(({ result, limits, billed, requests, world }) => {
    expect(billed.usd).toBeLessThanOrEqual(result.usage.usd + 1e-9);
    expect(result.usage.usd).toBeLessThanOrEqual(limits.usd + 1e-9);
    expect(billed.tokens).toBeLessThanOrEqual(result.usage.inputTokens + result.usage.outputTokens);
    expect(result.usage.inputTokens + result.usage.outputTokens).toBeLessThanOrEqual(limits.tokens);
    expect(requests.length).toBeLessThanOrEqual(limits.calls);
    expect(billed.mostInFlight).toBeLessThanOrEqual(world.concurrency);
    for (const { path } of requests)
      expect(path.split(".").length).toBeLessThanOrEqual(2 * (limits.depth + 1));
  }));

test("a run with no faults always has an answer, and is partial exactly when the budget cut it", () =>
  forAllRuns(({ result, world }) => {
    fc.pre(world.faultRate === 0);
    expect(result.answer).toMatch(/^«/);
    expect(result.status).toBe(result.stoppedBy ? "partial" : "done");
    if ([...stepsOf(result.rounds)].some(({ status }) => status === "skipped"))
      expect(result.status).toBe("partial");
  }));

test("a step sees exactly what its access list allows, and never an error's text", () =>
  forAllRuns(({ result, requests }) => {
    const visit = (rounds: RoundResult[], given: string[]) => {
      const earlier = [...given];
      for (const { steps } of rounds) {
        for (const step of steps) {
          const allowed = [
            ...(step.seesAll ? earlier : []),
            ...step.access.flatMap((at) => steps[at].reply ?? []),
          ];
          for (const { prompt } of requests.filter(({ path }) => path === step.path)) {
            expect(prompt.match(/«.*?»/g) ?? []).toEqual(allowed);
          }
          visit(step.rounds ?? [], allowed);
        }
        earlier.push(...steps.flatMap((step) => step.reply ?? []));
      }
    };
    visit(result.rounds, []);
    expect(requests.map(({ prompt }) => prompt).join() + result.answer).not.toContain("ERROR-TEXT");
  }));

test("usage adds up at every level", () =>
  forAllRuns(({ result, requests, events, billed, world }) => {
    const expectUsage = (usage: Usage, path: string) => {
      const isUnder = (other: string) => path === "" || `${other}.`.startsWith(`${path}.`);
      const charges = events.flatMap((event) =>
        event.type === "call_ended" && isUnder(event.path) ? [event.charge] : [],
      );
      expect(usage.calls).toBe(requests.filter((request) => isUnder(request.path)).length);
      expect(usage.usd).toBeCloseTo(
        charges.reduce((sum, { usd }) => sum + usd, 0),
        9,
      );
    };
    expectUsage(result.usage, "");
    for (const step of stepsOf(result.rounds)) expectUsage(step.usage, step.path);
    if (world.faultRate === 0) expect(result.usage.usd).toBeCloseTo(billed.usd, 9);
  }));

test("the stored events give the same result, and the exact prompts", () =>
  forAllRuns(({ result, events, requests }) => {
    const record = RunRecord.of(events);
    expect(record.result).toEqual(result);
    const prompts = events.flatMap((event) =>
      event.type === "call_started" ? [promptText(event.prompt, record)] : [],
    );
    expect(prompts).toEqual(requests.map(({ prompt }) => prompt));
  }));

test("a run that dies after any event resumes within the same budget", () =>
  forAllRuns(async ({ events, world, limits }) => {
    const history = events.slice(0, 1 + (world.seed % (events.length - 1)));
    const { result } = await play(world, limits, history);
    const replies = (run: Result) =>
      [...stepsOf(run.rounds)].flatMap(({ path, reply }) => (reply ? `${path} ${reply}` : []));
    expect(replies(result)).toEqual(expect.arrayContaining(replies(RunRecord.of(history).result)));
    expect(result.usage.usd).toBeLessThanOrEqual(limits.usd + 1e-9);
    expect(result.usage.calls).toBeLessThanOrEqual(limits.calls);
  }));

test("a run that dies after each event in turn repeats no finished call, and ends as it would have", async () => {
  const limits = { depth: 2, rounds: 2, steps: 5, usd: 1e6, tokens: 1e12, calls: 1e6, seconds: 600 };
  for (let seed = 0; seed < 3; seed++) {
    const world = { seed, concurrency: 2, faultRate: 0 };
    const whole = await play(world, limits);
    for (let kept = 1; kept < Math.min(whole.events.length, 60); kept++) {
      const history = whole.events.slice(0, kept);
      const finished = history.flatMap((event) => (event.type === "call_ended" ? [event.path] : []));
      const resumed = await play(world, limits, history);
      expect([...finished, ...resumed.requests.map(({ path }) => path)].sort()).toEqual(
        whole.requests.map(({ path }) => path).sort(),
      );
      expect(resumed.result).toMatchObject({ status: "done", answer: whole.result.answer });
    }
  }
});

test("with a check and a deadline at any moment, every planner keeps its budget and returns its best candidate", async () => {
  const pass = fakeTime();
  const planners = fc.constantFrom(undefined, "search", "aggregate", "cascade");
  const property = fc.asyncProperty(
    worlds,
    limitSets,
    planners,
    fc.nat(12),
    async (world, limits, strategy, lateCheck) => {
      const { deps, billed, requests } = randomPool({ ...world, faultRate: 0 });
      const scores = new Map<string, number>();
      let hangs = false;
      const run = async (answer: string) => {
        hangs = scores.size === lateCheck;
        if (hangs) await new Promise(() => {});
        const digest = createHash("sha256").update(`${world.seed} ${answer}`).digest();
        const score = [0, 0, 0, 0, 0, 4, 4, 6, 8][digest[0] % 9];
        scores.set(answer, score / 8);
        return { passed: score === 8, score: score / 8, output: "no" };
      };
      const planner = strategy ? strategyPlanner(strategy) : deps.planner;
      const roomy = {
        ...limits,
        usd: Math.max(limits.usd, 0.1),
        tokens: Math.max(limits.tokens, 20_000),
        seconds: 5,
      };
      let result: Result | undefined;
      const ended = new Run(specOf(roomy), { ...deps, planner, check: { run } })
        .execute()
        .then((done) => (result = done));
      while (!result) await pass(hangs ? 5 : 0);
      const { answer, status, stoppedBy } = await ended;

      expect(billed.usd).toBeLessThanOrEqual(roomy.usd + 1e-9);
      expect(requests.length).toBeLessThanOrEqual(roomy.calls);
      const highest = Math.max(0, ...scores.values());
      expect(scores.get(answer ?? "") ?? 0).toBe(highest);
      expect(status).toBe(highest === 1 ? "done" : "partial");
      if (hangs) expect(stoppedBy).toBeDefined();
    },
  );
  await fc.assert(property, { numRuns: 120 });
});

test("a search that dies after each event in turn makes the same attempts, and ends as it would have", async () => {
  const limits = { depth: 1, rounds: 2, steps: 3, usd: 1e6, tokens: 1e12, calls: 1e6, seconds: 600 };
  const check = {
    run: async (answer: string) => ({
      passed: answer === "«2.2.1.2»",
      score: (answer.length % 3) / 4,
      output: "no",
    }),
  };
  const search = async (history?: RunEvent[]) => {
    const { deps } = randomPool({ seed: 1, concurrency: 2, faultRate: 0 });
    const run = new Run(specOf(limits), { ...deps, planner: strategyPlanner("search"), check }, { history });
    const events: RunEvent[] = [];
    run.subscribe((event) => events.push(JSON.parse(JSON.stringify(event))));
    const { rounds, answer, status } = await run.execute();
    const steps = [...stepsOf(rounds)].map(({ path, worker, subtask, reply }) => [
      path,
      worker,
      subtask,
      reply,
    ]);
    return { events, outcome: { steps, answer, status } };
  };
  const whole = await search();
  expect(whole.outcome).toMatchObject({ status: "done", answer: "«2.2.1.2»" });
  for (let kept = 1; kept < whole.events.length; kept++)
    expect((await search(whole.events.slice(0, kept))).outcome).toEqual(whole.outcome);
});
