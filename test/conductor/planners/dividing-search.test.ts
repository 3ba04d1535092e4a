import { expect, test } from "vitest";
import { stepsOf } from "../../../src/events/result.ts";
import type { SolveOptions, WorkerRequest } from "../../../src/index.ts";
import { diffOf } from "../../support/fares.ts";
import { isPlanning, planText } from "../../support/plans.ts";
import { scratch } from "../../support/scratch.ts";
import { conductorOf, scripted } from "../../support/scripted.ts";
import { changedBy } from "../../support/workspaces.ts";

const NAMES = ["a", "b", "c", "d"];
const PROJECT = Object.fromEntries(NAMES.map((name) => [`${name}.txt`, "old\n"]));
const ALL_NEW = {
  command: [
    "node",
    "-e",
    `process.exit([..."abcd"].some((n) => fs.readFileSync(n + ".txt", "utf8") !== "new\\n") ? 1 : 0)`,
  ],
  inProject: true,
};
const renew = (names: string) =>
  diffOf(PROJECT, Object.fromEntries(names.split("").map((name) => [`${name}.txt`, "new\n"])));

/** A part renews the files that its subtask names, and any other attempt those in `rest`. */
async function solve(plans: string[], rest: string, options: SolveOptions = { effort: "high" }) {
  const worker = scripted("w", (request: WorkerRequest) => {
    if (isPlanning(request)) return plans.shift() ?? planText();
    if (request.subtask.startsWith("Join")) return "Joined.";
    return renew(/^Renew (\w+)/.exec(request.subtask)?.[1] ?? rest);
  });
  const conductor = await conductorOf({ workers: [worker], checks: { all: ALL_NEW } }, { home: scratch() });
  const result = await conductor.solve("Make all files new.", {
    project: scratch(PROJECT),
    check: "all",
    ...options,
  });
  const attempts = worker.requests.filter((request) => !isPlanning(request));
  return { result, attempts, plannings: worker.requests.filter(isPlanning) };
}

const TWO_PARTS = planText([0, "Renew ab"], [0, "Renew cd"], [0, "Join them.", ["all"]]);

test("the parts of a change merge, and only the whole is checked", async () => {
  const { result, attempts } = await solve([TWO_PARTS], "");
  expect(result).toMatchObject({ status: "done", evidence: { verdict: "fixed" } });
  expect(changedBy(result.patch)).toEqual(Object.keys(PROJECT));
  expect(attempts.map(({ subtask }) => subtask).sort()).toEqual(["Join them.", "Renew ab", "Renew cd"]);
  expect([...stepsOf(result.rounds)].filter(({ check }) => check).map(({ path }) => path)).toEqual(["1.3"]);
});

test("a nested conductor may take a part, and divide it again", async () => {
  const { result } = await solve(
    [
      planText([0, "Renew ab"], [1, "Do c and d."], [0, "Join them.", ["all"]]),
      planText([0, "Renew c"], [0, "Renew d"], [0, "Join those.", ["all"]]),
    ],
    "",
  );
  expect(result).toMatchObject({ status: "done", evidence: { verdict: "fixed" } });
  expect(result.levels?.[1].changedAnswer).toBe(true);
});

test("search mends what the parts left, from their merged files", async () => {
  const { result, attempts } = await solve([TWO_PARTS.replace("Renew cd", "Renew c")], "d");
  expect(result).toMatchObject({ status: "done", evidence: { verdict: "fixed" } });
  expect(changedBy(result.patch)).toEqual(Object.keys(PROJECT));
  expect(attempts).toHaveLength(4);
});

test.each([
  ["a small fix", [planText([0, "Fix it."])]],
  ["rivals that the planner would merge", [planText([0, "Try."], [0, "Try."], [0, "Join them.", ["all"]])]],
  [
    "rivals in other words",
    [planText([0, "Fix it."], [0, "Mend it."], [0, "Pick the better fix.", ["all"]])],
  ],
  ["a planner that writes no plan", ["Hm.", "Hm."]],
])("%s costs one attempt", async (_, plans) => {
  const { result, attempts } = await solve(plans, "abcd");
  expect([result.status, attempts.length]).toEqual(["done", 1]);
});

test.each([{ effort: "medium" }, { effort: "high", strategy: "search" }] as const)(
  "no model plans with %o",
  async (options) => {
    const { result, plannings } = await solve([TWO_PARTS], "abcd", options);
    expect([result.status, plannings]).toEqual(["done", []]);
  },
);
