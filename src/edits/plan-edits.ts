import { isUtf8 } from "node:buffer";
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, posix, relative, resolve, sep } from "node:path";
import { messageOf, systemCodeOf } from "../errors.ts";
import { hasSecretName } from "../system/secret-names.ts";
import { bestEffort } from "../system/best-effort.ts";
import { isInside } from "../system/inside.ts";
import { countOf } from "../text/format.ts";
import { oneLine } from "../text/shorten.ts";
import { DiffError, type FileChange, type Hunk } from "./diff.ts";
import { type FileEdit, type FileState, isSameState, modeWith, readState } from "./edits.ts";
import { WorkLimit } from "./line-index.ts";
import { TextEditor } from "./text-editor.ts";

const MAX_PATH_CHARACTERS = 1024;
const MAX_CHANGES = 2000;
const MAX_FAULTS = 10;

/** A file as the changes so far have left it. Its bytes are out of date once it has an editor. */
type Draft = FileState & { editor?: TextEditor; origin?: string };

/** Works out what a diff does to a project, and writes nothing. One `DiffError` covers the files that failed. */
export function planEdits(changes: readonly FileChange[], project: string): FileEdit[] {
  if (changes.length > MAX_CHANGES) {
    throw new DiffError(`The diff is over the limit of ${countOf(MAX_CHANGES, "file")} or blocks.`);
  }
  const plan = new EditPlan(project);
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
  readonly #project: string;
  readonly #originals = new Map<string, FileState | undefined>();
  readonly #drafts = new Map<string, Draft | undefined>();

  constructor(project: string) {
    this.#project = project;
  }

  add(change: FileChange): void {
    const { hunks, executable } = change;
    const paired = Boolean(change.from?.startsWith("a/") && change.to?.startsWith("b/"));
    // To delete or move a link must not take its target away.
    const movesFile =
      change.from !== undefined && withoutPrefix(change.from) !== withoutPrefix(change.to ?? "");
    const [from, to] = [change.from, change.to].map((path) => path && this.#locate(path, paired, movesFile));
    // Headers such as "--- app.js.orig" name a file that never was.
    const source = from && [from, to].find((path) => path && this.#read(path));
    const onlyAdds = hunks.length > 0 && hunks.every(({ lines }) => lines.every(({ kind }) => kind === "+"));
    if (from && !source && !(to && onlyAdds)) {
      throw new DiffError(`There is no file ${from}. Give paths from the project's root.`);
    }
    if (from && from === to && hunks.length === 0 && executable === undefined) {
      throw new DiffError(
        `The diff for ${from} changes nothing. Give its changed lines as text, in "@@" hunks.`,
      );
    }
    const old = source ? this.#read(source) : undefined;
    if (to) {
      const replaced = this.#read(to);
      const base = old && change.copies ? stateOf(old) : old;
      if (base && change.copies) this.work.spend(base.bytes.length);
      const draft: Draft = {
        bytes: Buffer.alloc(0),
        ...base,
        mode: modeWith(executable, (old ?? replaced)?.mode),
      };
      if (hunks.length > 0) draft.editor = this.#edit(draft, old ? hunks : [asNewFile(hunks)], to);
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
      edits.push({ path, before, after, movedFrom: moved ? origin : undefined });
    }
    if (edits.length === 0) throw new DiffError("The diff leaves every file as it was.");
    return edits;
  }

  #edit(draft: Draft, hunks: readonly Hunk[], path: string): TextEditor {
    if (!draft.editor && !isUtf8(draft.bytes))
      throw new DiffError(`${path} is not UTF-8, so no diff can change it.`);
    const editor = draft.editor ?? new TextEditor(draft.bytes.toString(), this.work);
    for (const hunk of hunks) editor.apply(hunk, path);
    return editor;
  }

  #read(path: string): Draft | undefined {
    if (!this.#originals.has(path)) {
      const state = readState(this.#project, path);
      // A message about a hunk would quote the file, and the patch would be stored with its lines.
      if (state && hasSecretName(join(this.#project, path))) {
        throw new DiffError(`${path} may hold secrets, so no patch may change it.`);
      }
      this.work.spend((state?.bytes.length ?? 0) >> 2);
      this.#originals.set(path, state);
      this.#drafts.set(path, state && { ...state, origin: path });
    }
    return this.#drafts.get(path);
  }

  /** The path from the project's root that a diff means. `paired` says that its `a/` and `b/` are surely prefixes. */
  #locate(written: string, paired: boolean, keepsLink: boolean): string {
    if (written.length > MAX_PATH_CHARACTERS) {
      throw new DiffError(
        `${oneLine(written, 80)} is over ${countOf(MAX_PATH_CHARACTERS, "character")} long.`,
      );
    }
    const project = this.#project;
    const path = written.replaceAll("\\", "/");
    const bare = withoutPrefix(path);
    const fromRoot = isAbsolute(bare) ? relative(project, bare) : bare;
    const readings = [
      fromRoot,
      ...withoutProjectName(fromRoot, project),
      ...(paired || bare === path ? [] : [path]),
    ];
    const candidates = readings.map((reading) => resolve(project, reading));
    // Each missing folder of a path costs a look at the disk.
    this.work.spend(path.split("/").length * 200);
    const chosen =
      candidates.find((candidate) => existsSync(candidate)) ??
      candidates.find((candidate) => existsSync(dirname(candidate))) ??
      resolve(project, fromRoot);

    const isLink = keepsLink && bestEffort(() => lstatSync(chosen).isSymbolicLink());
    const real = isLink ? join(realPathOf(dirname(chosen)), basename(chosen)) : realPathOf(chosen);
    if (isInside(project, real) && real !== project) return relative(project, real).replaceAll(sep, "/");
    throw new DiffError(
      `${written} is outside the project. Give paths from the project's root, with no "..".`,
    );
  }
}

function withoutPrefix(path: string): string {
  return path.replace(/^[ab]\//, "");
}

function stateOf({ bytes, mode, editor }: Draft): FileState {
  return { bytes: editor ? Buffer.from(editor.text()) : bytes, mode };
}

/** In a new file, a line that has lost its plus sign can only be one more line to add. */
function asNewFile(hunks: readonly Hunk[]): Hunk {
  return { anchors: [], lines: hunks.flatMap(({ lines }) => lines.map((line) => ({ ...line, kind: "+" }))) };
}

/** Models repeat paths as they were shown, which may be from a folder above the project. */
function withoutProjectName(path: string, project: string): string[] {
  const parts = path.split("/");
  return [...parts.keys()]
    .slice(1, project.split(sep).length)
    .filter((count) => project.endsWith(sep + parts.slice(0, count).join(sep)))
    .map((count) => parts.slice(count).join("/"));
}

/** Follows the links in as much of the path as exists. */
function realPathOf(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path));
}
