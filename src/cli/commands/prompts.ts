import { appendFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Command } from "commander";
import { z } from "zod";
import type { Engine } from "../../engine/engine.ts";
import { ConductorError, messageOf } from "../../errors.ts";
import type { EvalTask } from "../../eval/tasks/task.ts";
import { countOf, formatUsd } from "../../text/format.ts";
import type { PoolSize } from "../../train/prompt-set/draw.ts";
import { commaList, numberFlag, poolSizeFlag } from "../flags.ts";
import { withEngine } from "../open-engine.ts";
import { addTaskFileFlags, readTaskFile, type TaskFileFlags } from "../task-file-flags.ts";
import {
  addBudgetFlags,
  addEffortFlags,
  type BudgetFlags,
  type EffortFlags,
  limitsFromFlags,
} from "../task-flags.ts";
import { interruption, say } from "../terminal.ts";

interface PromptsFlags extends TaskFileFlags, BudgetFlags, EffortFlags {
  out?: string;
  workers?: string[];
  poolSize?: PoolSize;
  reviews?: number;
  repeats?: number;
  seed?: number;
}

export function define(command: Command): void {
  command
    .description("write the planner's prompts for a task file, as a set to train a language model on")
    .argument("<tasks>", "a file of questions and answers")
    .option("--out <file>", "write the JSON Lines here instead of to stdout")
    .option("--workers <a,b>", "draw only from the workers with these names or tags", commaList)
    .option("--pool-size <min-max>", "draw a pool of this many models for each prompt", poolSizeFlag)
    .option(
      "--reviews <share>",
      "add a review turn for this share of tasks; it calls workers",
      numberFlag(z.number().min(0).max(1)),
    )
    .option("--repeats <n>", "draw each task this often", numberFlag(z.int().min(1)))
    .option("--seed <n>", "decides every draw (default: 0)", numberFlag(z.int()));
  addTaskFileFlags(addBudgetFlags(addEffortFlags(command))).action(
    async (path: string, flags: PromptsFlags) => {
      const { out } = flags;
      if (out !== undefined && resolve(out) === resolve(path))
        throw new ConductorError("invalid_input", "--out: that is the task file. Name another.");
      const tasks = await readTaskFile(path, flags);
      await withEngine(command, (engine) => {
        const source = lines(engine, tasks, flags);
        return out === undefined ? toStdout(source) : toFile(source, out);
      });
    },
  );
}

async function* lines(engine: Engine, tasks: EvalTask[], flags: PromptsFlags): AsyncGenerator<string> {
  const { promptSet } = await import("../../train/prompt-set.ts");
  const { effort, depth, rounds, poolSize, reviews, repeats, seed } = flags;
  const total = { prompts: 0, reviews: 0, calls: 0, usd: 0 };
  const rows = promptSet(tasks, {
    pool: engine.registry.pool(engine.registry.select(flags.workers)),
    prepare: (text, workers) =>
      engine.prepare({ text }, { ...limitsFromFlags(flags), effort, depth, rounds, workers }),
    prompt: await engine.plannerPrompt(),
    poolSize,
    reviews,
    repeats,
    seed,
    engine,
    signal: interruption(),
    onRound(task, { usage, error, warnings }, isReviewed) {
      total.calls += usage.calls;
      total.usd += usage.usd;
      if (isReviewed) total.reviews += 1;
      else
        say(
          `warning: Task ${task.id} has no review turn. ${error ?? warnings.at(-1) ?? "Its first round used up the budget."}`,
        );
    },
  });
  for await (const row of rows) {
    total.prompts += 1;
    yield `${JSON.stringify(row)}\n`;
  }
  say(
    `Wrote ${countOf(total.prompts, "prompt")}, with ${countOf(total.reviews, "review")}. It took ${countOf(total.calls, "call")} and ${formatUsd(total.usd)}.`,
  );
}

async function toStdout(source: AsyncIterable<string>): Promise<void> {
  for await (const line of source) {
    // Once the reader has gone, further review turns would be paid for in vain.
    if (await new Promise((written) => process.stdout.write(line, written))) return;
  }
}

/** A bad path is found before anything is paid for, and an earlier set stays until there is a row to replace it. */
async function toFile(source: AsyncIterable<string>, path: string): Promise<void> {
  await appendFile(path, "").catch((error: unknown) => {
    throw new ConductorError("invalid_input", `--out: cannot write ${path} (${messageOf(error)}).`);
  });
  let flag = "w";
  for await (const line of source) {
    await writeFile(path, line, { flag });
    flag = "a";
  }
}
