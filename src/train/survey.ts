import { Arms } from "../eval/experiment/arms.ts";
import type { Design } from "../eval/experiment/design.ts";
import { Job, type JobOptions } from "../eval/experiment/job.ts";
import { commonGround, singlesIn } from "../eval/experiment/ranking.ts";
import type { EvalTask } from "../eval/tasks/task.ts";
import type { TrialOutcome } from "../eval/trial.ts";
import type { AnsweringWorker } from "../pool/worker.ts";
import { countOf } from "../text/format.ts";

export interface GradedReply {
  text: string;
  patch?: string;
  correct: boolean;
  usage: TrialOutcome["usage"];
}

/** Each worker alone on each task. Profiles and policies are both made from one. */
export interface Survey {
  workers: readonly AnsweringWorker[];
  /** Replies are in the order of `workers`. One is missing after an outage, which is not a wrong answer. */
  rows: { task: EvalTask; replies: (GradedReply | undefined)[] }[];
  /** The workers that have enough replies to be ranked, and the rows in which all of those have one. */
  common: { workers: string[]; tasks: number[] };
  /** The outages and the replies that ran out of tokens, in words. */
  warnings: string[];
  /** Why it ended before its last reply. */
  stoppedBy?: string;
}

/** Asks only for the replies that the job's log does not hold. */
export async function takeSurvey(
  design: Design,
  workers: readonly AnsweringWorker[],
  options: JobOptions,
): Promise<Survey> {
  const arms = workers.map(({ name }) => new Arms(design).single(name));
  const tasks = design.benchmarks.flatMap((benchmark) => benchmark.tasks);
  const rows: Survey["rows"] = tasks.map((task) => ({ task, replies: arms.map(() => undefined) }));
  const job = new Job(design, options);
  const measured = await job.run(arms, tasks, 1, ({ verdict, answer, patch, usage }, _, { arm, index }) => {
    const row = rows[index];
    if (row && verdict !== "outage")
      row.replies[arms.indexOf(arm)] = { text: answer ?? "", patch, correct: verdict === "correct", usage };
  });
  const warnings = measured.flatMap(({ arm: { label }, tally: { outages, outageExample, totals } }) => [
    outages > 0 &&
      `${label.worker} has no graded reply to ${countOf(outages, "task")}. One cause: ${outageExample}`,
    totals.outOfTokens > 0 &&
      `${label.worker} ran out of tokens on ${countOf(totals.outOfTokens, "task")}, which count as wrong. Raise its maxOutputTokens to let it finish.`,
  ]);
  return {
    workers,
    rows,
    common: commonGround(singlesIn(measured), tasks),
    warnings: warnings.filter((warning) => warning !== false),
    stoppedBy: job.stoppedBy,
  };
}

/** The survey without the replies that not every worker has, so that its workers are ranked on the same tasks. */
export function onCommonTasks(survey: Survey): Survey {
  const { workers, common } = survey;
  const rows = common.tasks.flatMap((index) => survey.rows[index] ?? []);
  const isRanked = workers.map(({ name }) => common.workers.includes(name));
  return {
    ...survey,
    rows: rows.map(({ task, replies }) => ({
      task,
      replies: replies.map((reply, at) => (isRanked[at] ? reply : undefined)),
    })),
  };
}
