import { applyPatch } from "diff";
import { DiffError } from "../../edits/diff.ts";
import { bestEffort } from "../../system/best-effort.ts";
import { countHidden, fillHidden, HIDDEN } from "../../text/restore-secrets.ts";
import type { Secrets } from "../../text/secrets.ts";
import { hashOf } from "./entries.ts";
import type { PatchPart } from "./patch-parts.ts";

/** Bounds the search, whose every try hashes the file. */
const MOST_TRIES = 1000;

/**
 * The file that a part with hidden keys made in the run, of the very `bytes` that the run found. `keys` are those in all
 * of the patch's files, since a step may have moved one. Only the patch's own hash says that a guess is right.
 */
export function withRealKeys(
  part: PatchPart,
  bytes: Buffer,
  keys: readonly string[],
  secrets: Secrets,
): Buffer {
  const original = bytes.toString();
  // The hunks' line numbers are exact, and the lines that stay are taken from the file.
  const edited = applyPatch(original, part.body, { autoConvertLineEndings: false, compareLine: () => true });
  for (const text of edited === false ? [] : guesses(edited, original, keys, secrets)) {
    const guess = Buffer.from(text);
    if (hashOf(guess) === part.newHash) return guess;
  }
  throw new DiffError(
    `The patch writes a ${HIDDEN} in ${part.to}, and none of the keys in the files that it changes is that one. Make this change by hand.`,
  );
}

function* guesses(
  edited: string,
  original: string,
  keys: readonly string[],
  secrets: Secrets,
): Generator<string> {
  yield edited;
  yield bestEffort(() => secrets.restore(secrets.hide(edited), original)) ?? edited;
  const [places, { length }] = [countHidden(edited), keys];
  for (let choice = 0; choice < Math.min(length ** places, MOST_TRIES); choice += 1) {
    const keyAt = (_: unknown, place: number): string =>
      keys[Math.floor(choice / length ** place) % length] ?? HIDDEN;
    yield fillHidden(edited, Array.from({ length: places }, keyAt));
  }
}
