import { parseHTML, Plot } from "./libraries.ts";
import { type LegendEntry, legendOf } from "./legend.ts";
import { FONT_SIZE } from "./text.ts";

export interface Chart {
  title: string;
  caption: string;
  /** One `svg` element that holds all of it, the legend too. It is wider than `width` only if it cannot be read otherwise. */
  draw: (width: number) => string;
}

/** Its marks are placed in pixels, so that texts can be kept apart. The legend goes below `height`. */
export interface Drawing {
  width?: number;
  height: number;
  marks: Plot.Markish[];
  legend: LegendEntry[];
}

/** A page holds a chart at the first two widths, and shows the one that fits. A file has a paper's text width, 6.5 inches. */
export const WIDTHS = { desktop: 1120, phone: 340, paper: 624 };

const AS_GIVEN = { type: "identity" } as const;

export function chart(title: string, caption: string, drawingAt: (width: number) => Drawing): Chart {
  function draw(wanted: number): string {
    const { legend, width = wanted, height, marks } = drawingAt(wanted);
    const below = legendOf(legend, width, height);
    const svg = Plot.plot({
      document: parseHTML("<!doctype html><html></html>").document,
      width,
      height: below.bottom,
      margin: 0,
      axis: null,
      x: AS_GIVEN,
      y: AS_GIVEN,
      color: AS_GIVEN,
      opacity: AS_GIVEN,
      ariaLabel: title,
      marks: [...marks, ...below.marks],
    });
    // Attributes, where Plot has a style sheet, which converters to PDF read badly.
    svg.querySelector("style")?.remove();
    svg.removeAttribute("class");
    svg.setAttribute("role", "img");
    svg.setAttribute("font-family", "Helvetica, Arial, sans-serif");
    svg.setAttribute("font-size", String(FONT_SIZE));
    return svg.outerHTML;
  }
  return { title, caption, draw };
}
