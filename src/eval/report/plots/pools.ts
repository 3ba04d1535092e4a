import { countOf } from "../../../text/format.ts";
import { groupBy } from "../group-by.ts";
import { type Row, withShortLabels } from "../rows.ts";
import { nameOf } from "../wording.ts";
import { type Axis, leftMargin, MARGINS, xAxis, xScale, yAxis, yLabel, yScale } from "./axes.ts";
import { type Chart, chart, type Drawing } from "./chart.ts";
import { levelMark, placedSeries, pointDrawing, seriesMarks, yValues } from "./points.ts";
import { gainOf, type Series, seriesOf, withoutLine } from "./series.ts";
import { ruleMark, type Style, textMark } from "./style.ts";
import { textWidth, wrapped } from "./text.ts";

const Y_LABEL = "gain (points)";
const NO_GAIN: Style = { colour: "currentColor", dash: "1 2" };
const PANEL = { heading: 24, height: 100 };
const OWN_BEST = "each pool's best member";

/** The oracle is no method that one could use, and its gain would flatten the others'. */
function gaining(rows: readonly Row[]): Row[] {
  return rows.filter(({ gain, method }) => gain && method !== "single" && method !== "oracle");
}

/** Without what differs from one pool to the next. */
function methodName(row: Row): string {
  return nameOf({ ...row, worker: undefined, samples: undefined, poolSize: undefined });
}

/** `summary` has each method's mean over the pools of each size. */
export function poolSizeChart(summary: readonly Row[], against = OWN_BEST): Chart | undefined {
  const rows = withShortLabels(gaining(summary)).toSorted((a, b) => (a.poolSize ?? 0) - (b.poolSize ?? 0));
  if (new Set(rows.map(({ poolSize }) => poolSize)).size < 2) return undefined;
  const series = seriesOf(rows, methodName, (row) => ({ ...gainOf(row), x: row.poolSize ?? 0 }));
  const levels = [{ name: against, style: NO_GAIN, y: 0 }];
  return chart(
    "Gain against pool size",
    `Points over ${against}, as a mean over the pools of each size. The bars are 95% intervals.`,
    (width) =>
      pointDrawing(
        { x: { label: "models in the pool", kind: "steps" }, yLabel: Y_LABEL, series, levels },
        width,
      ),
  );
}

export function poolChart(results: readonly Row[], against = OWN_BEST): Chart | undefined {
  const drawn = gaining(results).filter(({ poolNumber }) => poolNumber !== undefined);
  if (drawn.length === 0) return undefined;
  const series = seriesOf(withShortLabels(drawn), methodName, (row) => ({
    ...gainOf(row),
    x: row.poolNumber ?? 0,
    title: row.pool?.join(", "),
  })).map(withoutLine);
  const sizes = [...groupBy(drawn, ({ poolSize = 0 }) => countOf(poolSize, "model"))].map(([size, rows]) => {
    const pools = rows.map(({ poolNumber = 0 }) => poolNumber);
    return { size, first: Math.min(...pools), last: Math.max(...pools) };
  });
  const spans = sizes.map(({ size, first, last }) =>
    first === last ? `pool ${first} has ${size}` : `pools ${first} to ${last} have ${size}`,
  );
  return chart("Gain per pool", `Points over ${against}, with 95% intervals: ${spans.join(", ")}.`, (width) =>
    panelsOf(series, sizes, against, width),
  );
}

/** A panel for each series, all on the same scales, with the pools of each size set apart. */
function panelsOf(
  series: readonly Series[],
  sizes: readonly { size: string; first: number; last: number }[],
  against: string,
  width: number,
): Drawing {
  const values = [0, ...yValues(series)];
  const step = PANEL.heading + PANEL.height;
  const left = leftMargin(yScale(values, { left: 0, right: 0, top: 0, bottom: PANEL.height }));
  const whole = {
    left,
    right: width - MARGINS.right,
    top: PANEL.heading,
    bottom: PANEL.heading + series.length * step,
  };
  const axis: Axis = { label: "pool", kind: "steps" };
  const x = xScale(
    axis,
    series.flatMap(({ points }) => points.map((point) => point.x)),
    whole,
  );
  const panels = series.map((each, at) => {
    const top = whole.top + at * step + PANEL.heading;
    const frame = { ...whole, top, bottom: top + PANEL.height };
    const y = yScale(values, frame);
    const heading = { x: left, y: top - 9, lines: wrapped(each.name, (whole.right - left) / 1.15, 1) };
    const dividers = sizes.slice(1).map(({ first }) => x.at(first - 0.5));
    return [
      yAxis(y, frame),
      textMark([heading], { textAnchor: "start", fontWeight: "bold" }),
      ruleMark(
        dividers.map((across) => [
          { x: across, y: top },
          { x: across, y: frame.bottom },
        ]),
        { strokeOpacity: 0.3 },
      ),
      levelMark(y.at(0), NO_GAIN, frame),
      seriesMarks([placedSeries(each, x, y)]),
    ];
  });
  const headings = sizes.map(({ size, first, last }) => {
    const room = x.at(last + 0.5) - x.at(first - 0.5) - 4;
    const text = [size, size.replace(/ .*/, "")].find((each) => textWidth(each) <= room) ?? "";
    return { x: x.at((first + last) / 2), y: 12, lines: [text] };
  });
  return {
    height: whole.bottom + MARGINS.bottom,
    marks: [textMark(headings), panels, yLabel(Y_LABEL, whole), xAxis(axis, x, whole)],
    legend: [...series, { name: against, style: NO_GAIN }],
  };
}
