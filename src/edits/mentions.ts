// Whether the prose above a change speaks of another file than the one that it would go to.
import { readdirSync } from "node:fs";
import { join, posix } from "node:path";
import { bestEffort } from "../system/best-effort.ts";
import { type FileChange, oldSide } from "./diff.ts";
import { readState } from "./edits.ts";
import { isFileName } from "./label.ts";
import { LineIndex, loosely, type WorkLimit } from "./line-index.ts";
import { otherFileAmong, type Place } from "./locate.ts";

const MAX_LISTED = 20_000;

export class Mentions {
  readonly #place: Place;
  readonly #work: WorkLimit;
  #byStem: Map<string, string[]> | undefined;

  constructor(place: Place, work: WorkLimit) {
    this.#place = place;
    this.#work = work;
  }

  otherFile({ otherNames = [], hunks }: FileChange, path: string): string | undefined {
    const words = otherNames.filter((word) => !`/${path}`.endsWith(posix.join("/", word)));
    this.#work.spend(words.length * 200);
    const named = otherFileAmong(words, path, this.#place) ?? words.find(isFileName);
    if (named !== undefined) return named;
    // "The notice" may be NOTICE, or only a word. It matters if the change would fit there too.
    const wanted = oldSide(hunks[0]?.lines ?? []).map(({ text }) => text);
    return words
      .flatMap((word) => (this.#byStem ??= this.#list()).get(word.toLowerCase()) ?? [])
      .find((other) => other !== path && (wanted.length === 0 || this.#holds(other, wanted)));
  }

  #holds(path: string, wanted: string[]): boolean {
    const text = bestEffort(() => readState(this.#place.folder, path))?.bytes.toString() ?? "";
    this.#work.spend(text.length >> 2);
    return new LineIndex(text.split(/\r?\n/), this.#work).find(wanted, loosely).length > 0;
  }

  /** The project's files by their names in small letters, with no extension. The nearest to the root come first. */
  #list(): Map<string, string[]> {
    const byStem = new Map<string, string[]>();
    const folders = [""];
    let listed = 0;
    for (const folder of folders) {
      const entries = bestEffort(() =>
        readdirSync(join(this.#place.folder, folder), { withFileTypes: true }),
      );
      for (const entry of entries ?? []) {
        if ((listed += 1) > MAX_LISTED) return byStem;
        const [path, stem] = [posix.join(folder, entry.name), posix.parse(entry.name).name.toLowerCase()];
        if (entry.isDirectory() && !/^\.|^node_modules$/.test(entry.name)) folders.push(path);
        // "a" is a word far more often than it is a.py.
        else if (entry.isFile() && stem.length > 2) byStem.set(stem, [...(byStem.get(stem) ?? []), path]);
      }
    }
    return byStem;
  }
}
