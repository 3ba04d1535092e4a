import { choiceColumnsIn } from "./choices.ts";
import { type ColumnNames, findColumns, foldName, isColumnFor } from "./columns.ts";
import { type Layout, layoutOf, withDerived } from "./layouts.ts";
import { shownText, type TaskRow } from "./row.ts";
import { Template } from "./template.ts";

/** What each column is for, in all the rows that have the same columns. */
export interface Shape {
  layout?: Layout;
  columns: ColumnNames;
  /** They may hold the gold answer of a row whose answer column is absent or empty. */
  spareAnswers: string[];
  /** Text that goes before the question. */
  context: string[];
  /** One option in each, in order. */
  choices: string[];
  /** Wrong options, to be shuffled with the answer. */
  distractors: string[];
  /** Python that the tests need first. */
  testSetup: string[];
  /** Pictures and the like, which a task cannot carry. */
  media: string[];
  /** Columns of no known purpose. */
  unknown: string[];
  template?: Template;
}

const CONTEXT =
  /^(?:contexts?|passages?|paragraph|article|story|document|background|instructions?|body|premises?|scenario|narrative)$/;
/** Files also use these for other things, so the usual names come first. */
const SPARE_ANSWER =
  /^(?:label|correct|(?:correct|gold|right|true|reference|expected|answer)(?:answer|option|choice|letter|label)|answers|finalanswers)$/;
const DISTRACTOR = /^(?:(?:incorrect|wrong)(?:answer|option|choice)?|distractor)(?:\d+|s)?$/;
const TEST_SETUP = /^test(?:imports|setupcode|setup)$/;
const MEDIA =
  /^(?:decoded|question)?(?:image|img|picture|photo|screenshot|figure|diagram|audio|video)s?(?:url|path|file|filename|base64)?\d*$/;
/** What only explains an answer, or says where a task is from. */
const NO_PART_OF_A_TASK =
  /solution|explanation|rationale|reasoning|cot|url|licen[cs]e|canary|author|^(?:notes?|comments?|title|replies|probes|otheragents|testwriting|metadata|)$/;

export function shapeOf(given: TaskRow, chosen: ColumnNames, wording: string | undefined): Shape {
  const layout = layoutOf(given);
  const row = withDerived(given, layout);
  const names = Object.keys(row.fields);
  const folded = new Set(names.map(foldName));
  const presets = Object.entries(layout?.columns ?? {}).filter(([, name]) => folded.has(foldName(name)));
  const columns = findColumns(row, { ...Object.fromEntries(presets), ...chosen });
  const free = names.filter((name) => !Object.values(columns).includes(name));
  const matching = (pattern: RegExp): string[] => free.filter((name) => pattern.test(foldName(name)));
  const [distractors, testSetup] = [matching(DISTRACTOR), matching(TEST_SETUP)];
  const { answer, tests, privateTests, solution } = columns;
  const spareAnswers =
    chosen.answer === undefined
      ? [...free.filter((name) => isColumnFor("answer", name, {})), ...matching(SPARE_ANSWER)]
      : [];
  const secret = [
    answer,
    ...(shownText(row.fields[answer ?? ""]) === "" ? spareAnswers : []),
    tests,
    privateTests,
    solution,
    ...distractors,
    ...matching(/^(?:replies|solution|rewardmodel)$/),
  ];
  const template = wording === undefined ? undefined : new Template(wording, row, columns, secret);
  // A template says exactly what is sent.
  const [context, media] = template ? [[], []] : [matching(CONTEXT), matching(MEDIA)];
  const choices = choiceColumnsIn(free);
  const used = new Set([
    ...spareAnswers,
    ...choices,
    ...distractors,
    ...testSetup,
    ...context,
    ...media,
    ...(template?.columns ?? []),
  ]);
  const isKnown = (name: string): boolean => used.has(name) || NO_PART_OF_A_TASK.test(foldName(name));
  const unknown = layout ? [] : free.filter((name) => !isKnown(name));
  return {
    layout,
    columns,
    spareAnswers,
    context,
    choices,
    distractors,
    testSetup,
    media,
    unknown,
    template,
  };
}

const NAMES_CONTENT =
  /code|table|system|hint|evidence|schema|snippet|attachment|messages|history|choice|option|context|^(?:source)?text$|^(?:inputs?|data|file(?:name|path)?)$/;

/** Whether a cell of an unknown column may be something that the question needs. */
export function looksLikeContent(name: string, value: unknown): boolean {
  const text = Array.isArray(value) ? value.filter((item) => typeof item === "string").join(" ") : value;
  if (typeof text !== "string" || text.trim() === "")
    return typeof value === "object" && value !== null && isNamedSo(name);
  return isNamedSo(name) || text.length > 80 || text.trim().split(/\s+/).length >= 5;
}

function isNamedSo(name: string): boolean {
  return [NAMES_CONTENT, CONTEXT, MEDIA].some((pattern) => pattern.test(foldName(name)));
}
