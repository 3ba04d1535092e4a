import { parseXml } from "@rgrove/parse-xml";
import fc from "fast-check";
import { parseHTML } from "linkedom";
import { expect, test } from "vitest";
import { METHODS } from "../../../src/eval/experiment/design.ts";
import { plotFiles } from "../../../src/eval/report/plot-files.ts";
import { WIDTHS } from "../../../src/eval/report/plots/chart.ts";
import { chartsOf } from "../../../src/eval/report/plots/charts.ts";
import { placeLabels } from "../../../src/eval/report/plots/place-labels.ts";
import { METHOD_COLOURS } from "../../../src/eval/report/plots/style.ts";
import { textWidth } from "../../../src/eval/report/plots/text.ts";
import { overprinted, type TextBox } from "./geometry.ts";
import { reportOf, rowOf, SAMPLE_REPORTS } from "./sample-reports.ts";

function svgOf(markup: string) {
  const svg = parseHTML(markup).document.querySelector("svg");
  if (!svg) throw new Error("There is no picture.");
  return svg;
}

type Svg = ReturnType<typeof svgOf>;

const drawn = (name: keyof typeof SAMPLE_REPORTS, width: number) =>
  chartsOf(SAMPLE_REPORTS[name], undefined).map(({ draw }) => svgOf(draw(width)));
const legendOf = (svg: Svg) => [...svg.querySelectorAll("[aria-description=legend]")];
const placeOf = (element: Pick<Svg, "getAttribute">) =>
  (element.getAttribute("transform")?.match(/-?[\d.]+/g) ?? []).map(Number);

function textsOf(svg: Svg): TextBox[] {
  return [...svg.querySelectorAll("text")].map((element) => {
    const [x, y, angle] = placeOf(element);
    const text = element.textContent ?? "";
    const anchor = element.closest("[text-anchor]")?.getAttribute("text-anchor");
    const length = textWidth(text);
    const before = anchor === "start" ? 0 : anchor === "end" ? length : length / 2;
    return angle
      ? { text, left: x - 7, right: x + 7, top: y + before - length, bottom: y + before }
      : { text, left: x - before, right: x - before + length, top: y - 7, bottom: y + 7 };
  });
}

test.each(Object.keys(SAMPLE_REPORTS) as (keyof typeof SAMPLE_REPORTS)[])(
  "with %s, every chart has a legend, and no text is on another or cut off",
  (name) => {
    for (const svg of drawn(name, WIDTHS.paper)) {
      expect(legendOf(svg)).not.toEqual([]);
      expect(svg.outerHTML).not.toMatch(/NaN|undefined|Infinity/);
      expect(
        overprinted(textsOf(svg), Number(svg.getAttribute("width")), Number(svg.getAttribute("height"))),
      ).toEqual([]);
    }
  },
);

