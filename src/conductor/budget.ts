// What a plan's steps need of the budget: room for an answer, a share for each, and their cost at worst.
import type { PlannedStep, RoundPlan } from "../domain/plan.ts";
import type { BudgetLimit } from "../domain/spec.ts";
import type { Task } from "../domain/task.ts";
import type { Pool } from "../pool/pool.ts";
import type { AnsweringWorker, StepRequest } from "../pool/worker.ts";
import { leastOf, type Quote, usdOf } from "../recursion/ledger.ts";
import { CONDUCTOR_NAME } from "../recursion/nesting.ts";
import { GUESSED_NEEDS, STEP_CAPS } from "../recursion/output-needs.ts";
import { type Amount, add, type Need, nothing, Share } from "../recursion/share.ts";
import { ANSWER_SUBTASK } from "./planner.ts";
import { withFiles } from "./step-files.ts";
import { inputsOf, waitsOf } from "./step-graph.ts";

/** Enough for the conclusions of a few earlier replies. */
const CONTEXT_TOKENS = 1000;
/** A worker that starts from what others found has less to look up. */
const WEIGHT_WITH_INPUTS = 1 / 3;
/** The tags and the subtask around a reply in a later prompt. */
const REPLY_FRAMING_TOKENS = 200;
/** A typical reply, with its reasoning. */
export const USUAL_OUTPUT_TOKENS = 2000;

/** The most of what is left that is kept for an answer whose length is a guess. */
const GUESSED_PART = 0.75;

type Option = { worker: AnsweringWorker; quote: Quote };

/** What each worker would need to answer the task in one call, best worker first. */
export function* answerQuotes(pool: Pool, request: StepRequest): Generator<Option> {
  // There, the answer is written from the readers' reports.
  const task = request.scope.run.spec.material?.division ? withFiles(request.task, []) : request.task;
  const alone = {
    ...request,
    task,
    subtask: ANSWER_SUBTASK,
    visible: [],
    scope: request.scope.child(1, "final"),
  };
  for (const worker of pool.inOrderOfAsking) yield { worker, quote: worker.quote(alone) };
}

/** The best worker that what is left of the budget can pay to answer. */
export function affordableAnswer(pool: Pool, request: StepRequest): Option | undefined {
  for (const option of answerQuotes(pool, request)) {
    if (!request.scope.run.ledger.refuses(option.quote)) return option;
  }
  return undefined;
}

/** What is left of a cap that many runs share is not known beforehand, so the cheapest call has the best chance. */
export function cheapestAnswer(pool: Pool, request: StepRequest): Option | undefined {
  return [...answerQuotes(pool, request)]
    .filter(({ quote }) => !request.scope.run.ledger.refuses(quote))
    .sort((a, b) => usdOf(a.quote, a.quote.floor) - usdOf(b.quote, b.quote.floor))[0];
}

/** Holds back enough of the budget for one call that writes an answer, whatever the plan goes on to spend. */
export function keepAnswerRoom(pool: Pool, request: StepRequest): void {
  const { ledger, needs } = request.scope.run;
  const option = affordableAnswer(pool, request);
  if (!option) return;
  const { worker, quote } = option;
  // Until a reply has shown how long one is, requests go side by side only if a long answer would still fit after them all.
  const feared = request.tools ? 0 : STEP_CAPS.high;
  ledger.keepAnswerRoom((isBesideOthers) => {
    const likely = needs.of(worker.name);
    // What others have needed is only a guess, for which the plan is not denied all of the budget.
    const guess =
      likely && Math.min(likely, (GUESSED_PART * ledger.left.usd * 1e6) / quote.rate.output || likely);
    const needed = needs.shownBy(worker.name) ?? guess ?? (isBesideOthers ? feared : 0);
    const floor = Math.max(quote.floor, Math.min(worker.largestCap, needed));
    return leastOf({ ...quote, inputTokens: quote.inputTokens + CONTEXT_TOKENS, floor });
  });
}

/** How many whole replies of the best worker this conductor can count on, if they are as long as the task suggests. */
export function repliesAffordable(pool: Pool, request: StepRequest): number {
  const { ledger, needs, spec } = request.scope.run;
  const [option] = answerQuotes(pool, request);
  if (!option) return 0;
  const floor = Math.min(option.quote.cap, needs.of(option.worker.name) ?? GUESSED_NEEDS[spec.effort]);
  const each = leastOf({ ...option.quote, floor });
  const free = request.scope.level === 0 ? ledger.left : ledger.leftFor(request.scope.share);
  const byUsd = each.usd > 0 ? free.usd / each.usd : Infinity;
  return Math.max(0, Math.floor(Math.min(byUsd, free.tokens / each.tokens, free.calls)));
}

/**
 * The step that goes before all others, if the budget may not carry them all to their end and no reply has yet shown how
 * long one is. It is the best worker's among those that answer from nothing, which is the direct attempt if the plan has one.
 */
