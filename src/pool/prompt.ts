import { type Candidate, isCandidate, isFailedCheck, type Seen } from "../domain/candidate.ts";
import type { PlannedStep } from "../domain/plan.ts";
import { checkOf, NO_STANDINGS, type Standings } from "../domain/standings.ts";
import { verdictLine } from "../events/patch-notes.ts";
import { patchSections } from "../files/git-patch.ts";
import { listOf } from "../text/format.ts";
import type { PromptPart } from "../events/events.ts";
import { type Piece, type Quoted, withLineNumbers } from "../events/prompt-text.ts";
import type { Task, TextFile } from "../domain/task.ts";
import type { StartingFiles } from "../domain/workspace.ts";
import type { Scope } from "../recursion/scope.ts";
import { promptFile } from "../system/prompt-file.ts";
import { fileBlock, filePieces } from "./file-pieces.ts";
import { cutMiddle, fairShare } from "../text/shorten.ts";

/** Room for the note that `cutMiddle` leaves. */
export const CUT_NOTE_LENGTH = 48;
const LONGEST_PATCH_SHOWN = 12_000;
const SUMMARY_LENGTH = 1200;

/** A prompt that remembers where its long texts came from, so that it can be shortened, and stored by reference. */
export class Prompt {
  readonly system: string;
  readonly text: string;
  /** How many characters at the start of `text` are the same for other steps. */
  readonly sharedLength: number;
  readonly #pieces: readonly Piece[];
  readonly #sharedPieces: number;
  #bytes: number | undefined;

  constructor(system: string, pieces: readonly Piece[], sharedPieces = 0) {
    this.system = system;
    this.#pieces = pieces;
    let text = "";
    this.sharedLength = 0;
    for (const [index, piece] of pieces.entries()) {
      text += typeof piece === "string" ? piece : piece.text;
      if (index < sharedPieces) this.sharedLength = text.length;
    }
    this.#sharedPieces = sharedPieces;
    this.text = text;
  }

  get length(): number {
    return this.system.length + this.text.length;
  }

  /** No tokenizer makes more tokens than there are UTF-8 bytes. */
  get bytes(): number {
    return (this.#bytes ??= this.#pieces.reduce(
      (bytes, piece) => bytes + Buffer.byteLength(typeof piece === "string" ? piece : piece.text),
      Buffer.byteLength(this.system),
    ));
  }

  get parts(): PromptPart[] {
    return this.#pieces.map((piece) => (typeof piece === "string" ? piece : piece.source));
  }

  followedBy(...pieces: Piece[]): Prompt {
    return new Prompt(this.system, [...this.#pieces, ...pieces], this.#sharedPieces);
  }

  /** As near to `length` characters as cutting the longest context first can bring it. Call it on a whole prompt. */
  shortenedTo(length: number): Prompt {
    if (this.length <= length) return this;
    const lengths = this.#pieces.filter(isContext).map(({ text }) => text.length);
    const fixed = this.length - lengths.reduce((sum, each) => sum + each, 0);
    const keep = Math.max(0, fairShare(lengths, length - fixed) - CUT_NOTE_LENGTH);
    return new Prompt(
      this.system,
      this.#pieces.map((piece) =>
        isContext(piece) && piece.text.length > keep + CUT_NOTE_LENGTH
          ? { text: cutMiddle(piece.text, keep), source: { ...piece.source, shortenedTo: keep } }
          : piece,
      ),
      this.#sharedPieces,
    );
  }
}

function isContext(piece: Piece): piece is Quoted {
  return typeof piece !== "string" && piece.source.of !== "task" && piece.source.of !== "instructions";
}

interface PromptSource {
  task: Task;
  subtask: string;
  step?: PlannedStep;
  visible: readonly Seen[];
  known?: Standings;
  brief?: readonly Piece[];
  missing?: readonly string[];
  start?: StartingFiles;
  scope: Scope;
}

export interface PromptOptions {
  seesImages: boolean;
  hasTools?: boolean;
  /** It can run commands on the attached files. */
  hasShell?: boolean;
  /** It changes the project's files itself, and so need write no diff. */
  editsFiles?: boolean;
  /** For a worker that cannot look at the project. */
  projectFiles?: readonly TextFile[];
}

