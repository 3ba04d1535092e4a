import type { Plot } from "./libraries.ts";
import { groupBy } from "../group-by.ts";
import { type Axis, leftMargin, MARGINS, type Scale, xAxis, xScale, yAxis, yLabel, yScale } from "./axes.ts";
import type { Drawing } from "./chart.ts";
import type { LegendEntry } from "./legend.ts";
import { type Box, type PlacedLabel, placeLabels } from "./place-labels.ts";
import type { Series } from "./series.ts";
import { dotMark, lineMark, ruleMark, type Segment, type Spot, type Style, textMark } from "./style.ts";
import { plainLine } from "./text.ts";

export interface PointPlot {
  x: Axis;
  yLabel: string;
  series: readonly Series[];
  /** Lines across the plot, to compare with. */
  levels?: readonly (LegendEntry & { y: number })[];
  /** What the labels mean, for the legend. */
  note?: string;
  height?: number;
}

interface PlacedSeries {
  style: Style;
  spots: (Spot & { label?: string; title?: string })[];
  bars: Segment[];
}

/** Points with their intervals and labels, joined where their series has a dash. */
export function pointDrawing(plot: PointPlot, width: number): Drawing & { labels: PlacedLabel[] } {
  const { series, levels = [], note, height = 340 } = plot;
  const box = { left: 0, right: width - MARGINS.right, top: MARGINS.top, bottom: height - MARGINS.bottom };
  const y = yScale([...yValues(series), ...levels.map((level) => level.y)], box);
  const frame = { ...box, left: leftMargin(y) };
  const xs = series.flatMap(({ points }) => points.map((point) => point.x));
  const x = xScale(plot.x, xs, frame);
  // Side by side, so that the intervals of several series do not hide each other.
  const shift =
    plot.x.kind === "steps" ? Math.min(10, smallestGap(xs.map(x.at), 200) / 2.5 / series.length) : 0;
  const placed = series.map((each, at) => placedSeries(each, x, y, (at - (series.length - 1) / 2) * shift));
  const labels = labelsOf(placed, frame);
  return {
    height,
    labels,
    legend: [...series, ...levels, ...(note ? [{ name: note, style: { colour: "none" } }] : [])],
    marks: [
      yAxis(y, frame),
      yLabel(plot.yLabel, frame),
      xAxis(plot.x, x, frame),
      levels.map((level) => levelMark(y.at(level.y), level.style, frame)),
      seriesMarks(placed.map((each) => ({ ...each, bars: each.bars.flatMap((bar) => around(bar, labels)) }))),
      ruleMark(
        labels.flatMap(({ leader }) => (leader ? [leader] : [])),
        { strokeOpacity: 0.5, strokeWidth: 0.7 },
      ),
      labelMarks(labels),
    ],
  };
}

export function yValues(series: readonly Series[]): number[] {
  return series.flatMap(({ points }) => points.flatMap(({ y, interval = [] }) => [y, ...interval]));
}

export function placedSeries({ style, points }: Series, x: Scale, y: Scale, shift = 0): PlacedSeries {
  const spot = (across: number, up: number): Spot => ({ x: x.at(across) + shift, y: y.at(up) });
  return {
    style,
    spots: points.map(({ label, title, ...point }) => ({
      ...spot(point.x, point.y),
      label: label && plainLine(label),
      title: title && plainLine(title),
    })),
    bars: points.flatMap(({ x: across, interval: [low, high] = [] }): Segment[] =>
      low === undefined || high === undefined ? [] : [[spot(across, low), spot(across, high)]],
    ),
  };
}

export function seriesMarks(placed: readonly PlacedSeries[]): Plot.Markish {
  return [
    placed.map(({ bars, style }) => ruleMark(bars, { stroke: style.colour, strokeOpacity: 0.45 })),
    placed.map(({ spots, style }) => lineMark(spots, style)),
    placed.map(({ spots, style }) => dotMark(spots, style)),
  ];
}

export function levelMark(y: number, style: Style, { left, right }: Box): Plot.Markish {
  return lineMark(
    [left, right].map((x) => ({ x, y })),
    style,
  );
}

/** The parts of an upright bar that no label lies on. */
function around([from, to]: Segment, labels: readonly PlacedLabel[]): Segment[] {
  const { x } = from;
  const boxes = labels.map(({ box }) => box).filter(({ left, right }) => left <= x && x <= right);
  let spans = [{ top: Math.min(from.y, to.y), bottom: Math.max(from.y, to.y) }];
  for (const box of boxes) {
    spans = spans
      .flatMap(({ top, bottom }) => [
        { top, bottom: Math.min(bottom, box.top) },
        { top: Math.max(top, box.bottom), bottom },
      ])
      .filter(({ top, bottom }) => top < bottom);
  }
  return spans.map(({ top, bottom }) => [
    { x, y: top },
    { x, y: bottom },
  ]);
}

function smallestGap(values: readonly number[], most: number): number {
  const sorted = [...new Set(values)].sort((a, b) => a - b);
  return Math.min(most, ...sorted.slice(1).map((value, before) => value - (sorted[before] ?? 0)));
}

function labelsOf(placed: readonly PlacedSeries[], frame: Box): PlacedLabel[] {
  const dots = placed.flatMap(({ spots }) => spots);
  const joins = placed.flatMap(({ spots, style }) =>
    style.dash === undefined
      ? []
      : spots.slice(1).map((spot, before): Segment => [spots[before] ?? spot, spot]),
  );
  // Where more depth changes nothing, points coincide, and their numbers share a label.
  const groups = groupBy(
    dots.filter(({ label }) => label),
    ({ x, y, label = "" }) => `${Math.round(x)} ${Math.round(y)} ${/^\d+$/.test(label) ? "" : label}`,
  );
  const wanted = [...groups.values()].map((group) => {
    const { x, y } = group[0] as Spot;
    return { x, y, text: listed([...new Set(group.map(({ label = "" }) => label))]) };
  });
  return placeLabels(wanted, { frame, dots, lines: [...joins, ...placed.flatMap(({ bars }) => bars)] });
}

/** "1, 3–6" for 1, 3, 4, 5 and 6. */
function listed(labels: readonly string[]): string {
  if (labels.length === 1) return labels[0] ?? "";
  const runs: number[][] = [];
  for (const number of labels.map(Number).sort((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run?.at(-1) === number - 1) run.push(number);
    else runs.push([number]);
  }
  return runs.map((run) => (run.length > 2 ? `${run[0]}–${run.at(-1)}` : run.join(", "))).join(", ");
}

/** A narrower font leaves part of the box empty, so the text keeps to the side of its point. */
function labelMarks(labels: readonly PlacedLabel[]): Plot.Markish {
  const texts = labels.map(({ text, box: { left, right, top, bottom }, point }) => {
    const anchor = point.x <= left ? "start" : point.x >= right ? "end" : "middle";
    const x = { start: left + 1, end: right - 1, middle: (left + right) / 2 }[anchor];
    return { x, y: (top + bottom) / 2, lines: [text], anchor };
  });
  return (["start", "middle", "end"] as const).map((textAnchor) =>
    textMark(
      texts.filter(({ anchor }) => anchor === textAnchor),
      { textAnchor },
    ),
  );
}
