import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { runAsHtml } from "../../src/viewer/page.ts";
import { scratch } from "../support/scratch.ts";
import { scripted } from "../support/scripted.ts";
import {
  box,
  button,
  downloaded,
  newPage,
  PHONE,
  pressByKeyboard,
  region,
  screenshot,
  scrollsSideways,
  tab,
} from "./browser.ts";
import { SEARCH_TASK, sampleSearch } from "./sample-search.ts";
import { servedScripts } from "./served.ts";

const downloadedPatch = async (page: Page) => (await downloaded(button(page, "Download"))).text;

test("a search shows its candidates, its tool calls and its patch", async () => {
  const { url, engine, start } = await sampleSearch();
  const { id, status, patch, answerFrom } = await start(SEARCH_TASK);
  expect(status).toBe("done");
  const page = await newPage();
  await page.goto(`${url}/#/runs/${id}`);
  const candidates = region(page, "Candidates").getByRole("listitem");
  await candidates.first().waitFor();
  const rows = (await candidates.allInnerTexts()).map((row) => row.split(/\s+/).slice(2).join(" ").trim());
  expect(rows).toEqual(["0.2 failed", "0.6 failed", "1 fixed 1 of 1 won"]);
  await tab(page, "Steps").click();
  await box(page, "1.1").waitFor();
  await screenshot(page, "search");
  expect(await page.locator(".graph .icon-star").count()).toBe(1);
  expect(await box(page, answerFrom!).locator(".icon-star").count()).toBe(1);
  expect(await box(page, "1").innerText()).toContain("1 of 3 passed");
  await page.getByText(/^Commands were confined by /).waitFor();
  expect(await region(page, "Verdict").innerText()).toMatch(/^Verdict: fixed 1 of 1\. Before the patch/);
  await button(page, "Read the patch").click();
  const shown = region(page, "Patch: fixed 1 of 1");
  expect(await shown.locator(".diff > button").innerText()).toMatch(/^split\.mjs\s+\+4\s+−2$/);
  expect(await shown.locator(".added").first().locator("td").allTextContents()).toEqual([
    "",
    "2",
    "+  const share = Math.trunc(cents / people);",
  ]);
  expect(await downloadedPatch(page)).toBe(patch);

  await pressByKeyboard(candidates.nth(1).getByRole("button"));
  await region(page, "Check failed, score 0.6").getByText("split(-1000, 3) is").waitFor();
  await pressByKeyboard(region(page, "2 tool calls").locator("summary").last());
  await region(page, "Result").getByText("Math.round").waitFor();
  await screenshot(page, "search-candidate");
  await button(page, "Read the patch").click();
  await region(page, "Patch: untested").getByText("Math.floor").waitFor();

  const file = join(scratch(), "run.html");
  writeFileSync(file, runAsHtml(engine.runs.store.events(id)));
  const phone = await newPage({ ...PHONE, colorScheme: "dark" });
  await phone.goto(pathToFileURL(file).href);
  expect(await downloadedPatch(phone)).toBe(patch);
  expect(await phone.locator("textarea, .rating").count()).toBe(0);
  expect(await scrollsSideways(phone)).toBe(false);
  await screenshot(phone, "search-phone");
});

test("a follow-up to a run that passed no check is checked too, and Escape leaves its box", async () => {
  const { url, start, engine } = await servedScripts({
    workers: [scripted("scout")],
    checks: { strict: { command: [process.execPath, "-e", "process.exit(1)"] } },
  });
  const { id } = await (await start("Pass it.", { check: "strict", depth: 0, rounds: 1 })).ended;
  const page = await newPage();
  await page.goto(`${url}/#/runs/${id}`);
  await box(page, "1.1").locator(".icon-failed").waitFor();
  await page.getByLabel("Follow-up").fill("You missed refunds.");
  await page.keyboard.press("Escape");
  await page.keyboard.press("/");
  expect(await page.getByLabel("Follow-up").inputValue()).toBe("You missed refunds.");
  await button(page, "Ask").click();
  await page.getByRole("heading", { name: "You missed refunds." }).waitFor();
  expect(engine.runs.record(page.url().split("/").at(-1)!).spec.check).toMatchObject({ name: "strict" });
});