/** A request as a model reads it. What all steps of a run share comes first, so that provider caches hit. */
export function workerPrompt(
  {
    task,
    subtask,
    step,
    visible,
    known = NO_STANDINGS,
    brief = [],
    missing = [],
    start,
    scope,
  }: PromptSource,
  { seesImages, hasTools, hasShell = false, editsFiles, projectFiles = [] }: PromptOptions,
): Prompt {
  const pieces = filePieces(task.files ?? [], scope.run.spec, hasShell);
  for (const file of projectFiles) pieces.push(...fileBlock(file.path, withLineNumbers(file)));
  if (task.project) pieces.push(`<project>\n${task.project.map}\n</project>\n\n`);
  const guide = task.project?.guide;
  if (guide)
    pieces.push("<project_guide>\n", { text: guide, source: { of: "guide" } }, "\n</project_guide>\n\n");
  pieces.push(...taskPieces(task));
  if (task.images?.length) {
    const names = task.images.map((image) => image.path).join(", ");
    pieces.push(
      seesImages ? `\n\nAttached images, in order: ${names}` : `\n\nImages that you cannot see: ${names}`,
    );
  }
  const shared = pieces.length;
  for (const seen of visible)
    pieces.push(...(step?.summaries && isCandidate(seen) ? [summaryOf(seen, known)] : seenPieces(seen)));
  if (missing.length > 0)
    pieces.push(
      `\n\nYou were meant to see step ${missing.join(" and step ")}, which gave no reply. Do that work yourself, and do not speak as if you had seen it.`,
    );
  if (start?.snapshot)
    pieces.push(
      "\n\nYour copy of the project already holds the changes of earlier steps. Build on them, and do not make them again.",
    );
  if (start?.conflicts.length)
    pieces.push(
      `\n\nThose changes clash in ${start.conflicts.join(", ")}. Read there what clashes, and resolve that first: keep what is right of each side, and remove the conflict marks.`,
    );
  pieces.push(...brief);
  if (subtask) pieces.push(`\n\nYour subtask: ${subtask}`);
  const json = scope.role === "working" ? undefined : task.output?.json;
  if (json) {
    const shape = json.schema ? ` It must match this JSON Schema: ${JSON.stringify(json.schema)}` : "";
    pieces.push(`\n\nReply with one JSON value and nothing else.${shape}`);
  }
  const howToChange = editsFiles ? "project/edit" : "project/diff";
  const system = [
    "worker",
    hasTools && "tools",
    start && (step?.duty ? hasTools && "project/look" : howToChange),
  ];
  return new Prompt(system.flatMap((name) => (name ? promptFile(name) : [])).join("\n\n"), pieces, shared);
}

/** The task, after the instructions and the conversation that it follows. */
export function taskPieces({ text, instructions, history = [] }: Task): Piece[] {
  const pieces: Piece[] = [];
  if (instructions) {
    pieces.push(
      "<instructions>\n",
      { text: instructions, source: { of: "instructions" } },
      "\n</instructions>\n\n",
    );
  }
  for (const [index, turn] of history.entries()) {
    const quoted: Piece = { text: turn.text, source: { of: "turn", index } };
    pieces.push(`<earlier_message from="${turn.role}">\n`, quoted, "\n</earlier_message>\n\n");
  }
  pieces.push("<task>\n", { text, source: { of: "task" } }, "\n</task>");
  return pieces;
}

/** An earlier reply, or a failed check. Only planners are given `author`: a worker judges replies better without names. */
export function seenPieces(seen: Seen, author = ""): Piece[] {
  if (isFailedCheck(seen)) {
    const subject =
      seen.of === "project"
        ? "Before any change, the project fails"
        : `The answer of ${seen.of} ${seen.path} failed`;
    return [`\n\n<failed_check>\n${subject} the user's check:\n${seen.output}\n</failed_check>`];
  }
  const { path, step, reply } = seen;
  return [
    `\n\n<step id="${path}"${author && ` worker="${author}"`}${reply.incomplete ? ' incomplete="true"' : ""}>\n`,
    `Subtask: ${step.subtask}\nReply:\n`,
    { text: reply.text, source: { of: "reply", path } },
    ...changePieces(seen),
    "\n</step>",
  ];
}

/** A reply may say no more than "Done", so its files speak for it. */
function changePieces({ path, reply: { text, patch, whyNoPatch } }: Candidate): Piece[] {
  if (whyNoPatch) return [`\nIts change is not usable: ${whyNoPatch}`];
  if (!patch || /^(?:@@|\*\*\* Begin Patch|<{5,9} SEARCH)/m.test(text)) return [];
  return ["\nHow its files differ from the project's:\n", patchPiece(path, patch, LONGEST_PATCH_SHOWN)];
}

export function patchPiece(path: string, patch: string, longest: number): Quoted {
  const shortenedTo = patch.length > longest + CUT_NOTE_LENGTH ? longest : undefined;
  return {
    text: shortenedTo ? cutMiddle(patch, shortenedTo) : patch,
    source: { of: "patch", path, shortenedTo },
  };
}

/** Enough to learn from an attempt, and too little to copy it. */
function summaryOf(attempt: Candidate, known: Standings): string {
  const { text, patch } = attempt.reply;
  const files = patchSections(patch ?? "").flatMap(
    (section) => /^diff --git .* "?b\/(.*)/.exec(section)?.[1] ?? [],
  );
  const prose = text.replace(/^```(?:diff|patch)\n[^]*?^```/gm, "").trim();
  const outcome = patch
    ? `It changed ${listOf(files, 10)}. ${verdictLine(checkOf(known, attempt))}`
    : "It changed no file.";
  return `\n\n<earlier_attempt>\n${cutMiddle(prose, SUMMARY_LENGTH)}\n${outcome}\nIts changes are not in your copy, and it may be wrong.\n</earlier_attempt>`;
}
