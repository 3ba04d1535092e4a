import { z } from "zod";
import { letterAt, lettersIn, type Options } from "../../answers/choice.ts";
import { parseJson } from "../../text/json.ts";
import { oneLine } from "../../text/shorten.ts";
import { shuffled } from "../draw-pools.ts";
import { foldName } from "./columns.ts";
import { inlineOptions, withoutLabel, withoutLabels } from "./lettering.ts";
import { faultAt, type TaskRow, textList, textOf } from "./row.ts";
import type { CHOICE_ANSWERS } from "./task.ts";

export type ChoiceAnswer = (typeof CHOICE_ANSWERS)[number];

const CHOICE_PREFIX = /^(?:option|choice|answer|op)/;

const choice = z.union([z.string(), z.number(), z.bigint(), z.boolean()]).transform(String);
const list = z.array(choice).min(2).max(26);
const choiceList = z.union([
  list,
  z.object({ text: list }).transform(({ text }) => text),
  z
    .record(z.string(), choice)
    .refine((byLetter) =>
      Object.keys(byLetter).every((key, position) => key.toUpperCase() === letterAt(position)),
    )
    .transform((byLetter) => Object.values(byLetter))
    .pipe(z.array(z.string()).min(2).max(26)),
]);

/** The choices that a row holds apart from its question: in `column`, or else one in each of `separate`. */
export function choicesOf(
  row: TaskRow,
  column: string | undefined,
  separate: readonly string[],
): string[] | undefined {
  const choices = column === undefined ? choicesInColumns(row, separate) : choicesInCell(row, column);
  return choices && withoutLabels(choices);
}

function choicesInCell(row: TaskRow, column: string): string[] | undefined {
  const value = row.fields[column] ?? "";
  if (value === "" || (Array.isArray(value) && value.length === 0)) return undefined;
  const parsed = choiceList.safeParse(typeof value === "string" ? listInCell(value) : value);
  if (parsed.success) return parsed.data;
  throw faultAt(
    row.line,
    `"${column}" is not a list of 2 to 26 choices. Write it as ["one", "two"] or one|two.`,
  );
}

function listInCell(cell: string): unknown {
  if (/^\s*[[{]/.test(cell)) return parseJson(cell) ?? textList(cell);
  const parts = cell.trim().split(cell.includes("\n") ? "\n" : "|");
  const isDivided = cell.trim().includes("\n") || /\|\s*\(?[Bb][.)]/.test(cell);
  return isDivided ? parts : (inlineOptions(cell) ?? parts);
}

/** The columns that each hold one choice, in order: A, B, C or option_a, option_b or choice1, choice2. */
export function choiceColumnsIn(names: readonly string[]): string[] {
  const byLabel = new Map(names.map((name) => [foldName(name).replace(CHOICE_PREFIX, ""), name]));
  const numbered = names.some((name) => /^(?:option|choice)1$/.test(foldName(name)));
  const first = byLabel.has("0") ? 0 : 1;
  const found: string[] = [];
  for (let position = 0; position < 26; position++) {
    const name = byLabel.get(numbered ? String(first + position) : letterAt(position).toLowerCase());
    if (name === undefined) break;
    found.push(name);
  }
  return found.length < 2 ? [] : found;
}

function choicesInColumns(row: TaskRow, columns: readonly string[]): string[] | undefined {
  const cells = columns.map((name) => textOf(row, name));
  const choices = cells.slice(0, cells.findLastIndex((cell) => cell !== undefined) + 1);
  if (choices.length < 2) return undefined;
  if (choices.every((cell) => cell !== undefined)) return choices;
  throw faultAt(row.line, `choice ${letterAt(choices.indexOf(undefined))} is empty. Fill it in.`);
}

/** The answer among the row's wrong ones, in an order that the seed and their texts decide. */
export function shuffledChoices(
  row: TaskRow,
  { question, answer }: { question: string; answer: string },
  distractors: readonly string[],
  seed: number,
): { choices: string[]; letter: string } | undefined {
  const wrong = distractors.flatMap((name) => {
    const value = row.fields[name];
    if (!Array.isArray(value) && !/s$/i.test(name)) return textOf(row, name) ?? [];
    const cell = typeof value === "string" ? listInCell(value) : value;
    const texts = z
      .array(choice)
      .max(25)
      .safeParse(cell ?? []).data;
    if (!texts)
      throw faultAt(row.line, `"${name}" is not a list of choices. Write it as ["one", "two"] or one|two.`);
    return texts.filter((text) => text !== "");
  });
  if (wrong.length === 0) return undefined;
  // Sorted, so that the order of the columns does not matter.
  const texts = [
    answer.trim(),
    ...wrong
      .slice(0, 25)
      .map((text) => text.trim())
      .sort(),
  ];
  const order = shuffled(Object.keys(texts), `${seed} ${question} ${texts.join("\n")}`).map(Number);
  return { choices: order.map((position) => texts[position] ?? ""), letter: letterAt(order.indexOf(0)) };
}

export function optionLines(choices: readonly string[]): string {
  // A lettered line inside an option would be read as the start of another.
  const shown = choices.map((text) => text.trim().replace(/\n(?=[ \t*-]{0,4}\(?[A-Z][.):])/g, " "));
  return shown.map((text, position) => `${letterAt(position)}. ${text}`).join("\n");
}

/** The gold answer as a letter, or as several where more than one option is right. */
export function goldLetter(answer: string, options: Options, row: TaskRow, naming?: ChoiceAnswer): string {
  const letter = /^\(?([a-z])[.)]?$/i.exec(answer)?.[1]?.toUpperCase();
  const byLetter = letter && (options.size === 0 || options.has(letter)) ? letter : undefined;
  const withText = [...options].filter(([own, text]) =>
    [answer, withoutLabel(answer, own)].some((each) => each?.toLowerCase() === text.toLowerCase()),
  );
  const byText = withText.length === 1 ? withText[0]?.[0] : undefined;
  const position = /^\d{1,2}$/.test(answer) ? Number(answer) : undefined;
  if (naming === undefined && position !== undefined && position <= options.size) {
    throw faultAt(
      row.line,
      `the answer ${answer} could be a choice's text, or its position from 0 or from 1. ` +
        "Say which with --choice-answer text, from0 or from1.",
    );
  }
  const byPosition = position === undefined ? byLetter : letterAt(position - (naming === "from1" ? 1 : 0));
  const found = naming === undefined ? (byLetter ?? byText) : naming === "text" ? byText : byPosition;
  if (found !== undefined && (found === byLetter || options.has(found))) return found;
  const several = naming === undefined && withText.length === 0 ? lettersIn(answer, options) : undefined;
  if (several !== undefined) return several;
  throw faultAt(row.line, `the answer "${oneLine(answer, 60)}" does not name one choice. Give its letter.`);
}
