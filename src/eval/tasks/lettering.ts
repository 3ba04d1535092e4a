// Many files letter their options themselves. Those letters are taken off, so that a worker sees each once.
import { letterAt } from "../../answers/choice.ts";

/** `(A)`, `[A]`, `A)`, `a )`, `A.` or `A:`, but not the start of "A.D. 70". */
const LABEL = /^\s*(?:[(（[]([a-z])[)）\]][.:]?|([a-z])(?: ?[)）:：．、]|\.(?![a-z]\.)))\s*(?=\S)/i;

/** The text after its label. Undefined unless that label is `letter`, and something follows it. */
export function withoutLabel(text: string, letter: string): string | undefined {
  const label = LABEL.exec(text);
  return label && (label[1] ?? label[2])?.toUpperCase() === letter ? text.slice(label[0].length) : undefined;
}

/** Only if all are lettered in order, since one alone may be a name such as "A. Lincoln". */
export function withoutLabels(options: readonly string[]): string[] {
  const texts = options.map((text, position) => withoutLabel(text, letterAt(position)));
  // AQuA has "A)A)59".
  return texts.every((text) => text !== undefined) ? withoutLabels(texts) : [...options];
}

const INLINE_LABEL = /(?:^|[,;]? )\(?([a-z]) ?[.)]/gi;

/** The options of "A) 1 B) 2" or "a ) 1 , b ) 2", each with its label. */
export function inlineOptions(cell: string): string[] | undefined {
  const line = cell.trim();
  const labels: RegExpExecArray[] = [];
  const first = /^\(?a ?[.)]/i.exec(line)?.[0];
  if (first === undefined) return undefined;
  for (const label of line.matchAll(INLINE_LABEL)) {
    // In "A) f (b) B) 2", only a label of the first one's form starts an option.
    const letter = letterAt(labels.length);
    const wanted = first.replace("A", letter).replace("a", letter.toLowerCase());
    if (label[0].replace(/^[,; ]+/, "") === wanted) labels.push(label);
  }
  const options = labels.map(({ index }, at) => line.slice(index, labels[at + 1]?.index));
  return options.length < 2 ? undefined : options.map((option) => option.replace(/^[,; ]+/, ""));
}
