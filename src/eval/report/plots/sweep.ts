import { isPlanned } from "../../experiment/design.ts";
import type { Row } from "../rows.ts";
import { nameOf } from "../wording.ts";
import { type Chart, chart } from "./chart.ts";
import { pointDrawing } from "./points.ts";
import { accuracyOf, type Point, type Series, seriesOf, withoutLine } from "./series.ts";
import { styleOf } from "./style.ts";

type Swept = "depth" | "rounds";

const Y_LABEL = "accuracy (%)";

function isSwept(rows: readonly Row[], limit: Swept): boolean {
  return new Set(rows.filter(({ method }) => isPlanned(method)).map((row) => row[limit])).size > 1;
}

/** A line for each planned method, through the values of the limit. */
function linesOf(rows: readonly Row[], swept: Swept, pointOf: (row: Row) => Point): Series[] {
  const planned = rows.filter(({ method }) => isPlanned(method));
  return seriesOf(
    planned.toSorted((a, b) => (a[swept] ?? 0) - (b[swept] ?? 0)),
    (row) => nameOf({ ...row, [swept]: undefined }),
    pointOf,
  );
}

export function sweepChart(rows: readonly Row[], swept: Swept): Chart | undefined {
  if (!isSwept(rows, swept)) return undefined;
  const series = linesOf(rows, swept, (row) => ({ ...accuracyOf(row), x: row[swept] ?? 0 }));
  const levels = rows
    .filter(({ best }) => best)
    .map((row, at) => ({
      name: nameOf(row),
      style: { ...styleOf("single", at + 1), symbol: undefined },
      y: accuracyOf(row).y,
    }));
  return chart(
    `Accuracy against ${swept}`,
    "The grey line is the best single worker. The bars are 95% intervals.",
    (width) =>
      pointDrawing(
        { x: { label: `${swept} allowed`, kind: "steps" }, yLabel: Y_LABEL, series, levels },
        width,
      ),
  );
}

/** What a sweep buys: a line for each method, through its depths or, with one depth, its numbers of rounds. */
export function spendingCharts(rows: readonly Row[]): Chart[] {
  const swept = (["depth", "rounds"] as const).find((limit) => isSwept(rows, limit));
  if (!swept) return [];
  const against = (amount: string, unit: string, cost: (row: Row) => number): Chart => {
    const pointOf = (row: Row): Point => ({
      ...accuracyOf(row),
      x: cost(row),
      label: row[swept]?.toString(),
    });
    const bests = seriesOf(
      rows.filter(({ best }) => best),
      (row) => nameOf(row),
      pointOf,
    );
    const series = [...linesOf(rows, swept, pointOf), ...bests.map(withoutLine)];
    return chart(
      `Accuracy against ${amount}, by ${swept}`,
      `Each point is marked with the ${swept} allowed. The bars are 95% intervals.`,
      (width) =>
        pointDrawing(
          { x: { label: unit, kind: "amount" }, yLabel: Y_LABEL, series, note: `numbers: ${swept} allowed` },
          width,
        ),
    );
  };
  return [
    against("calls", "calls per task", ({ calls }) => calls),
    ...(rows.some(({ method, usd }) => isPlanned(method) && usd > 0)
      ? [against("dollars", "dollars per 1,000 tasks", ({ usd }) => usd * 1000)]
      : []),
  ];
}
