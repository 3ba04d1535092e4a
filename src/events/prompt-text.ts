import { diffPlaces } from "../text/diff-lines.ts";
import { cutMiddle } from "../text/shorten.ts";
import type { FilePart, PromptPart } from "./events.ts";
import type { RunRecord } from "./run-record.ts";
import type { TextFile } from "../domain/task.ts";

/** A text that the run already holds. All but the task and the caller's instructions may be shortened. */
export interface Quoted {
  readonly text: string;
  readonly source: Exclude<PromptPart, string>;
}

export type Piece = string | Quoted;

const numbered = new WeakMap<TextFile, string>();

/** A final line break starts no new line. */
export function linesOf(text: string): string[] {
  return text.replace(/\r?\n$/, "").split(/\r?\n/);
}

/** A file as models see it, so that they can cite its lines. */
export function withLineNumbers(file: TextFile): string {
  let text = numbered.get(file);
  if (text === undefined) {
    const { firstLine = 1 } = file;
    const lines = linesOf(file.text);
    text = file.isDiff
      ? numberedDiff(lines)
      : lines.map((line, index) => `${firstLine + index}\t${line}`).join("\n");
    if (file.firstLine)
      text += `\n[Only lines ${firstLine} to ${firstLine + lines.length - 1} are attached here.]`;
    numbered.set(file, text);
  }
  return text;
}

export function fileText(file: TextFile, part: FilePart | undefined): string {
  if (!part) return withLineNumbers(file);
  const text = file.text.slice(part.from, part.to);
  return part.firstLine ? withLineNumbers({ path: file.path, text, firstLine: part.firstLine }) : text;
}

function numberedDiff(lines: readonly string[]): string {
  const numbers = diffPlaces(lines).map((place) => (typeof place === "number" ? place : ""));
  const body = lines.map((line, index) => `${numbers[index]}\t${line}`).join("\n");
  return `${body}\n[Each number is that of the line in the changed file. A removed line has none.]`;
}

/** The exact text that a `call_started` event's prompt stands for. */
export function promptText(prompt: readonly PromptPart[], record: RunRecord): string {
  return prompt
    .map((part) => {
      if (typeof part === "string") return part;
      const text = wholeText(part, record) ?? "";
      return "shortenedTo" in part && part.shortenedTo !== undefined
        ? cutMiddle(text, part.shortenedTo)
        : text;
    })
    .join("");
}

function wholeText(part: Exclude<PromptPart, string>, record: RunRecord): string | null | undefined {
  const { task } = record.spec;
  switch (part.of) {
    case "task":
      return task.text;
    case "instructions":
      return task.instructions;
    case "guide":
      return task.project?.guide;
    case "patch":
      return record.standings.candidate(part.path)?.reply.patch;
    case "turn":
      return task.history?.[part.index]?.text;
    case "file": {
      const file = task.files?.[part.index];
      if (file?.text === "" && record.spec.material) return "[The text is too large to be shown here.]";
      return file && fileText(file, part.part);
    }
    case "reply":
      return record.step(part.path)?.reply;
  }
}