export function leadOf(steps: readonly PlannedStep[], request: StepRequest, pool: Pool): number | undefined {
  const { ledger, needs } = request.scope.run;
  const waits = waitsOf(steps);
  const isDirect = (step: PlannedStep, position: number): boolean =>
    waits[position]?.size === 0 && !step.files && !isOpenEnded(step, pool, request);
  const lead = pool.ranked
    .map(({ name }) => steps.findIndex((step, position) => step.worker === name && isDirect(step, position)))
    .find((position) => position >= 0);
  const leader = steps[lead ?? -1];
  if (!leader || needs.of(leader.worker) !== undefined) return undefined;
  const others = steps.filter((step, position) => step !== leader && waits[position]?.size === 0);
  if (others.length === 0) return undefined;
  const usd = [leader, ...others].reduce((sum, step) => {
    const quote = quoteOf(step.worker === CONDUCTOR_NAME ? leader : step, pool, request);
    return sum + (quote ? usdOf(quote, quote.cap) : 0);
  }, 0);
  return usd > ledger.leftFor(request.scope.share).usd ? lead : undefined;
}

/** The least with which a step's first request is sent. */
export function leastFor(step: PlannedStep, pool: Pool, request: StepRequest): Amount {
  const quote = quoteOf(step, pool, request);
  return quote ? leastOf(quote) : nothing();
}

/** A share for each step, if any of them could spend without end. */
export function shareOut(
  steps: readonly PlannedStep[],
  request: StepRequest,
  pool: Pool,
  lastAnswers: boolean,
): Share[] {
  const { scope } = request;
  // The cost of divided material is known beforehand, and every part is needed alike.
  if (scope.run.spec.material?.division) return [];
  if (steps.length < 2 || !steps.some((step) => isOpenEnded(step, pool, request))) return [];
  const needs = steps.map((step, position): Need => {
    const hasInputs = step.worker !== CONDUCTOR_NAME && inputsOf(step, position).length > 0;
    if (isOpenEnded(step, pool, request))
      return { weight: step.share ?? (hasInputs ? WEIGHT_WITH_INPUTS : 1) };
    // The run already keeps room for its answer.
    if (lastAnswers && position === steps.length - 1) return nothing();
    return leastFor(step, pool, request);
  });
  return Share.split(scope.run.ledger.leftFor(scope.share), needs, scope.share);
}

/** The steps whose files and task a later step of the same worker will find in its provider's cache. */
export function stepsReadAgain(steps: readonly PlannedStep[], task: Task): Set<number> {
  const readAgain = new Set<number>();
  // A short task with nothing attached is below every provider's least cached length.
  if (task.text.length <= 2000 && !(task.files ?? task.history ?? task.instructions ?? task.project))
    return readAgain;
  // A step that only comes after another may never run, so no write is paid for on its account.
  const waits = waitsOf(steps, inputsOf);
  const first = new Map<string, number>();
  for (const [position, { worker, files }] of steps.entries()) {
    const key = JSON.stringify([worker, files]);
    const writer = first.get(key) ?? position;
    first.set(key, writer);
    if (waits[position]?.has(writer)) readAgain.add(writer);
  }
  return readAgain;
}

/** The dollars that each step would cost if every reply filled its cap, with no retry. `Infinity` if it is open-ended. */
export function worstCaseUsd({ steps }: RoundPlan, pool: Pool, request: StepRequest): number[] {
  const longestReply: number[] = [];
  const largestCap = Math.max(...pool.ranked.map((worker) => worker.quote(request).cap));
  return steps.map((step, position) => {
    const quote = quoteOf(step, pool, request);
    longestReply.push(quote?.cap ?? largestCap);
    if (isOpenEnded(step, pool, request)) return Infinity;
    if (!quote) return 0;
    const inputTokens = inputsOf(step, position).reduce(
      (sum, input) => sum + (longestReply[input] ?? 0) + REPLY_FRAMING_TOKENS,
      quote.inputTokens,
    );
    return usdOf({ ...quote, inputTokens }, quote.cap);
  });
}

/** The limit that would probably leave no room for each step, if replies are of the usual length. */
export function likelySkips(
  { steps }: RoundPlan,
  pool: Pool,
  request: StepRequest,
): (BudgetLimit | undefined)[] {
  const free = request.scope.run.ledger.leftFor(undefined);
  // The last step writes the answer, for which room is kept.
  return steps.slice(0, -1).map((step) => {
    const quote = quoteOf(step, pool, { ...request, scope: request.scope.child(1, "working") });
    if (!quote) return undefined;
    const least = leastOf(quote);
    const limit = (["calls", "usd", "tokens"] as const).find((key) => least[key] > free[key]);
    if (!limit) add(free, leastOf({ ...quote, floor: Math.min(quote.floor, USUAL_OUTPUT_TOKENS) }), -1);
    return limit;
  });
}

/** Only the budget bounds a nested conductor, or a worker with tools. */
function isOpenEnded({ worker, duty }: PlannedStep, pool: Pool, { tools }: StepRequest): boolean {
  const hasTools = tools && duty !== "read" && duty !== "merge" && pool.find(worker)?.traits.tools;
  return worker === CONDUCTOR_NAME || Boolean(hasTools);
}

/** Nothing for a vote or a nested conductor, which send no request of their own. */
function quoteOf(
  { worker, subtask, files }: PlannedStep,
  pool: Pool,
  request: StepRequest,
): Quote | undefined {
  return pool.find(worker)?.quote({ ...request, subtask, task: withFiles(request.task, files) });
}
