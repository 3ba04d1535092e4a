import type { ToolTurn } from "../domain/task.ts";
import { cutMiddle, fairShare } from "../text/shorten.ts";
import { CUT_NOTE_LENGTH, type Prompt } from "./prompt.ts";

/** Low for prose and about right for code. A server that still refuses gets less on the next attempt. */
export const CHARACTERS_PER_TOKEN = 3.5;

const CLEARED = "[Removed to make room. Call the tool again if you still need this.]";
/** Clearing changes what a provider has cached, so enough is cleared at once to last several turns. */
const FILL_AFTER_CLEARING = 0.7;

/** What one request sends. */
export interface Context {
  prompt: Prompt;
  toolTurns: readonly ToolTurn[];
  /** In characters. */
  length: number;
  /** How many of the oldest turns have lost their results. */
  cleared: number;
}

/**
 * Fits a prompt and its tool turns into `room` characters: old tool results go first, then the longest texts.
 * The oldest `wasCleared` turns have lost their results in an earlier request, and never get them back.
 */
export function fitContext(whole: Prompt, turns: readonly ToolTurn[], room: number, wasCleared = 0): Context {
  if (turns.length === 0) return contextOf(whole.shortenedTo(room), turns);
  const clearing = (count: number): ToolTurn[] =>
    turns.map((turn, index) => (index < count ? withoutResults(turn) : turn));
  const lengthWith = (count: number): number => whole.length + lengthOf(clearing(count));
  let cleared = wasCleared;
  if (lengthWith(cleared) > room) {
    while (cleared < turns.length - 1 && lengthWith(cleared) > room * FILL_AFTER_CLEARING) cleared += 1;
  }
  const toolTurns = clearing(cleared);
  const latest = toolTurns.pop() as ToolTurn;
  const spare = room - lengthOf([...toolTurns, { ...latest, results: [] }]);
  const lengths = latest.results.map(({ text }) => text.length);
  const prompt = whole.shortenedTo(Math.max(spare / 2, spare - lengths.reduce((sum, each) => sum + each, 0)));
  const longest = fairShare(lengths, spare - prompt.length);
  if (lengths.every((length) => length <= longest)) return contextOf(prompt, [...toolTurns, latest], cleared);
  const keep = Math.max(0, longest - CUT_NOTE_LENGTH);
  const results = latest.results.map((result) => ({
    ...result,
    text: result.text.length > keep + CUT_NOTE_LENGTH ? cutMiddle(result.text, keep) : result.text,
  }));
  return contextOf(prompt, [...toolTurns, { ...latest, results }], cleared);
}

export function contextOf(prompt: Prompt, toolTurns: readonly ToolTurn[], cleared = 0): Context {
  return { prompt, toolTurns, cleared, length: prompt.length + lengthOf(toolTurns) };
}

function withoutResults(turn: ToolTurn): ToolTurn {
  const results = turn.results.map((result) =>
    result.text.length > CLEARED.length ? { ...result, text: CLEARED } : result,
  );
  return { ...turn, results };
}

function lengthOf(turns: readonly ToolTurn[]): number {
  let length = 0;
  for (const { text, calls, results } of turns) {
    length += text.length;
    for (const call of calls) length += call.arguments.length;
    for (const result of results) length += result.text.length;
  }
  return length;
}
