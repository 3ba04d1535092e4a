// The report's tables as text, for the terminal, the page and LaTeX alike.
import { VERDICTS } from "../../domain/patch-evidence.ts";
import { countOf } from "../../text/format.ts";
import { choosesWorkers, isPlanned } from "../experiment/design.ts";
import { DIFFICULTIES, type Figures, type Headline } from "./figures.ts";
import {
  type AverageRow,
  headlineRows,
  type Report,
  type Row,
  type RowLabel,
  withShortLabels,
} from "./rows.ts";
import { gainText, nameOf, percent } from "./wording.ts";

export interface Table {
  title: string;
  /** The header comes first. */
  cells: string[][];
}

/** A column whose every cell is undefined is left out. */
type Columns<Each> = [header: string, cell: (row: Each) => string | undefined][];

/** No table, or one. */
function tableOf<Each>(title: string, rows: readonly Each[], columns: Columns<Each>): Table[] {
  const used = columns.filter(([, cell]) => rows.some((row) => cell(row) !== undefined));
  const body = rows.map((row) => used.map(([, cell]) => cell(row) ?? ""));
  return rows.length > 0 ? [{ title, cells: [used.map(([header]) => header), ...body] }] : [];
}

function headlineColumns({ against = "best" }: Report): Columns<Headline> {
  return [
    ["95% interval", (row) => row.interval?.map((bound) => (bound * 100).toFixed(1)).join(" to ") ?? ""],
    [`points over ${against}`, (row) => (row.gain ? gainText(row.gain) : "")],
    ["calls", (row) => row.calls.toFixed(2)],
    ["tokens", (row) => (row.inputTokens + row.outputTokens).toFixed(0)],
    ["$ per 1,000", dollarsText],
    ["seconds", (row) => row.seconds?.toFixed(2)],
  ];
}

function dollarsText({ usd, isUnpriced }: Headline): string {
  const figure = (usd * 1000).toFixed(3);
  return !isUnpriced ? figure : usd > 0 ? `about ${figure}` : "unknown";
}

function accuracyText({ accuracy }: Pick<Headline, "accuracy">): string {
  return accuracy === null ? "none" : percent(accuracy);
}

/** Each method's accuracy on each benchmark, then its average with the gain and the cost. */
export function acrossBenchmarks(report: Report): Table[] {
  const { average = [], benchmarks = [] } = report;
  const rows = withShortLabels(average);
  const name = (row: AverageRow): string => nameOf(row, report.summary ? "pool" : "benchmark");
  return [
    ...tableOf<AverageRow>("Across benchmarks", rows, [
      ["method", name],
      ...benchmarks.map((benchmark, at): Columns<AverageRow>[number] => [
        benchmark,
        (row) => percent(row.accuracies[at] ?? 0),
      ]),
      ["average", accuracyText],
    ]),
    ...tableOf<AverageRow>("Average of the benchmarks", rows, [
      ["method", name],
      ["accuracy", accuracyText],
      ...headlineColumns(report),
    ]),
  ];
}

/** The results on one benchmark, then what each planned method did. */
export function mainTables(report: Report, benchmark?: string): Table[] {
  const rows = headlineRows(report, benchmark);
  const counted =
    (part: "unanswered" | "outOfTokens") =>
    (row: Row): string | undefined =>
      rows.some((each) => each[part] > 0) ? String(row[part]) : undefined;
  const reached = ({ mean, max }: Figures["depthReached"]): string => `${mean.toFixed(2)} (max ${max})`;
  const callsAt = (row: Row, wanted: string): string =>
    row.callsByDifficulty.find(({ difficulty }) => difficulty === wanted)?.calls.toFixed(1) ?? "-";
  return [
    ...tableOf<Row>(titled("Results", benchmark), rows, [
      ["method", (row) => nameOf(row)],
      ["tasks", (row) => String(row.tasks)],
      ["accuracy", accuracyText],
      ...headlineColumns(report),
      ["no answer", counted("unanswered")],
      ["out of tokens", counted("outOfTokens")],
      ["outages", (row) => String(row.outages)],
    ]),
    ...tableOf(
      titled("What the planners did", benchmark),
      rows.filter(({ method, runs }) => isPlanned(method) && runs > 0),
      [
        ["method", (row) => nameOf(row)],
        ["depth reached", (row) => reached(row.depthReached)],
        ["rounds reached", (row) => reached(row.roundsReached)],
        ["cut by budget", (row) => percent(row.cutByBudget)],
        ["malformed", (row) => percent(row.malformedPlans)],
        [
          "calls if most, some, few workers are right",
          (row) => DIFFICULTIES.map((each) => callsAt(row, each)).join(", "),
        ],
      ],
    ),
    ...evidenceTable(rows, benchmark),
  ];
}

