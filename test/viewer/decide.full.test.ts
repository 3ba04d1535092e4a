// The views in which a person decides: a patch, its rivals, and a review's findings.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  askedAbout,
  brokenProject,
  found,
  NO_SHEBANG,
  SHOWS_IT,
  SUBTRACTS,
  saying,
} from "../conductor/review/harness.ts";
import { served, toolResultsIn } from "../http/harness.ts";
import { BREAKS, COMMENT, diffOf, FIX_AND_TEST, GREEN, RED } from "../support/fares.ts";
import { lists, planText } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { scripted } from "../support/scripted.ts";
import {
  box,
  button,
  downloaded,
  lane,
  newPage,
  region,
  screenshot,
  scrollsSideways,
  smallControls,
  tab,
  WIDTHS,
} from "./browser.ts";
import { servedScripts } from "./served.ts";

const CHECKS = { tests: { command: ["node", "--test"], inProject: true } };

/** One worker that makes these tool calls in turn, and then replies. */
async function toolRun(
  task: string,
  files: Record<string, string>,
  moves: [string, object][],
  reply: string,
) {
  const project = scratch(files);
  const { url, engine } = await served(
    (request) => {
      const turn = toolResultsIn(request).length;
      const [name, given] = moves[turn] ?? [];
      return name ? { toolCalls: [{ id: `call-${turn}`, name, arguments: JSON.stringify(given) }] } : reply;
    },
    { checks: CHECKS, allow: [project] },
  );
  const options = { project, check: "tests", plan: lists([0, "Make the change."]) };
  const { id, status } = await engine.start(await engine.prepare({ text: task }, options)).ended;
  expect(status).toBe("done");
  return `${url}/#/runs/${id}`;
}

const FARES = `const { ADULT, CHILD_UNDER } = require("./tariff.js");

exports.fare = (age) => {
  return age < CHILD_UNDER ? ADULT / 2 : ADULT;
};
`;

