import type { Command } from "commander";
import { z } from "zod";
import type { Forecast } from "../eval/experiment/forecast.ts";
import type { PreparedSurvey, SurveySettings } from "../train/prepare-survey.ts";
import type { Survey } from "../train/survey.ts";
import { commaList, numberFlag } from "./flags.ts";
import { addTaskFileFlags, type TaskFileFlags } from "./task-file-flags.ts";
import { print, printJson, say } from "./terminal.ts";
import { EvalProgress, goesOn } from "./view/eval-progress.ts";
import { forecastLine } from "./view/eval-report.ts";

export interface SurveyFlags extends TaskFileFlags, Omit<SurveySettings, "tasks" | "source"> {
  json?: boolean;
}

/** The argument and the flags that `profile` and `train` share. */
export function addSurveyFlags(command: Command): Command {
  command
    .argument("<tasks>", "a file of questions and answers")
    .option("--workers <a,b>", "use only the workers with these names or tags", commaList)
    .option("--fresh", "ask again for the replies that were kept for this file")
    .option("--concurrency <n>", "calls at once (default: 8)", numberFlag(z.int().min(1).max(100_000)))
    .option(
      "--max-job-usd <dollars>",
      "the most that the replies to this file may cost",
      numberFlag(z.number().min(0)),
    )
    .option("--json", "print one JSON document");
  return addTaskFileFlags(command);
}

export async function runSurvey(
  prepared: PreparedSurvey,
  { maxJobUsd }: SurveyFlags,
  signal: AbortSignal,
): Promise<Survey> {
  say(forecastLine(prepared.forecast, maxJobUsd));
  const progress = new EvalProgress(prepared.forecast);
  const survey = await prepared
    .run({ signal, onTrial: (outcome, kept) => progress.add(outcome, kept) })
    .finally(() => progress.end());
  for (const warning of survey.warnings) say(`warning: ${warning}`);
  if (survey.stoppedBy) say(`${survey.stoppedBy} With a higher one, the ${goesOn(prepared.tasks)}`);
  return survey;
}

/** All that --dry-run does. */
export function printForecast(forecast: Forecast, { json, maxJobUsd }: SurveyFlags): void {
  if (json) printJson(forecast);
  else print(forecastLine(forecast, maxJobUsd));
}
