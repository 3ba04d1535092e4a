import { isQualified, isRejected, withoutLeadIn } from "./stance.ts";
import { bare, denies, finalStatement } from "./statement.ts";

const FORMULA = /\$([^$]+)\$|\\\((.+?)\\\)/g;
const WORDS_AROUND = /\p{L}{3}/u;
const QUALIFIES = /\b(?:not|than|or|except|times|plus|minus|twice|half)\b/;

/** The maths that a reply states. A sentence such as "the point $(1, 2)$" stands for its one formula. */
export function readFormula(reply: string): string | undefined {
  const statement = finalStatement(reply);
  if (!statement || denies(statement)) return undefined;
  const text = statement.delimited ? statement.text : withoutLeadIn(bare(statement));
  const [formula, another] = statement.delimited ? [] : text.matchAll(FORMULA);
  const around = text.replace(FORMULA, "");
  if (!formula || another || !WORDS_AROUND.test(around) || QUALIFIES.test(around)) return text;
  const end = formula.index + formula[0].length;
  return [isRejected, isQualified].some((test) => test(text, formula.index, end))
    ? undefined
    : (formula[1] ?? formula[2]);
}
