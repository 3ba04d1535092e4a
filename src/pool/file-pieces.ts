// How a prompt shows a step's attached files.
import type { RunSpec } from "../domain/spec.ts";
import type { TextFile } from "../domain/task.ts";
import { fileText, type Piece } from "../events/prompt-text.ts";
import { headOf } from "../files/cut-material.ts";
import { isLarge, lineCount, originOf, patternOf } from "../files/file-parts.ts";
import { FILE_LIMITS } from "../files/limits.ts";
import { tableHeader } from "../files/table-header.ts";
import { countOf, formatBytes } from "../text/format.ts";
import { fairShare } from "../text/shorten.ts";

/** Enough of each file for a worker to see how to read the rest with commands. */
const HEAD_BYTES = 2000;
const MOST_HEADS = 20;
const MOST_LISTED = 1000;

const positions = new WeakMap<readonly TextFile[], Map<TextFile, number>>();

export function fileBlock(path: string, ...pieces: Piece[]): Piece[] {
  return [`<file path=${JSON.stringify(path)}>\n`, ...pieces, "\n</file>\n\n"];
}

/** Of large material, only the start of each file. */
export function filePieces(files: readonly TextFile[], spec: RunSpec, hasShell: boolean): Piece[] {
  // A step may have only some of the run's files, and the journal names each by its place among them all.
  const attached = spec.task.files ?? [];
  const places = positions.get(attached) ?? new Map(attached.map((file, index) => [file, index]));
  positions.set(attached, places);
  const own = files.filter((file) => places.has(originOf(file).whole));
  const fits = hasShell ? spec.material?.fits : undefined;
  const isCut = isLarge(own, fits);
  // One file of data does not keep the small files beside it from being shown whole.
  const small = own.filter((file) => !isLarge([file], fits));
  const uncut = new Set(isLarge(small, fits) ? [] : small);
  const begun = own.filter((file) => !uncut.has(file)).slice(0, hasShell ? MOST_HEADS : MOST_LISTED);
  const shown = new Set([...uncut, ...begun]);
  const listed = own.filter((file) => shown.has(file));
  const lengths = begun.map(({ text }) => text.length);
  const longest = hasShell ? HEAD_BYTES : fairShare(lengths, FILE_LIMITS.promptFileBytes);

  const pieces = listed.flatMap((given): Piece[] => {
    const file = uncut.has(given) || given.text.length <= longest ? given : headOf(given, longest);
    const { whole, from, to } = originOf(file);
    // Numbers would add a fifth to the cost of reading short lines.
    const isPlain = spec.material?.division !== undefined || !uncut.has(given);
    const part = isPlain
      ? { from, to }
      : file === whole
        ? undefined
        : { from, to, firstLine: file.firstLine };
    const source = { of: "file" as const, index: places.get(whole) ?? 0, ...(part && { part }) };
    const header = from > 0 && tableHeader(whole);
    const note =
      file === given
        ? isPlain && patternOf(file) !== file.path && `That is ${patternOf(file)}.`
        : `That is only the start of ${patternOf(given)}, which has ${countOf(lineCount(given), "line")}.`;
    return [
      ...(header
        ? [
            `The first row of the next file, to name its columns. It is no row of your part, so do not count it:\n${header}\n\n`,
          ]
        : []),
      ...fileBlock(file.path, { text: fileText(whole, part), source }),
      ...(note ? [`[${note}]\n\n`] : []),
    ];
  });
  if (listed.length < own.length)
    pieces.push(`[And ${countOf(own.length - listed.length, "more file")}.]\n\n`);
  if (isCut && hasShell)
    pieces.push(
      `The attached files hold ${formatBytes(spec.material?.bytes ?? 0)}, which is too much to show. Your shell has them whole: count, search and compute with commands, and do not guess from the start of a file.\n\n`,
    );
  return pieces;
}
