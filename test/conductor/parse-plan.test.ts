import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parsePlan, planLists } from "../../src/conductor/syntax/parse-plan.ts";
import { planWithOptions } from "../../src/conductor/syntax/whole-plan.ts";
import { ConductorError } from "../../src/errors.ts";
import { promptFile } from "../../src/system/prompt-file.ts";
import { planText } from "../support/plans.ts";

const rules = { workers: ["a", "b", "c"], maxSteps: 5, mayAccept: false };
const { cases } = JSON.parse(readFileSync(new URL("../fixtures/plan-cases.json", import.meta.url), "utf8"));

function read(reply: unknown, more = {}) {
  const plan = parsePlan(reply, { ...rules, ...more });
  const { model_id, subtasks } = planLists(plan, rules.workers);
  const sees = plan.steps.map(({ access }, at) => (access === "all" ? [...Array(at).keys()] : access));
  return { model_id, subtasks, sees };
}
const subtaskIn = (literal: string) =>
  read(`model_id = [0]\nsubtasks = [${literal}]\naccess_list = [[]]`).subtasks[0];
const GOOD = planText([1, "Solve it."], [0, "Check it.", ["all"]]);
const good = { model_id: [1, 0], subtasks: ["Solve it.", "Check it."], sees: [[], [0]] };

test.each(cases as { name: string; reply: string; expect: unknown }[])(
  "case: $name",
  ({ reply, expect: expected }) => {
    if (expected === "invalid") expect(() => read(reply)).toThrow(ConductorError);
    else expect(read(reply)).toEqual(expected);
  },
);

describe("finds the plan", () => {
  test.each([
    ["with CRLF", GOOD.replaceAll("\n", "\r\n")],
    ["on one line", GOOD.replaceAll("\n", "; ")],
    ["with a colon inside the bold", GOOD.replace(/^(\w+) =/gm, "**$1:**")],
    ["with Markdown's escaped underscores", GOOD.replaceAll("_", "\\_")],
    ["in inline code", GOOD.replace(/^(\w+) = (.*)$/gm, "`$1`: `$2`")],
    ["in a fence for each list", GOOD.replace(/^(\w+) = (.*)$/gm, "$1:\n```python\n$2\n```")],
    [
      "with plural, camel-case labels",
      GOOD.replace("model_id", "modelIds").replace("access_list", "accessList"),
    ],
    ["after a stray quote that would swallow it", `subtasks: ["one per step]\n${GOOD}`],
    ["after a stray list", `Say subtasks = ["x"].\n${GOOD}`],
    [
      "in another order after a stray list",
      `Maybe model_id = [2]? No.\n${GOOD.split("\n").reverse().join("\n")}`,
    ],
    ["before a second that is cut off", `${GOOD}\nmodel_id = [2, 2]\nsubtasks = ["x", "y`],
    ["after a draft that lacks a list", `model_id = [2]\naccess_list = [[]]\n${GOOD}`],
    ["after thinking that the template opened", `${planText([2, "Guess."])}\n</think>\n${GOOD}`],
    ["before thinking that holds a draft", `${GOOD}\n<think>${planText([2, "Guess."])}</think>`],
    ["with None for no access", GOOD.replace("[[],", "[None,")],
  ])("%s", (_, reply) => expect(read(reply)).toEqual(good));

  test("and keeps the reasoning before it", () => {
    expect(parsePlan(`Two will do.\n\n\`\`\`python\n${GOOD}\n\`\`\``, rules).reasoning).toBe("Two will do.");
  });

  test("in each example of the planner's prompt", () => {
    const examples = promptFile("planner")
      .split("\n\n")
      .filter((block) => block.includes("model_id = "));
    expect(examples).toHaveLength(6);
    for (const example of examples) {
      expect(parsePlan(example, { ...rules, workers: [...rules.workers, "conductor"] }).steps).not.toEqual(
        [],
      );
    }
  });
});

test.each([
  [
    String.raw`"Show \nu \neq \rho, \right) \tan \text{x} \beta \alpha \underline{u}"`,
    String.raw`Show \nu \neq \rho, \right) \tan \text{x} \beta \alpha \underline{u}`,
  ],
  [String.raw`"One.\nthen two.\tthree\u00e9"`, "One.\nthen two.\tthreeé"],
  [String.raw`r"Match \d+\n"`, String.raw`Match \d+\n`],
  ["'Don't guess.'", "Don't guess."],
  ['"Say “hi” twice."', "Say “hi” twice."],
  ['"One\ntwo"', "One\ntwo"],
])("reads the string %s", (literal, expected) => expect(subtaskIn(literal)).toBe(expected));

