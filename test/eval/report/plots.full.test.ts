import { expect, test } from "vitest";
import { WIDTHS } from "../../../src/eval/report/plots/chart.ts";
import { chartsOf } from "../../../src/eval/report/plots/charts.ts";
import { newPage } from "../../viewer/browser.ts";
import { overprinted } from "./geometry.ts";
import { SAMPLE_REPORTS } from "./sample-reports.ts";

test.each(Object.entries(SAMPLE_REPORTS))(
  "with %s, no text is on another or cut off as Chromium sets it, at any width",
  async (_, report) => {
    const page = await newPage();
    for (const { title, draw } of chartsOf(report, undefined)) {
      for (const wanted of Object.values(WIDTHS)) {
        await page.setContent(`<body style="margin: 0">${draw(wanted)}`);
        const { width, height } = (await page.locator("svg").boundingBox()) ?? { width: 0, height: 0 };
        const texts = await page.locator("text").evaluateAll((all) =>
          all.map((element) => {
            const { left, right, top, bottom } = element.getBoundingClientRect();
            return { text: element.textContent ?? "", left, right, top, bottom };
          }),
        );
        expect(texts.length).toBeGreaterThan(3);
        expect(overprinted(texts, width, height), `${title}, at ${wanted}`).toEqual([]);
      }
    }
  },
);
