import { type Result, type RoundResult, type StepResult, stepsOf } from "../events/result.ts";
import { cutMiddle, oneLine } from "../text/shorten.ts";

interface Reading {
  /** The step whose reply was asked for, in place of the answer. */
  step: StepResult | undefined;
  isFirstPage: boolean;
  nextOffset: number | undefined;
  setupNote: string | undefined;
  /** The same request had been answered before this call came. */
  isRepeat: boolean | undefined;
  /** How to apply the patch, or why the run failed. */
  remark: string | undefined;
}

const REPEAT_NOTE =
  "The same request had already been answered, so nothing more was paid. For a new run, send it once more.";

/** Tells the calling model what it has been given, and what to call next. A finished answer needs neither. */
export function advice(result: Result, reading: Reading): string | undefined {
  const sentences = [
    result.status === "running" && reading.setupNote,
    reading.isRepeat && REPEAT_NOTE,
    reading.isFirstPage && caveat(result, reading.step),
    reading.remark,
    nextMove(result, reading),
  ];
  return sentences.filter(Boolean).join(" ") || undefined;
}

export function hasEnded(step: StepResult | undefined): boolean {
  return step !== undefined && step.status !== "pending" && step.status !== "running";
}

/** What the check said of the answer, which a nested conductor may have written. A reply that passed is always the answer. */
export function answerCheck({ rounds, answerFrom }: Result): RoundResult["check"] {
  const checked = [...stepsOf(rounds)].filter(({ check }) => check);
  const step = checked.find(({ check }) => check?.passed) ?? checked.find(({ path }) => path === answerFrom);
  return (step ?? checked.at(-1))?.check;
}

/** The text comes first in a result, where a model takes it for the finished answer unless it is told. */
function caveat(result: Result, step: StepResult | undefined): string | undefined {
  if (step?.reply === null) return `Step ${step.path} has no reply: its status is ${step.status}.`;
  if (step) return `The text is the reply of step ${step.path}.`;
  const { status, answer } = result;
  if (status === "done" || status === "running" || answer === null) return undefined;
  const check = answerCheck(result);
  const said =
    check?.passed === false &&
    !result.evidence?.reason?.includes("--protect") &&
    oneLine(cutMiddle(check.output, 500), 550);
  return `The text is only the best so far, so verify it.${said ? ` The last check said: ${JSON.stringify(said)}` : ""}`;
}

function nextMove({ id, status }: Result, { step, nextOffset }: Reading): string | undefined {
  const getRun = (rest: object = {}): string => `Call get_run with ${JSON.stringify({ id, ...rest })}`;
  if (nextOffset !== undefined) {
    return `The text goes on. ${getRun({ step: step?.path, offset: nextOffset })} for the next page.`;
  }
  if (status === "interrupted") {
    return `To go on without paying twice, repeat the request or run "conductor resume ${id}".`;
  }
  if (status !== "running") return undefined;
  return step && !hasEnded(step)
    ? `${getRun({ step: step.path })} to wait for it.`
    : `The run goes on. ${getRun()} to wait for its answer.`;
}
