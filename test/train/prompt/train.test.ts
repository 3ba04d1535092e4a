import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { shippedGuidance } from "../../../src/conductor/planners/guidance/guidance.ts";
import { loadLearnedPrompt } from "../../../src/conductor/planners/guidance/learned-prompt.ts";
import type { WorkerRequest } from "../../../src/index.ts";
import { advisedWording, isPlanning, isRewriting } from "../../support/wording-world.ts";
import { command, lab, STARK, type tasks } from "./lab.ts";

test("it finds the hidden wording on drawn pools, and holds its test tasks back until the end", async () => {
  const { hidden, requests, out, train } = lab();
  const { kept, split, forecast, spentUsd } = await train({ poolSize: { min: 1, max: 2 } });
  expect(kept).toBe(true);
  expect(advisedWording((await loadLearnedPrompt(out)).guidance.advice)).toBe(hidden);
  expect(readFileSync(out, "utf8")).not.toMatch(/crate|pears|\b7\d{3}\b/i);

  const plans = requests.filter(isPlanning);
  const pools = plans.map(
    ({ worker, prompt }) => `${worker} of ${prompt.match(/^\d: .*Vendor|^\d: .*million/gm)?.length}`,
  );
  expect(new Set(pools)).toEqual(new Set(["ash of 1", "birch of 1", "cedar of 1", "ash of 2", "birch of 2"]));
  const about = (some: typeof tasks) => (request: WorkerRequest) =>
    some.some(({ question }) => request.prompt.includes(question));
  expect(requests.findIndex(about(split.heldOut))).toBe(requests.length - 4 * split.heldOut.length);
  const rewrites = requests.filter(isRewriting);
  expect(rewrites.length).toBeGreaterThan(0);
  expect(rewrites.some(about([...split.validation, ...split.heldOut]))).toBe(false);
  for (const { prompt } of rewrites) expect(prompt).not.toMatch(/\b7\d{3}\b|\b(ash|birch|cedar)\b/);
  expect(plans.length + rewrites.length).toBeLessThanOrEqual(forecast.runs);
  expect(spentUsd).toBeLessThan(forecast.worstUsd);
});

test("a rewrite that wins only the tasks that chose it is not kept, and an earlier file stays", async () => {
  let heldOut: typeof tasks = [];
  const { out, train } = lab(STARK, (request, usual) =>
    !isPlanning(request) && heldOut.some(({ question }) => request.task === question) ? "Answer: 1" : usual(),
  );
  heldOut = (await train({ maxJobUsd: 0 })).split.heldOut;
  const { kept, test, verdict, curve } = await train();
  expect(curve.at(-1)?.best.accuracy).toBeGreaterThan(curve[0]?.best.accuracy ?? 1);
  expect([kept, test?.gain.mean]).toEqual([false, 0]);
  expect(verdict).toContain("That is no gain, so the shipped prompt is kept.");
  expect((await loadLearnedPrompt(out)).guidance).toEqual(shippedGuidance());

  const edited = readFileSync(out, "utf8").replace("An easy task", "A simple task");
  writeFileSync(out, edited);
  expect((await train()).prompt).toBeUndefined();
  expect(readFileSync(out, "utf8")).toBe(edited);
});

test("where nothing pays, the shipped prompt is kept", async () => {
  const { out, train } = lab({ pay: 0 });
  expect((await train()).kept).toBe(false);
  expect((await loadLearnedPrompt(out)).guidance).toEqual(shippedGuidance());
});

test.each([
  [["--limit", "14"], {}, "Give it at least 15"],
  [["--out", "mine.md"], {}, "mine.md exists, and is no planner prompt"],
  [["--mean-calls", "2"], {}, "--mean-calls applies to --learn policy alone"],
  [["--learn", "policy", "--rewriter", "cheap"], {}, "--rewriter applies to --learn prompt alone"],
  [["--rewriter", "chaep"], {}, /--rewriter: no model.*cheap/],
  [["--pool-size", "3"], {}, "only 2 models to draw from"],
  [[], { plannerPrompt: "short" }, "no advice to rewrite"],
  [[], { plannerPrompt: "prompt.md" }, '{"file": FILE}'],
  [[], { plannerPrompt: { file: "gone.md" } }, /Cannot read the planner prompt .*gone.md/],
  [[], { planner: { strategy: "cascade" } }, "Name a worker with --planner"],
])("%j with the config %j is refused before any call", async (flags, config, fault) => {
  const { server, train } = await command(config);
  const { code, stderr } = await train(...flags);
  expect(stderr).toMatch(fault);
  expect([code, server.requests.length]).toEqual([2, 0]);
});

test("a resumed training counts every run that it kept", async () => {
  const { server, train } = await command();
  await train("--iterations", "1");
  const plans = server.requests.filter((request) => isPlanning(request) || isRewriting(request)).length;
  expect((await train("--iterations", "1")).stderr).toContain(`Kept ${plans} runs`);
});
