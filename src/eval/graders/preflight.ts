import { availableParallelism } from "node:os";
import { ConductorError, messageOf } from "../../errors.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/shorten.ts";
import { testedName } from "../tasks/function-name.ts";
import type { EvalTask } from "../tasks/task.ts";
import { privateCases } from "../tasks/test-cases.ts";
import { createGrader } from "./create-grader.ts";
import type { Grade, GraderOptions } from "./grader.ts";
import { VisibleChecks } from "./visible-check.ts";

/** A grading command may be slow or cost money, and one that is broken is so for every task. */
const MOST_FOR_A_COMMAND = 10;
/** If this many fail and they are most of those tried, the file as a whole is at fault, and the rest are not tried. */
const MANY_FAULTS = 50;
const MOST_IDS_LISTED = 1000;
const LACKS_MODULE = /ModuleNotFoundError/;

export interface PreflightOptions extends GraderOptions {
  signal?: AbortSignal;
}

/**
 * Tries each task's grader on the gold answer and on an empty one. Throws a `ConductorError` if it cannot tell them
 * apart, or if a judge, a command or a sandbox is missing. It never asks a judge, so it costs nothing.
 */
export async function preflight(tasks: readonly EvalTask[], options: PreflightOptions = {}): Promise<void> {
  const { signal } = options;
  await createGrader(
    tasks.filter((task) => task.grader === "judge"),
    options,
  );
  const checked = tasks.find((task) => task.visibleTests?.length);
  if (checked) await new VisibleChecks(options).checkFor(checked);
  const tried = [
    ...tasks.filter(({ grader }) => !["judge", "command", "repository"].includes(grader)),
    ...tasks.filter(({ grader }) => grader === "command").slice(0, MOST_FOR_A_COMMAND),
  ];
  const grader = await createGrader(tried, { ...options, ask: undefined });
  const faults = new Map<EvalTask, string>();
  const waiting = tried.values();
  let sound = 0;
  const isHopeless = (): boolean => faults.size >= Math.max(MANY_FAULTS, sound);
  const work = async (): Promise<void> => {
    for (const task of waiting) {
      signal?.throwIfAborted();
      const fault = await faultOf(task, (reply) => grader(task, reply, signal));
      if (fault === undefined) sound++;
      else faults.set(task, fault);
      if (isHopeless()) return;
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  const faulty = tasks.filter((task) => faults.has(task));
  const [first] = faulty;
  if (!first) return;
  const ids = faulty.map(({ id }) => id).join(",");
  const isComplete = sound + faults.size === tried.length;
  const isFew = sound > 0 && isComplete && faulty.length <= MOST_IDS_LISTED && /^[\w/.,:-]+$/.test(ids);
  const others =
    faulty.length === 1
      ? ""
      : ` ${faulty.length - 1}${isComplete ? "" : " or"} more cannot be graded either.`;
  throw new ConductorError(
    "invalid_input",
    printable(`The task "${oneLine(first.id, 60)}" cannot be graded: ${faults.get(first)}${others}`) +
      (isFew ? ` To go on without, pass --exclude ${ids}` : ""),
  );
}

async function faultOf(
  task: EvalTask,
  grade: (reply: string) => Promise<Grade>,
): Promise<string | undefined> {
  if (task.grader === "recorded")
    return Object.keys(task.verdicts ?? {}).length > 0
      ? undefined
      : "it has no recorded reply. Use another grader.";
  try {
    await privateCases(task);
  } catch (error) {
    return `its private tests cannot be read: ${messageOf(error)}`;
  }
  const empty = await grade(emptyReply(task));
  if (empty.verdict === "correct")
    return task.grader === "code"
      ? "its tests pass a program that does nothing. Make them assert what it must do."
      : `the ${task.grader} grader accepts an empty reply. Correct the grader or the answer.`;
  if (empty.verdict === "outage" || (task.grader === "code" && LACKS_MODULE.test(empty.detail ?? "")))
    return explained(empty);
  let rejection: Grade | undefined;
  for (const reply of goldReplies(task)) {
    rejection = await grade(reply);
    if (rejection.verdict === "correct") return undefined;
  }
  if (!rejection) return undefined;
  const gold = task.solution === undefined ? `answer "${oneLine(task.answer, 40)}"` : "solution";
  return `the ${task.grader} grader rejects its own ${gold}. ${explained(rejection)}`;
}

function explained({ detail }: Grade): string {
  if (detail === undefined) return 'Correct it, or give a right reply in a column "reference_solution".';
  const fix = LACKS_MODULE.test(detail) ? " Name a Python that has the module with --python PATH." : "";
  return `${detail.replace(/\.?$/, ".")}${fix}`;
}

/** An empty program fails for want of the function, which shows nothing of the tests. */
function emptyReply({ grader, tests, entryPoint = tests?.entryPoint }: EvalTask): string {
  const name = grader === "code" ? (entryPoint ?? testedName(tests?.source ?? "")) : undefined;
  return name === undefined ? "" : `def ${name}(*arguments, **options):\n    return None\n`;
}

/** The ways in which a model might give the gold answer. One must pass. */
function goldReplies({ grader, answer, solution }: EvalTask): string[] {
  if (grader === "code") return solution === undefined ? [] : [solution];
  const stated = answer === "" ? [] : [answer, `The answer is ${answer}.`, `\\boxed{${answer}}`];
  return solution === undefined ? stated : [solution, ...stated];
}
