import { taskMark } from "../../conductor/planners/guidance/learned-prompt.ts";
import { ConductorError } from "../../errors.ts";
import { shuffled } from "../../eval/draw-pools.ts";
import type { EvalTask } from "../../eval/tasks/task.ts";
import { countOf } from "../../text/format.ts";

/** With fewer, not even a prompt that won every held-out task could be told from luck. */
const FEWEST_TASKS = 15;
const HELD_OUT = { share: 0.4, least: 6, most: 300 };
/** Every promising rewrite is run on all of these, so they are most of the cost. */
const VALIDATION = { share: 0.25, most: 60 };

/** No question is in two parts. */
export interface Split {
  /** The rewriter reads runs of these. */
  reading: EvalTask[];
  /** Candidates are compared on these. */
  validation: EvalTask[];
  /** Run only at the end, to decide whether the chosen candidate is kept. */
  heldOut: EvalTask[];
}

/** `learnedFrom` marks the tasks that shaped the starting prompt. Those are not held out. */
export function splitTasks(tasks: readonly EvalTask[], seed: number, learnedFrom: readonly string[]): Split {
  const byMark = new Map(tasks.map((task) => [taskMark(task.question), task]));
  if (byMark.size < FEWEST_TASKS)
    throw new ConductorError(
      "invalid_input",
      `A new prompt must win on tasks that it never saw, and ${countOf(byMark.size, "distinct question")} cannot show that. Give it at least ${FEWEST_TASKS}, and a few hundred if you can.`,
    );
  const sizeOf = ({ share, most }: typeof VALIDATION): number =>
    Math.min(most, Math.round(share * byMark.size));
  const marks = shuffled([...byMark.keys()], `prompt ${seed}`);
  const seen = new Set(learnedFrom);
  const heldOut = new Set(marks.filter((mark) => !seen.has(mark)).slice(0, sizeOf(HELD_OUT)));
  if (heldOut.size < HELD_OUT.least)
    throw new ConductorError(
      "invalid_input",
      'The config\'s planner prompt was learned from nearly all of these tasks, so too few are left to test a new one. Add tasks, or remove "plannerPrompt" to start from the shipped prompt.',
    );
  const tasksOf = (some: Iterable<string>): EvalTask[] =>
    [...some].map((mark) => byMark.get(mark) as EvalTask);
  const rest = tasksOf(marks.filter((mark) => !heldOut.has(mark)));
  return { validation: rest.splice(0, sizeOf(VALIDATION)), reading: rest, heldOut: tasksOf(heldOut) };
}
