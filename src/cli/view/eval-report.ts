import type { Spending } from "../../eval/experiment/prepare.ts";
import type { Forecast } from "../../eval/experiment/forecast.ts";
import type { Report } from "../../eval/report/rows.ts";
import { acrossBenchmarks, benchmarksOf, mainTables } from "../../eval/report/tables.ts";
import { countOf, formatUsd } from "../../text/format.ts";
import { printable } from "../../text/printable.ts";
import { table } from "../terminal.ts";

export function forecastLine(forecast: Forecast, capUsd: number | undefined): string {
  const { runs, worstUsd, isJudged, unpriced } = forecast;
  const cost = `At worst they cost ${formatUsd(worstUsd)}${isJudged ? ", and the judge's rulings" : ""}.`;
  const cap = capUsd === undefined ? "--max-job-usd caps that." : `The job stops at ${formatUsd(capUsd)}.`;
  const sentences = [`Up to ${countOf(runs, "run")}.`];
  if (worstUsd > 0 || isJudged) sentences.push(cost, cap);
  else if (unpriced.length === 0) sentences.push("No priced model is called.");
  if (unpriced.length > 0)
    sentences.push(
      `The config has no "price" for ${printable(unpriced.join(", "))}. A hosted model is counted at the dearest default model's, and any other as free.`,
    );
  return sentences.join(" ");
}

/** Adding and subtracting reservations leaves a remainder this small. */
const ROUNDING_USD = 1e-9;

export function spendingLine({ spentUsd, cutOffUsd }: Spending): string {
  const unknown = `, and at most ${formatUsd(cutOffUsd)} for requests that a kill cut off`;
  return `The job has paid ${formatUsd(spentUsd)}${cutOffUsd > ROUNDING_USD ? unknown : ""}.`;
}

export function reportText(report: Report): string {
  const tables = [
    ...benchmarksOf(report).flatMap((name) => mainTables(report, name)),
    ...acrossBenchmarks(report),
  ];
  const texts = tables.map(({ title, cells }) =>
    report.benchmarks ? `${title}\n${table(cells)}` : table(cells),
  );
  const parts = [...texts, report.notes.join("\n")];
  return printable(parts.filter(Boolean).join("\n\n"));
}
