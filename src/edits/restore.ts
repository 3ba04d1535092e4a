// Models see files with keys hidden, so an edit is made on the hidden text, and then the keys are put back.
import { messageOf } from "../errors.ts";
import { countHidden, fillHidden, HIDDEN, type HiddenText, restoreValues } from "../text/restore-secrets.ts";
import { DiffError } from "./diff.ts";

/** A new text for one stretch of a hidden text. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

export function withSecretsOf(original: HiddenText, edited: string, path: string): string {
  try {
    return restoreValues(edited, original);
  } catch (cause) {
    throw new DiffError(`Cannot change ${path}. ${messageOf(cause)}`, { cause });
  }
}

/** The real text after a splice. Keys outside the stretch are known by their places, however alike their lines are. */
export function spliced(file: HiddenText, { start, end, text }: Splice, path: string): string {
  const [head, old, tail] = [file.text.slice(0, start), file.text.slice(start, end), file.text.slice(end)];
  const [first, last] = [countHidden(head), file.values.length - countHidden(tail)];
  if (first + countHidden(old) !== last) {
    throw new DiffError(`The edit cuts through a ${HIDDEN} in ${path}. Take in all of it, or none.`);
  }
  const source = last > first ? { text: old, values: file.values.slice(first, last) } : file;
  return (
    fillHidden(head, file.values) +
    withSecretsOf(source, text, path) +
    fillHidden(tail, file.values.slice(last))
  );
}