test.each([
  [planText([0, "a"], [0, "b", [1]]), /access_list\[1\] holds 1, which is no earlier step/],
  [planText([3, "a"]), /at depth 0 the conductor is not in the pool/],
  [planText([0.5, "a"]), /model_id\[0\] is 0.5, which is no worker/],
  ["model_id = [0]\nsubtasks = [7]\naccess_list = [[]]", /subtasks\[0\] must be a quoted string/],
  ["model_id = [0]\nsubtasks = ['a']", /no readable list for access_list/],
  [{ model_id: [0] }, /needs three lists/],
])("says what is wrong with %j", (reply, message) => expect(() => read(reply)).toThrow(message));

test("three empty lists accept only in a review", () => {
  expect(read(planText(), { mayAccept: true }).subtasks).toEqual([]);
});

test("an error for a planner names no worker", () => {
  expect(() => read(planText(["gpt", "x"]), { workers: ["gpt5"] })).toThrow(/^(?!.*gpt5)/);
});

test("any plan survives being written and read", () => {
  const step = fc.tuple(fc.nat(2), fc.string({ unit: "grapheme" }), fc.array(fc.nat(4)));
  fc.assert(
    fc.property(fc.array(step, { minLength: 1, maxLength: 5 }), fc.lorem(), (raw, prose) => {
      const steps = raw.map(
        ([id, text, seen], at) =>
          [id, text, [...new Set(seen.filter((n) => n < at))].sort((a, b) => a - b)] as [
            number,
            string,
            number[],
          ],
      );
      expect(read(`${prose}\n${planText(...steps)}\n${prose}`)).toEqual({
        model_id: steps.map(([id]) => id),
        subtasks: steps.map(([, text]) => text),
        sees: steps.map(([, , seen]) => seen),
      });
    }),
    { numRuns: 300 },
  );
});

test("any text is a plan or a clear error", () => {
  const token = fc.constantFrom(
    "model_id = [",
    "subtasks = [",
    "access_list = [",
    "[",
    "]",
    '"',
    "'",
    "\\",
    ",",
    "0",
    "#",
    "\n",
    "all",
  );
  fc.assert(
    fc.property(fc.array(token, { maxLength: 40 }), (tokens) => {
      try {
        expect(parsePlan(tokens.join(""), rules).steps.length).toBeGreaterThan(0);
      } catch (error) {
        expect(error).toMatchObject({ code: "invalid_plan" });
      }
    }),
    { numRuns: 2000 },
  );
});

// At this size a quadratic parser would not finish, and a recursive one would overflow its stack.
test.each([
  "subtasks = [“",
  "model_id = [",
  "[",
  "subtasks = [ # ",
  "model_id = [0] ",
  "<think>",
  " ",
  '"" ',
])("copes with two megabytes of %j", (piece) =>
  expect(() => read(`subtasks = [${piece.repeat(2e6 / piece.length)}`)).toThrow(ConductorError),
);

test.each([
  "\u00a0",
  "\u202f",
  "\u2009",
  "\u3000",
  "\u200b",
  "\u2060",
  "\ufeff",
  "\u00ad",
  "\u200e",
  " \u2800",
])("%j is a space outside a plan's strings, and stays itself inside them", (space) => {
  const spaced = (text: string) => text.replaceAll("~", space);
  const lists = spaced('~model_id~=~[~0~]\nsubtasks~=~["a~b"~,~]\naccess_list~=~[[~]]\n~files~=~[~[]]');
  expect(parsePlan(lists, rules).steps).toMatchObject([{ subtask: spaced("a~b"), files: [] }]);
  const json = spaced(
    '{~"model_id"~:~[0],~"subtasks":~["a~b"],"access_list":[[]],~"options"~:~[{"rival":~true}]}',
  );
  expect(parsePlan(planWithOptions(json), rules).steps).toMatchObject([
    { subtask: spaced("a~b"), rival: true },
  ]);
});

test("an invisible mark or a colour code at a list's name does not hide the list", () => {
  expect(read(GOOD.replace("subtasks", "\x1b[32msubtasks\x1b[0m"))).toEqual(good);
  expect(read(GOOD.replace("subtasks", "subt\u00adasks"))).toEqual(good);
});
