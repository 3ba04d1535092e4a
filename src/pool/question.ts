import type { ToolTurn } from "../domain/task.ts";
import { CHARACTERS_PER_TOKEN, type Context, fitContext } from "./context.ts";
import { type MeteredModel, type ModelRequest, OUTPUT_FLOOR } from "./metered-model.ts";

const BE_BRIEF = "\n\nAn earlier attempt ran out of output tokens. Think less, and keep your reply short.";

/** What a model is asked, whole, with what earlier requests have taught about how to ask it. */
export interface Question extends ModelRequest {
  /** An earlier step's whole reply could stand in for its own. */
  readonly hasStandIn?: boolean;
  /** The most characters to send, once the server or the budget has refused more. */
  readonly room?: number;
  /** How many of the oldest tool turns have lost their results. */
  readonly cleared?: number;
  readonly asksForBrevity?: boolean;
  readonly isCutToBudget?: boolean;
}

/** One request for a question, which fits the model's window. */
export type Fitted = ModelRequest & Context;

/** Some servers refuse a prompt and a cap that together pass the window, whatever is really written. */
export function fit(question: Question, contextTokens = Infinity): Fitted {
  const forOutput = Math.min(question.cap, Math.ceil(contextTokens / 4));
  const room = Math.min(
    question.room ?? Infinity,
    Math.floor((contextTokens - forOutput) * CHARACTERS_PER_TOKEN),
  );
  const context = fitContext(question.prompt, turnsOf(question), room, question.cleared);
  const input = Math.ceil(Math.min(room, context.length) / CHARACTERS_PER_TOKEN);
  const cap = Math.min(question.cap, Math.max(forOutput, contextTokens - Math.ceil(input * 1.5)));
  return { ...question, ...context, cap };
}

/** After a reply that ran into `cap`: with a larger one, and a request to be brief. Nothing, if that is of no use. */
export function askedAgain(
  question: Question,
  cap: number,
  largestCap: number,
  wasEmpty: boolean,
): Question | undefined {
  const larger = Math.min(cap * 2, largestCap);
  // A model that thought through the whole cap will do so again unless it gets a larger one.
  if (question.asksForBrevity || (wasEmpty && larger <= cap)) return undefined;
  const prompt = question.prompt.followedBy(BE_BRIEF);
  return { ...question, prompt, cap: Math.max(cap, larger), floor: cap, asksForBrevity: true };
}

/** After the server found `sent` too long. Nothing, if it can be no shorter. */
export function cutToWindow(question: Question, { length, cap }: Fitted): Question | undefined {
  const shortest = within(question, 0).length;
  if (length <= shortest && cap <= OUTPUT_FLOOR) return undefined;
  const room = shortest + Math.floor((length - shortest) / 3);
  return { ...question, room, cap: Math.min(cap, Math.max(OUTPUT_FLOOR, Math.floor(cap / 4))) };
}

/**
 * After the budget refused `refused`. The call that writes the run's first answer, or ends a tool loop, is worth making
 * with less context. Any other is not, nor is one that would only buy a cut-off reply again with less.
 */
export function cutToBudget(
  question: Question,
  refused: Fitted,
  metered: MeteredModel,
): Question | undefined {
  const { ledger } = question.scope.run;
  const isNeeded = (question.isFirstAnswer?.() || turnsOf(question).length > 0) && !question.keep;
  if (!isNeeded || question.asksForBrevity || ledger.cutAnswerAt > 0) return undefined;
  const quote = metered.quote(refused);
  const shortest = within(question, 0);
  const excess = quote.inputTokens - ledger.largestInput(quote);
  const spare = quote.inputTokens - metered.quote({ ...refused, ...shortest }).inputTokens;
  if (excess <= 0 || excess > spare) return undefined;
  const room = shortest.length + Math.floor((refused.length - shortest.length) * (1 - excess / spare) * 0.95);
  return within(question, room).length < refused.length
    ? { ...question, room, isCutToBudget: true }
    : undefined;
}

export function turnsOf({ toolTurns = [] }: Question): readonly ToolTurn[] {
  return toolTurns;
}

function within(question: Question, room: number): Context {
  return fitContext(question.prompt, turnsOf(question), room);
}
