import type { CurvePoint } from "../../../conductor/planners/policy/policy-file.ts";
import { type Chart, chart } from "./chart.ts";
import { pointDrawing } from "./points.ts";
import { type Point, withoutLine } from "./series.ts";
import { styleOf } from "./style.ts";

/** The reward of a policy as it trained, then the accuracy and the costs that make it up. */
export function learningCurves(curve: readonly CurvePoint[]): Chart[] {
  if (curve.length === 0) return [];
  const over = (title: string, caption: string, yLabel: string, y: (point: CurvePoint) => number): Chart => {
    const points = curve.map((point) => ({ x: point.iteration, y: y(point) }));
    const series = [{ name: "conductor", style: styleOf("conductor"), points }];
    return chart(title, caption, (width) =>
      pointDrawing({ x: { label: "iteration", kind: "steps" }, yLabel, series, height: 240 }, width),
    );
  };
  return [
    over(
      "Learning curve",
      "Mean reward on the training tasks, at the final prices.",
      "reward",
      ({ reward }) => reward,
    ),
    over(
      "Accuracy in training",
      "Percent of the training tasks.",
      "accuracy (%)",
      ({ accuracy }) => accuracy * 100,
    ),
    over("Calls in training", "Mean calls a task.", "calls per task", ({ calls }) => calls),
    ...(curve.some(({ usd }) => usd > 0)
      ? [
          over(
            "Cost in training",
            "Dollars for 1,000 tasks.",
            "dollars per 1,000 tasks",
            ({ usd }) => usd * 1000,
          ),
        ]
      : []),
  ];
}

/** Each prompt that was scored on the validation tasks, and the best so far, in percent. */
export function promptCurve(best: Point[], scored: Point[]): Chart {
  const series = [
    { name: "the best so far", style: styleOf("conductor"), points: best },
    withoutLine({ name: "a prompt that was tried", style: styleOf("conductor", 1), points: scored }),
  ];
  const axes = { x: { label: "iteration", kind: "steps" as const }, yLabel: "validation tasks won (%)" };
  return chart(
    "Learning curve",
    "The best is picked on these tasks, so its line rises by luck too.",
    (width) => pointDrawing({ ...axes, series, height: 240 }, width),
  );
}
