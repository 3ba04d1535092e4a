import { CsvError, type Options, parse } from "csv-parse/sync";
import { oneLine } from "../../text/shorten.ts";
import { type ColumnNames, foldName, howToName, isColumnFor } from "./columns.ts";
import { faultAt, refuseRepeatedColumn, type TaskRow } from "./row.ts";

const DELIMITERS = [",", "\t", ";", "|"];
const MOST_LINES_ABOVE_HEADER = 30;

export interface TableOptions {
  columns: ColumnNames;
  /** Columns whose names show a header even where none holds the question, such as those of a template. */
  otherNames: readonly string[];
  warn: (message: string) => void;
}

/** The rows of CSV or TSV. The header is the first line that names a question column. */
export function* tableRows(text: string, fileName: string, options: TableOptions): Generator<TaskRow> {
  const { columns: chosen, warn } = options;
  const lines = text.split(/\r\n?|\n/);
  const found = findHeader(lines, options);
  // Without a header, "input" and "target" may be among the options.
  const namesAnswer = found?.names.some((name) => isColumnFor("answer", name, chosen));
  const isSure = namesAnswer && !/^\W*[A-D]\W*$/i.test(found?.names.findLast(foldName) ?? "");
  const headerless = isSure ? undefined : headerlessRecords(lines);
  if (headerless && (!namesAnswer || headerless.every(isMmluRow)))
    return yield* headerlessRows(headerless, fileName, warn);
  if (!found) throw noHeader(lines, chosen);
  const { index, delimiter } = found;
  for (const [above, line] of lines.slice(0, index).entries()) {
    if (/[\p{L}\p{N}]/u.test(line) && !/^"?sep=/i.test(line))
      warn(`line ${above + 1} is above the header, so it is not read as a task.`);
  }
  const [header, ...records] = parseRecords(lines.slice(index).join("\n"), delimiter, index + 1);
  const names = header?.cells.map((name) => name.trim()) ?? [];
  refuseRepeatedColumn(names.filter(Boolean), index + 1);

  for (const { line, cells } of records) {
    if (cells.every((cell) => cell.trim() === "")) continue;
    if (names.every((name, position) => foldName(name) === foldName(cells[position] ?? ""))) {
      warn(`line ${line} repeats the header, so it is not read as a task.`);
      continue;
    }
    const width = names.findLastIndex((name) => name !== "") + 1;
    if (cells.slice(width).some((cell) => cell.trim() !== "")) {
      throw faultAt(
        line,
        `it has more cells than the header's ${width}. Put double quotes around a cell that holds ${JSON.stringify(delimiter)}.`,
      );
    }
    // The column with no name is the index that pandas and R write.
    const fields = names.flatMap((name, at) => (name === "" ? [] : [[name, cells[at]]]));
    yield { line, delimiter, fields: Object.fromEntries(fields) };
  }
}

function findHeader(
  lines: string[],
  { columns, otherNames }: TableOptions,
): { index: number; delimiter: string; names: string[] } | undefined {
  const others = new Set(otherNames.map(foldName));
  const showsHeader = (name: string): boolean =>
    isColumnFor("question", name, columns) || others.has(foldName(name));
  const candidates = lines.slice(0, MOST_LINES_ABOVE_HEADER).flatMap((line, index) =>
    DELIMITERS.map((delimiter) => ({ index, delimiter, names: line.slice(0, 10_000).split(delimiter) }))
      .filter(({ names }) => names.some(showsHeader))
      .sort((a, b) => b.names.length - a.names.length),
  );
  // A title may be the one word "Question", so a line with several names is the better header.
  return candidates.find(({ names }) => names.filter(foldName).length > 1) ?? candidates[0];
}

function noHeader(lines: string[], chosen: ColumnNames): Error {
  const first = lines.findIndex((line) => line.trim() !== "");
  return faultAt(
    first + 1,
    `no header names a column "${chosen.question ?? "question"}": the file starts "${oneLine(lines[first] ?? "", 80)}". ` +
      `Add a header (only MMLU's six columns need none), or say where the question is. ${howToName("question")}`,
  );
}

/** MMLU's layout: no header, and in each row a question, four options and the right one's letter. */
function isMmluRow({ cells }: TableRecord): boolean {
  return cells.findLastIndex((cell) => cell.trim() !== "") === 5 && /^[A-D]$/i.test(cells[5]?.trim() ?? "");
}

/** The filled records, if the first that is more than a title is a row of MMLU. */
function headerlessRecords(lines: string[]): TableRecord[] | undefined {
  const start = lines.slice(0, 10 * MOST_LINES_ABOVE_HEADER);
  const delimiter = DELIMITERS.find((mark) => {
    const ending = new RegExp(`[${mark}] *"?[A-D]"?[ ${mark}]*$`, "i");
    return start.some((line) => ending.test(line.slice(-100)));
  });
  if (delimiter === undefined) return undefined;
  const records = parseRecords(lines.join("\n"), delimiter, 1).filter(
    ({ cells }) => cells.join("").trim() !== "",
  );
  const first = records.find(({ cells }) => cells.filter(Boolean).length > 2);
  return first && isMmluRow(first) ? records : undefined;
}

function* headerlessRows(
  records: TableRecord[],
  fileName: string,
  warn: TableOptions["warn"],
): Generator<TaskRow> {
  const subject = /^(\w+)_(?:test|dev|val)\./.exec(fileName)?.[1];
  const start = records.findIndex(isMmluRow);
  for (const [position, record] of records.entries()) {
    const { line, cells } = record;
    if (position < start) warn(`line ${line} is above the first question, so it is not read as a task.`);
    else if (isMmluRow(record))
      yield { line, fields: { question: cells[0], choices: cells.slice(1, 5), answer: cells[5], subject } };
    else
      throw faultAt(
        line,
        "with no header, each row must be a question, four options and a letter from A to D.",
      );
  }
}

interface TableRecord {
  line: number;
  cells: string[];
}

function parseRecords(
  text: string,
  delimiter: string,
  firstLine: number,
  quoting: Options = {},
): TableRecord[] {
  const records: TableRecord[] = [];
  let line = firstLine;
  try {
    parse(text, {
      delimiter,
      record_delimiter: "\n",
      relax_column_count: true,
      trim: true,
      ...quoting,
      on_record(cells: string[]) {
        records.push({ line, cells });
        line += cells.join("").split("\n").length;
        return null;
      },
    });
    return records;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const isFirstTry = Object.keys(quoting).length === 0;
    // Many programs write TSV with no quoting at all. In CSV, only a quote inside a bare cell is harmless.
    if (isFirstTry && delimiter === "\t") return parseRecords(text, delimiter, firstLine, { quote: false });
    if (isFirstTry && error.code === "INVALID_OPENING_QUOTE")
      return parseRecords(text, delimiter, firstLine, { relax_quotes: true });
    throw faultAt(line, 'a quoted cell does not end where it should. Write a quote inside a cell as "".');
  }
}