function evidenceTable(rows: readonly Row[], benchmark: string | undefined): Table[] {
  const patching = rows.flatMap(({ evidence, ...row }) =>
    evidence ? [{ name: nameOf(row), evidence }] : [],
  );
  const all = { name: "all", evidence: patching.flatMap(({ evidence }) => evidence) };
  const lines = patching.length > 1 ? [...patching, all] : patching;
  return tableOf(titled("Patches that the hidden tests passed, by evidence verdict", benchmark), lines, [
    ["right, by verdict", ({ name }) => name],
    ...VERDICTS.map((verdict): Columns<typeof all>[number] => [
      verdict,
      ({ evidence }) => {
        const counts = evidence.filter((each) => each.verdict === verdict);
        const total = (part: "runs" | "correct"): number => counts.reduce((sum, each) => sum + each[part], 0);
        const [correct, runs] = [total("correct"), total("runs")];
        return runs > 0 ? `${correct} of ${runs} (${percent(correct / runs)})` : undefined;
      },
    ]),
  ]);
}

/** Accuracy by domain and by difficulty and, for drawn pools, the gain by size and who was used. */
export function breakdownTables(report: Report, benchmark?: string): Table[] {
  const rows = withShortLabels(headlineRows(report, benchmark).filter(({ runs }) => runs > 0));
  const by = (part: "domain" | "difficulty"): Table[] => {
    const slices = rows.map((row) => new Map(row.breakdown[part].map((slice) => [slice.name, slice])));
    const names = [...new Set(slices.flatMap((ofRow) => [...ofRow.keys()]))];
    return tableOf<string>(titled(`Accuracy by ${part}`, benchmark), names.length > 1 ? names : [], [
      [part, (name) => name],
      ["tasks", (name) => String(Math.max(...slices.map((ofRow) => ofRow.get(name)?.tasks ?? 0)))],
      ...rows.map((row, at): Columns<string>[number] => [
        nameOf(row),
        (name) => accuracyText(slices[at]?.get(name) ?? { accuracy: null }),
      ]),
    ]).map(narrowest);
  };
  return [
    ...by("domain"),
    ...by("difficulty"),
    ...(report.summary ? poolTables(report, rows, benchmark) : []),
  ];
}

/** The table, or the same with its rows as columns if that needs a shorter header. */
function narrowest({ title, cells }: Table): Table {
  const [header = []] = cells;
  const isWide = header.join().length > cells.map(([name]) => name).join().length;
  return { title, cells: isWide ? header.map((_, at) => cells.map((row) => row[at] ?? "")) : cells };
}

function poolTables(
  { against = "each pool's best" }: Report,
  rows: readonly Row[],
  benchmark?: string,
): Table[] {
  const unsized = (row: RowLabel): string => nameOf({ ...row, poolSize: undefined });
  const sizes = [...new Set(rows.flatMap(({ poolSize }) => poolSize ?? []))];
  const gaining = rows.filter(({ gain, poolSize }) => gain && poolSize);
  const choosing = rows.filter(({ method }) => choosesWorkers(method));
  const workers = [...new Set(choosing.flatMap((row) => row.workers.map(({ worker }) => worker)))].sort();
  return [
    ...tableOf<string>(
      titled(`Points over ${against}, by pool size`, benchmark),
      [...new Set(gaining.map(unsized))],
      [
        ["method", (name) => name],
        ...sizes.map((size): Columns<string>[number] => [
          countOf(size, "model"),
          (name) => {
            const gain = gaining.find((row) => row.poolSize === size && unsized(row) === name)?.gain;
            return gain && gainText(gain);
          },
        ]),
      ],
    ),
    ...tableOf<Row>(titled("Share of runs that used a worker, when the pool had it", benchmark), choosing, [
      ["method", (row) => nameOf(row)],
      ...workers.map((name): Columns<Row>[number] => [
        name,
        (row) => {
          const use = row.workers.find(({ worker }) => worker === name);
          return use && percent(use.used);
        },
      ]),
    ]),
  ];
}

export function titled(title: string, benchmark: string | undefined): string {
  return benchmark === undefined ? title : `${title}: ${benchmark}`;
}

/** The report's benchmarks as `headlineRows` takes them: a lone one has no name. */
export function benchmarksOf({ benchmarks }: Pick<Report, "benchmarks">): (string | undefined)[] {
  return benchmarks ?? [undefined];
}
