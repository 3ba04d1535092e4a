import { headlineRows, type Report, withShortLabels } from "../rows.ts";
import type { Chart } from "./chart.ts";
import { costChart } from "./cost.ts";
import { poolChart, poolSizeChart } from "./pools.ts";
import { spendingCharts, sweepChart } from "./sweep.ts";
import { useCharts } from "./use.ts";

/** The charts of one benchmark, for the page and the files alike. */
export function chartsOf(report: Report, benchmark: string | undefined): Chart[] {
  const graded = withShortLabels(headlineRows(report, benchmark).filter((row) => row.runs > 0));
  const pooled = report.results.filter((row) => row.benchmark === benchmark);
  return [
    costChart(graded),
    sweepChart(graded, "depth"),
    sweepChart(graded, "rounds"),
    ...spendingCharts(graded),
    poolSizeChart(graded, report.against),
    poolChart(pooled, report.against),
    ...useCharts(graded),
  ].filter((chart) => chart !== undefined);
}
