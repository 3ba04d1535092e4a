import { optionsOf } from "../../answers/choice.ts";
import { canonicalNumber } from "../../answers/number.ts";
import { canonicalPhrase } from "../../answers/phrase.ts";
import { LONGEST_ANSWER, statementsOf } from "../../answers/statement.ts";
import { kindOf } from "../../answers/task-kind.ts";
import { ConductorError } from "../../errors.ts";
import { oneLine } from "../../text/shorten.ts";
import { suggest } from "../../text/suggest.ts";
import { type ChoiceAnswer, choicesOf, goldLetter, shuffledChoices } from "./choices.ts";
import { codePartsOf } from "./code-parts.ts";
import { type ColumnNames, missing } from "./columns.ts";
import { askingForAll, goldCell } from "./gold-cell.ts";
import { type DecimalMark, plainDecimal } from "./gold-number.ts";
import { questionOf } from "./question.ts";
import { faultAt, shownText, type TaskRow, textOf } from "./row.ts";
import type { Shape } from "./shape.ts";
import { GRADER_NAMES, type GraderName, type PlainTask } from "./task.ts";
import { verdictsOf } from "./verdicts.ts";

export interface ReadingOptions {
  /** Grades every task this way, whatever the file says. */
  grader?: GraderName;
  /** The decimal mark of the gold answers. Needed only where they are ambiguous. */
  decimal?: DecimalMark;
  choiceAnswer?: ChoiceAnswer;
  /** Decides the order of options that a file gives as one right and several wrong answers. 0 unless set. */
  seed?: number;
}

const NEEDS_NO_ANSWER: readonly GraderName[] = ["code", "command", "judge", "recorded"];
const SPREADSHEET_ERROR = /^#(?:N\/A|REF!|VALUE!|DIV\/0!|NAME\?|NUM!|NULL!)$/;
const PLACEHOLDER = /^(?:nan|n\/a|null|-?inf|-|\?)$/i;
/** The form of promptfoo's assertions, such as `icontains:hi`, `latency(1000)` and `is-json`. */
const ASSERTION = /^(?:[a-z-]+(?:\([\d.]+\))?:|[a-z-]{4,}\([\d.]+\)$|(?:not-)?(?:is|contains)-[a-z-]+$)/i;

/** A value with words after it, or several parts, which a rule would compare too loosely. */
const SAYS_MORE = /\d.*(?:, | \p{L})|\p{L}{3} .*\d|\\text/u;

export function toTask(row: TaskRow, shape: Shape, position: number, options: ReadingOptions): PlainTask {
  try {
    return readTask(row, shape, position, options);
  } catch (error) {
    if (!shape.layout?.hasFreeAnswers || options.grader || !(error instanceof ConductorError)) throw error;
    return readTask(row, shape, position, { ...options, grader: "judge" });
  }
}

function readTask(row: TaskRow, shape: Shape, position: number, options: ReadingOptions): PlainTask {
  const { columns, layout } = shape;
  const { tests, privateTests, ...shown } = codePartsOf(row, shape);
  const named = options.grader ?? namedGrader(row, columns) ?? layout?.grader;
  if (named === "repository")
    throw faultAt(row.line, 'a repository task needs the columns "project" and "check". Add them.');
  const isCode =
    (named === undefined || named === "code") && (tests !== undefined || privateTests !== undefined);
  if (named === "code" && !isCode) throw missing("tests", row, columns);
  const given = isCode ? "" : givenAnswer(row, shape, named);

  const asked = shownText(row.fields[columns.question ?? ""]).trim();
  const mixed = shuffledChoices(
    row,
    { question: asked, answer: given },
    shape.distractors,
    options.seed ?? 0,
  );
  const choices = mixed?.choices ?? choicesOf(row, columns.choices, shape.choices);
  const question = questionOf(row, shape, choices, { ...shown, tests, privateTests });
  const grader =
    named ?? (isCode ? "code" : choices ? "choice" : inferGrader(question, given, row, shape, options));
  if (given === "" && !NEEDS_NO_ANSWER.includes(grader))
    throw missing(shown.visibleTests && !columns.answer ? "tests" : "answer", row, columns);

  const reading = { ...options, choiceAnswer: options.choiceAnswer ?? layout?.choiceAnswer };
  const domain = textOf(row, columns.domain)?.trim();
  const difficulty = shownText(row.fields[columns.difficulty ?? ""]).trim();
  const solution = textOf(row, columns.solution);
  const answer =
    mixed && grader === "choice" ? mixed.letter : goldAnswer(given, grader, question, row, reading);
  return {
    id: textOf(row, columns.id)?.trim() ?? String(position),
    question: grader === "choice" ? askingForAll(question, answer, row) : question,
    answer,
    grader,
    ...(domain && { domain }),
    ...(isCode && tests && { tests }),
    ...(difficulty && { difficulty }),
    ...shown,
    ...(isCode && privateTests !== undefined && { privateTests }),
    ...(solution && { solution }),
    ...(grader === "recorded" && { verdicts: verdictsOf(row) }),
  };
}

