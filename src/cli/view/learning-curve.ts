import type { CurvePoint } from "../../conductor/planners/policy/policy-file.ts";
import { scoreCells } from "../../train/policy/report.ts";
import { say } from "../terminal.ts";
import { canRedraw, showLive } from "./live-area.ts";

const BARS = "▁▂▃▄▅▆▇█";

/** Curves that grow in place on a terminal, and otherwise a line for each point. */
export function showCurve(curve: readonly CurvePoint[], iterations: number): void {
  const latest = curve.at(-1);
  if (!latest) return;
  const [accuracy, calls, usd] = scoreCells(latest);
  const shown = { reward: latest.reward.toFixed(3), accuracy, calls, usd };
  const heading = `Iteration ${latest.iteration} of ${iterations}`;
  const measures = ["reward", "accuracy", "calls", "usd"] as const;
  if (!canRedraw)
    return say(`${heading}: ${measures.map((measure) => `${measure} ${shown[measure]}`).join(", ")}`);
  showLive("train", [
    latest.iteration < iterations ? heading : "Setting the prices",
    ...measures.map(
      (measure) => `${measure.padEnd(9)}${sparkline(curve.map((point) => point[measure]))} ${shown[measure]}`,
    ),
  ]);
}

export function sparkline(values: readonly number[]): string {
  const least = Math.min(...values);
  const range = Math.max(...values) - least || 1;
  return values.map((value) => BARS[Math.round(((value - least) / range) * (BARS.length - 1))]).join("");
}
