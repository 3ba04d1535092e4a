import { choosesWorkers, type Method } from "../../experiment/design.ts";
import type { Row } from "../rows.ts";
import { nameOf } from "../wording.ts";
import { type Chart, chart, type Drawing } from "./chart.ts";
import { cellMark, METHOD_COLOURS, textMark } from "./style.ts";
import { LINE_HEIGHT, plainLine, textWidth, wordsIn, wrapped } from "./text.ts";

const MOST_DOMAINS = 40;
/** Text can still be read on a cell of this shade. */
const DARKEST = 0.7;
/** In pixels. */
const COLUMN = { least: 18, most: 110 };

interface Use {
  label: string;
  method: Method;
  /** Mean steps a task, by worker. */
  steps: Map<string, number>;
}

/** Who did the steps: for each method that chooses its workers, then by domain for the most accurate of them. */
export function useCharts(rows: readonly Row[]): Chart[] {
  const choosing = rows.filter(({ method }) => choosesWorkers(method));
  const shown =
    choosing.length > 0 ? choosing : rows.filter(({ method }) => method === "vote" || method === "moa");
  const [top] = shown.toSorted((a, b) => (b.accuracy ?? 0) - (a.accuracy ?? 0));
  const byMethod = shown.map((row) => ({ label: nameOf(row), method: row.method, steps: stepsOf(row) }));
  const workers = [...new Set(byMethod.flatMap(({ steps }) => [...steps.keys()]))].sort();
  if (!top || workers.length === 0) return [];
  const largest = top.domains.toSorted((a, b) => b.runs - a.runs).slice(0, MOST_DOMAINS);
  const byDomain = largest.map(({ domain, workers: steps }) => ({
    label: domain,
    method: top.method,
    steps: new Map(Object.entries(steps)),
  }));
  const which = largest.length < top.domains.length ? ` in the ${MOST_DOMAINS} largest domains` : "";
  return [
    chart("Worker use", "Mean steps a task, by worker.", (width) => gridOf(byMethod, workers, width)),
    chart("Steps per domain", `Mean steps a task${which}, for ${nameOf(top)}.`, (width) =>
      gridOf(byDomain, workers, width, nameOf(top)),
    ),
  ];
}

function stepsOf({ domains, runs }: Row): Map<string, number> {
  const steps = new Map<string, number>();
  for (const domain of domains) {
    for (const [worker, mean] of Object.entries(domain.workers))
      steps.set(worker, (steps.get(worker) ?? 0) + (mean * domain.runs) / runs);
  }
  return steps;
}

/** A column for each worker, since a colour of its own would be taken for a method's. */
function gridOf(uses: readonly Use[], workers: readonly string[], wanted: number, name?: string): Drawing {
  const longest = Math.max(...uses.map(({ label }) => textWidth(plainLine(label))));
  const left = Math.ceil(Math.min(wanted / 3, longest)) + 14;
  const column = Math.min(COLUMN.most, Math.max(COLUMN.least, (wanted - left - 4) / workers.length));
  const middleOf = (at: number): number => left + (at + 0.5) * column;
  const { header, bottom: top } = headerOf(workers, column, middleOf);
  const labels = uses.map(({ label }) => wrapped(label, left - 14));
  const rowHeight = Math.max(1, ...labels.map(({ length }) => length)) * LINE_HEIGHT + 7;
  const most = Math.max(...uses.flatMap(({ steps }) => [...steps.values()]));
  const cells = uses.flatMap(({ label, method, steps }, row) =>
    workers.flatMap((worker, at) => {
      const count = steps.get(worker);
      if (!count) return [];
      const [x, y] = [middleOf(at), top + (row + 0.5) * rowHeight];
      const text = count.toFixed(2);
      return {
        x,
        y,
        x1: x - column / 2 + 0.5,
        x2: x + column / 2 - 0.5,
        y1: y - rowHeight / 2 + 0.5,
        y2: y + rowHeight / 2 - 0.5,
        colour: METHOD_COLOURS[method],
        shade: 0.04 + ((DARKEST - 0.04) * count) / most,
        title: plainLine(`${label}, ${worker}: ${text}`),
        lines: textWidth(text) + 2 <= column ? [text] : [],
      };
    }),
  );
  const names = labels.map((lines, row) => ({ x: left - 8, y: top + (row + 0.5) * rowHeight, lines }));
  const width = Math.max(wanted, Math.ceil(left + column * workers.length + 4));
  const bottom = top + uses.length * rowHeight;
  const note = wrapped(`mean steps per task (darkest: ${most.toFixed(2)})`, width, 1);
  return {
    width,
    height: bottom + 32,
    marks: [
      header,
      cellMark(cells),
      textMark(cells),
      textMark(names, { textAnchor: "end" }),
      textMark([{ x: width / 2, y: bottom + 16, lines: note }]),
    ],
    legend: [...new Set(uses.map(({ method }) => method))].map((method) => ({
      name: name ?? method,
      style: { colour: METHOD_COLOURS[method], shade: DARKEST },
    })),
  };
}

/** The workers' names: level over wide columns, and upright over narrow ones. */
function headerOf(
  workers: readonly string[],
  column: number,
  middleOf: (at: number) => number,
): { header: Drawing["marks"][number]; bottom: number } {
  const level = workers.map((worker) => wrapped(worker, column - 4, Infinity));
  const tallest = Math.max(...level.map(({ length }) => length));
  if (tallest <= 4 && workers.flatMap(wordsIn).every((word) => textWidth(word) <= column - 4)) {
    const bottom = tallest * LINE_HEIGHT + 8;
    const texts = level.map((lines, at) => ({
      x: middleOf(at),
      y: bottom - 4 - (lines.length * LINE_HEIGHT) / 2,
      lines,
    }));
    return { header: textMark(texts), bottom };
  }
  const upright = workers.map((worker) => wrapped(worker, 220, 1));
  const bottom = Math.ceil(Math.max(...upright.flat().map(textWidth))) + 10;
  const texts = upright.map((lines, at) => ({ x: middleOf(at), y: bottom - 5, lines }));
  return { header: textMark(texts, { rotate: -90, textAnchor: "start" }), bottom };
}
