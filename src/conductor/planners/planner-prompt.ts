import { CHARACTERS_PER_TOKEN } from "../../pool/context.ts";
import { isCandidate } from "../../domain/candidate.ts";
import type { Effort } from "../../domain/spec.ts";
import type { Piece } from "../../events/prompt-text.ts";
import { Prompt, seenPieces, taskPieces } from "../../pool/prompt.ts";
import { type AnsweringWorker, isAnswering, type PoolWorker, vendorOf } from "../../pool/worker.ts";
import { countOf, formatUsd } from "../../text/format.ts";
import { promptFile } from "../../system/prompt-file.ts";
import { repliesAffordable } from "../budget.ts";
import { isLarge, lineCount, originOf, patternOf } from "../../files/file-parts.ts";
import { excerpts } from "./excerpts.ts";
import { type Guidance, promptWith, shippedGuidance } from "./guidance/guidance.ts";
import type { RoundRequest } from "../planner.ts";

export const PLANNER_PROMPTS = ["full", "short"] as const;

export interface PlannerPromptOptions {
  /** Names are masked by default: planners hold wrong beliefs about models, and favour their own family. */
  showModelNames?: boolean;
  /** "short" has no rules or examples. It is for a model that was trained on it. */
  plannerPrompt?: (typeof PLANNER_PROMPTS)[number] | "no-examples";
  /** Takes the place of the shipped advice and examples. */
  learned?: { guidance: Guidance };
}

const EFFORT_ADVICE: Record<Effort, string> = {
  low: "use one step unless the task cannot be done in one",
  medium: "add a step only where it is likely to change the answer",
  high: "get independent answers and verify them, and give each large part its own conductor",
  max: "correctness outweighs cost, so use every step and level that can help",
};

const MOST_LISTED = 500;
/** In characters. A shorter file is not worth dividing. */
const LONG_FILE = 20_000;

/** Where planner.md asks for reasoning. Trained planners and stored experiments hold that file to its present text. */
const ASKS_FOR_REASONING = /Reason briefly.*Then end your reply with/;
const SUMMARY = "one sentence that tells the user what the workflow does";

/**
 * Hosted models think apart from their reply, and Claude refuses a request to put its reasoning there, through any
 * gateway. A model on the user's own machine, or one that was trained on the short prompt, has nowhere else to think.
 */
function reasonsInReply({ traits }: AnsweringWorker, { plannerPrompt }: PlannerPromptOptions): boolean {
  if (traits.vendor === "anthropic") return false;
  return plannerPrompt === "short" || !(traits.isBilled || traits.explores);
}

/** With no `reader`, it is the prompt on which a planner is trained. */
export function plannerPrompt(
  request: RoundRequest,
  options: PlannerPromptOptions,
  reader?: AnsweringWorker,
): Prompt {
  const reasons = !reader || reasonsInReply(reader, options);
  const { task, subtask, visible, choices, rules } = request;
  const cards = offeredIds(request).flatMap((id) => {
    const worker = choices[id];
    return worker ? [`${id}: ${describe(worker, request, options)}`] : [];
  });
  const pieces: Piece[] = [`Workers:\n${cards.join("\n")}\n\n`, ...material(request), ...taskPieces(task)];
  for (const seen of visible)
    pieces.push(...seenPieces(seen, isCandidate(seen) ? String(rules.workers.indexOf(seen.worker)) : ""));
  if (subtask)
    pieces.push(`\n\nYou are a nested conductor. Your workflow's last step must do this subtask: ${subtask}`);
  const parts = request.onlyDivides ? `${promptFile("project/parts")}\n\n` : "";
  pieces.push(`\n\n${bounds(request)}\n\n${parts}${instruction(request, reasons)}`);
  return new Prompt(
    systemPrompt(options, reasons) + (task.project ? `\n\n${promptFile("project/planner")}` : ""),
    pieces,
  );
}

/** The ids that a planner is told of: neither resting workers nor those that another beats on every count. */
export function offeredIds({ choices, pool }: RoundRequest): number[] {
  const { available } = pool;
  const names = available.map((worker) => worker.name);
  const isOffered = (worker: PoolWorker): boolean =>
    !pool.workers.includes(worker) ||
    (available.includes(worker) && !pool.ranking.isOutclassed(worker.name, names));
  return choices.flatMap((worker, id) => (isOffered(worker) ? [id] : []));
}

function systemPrompt({ plannerPrompt, learned }: PlannerPromptOptions, reasons: boolean): string {
  if (plannerPrompt === "short") return promptFile("planner-short");
  const { advice, examples } = learned?.guidance ?? shippedGuidance();
  const full = promptWith({ advice, examples: plannerPrompt === "no-examples" ? [] : examples });
  return reasons ? full : full.replace(ASKS_FOR_REASONING, `Reply with ${SUMMARY}, and then`);
}

