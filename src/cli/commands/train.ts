import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { z } from "zod";
import { ConductorError } from "../../errors.ts";
import type { PromptSettings } from "../../train/prompt/setup.ts";
import type { PreparedTraining, TrainingSettings } from "../../train/training.ts";
import { printable } from "../../text/printable.ts";
import { caveatOf, comparisonCells } from "../../train/policy/report.ts";
import { commaList, numberFlag, poolSizeFlag } from "../flags.ts";
import { withEngine } from "../open-engine.ts";
import { addSurveyFlags, printForecast, runSurvey, type SurveyFlags } from "../survey.ts";
import { readTaskFile } from "../task-file-flags.ts";
import { EXIT, interruption, print, printJson, say, table } from "../terminal.ts";
import { showCurve } from "../view/learning-curve.ts";
import { clearLive } from "../view/live-area.ts";

/** The flags that only one way of learning takes. */
const OWN_FLAGS = {
  policy: { meanCalls: "--mean-calls", meanUsd: "--mean-usd", optionCues: "--option-cues" },
  prompt: { planner: "--planner", rewriter: "--rewriter" },
};

type TrainFlags = SurveyFlags &
  Omit<TrainingSettings & PromptSettings, "tasks" | "source"> & {
    learn: keyof typeof OWN_FLAGS;
    dryRun?: boolean;
  };

export function define(command: Command): void {
  command
    .description("learn a policy that knows whom to ask and when to stop, or a better prompt for the planner")
    .requiredOption("--out <file>", "where to write the policy or the prompt; its report goes beside it")
    .addOption(
      new Option("--learn <what>", "what to learn").choices(Object.keys(OWN_FLAGS)).default("policy"),
    )
    .option("--planner <worker>", "for a prompt: the model that plans (default: the config's planner)")
    .option("--rewriter <worker>", "for a prompt: the model that rewrites it (default: the best worker)")
    .option(
      "--mean-calls <n>",
      "the calls that a task may take on average (default: 3, unless --mean-usd is given)",
      numberFlag(z.number().min(1)),
    )
    .option("--mean-usd <dollars>", "what a task may cost on average", numberFlag(z.number().positive()))
    .option(
      "--pool-size <min-max>",
      "train on random pools of these sizes (default: the whole pool, and for a policy any size half of the time)",
      poolSizeFlag,
    )
    .option("--hold-out <a,b>", "keep the workers with these names or tags out of training", commaList)
    .option(
      "--option-cues",
      "also learn from how multiple-choice options are written, such as their position",
    )
    .option("--dry-run", "print the number of runs and the worst-case cost, and call no model")
    .option("--seed <n>", "decides every draw (default: 0)", numberFlag(z.int()))
    .option(
      "--iterations <n>",
      "updates of the policy (default: 300), or rewrites of the prompt (default: 12)",
      numberFlag(z.int().min(1).max(100_000)),
    );
  addSurveyFlags(command).action(async (source: string, flags: TrainFlags) => {
    refuseOthersFlags(flags);
    const tasks = await readTaskFile(source, flags);
    const settings = { ...flags, tasks, source, onNotice: say };
    if (flags.learn === "prompt") {
      const [{ preparePromptTraining }, { trainPrompt }] = await Promise.all([
        import("../../train/prompt.ts"),
        import("../train-prompt.ts"),
      ]);
      return withEngine(command, async (engine) =>
        trainPrompt(await preparePromptTraining(engine, settings), flags),
      );
    }
    const { prepareTraining } = await import("../../train/training.ts");
    await withEngine(command, async (engine) => train(await prepareTraining(engine, settings), flags));
  });
}

function refuseOthersFlags(flags: TrainFlags): void {
  const other = flags.learn === "policy" ? "prompt" : "policy";
  const [, flag] = Object.entries(OWN_FLAGS[other]).find(([key]) => key in flags) ?? [];
  if (flag)
    throw new ConductorError(
      "invalid_input",
      `${flag} applies to --learn ${other} alone. Drop it, or pass that.`,
    );
}

async function train(prepared: PreparedTraining, flags: TrainFlags): Promise<void> {
  if (flags.dryRun) return printForecast(prepared.survey.forecast, flags);
  const signal = interruption();
  const survey = await runSurvey(prepared.survey, flags, signal);
  if (survey.stoppedBy) {
    process.exitCode = EXIT.partial;
    return;
  }
  const training = await prepared
    .learn(survey, {
      signal,
      onResume: (iteration) => say(`Going on from the checkpoint at iteration ${iteration}.`),
      onCurve: (curve) => showCurve(curve, prepared.iterations),
    })
    .finally(() => {
      clearLive();
      if (signal.aborted) say("Interrupted. The same command goes on from the last checkpoint.");
    });
  for (const warning of training.warnings) say(`warning: ${warning}`);
  if (flags.json) printJson(training);
  else print(printable(`${table(comparisonCells(training))}\n\n${caveatOf(training)}`));
  say(`The learning curve is in ${training.report}`);
  say(
    `To use the policy, set "planner": ${JSON.stringify({ policy: resolve(training.policy) })} in the config.`,
  );
}
