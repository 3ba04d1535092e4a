import { asksForSeveral } from "../../answers/choice.ts";
import { kindOf } from "../../answers/task-kind.ts";
import { foldName, isColumnFor } from "./columns.ts";
import { exactJson } from "./exact-json.ts";
import { faultAt, shownText, type TaskRow, textList, textOf } from "./row.ts";
import type { Shape } from "./shape.ts";
import type { GraderName } from "./task.ts";

const LETTERS = /^\(?[A-Z][.)]?(?:[\s,]*[A-Z]){0,9}$|^[a-z]$/;
/** What a grading run or a classifier leaves in `correct` or `label`. */
const VERDICT = /^(?:[01]|true|false)$/i;

/** The gold answer as the row gives it, in one text. Empty if it gives none. */
export function goldCell(row: TaskRow, shape: Shape, grader: GraderName | undefined): string {
  const asked = shownText(row.fields[shape.columns.question ?? ""]);
  const column = answerColumn(row, shape, asked, grader);
  const cell = row.fields[column ?? ""];
  // A table has a list as Python prints it. One of several texts may be the answer as it stands.
  const listed =
    typeof cell === "string" && row.delimiter && kindOf(asked).kind !== "output" ? textList(cell) : undefined;
  const value = listed?.length === 1 || (listed?.length && hasOptions(row, shape, asked)) ? listed : cell;
  if (column === undefined || !Array.isArray(value)) return textOf(row, column) ?? "";
  // The output of a program may itself be a list.
  const isPlain = value.every((item) => typeof item !== "object") && kindOf(asked).kind !== "output";
  const items = isPlain ? value.map((item) => textOf({ ...row, fields: { [column]: item } }, column)) : [];
  if (isPlain && items.length <= 1) return items[0] ?? "";
  if (isPlain && hasOptions(row, shape, asked) && items.every((item) => /^[A-Z]$/.test(item ?? "")))
    return items.join("");
  if (grader === "judge" || grader === "command") return exactJson(value);
  throw faultAt(
    row.line,
    `"${column}" is a list, which could be one answer, its parts or its alternatives. ` +
      "Make it one piece of text, or choose --grader judge or command.",
  );
}

/** The row's answer column or, where that gives nothing, a spare one that plainly holds the answer. */
function answerColumn(row: TaskRow, shape: Shape, asked: string, grader?: GraderName): string | undefined {
  const { answer } = shape.columns;
  const cell = (name: string | undefined): string => shownText(row.fields[name ?? ""]).trim();
  const spare = shape.spareAnswers.find((name) => cell(name) !== "");
  if (spare === undefined) return answer;
  const isLetter = LETTERS.test(cell(spare)) && hasOptions(row, shape, asked);
  if (cell(answer) !== "") return isLetter && foldName(answer ?? "") === "solution" ? spare : answer;
  if (isLetter || isColumnFor("answer", spare, {})) return spare;
  if (answer !== undefined && grader !== undefined) return answer;
  if (answer !== undefined)
    throw faultAt(
      row.line,
      `"${answer}" is empty. Fill it in, or pass --column answer=${spare} if that holds the answers.`,
    );
  if (!VERDICT.test(cell(spare)) || hasOptions(row, shape, asked) || kindOf(asked).kind === "quantity")
    return spare;
  throw faultAt(
    row.line,
    `"${spare}" is ${cell(spare)}, which may be a class or a verdict. If it is the answer, pass --column answer=${spare}.`,
  );
}

function hasOptions(row: TaskRow, { columns, choices }: Shape, asked: string): boolean {
  const isFilled = (name: string | undefined): boolean => shownText(row.fields[name ?? ""]) !== "";
  return [columns.choices, ...choices].some(isFilled) || kindOf(asked).kind === "choice";
}

/** A worker that is not told so would give one letter. A recorded question stays as it is. */
export function askingForAll(question: string, letters: string, row: TaskRow): string {
  const isAsked = letters.length < 2 || asksForSeveral(question) || typeof row.fields.replies === "object";
  return isAsked ? question : `${question}\n\nSelect all that apply.`;
}
