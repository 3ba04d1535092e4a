import type { Label } from "../experiment/arms.ts";
import type { Design } from "../experiment/design.ts";
import type { BenchmarkFindings, Findings, PoolFindings } from "../experiment/experiment.ts";
import { singlesIn } from "../experiment/ranking.ts";
import { Tally } from "../experiment/tally.ts";
import { averageOf, type Comparison, difficultyOf, figuresOf } from "./figures.ts";
import { groupBy } from "./group-by.ts";
import { notesOn } from "./notes.ts";
import { type AverageRow, type Report, type Row, type RowLabel, withShortLabels } from "./rows.ts";
import { nameOf } from "./wording.ts";

interface Entry extends Comparison {
  label: RowLabel;
}

export function buildReport(design: Design, findings: Findings): Report {
  const { methods, against } = design;
  const isSeveral = design.benchmarks.length > 1;
  const parts = findings.benchmarks.map((found) => rowsOf(design, found, isSeveral ? found.name : undefined));
  const rows = parts.flatMap((part) => part.rows);
  const summary = design.seed === undefined ? undefined : parts.flatMap((part) => part.summary);
  const results = rows.filter(({ method }) => methods.includes(method));
  const rivals = methods.includes("single")
    ? undefined
    : rows.filter((row) => row.best || (row.method === "single" && row.worker === against));
  const named = withShortLabels(summary ?? rows).find((row) => isRival(row, against));
  const report = {
    version: 1 as const,
    benchmarks: isSeveral ? design.benchmarks.map(({ name }) => name) : undefined,
    results,
    rivals,
    summary,
    average: isSeveral ? averages(summary ?? [...results, ...(rivals ?? [])], design) : undefined,
    against:
      against &&
      (named && named.method !== "single" ? nameOf({ ...methodOf(named), poolSize: undefined }) : against),
    rankedOn: findings.benchmarks[0]?.rankedOn ?? "test",
    complete: findings.stoppedBy === undefined,
  };
  return { ...report, notes: notesOn(report, design, findings) };
}

function rowsOf(
  design: Design,
  found: BenchmarkFindings,
  benchmark: string | undefined,
): { rows: Row[]; summary: Row[] } {
  const isDrawn = design.seed !== undefined;
  // Measured pool by pool, a task would be easy in one and hard in another, and be counted twice.
  const singles = [...singlesIn(found.pools.flatMap(({ measured }) => measured)).values()];
  const difficulties = found.tasks.map((_, task) => difficultyOf(singles, task));
  const rowOf = (label: RowLabel, entries: readonly Entry[]): Row => ({
    benchmark,
    ...label,
    ...figuresOf(entries, found.tasks, difficulties, design),
  });
  const pools = found.pools.map((pool) => entriesOf(pool, found, design));
  const rows = pools.flatMap((entries, index) =>
    entries.map((entry) => ({
      ...rowOf(entry.label, [entry]),
      ...(isDrawn && { pool: entry.models, poolNumber: index + 1 }),
    })),
  );
  // Of the single workers, only each pool's best is kept.
  const compared = isDrawn ? pools.flat().filter(({ label }) => label.method !== "single" || label.best) : [];
  const groups = grouped(compared, ({ label }) => ({ ...methodOf(label), best: label.best }));
  return { rows, summary: groups.map(([label, entries]) => rowOf(label, entries)) };
}

/** In the order in which the methods were asked for. Single workers come last if they were not. */
function entriesOf(
  { measured, best, models }: PoolFindings,
  { tasks }: BenchmarkFindings,
  design: Design,
): Entry[] {
  const { methods, against, seed } = design;
  const byName = singlesIn(measured);
  const singles = [...byName.values()];
  const labelled = measured.map(({ arm, tally }) => ({ label: arm.label, tally }));
  if (methods.includes("oracle"))
    labelled.push({ label: { method: "oracle" }, tally: Tally.ceiling(tasks, singles) });
  const rival =
    against === undefined ? byName.get(best) : labelled.find(({ label }) => isRival(label, against))?.tally;
  const order = [...methods, "single"];
  return labelled
    .filter(({ tally }) => tally.totals.runs + tally.outages > 0)
    .sort((a, b) => order.indexOf(a.label.method) - order.indexOf(b.label.method))
    .map(({ label, tally }) => ({
      label: {
        ...label,
        ...(seed !== undefined && { poolSize: models.length }),
        ...(tally === byName.get(best) && { best: true as const }),
      },
      tally,
      rival,
      models,
    }));
}

/** Of a method that is swept, the first row that is. */
function isRival({ method, worker }: Label, against: string | undefined): boolean {
  return (method === "single" ? worker : method) === against;
}

/** The label without what differs from one pool or benchmark to the next. */
function methodOf({
  method,
  planner,
  without,
  depth,
  rounds,
  reflections,
  layers,
  poolSize,
}: RowLabel): RowLabel {
  return { method, planner, without, depth, rounds, reflections, layers, poolSize };
}

/** Each single worker is averaged under its name, and so is the best of each benchmark, whoever that was. */
function averages(rows: readonly Row[], { benchmarks, methods, against }: Design): AverageRow[] {
  const graded = rows.filter(({ accuracy }) => accuracy !== null);
  const bests = graded.filter(({ best }) => best);
  const isOneBest = new Set(bests.map(({ worker }) => worker)).size === 1;
  const isListed = ({ method, worker, best }: Row): boolean =>
    method !== "single" || methods.includes("single") || worker === against || (isOneBest && best === true);
  const groups = [
    ...grouped(graded.filter(isListed), (row) => ({
      ...methodOf(row),
      ...(row.method === "single" && { worker: row.worker, best: isOneBest ? row.best : undefined }),
    })),
    ...grouped(isOneBest ? [] : bests, (row): RowLabel => ({ ...methodOf(row), best: true })),
  ];
  return groups
    .filter(([, each]) => each.length === benchmarks.length)
    .map(([label, each]) => ({
      ...label,
      ...averageOf(each),
      accuracies: each.map(({ accuracy }) => accuracy ?? 0),
    }));
}

function grouped<Item>(items: readonly Item[], labelOf: (item: Item) => RowLabel): [RowLabel, Item[]][] {
  const groups = groupBy(items, (item) => JSON.stringify(labelOf(item)));
  return [...groups.values()].map((group) => [labelOf(group[0] as Item), group]);
}
