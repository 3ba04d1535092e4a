import { join } from "node:path";
import { expect, test } from "vitest";
import { fileMatcher } from "../../src/files/path-matcher.ts";
import { parsePlan } from "../../src/conductor/syntax/parse-plan.ts";
import type { Planner } from "../../src/index.ts";
import { isPlanning, lists, planText } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, inTurn, scripted } from "../support/scripted.ts";

const rules = {
  workers: ["a"],
  maxSteps: 5,
  mayAccept: false,
  attached: { files: ["src/auth/login.ts", "src/billing/tax.ts"].map((path) => ({ path, text: "" })) },
};
const TWO = planText([0, "x"], [0, "y"]);
const filesIn = (reply: unknown) => parsePlan(reply, rules).steps.map(({ files }) => files);

test.each([
  ["after the three", `${TWO}\nfiles = [["src/auth/**"], []]`],
  [
    "after a comment, in a fence",
    `\`\`\`python\n${TWO}  # both alone\nfiles = [['src/auth/**'], []]\n\`\`\``,
  ],
  ["before them", `files = [["src/auth/**"], []]\n${TWO}`],
  ["as JSON", JSON.stringify({ ...lists([0, "x"], [0, "y"]), files: [["src/auth/**"], []] })],
])("the fourth list is read %s", (_, reply) => expect(filesIn(reply)).toEqual([["src/auth/**"], []]));

test("a list of that name in the reasoning is not the plan's", () => {
  expect(filesIn(`First, files = ["a.txt"] is what the code sets. So my plan is this.\n${TWO}`)).toEqual([
    undefined,
    undefined,
  ]);
});

test.each([
  [`[["src/auht/**"], ["all"]]`, /files\[0\] .* matches none/],
  [`[["all"]]`, /one entry for each of the 2 steps/],
  ["[[1], []]", /quoted paths/],
])("files = %s is refused", (list, message) =>
  expect(() => filesIn(`${TWO}\nfiles = ${list}`)).toThrow(message),
);

test.each([
  ["app/(auth)/**", "app/(auth)/login/+page.ts", true],
  ["app/[id]", "app/[id]/page.ts", true],
  ["./app/", "app/page.ts", true],
  ["*.ts", "page.ts", true],
  ["page.ts", "app/page.ts", false],
])("files = %s and the path %s: %s", (pattern, path, isGiven) =>
  expect(fileMatcher([pattern])(path)).toBe(isGiven),
);

const project = () =>
  scratch({ "auth/login.ts": "LOGIN", "auth/token.ts": "TOKEN", "billing/tax.ts": "TAX" });
const seenBy = ({ prompt }: { prompt: string }) =>
  ["LOGIN", "TOKEN", "TAX"].filter((word) => prompt.includes(word));

test("each step gets its own files, and a nested conductor passes on only what it was given", async () => {
  const worker = scripted("a");
  const planner: Planner = {
    plan: ({ subtask }) =>
      subtask
        ? { ...lists([0, "part"], [0, "rest", [0]]), files: [["**/token.ts", "**/tax.ts"], ["all"]] }
        : {
            ...lists([1, "auth"], [0, "tax", [0]], [0, "merge", ["all"]]),
            files: [["**/auth/**"], ["**/tax.ts"], []],
          },
  };
  await (await conductorOf({ workers: [worker], planner })).solve("t", { files: [project()], rounds: 1 });
  expect(worker.requests.map((request) => [request.subtask, seenBy(request)])).toEqual([
    ["part", ["TOKEN"]],
    ["rest", ["LOGIN", "TOKEN"]],
    ["tax", ["TAX"]],
    ["merge", []],
  ]);
});

test("a review is shown the function that the answer names, wherever it is in the file", async () => {
  const filler = (from: number) =>
    Array.from({ length: 400 }, (_, n) => `const pad${from + n} = ${n};`).join("\n");
  const folder = scratch({
    "big.js": `${filler(0)}\nfunction roundRefund(cents) {\n  return MIDDLE;\n}\n${filler(400)}`,
  });
  const planner = scripted("planner", inTurn(planText([0, "x"]), planText()));
  const worker = scripted("a", (request) => (isPlanning(request) ? "" : "`roundRefund` truncates."));
  await (await conductorOf({ workers: [worker], planner })).solve("t", {
    files: [join(folder, "big.js")],
    rounds: 2,
  });
  expect(planner.requests.map(({ prompt }) => prompt.includes("return MIDDLE"))).toEqual([false, true]);
});
