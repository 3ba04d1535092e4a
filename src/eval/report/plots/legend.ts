import type { Plot } from "./libraries.ts";
import { cellMark, dotMark, lineMark, type Spot, type Style, textMark } from "./style.ts";
import { LINE_HEIGHT, textWidth, wrapped } from "./text.ts";

export interface LegendEntry {
  name: string;
  style: Style;
  /** The number that stands for the name in the plot. */
  key?: string;
}

const MARGIN = 8;
const SWATCH = 26;
const GAP = 14;

/** A legend below `top`: one row if that fits, or else as many columns as do. */
export function legendOf(
  entries: readonly LegendEntry[],
  width: number,
  top: number,
): { marks: Plot.Markish[]; bottom: number } {
  const room = width - 2 * MARGIN;
  const indent = SWATCH + 5 + Math.max(0, ...entries.map(({ key }) => (key ? textWidth(key) + 6 : 0)));
  const items = entries.map((entry) => {
    const lines = wrapped(entry.name, room - indent - GAP);
    return { ...entry, lines, width: indent + Math.max(0, ...lines.map(textWidth)) + GAP };
  });
  const total = items.reduce((sum, item) => sum + item.width, 0);
  const columns =
    total <= room ? items.length : Math.floor(room / Math.max(...items.map((item) => item.width)));
  const perColumn = Math.ceil(items.length / Math.max(1, columns));
  const marks: Plot.Markish[] = [];
  let [x, bottom] = [MARGIN + (total <= room ? (room - total) / 2 : 0), top];
  for (let first = 0; first < items.length; first += perColumn) {
    const column = items.slice(first, first + perColumn);
    let y = top;
    for (const { style, key, lines } of column) {
      const height = Math.max(1, lines.length) * LINE_HEIGHT + 2;
      const middle = y + height / 2;
      marks.push(
        swatch({ x, y: middle }, style),
        key ? textMark([{ x: x + indent - 6, y: middle, lines: [key] }], { textAnchor: "end" }) : null,
        textMark([{ x: x + indent, y: middle, lines }], { textAnchor: "start", ariaDescription: "legend" }),
      );
      y += height;
    }
    x += total <= room ? (column[0]?.width ?? 0) : room / Math.max(1, columns);
    bottom = Math.max(bottom, y);
  }
  return { marks, bottom: bottom + MARGIN };
}

function swatch({ x, y }: Spot, style: Style): Plot.Markish {
  if (style.shade !== undefined) return cellMark([{ x1: x, x2: x + SWATCH, y1: y - 6, y2: y + 6, ...style }]);
  const ends = [x, x + SWATCH].map((end) => ({ x: end, y }));
  return [lineMark(ends, style), dotMark([{ x: x + SWATCH / 2, y }], style)];
}
