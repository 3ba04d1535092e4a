// What the rewriter is asked, and how its reply is read.
import { type Guidance, promptWith, shippedParts } from "../../conductor/planners/guidance/guidance.ts";
import {
  guidanceMarkdown,
  readGuidance,
  readSections,
  type Refuse,
} from "../../conductor/planners/guidance/markdown.ts";
import { ConductorError } from "../../errors.ts";
import type { EvalTask } from "../../eval/tasks/task.ts";
import type { TrialOutcome } from "../../eval/trial.ts";
import { promptFile } from "../../system/prompt-file.ts";
import { countOf, formatUsd } from "../../text/format.ts";
import { cutMiddle } from "../../text/shorten.ts";
import { leakIn } from "./leaks.ts";

/** Twice the shipped guidance. Every plan pays for these characters. */
const LONGEST_GUIDANCE = 6000;
const SHOWN = { task: 1500, subtask: 500, reply: 600, steps: 20 };
/** For the forecast: the characters in a repair request with ten runs of five steps, all cut to what is shown. */
export const LONGEST_REQUEST = 80_000;

/** One graded run of the planner, as the rewriter reads it. */
export interface Episode {
  task: EvalTask;
  /** By id. The rewriter is told no names, as the planner is not. */
  workers: { name: string; traits: string }[];
  outcome: TrialOutcome;
}

/** It holds no gold answer, no winning reply and nothing that a grader wrote, since each gives the answer away. */
export function rewriteRequest(guidance: Guidance, episodes: readonly Episode[], maxSteps: number): string {
  const { form, lastRule } = shippedParts();
  return [
    promptFile("train/rewrite"),
    `A plan may have ${countOf(maxSteps, "step")}. Your text may have ${countOf(roomFor(guidance), "character")}, and the present one has ${guidanceMarkdown(guidance).length.toLocaleString("en-US")}.`,
    `<fixed_part>\n${form}\n\n${lastRule}\n</fixed_part>`,
    `<guidance>\n${guidanceMarkdown(guidance)}\n</guidance>`,
    ...episodes.map(episodeText),
    "Now write the sentence, and the whole new text between <guidance> and </guidance>.",
  ].join("\n\n");
}

export function repairRequest(request: string, reply: string, fault: string): string {
  return `${request}\n\n<your_reply>\n${cutMiddle(reply, 2 * LONGEST_GUIDANCE)}\n</your_reply>\n\nThat reply cannot be used: ${fault} Write the whole text again.`;
}

/** Throws a `ConductorError` in words fit for a repair request. `shown` are the tasks that the rewriter read. */
export function readRewrite(reply: string, parent: Guidance, shown: readonly EvalTask[]): Guidance {
  const refuse: Refuse = (fault) => new ConductorError("invalid_input", fault);
  // A reply may also speak of the tags, on one line.
  const block = reply
    .split("<guidance>")
    .slice(1)
    .map((rest) => rest.slice(0, Math.max(0, rest.indexOf("</guidance>"))))
    .findLast((inner) => inner.includes("\n"));
  if (block === undefined) throw refuse("it has no text between <guidance> and </guidance>.");
  const text = block
    .replace(/\r\n?/g, "\n")
    .trim()
    .replace(/^(`{3,})(?:markdown|md)?\n(.*)\n\1$/s, "$2");
  const guidance = readGuidance(readSections(text, refuse), refuse);
  const { length } = guidanceMarkdown(guidance);
  if (length > roomFor(parent))
    throw refuse(`it has ${countOf(length, "character")}, and may have ${roomFor(parent)}.`);
  const leak = leakIn(promptWith(guidance), promptWith(parent), shown);
  if (leak !== undefined) throw refuse(`"${leak}" comes from a task or its answer. Leave that out.`);
  return guidance;
}

function roomFor(parent: Guidance): number {
  return Math.max(LONGEST_GUIDANCE, guidanceMarkdown(parent).length);
}

function episodeText({ task, workers, outcome }: Episode): string {
  const { verdict, plan, answer, usage } = outcome;
  const isWon = verdict === "correct";
  const steps = plan.slice(0, SHOWN.steps).map(({ path, worker, subtask, access }) => {
    const id = workers.findIndex(({ name }) => name === worker);
    const sees = JSON.stringify(access === "all" ? [access] : access);
    return `${path}: ${id < 0 ? "a conductor" : `worker ${id}`}, sees ${sees}, subtask ${JSON.stringify(cutMiddle(subtask, SHOWN.subtask))}`;
  });
  return [
    `<run result="${isWon ? "won" : "lost"}">`,
    tagged("task", cutMiddle(task.question, SHOWN.task)),
    "Workers:",
    ...workers.map(({ traits }, id) => `${id}: ${traits}`),
    "Steps, numbered by round and position:",
    ...steps,
    plan.length > steps.length && `And ${countOf(plan.length - steps.length, "more step")}.`,
    `It took ${countOf(usage.calls, "call")} and ${formatUsd(usage.usd)}, planning included.`,
    outcome.malformed !== undefined && `A plan was malformed, so one worker took over: ${outcome.malformed}`,
    outcome.stoppedBy && `Its limit on ${outcome.stoppedBy} cut it short.`,
    outcome.outOfTokens && "The last worker ran out of tokens.",
    outcome.unanswered && "The grader found no final answer in the reply.",
    !isWon && answer !== null && tagged("reply", cutMiddle(answer, SHOWN.reply)),
    "</run>",
  ]
    .filter(Boolean)
    .join("\n");
}

/** The text cannot close its tag, or pass for another run. */
function tagged(tag: string, text: string): string {
  return `<${tag}>\n${text.replace(/<(?=\/?(?:run|task|reply|guidance|fixed_part)\b)/gi, "&lt;")}\n</${tag}>`;
}
