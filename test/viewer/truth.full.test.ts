// What the page says must be what happened.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import type { TaskOptions } from "../../src/engine/request.ts";
import type { RunEvent } from "../../src/events/events.ts";
import { runAsHtml } from "../../src/viewer/page.ts";
import { served } from "../http/harness.ts";
import { COMMENT, diffOf, FIX, GREEN } from "../support/fares.ts";
import { isReview, lists, planText } from "../support/plans.ts";
import type { Respond } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";
import { never, scripted } from "../support/scripted.ts";
import { box, gauge, newPage, region, runStatus, screenshot, tab } from "./browser.ts";
import { servedScripts } from "./served.ts";

const ONE_STEP = { plan: lists([0, "Answer."]) };

async function exported(events: readonly RunEvent[]) {
  const file = join(scratch(), "run.html");
  writeFileSync(file, runAsHtml(events));
  const page = await newPage();
  await page.goto(pathToFileURL(file).href);
  await page.locator(".run").waitFor();
  return page;
}

test("a review that could not be read is not shown as accepted, and a reply keeps its operators", async () => {
  const reply = "In __init__.py, 2*3*4 and a**b**c are *not* changed.";
  const plan = planText(["scout", "Look at __main__."], ["scout", "Answer.", [0]]);
  const { engine, start } = await servedScripts({
    planner: scripted("planner", (request) => (isReview(request) ? "Hmm." : plan)),
    workers: [scripted("scout", () => reply)],
  });
  const { id } = await (await start("Why?", { rounds: 2 })).ended;
  const page = await exported(engine.runs.store.events(id));
  expect(await region(page, "Answer").locator(".markdown").innerText()).toBe(reply.replace("*not*", "not"));
  expect(await page.locator(".inspector").innerText()).toMatch(/^ANSWER[^]*could not be used/i);
  expect((await box(page, "2").innerText()).trim()).toBe("Not reviewed");
  await box(page, "2").click();
  expect(await page.locator("main").innerText()).not.toMatch(/accepted/i);
  await screenshot(page, "unreviewed");
  await box(page, "1.1").click();
  await region(page, "Subtask").getByText("Look at __main__.").waitFor();
});

test("workers that fail in different ways get one sentence, and an export offers only the command", async () => {
  const { engine } = await served(({ model }) => ({
    fault: model === "strong-model" ? "bad_key" : "refusal",
  }));
  const { id } = await engine.start(await engine.prepare({ text: "Why?" }, ONE_STEP)).ended;
  const page = await exported(engine.runs.store.events(id));
  const outcome = region(page, "Outcome");
  expect(await outcome.locator("b").innerText()).toBe("strong had no valid key; cheap refused the task.");
  expect(await outcome.locator("code").innerText()).toBe(`conductor resume ${id} --retry`);
  expect(await outcome.getByRole("button").count()).toBe(0);
  await screenshot(page, "failed-mixed");
});

test("an export in mid-run is marked as a snapshot, with the time that had passed", async () => {
  const scout = scripted("scout", never);
  const { engine, start } = await servedScripts({ workers: [scout] });
  const { run } = await start("Take your time.", ONE_STEP);
  await expect.poll(() => scout.requests).toHaveLength(1);
  const ago = (minutes: number) => new Date(Date.now() - minutes * 60_000).toISOString();
  const [first, ...rest] = engine.runs.store.events(run.id);
  const page = await exported([{ ...first, startedAt: ago(10) } as RunEvent, ...rest]);
  await page.getByText("Snapshot of").waitFor();
  expect(await gauge(page, "Time")).toMatch(/^10m\d\ds of 30m$/);
  expect(await page.getByRole("button", { name: "Cancel run" }).count()).toBe(0);
  await screenshot(page, "snapshot");

  const paused: RunEvent[] = [
    { type: "run_ended", status: "cancelled", answer: null, at: 120_000 },
    { type: "run_resumed", resumedAt: ago(3), at: 120_000 },
  ];
  const resumed = await exported([{ ...first, startedAt: ago(600) } as RunEvent, ...rest, ...paused]);
  expect(await gauge(resumed, "Time")).toMatch(/^5m\d\ds of 30m$/);
});

test("a run whose every candidate failed names the best one, and no winner", async () => {
  const scores = [0.25, 0.5];
  const { engine, start } = await servedScripts({
    workers: [scripted("scout", ({ path }) => `Try ${path}.`)],
  });
  const check = () => ({ passed: false, score: scores.shift() ?? 0 });
  const { id } = await (await start("Guess.", { check, depth: 0, rounds: 1 })).ended;
  const page = await exported(engine.runs.store.events(id));
  expect(await region(page, "Outcome").locator("b").innerText()).toBe("No answer passed the check.");
  const rows = await region(page, "Candidates").getByRole("listitem").allInnerTexts();
  expect(rows.join(" ").replace(/\s+/g, " ")).toMatch(/0\.25 failed scout 1\.2 0\.5 failed best scout/);
});