describe.each(WIDTHS)("on a %s", (width, options) => {
  test("a patch that deletes 900 lines can be reviewed, and its worker's commands read as a terminal", async () => {
    const table = Array.from({ length: 900 }, (_, row) => `${row},10\n`).join("");
    const address = await toolRun(
      "Children under 12 pay half. Fix the fare, and drop the old fare table.",
      { ...RED, "fare-table.csv": table },
      [
        ["run_check", {}],
        ["shell", { command: "wc -l fare.js fare-table.csv" }],
        ["shell", { command: "grep -rn fare-table --include='*.js' ." }],
        ["write_file", { path: "tariff.js", content: "exports.ADULT = 10;\nexports.CHILD_UNDER = 12;\n" }],
        ["write_file", { path: "fare.js", content: FARES }],
        ["shell", { command: "rm fare-table.csv" }],
        ["run_check", {}],
      ],
      "`fare()` ignored the age. It now halves the fare under 12, with both figures in `tariff.js`. Nothing read `fare-table.csv`, so it is gone.",
    );
    const page = await newPage({ viewport: { width: 1280, height: 860 }, ...options });
    await page.goto(address);
    const changes = page.getByRole("table", { name: "Changes to fare.js" });
    const top = async (name: string) => (await page.getByLabel(name, { exact: true }).boundingBox())!.y;
    const shape = (await changes.boundingBox())!;
    expect(shape.width).toBeGreaterThan(width === "phone" ? 340 : 720);
    expect(await top("Verdict")).toBeLessThan(await top("Tests"));
    expect(await top("Tests")).toBeLessThan(shape.y);
    expect(await top("Rate the answer")).toBeLessThan(shape.y);
    expect(await top("Follow-up")).toBeLessThan(shape.y);
    expect(await page.getByLabel("Tests", { exact: true }).innerText()).toMatch(/child\s*fixed/);
    const files = page.getByRole("navigation", { name: "Files" });
    expect(await files.locator("code").allInnerTexts()).toEqual([
      "fare-table.csv (deleted)",
      "fare.js",
      "tariff.js (new)",
    ]);
    expect(await page.getByText("-899,10").count()).toBe(0);
    await screenshot(page, `patch-${width}`);
    expect(await scrollsSideways(page)).toBe(false);
    if (width === "phone") expect(await smallControls(page)).toEqual([]);
    await files.getByRole("button", { name: "fare-table.csv" }).click();
    await page.getByText("-899,10").waitFor();
    await screenshot(page, `patch-unfolded-${width}`);
    await button(page, "Fold all").click();
    await changes.waitFor({ state: "detached" });

    await tab(page, "Steps").click();
    await lane(page, "1.1").click();
    const calls = region(page, "7 tool calls");
    await calls.waitFor();
    const checks = calls.locator("summary", { hasText: "run_check" });
    expect(await checks.first().locator(".icon-failed").count()).toBe(1);
    expect(await checks.last().locator(".icon-done").count()).toBe(1);
    expect(await calls.locator(".terminal").first().innerText()).toMatch(
      /^wc -l fare.js fare-table.csv\n +3 fare.js\n *900 /,
    );
    expect(await calls.locator(".terminal.failed").innerText()).toMatch(/^grep -rn/);
    expect(await lane(page, "1.1").locator(".bar.check.failed").count()).toBe(1);
    expect(await lane(page, "1.1").locator(".bar.check.passed").count()).toBe(2);
    await calls.scrollIntoViewIfNeeded();
    await screenshot(page, `terminal-${width}`);

    await page.getByText("Request 3, to").click();
    expect(await region(page, "Added: result 1, of shell").innerText()).toContain("900 fare-table.csv");
    expect(await region(page, "User prompt").count()).toBe(0);
    await page.getByText("Request 1, to").click();
    await region(page, "User prompt").getByText("Children under 12").waitFor();
  });

  test("rivals stand side by side under the judge's reason, and either can be downloaded", async () => {
    const workers = [COMMENT, FIX_AND_TEST].map((change, index) =>
      scripted(["scout", "smith"][index], ({ prompt, system }) => {
        const [, second] = prompt.split('<attempt id="B">');
        if (second)
          return `Only one of them looks at the age.\nWinner: ${second.includes("age < 12") ? "B" : "A"}`;
        return system.includes("access_list")
          ? planText([0, "Do it."])
          : `My change.\n${diffOf(GREEN, change)}`;
      }),
    );
    const { url, start, engine } = await servedScripts({ workers, checks: CHECKS });
    const { id, patch } = await (
      await start("Children pay half.", { project: scratch(GREEN), check: "tests" })
    ).ended;
    const page = await newPage(options);
    await page.goto(`${url}/#/runs/${id}`);
    await tab(page, "Rivals").click();
    expect(await region(page, "Ruling").innerText()).toMatch(
      /^The judge chose step 1\.2 over 1\.1\.\s+Only one of them/,
    );
    const [winner, loser] = [region(page, "First rival"), region(page, "Second rival")];
    expect(await winner.innerText()).toMatch(/The answer[^]*Verdict: self-tested[^]*age < 12/);
    const turnTo = async (step: string) => {
      if (width === "phone") await page.getByRole("button", { name: `Step ${step}` }).click();
    };
    const totals = await page.locator(".totals").allInnerTexts();
    expect(totals).toEqual(["2 files +4 −1", "1 file +1 −1"]);
    expect(await loser.isVisible()).toBe(width === "desktop");
    expect((await downloaded(winner.getByRole("button", { name: "Download" }))).text).toBe(patch);
    const left = await winner.locator(".changes").boundingBox();
    await turnTo("1.1");
    expect(await loser.innerText()).toMatch(
      /Verdict: unbroken[^]*It fails 1 test of step 1\.2: .*child[^]*--step 1\.1[^]*\/\/ fares/,
    );
    const letter = await page.locator(".letter").nth(1).innerText();
    expect(await region(page, "Ruling").innerText()).toContain(`${letter} is step 1.1`);
    if (width === "desktop") expect((await loser.locator(".changes").boundingBox())!.y).toBe(left!.y);
    await screenshot(page, `rivals-${width}`);
    expect(await scrollsSideways(page)).toBe(false);
    expect(await downloaded(loser.getByRole("button", { name: "Download" }))).toEqual({
      name: `run-${id}-step-1.1.patch`,
      text: engine.runs.record(id).standings.candidate("1.1")?.reply.patch,
    });
    await turnTo("1.2");
    await winner.getByLabel("Attempt").selectOption("1.1");
    await winner.getByText("Verdict: unbroken").waitFor();
    await tab(page, "Steps").click();
    await box(page, "1.3").waitFor();
  });

  test("a review's findings show at their lines", async () => {
    const workers = ["scout", "smith"].map((name) =>
      scripted(name, (request) => {
        const [asked] = askedAbout(request);
        if (asked)
          return saying(asked.title === SUBTRACTS.title ? SHOWS_IT : { reason: "It is run with sh." })(
            request,
          );
        return name === "scout"
          ? found(SUBTRACTS)
          : found(NO_SHEBANG, { ...SUBTRACTS, line: 227, title: "Far away" });
      }),
    );
    const { url, start } = await servedScripts({ workers });
    const { id } = await (await start("Review this.", { strategy: "review", ...brokenProject() })).ended;
    const page = await newPage(options);
    await page.goto(`${url}/#/runs/${id}`);
    const finding = (name: string) => page.getByRole("article", { name });
    expect(await finding(SUBTRACTS.title).innerText()).toMatch(
      /^sum\.sh:2[^]*2\s+\+echo "sum is \$\(\(\$1 - \$2\)\)"\s+high[^]*Confirmed[^]*sh sum\.sh 2 3\s+sum is -1/,
    );
    expect(await finding(NO_SHEBANG.title).innerText()).toMatch(/# Adds\.\s+low[^]*Not confirmed[^]*\+echo/);
    expect(await finding("Far away").innerText()).toMatch(/^sum\.sh:227\s+high[^]*the file has 2 lines/);
    await screenshot(page, `findings-${width}`);
    expect(await scrollsSideways(page)).toBe(false);
  });
});

test.each(["attached", "read by a worker"])(
  "with no diff, a finding's lines come from a file that was %s",
  async (how) => {
    const { url, engine } = await served((request) => {
      const read = { id: "read", name: "read_file", arguments: '{"path":"sum.sh"}' };
      return request.body.tools && toolResultsIn(request).length === 0
        ? { toolCalls: [read] }
        : found(SUBTRACTS);
    });
    const { project } = brokenProject();
    const material = how === "attached" ? { files: [join(project, "sum.sh")] } : { project };
    const prepared = await engine.prepare({ text: "Review this." }, { strategy: "review", ...material });
    const { id } = await engine.start(prepared).ended;
    const page = await newPage();
    await page.goto(`${url}/#/runs/${id}`);
    expect(await page.locator(".finding tr[aria-current]").innerText()).toMatch(/^\s*2\s+echo "sum is/);
  },
);

test("a finding on a deleted file shows the lines that were removed", async () => {
  const diff =
    "diff --git a/sum.sh b/sum.sh\ndeleted file mode 100644\n--- a/sum.sh\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-# Adds.\n-echo sum\n";
  const { url, start } = await servedScripts({ workers: [scripted("scout", () => found(SUBTRACTS))] });
  const files = [join(scratch({ "change.diff": diff }), "change.diff")];
  const { id } = await (await start("Review this.", { strategy: "review", files })).ended;
  const page = await newPage();
  await page.goto(`${url}/#/runs/${id}`);
  expect(await page.locator(".finding tr[aria-current]").innerText()).toMatch(/^2\s+-echo sum/);
});

test("a judge is not said to fail the check, and the project's usual tests are named", async () => {
  const workers = ["scout", "smith"].map((name) =>
    scripted(name, ({ system }) =>
      system.includes("access_list") ? planText([0, "Do it."]) : diffOf(GREEN, BREAKS),
    ),
  );
  const { url, start } = await servedScripts({ workers });
  const { id } = await (
    await start("Children pay half.", { project: scratch(GREEN), strategy: "search", rounds: 1 })
  ).ended;
  const page = await newPage();
  await page.goto(`${url}/#/runs/${id}`);
  await tab(page, "Steps").click();
  expect(await box(page, "1.3").innerText()).toContain("chose a failed attempt");
  expect(await region(page, "Settings").innerText()).toContain("npm test (the project's usual tests)");
});
