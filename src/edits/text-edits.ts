// The edits that tools make to one file. Each keeps the file's line breaks, its byte order mark and its hidden keys.
import { isUtf8 } from "node:buffer";
import { realpath } from "node:fs/promises";
import { countOf } from "../text/format.ts";
import type { HiddenText } from "../text/restore-secrets.ts";
import { admit, type EditGuard } from "./apply-diff.ts";
import { DiffError } from "./diff.ts";
import { type FileEdit, isSameState, modeWith } from "./edits.ts";
import { findOnce } from "./find-text.ts";
import { refuseNumberedText } from "./line-numbers.ts";
import { locateFile, type Place } from "./locate.ts";
import { refuseOmittedText } from "./omissions.ts";
import { spliced, withSecretsOf } from "./restore.ts";

const BOM = "\ufeff";

/** Gives a file's new, real text. `file` is undefined if there is none yet. */
export type TextEdit = (file: HiddenText | undefined, path: string) => string;

/** Like `planDiff`, for an edit of the file that a model calls `written`. */
export async function planTextEdit(
  written: string,
  edit: TextEdit,
  folder: string,
  guard: EditGuard,
): Promise<FileEdit[]> {
  const place: Place = { folder: await realpath(folder), project: guard.project };
  const path = locateFile(written, place);
  const before = await admit(path, place, guard);
  if (before && !isUtf8(before.bytes))
    throw new DiffError(`${path} is not UTF-8, so this tool cannot change it.`);
  const text = before?.bytes.toString();
  const bom = text?.startsWith(BOM) ? BOM : "";
  const edited = edit(
    text === undefined ? undefined : guard.secrets.hideToEdit(text.slice(bom.length)),
    path,
  );
  refuseNumberedText(text?.slice(bom.length) ?? "", edited, path);
  refuseOmittedText(text?.slice(bom.length) ?? "", edited, path);
  const bytes = Buffer.from(edited.startsWith(BOM) ? edited : bom + edited);
  const after = { bytes, mode: modeWith(undefined, before?.mode) };
  return isSameState(before, after) ? [] : [{ path, before, after }];
}

export function writing(content: string): TextEdit {
  return (file = { text: "", values: [] }, path) => {
    const crlf = file.text.split("\r\n").length - 1;
    const lf = file.text.split("\n").length - 1 - crlf;
    const text = crlf + lf === 0 ? content : content.replace(/\r?\n/g, crlf > lf ? "\r\n" : "\n");
    return withSecretsOf(file, text, path);
  };
}

export function replacing(old: string, replacement: string): TextEdit {
  return (found, path) => {
    if (old === "" && !found?.text) return writing(replacement)(found, path);
    const file = existing(found, path);
    if (old === "")
      throw new DiffError(`The old text is empty, but ${path} is not. Give the text to replace.`);
    const { start, end } = findOnce(file.text, old, path);
    return spliced(file, { start, end, text: withBreaksNear(file.text, start, replacement) }, path);
  };
}

/** Adds whole lines after line number `after`, or at the start for 0. */
export function inserting(after: number, added: string): TextEdit {
  return (found, path) => {
    const file = existing(found, path);
    const lines = file.text === "" ? [] : file.text.split(/(?<=\n)/);
    if (after > lines.length) {
      throw new DiffError(`There is no line ${after}: ${path} has ${countOf(lines.length, "line")}.`);
    }
    const start = lines.slice(0, after).join("").length;
    const body = added.replace(/\r?\n$/, "");
    const endsOpenLine = start > 0 && file.text.charAt(start - 1) !== "\n";
    const text = withBreaksNear(file.text, start, endsOpenLine ? `\n${body}` : `${body}\n`);
    return spliced(file, { start, end: start, text }, path);
  };
}

function existing(file: HiddenText | undefined, path: string): HiddenText {
  if (file) return file;
  throw new DiffError(`There is no file ${path}. Give paths from the project's root.`);
}

/** `added`, with the line break of the line of `text` at `offset`. */
function withBreaksNear(text: string, offset: number, added: string): string {
  const next = text.indexOf("\n", offset);
  const at = next < 0 ? text.lastIndexOf("\n") : next;
  return at < 0 ? added : added.replace(/\r?\n/g, text.charAt(at - 1) === "\r" ? "\r\n" : "\n");
}