function describe(
  worker: PoolWorker,
  { pool, task, tools }: RoundRequest,
  options: PlannerPromptOptions,
): string {
  if (!isAnswering(worker)) return worker.description;
  const { name, settings, pricing, traits, contextTokens } = worker;
  const measured = pool.ranking.summary(name);
  // A letter tells which workers share a maker, and so their mistakes, without telling which maker it is.
  const vendors = [...new Set(pool.workers.filter(isAnswering).map(vendorOf))];
  const vendor = options.showModelNames
    ? traits.vendor
    : (10 + vendors.indexOf(vendorOf(worker))).toString(36).toUpperCase();
  const facts = [
    options.showModelNames && (settings.model ?? name),
    worker.description.replace(/\.$/, ""),
    worker === pool.inOrderOfAsking[0] && (measured ? "The strongest" : "Presumed the strongest"),
    measured,
    pricing
      ? `$${pricing.listed.input} in, $${pricing.listed.output} out per million tokens`
      : "Price unknown",
    traits.vendor && `Vendor ${vendor}`,
    contextTokens && `Window of ${countOf(contextTokens, "token")}`,
    tools && (traits.tools || traits.explores ? "Has tools" : "No tools"),
    task.images?.length && (worker.seesImages ? "Sees the images" : "Cannot see the images"),
    task.output?.tools && !traits.tools && "Cannot call the user's tools, so must not go last",
  ];
  return `${facts.filter(Boolean).join(". ")}.`;
}

/** Workers get the files whole. The planner needs only to know what is in them, and how large they are. */
function material({ task, answerSoFar, scope }: RoundRequest): string[] {
  const { files = [], images = [], output, project } = task;
  const tokensIn = (characters: number): string =>
    `about ${countOf(Math.ceil(characters / CHARACTERS_PER_TOKEN), "token")}`;
  const listed = files.slice(0, MOST_LISTED);
  const shown = excerpts(listed, isLarge(files) ? "" : answerSoFar?.reply.text);
  const lines = [
    ...listed.map((file, index) => {
      const name = originOf(file).whole === file ? file.path : patternOf(file);
      const entry = `${name} (${countOf(lineCount(file), "line")}, ${tokensIn(file.text.length)})`;
      return shown[index] === undefined ? entry : `${entry}\n<excerpt>\n${shown[index]}\n</excerpt>`;
    }),
    ...(listed.length < files.length ? [`and ${countOf(files.length - listed.length, "more file")}`] : []),
    ...images.map(({ path }) => `${path} (image)`),
  ];
  const size = tokensIn(files.reduce((sum, { text }) => sum + text.length, 0));
  const tools = output?.tools?.map((tool) => tool.name).join(", ");
  const isLong = files.some(({ text }) => text.length > LONG_FILE);
  const byShell = scope.run.spec.material?.shell
    ? " A worker with tools has them whole in its shell, so one step can count, search or compute over all of them."
    : "";
  const howSent = isLarge(files)
    ? `That is too much for a prompt, so a step is shown only how each file begins, unless its files are under a megabyte.${byShell}`
    : `A step gets them in full, unless you list its files.${byShell}`;
  const ranges = isLong
    ? `\nA step's files may name a range of lines, as "log.txt:1-5000". Leave no line out if all of them matter.`
    : "";
  return [
    project && `Workers with tools can read, change and test this project:\n${project.map}\n\n`,
    lines.length > 0 &&
      `Attached, ${size} in all. ${howSent.replace(/\.$/, "")}:\n${lines.join("\n")}${ranges}\n\n`,
    scope.run.spec.tools &&
      `Workers with tools can call these, in any step: ${scope.run.spec.tools.join(", ")}\n\n`,
    tools && `Only the last step can call the user's tools: ${tools}\n\n`,
  ].filter((part) => typeof part === "string");
}

function bounds(request: RoundRequest): string {
  const { rules, roundsLeft, scope, pool } = request;
  const {
    ledger,
    spec: { effort },
  } = scope.run;
  const { usd, tokens, calls } = scope.level === 0 ? ledger.left : ledger.leftFor(scope.share);
  const left = [
    formatUsd(Math.max(0, usd)),
    countOf(Math.max(0, calls), "call"),
    countOf(Math.max(0, Math.floor(tokens)), "token"),
    countOf(Math.max(0, Math.round(scope.run.secondsLeft())), "second"),
  ];
  const replies = repliesAffordable(pool, request);
  return [
    request.onlyDivides ? `Effort: ${effort}.` : `Effort: ${effort} (${EFFORT_ADVICE[effort]}).`,
    `At most ${countOf(rules.maxSteps, "step")}. Depth left: ${scope.depthLeft}. Rounds after this one: ${roundsLeft}.`,
    `Budget left for ${scope.level === 0 ? "the whole run" : "this workflow"}: ${left.join(", ")}.`,
    ...(replies < Math.min(calls, rules.maxSteps * (scope.depthLeft > 0 ? rules.maxSteps : 1))
      ? [
          `If the task is hard, that pays for about ${countOf(replies, "whole answer")} of the strongest worker, those inside conductors included. Plan no more than can finish.`,
        ]
      : []),
  ].join("\n");
}

function instruction({ answerSoFar, rules }: RoundRequest, reasons: boolean): string {
  if (!answerSoFar)
    return `${reasons ? "Reason briefly, then write" : `Write ${SUMMARY}, then`} the three lists.`;
  return rules.mayAccept
    ? `Review: the reply of step ${answerSoFar.path} is the answer so far. If it is right and complete, accept it with three empty lists. If not, ${reasons ? "say what is wrong" : "name its fault in one sentence"} and write a plan that mends it.`
    : `The reply of step ${answerSoFar.path} failed the user's check. ${reasons ? "Say why" : "Name its fault in one sentence"}, then write a plan that mends it.`;
}
