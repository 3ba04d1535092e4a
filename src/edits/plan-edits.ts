import { isUtf8 } from "node:buffer";
import { join, posix } from "node:path";
import { messageOf, systemCodeOf } from "../errors.ts";
import { hasSecretName } from "../system/secret-names.ts";
import { countOf } from "../text/format.ts";
import type { Secrets } from "../text/secrets.ts";
import { oneLine } from "../text/shorten.ts";
import { DiffError, type FileChange, type Hunk, onlyAdds } from "./diff.ts";
import { type FileEdit, type FileState, isSameState, modeWith, readState } from "./edits.ts";
import { LineIndex, trimmed, WorkLimit } from "./line-index.ts";
import { refuseNumberedText } from "./line-numbers.ts";
import { locateChange, type Place } from "./locate.ts";
import { Mentions } from "./mentions.ts";
import { refuseOmittedText } from "./omissions.ts";
import { withSecretsOf } from "./restore.ts";
import { TextEditor } from "./text-editor.ts";

const MAX_CHANGES = 2000;
const MAX_FAULTS = 10;

/** A file as the changes so far have left it. Its bytes are out of date once it has an editor. */
type Draft = FileState & { editor?: TextEditor; origin?: string; restore?: (edited: string) => string };

export function refuseTooMany(changes: readonly FileChange[]): void {
  if (changes.length > MAX_CHANGES) {
    throw new DiffError(`The diff is over the limit of ${countOf(MAX_CHANGES, "file")} or blocks.`);
  }
}

/**
 * Works out what a diff does to a project, and writes nothing. One `DiffError` covers the files that failed. With `secrets`,
 * hunks are placed in the text as models see it, and what was hidden is put back.
 */
export function planChanges(changes: readonly FileChange[], place: Place, secrets?: Secrets): FileEdit[] {
  refuseTooMany(changes);
  const plan = new EditPlan(place, secrets);
  const faults: string[] = [];
  for (const change of changes) {
    try {
      plan.add(change);
    } catch (error) {
      if (error instanceof DiffError) faults.push(error.message);
      else if (systemCodeOf(error))
        faults.push(`Cannot read ${change.from ?? change.to}: ${messageOf(error)}`);
      else throw error;
      if (faults.length === MAX_FAULTS || plan.work.exceeded) break;
    }
  }
  if (faults.length > 0) throw new DiffError(faults.join("\n\n"));
  return plan.edits();
}

class EditPlan {
  readonly work = new WorkLimit();
  readonly #place: Place;
  readonly #secrets: Secrets | undefined;
  readonly #mentions: Mentions;
  readonly #originals = new Map<string, FileState | undefined>();
  readonly #drafts = new Map<string, Draft | undefined>();

  constructor(place: Place, secrets: Secrets | undefined) {
    this.#place = place;
    this.#secrets = secrets;
    this.#mentions = new Mentions(place, this.work);
  }

