import { groupBy } from "../group-by.ts";
import type { Row } from "../rows.ts";
import { nameOf } from "../wording.ts";
import type { LegendEntry } from "./legend.ts";
import { styleOf } from "./style.ts";

export interface Point {
  x: number;
  y: number;
  /** The 95% interval of `y`. */
  interval?: number[];
  /** Written beside the point. */
  label?: string;
  /** Shown when it is pointed at. */
  title?: string;
}

export interface Series extends LegendEntry {
  points: Point[];
}

/** A series for each name that `seriesName` gives, in its method's colour, with its points in the order of the rows. */
export function seriesOf(
  rows: readonly Row[],
  seriesName: (row: Row) => string,
  pointOf: (row: Row) => Point,
): Series[] {
  return [...groupBy(rows, ({ method }) => method).values()].flatMap((ofMethod) =>
    [...groupBy(ofMethod, seriesName)].map(([name, members], variant) => ({
      name,
      style: styleOf((members[0] as Row).method, variant),
      points: members.map((row) => ({ title: nameOf(row), ...pointOf(row) })),
    })),
  );
}

export function withoutLine(series: Series): Series {
  return { ...series, style: { ...series.style, dash: undefined } };
}

export function accuracyOf({ accuracy, interval }: Row): Pick<Point, "y" | "interval"> {
  return { y: (accuracy ?? 0) * 100, interval: interval?.map((bound) => bound * 100) };
}

/** In points. */
export function gainOf({ gain }: Row): Pick<Point, "y" | "interval"> {
  return { y: (gain?.mean ?? 0) * 100, interval: gain?.interval.map((bound) => bound * 100) };
}
