import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { grade } from "../../../src/eval/graders/grade.ts";
import { preflight } from "../../../src/eval/graders/preflight.ts";
import { loadTasks, type TaskFileOptions } from "../../../src/eval/tasks/load-tasks.ts";
import { taskLine } from "../../../src/eval/tasks/task.ts";
import { scratch } from "../../support/scratch.ts";

const silent = { onWarning: (message: string) => expect.fail(message) };
const example = (name: string) =>
  loadTasks(join(import.meta.dirname, "../../../examples/benchmarks", name), silent);
const loadText = (name: string, text: string, options?: TaskFileOptions) =>
  loadTasks(join(scratch({ [name]: text }), name), { ...silent, ...options });
const load = async (row: object, options?: TaskFileOptions) =>
  (await loadText("t.jsonl", JSON.stringify(row), options))[0];

const ASKED = "Q?\n\nOptions:\nA. x\nB. y\nC. z";
const MULTIPLE = { question: "Q?", options: ["x", "y", "z"] };

test.each([
  [
    "olympiadbench.jsonl",
    [
      { id: "1", answer: "2", grader: "math", domain: "Number Theory" },
      { answer: "2, 101" },
      { answer: "$\\frac{d^{2}}{2}$" },
    ],
  ],
  [
    "agieval.jsonl",
    [
      {
        question: expect.stringMatching(/^A ferry.*\n\nHow many.*\n\nOptions:\nA\. 2\nB\. 7\n/),
        answer: "C",
      },
      {
        question: "Which of these are prime?\n\nOptions:\nA. 2\nB. 4\nC. 5\nD. 9\n\nSelect all that apply.",
        answer: "AC",
      },
      { answer: "56", grader: "number" },
    ],
  ],
  ["aqua.jsonl", [{ question: expect.stringContaining("\nA. 18\nB. 20\n"), answer: "C" }, { answer: "B" }]],
  [
    "svamp.json",
    [
      { id: "own-1", answer: "9", domain: "Common-Division" },
      { question: "A shelf held 21 jars. Then 6 were sold.\n\nHow many jars are left?" },
    ],
  ],
])("%s loads with no flag and no warning, and so does its recording", async (name, expected) => {
  const tasks = await example(name);
  expect(tasks).toMatchObject(expected);
  await preflight(tasks);
  const lines = await Promise.all(
    tasks.map(async (task) => JSON.stringify({ ...(await taskLine(task)), replies: {} })),
  );
  expect(await loadText("replay.jsonl", lines.join("\n"))).toEqual(tasks);
});

test.each([
  [{ body: "Ann has 2 pens.", question: "How many?", answer: 2 }, "Ann has 2 pens.\n\nHow many?", "2"],
  [
    {
      body: "Ann has 2 pens.",
      question: "How many?",
      solution_type: "Sum",
      answer: "2 (pens)",
      formula: "2 + 0 = 2",
    },
    "Ann has 2 pens.\n\nHow many?",
    "2",
  ],
  [
    { Problem: "Q?", options: "a ) x , b ) y , c ) z", correct: "b", annotated_formula: "add(1, 2)" },
    ASKED,
    "B",
  ],
  [{ question: "Q?", final_answer: ["2"] }, "Q?", "2"],
  [{ question: "Q?", answers: [2] }, "Q?", "2"],
  [{ question: "Q?", answer: null, final_answer: "2" }, "Q?", "2"],
  [{ question: "Q?", label: "Paris" }, "Q?", "Paris"],
  [{ question: "Compute 3 - 2.", label: 1 }, "Compute 3 - 2.", "1"],
  [{ question: "Q?", target: "2", label: "easy" }, "Q?", "2"],
  [{ ...MULTIPLE, answer: null, label: "B" }, ASKED, "B"],
  [{ ...MULTIPLE, answer: "A", label: "B" }, ASKED, "A"],
  [{ ...MULTIPLE, label: ["B"] }, ASKED, "B"],
  [{ ...MULTIPLE, correct_option: "y" }, ASKED, "B"],
  [{ ...MULTIPLE, solution: "It is the second.", correct: "B" }, ASKED, "B"],
  [{ ...MULTIPLE, answer: "C, A" }, `${ASKED}\n\nSelect all that apply.`, "AC"],
])("%j", async (row, question, answer) => expect(await load(row)).toMatchObject({ question, answer }));

