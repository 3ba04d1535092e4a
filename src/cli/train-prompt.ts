import { resolve } from "node:path";
import { countOf, formatUsd } from "../text/format.ts";
import { printable } from "../text/printable.ts";
import type { PreparedPromptTraining, PromptTraining } from "../train/prompt.ts";
import type { PromptCurvePoint } from "../train/prompt/learn.ts";
import { pointText, testCells } from "../train/prompt/report.ts";
import { printForecast, type SurveyFlags } from "./survey.ts";
import { EXIT, interruption, print, printJson, say, table } from "./terminal.ts";
import { EvalProgress, goesOn } from "./view/eval-progress.ts";
import { forecastLine, spendingLine } from "./view/eval-report.ts";
import { sparkline } from "./view/learning-curve.ts";
import { canRedraw, clearLive } from "./view/live-area.ts";

/** With fewer held-out tasks, even a gain of 20 points is usually missed. */
const FEW_HELD_OUT = 40;

export async function trainPrompt(
  prepared: PreparedPromptTraining,
  flags: SurveyFlags & { out: string; dryRun?: boolean },
): Promise<void> {
  const { forecast, split, iterations, rewriter } = prepared;
  const { reading, validation, heldOut } = split;
  const tasks = [...reading, ...validation, ...heldOut];
  say(
    `${rewriter} rewrites the prompt from runs of ${countOf(reading.length, "task")}. Rewrites are compared on ${validation.length} validation tasks, and ${heldOut.length} are held out to test the best.`,
  );
  if (heldOut.length < FEW_HELD_OUT)
    say("warning: So few held-out tasks can show only a very large gain. A few hundred tasks are better.");
  if (flags.dryRun) return printForecast(forecast, flags);
  say(forecastLine(forecast, flags.maxJobUsd));

  const signal = interruption();
  const progress = new EvalProgress(forecast);
  const onPoint = (point: PromptCurvePoint): void => {
    if (canRedraw) clearLive();
    say(`Iteration ${point.iteration} of ${iterations}: ${pointText(point)}`);
    if (point.iteration === 0 && forecast.worstUsd > 0)
      say(
        `A run cost ${formatUsd(point.best.usd)} on average. At that rate the job costs up to ${formatUsd(point.best.usd * forecast.runs)}.`,
      );
  };
  const result = await prepared
    .run({
      signal,
      onPoint,
      onKept: (runs) => progress.addKept(runs),
      onTrial: (outcome, kept) => progress.add(outcome, kept),
    })
    .finally(() => {
      progress.end();
      if (signal.aborted) say(`Interrupted. The ${goesOn(tasks)}`);
    });
  if (result.spentUsd > 0) say(spendingLine(result));
  if (flags.json) printJson(result);
  if ("stoppedBy" in result) {
    say(`${result.stoppedBy} With a higher one, the ${goesOn(tasks)}`);
    process.exitCode = EXIT.partial;
    return;
  }
  for (const warning of result.warnings) say(`warning: ${warning}`);
  if (!flags.json) print(printable(resultText(result)));
  say(`The learning curve is in ${result.report}`);
  say(fileNotice(result, flags.out));
}

function resultText(training: PromptTraining): string {
  const cells = testCells(training, training.start);
  const curve = `Best on the validation tasks: ${sparkline(training.curve.map(({ best }) => best.accuracy))}`;
  return [curve, cells && table(cells), training.verdict].filter(Boolean).join("\n\n");
}

function fileNotice({ kept, prompt, previous, start }: PromptTraining, out: string): string {
  if (!kept) return prompt ? `${out} holds ${start}, which you may edit.` : `${out} is left as it was.`;
  const use = `To use the new prompt, set "plannerPrompt": ${JSON.stringify({ file: resolve(out) })} in the config.`;
  return previous ? `The file that was there is now ${previous}. ${use}` : use;
}