function givenAnswer(row: TaskRow, shape: Shape, grader: GraderName | undefined): string {
  const { columns } = shape;
  const given = goldCell(row, shape, grader);
  if (SPREADSHEET_ERROR.test(given))
    throw faultAt(row.line, `the answer is the spreadsheet error ${given}. Correct the cell.`);
  const isPromptfoo = /^_+expected/i.test(columns.answer ?? "") || /^(?:not-)?i?contains[\w-]*:/.test(given);
  if (!isPromptfoo || grader === "judge" || grader === "command") return given;
  const further = Object.keys(row.fields).find(
    (name) => /^__expected\d/.test(name) && name !== columns.answer && textOf(row, name) !== undefined,
  );
  if (further !== undefined)
    throw faultAt(row.line, `"${further}" is a further assertion, and a task has one answer. Remove it.`);
  if (!ASSERTION.test(given.trim())) return given;
  if (given.startsWith("equals:")) return given.slice("equals:".length).trim();
  throw faultAt(
    row.line,
    `"${oneLine(given, 40)}" is an assertion, not an answer. Give the answer itself, or choose --grader judge or command.`,
  );
}

function namedGrader(row: TaskRow, columns: ColumnNames): GraderName | undefined {
  const name = textOf(row, columns.grader)?.trim().toLowerCase();
  const grader = GRADER_NAMES.find((known) => known === name);
  if (name === undefined || grader) return grader;
  throw faultAt(row.line, `there is no grader "${oneLine(name, 40)}". ${suggest(name, GRADER_NAMES)}`);
}

/** The answer in a worked solution: after GSM8K's `####`, or in MATH's box. */
function resultOf(given: string): string {
  const afterHashes = /(?:^|\s)#### *(.+)$/.exec(given.trimEnd().slice(-200))?.[1];
  const [boxed] = given.includes("\\boxed") ? statementsOf(given) : [];
  return (afterHashes ?? boxed?.text ?? given).trim();
}

function inferGrader(
  question: string,
  given: string,
  row: TaskRow,
  { layout }: Shape,
  { decimal }: ReadingOptions,
): GraderName {
  const answer = resultOf(given);
  const { kind } = kindOf(question);
  if (kind === "choice" && /^\(?[a-z][.)]?$/i.test(answer)) return "choice";
  const options = kind === "choice" ? [...optionsOf(question).values()] : [];
  if (options.some((text) => text.toLowerCase() === answer.toLowerCase())) return "choice";
  if (kind === "output") return "exact";
  const isProse =
    answer !== "" &&
    (answer.includes("\n") || answer.length > LONGEST_ANSWER || canonicalPhrase(answer) === undefined);
  if (layout?.hasFreeAnswers && (isProse || SAYS_MORE.test(answer))) return "judge";
  if (PLACEHOLDER.test(answer))
    throw faultAt(
      row.line,
      `the answer "${answer}" looks like a missing value. If it is meant, name a grader.`,
    );
  if (/^[-+]?\d*\.?\d+(?:e[-+]?\d+)?$/i.test(plainDecimal(answer, row, decimal).slice(0, 400)))
    return "number";
  if (isProse) {
    throw faultAt(
      row.line,
      `the answer "${oneLine(answer, 40)}" is too long to match word for word. Choose --grader judge, command or exact.`,
    );
  }
  const isMaths = /\\[a-zA-Z]/.test(answer) || (!/\p{L}{3}/u.test(answer) && /[\d+=^-]/.test(answer));
  const isDate = /^\d{1,4}([-/.])\d{1,2}\1\d{1,4}$/.test(answer);
  return !isDate && (isMaths || canonicalNumber(answer) !== undefined) ? "math" : "text";
}

function goldAnswer(
  given: string,
  grader: GraderName,
  question: string,
  row: TaskRow,
  options: ReadingOptions,
): string {
  if (grader === "choice") return goldLetter(given.trim(), optionsOf(question), row, options.choiceAnswer);
  if (grader === "text") return resultOf(given);
  if (grader !== "number" && grader !== "math") return given;
  const answer = plainDecimal(resultOf(given), row, options.decimal);
  if (grader === "math" || canonicalNumber(answer) !== undefined) return answer;
  throw faultAt(
    row.line,
    `the answer "${oneLine(answer, 40)}" is not a number. Correct it, or use another grader.`,
  );
}
