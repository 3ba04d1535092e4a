import { isComparable } from "../../answers/answer-key.ts";
import {
  type Reading,
  readReply,
  readTask,
  type TaskReading,
} from "../../conductor/planners/policy/features.ts";
import { ConductorError } from "../../errors.ts";
import type { EvalTask } from "../../eval/tasks/task.ts";
import type { Pricing } from "../../model/pricing.ts";
import { countOf } from "../../text/format.ts";
import type { Survey } from "../survey.ts";

/** All that training reads: every worker's graded reply to every task. It holds no text but the answers. */
export interface ReplyTable {
  workers: readonly { name: string; model?: string; pricing?: Pricing }[];
  rows: readonly ReplyRow[];
}

export interface ReplyRow extends TaskReading {
  /** In the order of `workers`. */
  replies: readonly GradedReading[];
}

export interface GradedReading extends Reading {
  correct: boolean;
  inputTokens: number;
  outputTokens: number;
  usd: number;
}

const FEWEST_TASKS = 10;

/** Leaves out, before anything is paid, the tasks that neither ask for a short answer nor are graded by one. */
export function votableTasks(tasks: readonly EvalTask[]): EvalTask[] {
  const votable = tasks.filter(
    ({ question, grader }) => isComparable(question) || !["code", "command", "judge"].includes(grader),
  );
  requireEnough(votable.length, tasks);
  return votable;
}

/** The tasks that every worker answered, and one at least with a final answer. */
export function tableOf({ workers, rows }: Survey, withOptionCues = false): ReplyTable {
  const usable = rows.flatMap(({ task: { question }, replies }): ReplyRow[] => {
    const read = replies.flatMap((reply) => {
      if (!reply) return [];
      const { inputTokens, outputTokens, usd } = reply.usage;
      const reading = readReply(question, reply.text, reply.patch);
      // A cue that is never seen keeps a weight of 0.
      const optionCues = withOptionCues ? reading.optionCues : [];
      return [{ ...reading, optionCues, correct: reply.correct, inputTokens, outputTokens, usd }];
    });
    if (read.length < workers.length || read.every(({ key }) => key === undefined)) return [];
    return [{ ...readTask(question), replies: read }];
  });
  requireEnough(
    usable.length,
    rows.map(({ task }) => task),
  );
  return {
    workers: workers.map(({ name, settings, pricing }) => ({ name, model: settings.model, pricing })),
    rows: usable,
  };
}

function requireEnough(tasks: number, all: readonly EvalTask[]): void {
  if (tasks >= FEWEST_TASKS) return;
  if (all.some(({ repository }) => repository))
    throw new ConductorError(
      "invalid_input",
      `A policy needs at least ${FEWEST_TASKS} tasks to learn from, and has ${tasks}${tasks < all.length ? " that every worker finished, and one with a patch" : ""}. Make more with "conductor tasks" and a higher --last, or rank the workers on these with "conductor profile".`,
    );
  throw new ConductorError(
    "invalid_input",
    `A policy learns from replies that end in a short answer, and the file has ${countOf(tasks, "task")} with such replies. Give it at least ${FEWEST_TASKS}, and several hundred if you can. For open-ended tasks, use "conductor profile".`,
  );
}