test.each([
  [{ question: "Q?", answer: ["1", "2"] }, '"answer" is a list, which could be'],
  [{ question: "What does `print([1])` print?", answer: [1] }, '"answer" is a list, which could be'],
  [{ question: "Q?", answer: [] }, '"answer" is empty'],
  [{ question: "Q?", answer: "", label: "hard" }, "--column answer=label"],
  [{ question: "Q?", correct: true }, "may be a class or a verdict"],
  [{ ...MULTIPLE, label: 1 }, "--choice-answer"],
  [{ ...MULTIPLE, label: "AD" }, "does not name one choice"],
])("%j is refused", (row, message) => expect(load(row)).rejects.toThrow(message));

test("a judge is given a list whole", async () =>
  expect(await load({ question: "Q?", answer: ["1", "2"] }, { grader: "judge" })).toMatchObject({
    answer: '["1", "2"]',
  }));

test("no template shows the gold answer under one of its other names", () =>
  expect(
    load({ ...MULTIPLE, answer: null, label: "B" }, { template: "{{question}} {{label}}" }),
  ).rejects.toThrow("only the grader may see"));

test("a row that AGIEval left without a label is skipped, and said to be", async () => {
  const row = { passage: null, ...MULTIPLE, answer: null, other: null };
  const warnings: string[] = [];
  const lines = [[], ["B", "。"]].map((label) => JSON.stringify({ ...row, label }));
  const tasks = await loadText("t.jsonl", lines.join("\n"), {
    onWarning: (message) => warnings.push(message),
  });
  expect(tasks).toMatchObject([{ answer: "B" }]);
  expect(warnings).toEqual([expect.stringContaining("line 1 has no answer")]);
});

test("lists in a table that pandas saved are read", async () => {
  expect(await loadText("t.csv", `question,options,correct\nQ?,"['A)x', 'B)y', ""C)z""]",B`)).toMatchObject([
    { question: ASKED, answer: "B" },
  ]);
  expect(
    await loadText("t.csv", "Question,Final Answer,Is Multiple Answer\nQ?,['$\\\\pi$'],False"),
  ).toMatchObject([{ answer: "$\\pi$" }]);
});

describe("options are lettered once", () => {
  test.each([
    [["(A)x", "(B)y", "(C)z"]],
    [["A) x", "B) y", "C) z"]],
    [["a. x", "b. y", "c. z"]],
    [["A：x", "（B）y", "[C] z"]],
    [["A)A)x", "B)B)y", "C)C)z"]],
    [{ A: "A. x", B: "B. y", C: "C. z" }],
    ["A) x B) y C) z"],
    ["A) x|B) y|C) z"],
    ["(A) x\n(B) y\n(C) z"],
  ])("%j", async (options) =>
    expect(await load({ question: "Q?", options, answer: "B) y" })).toMatchObject({
      question: ASKED,
      answer: "B",
    }),
  );

  test.each([
    [["A. Lincoln", "B. Obama", "G. Bush"]],
    [["A only", "B only"]],
    [["A.D. 70", "B.C. 44"]],
    [["(A)", "(B)"]],
  ])("but %j are their own texts", async (options) =>
    expect((await load({ question: "Q?", options, answer: "B" })).question).toContain(`\nB. ${options[1]}`),
  );
});

test.each([
  ["Answer: A, C", "correct"],
  ["The answer is **C and A**, because both are.", "correct"],
  ["\\boxed{\\text{AC}}", "correct"],
  ["答案是A、C。", "correct"],
  ["Answer: (A) and (C)", "correct"],
  ["Answer: A", "wrong"],
  ["Answer: A, B, C", "wrong"],
  ["Answer: A or C", "wrong"],
  ["The answer is not A and C.", "wrong"],
])("where A and C are right, %j is %s", async (reply, verdict) =>
  expect(await grade({ question: ASKED, grader: "choice", answer: "AC" }, reply)).toMatchObject({ verdict }),
);

test("a table that pandas saved loads, with its index and its lists", async () => {
  const text = ",question,final_answer\n0,What is 107 + 34?,['141']\n";
  expect(await loadText("t.csv", text)).toMatchObject([{ question: "What is 107 + 34?", answer: "141" }]);
});
