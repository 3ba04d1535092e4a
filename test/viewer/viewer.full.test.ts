import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { forecaster, held, served, user, WEATHER } from "../http/harness.ts";
import { startCli } from "../support/cli.ts";
import { lists, planText } from "../support/plans.ts";
import { never, scripted } from "../support/scripted.ts";
import {
  box,
  details,
  gauge,
  lane,
  newPage,
  PHONE,
  pressByKeyboard,
  region,
  runStatus,
  screenshot,
  scrollsSideways,
} from "./browser.ts";
import { SAMPLE_TASK, sampleConfig } from "./sample-run.ts";
import { engineAt, servedScripts } from "./served.ts";

const ONE_STEP = { plan: lists(["scout", "Answer."]) };
const focused = (page: Page) => page.locator(":focus").getAttribute("data-path");

async function sample(pace?: number) {
  const config = sampleConfig(pace);
  const server = await servedScripts(config);
  const { id } = await (await server.start(SAMPLE_TASK)).ended;
  return { ...server, config, id, address: `${server.url}/#/runs/${id}` };
}

test("a nested run shows its graph, its timeline, and each step's exact prompt", async () => {
  const { address, config } = await sample(100);
  const page = await newPage();
  await page.goto(address);
  await details(page).locator("math mfrac").waitFor();
  expect(await details(page).locator(".hljs-keyword").first().innerText()).toBe("def");
  expect(await page.getByRole("meter", { name: "Calls" }).getAttribute("aria-valuetext")).toBe("10 of 24");

  const levels = page.getByRole("table", { name: "Cost by depth" }).locator("tbody tr");
  expect((await levels.allInnerTexts()).join("\n")).toMatch(/^0\s5\s\S+\syes\n1\s5\s\S+\syes$/);

  const frame = await page.locator(".box-frame").boundingBox();
  const inner = await box(page, "1.1.1.3").boundingBox();
  expect(inner!.y).toBeGreaterThan(frame!.y);
  expect(inner!.y + inner!.height).toBeLessThan(frame!.y + frame!.height);
  expect(frame!.x).toBeLessThan((await box(page, "1.2").boundingBox())!.x);
  const bar = async (path: string) => (await lane(page, path).locator(".bar").first().boundingBox())!;
  const [first, beside, after] = [await bar("1.1.1.1"), await bar("1.1.1.2"), await bar("1.1.1.3")];
  expect(beside.x).toBeLessThan(first.x + first.width);
  expect(after.x).toBeGreaterThan(first.x + first.width - 1);

  await box(page, "1.3").click();
  await page.mouse.move(0, 0);
  await screenshot(page, "nested");
  for (const [path, request] of [
    ["1.3", config.workers[0]!.requests[0]!],
    ["1", config.planner.requests[0]!],
  ] as const) {
    await box(page, path).click();
    await page.getByText("Sent to").click();
    const shown = (name: string) => page.getByRole("region", { name }).locator("pre").textContent();
    expect(await shown("User prompt")).toBe(request.prompt);
    expect(await shown("System prompt")).toBe(request.system);
  }

  await lane(page, "1.2").click();
  await page.getByText("Request 1, to").click();
  await expect
    .poll(() => details(page).innerText())
    .toMatch(/failed and was retried[^]*Request 1[^]*overloaded[^]*Request 2/);
  await screenshot(page, "retry");
});

test("everything works from the keyboard", async () => {
  const { url, id } = await sample();
  const page = await newPage();
  await page.goto(`${url}/#/runs/none`);
  await page.getByText("There is no run").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("nothing like it");
  await page.getByText("No run matches.").waitFor();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type("limiter RATE");
  await page.locator(".runs a").waitFor();
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("ArrowDown", "Enter");
  await box(page, "1").waitFor();
  expect(page.url()).toContain(id);

  for (let tabs = 0; tabs < 8 && !(await focused(page)); tabs++) await press("Tab");
  await press("ArrowDown", "ArrowLeft");
  await box(page, "1.1.1").waitFor({ state: "detached" });
  expect(await focused(page)).toBe("1.1");
  await press("ArrowRight", "ArrowRight", "ArrowDown");
  await details(page).getByText("keeps two numbers").waitFor();
  await press("Tab");
  expect(await page.locator(".timeline :focus").getAttribute("data-path")).toBe("1.1.1.1");
  await press("ArrowDown", "ArrowDown");
  await pressByKeyboard(details(page).getByRole("button", { name: "scout 1.1.1.2" }));
  await page.locator(".inspector:focus", { hasText: "A log is exact" }).waitFor();
  await press("Escape");
  await page.locator(".inspector:focus", { has: region(page, "Answer") }).waitFor();

  await press("n");
  await page.locator("textarea:focus").waitFor();
  await page.keyboard.type("A new one / typed in");
  await press("Control+Enter");
  await page.getByRole("heading", { name: "A new one / typed in" }).waitFor();
  await runStatus(page, "done").waitFor();
});

