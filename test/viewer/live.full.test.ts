// What the page must keep up with: other tabs, reloads, restarts and slow checks.
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../src/http/serve.ts";
import { held } from "../http/harness.ts";
import { startCli } from "../support/cli.ts";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { never, scripted } from "../support/scripted.ts";
import {
  box,
  button,
  lane,
  newPage,
  PHONE,
  region,
  runStatus,
  screenshot,
  smallControls,
} from "./browser.ts";
import { engineAt, servedScripts } from "./served.ts";

const ONE_STEP = { plan: lists(["scout", "Answer."]) };

test("with six tabs on running runs, a seventh loads and Cancel stops its run", async () => {
  const { url, start } = await servedScripts({ workers: [scripted("scout", never)] });
  const first = await newPage();
  const runs = [];
  for (let count = 0; count < 7; count++) {
    const live = await start(`Task ${count}.`, ONE_STEP);
    const page = count === 0 ? first : await first.context().newPage();
    await page.goto(`${url}/#/runs/${live.run.id}`);
    await runStatus(page, "running").waitFor();
    runs.push(live);
  }
  await first.bringToFront();
  await button(first, "Cancel run").click();
  expect((await runs[0].ended).status).toBe("cancelled");
});

test("a reload during a run keeps the selected step and the text so far", async () => {
  let write = (_delta: string) => {};
  const scout = scripted("scout", ({ onText }) => ((write = onText), never()));
  const { url, start } = await servedScripts({ workers: [scout] });
  const { run } = await start("Take your time.", ONE_STEP);
  const page = await newPage();
  await page.goto(`${url}/#/runs/${run.id}`);
  await box(page, "1.1").and(page.locator(".running")).click();
  write("Half a thought that goes on and on");
  const soFar = region(page, "Reply so far").locator(".markdown");
  await soFar.waitFor();
  await page.reload();
  await soFar.waitFor();
  write(", and then some more of it, at length");
  await expect.poll(() => soFar.innerText()).toMatch(/^Half a thought that goes on and on, and then/);
});

test("a slow check is seen running, before any change and after a reply", async () => {
  const project = scratch({ "a.txt": "a\n" });
  const { url, start } = await servedScripts({
    workers: [scripted("scout")],
    sandbox: "none",
    checks: { slow: { command: [process.execPath, "-e", "setTimeout(() => {}, 60_000)"], inProject: true } },
  });
  const before = await start("Fix it.", { project, check: "slow" });
  const page = await newPage();
  await page.goto(`${url}/#/runs/${before.run.id}`);
  await page.getByText("Running the check on the project").waitFor();
  await page.locator(".baseline .bar.check.running").waitFor();
  await button(page, "Cancel run").click();
  await page.locator(".baseline .bar.check.stopped").waitFor();

  const verdict = held<boolean>();
  const after = await start("Guess.", { ...ONE_STEP, rounds: 1, check: () => verdict.reply });
  await page.goto(`${url}/#/runs/${after.run.id}`);
  await lane(page, "1.1").locator(".bar.check.running").waitFor();
  expect(await box(page, "1.1").innerText()).toContain("being checked");
  await screenshot(page, "checking");
  verdict.release(true);
  await lane(page, "1.1").locator(".bar.check.passed").waitFor();
});

test("a rating is there in a new tab, and in show", async () => {
  const { url, start, home } = await servedScripts({ workers: [scripted("scout")] });
  const { id } = await (await start("Why?", ONE_STEP)).ended;
  const [page, other] = [await newPage(), await newPage()];
  await page.goto(`${url}/#/runs/${id}`);
  await button(page, "Wrong").click();
  await page.getByText("Recorded for scout.").waitFor();
  await other.goto(page.url());
  await other.getByText("Rated wrong.").waitFor();
  expect(await button(other, "Wrong").getAttribute("aria-pressed")).toBe("true");
  const show = async (...flags: string[]) =>
    (await startCli(["show", id, ...flags], { env: { CONDUCTOR_HOME: home } }).exit).stdout;
  expect(await show()).toContain("The answer was rated wrong.");
  expect(JSON.parse(await show("--json")).rating).toBe("wrong");
});

test("an open page quotes the limits of a server that was restarted", async () => {
  const home = scratch();
  async function servedUpTo(calls: number, port = 0) {
    const { engine, start } = await engineAt(home, {
      workers: [scripted("scout")],
      limits: { calls, usd: calls },
    });
    const server = await serve(engine, { host: "127.0.0.1", port, maxRuns: 8 });
    onTestFinished(() => server.drain(0));
    return { server, start };
  }
  const { server, start } = await servedUpTo(1);
  const { id } = await (await start("Why?", { plan: lists(["scout", "A"], ["scout", "B", [0]]) })).ended;
  const [run, form] = [await newPage(), await newPage()];
  await run.goto(`${server.url}/#/runs/${id}`);
  await form.goto(`${server.url}/#/new`);
  await run.getByText("limits.calls, which is 1.").waitFor();
  await form.getByText("allows up to $1.00").waitFor();
  await server.drain(0);
  await servedUpTo(9, Number(new URL(server.url).port));
  await form.getByText("allows up to $9.00").waitFor();
  expect(await run.getByLabel("New call limit").getAttribute("max")).toBe("9");
});

test("a follow-up that drops a failed command-line check says so, before and after", async () => {
  const { url, engine } = await servedScripts({ workers: [scripted("scout")] });
  const options = { check: 'node -e "process.exit(1)"', depth: 0, rounds: 1 };
  const { id } = await engine.start(
    await engine.prepare({ text: "Pass it." }, options, { mayRunCommands: true }),
  ).ended;
  const page = await newPage();
  await page.goto(`${url}/#/runs/${id}`);
  await page.getByText("The answer will be unchecked: this page cannot run that check.").waitFor();
  await page.getByLabel("Follow-up").fill("Try harder.");
  await button(page, "Ask").click();
  await runStatus(page, "done: unchecked").waitFor();
  expect(await runStatus(page, "done").locator(".icon-done").count()).toBe(0);
  await page.getByText("This answer is unchecked").waitFor();
  await page.locator(".runs a", { hasText: "unchecked" }).locator(".icon-warning").waitFor();
  await screenshot(page, "unchecked");
});

test.each([
  ["phone", PHONE],
  ["tablet", { viewport: { width: 900, height: 1100 }, hasTouch: true }],
])("on a %s, controls take a finger and / searches", async (name, options) => {
  const { url, start } = await servedScripts({ workers: [scripted("scout")] });
  const { id } = await (await start("Why?", ONE_STEP)).ended;
  const page = await newPage(options);
  await page.goto(`${url}/#/runs/${id}`);
  await lane(page, "1.1").waitFor();
  expect(await smallControls(page)).toEqual([]);
  await screenshot(page, `finger-${name}`);
  await lane(page, "1.1").click();
  await region(page, "Reply").waitFor();
  expect(await smallControls(page)).toEqual([]);
  await page.keyboard.press("/");
  await page.keyboard.type("nothing");
  await page.getByText("No run matches.").waitFor();
  expect(await page.getByRole("searchbox").inputValue()).toBe("nothing");
  await page.getByRole("link", { name: "New task" }).click();
  await button(page, "Start").waitFor();
  expect(await smallControls(page)).toEqual([]);
});
