import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import which from "which";

let browser: Browser;

async function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = await Promise.all(names.map((name) => which(name, { nothrow: true })));
  const path = process.env.CHROMIUM ?? found.find(Boolean);
  if (!path) throw new Error("Install Chromium, or set CHROMIUM to its path.");
  return path;
}

beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: await findChromium(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
});
afterAll(() => browser?.close());

/** A page on which an exception, or anything that the Content-Security-Policy had to block, fails the test. */
export async function newPage(options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 960 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const faults: string[] = [];
  page.on("pageerror", ({ message }) => faults.push(message));
  page.on("console", (message) => {
    if (/Content.Security.Policy|Trusted/i.test(message.text())) faults.push(message.text());
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** Kept only when SCREENSHOTS names a folder. */
export async function screenshot(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  mkdirSync(folder, { recursive: true });
  await page.screenshot({ path: join(folder, `${name}.png`) });
}

type Scope = Pick<Page, "locator">;

export const box = (scope: Scope, path: string) => scope.locator(`.graph [data-path="${path}"]`);
export const lane = (scope: Scope, path: string) => scope.locator(`.timeline [data-path="${path}"]`);
export const details = (scope: Scope) => scope.locator(".inspector");
export const runStatus = (scope: Scope, status: string) =>
  scope.locator("[role=status]", { hasText: status });
export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const tab = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Views" }).getByRole("button", { name });
export const gauge = (page: Page, name: string) =>
  page.getByRole("meter", { name }).getAttribute("aria-valuetext");

export const PHONE = { viewport: { width: 390, height: 800 } };
export const WIDTHS = [
  ["desktop", {}],
  ["phone", PHONE],
] as const;

export const scrollsSideways = (page: Page) =>
  page
    .locator("html, main, .inspector")
    .evaluateAll((all) => all.some((each) => each.scrollWidth > each.clientWidth));

export async function downloaded(button: Locator) {
  const [download] = await Promise.all([button.page().waitForEvent("download"), pressByKeyboard(button)]);
  return { name: download.suggestedFilename(), text: readFileSync(await download.path(), "utf8") };
}

/** The controls that are too small for a finger. The graph's boxes scale with its zoom. */
export const smallControls = (page: Page) =>
  page
    .locator(
      ":is(button, select, summary, input, .icon-button, .brand):not(.drawing *, [type=checkbox]):visible",
    )
    .evaluateAll((all) =>
      all
        .filter(
          (each) => Math.min(each.getBoundingClientRect().height, each.getBoundingClientRect().width) < 44,
        )
        .map((each) => each.outerHTML),
    );

/** Reaches `target` with the Tab key alone. */
export async function tabTo(target: Locator) {
  await target.waitFor();
  for (let tabs = 0; tabs < 60; tabs++) {
    if (await target.evaluate((element) => element.matches(":focus"))) return;
    await target.page().keyboard.press("Tab");
  }
  throw new Error("The Tab key does not reach it.");
}

export async function pressByKeyboard(target: Locator) {
  await tabTo(target);
  await target.page().keyboard.press("Enter");
}
