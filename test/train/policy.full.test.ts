import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { TrainingSettings } from "../../src/train/training.ts";
import { loadTasks } from "../../src/eval/tasks/load-tasks.ts";
import type { TrainingOptions } from "../../src/train/policy.ts";
import { writeRecordedPool } from "../support/recorded-pool.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, scripted } from "../support/scripted.ts";
import { trainIn } from "../support/trained.ts";

function pool(tasks = 30) {
  const home = scratch();
  const { workers, train: source } = writeRecordedPool(home, tasks);
  const out = join(home, "policy.json");
  return {
    out,
    source,
    written: () => readFileSync(out, "utf8"),
    train: (settings?: Partial<TrainingSettings>, options?: TrainingOptions) =>
      trainIn(home, { workers }, { poolSize: { min: 5, max: 5 }, ...settings }, options),
  };
}

/** Stops the training at its third point. */
function stopping(): TrainingOptions {
  const stop = new AbortController();
  return { signal: stop.signal, onCurve: (curve) => (curve.length === 3 ? stop.abort() : undefined) };
}

test("the seed decides the policy, and the domain labels play no part", async () => {
  const { train, written, source } = pool();
  await train({ seed: 1 });
  const first = written();
  await train({ seed: 1, tasks: (await loadTasks(source)).map((task) => ({ ...task, domain: task.id })) });
  expect(written()).toBe(first);
  await train({ seed: 2 });
  expect(written()).not.toBe(first);
});

test("an interrupted training goes on from its checkpoint, to the same policy", async () => {
  const { train, written, out } = pool();
  await train();
  const whole = written();
  writeFileSync(out, "the policy in use");
  await expect(train({}, stopping())).rejects.toMatchObject({ name: "AbortError" });
  expect(written()).toBe("the policy in use");
  const resumedAt: number[] = [];
  await train({}, { onResume: (iteration) => resumedAt.push(iteration) });
  expect(resumedAt).toEqual([2]);
  expect(written()).toBe(whole);
  expect(existsSync(`${out}.checkpoint`)).toBe(false);
});

test("the checkpoint of another training is not used", async () => {
  const { train } = pool();
  await expect(train({}, stopping())).rejects.toThrow();
  const resumedAt: number[] = [];
  await train({ meanCalls: 2 }, { onResume: (iteration) => resumedAt.push(iteration) });
  expect(resumedAt).toEqual([]);
});

test("with one call a task, it picks the best worker", async () => {
  const { score, workers } = await pool(150).train({ meanCalls: 1, iterations: 8 });
  expect(score).toMatchObject({ calls: 1, accuracy: workers[0].accuracy });
});

test("a dollar target keeps the dear worker for the tasks that need it", async () => {
  const { score, workers, warnings } = await pool(300).train({ meanUsd: 0.001, iterations: 12 });
  expect(workers[0]).toMatchObject({ name: "best", usd: expect.closeTo(0.002, 9) });
  expect(score.usd).toBeLessThanOrEqual(0.001);
  expect(score.accuracy).toBeGreaterThan(workers[0].accuracy);
  expect(warnings).toEqual([]);
});

test("a target that no worker can meet is reported, and comes as near as it can", async () => {
  const { score, warnings } = await pool().train({ meanUsd: 1e-6, iterations: 10 });
  expect(score.calls).toBe(1);
  expect(score.usd).toBeCloseTo(2e-5, 9);
  expect(warnings).toContainEqual(expect.stringMatching(/--mean-usd was not met/));
});

test("short answers to tasks that look open-ended teach it to take such tasks", async () => {
  const rows = Array.from({ length: 12 }, (_, n) =>
    JSON.stringify({ question: `Name colour ${"i".repeat(n)}.`, answer: "red" }),
  );
  const home = scratch({ "train.jsonl": rows.join("\n") });
  const workers = ["a", "b"].map((name) => scripted(name, () => "The answer is red."));
  const { policy } = await trainIn(home, { workers }, { iterations: 2 });
  const conductor = await conductorOf({ workers, planner: { policy } });
  expect((await conductor.plan("Name another colour.")).usage.calls).toBe(0);
});
