// What release 0.5.0 wrote. Never edit the fixtures: add a migration.
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { loadLearnedPrompt, taskMark } from "../src/conductor/planners/guidance/learned-prompt.ts";
import { callCli } from "./support/cli.ts";
import { storedHome } from "./support/stored.ts";

test("a learned prompt opens whole, and still knows its tasks", async () => {
  const path = fileURLToPath(new URL("fixtures/stored/v5/prompt.md", import.meta.url));
  const { guidance, learnedFrom, testedOn } = await loadLearnedPrompt(path);
  expect(guidance.advice).toMatch(/^- An easy task.*down first, then answer."$/s);
  expect([guidance.examples.length, learnedFrom.length, testedOn.length]).toEqual([6, 120, 80]);
  expect([...learnedFrom, ...testedOn]).toContain(
    taskMark("Crate 0 holds 1000 boxes of 7 pears. How many pears is that?"),
  );
});

test("a divided run opens whole, with its metadata and its rating", async () => {
  const { home, read } = storedHome("v5");
  const result = read("result.json");
  const show = async (...flags: string[]) =>
    (await callCli(["show", result.id, ...flags], { env: { CONDUCTOR_HOME: home } })).stdout;
  expect(JSON.parse(await show("--json"))).toMatchObject(result);
  expect(await show()).toMatch(/rated.*right/i);
});
