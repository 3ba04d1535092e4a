import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { evaluate } from "../../../src/eval/index.ts";
import type { WorkerRequest } from "../../../src/index.ts";
import { isPlanning, isRewriting, worldTasks } from "../../support/wording-world.ts";
import { command, lab, STARK, type tasks } from "./lab.ts";

test("it stops at the cap, and goes on to the same file without paying twice", async () => {
  const whole = lab();
  const { spentUsd } = await whole.train({ concurrency: 1 });
  const { requests, out, train } = lab();
  for (const maxJobUsd of [0.5, 0.9].map((share) => share * spentUsd)) {
    const stopped = await train({ concurrency: 1, maxJobUsd });
    expect(stopped.stoppedBy).toContain("spending cap");
    expect(stopped.spentUsd).toBeLessThanOrEqual(maxJobUsd);
    expect(existsSync(out)).toBe(false);
  }
  expect(requests.length).toBeGreaterThan(20);
  await train({ concurrency: 1 });
  expect(readFileSync(out, "utf8")).toBe(readFileSync(whole.out, "utf8"));
  expect((await train()).previous).toBeUndefined();
  expect(requests.length).toBe(whole.requests.length);
});

test("an outage is no loss: training stops, and goes on when it is over", async () => {
  let isDown = true;
  const { requests, train } = lab(STARK, (request, usual) => {
    if (isDown && isRewriting(request)) throw new Error("It is down.");
    return usual();
  });
  await expect(train()).rejects.toThrow(/The rewriter, ash, gave no reply.*It is down/);
  const paid = requests.length;
  isDown = false;
  expect((await train()).kept).toBe(true);
  expect(isRewriting(requests[paid] as WorkerRequest)).toBe(true);
});

test("a rewrite that states an answer is repaired, and a key never reaches the file", async () => {
  const key = ["ghp", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"].join("_");
  const { requests, out, train } = lab(STARK, (request, usual) => {
    if (!isRewriting(request)) return usual();
    const answer = 7 * Number(/holds (\d+)/.exec(request.prompt)?.[1]);
    const extra = request.prompt.includes("<your_reply>") ? `Use ${key}.` : `Guess ${answer}.`;
    return usual().replace("# Advice\n\n", `# Advice\n\n- ${extra}\n`);
  });
  expect((await train({ iterations: 1 })).kept).toBe(true);
  expect(requests.filter(isRewriting)[1]?.prompt).toMatch(/"7\d{3}" comes from a task or its answer/);
  expect(readFileSync(out, "utf8")).toContain("- Use ");
  expect(readFileSync(out, "utf8")).not.toMatch(/Guess|ghp_/);
});

test("eval notices the tasks that a prompt was trained on, and an edit to its advice", async () => {
  const { workers, requests, home, out, train } = lab();
  const config = { workers, plannerPrompt: { file: out } };
  // The config may name the file before it exists.
  expect(await train({}, config)).toMatchObject({ kept: true, start: "the shipped prompt" });
  const plansFor = async (some: typeof tasks) => {
    requests.length = 0;
    const { notes } = await evaluate(some, { config, home, out: join(home, "eval"), methods: ["conductor"] });
    return {
      plans: requests.filter(isPlanning).length,
      note: notes.find((note) => note.includes("trained on")),
    };
  };
  expect(await plansFor(worldTasks(3, 28))).toEqual({
    plans: 3,
    note: expect.stringContaining("trained on 2 test tasks"),
  });
  writeFileSync(out, `${readFileSync(out, "utf8").replaceAll("\n", "\r\n")}<!-- mine -->`);
  expect(await plansFor(worldTasks(1, 30))).toEqual({ plans: 0, note: undefined });
  writeFileSync(out, readFileSync(out, "utf8").replace("An easy task", "A simple task"));
  expect((await plansFor(worldTasks(1, 30))).plans).toBe(1);
});

test("the command shows the cost first, then the curve, and keeps the file that it replaces", async () => {
  const { home, train } = await command();
  expect(await train("--max-job-usd", "0")).toMatchObject({ code: 3, stdout: "" });
  const mine = "---\nformat: recursive-conductor planner prompt\nMy edits.";
  writeFileSync(join(home, "prompt.md"), mine);
  const { code, stdout, stderr } = await train("--iterations", "1");
  expect(code).toBe(0);
  expect(stderr).toMatch(
    /Up to 62 runs. At worst they cost \$.*Iteration 0 of 1.*Iteration 1 of 1.*"plannerPrompt"/s,
  );
  expect(stdout).toMatch(/▁█.*On 12 tasks that it never saw.*The new prompt is kept/s);
  expect(readFileSync(join(home, "prompt.md.1.bak"), "utf8")).toBe(mine);
  expect(readFileSync(join(home, "prompt.report.html"), "utf8")).toMatch(/Learning curve.*<svg/s);
});
