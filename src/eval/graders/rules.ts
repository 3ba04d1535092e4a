import { optionsOf, readChoice, readChoices } from "../../answers/choice.ts";
import { areEquivalent, inOrderIfAsked } from "../../answers/equivalence.ts";
import { readFormula } from "../../answers/formula.ts";
import { canonicalLiteral, readLiteral } from "../../answers/literal.ts";
import { canonicalNumber, readNumber } from "../../answers/number.ts";
import { canonicalWords, readPhrase } from "../../answers/phrase.ts";
import { isHedge } from "../../answers/stance.ts";
import { bare, finalStatement } from "../../answers/statement.ts";
import { differInUnit } from "../../answers/unit.ts";
import type { EvalTask, GraderName } from "../tasks/task.ts";
import { type Grade, NO_ANSWER } from "./grader.ts";

/** The graders that read a final answer from the reply and compare it with the gold one. */
export const RULES: Partial<Record<GraderName, (task: EvalTask, reply: string) => Grade>> = {
  choice: gradeChoice,
  number: gradeNumber,
  math: gradeMath,
  exact: gradeExact,
  text: gradeText,
};

function gradeChoice(task: EvalTask, reply: string): Grade {
  const read = task.answer.length > 1 ? readChoices : readChoice;
  return gradeOf(read(reply, optionsOf(task.question)), (letters) => letters === task.answer);
}

function gradeNumber(task: EvalTask, reply: string): Grade {
  return gradeOf(readNumber(reply), (number) => number === canonicalNumber(task.answer));
}

function gradeMath(task: EvalTask, reply: string): Grade {
  const gold = canonicalNumber(task.answer);
  const formula = readFormula(reply);
  // Both may name their unknown, and `y = 5` is not `x = 5`.
  const areEquations = [task.answer, formula ?? ""].every((text) => /^\$?[a-z] ?=[^=]*$/.test(text));
  const number = gold === undefined || areEquations ? undefined : readNumber(reply);
  if (number !== undefined)
    return gradeOf(number, () => number === gold && !differInUnit(formula ?? "", task.answer));
  if (gold !== undefined && formula !== undefined && isHedge(formula)) return NO_ANSWER;
  // Alone, `2 m` is read as two metres. Beside a gold `2m` it is the same formula.
  const isAsWritten = (text: string): boolean => canonicalWords(text) === canonicalWords(task.answer);
  const meant = (text: string): string => inOrderIfAsked(task.question, text);
  return gradeOf(formula, (text) => areEquivalent(meant(text), meant(task.answer)) || isAsWritten(text));
}

/** The whole reply, or the answer that it states, is the gold text letter for letter. */
function gradeExact(task: EvalTask, reply: string): Grade {
  const gold = task.answer.replaceAll("\r\n", "\n");
  const whole = reply.replaceAll("\r\n", "\n").trim();
  if (whole !== "" && whole === gold.trim()) return { verdict: "correct", extracted: whole };
  // The full stop that ends a stated answer may be part of the gold text.
  const endsWithGold = gold.endsWith(".") && whole.endsWith(gold);
  const wanted = canonicalLiteral(gold);
  return gradeOf(readLiteral(reply), (text) => text === wanted || (endsWithGold && `${text}.` === wanted));
}

/** Like `exact`, but for a word or a name, whose case, quotes, leading article and typesetting do not matter. */
function gradeText(task: EvalTask, reply: string): Grade {
  const statement = finalStatement(reply);
  // The gold text may itself be a sentence, a denial or a pair with "or" in it.
  const readings = [statement && bare(statement), readPhrase(task.question, reply)];
  const gold = spelling(task.answer);
  const isGold = (text: string | undefined): boolean => text !== undefined && spelling(text) === gold;
  return gradeOf(readings.find(isGold) ?? readings[1], isGold);
}

/** Here a lone letter is no variable, so its case does not matter either. */
function spelling(text: string): string {
  return canonicalWords(text).replace(/(?<!\p{L})\p{L}(?!\p{L})/gu, (letter) => letter.toLowerCase());
}

/** The grade for an answer that was read from a reply, or could not be. */
function gradeOf(extracted: string | undefined, isCorrect: (extracted: string) => boolean): Grade {
  if (extracted === undefined) return NO_ANSWER;
  return { verdict: isCorrect(extracted) ? "correct" : "wrong", extracted };
}