test("it follows a dark system, can be switched, and fits a phone", async () => {
  const { address } = await sample();
  const page = await newPage({ colorScheme: "dark" });
  const background = () => page.evaluate("getComputedStyle(document.documentElement).backgroundColor");
  await page.goto(address);
  await box(page, "1.1.1.3").click();
  await expect.poll(background).toBe("rgb(23, 24, 28)");
  await screenshot(page, "dark");
  await page.getByLabel("Switch between light and dark").click();
  await page.reload();
  await expect.poll(background).toBe("rgb(255, 255, 255)");

  await page.setViewportSize(PHONE.viewport);
  await box(page, "1").waitFor();
  await page.getByRole("complementary", { name: "Result" }).waitFor();
  const top = async (name: string) => (await region(page, name).boundingBox())!.y;
  expect(await top("Answer")).toBeLessThan(Math.min(PHONE.viewport.height, await top("Graph")));
  await screenshot(page, "narrow");
  expect(await scrollsSideways(page)).toBe(false);
  await box(page, "1.3").click();
  await page.getByRole("region", { name: "Reply" }).waitFor();
  expect((await page.locator(".of-item").boundingBox())!.y).toBeLessThan(400);
  expect(await scrollsSideways(page)).toBe(false);
  await screenshot(page, "narrow-step");
  await page.getByRole("link", { name: "Conductor" }).click();
  await page.getByRole("searchbox").waitFor();
});

test("a live run shows text as it is written, and can be cancelled", async () => {
  const first = held<string>();
  let write = (_delta: string) => {};
  const scout = scripted("scout", ({ path, onText }) => {
    write = onText;
    return path === "1.1" ? first.reply : never();
  });
  const { url, start } = await servedScripts({ workers: [scout] });
  const plan = lists(["scout", "Look."], ["scout", "Think.", [0]], ["scout", "Write.", [1]]);
  const { run, ended } = await start("Take your time.", { plan });
  const page = await newPage();
  await page.goto(`${url}/#/runs/${run.id}`);
  await box(page, "1.1").and(page.locator(".running")).waitFor();
  first.release("Seen.");
  await box(page, "1.2").and(page.locator(".running")).click();
  write("Half a **thought** that goes on and on");
  await page.getByRole("region", { name: "Reply so far" }).locator("strong").waitFor();
  await screenshot(page, "live");

  await page.getByRole("button", { name: "Cancel run" }).click();
  await runStatus(page, "cancelled").waitFor();
  expect((await ended).status).toBe("cancelled");
  expect(await box(page, "1.3").getAttribute("aria-label")).toContain("cancelled");
  expect(await page.locator(".run .icon-running").count()).toBe(0);
});

test("a run that another engine owns is followed and cancelled through the store", async () => {
  const first = held<string>();
  const config = { workers: [scripted("scout", ({ path }) => (path === "1.1" ? first.reply : never()))] };
  const { url, home } = await servedScripts(config);
  const other = await engineAt(home, config);
  const { run, ended } = await other.start("Elsewhere.", {
    plan: lists(["scout", "A"], ["scout", "B", [0]]),
  });
  const page = await newPage();
  await page.goto(`${url}/#/runs/${run.id}`);
  await box(page, "1.1").waitFor();
  first.release("From afar.");
  await details(page).getByText("From afar.").waitFor();
  await page.getByRole("button", { name: "Cancel run" }).click();
  await runStatus(page, "cancelled").waitFor();
  expect((await ended).status).toBe("cancelled");
});

test("a step that calls tools shows its calls, and then their results", async () => {
  const { url, client } = await served(forecaster);
  const body = { model: "conductor-mini", tools: [{ type: "function" as const, function: WEATHER }] };
  const asking: any = await client.chat.completions.create({ ...body, messages: user("Weather?") });
  const page = await newPage();
  await page.goto(`${url}/#/runs/${asking.conductor.id}`);
  await runStatus(page, "waiting").waitFor();
  await details(page).getByText('weather({"city":"Oslo"})').waitFor();
  await screenshot(page, "waiting");

  const { message } = asking.choices[0];
  const results = message.tool_calls.map(({ id }: any) => ({
    role: "tool",
    tool_call_id: id,
    content: "fog",
  }));
  await client.chat.completions.create({ ...body, messages: [...user("Weather?"), message, ...results] });
  await details(page).getByText("Forecast: fog and fog.").waitFor();
  await box(page, "1.1").click();
  await page.getByText("Request 2, to").click();
  expect(await page.getByRole("region", { name: "Added: result 2" }).locator("pre").innerText()).toBe("fog");
});

