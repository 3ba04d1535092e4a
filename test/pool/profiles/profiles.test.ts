import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Engine } from "../../../src/engine/engine.ts";
import { type Config, parseConfig } from "../../../src/config/schema.ts";
import { wilsonInterval } from "../../../src/pool/profiles/profile.ts";
import type { RunSpec } from "../../../src/domain/spec.ts";
import type { EventBody } from "../../../src/events/events.ts";
import { RunRecord } from "../../../src/events/run-record.ts";
import { checkVerdicts } from "../../../src/pool/profiles/verdicts.ts";
import { scratch } from "../../support/scratch.ts";
import { scripted } from "../../support/scripted.ts";

async function open(home: string, workers: Config["workers"]) {
  const config = parseConfig({ workers, limits: { rounds: 1, depth: 0 } });
  const engine = await Engine.open({ config, folder: home }, { home, env: {} });
  onTestFinished(() => engine.close());
  return engine;
}

const pair = () => [scripted("a", () => "from a"), scripted("b", () => "from b")];

function tally(correct: number, tasks: number, rest: object = {}) {
  const usage = { inputTokens: 100 * tasks, outputTokens: 100 * tasks, seconds: tasks };
  return { domain: "law", kind: "choice", tasks, correct, ...usage, ...rest };
}

const measure = (engine: Engine, tallies: Record<string, ReturnType<typeof tally>[]>) =>
  engine.profiles.recordMeasurements(new Map(Object.entries(tallies)));

const best = (engine: Engine, text = "Write a poem.") =>
  engine.registry.pool(["a", "b"], engine.ranking({ text })).ranked[0]?.name;

async function runOn(engine: Engine, worker: string, options: object = {}) {
  const plan = { model_id: [worker], subtasks: ["Answer."], access_list: [[]] };
  return engine.start(await engine.prepare({ text: "Write a poem." }, { plan, ...options })).ended;
}

describe("measurements", () => {
  it("reach an engine that is already open, in a file that only its owner reads", async () => {
    const home = scratch();
    const server = await open(home, pair());
    expect(best(server)).toBe("a");
    await measure(await open(home, pair()), { a: [tally(50, 100)], b: [tally(80, 100)] });
    expect(best(server)).toBe("b");
    expect(server.ranking().summary("b")).toBe(
      "Measured 80% (71-87) right on 100 tasks, at $0.000500 and 1.0s a task",
    );
    if (process.platform !== "win32") expect(statSync(join(home, "profiles.json")).mode & 0o077).toBe(0);
  });

  it.each([
    [0, "b"],
    [18, "a"],
  ])(
    "put a worker with %i of 20 right on the right side of one that is unmeasured",
    async (correct, first) => {
      const engine = await open(scratch(), pair());
      await measure(engine, { a: [tally(correct, 20)] });
      const pool = engine.registry.pool(["a", "b"], engine.ranking());
      expect(pool.ranked[0].name).toBe(first);
      expect(pool.chanceOf("b")).toBe(0.5);
      expect(["a", "b"].map((name) => pool.ranking.meanUsd?.(name))).toEqual([
        expect.closeTo(0.0005, 9),
        undefined,
      ]);
    },
  );

  it.each([
    ["today's price", { input: 1, output: 4 }, { usd: 3 }, 0.0005],
    [
      "what was paid, with no tokens",
      { input: 1, output: 4 },
      { usd: 3, inputTokens: 0, outputTokens: 0 },
      0.3,
    ],
    ["what was paid, with no price", undefined, { usd: 3 }, 0.3],
    ["nothing, with neither", undefined, { usd: 0 }, undefined],
    ["a price of 0", { input: 0, output: 0 }, { usd: 0 }, 0],
  ])("take their mean cost from %s", async (_, price, amounts, expected) => {
    const engine = await open(scratch(), [scripted("a", undefined, { price })]);
    await measure(engine, { a: [tally(5, 10, amounts)] });
    expect(engine.ranking().meanUsd?.("a")).toEqual(expected && expect.closeTo(expected, 9));
  });

  it("rank by the kind of task", async () => {
    const engine = await open(scratch(), pair());
    const sums = { domain: "maths", kind: "quantity" };
    await measure(engine, {
      a: [tally(90, 100), tally(50, 100, sums)],
      b: [tally(50, 100), tally(80, 100, sums)],
    });
    expect([best(engine), best(engine, "Compute 2 + 2.")]).toEqual(["a", "b"]);
  });

  it("compare workers on the domains that both were given", async () => {
    const engine = await open(scratch(), pair());
    await measure(engine, { a: [tally(50, 100), tally(900, 900, { domain: "easy" })], b: [tally(70, 100)] });
    expect(best(engine)).toBe("b");
  });

  it("replace a domain that is measured again, and keep the others", async () => {
    const engine = await open(scratch(), pair());
    await measure(engine, { a: [tally(5, 10), tally(1, 10, { domain: "art" })] });
    await measure(engine, { a: [tally(9, 10)] });
    expect(engine.profiles.of("a")?.measured).toMatchObject({ tasks: 20, accuracy: 0.5 });
  });

  it("end with the model behind the name, and survive a new price", async () => {
    const home = scratch();
    const worker = { name: "a", provider: "openai-compatible", baseURL: "http://127.0.0.1:9/v1" } as const;
    await measure(await open(home, [{ ...worker, model: "one" }]), { a: [tally(9, 10)] });
    expect((await open(home, [{ ...worker, model: "two" }])).profiles.of("a")).toBeUndefined();
    const repriced = await open(home, [{ ...worker, model: "one", price: { input: 10, output: 10 } }]);
    expect(repriced.profiles.of("a")?.measured?.usd).toBeCloseTo(0.002, 9);
  });

  it.each([
    ["worse on every count", [tally(40, 100)], true],
    ["within noise", [tally(76, 100)], false],
    ["cheaper", [tally(40, 100, { outputTokens: 10 })], false],
    ["faster", [tally(40, 100, { seconds: 10 })], false],
    ["alone in a domain", [tally(40, 100), tally(1, 10, { domain: "art" })], false],
  ])("outclass a worker that is %s: %#", async (_, tallies, expected) => {
    const engine = await open(scratch(), pair());
    await measure(engine, { a: [tally(80, 100)], b: tallies });
    expect(engine.ranking().isOutclassed("b", ["a", "b"])).toBe(expected);
    expect(engine.ranking().isOutclassed("b", ["b"])).toBe(false);
  });

  it("give Wilson's interval", () => {
    expect(wilsonInterval(8, 10)).toEqual([expect.closeTo(0.4902, 3), expect.closeTo(0.9433, 3)]);
  });
});

