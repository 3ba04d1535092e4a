import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parseHTML } from "linkedom";
import { expect, test } from "vitest";
import { latexRow, latexTables, latexText } from "../../../src/eval/report/latex.ts";
import { lists } from "../../support/plans.ts";
import { scratch } from "../../support/scratch.ts";
import { laboratory, numberTasks, type Settings, solver } from "../experiment/harness.ts";

const MARKUP = '"></title><img src=x onerror=alert(1)>';

async function written(settings: Settings = {}) {
  const workers = [solver("=cmd()", (n) => n > 3), solver(MARKUP, (n) => n < 8)];
  const { evaluate } = await laboratory({ workers, planner: { plan: () => lists([0, "Answer."]) } });
  const tasks = numberTasks(10).map((task) => ({ ...task, id: `@${task.id}`, domain: MARKUP, answer: "-5" }));
  return evaluate({ tasks, pools: 2, poolSizes: [2], seed: 7, ...settings });
}

test("the page holds every chart, loads nothing, and shows names as text", async () => {
  const { document } = parseHTML((await written({ depths: [0, 1], rounds: [1, 2] })).read("report.html"));
  expect(
    [...document.querySelectorAll(".phone svg[aria-label]")].map((svg) => svg.getAttribute("aria-label")),
  ).toEqual([
    "Accuracy against cost",
    "Accuracy against depth",
    "Accuracy against rounds",
    "Accuracy against calls, by depth",
    "Accuracy against dollars, by depth",
    "Gain per pool",
    "Worker use",
    "Steps per domain",
  ]);
  expect(document.querySelectorAll("script, img, link, [src], [href], [onerror]")).toHaveLength(0);
  expect(document.querySelector("svg[aria-label='Steps per domain']")?.textContent).toContain(MARKUP);
  expect(document.documentElement.outerHTML).not.toContain("NaN");
});

test("each chart is also a file, and a later report removes only the files that it would have written", async () => {
  const { evaluate } = await laboratory({ workers: [solver("a", (n) => n > 3), solver("b", (n) => n < 8)] });
  const out = scratch();
  const plots = (name = "") => join(out, "plots", name);
  await evaluate({ methods: ["vote"], pools: 1, poolSizes: [1, 2], seed: 1, out });
  expect(readdirSync(plots()).sort()).toEqual([
    "accuracy-against-cost.svg",
    "gain-against-pool-size.svg",
    "gain-per-pool.svg",
    "steps-per-domain.svg",
    "worker-use.svg",
  ]);
  copyFileSync(plots("gain-per-pool.svg"), plots("figure-1.svg"));
  writeFileSync(plots("worker-use.svg"), "<svg/>");
  await evaluate({ methods: ["single"], out });
  expect(readdirSync(plots()).sort()).toEqual([
    "accuracy-against-cost.svg",
    "figure-1.svg",
    "worker-use.svg",
  ]);
});

test("over drawn pools a task has one difficulty, so the counts add up", async () => {
  const workers = [2, 4, 6, 8].map((most, at) => solver("abcd"[at], (n) => n <= most));
  const { evaluate } = await laboratory({ workers });
  const { report } = await evaluate({ methods: ["vote"], pools: 6, poolSizes: [2], seed: 1 });
  const rows = [...report.results, ...(report.summary ?? [])];
  expect(rows).toHaveLength(8);
  for (const { breakdown, callsByDifficulty } of rows) {
    expect(breakdown.difficulty.map(({ name, tasks }) => `${tasks} ${name}`)).toEqual([
      "4 easy",
      "2 medium",
      "4 hard",
    ]);
    expect(callsByDifficulty.map(({ tasks }) => tasks)).toEqual([4, 2, 4]);
  }
});

test("no cell of a table is a formula, and numbers stay numbers", async () => {
  const { csv, report } = await written();
  expect(csv("results.csv").map((row) => Number(row.usd))).toEqual(report.results.map(({ usd }) => usd));
  expect(csv("runs.csv").find(({ worker }) => worker?.includes("cmd"))).toMatchObject({
    id: "'@t1",
    worker: "'=cmd()",
    domain: MARKUP,
    gold: "-5",
  });
});

test("the manifest names the seed, the pools and the hashes", async () => {
  const { read, report } = await written();
  const hash = expect.stringMatching(/^[\da-f]{64}$/);
  expect(JSON.parse(read("manifest.json"))).toMatchObject({
    version: 1,
    seed: 7,
    tasks: { name: "tasks.jsonl", count: 10, sha256: hash, tasksSha256: hash },
    models: [{ name: "=cmd()", sha256: hash }, { name: MARKUP }],
    pools: report.results.filter(({ method }) => method === "vote").map(({ pool }) => pool),
    conditions: { prompts: { planner: hash, worker: hash } },
  });
  expect(JSON.parse(read("results.json"))).toEqual(report);
});

test("in LaTeX, no text starts a command, a comment, a formula or a cell", () => {
  expect(latexRow(["[a]", "\\input{x}", "5% of $1 & #2_b^^41~", "a--b\n\nc"])).toBe(
    "{}[a] & \\textbackslash{}input\\{x\\} & 5\\% of \\$1 \\& \\#2\\_b\\textasciicircum{}\\textasciicircum{}41\\textasciitilde{} & a-{}-b c \\\\\n",
  );
  fc.assert(
    fc.property(fc.string({ unit: "binary-ascii" }), (text) => {
      expect(latexText(text).replace(/\\text[a-z]+\{\}|\\[#$%&_{}]|-\{\}/g, "")).not.toMatch(
        /[\\{}$&#^_~%\n]/,
      );
    }),
  );
});

test("in LaTeX, a character that pdfLaTeX lacks has a substitute, and stays for the engines that have it", () => {
  expect(latexText("e\u0301 2π≈6 «数😀")).toBe(
    String.raw`é 2\unicodetext{π≈}{\ensuremath{\pi}\ensuremath{\approx}}6 \unicodetext{«数😀}{[U+00AB][U+6570][U+1F600]}`,
  );
});

test("in LaTeX, a table too large for a page is split, and loses no cell", () => {
  const cells = Array.from({ length: 58 }, (_, row) =>
    Array.from({ length: 12 }, (_, column) => `row ${row} column ${column}.`),
  );
  const parts = latexTables([{ title: "By domain", cells }])
    .split("\\begin{table}")
    .slice(1);
  expect(parts.map((part) => part.includes("(continued)"))).toEqual([false, true, true, true]);
  for (const cell of cells.slice(1).flatMap((row) => row.slice(1)))
    expect(parts.filter((part) => part.includes(cell))).toHaveLength(1);
  for (const part of parts) expect(part).toContain("{}row 0 column 0. & ");
});
