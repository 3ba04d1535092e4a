import { Plot } from "./libraries.ts";
import { type Method, METHODS } from "../../experiment/design.ts";
import { LINE_HEIGHT } from "./text.ts";

/** Each method has one colour in every chart, and nothing else has a colour. */
export const METHOD_COLOURS: Record<Method, string> = {
  conductor: "#4269d0",
  search: "#0f9bb0",
  aggregate: "#97bbf5",
  cascade: "#c2408f",
  single: "#9498a0",
  vote: "#efb118",
  sample: "#6cc5b0",
  reflect: "#ff8ab7",
  moa: "#a463f2",
  router: "#ff725c",
  routerdc: "#c4432b",
  masrouter: "#9c6b4e",
  smoothie: "#8a9a1b",
  oracle: "#3ca951",
};

const SYMBOLS = ["circle", "square", "diamond", "triangle", "cross", "star", "wye"] as const;
const DASHES = ["none", "6 3", "2 2", "8 3 2 3"];

export interface Style {
  colour: string;
  /** Absent for a line without points. */
  symbol?: (typeof SYMBOLS)[number];
  /** Absent for points without a line. */
  dash?: string;
  /** How much of the colour a cell of a table has, from 0 to 1. */
  shade?: number;
}

/** Shapes tell methods apart in black and white. With dashes, they also tell apart up to 28 variants of one method. */
export function styleOf(method: Method, variant = 0): Style {
  return {
    colour: METHOD_COLOURS[method],
    symbol: SYMBOLS[(METHODS.indexOf(method) + variant) % SYMBOLS.length],
    dash: DASHES[variant % DASHES.length],
  };
}

/** In pixels from the chart's top left corner. */
export interface Spot {
  x: number;
  y: number;
}

export type Segment = [from: Spot, to: Spot];

const AT_SPOT = { x: "x", y: "y" };
const BETWEEN_SPOTS = { x1: "x1", y1: "y1", x2: "x2", y2: "y2" };

export function lineMark(spots: readonly Spot[], { colour, dash }: Style): Plot.Markish {
  if (dash === undefined) return null;
  return Plot.line(spots, {
    ...AT_SPOT,
    stroke: colour,
    strokeDasharray: dash,
    strokeWidth: 1.6,
    strokeLinecap: "butt",
  });
}

export function dotMark(spots: readonly (Spot & { title?: string })[], style: Style): Plot.Markish {
  if (style.symbol === undefined) return null;
  return Plot.dot(spots, { ...AT_SPOT, fill: style.colour, symbol: style.symbol, r: 4, title: "title" });
}

/** Each text's lines are centred on its `y`. */
export function textMark(
  texts: readonly (Spot & { lines: string[] })[],
  options: Plot.TextOptions = {},
): Plot.Markish {
  const lines = texts.flatMap(({ x, y, lines: own }) =>
    own.map((text, at) => ({ x, y: y + (at - (own.length - 1) / 2) * LINE_HEIGHT, text })),
  );
  return lines.length === 0 ? null : Plot.text(lines, { ...AT_SPOT, text: "text", ...options });
}

export function cellMark(
  cells: readonly (Style & Record<"x1" | "x2" | "y1" | "y2", number>)[],
): Plot.Markish {
  return Plot.rect(cells, {
    ...BETWEEN_SPOTS,
    fill: "colour",
    fillOpacity: "shade",
    title: "title",
  });
}

export function ruleMark(segments: readonly Segment[], options: Plot.LinkOptions = {}): Plot.Markish {
  const ends = segments.map(([from, to]) => ({ x1: from.x, y1: from.y, x2: to.x, y2: to.y }));
  return ends.length === 0 ? null : Plot.link(ends, { ...BETWEEN_SPOTS, ...options });
}
