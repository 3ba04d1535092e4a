import { asksForSeveral, readChoice, readChoices } from "./choice.ts";
import { inOrderIfAsked, meaningOf } from "./equivalence.ts";
import { readFormula } from "./formula.ts";
import { NOT } from "./languages.ts";
import { readLiteral } from "./literal.ts";
import { canonicalNumber, readNumber } from "./number.ts";
import { canonicalPhrase, readPhrase } from "./phrase.ts";
import { readProgram } from "./program.ts";
import { bare, finalStatement } from "./statement.ts";
import { asksForProgram, kindOf } from "./task-kind.ts";

/**
 * A reply's final answer in a form that replies share when a grader would call them the same. Undefined when it states
 * nothing to compare, as with prose. A key may be the empty string, which is a program's possible output.
 */
export function answerKey(task: string, reply: string): string | undefined {
  const answer = read(task, reply);
  return answer?.isCanonical === false ? meaningOf(inOrderIfAsked(task, answer.text)) : answer?.text;
}

/** The final answer that a reply states, for a person to read. */
export function statedAnswer(task: string, reply: string): string | undefined {
  return read(task, reply)?.text;
}

/** "42 Äpfel" or "42个": a number, and at most one word for what it counts. */
const COUNT = /^-?\p{Nd}[\p{Nd}.,\s]*(?:[^\s -~]{1,12}|\p{L}{3,20})?$/u;

/** Words around a number that could not be read only bound it or doubt it. */
const VAGUE = new RegExp(String.raw`(?<![\\\p{L}])\p{L}{4}.* -?\d|\d (?:to|out of) \d|\d(?:\?| ${NOT})`, "u");

interface Answer {
  text: string;
  /** Equal answers already have equal texts. */
  isCanonical: boolean;
}

function canonical(text: string | undefined): Answer | undefined {
  return text === undefined ? undefined : { text, isCanonical: true };
}

function read(task: string, reply: string): Answer | undefined {
  const wanted = kindOf(task);
  if (wanted.kind === "choice")
    return canonical((asksForSeveral(task) ? readChoices : readChoice)(reply, wanted.options));
  if (wanted.kind === "output") return canonical(readLiteral(reply));
  if (wanted.kind === "open" && asksForProgram(task)) return canonical(readProgram(reply));
  const statement = finalStatement(reply);
  const isNumber = wanted.kind === "quantity" || (statement && COUNT.test(bare(statement)));
  const number = isNumber ? readNumber(reply) : undefined;
  if (number !== undefined) return canonical(number);
  // The first line of a long reply is its answer only where the task asked for a short one.
  if (wanted.kind !== "short" && !statement) return undefined;
  const phrase = readPhrase(task, reply);
  const text = phrase !== undefined && /\$|\\\(/.test(phrase) ? (readFormula(reply) ?? phrase) : phrase;
  if (text === undefined || (canonicalNumber(text) ?? canonicalPhrase(text)) === undefined) return undefined;
  const isVague = wanted.kind === "quantity" && !statement?.delimited && VAGUE.test(text);
  return isVague ? undefined : { text, isCanonical: false };
}

/** Guesses whether a task has a short final answer, so that replies to it can be compared and voted on. */
export function isComparable(task: string): boolean {
  return kindOf(task).kind !== "open";
}
