import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import type { RunEvent } from "../../src/events/events.ts";
import { runAsHtml } from "../../src/viewer/page.ts";
import { lists } from "../support/plans.ts";
import { scripted } from "../support/scripted.ts";
import { box, details, newPage, region, screenshot, tab } from "./browser.ts";
import { servedScripts } from "./served.ts";

/** Where every address in the reply points. */
async function listener() {
  const heard = { connections: 0 };
  const server = createServer((_, response) => response.end()).on("connection", () => heard.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { heard, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

const PLANTED = "script, img, image, iframe, link, base, style, meta, form, input, [onclick], [onload]";

const fullOfHtml = (url: string) =>
  [
    `</script><script>window.ran = 1; fetch("${url}/script")</script><!-- <script>`,
    `<img src="${url}/img" onerror="window.ran = 1"> <svg onload="window.ran = 1"><image href="${url}/svg"/></svg>`,
    `<iframe src="${url}/frame"></iframe> <link rel="stylesheet" href="${url}/css"> <base href="${url}/">`,
    `<style>body { background: url(${url}/style) }</style> <meta http-equiv="refresh" content="0; url=${url}/meta">`,
    `<form action="${url}/form"><input autofocus onfocus="window.ran = 1"></form>`,
    `![a chart](${url}/chart.png) [click](javascript:window.ran=1) [data](data:text/html,x) [plain](${url}/link)`,
    String.raw`$\href{javascript:window.ran=1}{x}$ $\includegraphics{${url}/tex}$ $\style{background:url(${url}/tex)}{x}$ $\def\a{\a\a}\a$ $\text{<b>x</b>}$ $\ref{a}$`,
    '```html\n<script src="x.js"></script>\n```',
    '```"><script>window.ran = 1</script>\nx\n```',
    "| <b onclick=x>a</b> |\n|---|\n| $& $' costs $5 or $10 |",
  ].join("\n\n");

test.each(["served", "exported", "served without its policy"])(
  "a reply full of HTML stays text: %s",
  async (how) => {
    const trap = await listener();
    const html = fullOfHtml(trap.url);
    const { url, home, engine, start } = await servedScripts({ workers: [scripted("scout", () => html)] });
    const { id } = await (await start(html, { plan: lists(["scout", html]) })).ended;
    const file = join(home, "run.html");
    writeFileSync(file, runAsHtml(engine.runs.store.events(id)));

    const page = await newPage({ bypassCSP: how.endsWith("policy") });
    await page.goto(how === "exported" ? pathToFileURL(file).href : `${url}/#/runs/${id}`);
    await page.getByRole("region", { name: "Answer" }).getByText("Image not loaded: a chart").waitFor();
    await screenshot(page, "untrusted");
    await box(page, "1.1").click();
    await page.getByText("Sent to").click();
    await page.getByRole("region", { name: "Raw reply" }).waitFor();
    await page.waitForLoadState("networkidle");

    const reply = await page.getByRole("region", { name: "Reply", exact: true }).innerText();
    expect(reply).toContain('<img src="');
    expect(reply).toContain("costs $5 or $10");
    expect(await page.locator("main").locator(PLANTED).count()).toBe(0);
    const targets = await details(page)
      .locator("[href]")
      .evaluateAll((all) => all.map((each) => each.getAttribute("href")));
    expect(targets.filter((target) => !target?.startsWith(trap.url))).toEqual([]);
    expect(await page.evaluate("window.ran")).toBeUndefined();
    expect(trap.heard.connections).toBe(0);
  },
);

test("tool calls, a check's output and a patch that are full of HTML stay text", async () => {
  const trap = await listener();
  const html = fullOfHtml(trap.url);
  const { home, engine, start } = await servedScripts({ workers: [scripted("scout")] });
  const { id } = await (await start("Fix it.", { plan: lists(["scout", "Fix."]) })).ended;
  const lines = html.split("\n").map((line) => `+${line}`);
  const name = '<img src="x" onerror="window.ran = 1">';
  const patch = ["--- /dev/null", "+++ b/<img src=x>", `@@ -0,0 +1,${lines.length} @@`, ...lines, ""].join(
    "\n",
  );
  const binary =
    "diff --git a/logo.png b/logo.png\nindex 1..2 100644\nGIT binary patch\nliteral 2\nJcmZQz0ssI600RI3\n\n";
  const call = { id: "1", name, arguments: JSON.stringify({ path: html }) };
  const added: RunEvent[] = [
    { type: "tool_started", path: "1.1", worker: "scout", call, at: 1 },
    { type: "tool_ended", path: "1.1", id: "1", text: html, at: 1 },
    { type: "checked", path: "1", step: "1.1", passed: true, output: html, at: 1 },
  ];
  const events = engine.runs.store.events(id);
  for (const event of events)
    if (event.type === "step_ended" && event.outcome.status === "done")
      event.outcome = { ...event.outcome, patch: patch + binary };
  events.splice(-1, 0, ...added);
  const file = join(home, "run.html");
  writeFileSync(file, runAsHtml(events));

  const page = await newPage({ bypassCSP: true });
  await page.goto(pathToFileURL(file).href);
  await tab(page, "Steps").click();
  await box(page, "1.1").click();
  await region(page, "1 tool call").locator("summary", { hasText: name }).click();
  expect(await region(page, "Result").locator("pre").textContent()).toBe(html);
  expect(await page.locator("main").locator(`${PLANTED}, a`).count()).toBe(0);
  await tab(page, "Patch").click();
  await page.getByText("What the check printed").click();
  expect(await region(page, "Check passed").locator("pre").textContent()).toBe(html);
  expect(await page.locator(".diff td:last-child").allTextContents()).toEqual(lines);
  expect(await page.locator(".diff code").allInnerTexts()).toEqual(["<img src=x> (new)", "logo.png"]);
  expect(await page.locator(".diff").last().innerText()).toContain("binary");
  expect(await page.locator("main").locator(`${PLANTED}, a`).count()).toBe(0);
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect(trap.heard.connections).toBe(0);
});
