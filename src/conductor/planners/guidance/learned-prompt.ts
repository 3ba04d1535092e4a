// The file that `conductor train --learn prompt` writes, and a config's `plannerPrompt` names.
import { createHash } from "node:crypto";
import { ConductorError } from "../../../errors.ts";
import { readText } from "../../../system/decode.ts";
import type { Guidance } from "./guidance.ts";
import { guidanceMarkdown, type Line, readGuidance, readSections, type Refuse } from "./markdown.ts";

const FORMAT = "recursive-conductor planner prompt";
const VERSION = 1;
const HEADER = `---\nformat: ${FORMAT}\nversion: ${VERSION}\n---`;
const HELP = `<!--
You may edit the advice and the examples. The planner is sent them after the fixed rules of a plan's form.
In an example, worker 0 is the strongest, 1 is strong, 2 is cheap and 3 is a conductor.
It is sent neither comments nor the section "Training".
-->`;
const MARKS_HELP = 'Each line below lists hashes of questions, by which "conductor eval" knows them again.';
const MARKS_ON_A_LINE = 10;
/** A bullet that lists no marks, or a plan. */
const STRAY = /^\s*(?:[-*+] +(?! |learned from:|tested on:)|model_id\b)/;

export interface LearnedPrompt {
  guidance: Guidance;
  /** The marks of the tasks that a rewriter read, or on which candidates were compared. */
  learnedFrom: string[];
  /** The marks of the tasks that only decided whether to keep it. */
  testedOn: string[];
}

/** Stands for a question in the file, which holds no text of any task. */
export function taskMark(question: string): string {
  return createHash("sha256").update(question.replace(/\s+/g, " ").trim()).digest("hex").slice(0, 10);
}

/** `summary` tells a reader how the prompt came about. */
export function learnedPromptText(
  { guidance, learnedFrom, testedOn }: LearnedPrompt,
  summary: string,
): string {
  const marks = [...markLines("learned from", learnedFrom), ...markLines("tested on", testedOn)];
  const record = marks.length > 0 ? [MARKS_HELP, marks.join("\n")] : [];
  return `${[HEADER, HELP, guidanceMarkdown(guidance), "# Training", summary, ...record].join("\n\n")}\n`;
}

export async function loadLearnedPrompt(path: string): Promise<LearnedPrompt> {
  return parseLearnedPrompt(await readText(path, "the planner prompt", "invalid_config"), path);
}

/** Whether the text was meant as such a file, even if it has been edited badly. */
export function isLearnedPrompt(text: string): boolean {
  return text.slice(0, 200).includes(FORMAT);
}

export function parseLearnedPrompt(saved: string, path: string): LearnedPrompt {
  const refuse: Refuse = (fault, line) =>
    new ConductorError("invalid_config", `${path}${line === undefined ? "" : `:${line}`}: ${fault}`);
  const text = saved.replace(/\r\n?/g, "\n");
  const [header = ""] = /^\s*---[^\S\n]*\n.*?\n[^\S\n]*---[^\S\n]*$/ms.exec(text) ?? [];
  if (!text.startsWith(header) || !isLearnedPrompt(header))
    throw refuse(
      `this is no planner prompt. Make one with "conductor train --learn prompt", or start the file with these lines:\n${HEADER}`,
    );
  const version = Number(/^\s*version\s*:\s*["']?(\d+)["']?\s*$/m.exec(header)?.[1]);
  if (version > VERSION) throw refuse("a newer version of recursive-conductor wrote it. Upgrade this one.");
  if (version !== VERSION) throw refuse(`its header needs the line "version: ${VERSION}".`);

  // The header's lines stay, empty, so that errors give the file's own line numbers.
  const sections = readSections(header.replace(/[^\n]/g, "") + text.slice(header.length), refuse);
  const { Training = [] } = sections;
  // The end of a file is where people add things.
  const stray = Training.find((line) => line.heading || line.kind === "fence" || STRAY.test(line.text));
  if (stray)
    throw refuse(
      'what is under "# Training" is never sent. Move this to "# Advice" or "# Examples".',
      stray.number,
    );
  return {
    guidance: readGuidance(sections, refuse),
    learnedFrom: marksIn(Training, "learned from"),
    testedOn: marksIn(Training, "tested on"),
  };
}

function markLines(label: string, marks: readonly string[]): string[] {
  const sorted = [...new Set(marks)].sort();
  return Array.from({ length: Math.ceil(sorted.length / MARKS_ON_A_LINE) }, (_, line) => {
    const some = sorted.slice(line * MARKS_ON_A_LINE, (line + 1) * MARKS_ON_A_LINE);
    return `- ${label}: ${some.join(" ")}`;
  });
}

/** An editor may have wrapped the lines, so a list runs as far as its marks do. */
function marksIn(lines: readonly Line[], label: string): string[] {
  const text = lines.map((line) => line.text).join("\n");
  const lists = text.matchAll(new RegExp(`${label}:((?:\\s+[\\da-f]{10}\\b)+)`, "g"));
  return [...lists].flatMap(([, marks = ""]) => marks.trim().split(/\s+/));
}
