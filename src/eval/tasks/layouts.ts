import { z } from "zod";
import { parseJson } from "../../text/json.ts";
import type { ChoiceAnswer } from "./choices.ts";
import { type ColumnNames, foldName } from "./columns.ts";
import { type TaskRow, textList } from "./row.ts";
import type { GraderName } from "./task.ts";

/** How a published benchmark departs from the usual columns. Its other columns are known to be no part of a task. */
export interface Layout {
  /** The columns that show it. */
  signs: readonly string[];
  /** `--column` overrides these. One that a file lacks is passed over. */
  columns?: ColumnNames;
  /** Columns that are made from nested values, or put in place of those of the same name. */
  derived?: (field: (name: string) => unknown) => Record<string, unknown>;
  choiceAnswer?: ChoiceAnswer;
  /** How its makers grade every row. */
  grader?: GraderName;
  /** Its answers were gathered from the web. Those that no rule can match are left to a judge. */
  hasFreeAnswers?: boolean;
  /** It was published with rows that lack a question or an answer, which are skipped. */
  hasGaps?: boolean;
}

const messages = z.array(z.object({ role: z.string(), content: z.string() }));
const reward = z.object({ ground_truth: z.unknown() });
const functionName = z.object({ func_name: z.string() });

const LIVE_CODE_BENCH: Layout = {
  signs: ["question_content", "public_test_cases"],
  columns: {
    question: "question_content",
    id: "question_id",
    domain: "platform",
    entryPoint: "metadata.func_name",
  },
  derived: (field) => ({
    "metadata.func_name": functionName.safeParse(nested(field("metadata"))).data?.func_name,
  }),
};

const BIG_CODE_BENCH: Layout = {
  signs: ["instruct_prompt", "test"],
  // The hard subset also has a column "question": the post that the task was matched with.
  columns: { question: "instruct_prompt", id: "task_id", starterCode: "code_prompt" },
};

const GPQA: Layout = {
  signs: ["Correct Answer", "Incorrect Answer 1", "High-level domain"],
  columns: { id: "Record ID", domain: "High-level domain", difficulty: "Writer's Difficulty Estimate" },
};

/** RLPR's, and that of other sets made for the verl trainer. Their system message only sets the trainer's format. */
const RLPR: Layout = {
  signs: ["prompt", "reward_model"],
  columns: { question: "prompt.user", answer: "reward_model.ground_truth", domain: "ability" },
  derived(field) {
    const turns = messages.safeParse(nested(field("prompt"))).data?.filter(({ role }) => role !== "system");
    return {
      "prompt.user": turns?.map(({ content }) => content).join("\n\n") ?? field("prompt"),
      "reward_model.ground_truth": reward.safeParse(nested(field("reward_model"))).data?.ground_truth,
    };
  },
  hasFreeAnswers: true,
  hasGaps: true,
};

const MBPP: Layout = { signs: ["test_list", "code"], columns: { question: "text", solution: "code" } };

const OLYMPIAD_BENCH: Layout = {
  signs: ["question", "final_answer", "is_multiple_answer"],
  columns: { domain: "subfield" },
  derived(field) {
    const given = field("final_answer");
    const answer = textsIn(given)?.join(", ") ?? given;
    // Here "12,345" is two answers.
    const isList = typeof answer === "string" && /^true$/i.test(String(field("is_multiple_answer")));
    return { final_answer: isList ? answer.replace(/,(?=\d)/g, ", ") : answer };
  },
  grader: "math",
};

/** Its options' letters take many forms, such as "A text" or a second "(C)", and a few are missing. */
const AGIEVAL: Layout = {
  signs: ["passage", "question", "options", "label", "other"],
  derived: (field) => ({
    options:
      textsIn(field("options"))?.map((text) =>
        text.replace(/^\s*(?:\([A-G]\)|[A-G][\s.．:：、?])\s*(?=\S)/, ""),
      ) ?? field("options"),
    label: textsIn(field("label"))?.filter((letter) => /\w/.test(letter)) ?? field("label"),
  }),
  hasGaps: true,
};

const SVAMP: Layout = { signs: ["Body", "Question", "Equation", "Answer"], columns: { domain: "Type" } };

/** Its answers name what they count, as in "9 (apples)". */
const ASDIV: Layout = {
  signs: ["body", "question", "solution_type", "answer"],
  columns: { domain: "solution_type" },
  derived(field) {
    const answer = field("answer");
    return { answer: typeof answer === "string" ? answer.replace(/ \([^()]*\)/g, "") : answer };
  },
};

/** Its formulas give the answer away. */
const MATH_QA: Layout = { signs: ["Problem", "options", "correct", "annotated_formula"] };

const WORD_PROBLEMS = [OLYMPIAD_BENCH, AGIEVAL, SVAMP, ASDIV, MATH_QA];

const MMLU_IN_PARQUET: Layout = {
  signs: ["question", "subject", "choices", "answer"],
  choiceAnswer: "from0",
};

export function layoutOf(row: TaskRow): Layout | undefined {
  const names = new Set(Object.keys(row.fields).map(foldName));
  // Elsewhere these four columns are too common to tell whether positions count from 0.
  const mmlu =
    row.isParquet && names.size === 4 && typeof row.fields.answer !== "string" ? [MMLU_IN_PARQUET] : [];
  return [LIVE_CODE_BENCH, BIG_CODE_BENCH, GPQA, RLPR, MBPP, ...WORD_PROBLEMS, ...mmlu].find(({ signs }) =>
    signs.every((sign) => names.has(foldName(sign))),
  );
}

/** The names that show a table's header though they are not usual ones. */
export const LAYOUT_QUESTIONS = ["question_content", "instruct_prompt", "test_list"];

export function withDerived(row: TaskRow, layout: Layout | undefined): TaskRow {
  if (!layout?.derived) return row;
  const spelt = (wanted: string): string =>
    Object.keys(row.fields).find((name) => foldName(name) === foldName(wanted)) ?? wanted;
  const derived = Object.entries(layout.derived((name) => row.fields[spelt(name)]));
  const fields = Object.fromEntries(derived.map(([name, value]) => [spelt(name), value]));
  return { ...row, fields: { ...row.fields, ...fields } };
}

/** A table holds a nested value as JSON text, and so do some published files. */
function nested(value: unknown): unknown {
  return typeof value === "string" ? parseJson(value) : value;
}

function textsIn(value: unknown): string[] | undefined {
  const list = typeof value === "string" ? (parseJson(value) ?? textList(value)) : value;
  return z.array(z.string()).safeParse(list).data;
}
