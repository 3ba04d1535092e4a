import { groupBy } from "../group-by.ts";
import type { Row } from "../rows.ts";
import { nameOf } from "../wording.ts";
import type { Axis } from "./axes.ts";
import { type Chart, chart, type Drawing } from "./chart.ts";
import { pointDrawing } from "./points.ts";
import { accuracyOf, seriesOf, withoutLine } from "./series.ts";
import { styleOf } from "./style.ts";
import { plainLine } from "./text.ts";

/** In pixels. A name that is further from its point is hard to match with it. */
const FURTHEST_NAME = 40;
const MOST_NAMED = 24;

export function costChart(rows: readonly Row[]): Chart | undefined {
  if (rows.length === 0) return undefined;
  const isPriced = rows.every((row) => row.usd > 0);
  const x: Axis = isPriced
    ? { label: "dollars per 1,000 tasks", kind: "log" }
    : { label: "calls per task", kind: "amount" };
  const drawing = (width: number, labelOf: (row: Row) => string): ReturnType<typeof pointDrawing> => {
    const series = seriesOf(
      rows,
      ({ method }) => (method === "single" ? "single worker" : method),
      (row) => ({ ...accuracyOf(row), x: isPriced ? row.usd * 1000 : row.calls, label: labelOf(row) }),
    );
    return pointDrawing({ x, yLabel: "accuracy (%)", series: series.map(withoutLine), height: 420 }, width);
  };
  const named = (width: number): Drawing | undefined => {
    const drawn = drawing(width, (row) => nameOf(row));
    const near = new Set(
      drawn.labels.filter(({ distance }) => distance <= FURTHEST_NAME).map(({ text }) => text),
    );
    return rows.every((row) => near.has(plainLine(nameOf(row)))) ? drawn : undefined;
  };
  const listed = [...groupBy(rows, ({ method }) => method).values()].flat();
  const keyOf = (row: Row): string => String(listed.indexOf(row) + 1);
  const numbered = (width: number): Drawing => ({
    ...drawing(width, keyOf),
    legend: listed.map((row) => ({
      name: nameOf(row),
      key: keyOf(row),
      style: { ...styleOf(row.method), dash: undefined },
    })),
  });
  return chart(
    "Accuracy against cost",
    "Up and to the left is better. The bars are 95% intervals.",
    (width) => (rows.length <= MOST_NAMED ? named(width) : undefined) ?? numbered(width),
  );
}
