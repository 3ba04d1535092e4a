import type { TextFile } from "../domain/task.ts";
import { originOf, partOf } from "./file-parts.ts";
import { isTable, tableHeader } from "./table-header.ts";

/** The tags around a file in a prompt, and the note on which lines it has. */
const FRAMING_BYTES = 120;

/** The files in order, as groups that each fit in `bytes`. A file that does not fit is cut at line ends. Nothing is left out or repeated. */
export function cutMaterial(files: readonly TextFile[], bytes: number): TextFile[][] {
  const groups: TextFile[][] = [];
  let room = 0;
  for (const file of files) {
    const framing = FRAMING_BYTES + Buffer.byteLength(file.path + tableHeader(originOf(file).whole));
    for (const piece of piecesOf(file, Math.max(bytes - framing, bytes / 4))) {
      const size = Buffer.byteLength(piece.text) + framing;
      if (size > room) {
        groups.push([]);
        room = bytes;
      }
      groups.at(-1)?.push(piece);
      room -= size;
    }
  }
  return groups;
}

/** Pieces that follow each other in one file become one again. */
export function joinPieces(pieces: readonly TextFile[]): TextFile[] {
  const joined: TextFile[] = [];
  for (const piece of pieces) {
    const [last, next] = [joined.at(-1), originOf(piece)];
    const before = last && originOf(last);
    if (before?.whole === next.whole && before.to === next.from)
      joined[joined.length - 1] = partOf(next.whole, before.from, next.to);
    else joined.push(piece);
  }
  return joined;
}

/** The start of a file, in whole lines where it has any that short. */
export function headOf(file: TextFile, bytes: number): TextFile {
  const [head = file] = piecesOf(file, bytes);
  return head;
}

function* piecesOf(file: TextFile, bytes: number): Generator<TextFile> {
  const { whole, from, to } = originOf(file);
  const hasRecords = isTable(whole);
  for (let start = from; ; ) {
    let piece = whole.text.slice(start, Math.min(to, start + bytes));
    for (let size = Buffer.byteLength(piece); size > bytes; size = Buffer.byteLength(piece))
      piece = piece.slice(0, Math.floor((piece.length * bytes) / size));
    if (start + piece.length === to) return yield start === from ? file : partOf(whole, start, to);
    const end = start + Math.max(1, (hasRecords && lastRecordEnd(piece)) || lastBreak(piece));
    yield partOf(whole, start, end);
    start = end;
  }
}

/** A line break inside quotes ends no record. A stray quote must not shrink the piece without end, so that goes back by half at most. */
function lastRecordEnd(piece: string): number {
  let end = 0;
  for (const { 0: mark, index } of piece.matchAll(/(?<![^,;\t|\n])(?:"[^"]*(?:"|$))+|\n/g))
    if (mark === "\n") end = index + 1;
  return end > piece.length / 2 ? end : 0;
}

/** After the last line or, inside a line that is longer than any piece, after a record or a word. */
function lastBreak(piece: string): number {
  const line = piece.lastIndexOf("\n") + 1;
  if (line > 0) return line;
  for (const mark of ["\r", "},", "],", " ", ","]) {
    const end = piece.lastIndexOf(mark) + mark.length;
    if (end > piece.length / 2) return end;
  }
  return /[\ud800-\udbff]$/.test(piece.slice(-1)) ? piece.length - 1 : piece.length;
}
