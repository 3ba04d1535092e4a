import { countOf } from "../../text/format.ts";
import type { Manifest } from "./manifest.ts";
import { caption, escaped, htmlTable, pageOf } from "./page-shell.ts";
import type { Chart } from "./plots/chart.ts";
import { chartsOf } from "./plots/charts.ts";
import type { Report } from "./rows.ts";
import { acrossBenchmarks, benchmarksOf, breakdownTables, mainTables, type Table, titled } from "./tables.ts";

export function reportPage(report: Report, manifest: Manifest): string {
  const { tasks, models, repeats, seed, pools } = manifest;
  const scope = [
    countOf(tasks.count, "task"),
    countOf(models.length, "model"),
    seed !== undefined && `${countOf(pools.length, "pool")} drawn with seed ${seed}`,
    repeats > 1 && countOf(repeats, "repeat"),
  ];
  const [verdict = "", ...caveats] = report.notes;
  const across = acrossBenchmarks(report).map(section);
  const rest = benchmarksOf(report).flatMap((benchmark) => sectionsOf(report, benchmark));
  const lead = across.length > 0 ? across : rest.splice(0, 1);
  const sections = [
    caption(scope.filter(Boolean).join(" · ")),
    `<p class="verdict">${escaped(verdict)}</p>`,
    ...lead,
    `<ul>${caveats.map((note) => `<li>${escaped(note)}</li>`).join("")}</ul>`,
    ...rest,
    `<details><summary>Manifest</summary><pre>${escaped(JSON.stringify(manifest, undefined, 2))}</pre></details>`,
  ];
  return pageOf(`Evaluation of ${report.benchmarks?.join(", ") ?? tasks.name}`, sections);
}

function sectionsOf(report: Report, benchmark: string | undefined): (string | Chart)[] {
  return [
    ...mainTables(report, benchmark).map(section),
    ...chartsOf(report, benchmark).map((chart) => ({ ...chart, title: titled(chart.title, benchmark) })),
    ...breakdownTables(report, benchmark).map(section),
  ];
}

function section({ title, cells }: Table): string {
  return `<h2>${escaped(title)}</h2>${htmlTable(cells)}`;
}
