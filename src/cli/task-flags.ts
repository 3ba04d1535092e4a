import { type Command, Option } from "commander";
import type { Engine, Prepared } from "../engine/engine.ts";
import { limitSettings, MAX_TASK_LENGTH } from "../config/limits.ts";
import { ConductorError } from "../errors.ts";
import { EFFORTS, type Effort, type Limits, STRATEGIES, type StrategyName } from "../domain/spec.ts";
import { decodeText, readText } from "../system/decode.ts";
import { commaList, numberFlag, repeated } from "./flags.ts";
import { readPipes } from "./piped-input.ts";
import { say } from "./terminal.ts";

/** Commander's words for a task without quotes, and for a sentence that it took for a flag. */
const MISREAD_TASK = /too many arguments|unknown option '[^']* /;
const TASK_HINT = 'Put the task in quotes, and after "--" if it starts with a dash.';

export interface BudgetFlags {
  maxUsd?: number;
  maxTokens?: number;
  maxCalls?: number;
  maxSeconds?: number;
  steps?: number;
}

export interface EffortFlags {
  effort?: Effort;
  depth?: number;
  rounds?: number;
}

export interface TaskFlags extends BudgetFlags, EffortFlags {
  file?: string[];
  project?: string;
  sandbox?: "none";
  diff?: string;
  protect?: string[];
  strategy?: StrategyName;
  workers?: string[];
  plan?: string;
  check?: string;
  continue?: string;
  json?: boolean;
}

export function addBudgetFlags(command: Command): Command {
  return command
    .option("--steps <n>", "the most steps in one plan", numberFlag(limitSettings.steps))
    .option("--max-usd <dollars>", "the most that a run may cost", numberFlag(limitSettings.usd))
    .option("--max-tokens <n>", "the most tokens in a run", numberFlag(limitSettings.tokens))
    .option("--max-calls <n>", "the most model calls in a run", numberFlag(limitSettings.calls))
    .option("--max-seconds <n>", "the longest that a run may take", numberFlag(limitSettings.seconds));
}

export function addEffortFlags(command: Command): Command {
  return command
    .addOption(new Option("--effort <level>", "a preset of depth and rounds").choices(EFFORTS))
    .option("--depth <n>", "levels of conductor that may nest", numberFlag(limitSettings.depth))
    .option("--rounds <n>", "plans for each conductor; 1 means no review", numberFlag(limitSettings.rounds));
}

export function limitsFromFlags({
  maxUsd,
  maxTokens,
  maxCalls,
  maxSeconds,
  steps,
}: BudgetFlags): Partial<Limits> {
  return { usd: maxUsd, tokens: maxTokens, calls: maxCalls, seconds: maxSeconds, steps };
}

/** The argument and the flags that `solve` and `plan` share. */
export function addTaskFlags(command: Command): Command {
  command
    .configureOutput({
      outputError: (text) => say(MISREAD_TASK.test(text) ? `${text}${TASK_HINT}` : text.trimEnd()),
    })
    .argument("<task>", "the task in quotes, or - to read it from stdin")
    .option(
      "--file <path>",
      "attach a file, folder, glob, PATH:10-40, or - for stdin; !GLOB leaves files out (repeatable)",
      repeated,
    )
    .option("--project <dir>", "let workers read, change and run this folder, each in a copy")
    .addOption(
      new Option("--sandbox <kind>", "run commands in the project with your own rights").choices(["none"]),
    )
    .option(
      "--diff <ref>",
      "attach the changes since a git revision, or A..B, with the files that they touch",
    )
    .option(
      "--check <command>",
      "a command that must pass, or a check's name; with --project it runs on the answer's files, in place of the usual tests, and \"none\" runs none",
    )
    .option(
      "--protect <glob>",
      'files that a patch may not change, beside the tests; !GLOB frees files, and "none" all (repeatable)',
      repeated,
    )
    .addOption(
      new Option("--strategy <name>", "plan by a fixed strategy, with no model").choices(STRATEGIES),
    );
  addEffortFlags(command)
    .option("--workers <a,b>", "use only the workers with these names or tags", commaList)
    .option("--plan <file>", "use this plan instead of the planner's first")
    .option("--continue <id>", "follow up an earlier run");
  return addBudgetFlags(command).option("--json", "print one JSON document");
}

export async function prepareTask(
  engine: Engine,
  text: string,
  flags: TaskFlags,
): Promise<Prepared & { lateInput?: Promise<string> }> {
  const { effort, depth, rounds, workers, check, project, sandbox, diff, protect, strategy } = flags;
  const plan = flags.plan === undefined ? undefined : await readText(flags.plan, "the plan");
  const { patterns, late: lateInput, ...piped } = await readPipes(flags.file ?? []);
  const prepared = await engine.prepare(
    piped.files.length + piped.images.length > 0 ? { text, ...piped } : { text },
    {
      ...limitsFromFlags(flags),
      effort,
      depth,
      rounds,
      workers,
      check,
      plan,
      project,
      sandbox,
      diff,
      protect,
      strategy,
      files: patterns,
      continue: flags.continue,
    },
    { mayRunCommands: true },
  );
  return { ...prepared, lateInput };
}

export async function readTask(argument: string): Promise<string> {
  if (argument !== "-") return argument;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    bytes += chunk.length;
    // No encoding takes more than three bytes for one of JavaScript's characters.
    if (bytes > 3 * MAX_TASK_LENGTH) {
      throw new ConductorError(
        "invalid_input",
        `stdin holds more than the limit of ${MAX_TASK_LENGTH} characters. Shorten the task.`,
      );
    }
  }
  const text = decodeText(Buffer.concat(chunks));
  if (text === undefined)
    throw new ConductorError("invalid_input", "stdin is not text. Send the task as UTF-8.");
  return text.trimEnd();
}
