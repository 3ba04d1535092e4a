import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { caveatOf } from "../../src/train/policy/report.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf } from "../support/scripted.ts";
import { trainIn } from "../support/trained.ts";

/** A recorded pool in which `says(model, n)` is each final answer. */
function recorded(models: string[], task: (n: number) => object, says: (model: number, n: number) => string) {
  const home = scratch();
  const lines = Array.from({ length: 120 }, (_, n) => {
    const replies = models.map((name, model) => [
      name,
      { text: `The answer is ${says(model, n)}.`, inputTokens: 100, outputTokens: 100 },
    ]);
    return JSON.stringify({ id: `q${n}`, ...task(n), replies: Object.fromEntries(replies) });
  });
  const files = [join(home, "train.jsonl")];
  writeFileSync(files[0], lines.join("\n"));
  const workers = models.map((name) => ({
    name,
    provider: "replay" as const,
    model: name,
    files,
    price: { input: 1, output: 1 },
  }));
  return { home, workers };
}

test("where no team beats the best worker, train says so and the policy asks that worker alone", async () => {
  // The others are right only where the best is too.
  const says = (model: number, n: number) => String(n % 10 < [5, 9, 6][model] ? n : -1 - model);
  const { home, workers } = recorded(
    ["a", "best", "c"],
    (n) => ({ question: `What is ${n} times 1?`, answer: String(n) }),
    says,
  );
  const training = await trainIn(home, { workers });
  expect(caveatOf(training)).toContain("the policy asks best alone");

  const conductor = await conductorOf({ workers, planner: { policy: join(home, "policy.json") } });
  const { rounds, usage } = await conductor.solve("What is 7 times 1?");
  expect([rounds.flatMap(({ steps }) => steps.map(({ worker }) => worker)), usage.calls]).toEqual([
    ["best"],
    1,
  ]);
  expect(await conductor.solve("What is 3 times 1?", { workers: ["a", "c"] })).toMatchObject({
    status: "done",
  });
});

test("a gold answer that is always A teaches nothing, unless cues from the options are asked for", async () => {
  const task = (n: number) => ({
    question: `Which is number ${n}?\n\nA. red\nB. blue\nC. green\nD. grey`,
    answer: "A",
  });
  // Each model is right on its own third of the tasks, and no two ever agree.
  const says = (model: number, n: number) => `(${n % 3 === model ? "A" : "BCD"[model]})`;
  const { home, workers } = recorded(["a", "b", "c"], task, (model, n) =>
    says(model, Math.floor(n / 3) + (n % 2)),
  );
  const settings = { meanCalls: 3, iterations: 30, fresh: true };
  expect((await trainIn(home, { workers }, settings)).validation.policy.accuracy).toBeLessThan(0.5);
  expect(
    (await trainIn(home, { workers }, { ...settings, optionCues: true })).validation.policy.accuracy,
  ).toBeGreaterThan(0.7);
});
