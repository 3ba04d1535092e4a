import { ConductorError } from "../../errors.ts";
import { exactJson } from "./exact-json.ts";

export interface TaskRow {
  /** Where the row starts in its file, from 1. */
  line: number;
  fields: Readonly<Record<string, unknown>>;
  /** Set for a row of a table. It hints at how the program that saved the file writes numbers. */
  delimiter?: string;
  /** Its `line` is then its position. */
  isParquet?: boolean;
}

/** A fault in a task file. `loadTasks` puts the file's name in front. */
export function faultAt(line: number, message: string): ConductorError {
  return new ConductorError("invalid_input", `line ${line}: ${message}`);
}

export function refuseRepeatedColumn(names: readonly string[], line: number): void {
  const twice = names.find((name, position) => names.indexOf(name) < position);
  if (twice !== undefined) throw faultAt(line, `two columns are named "${twice}". Rename one.`);
}

/** A field as text. Undefined if it is absent or blank. */
export function textOf(row: TaskRow, column: string | undefined): string | undefined {
  const value = column === undefined ? undefined : row.fields[column];
  if (value === undefined || value === null) return undefined;
  if (typeof value === "string") return value.trim() === "" ? undefined : value;
  if (typeof value === "boolean" || typeof value === "bigint") return String(value);
  if (typeof value !== "number")
    throw faultAt(row.line, `"${column}" is a list or an object. Make it one piece of text.`);
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER && Number(value.toPrecision(15)) !== value)
    throw faultAt(
      row.line,
      `"${column}" has more digits than a floating-point number keeps. Save it as text.`,
    );
  return String(value);
}

/** Any value as a worker is shown it: a list of texts as lines, and other structures as JSON. */
export function shownText(value: unknown): string {
  if (value === undefined || value === null) return "";
  if (typeof value === "string") return value.trim() === "" ? "" : value;
  return Array.isArray(value) && value.every((item) => typeof item === "string")
    ? value.join("\n")
    : exactJson(value);
}

const QUOTED = /'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"/gs;

/** A list of texts as Python prints it, which is how pandas saves one in a cell. */
export function textList(cell: string): string[] | undefined {
  if (!/^\[[\s,]*\]$/.test(cell.trim().replace(QUOTED, ""))) return undefined;
  return [...cell.matchAll(QUOTED)].map(([, single, double]) =>
    (single ?? double ?? "").replace(/\\([\\'"n])/g, (_, mark: string) => (mark === "n" ? "\n" : mark)),
  );
}