test("a method has its own colour in every chart and legend, and no other colour is used", () => {
  expect(new Set(Object.values(METHOD_COLOURS)).size).toBe(METHODS.length);
  const { conductor, cascade, single } = METHOD_COLOURS;
  const colourFor = (name: string) =>
    name.startsWith("conductor") ? conductor : name.startsWith("cascade") ? cascade : single;
  const colourIn = (markup = "") => /#[\da-f]{6}/.exec(markup)?.[0];
  const charts = drawn("a sweep", WIDTHS.desktop);
  expect(charts).toHaveLength(6);
  for (const svg of charts) {
    for (const colour of svg.outerHTML.match(/#[\da-f]{6}/g) ?? [])
      expect([conductor, cascade, single]).toContain(colour);
    for (const entry of legendOf(svg).filter(({ textContent }) => !textContent?.startsWith("numbers")))
      expect(colourIn(entry.previousElementSibling?.outerHTML)).toBe(colourFor(entry.textContent ?? ""));
    const titles = svg.getAttribute("aria-label") === "Steps per domain" ? [] : svg.querySelectorAll("title");
    for (const title of titles)
      expect(title.closest("[fill]")?.getAttribute("fill")).toBe(colourFor(title.textContent ?? ""));
  }
});

test.each(["one cluster", "every method"] as const)(
  "with %s, each point has a number that the legend explains",
  (name) => {
    const [cost] = drawn(name, WIDTHS.paper);
    const { length } = SAMPLE_REPORTS[name].results;
    const axisEnd = textsOf(cost).findIndex(({ text }) => text === "dollars per 1,000 tasks");
    const numbers = textsOf(cost)
      .slice(axisEnd + 1)
      .filter(({ top }) => top < 370)
      .flatMap(({ text }) => text.split(", "))
      .flatMap((span) => {
        const [first, last = first] = span.split("–").map(Number);
        return Array.from({ length: last - first + 1 }, (_, at) => first + at);
      });
    expect(numbers.sort((a, b) => a - b)).toEqual(Array.from({ length }, (_, at) => at + 1));
    expect(legendOf(cost)).toHaveLength(length);
  },
);

test("gain against pool size puts each mean gain at its size", () => {
  const summary = [8, 2, 4].map((poolSize) => rowOf({ method: "vote", poolSize }, poolSize / 10));
  const svg = svgOf(plotFiles(reportOf([], summary)).get("gain-against-pool-size.svg") ?? "");
  const ticks = (text: string) => textsOf(svg).filter((each) => each.text === text);
  const dots = [...svg.querySelectorAll("path > title")].map((title) =>
    placeOf(title.parentElement ?? title),
  );
  const [[zero], [ten]] = [ticks("0"), ticks("10")];
  for (const [at, size] of [2, 4, 8].entries()) {
    const { left, right } = ticks(String(size)).at(-1) as TextBox;
    expect(dots[at][0]).toBeCloseTo((left + right) / 2, 1);
    expect(dots[at][1]).toBeCloseTo(zero.top + 7 + ((ten.top - zero.top) * size) / 10, 1);
  }
});

test("a file is XML that stands alone, whatever the names, and each benchmark has its own", () => {
  const benchmarks = ["../数学", "../物理"];
  const worker = "]]></svg><script>&\u0007\ud800\u00a0$&";
  const rows = benchmarks.flatMap((benchmark) => [
    rowOf({ benchmark, method: "single", worker }, 0),
    rowOf({ benchmark, method: "conductor", planner: worker }, 0.5, [worker]),
    rowOf({ benchmark, method: "conductor", planner: "b" }, 0.4, [worker]),
  ]);
  const files = plotFiles({ ...reportOf(rows), benchmarks });
  expect(files.size).toBe(6);
  for (const [name, text] of files) {
    expect(name).toMatch(/^[12](?:-[a-z]+)+\.svg$/);
    expect(parseXml(text).root?.attributes).toMatchObject({
      xmlns: "http://www.w3.org/2000/svg",
      width: "624",
    });
    expect(text).not.toMatch(/<script|<style|href=|url\(|var\(/);
  }
});

test("wherever the points lie, their labels stay in the frame, and off the dots and each other", () => {
  const frame = { left: 0, right: 300, top: 0, bottom: 200 };
  const point = fc.record({
    x: fc.nat(300),
    y: fc.integer({ min: 90, max: 110 }),
    text: fc.stringMatching(/^\w{1,12}$/),
  });
  fc.assert(
    fc.property(fc.array(point, { minLength: 1, maxLength: 30 }), (dots) => {
      const labels = placeLabels(dots, { frame, dots, lines: [] }).map(({ text, box }) => ({ text, ...box }));
      expect(labels.length).toBeGreaterThanOrEqual(Math.min(dots.length, 8));
      expect(overprinted(labels, 300, 200)).toEqual([]);
      const covers = ({ left, right, top, bottom }: TextBox) =>
        dots.some(({ x, y }) => x > left - 5 && x < right + 5 && y > top - 5 && y < bottom + 5);
      expect(labels.filter(covers)).toEqual([]);
    }),
    { numRuns: 40 },
  );
});