  add(change: FileChange): void {
    const { hunks, executable } = change;
    const [from, to] = locateChange(change, this.#place, this.work);
    // Headers such as "--- app.js.orig" name a file that never was.
    const source = from && [from, to].find((path) => path && this.#read(path));
    if (from && !source && !(to && onlyAdds(hunks))) {
      throw new DiffError(`There is no file ${from}. Give paths from the project's root.`);
    }
    const path = source || to;
    if (path) this.#refuseDoubt(change, path);
    if (from && from === to && hunks.length === 0 && executable === undefined) {
      throw new DiffError(
        `The diff for ${from} changes nothing. Give its changed lines as text, in "@@" hunks.`,
      );
    }
    const old = source ? this.#read(source) : undefined;
    if (to) {
      const replaced = this.#read(to);
      // As in git, a copy is of the file before the diff.
      const base = source && old && change.copies ? (this.#originals.get(source) ?? stateOf(old)) : old;
      const earlier = old ? undefined : (replaced ?? this.#originals.get(to));
      if (base && change.copies) this.work.spend(base.bytes.length);
      const draft: Draft = {
        bytes: Buffer.alloc(0),
        ...base,
        mode: modeWith(executable, (old ?? earlier)?.mode),
      };
      if (hunks.length > 0) {
        const editor = (draft.editor ??= this.#open(draft, to, old ? undefined : replaced));
        for (const hunk of old ? hunks : [asNewFile(hunks)]) editor.apply(hunk, to);
      }
      if (earlier) {
        const [before, after] = [stateOf(earlier).bytes.toString(), stateOf(draft).bytes.toString()];
        refuseNumberedText(before, after, to);
        refuseOmittedText(before, after, to);
      }
      if (replaced && source !== to) refuseReplacing(stateOf(replaced), stateOf(draft), change, to);
      this.#drafts.set(to, draft);
    }
    if (source && source !== to && !change.copies) this.#drafts.set(source, undefined);
  }

  edits(): FileEdit[] {
    const edits: FileEdit[] = [];
    for (const [path, draft] of this.#drafts) {
      const [before, after] = [this.#originals.get(path), draft && stateOf(draft)];
      if (isSameState(before, after)) continue;
      for (let folder = posix.dirname(path); after && folder !== "."; folder = posix.dirname(folder)) {
        if (this.#drafts.get(folder)) throw new DiffError(`${folder} cannot be both a file and a folder.`);
      }
      const origin = draft?.origin;
      const moved = !before && origin !== undefined && !this.#drafts.get(origin);
      edits.push({ path, before, after, origin, movedFrom: moved ? origin : undefined });
    }
    return edits;
  }

  #refuseDoubt(change: FileChange, path: string): void {
    const { otherReadings } = change;
    const other = this.#mentions.otherFile(change, path);
    if (other !== undefined) {
      throw new DiffError(
        `It cannot be told whether a change is for ${path} or ${other}, which the text above it mentions. Put its path alone on the line before it.`,
      );
    }
    const draft = otherReadings && this.#read(path);
    if (!draft) return;
    const file = new LineIndex(stateOf(draft).bytes.toString().split("\n"), this.work);
    const held = otherReadings.find((lines) => file.find(lines, trimmed).length > 0);
    if (!held) return;
    throw new DiffError(
      `It cannot be told whether "${oneLine(held.at(-1) ?? "", 80)}" is text of ${path} or not. Put the diff in a fence, with a space before each unchanged line, or use another form of edit.`,
    );
  }

  /** `replaced` is the file whose place a new one takes, and whose keys it may keep. */
  #open(draft: Draft, path: string, replaced: Draft | undefined): TextEditor {
    if (!isUtf8(draft.bytes)) throw new DiffError(`${path} is not UTF-8, so no diff can change it.`);
    const text = draft.bytes.toString();
    if (!this.#secrets) return new TextEditor(text, this.work);
    // A file that this diff deletes and then adds again has no draft.
    const earlier = replaced ? stateOf(replaced) : text === "" ? this.#originals.get(path) : undefined;
    const hidden = this.#secrets.hideToEdit(earlier ? earlier.bytes.toString() : text);
    draft.restore = (edited) => withSecretsOf(hidden, edited, path);
    return new TextEditor(earlier ? text : hidden.text, this.work);
  }

  #read(path: string): Draft | undefined {
    if (!this.#originals.has(path)) {
      const state = readEditable(this.#place, path);
      this.work.spend((state?.bytes.length ?? 0) >> 2);
      this.#originals.set(path, state);
      this.#drafts.set(path, state && { ...state, origin: path });
    }
    return this.#drafts.get(path);
  }
}

export function readEditable({ folder, project }: Place, path: string): FileState | undefined {
  const state = readState(folder, path);
  // A message about a hunk would quote the file, and the patch would be stored with its lines.
  if (state && hasSecretName(join(project, path))) {
    throw new DiffError(`${path} may hold secrets, so no patch may change it.`);
  }
  return state;
}

/** A model that adds, moves or copies a file may not know that the name is taken. */
function refuseReplacing(before: FileState, after: FileState, { replaces }: FileChange, path: string): void {
  if (before.bytes.length === 0 || before.bytes.equals(after.bytes)) return;
  if (replaces === "always" || (replaces === "if alike" && keepsMost(before, after))) return;
  throw new DiffError(
    `${path} exists already, and its text would be lost. Change it with hunks, or choose another name. To replace it, delete it earlier in the same patch.`,
  );
}

function keepsMost(before: FileState, after: FileState): boolean {
  const linesOf = ({ bytes }: FileState): string[] => bytes.toString().match(/\w.*/g) ?? [];
  const [old, kept] = [new Set(linesOf(before)), new Set(linesOf(after))];
  return [...old].filter((line) => kept.has(line)).length > old.size / 2;
}

function stateOf({ bytes, mode, editor, restore }: Draft): FileState {
  if (!editor) return { bytes, mode };
  return { bytes: Buffer.from(restore ? restore(editor.text()) : editor.text()), mode };
}

/** In a new file, a blank line that has lost its plus sign can only be one more line to add. */
function asNewFile(hunks: readonly Hunk[]): Hunk {
  const lines = hunks.flatMap((hunk) => hunk.lines);
  lines.length = lines.findLastIndex(({ kind }) => kind === "+") + 1;
  return { anchors: [], isSearch: hunks[0]?.isSearch, lines: lines.map((line) => ({ ...line, kind: "+" })) };
}
