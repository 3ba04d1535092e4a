import type { TextFile } from "../domain/task.ts";

const TABLE_NAME = /\.(?:csv|tsv|psv|tab)$/i;
const SEPARATORS = [",", ";", "\t", "|"];
const SAMPLE_LENGTH = 200_000;
/** A title, a `sep=` line or empty rows may stand above the header. */
const MOST_ABOVE = 10;
const ROWS_COMPARED = 8;
const NUMBER = /^[-+$€£]?\d[\d.,:/T -]*[%Z]?$/;

const headers = new WeakMap<TextFile, string>();

/** The line that names a table's columns, or "" if the file is no table or has none. */
export function tableHeader(file: TextFile): string {
  const header = headers.get(file) ?? findHeader(file);
  headers.set(file, header);
  return header;
}

export function isTable(file: TextFile): boolean {
  return TABLE_NAME.test(file.path) || tableHeader(file) !== "";
}

function findHeader({ path, text, firstLine = 1 }: TextFile): string {
  if (firstLine > 1) return "";
  const isNamed = TABLE_NAME.test(path);
  const records: string[] = text.slice(0, SAMPLE_LENGTH).match(/(?:"[^"]*"|[^\r\n])+/g) ?? [];
  const found = SEPARATORS.flatMap((separator) => {
    const rows = records
      .slice(0, MOST_ABOVE + ROWS_COMPARED)
      .map((record) => ({ record, cells: cellsOf(record, separator) }))
      .filter(({ cells }) => cells.some(Boolean));
    const at = rows.findIndex(
      ({ cells }, index) =>
        // A spreadsheet pads a title with empty cells.
        cells.filter(Boolean).length > 1 &&
        rows.slice(index + 1, index + ROWS_COMPARED).every((row) => row.cells.length === cells.length),
    );
    const [first, ...below] = at < 0 ? [] : rows.slice(at);
    return first && below.length > 0 ? [{ ...first, below, separator }] : [];
  });
  const [best] = found.sort((a, b) => b.cells.length - a.cells.length);
  // Its rows are ragged, or it has one column.
  if (!best)
    return isNamed && !/\d/.test(records[0] ?? "") && records.lastIndexOf(records[0] ?? "") === 0
      ? (records[0] ?? "")
      : "";
  const { record, cells, below, separator } = best;
  const later = records.slice(records.indexOf(record) + 1).map((each) => cellsOf(each, separator));
  // A header may come again where tables were joined, but only as a whole.
  const isRepeated = later.some(
    (row) => row.some((cell, column) => cell && cell === cells[column]) && row.join() !== cells.join(),
  );
  const isLikeData = cells.some(
    (cell, column) =>
      /[\d@]/.test(cell) &&
      !isYear(cell) &&
      below.every((row) => shapeOf(row.cells[column] ?? "") === shapeOf(cell)),
  );
  const namesNumbers = cells.some(
    (cell, column) => !/\d/.test(cell) && below.every((row) => NUMBER.test(row.cells[column] ?? "")),
  );
  const hasValues = cells.some((cell) => NUMBER.test(cell) && !isYear(cell));
  // To repeat a row of data with every part would have it counted many times.
  return !isRepeated && !isLikeData && (namesNumbers || (isNamed && !hasValues)) ? record : "";
}

function isYear(cell: string): boolean {
  return /^(?:19|20)\d\d$/.test(cell);
}

/** "ORD-17" and "INV-204" have one shape. */
function shapeOf(cell: string): string {
  return cell.replace(/\p{L}+/gu, "a").replace(/\d+/g, "0");
}

function cellsOf(record: string, separator: string): string[] {
  return record
    .replace(/"[^"]*"/g, (quoted) => quoted.slice(1, -1).replaceAll(separator, " "))
    .split(separator)
    .map((cell) => cell.trim());
}
