import { expect, test } from "vitest";
import { shippedGuidance } from "../../../src/conductor/planners/guidance/guidance.ts";
import { taskMark } from "../../../src/conductor/planners/guidance/learned-prompt.ts";
import { guidanceMarkdown } from "../../../src/conductor/planners/guidance/markdown.ts";
import type { EvalTask } from "../../../src/eval/tasks/task.ts";
import { Random } from "../../../src/math/random.ts";
import { leakIn } from "../../../src/train/prompt/leaks.ts";
import { readRewrite } from "../../../src/train/prompt/rewrite.ts";
import { drawParent } from "../../../src/train/prompt/search.ts";
import { splitTasks } from "../../../src/train/prompt/split.ts";
import { worldTasks } from "../../support/wording-world.ts";

const FORMAT = "End your reply with a line that gives only the answer.";
const task = (question: string, answer: string): EvalTask => ({
  id: question,
  question: `${question} ${FORMAT}`,
  answer,
  grader: "text",
});
const shown = [
  task("Which river runs through the old capital of the kingdom of Bohemia?", "Vltava"),
  task("How many seats?", "12500"),
  task("Which option?", "B"),
  task("中国最长的河流是哪一条河流？", "长江水系"),
  task("Which spice?", "paella"),
  ...["One", "Two", "Three"].map((name) => task(`${name} review?`, "positive")),
];

test.each([
  ["Think of the VLTAVA.", "vltava"],
  ["There are 12,500.", "12500"],
  [
    'Easy. "Which river runs through the old capital of France?"',
    "which river runs through the old capital of",
  ],
  ["答案是长江水系。", "长 江 水 系"],
  [`Tell the last worker: ${FORMAT}`, undefined],
  ["Ask for positive or negative. Have a plan B for 125000 seats, and paella.", undefined],
])("the leak in %j is %j", (text, leak) => {
  expect(leakIn(text, "What makes paella yellow?", shown)).toBe(leak);
});

const parent = shippedGuidance();
const child = { ...parent, advice: "- Ask twice." };
const markdown = guidanceMarkdown(child);

test.each([
  `I put it in <guidance> tags.\n<guidance>\n${markdown}\n</guidance>\nGood luck!`,
  `<guidance>a draft</guidance>\n<guidance>\n\`\`\`\`markdown\n${markdown}\n\`\`\`\`\n</guidance>`,
  `<guidance>${markdown.replaceAll("\n", "\r\n")}</guidance>`,
  `<guidance>\n${markdown}\n</guidance>\nThe new text is between <guidance> and </guidance>.`,
])("a rewrite is read as models lay it out: %#", (reply) => {
  expect(readRewrite(reply, parent, shown)).toEqual(child);
});

test.each([
  [markdown, "no text between"],
  [`<guidance>${markdown.replace("twice", "for the Vltava")}</guidance>`, '"vltava" comes from a task'],
  [`<guidance>${markdown.replace("twice", "again ".repeat(1000))}</guidance>`, "may have 6000"],
  [`<guidance># Form\nWrite JSON.\n${markdown}</guidance>`, '"Form" is no section'],
])("an unusable rewrite is refused: %#", (reply, fault) => {
  expect(() => readRewrite(reply, parent, shown)).toThrow(fault);
});

test("no question is in two parts, and none that shaped the starting prompt is held out", () => {
  const tasks = worldTasks(100);
  const twins = tasks.map((each) => ({ ...each, id: `${each.id} again`, question: `${each.question}\n` }));
  const marks = (some: EvalTask[]) => some.map(({ question }) => taskMark(question));
  const seen = marks(tasks.slice(0, 50));
  const { reading, validation, heldOut } = splitTasks([...tasks, ...twins], 0, seen);
  expect([reading.length, validation.length, heldOut.length]).toEqual([35, 25, 40]);
  expect(new Set(marks([...reading, ...validation, ...heldOut])).size).toBe(100);
  expect(marks(heldOut).filter((mark) => seen.includes(mark))).toEqual([]);
  expect(() => splitTasks(tasks, 0, marks(tasks))).toThrow("too few are left");
});

test("a candidate that wins a task which the leader loses may be rewritten, and a beaten one never", () => {
  const candidates = [
    [1, 0, 0],
    [1, 1, 0],
    [0, 0, 1],
  ].map((wins) => ({
    guidance: parent,
    wins,
    score: { accuracy: wins.filter(Boolean).length / 3, calls: 0, usd: 0 },
  }));
  const drawn = Array.from({ length: 40 }, (_, seed) =>
    candidates.indexOf(drawParent(candidates, new Random(seed))),
  );
  expect(new Set(drawn)).toEqual(new Set([1, 2]));
});