test("a page that loses its server says so, and recovers", async () => {
  const { url, start } = await servedScripts({ workers: [scripted("scout", never)] });
  const { run } = await start("Take your time.", ONE_STEP);
  const page = await newPage();
  let reads = 0;
  await page.route("**/feed?*", async (route) => {
    reads += 1;
    if (reads > 1) return route.abort();
    const feed = (await (await fetch(route.request().url())).json()) as object;
    return route.fulfill({ json: { ...feed, sentAt: Date.now() + 600_000 } });
  });
  await page.goto(`${url}/#/runs/${run.id}`);
  const alert = page.getByRole("alert").filter({ hasText: "The server does not answer" });
  await alert.waitFor();
  await page.getByText("Snapshot of").waitFor();
  // The first feed said that ten minutes had passed, though the last event came in the first second.
  expect(await gauge(page, "Time")).toMatch(/^10m/);
  await page.unrouteAll();
  await alert.waitFor({ state: "detached" });
  expect(await page.getByText("Snapshot of").count()).toBe(0);
});

test("500 steps are all drawn, and none overlaps another", async () => {
  const many = (count: number, worker: string) =>
    Array.from({ length: count }, (_, index): [string, string] => [
      worker,
      `Check part ${index + 1} of the proof.`,
    ]);
  const nested = planText(...many(98, "scout"), ["judge", "Merge the findings.", ["all"]]);
  const { url, start } = await servedScripts({
    planner: scripted("planner", () => nested),
    workers: [scripted("scout"), scripted("judge")],
    limits: { steps: 101, calls: 600, usd: 100, tokens: 50_000_000 },
  });
  const chain = many(99, "judge").map(([worker, subtask]): [string, string, ["all"]] => [
    worker,
    subtask,
    ["all"],
  ]);
  const { id, status } = await (
    await start("Check a long proof.", {
      steps: 104,
      plan: lists(...many(4, "conductor"), ...chain, ["judge", "Conclude.", ["all"]]),
    })
  ).ended;
  expect(status).toBe("done");
  const page = await newPage();
  await page.goto(`${url}/#/runs/${id}`);
  await box(page, "1.104").waitFor();
  await screenshot(page, "large-closed");
  await page.getByLabel("Open all conductors").click();
  await expect.poll(() => page.locator('.graph [aria-label^="Step"]').count()).toBe(500);
  expect(await page.locator('.timeline [aria-label^="Step"]').count()).toBe(500);
  const overlaps = await page.locator(".node").evaluateAll((nodes) => {
    const boxes = nodes.map((node) => node.getBoundingClientRect());
    return boxes.filter((a) =>
      boxes.some(
        (b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom,
      ),
    ).length;
  });
  expect(overlaps).toBe(0);
  await lane(page, "1.2.1.50").click();
  await details(page).getByText("scout did Check part 50 of").waitFor();
  await screenshot(page, "large");
});

test("show --html prints one file that works offline", async () => {
  const { home, id } = await sample();
  const { stdout, code } = await startCli(["show", id.slice(0, 6), "--html"], {
    env: { CONDUCTOR_HOME: home },
  }).exit;
  expect(code).toBe(0);
  const file = join(home, "run.html");
  writeFileSync(file, stdout);
  const page = await newPage({ offline: true });
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  await box(page, "1.1.1.3").click();
  await details(page).getByText("The bucket wins.").waitFor();
  expect(requests.filter((url) => !url.startsWith("data:"))).toEqual([pathToFileURL(file).href]);
});

test("the printed link signs in, and its token is in no request's address and leaves the address bar", async () => {
  const { url, start } = await servedScripts({ workers: [scripted("scout")] }, "open-sesame");
  await (await start("Private.", ONE_STEP)).ended;
  for (const wasOpen of [false, true]) {
    const page = await newPage();
    const asked: string[] = [];
    page.on("request", (request) => asked.push(request.url()));
    if (wasOpen) {
      await page.goto(url);
      await page.getByText("This server needs its token").waitFor();
    }
    await page.goto(`${url}/#token=open-sesame`);
    await page.getByText("Private.").waitFor();
    expect(page.url()).toBe(`${url}/#/`);
    await page.reload();
    await page.getByText("Private.").waitFor();
    expect(asked.join()).not.toContain("open-sesame");
  }
});

test("with a token set, the page asks for it and sends it with every request", async () => {
  const { url, start } = await servedScripts(
    { workers: [scripted("scout", () => "Behind the door.")] },
    "open-sesame",
  );
  const { id } = await (await start("Private.", ONE_STEP)).ended;
  const page = await newPage();
  expect((await page.goto(`${url}/#/runs/${id}`))?.status()).toBe(401);
  const offer = async (token: string) => {
    await page.getByLabel("Token", { exact: true }).fill(token);
    await page.keyboard.press("Enter");
  };
  await offer("wrong");
  await page.getByText("The server refused that token.").waitFor();
  await screenshot(page, "token");
  await offer("open-sesame");
  await details(page).getByText("Behind the door.").waitFor();

  await page.reload();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export").click()]);
  const exported = readFileSync(await download.path(), "utf8");
  expect(exported).toContain("Behind the door.");
  expect(exported).not.toContain("open-sesame");
});