describe("verdicts", () => {
  it("count once for a run, however often it is rated", async () => {
    const engine = await open(scratch(), pair());
    const { id } = await runOn(engine, "b", { check: () => true });
    expect(engine.profiles.of("b")?.inUse).toEqual({ answers: 1, correct: 1 });
    expect(await engine.rate(id, false)).toEqual(["b"]);
    await engine.rate(id.slice(0, 8), false);
    expect(engine.profiles.of("b")?.inUse).toEqual({ answers: 1, correct: 0 });
    expect(engine.profiles.of("a")).toBeUndefined();
  });

  it("go to the step that was checked, at any depth, unless nothing was tested", () => {
    const spec = { task: { text: "t" } } as RunSpec;
    const planned = (path: string, ...workers: string[]): EventBody => ({
      type: "planned",
      path,
      reasoning: "",
      steps: workers.map((worker) => ({ worker, subtask: "", access: [] })),
    });
    const ended = (path: string, worker: string): EventBody => ({
      type: "step_ended",
      path,
      worker,
      outcome: { status: "done", reply: `from ${worker}`, origin: { path, worker } },
    });
    const events: EventBody[] = [
      { type: "run_started", id: "run", startedAt: "", spec },
      { type: "checked", path: "", passed: false, output: "the baseline" },
      planned("1", "a", "conductor", "c"),
      planned("1.2.1", "b", "d"),
      ended("1.1", "a"),
      ended("1.2.1.1", "b"),
      ended("1.3", "c"),
      { type: "checked", path: "1", step: "1.1", passed: false, output: "", untested: true },
      { type: "checked", path: "1.2.1", step: "1.2.1.1", passed: true, output: "" },
      { type: "checked", path: "1", step: "1.3", passed: false, output: "" },
    ];
    expect(checkVerdicts(RunRecord.of(events.map((event) => ({ ...event, at: 0 }))))).toMatchObject([
      ["b", { of: "run 1.2.1.1", correct: true }],
      ["c", { of: "run 1.3", correct: false }],
    ]);
  });

  it("overturn a measurement only when there are many", async () => {
    const engine = await open(scratch(), pair());
    await measure(engine, { a: [tally(80, 100)], b: [tally(70, 100)] });
    const fail = async (times: number) => {
      for (let run = 0; run < times; run++) await engine.rate((await runOn(engine, "a")).id, false);
    };
    await fail(6);
    expect(best(engine)).toBe("a");
    await fail(10);
    expect(best(engine)).toBe("b");
  });

  it("are all kept when several engines write at once", async () => {
    const home = scratch();
    const engines = await Promise.all([1, 2, 3, 4, 5, 6].map(() => open(home, pair())));
    await Promise.all(
      engines.map((engine, run) =>
        engine.profiles.recordVerdicts([["a", { of: `${run}`, kind: "open", correct: false }]]),
      ),
    );
    const reader = await open(home, pair());
    expect(reader.profiles.of("a")?.inUse.answers).toBe(6);
    expect(best(reader)).toBe("b");
  });
});

it.each([
  ["{", /damaged/],
  ['{"version": 2}', /newer version/],
])("warns of a file that holds %s, answers all the same, and leaves it alone", async (content, message) => {
  const home = scratch();
  writeFileSync(join(home, "profiles.json"), content);
  const engine = await open(home, pair());
  const result = await runOn(engine, "a");
  expect(result).toMatchObject({ status: "done", warnings: [expect.stringMatching(message)] });
  await expect(engine.rate(result.id, true)).rejects.toThrow(message);
  expect(readFileSync(join(home, "profiles.json"), "utf8")).toBe(content);
});
