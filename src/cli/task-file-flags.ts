import { type Command, InvalidArgumentError, Option } from "commander";
import { z } from "zod";
import type { Grading } from "../eval/trial-runner.ts";
import { type ColumnNames, PARTS } from "../eval/tasks/columns.ts";
import { CHOICE_ANSWERS, type EvalTask, GRADER_NAMES } from "../eval/tasks/task.ts";
import type { ReadingOptions } from "../eval/tasks/to-task.ts";
import { readText } from "../system/decode.ts";
import { suggest } from "../text/suggest.ts";
import { numberFlag } from "./flags.ts";
import { say } from "./terminal.ts";

export interface TaskFileFlags extends ReadingOptions, Grading {
  column?: ColumnNames;
  limit?: number;
  sample?: number;
  exclude?: string[];
  /** The path of the template. */
  template?: string;
  python?: string;
  repos?: string;
}

/** How replies are graded. The parsed flags are a `Grading`. */
function addGradingFlags(command: Command): Command {
  return command
    .option("--judge <worker>", "the model that the judge grader asks")
    .option("--grader-command <command>", "the command grader: exit 0 is correct, and 1 is wrong")
    .option(
      "--python <path>",
      "the Python that runs generated code and tests, such as a virtual environment's",
    )
    .option("--no-sandbox", "run generated code with your own rights");
}

/** How a task file is read and graded. The command declares the file's argument itself. */
export function addTaskFileFlags(command: Command): Command {
  command
    .option("--limit <n>", "use only the first n tasks", numberFlag(z.int().min(1)))
    .option("--sample <n>", "use n tasks drawn at random, by the seed", numberFlag(z.int().min(1)))
    .option("--exclude <ids>", "leave out the tasks with these ids, separated by commas", idsFlag)
    .option("--repos <folder>", "the folder that holds the clones which repository tasks name")
    .option("--template <file>", "the wording of each question, with {{column}} for a row's values")
    .option("--column <part=name>", "the column that holds a part of each task (repeatable)", columnFlag)
    .addOption(new Option("--grader <name>", "grade every task this way").choices(GRADER_NAMES))
    .addOption(new Option("--decimal <mark>", "the decimal mark of the answers").choices([".", ","]))
    .addOption(
      new Option("--choice-answer <form>", "whether an answer is a choice's text or its position").choices(
        CHOICE_ANSWERS,
      ),
    );
  return addGradingFlags(command);
}

/** The whole file is checked, even with `--limit` or `--sample`. */
export async function readTaskFile(path: string, flags: TaskFileFlags): Promise<EvalTask[]> {
  const { loadTasks } = await import("../eval/tasks/load-tasks.ts");
  const { column: columns, decimal, choiceAnswer, exclude, sample, seed, limit } = flags;
  const grader = flags.grader ?? (flags.graderCommand === undefined ? undefined : "command");
  const template = flags.template === undefined ? undefined : await readText(flags.template, "the template");
  const onWarning = (message: string): void => say(`warning: ${message}`);
  return loadTasks(path, {
    columns,
    grader,
    decimal,
    choiceAnswer,
    template,
    exclude,
    sample,
    seed,
    limit,
    repos: flags.repos,
    onWarning,
  });
}

function idsFlag(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((id) => id.trim())];
}

function columnFlag(text: string, earlier: ColumnNames = {}): ColumnNames {
  const [, given = "", name] = /^([^=]*)=(.+)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("It must be PART=NAME, such as question=Frage.");
  const part = PARTS.find((each) => each === given);
  if (!part) throw new InvalidArgumentError(`A task has no part "${given}". ${suggest(given, PARTS)}`);
  return { ...earlier, [part]: name };
}
