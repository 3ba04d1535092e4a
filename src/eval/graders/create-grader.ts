import { ConductorError } from "../../errors.ts";
import type { EvalTask, GraderName } from "../tasks/task.ts";
import { codeGrader } from "./code.ts";
import { commandGrader } from "./command.ts";
import type { Grader, GraderOptions } from "./grader.ts";
import { judgeGrader } from "./judge.ts";
import { gradeRecorded } from "./recorded.ts";
import { RULES } from "./rules.ts";

const OTHERS: Partial<Record<GraderName, (options: GraderOptions) => Grader | Promise<Grader>>> = {
  code: codeGrader,
  command: commandGrader,
  judge: judgeGrader,
  recorded: () => gradeRecorded,
  repository({ gradePatch }) {
    if (gradePatch) return gradePatch;
    throw new ConductorError("invalid_input", "A repository task is graded in its project. Use evaluate.");
  },
};

/**
 * One function that grades a reply to any of `tasks`. Call it before any money is spent: it throws a
 * `ConductorError` if they need a judge, a command or a sandbox that is missing. If there is a judge, it also rules
 * on the replies in which another grader finds no final answer.
 */
export async function createGrader(
  tasks: readonly Pick<EvalTask, "grader">[],
  options: GraderOptions = {},
): Promise<Grader> {
  const ready = new Map<GraderName, Grader | undefined>();
  for (const name of new Set(tasks.map((task) => task.grader)))
    ready.set(name, await OTHERS[name]?.(options));
  const judge = options.ask && (await judgeGrader(options));
  return async (task, reply, signal) => {
    const grader = RULES[task.grader] ?? ready.get(task.grader);
    if (!grader)
      return { verdict: "outage", detail: `The ${task.grader} grader was not set up for these tasks.` };
    const grade = await grader(task, reply, signal);
    if (!grade.unanswered || !judge || reply.trim() === "") return grade;
    const ruling = await judge(task, reply, signal);
    // Reports still count the reply among those that no rule could read.
    return ruling.verdict === "outage" ? ruling : { ...ruling, unanswered: true };
  };
}
