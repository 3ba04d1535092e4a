import { type Command, InvalidArgumentError } from "commander";
import { z } from "zod";
import type { HistorySettings, MadeTasks } from "../../eval/history/make-tasks.ts";
import { groupBy } from "../../eval/report/group-by.ts";
import { countOf } from "../../text/format.ts";
import { oneLine } from "../../text/shorten.ts";
import { numberFlag } from "../flags.ts";
import { configFlag } from "../open-engine.ts";
import { EXIT, interruption, print, printJson, say, table } from "../terminal.ts";
import { aboveLive, canRedraw, clearLive, showLive } from "../view/live-area.ts";
import { progressBar } from "../view/setup-progress.ts";

type TasksFlags = Omit<HistorySettings, "signal" | "onCommit"> & { json?: boolean };

const day = z.union([z.iso.date(), z.iso.datetime({ offset: true, local: true })]);

export function define(command: Command): void {
  command
    .description("make repository tasks from the commits that change both code and tests; calls no model")
    .argument("<repository>", "a clone, with its dependencies installed")
    .requiredOption("--check <command>", "the command that runs its tests")
    .requiredOption(
      "--out <file>",
      "NAME.jsonl: older tasks go to NAME.train.jsonl, newer ones to NAME.test.jsonl",
    )
    .option(
      "--last <n>",
      "look at the latest n commits (default: 200, or all with --since)",
      numberFlag(z.int().min(1)),
    )
    .option(
      "--since <date>",
      "only commits that were written on this day or later, such as 2026-06-01",
      dateFlag,
    )
    .option("--python <path>", "the Python that runs the tests, such as a virtual environment's")
    .option("--no-sandbox", "run the tests with your own rights")
    .option(
      "--concurrency <n>",
      "commits at once (default: one for each core, up to 4)",
      numberFlag(z.int().min(1).max(256)),
    )
    .option("--fresh", "test every commit again")
    .option("--json", "print one JSON document")
    .action(async (folder: string, flags: TasksFlags) => {
      const [{ Engine }, { loadConfig }, { makeTasks }, { REASONS }] = await Promise.all([
        import("../../engine/engine.ts"),
        import("../../config/load.ts"),
        import("../../eval/history/make-tasks.ts"),
        import("../../eval/history/examine.ts"),
      ]);
      const { config, ...loaded } = await loadConfig(configFlag(command), process.env);
      const engine = await Engine.open({ ...loaded, config: { ...config, workers: config.workers ?? [] } });
      const signal = interruption();
      let known = 0;
      const onCommit: HistorySettings["onCommit"] = (finding, { done, total, isKnown }) => {
        known += Number(isKnown);
        const outcome =
          "reason" in finding
            ? `dropped: ${finding.detail ?? REASONS[finding.reason]}`
            : `kept: it mends ${countOf(finding.failToPass.length, "test")}`;
        const subject = oneLine(finding.message.split("\n", 1)[0] ?? "", 50);
        aboveLive(() =>
          say(`${canRedraw ? "" : `${done}/${total} `}${finding.hash.slice(0, 12)} ${subject} - ${outcome}`),
        );
        if (canRedraw)
          showLive("tasks", [`${progressBar(done / total)} ${done} of ${countOf(total, "commit")}`]);
      };
      const made = await makeTasks(engine, folder, { ...flags, signal, onCommit }).finally(async () => {
        clearLive();
        if (signal.aborted) say("Interrupted. The same command goes on where it stopped.");
        await engine.close();
      });
      if (known > 0)
        say(`${countOf(known, "commit")} had been tested by an earlier start. --fresh starts over.`);
      if (flags.json) printJson(made);
      else print(summaryOf(made, REASONS));
      for (const { file, previous } of [made.train, made.test])
        if (previous) say(`${file} held something else, which is now in ${previous}.`);
      if (made.test.tasks > 0 && made.train.tasks === 0)
        say(
          `One task is too few to split, so ${made.train.file} is empty. Run eval without --train, or look further back with --last or --since.`,
        );
      if (made.test.tasks > 0) return;
      say("No commit makes a task, so no file was written. Look further back, or mend what the tests lack.");
      process.exitCode = EXIT.failed;
    });
}

function summaryOf({ commits, train, test, dropped }: MadeTasks, reasons: Record<string, string>): string {
  const written = test.tasks > 0 ? [train, test] : [];
  const groups = [...groupBy(dropped, ({ reason }) => reason)].sort(([, a], [, b]) => b.length - a.length);
  return `${countOf(train.tasks + test.tasks, "task")} from ${countOf(commits, "commit")}.\n${table([
    ...written.map(({ file, tasks }) => [String(tasks), `in ${file}`]),
    ...groups.map(([reason, { length }]) => [String(length), `dropped: ${reasons[reason]}`]),
  ])}`;
}

function dateFlag(text: string): Date {
  if (day.safeParse(text).success) return new Date(text);
  throw new InvalidArgumentError("It must be a date, such as 2026-06-01.");
}