async function pageOf(respond: Respond, options: TaskOptions) {
  const { engine } = await served(respond);
  const { id } = await engine.start(await engine.prepare({ text: "Why?" }, options)).ended;
  return exported(engine.runs.store.events(id));
}

const outcomeOf = async (respond: Respond, options: TaskOptions) =>
  region(await pageOf(respond, options), "Outcome").innerText();

test("workers whose retries use up a limit are named as the cause, once", async () => {
  expect(await outcomeOf(() => "", { strategy: "aggregate", calls: 20 })).toMatch(
    /^Both workers got no usable reply from the provider\..*also met its call limit of 20\.\s+strong, cheap: its reply was empty\.\s+In a terminal/,
  );
});

test("a request that the time limit stopped is not its worker's failure", async () => {
  const said = await outcomeOf(never, { ...ONE_STEP, workers: ["cheap"], seconds: 1 });
  expect(said).toMatch(/^The run met its time limit/);
});

test("a nested conductor is not named among the workers that failed", async () => {
  const said = await outcomeOf(() => ({ fault: "refusal" }), { strategy: "aggregate" });
  expect(said).toMatch(/^Both workers refused the task\./);
});

test("a search whose workers fail after its first attempt says so, and can be resumed", async () => {
  let asked = 0;
  const respond = () => (asked++ === 0 ? "A guess." : { fault: "bad_key" as const });
  expect(await outcomeOf(respond, { check: () => false })).toMatch(/^Both workers had no valid key\./);
});

test("a run that was billed past a request's cap is not said to have met its limit", async () => {
  const respond = () => ({ text: "Long.", usage: { inputTokens: 100_000 } });
  const plan = lists(["cheap", "Look."], ["cheap", "Answer.", [0]]);
  const page = await pageOf(respond, { plan });
  expect(await region(page, "Outcome").innerText()).toMatch(
    /^A provider billed more than its request allowed/,
  );
  expect(await page.getByRole("status").innerText()).toBe("Partial: a provider overbilled");
  expect(await page.locator(".gauge.spent").count()).toBe(0);
});

test("a run that has skipped a step has met its limit only once it ends", async () => {
  const { engine, start } = await servedScripts({ workers: [scripted("scout")] });
  const plan = lists(["scout", "Look."], ["scout", "Answer.", [0]]);
  const { id } = await (await start("Why?", { plan, calls: 1 })).ended;
  const events = engine.runs.store.events(id);
  await runStatus(await exported(events), "partial: met the call limit").waitFor();
  expect(await (await exported(events.slice(0, -1))).getByRole("status").innerText()).toBe("Running");
});

test("a failed candidate, and a conductor whose attempts all failed, get no tick", async () => {
  const { engine, start } = await servedScripts({
    workers: [scripted("scout", ({ path }) => `Try ${path}.`)],
  });
  const { id } = await (await start("Guess.", { check: () => false, depth: 1, rounds: 1 })).ended;
  const page = await exported(engine.runs.store.events(id));
  expect(await box(page, "1.2").innerText()).toContain("conductor");
  for (const path of ["1.1", "1.2"]) {
    await box(page, path).click();
    await page.locator(".inspector-header", { hasText: path }).getByText("failed the check").waitFor();
  }
  expect(await page.locator(".graph .icon-done").count()).toBe(0);
  await screenshot(page, "all-failed");
});

test("attempts whose check was cancelled are not checked, can be compared, and still owe the check", async () => {
  const workers = [COMMENT, FIX].map((change, index) =>
    scripted(`worker-${index}`, ({ system }) =>
      system.includes("access_list") ? planText([0, "Do it."]) : diffOf(GREEN, change),
    ),
  );
  // It ends at once on the unchanged project alone.
  const waits = "if (/fares|age </.test(fs.readFileSync('fare.js'))) setTimeout(() => {}, 1e5)";
  const checks = { slow: { command: ["node", "-e", waits], inProject: true } };
  const { engine, start } = await servedScripts({ workers, checks });
  const { run } = await start("Children pay half.", { project: scratch(GREEN), check: "slow" });
  const begun = () =>
    engine.runs.store.events(run.id).filter((event) => event.type === "check_started" && event.step);
  await expect.poll(begun).toHaveLength(2);
  await engine.runs.cancel(run.id);
  expect(engine.runs.record(run.id).owesCheck).toBe(true);
  const events = engine.runs.store.events(run.id);
  const page = await exported(events);
  await tab(page, "Rivals").click();
  expect(await region(page, "Second rival").locator("option:checked").innerText()).toMatch(/not checked$/);
  await tab(page, "Steps").click();
  for (const path of ["1.1", "1.2"]) {
    expect(await box(page, path).innerText()).toContain("not checked");
    expect(await box(page, path).locator(".icon-done").count()).toBe(0);
  }
  expect(await box(page, "1.3").innerText()).toContain("cancelled");
  await screenshot(page, "not-checked");

  const resumed = await exported([...events, { type: "run_resumed", at: events.at(-1)!.at }]);
  expect(await box(resumed, "1.3").innerText()).toContain("pending");
});
