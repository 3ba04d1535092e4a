import { guidanceMarkdown } from "../../conductor/planners/guidance/markdown.ts";
import { gainText, percent } from "../../eval/report/wording.ts";
import { countOf } from "../../text/format.ts";
import { scoreCells } from "../policy/report.ts";
import type { Learning, PromptCurvePoint } from "./learn.ts";

/** `start` names the prompt that training began with, such as "the shipped prompt". */
export function verdictOf({ kept, test }: Learning, start: string): string {
  if (!test) return `No rewrite beat ${start} on the validation tasks, so ${start} is kept.`;
  const result = `On ${countOf(test.tasks, "task")} that it never saw, the best rewrite scored ${gainText(test.gain)} points against ${start}.`;
  if (kept) return `${result} The new prompt is kept.`;
  return `${result} ${test.gain.mean > 0 ? "That may be luck" : "That is no gain"}, so ${start} is kept.`;
}

export function testCells({ test }: Learning, start: string): string[][] | undefined {
  return (
    test && [
      ["on the held-out tasks", "accuracy", "calls", "cost a task"],
      [start, ...scoreCells(test.start)],
      [`the rewrite of iteration ${test.iteration}`, ...scoreCells(test.rewrite)],
    ]
  );
}

export function pointText({ outcome, fault, score, best }: PromptCurvePoint): string {
  const accuracy = percent((score ?? best).accuracy);
  return {
    start: `the starting prompt scores ${accuracy} on the validation tasks.`,
    nothing_lost: "the planner lost no task, so nothing was rewritten.",
    unusable: `the rewrite could not be used: ${fault}`,
    repeated: "the rewrite was a prompt that has been scored already.",
    no_better: "the rewrite did no better on the tasks that it was written from.",
    scored: `the rewrite scores ${accuracy}. The best so far is ${percent(best.accuracy)}.`,
  }[outcome];
}

export async function promptTrainingPage(title: string, learning: Learning, start: string): Promise<string> {
  const [{ caption, escaped, htmlTable, pageOf }, { promptCurve }] = await Promise.all([
    import("../../eval/report/page-shell.ts"),
    import("../../eval/report/plots/learning-curve.ts"),
  ]);
  const { curve, rewrite, warnings } = learning;
  const cells = testCells(learning, start);
  const best = curve.map(({ iteration, best: { accuracy } }) => ({ x: iteration, y: accuracy * 100 }));
  const scored = curve.flatMap(({ iteration, score }) =>
    score ? [{ x: iteration, y: score.accuracy * 100 }] : [],
  );
  return pageOf(title, [
    `<p class="verdict">${escaped(verdictOf(learning, start))}</p>`,
    ...warnings.map(caption),
    cells ? htmlTable(cells) : "",
    promptCurve(best, scored),
    `<ul>${curve.map((point) => `<li>${escaped(`Iteration ${point.iteration}: ${pointText(point)}`)}</li>`).join("")}</ul>`,
    rewrite
      ? `<h2>The best rewrite</h2><pre style="white-space: pre-wrap">${escaped(guidanceMarkdown(rewrite))}</pre>`
      : "",
  ]);
}
