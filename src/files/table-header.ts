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
  const records = text.slice(0, SAMPLE_LENGTH).match(/(?:"[^"]*"|[^\r\n])+/g) ?? [];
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
    return first && below.length > 0 ? [{ ...first, below }] : [];
  });
  const [best] = found.sort((a, b) => b.cells.length - a.cells.length);
  // Its rows are ragged, or it has one column.
  if (!best) return isNamed && !/\d/.test(records[0] ?? "") ? (records[0] ?? "") : "";
  const { record, cells, below } = best;
  const isRepeated = cells.some((cell, column) => cell && below.some((row) => row.cells[column] === cell));
  const namesNumbers = cells.some(
    (cell, column) => !/\d/.test(cell) && below.every((row) => NUMBER.test(row.cells[column] ?? "")),
  );
  const isYear = (cell: string): boolean => /^(?:19|20)\d\d$/.test(cell);
  const hasValues = cells.some((cell) => NUMBER.test(cell) && !isYear(cell));
  // To repeat a row of data with every part would have it counted many times.
  return !isRepeated && (namesNumbers || (isNamed && !hasValues)) ? record : "";
}

function cellsOf(record: string, separator: string): string[] {
  return record
    .replace(/"[^"]*"/g, (quoted) => quoted.slice(1, -1).replaceAll(separator, " "))
    .split(separator)
    .map((cell) => cell.trim());
}
