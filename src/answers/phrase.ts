import { SENTENCE_END } from "./languages.ts";
import { plainMath, quantityOf } from "./notation.ts";
import { isDenial, isHedge, withoutOpinion } from "./stance.ts";
import { bare, denies, finalStatement, LONGEST_ANSWER } from "./statement.ts";

const MOST_WORDS = 6;
// In "A minor" and "A positive" the letter is the answer.
const ARTICLE = /^(?:the|an?(?! (?:major|minor|flat|sharp|positive|negative|and|or)\b)) (?=\p{L}{2})/iu;

/** `Bb` and `bb` differ in case alone. `II` is a numeral. */
const GENOTYPE = /^(?:([a-hj-z])\1)+$/i;

/** One spelling of a name or a sentence, whatever its case, quotes, leading article, spacing and typesetting. */
export function canonicalWords(text: string): string {
  return plainMath(text.normalize("NFKC"))
    .replace(/["“”「」«»]|(?<![\w)]|\d')['‘’]|(?<=\p{L}{2})['‘’]/gu, "")
    .replace(/(?<=\p{L}{2})!$/u, "")
    .replace(SENTENCE_END, "")
    .trim()
    .replace(ARTICLE, "")
    .replace(/\p{L}{2,}/gu, (word) => (GENOTYPE.test(word) ? word : word.toLowerCase()))
    .replace(/\{(\w)\}/g, "$1")
    .replace(/(?<!\d) (?!\p{L})|(?<!\p{L}) (?!\d)/gu, "");
}

/** Like `canonicalWords`, without a unit. Undefined for prose. */
export function canonicalPhrase(text: string): string | undefined {
  const plain = quantityOf(text);
  const words = plain.match(/(?<![\\\p{L}])\p{L}{2,}/gu) ?? [];
  return plain === "" || words.length > MOST_WORDS ? undefined : canonicalWords(plain);
}

/** The words with which a reply answers `task`, without the sentence around them. */
export function readPhrase(task: string, reply: string): string | undefined {
  const statement = finalStatement(reply);
  if (statement?.delimited) return statement.text;
  if (statement && denies(statement)) return undefined;
  const opening = reply.trimStart().slice(0, LONGEST_ANSWER).split(/\r?\n/, 1)[0] ?? "";
  const said = bare(statement ?? { text: opening, delimited: false });
  const text = statement ? withoutOpinion(said) : said;
  const isOneWord = /^\p{L}+$/u.test(text) && !opening.endsWith(":");
  const answer =
    /^(yes|no|true|false)[,.!] /i.exec(text)?.[1] ??
    newPart(text.replaceAll("**", "").split(/(?<=\p{Ll}{3})\. /u, 1)[0] ?? "", task);
  const phrase = answer ?? (statement || isOneWord ? text : undefined);
  // "x = 3 or x = -2" lists solutions.
  const isUnsure =
    isHedge(text.split(/\b(?:because|since)\b|\. (?!Or )/, 1)[0] ?? "") && !/[=<>]|\\[lg]e/.test(text);
  return phrase === undefined || isUnsure || isDenial(phrase) ? undefined : phrase;
}

/** Of "The capital of France is Paris", the side that does not repeat the task. */
function newPart(sentence: string, task: string): string | undefined {
  const sides = sentence.split(/ (?:is|are|was|were) |(?<=^it)['’]s /i);
  if (sides.length !== 2) return undefined;
  const known = new Set([...wordsOf(task), "it", "the"]);
  const [left, right] = sides.map((side) => wordsOf(side).every((word) => known.has(word)));
  return left === right ? undefined : sides[left ? 1 : 0];
}

export function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}
