import type { EvalTask } from "../../eval/tasks/task.ts";

/** So many words in a row are a quotation, and fewer may be chance. */
const QUOTED_WORDS = 8;
/** A letter, or a number of two digits, gives nothing away without its question. */
const SHORTEST_ANSWER = 3;
/** What more tasks than this share is their format or a class's label, which advice may well name. */
const MOST_SHARERS = 2;

/**
 * Finds the words of `text` that come from one of the `shown` tasks or its gold answer. What `known` holds was written
 * without them.
 */
export function leakIn(text: string, known: string, shown: readonly EvalTask[]): string | undefined {
  const [written, old] = [spaced(text), spaced(known)];
  const isNew = (phrase: string): boolean => written.includes(` ${phrase} `) && !old.includes(` ${phrase} `);
  const sharers = new Map<string, number>();
  for (const { question, answer, solution = "" } of new Set(shown)) {
    const phrases = [question, answer, solution].flatMap(phrasesOf);
    for (const phrase of new Set(phrases.filter(isNew))) sharers.set(phrase, (sharers.get(phrase) ?? 0) + 1);
  }
  return [...sharers].find(([, count]) => count <= MOST_SHARERS)?.[0];
}

/** Each run of words that would be a quotation. A short text is quoted only whole. */
function phrasesOf(text: string): string[] {
  const words = wordsOf(text);
  if (words.join("").length < SHORTEST_ANSWER) return [];
  const runs = Math.max(1, words.length - QUOTED_WORDS + 1);
  return Array.from({ length: runs }, (_, at) => words.slice(at, at + QUOTED_WORDS).join(" "));
}

/** In scripts that put no space between words, each character counts as one. */
function wordsOf(text: string): string[] {
  const plain = text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/(?<=\d),(?=\d{3}\b)/g, "")
    .replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu, " $& ");
  return plain.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

function spaced(text: string): string {
  return ` ${wordsOf(text).join(" ")} `;
}
