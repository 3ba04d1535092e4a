import { expect, test } from "vitest";
import type { EvalTask } from "../../../src/eval/tasks/task.ts";
import { scripted } from "../../support/scripted.ts";
import { laboratory } from "./harness.ts";

const task: EvalTask = {
  id: "double",
  question: "Write a Python function double(n).",
  answer: "",
  grader: "code",
  visibleTests: [{ assertion: "assert double(3) == 6" }],
  tests: { source: "assert double(4711) == 9422", entryPoint: "double" },
};

const coder = (name: string, body: string) =>
  scripted(name, () => `\`\`\`python\ndef double(n):\n    return ${body}\n\`\`\``);

test.skipIf(process.platform !== "linux")(
  "visible tests check a search, and hidden ones reach only the grader",
  { timeout: 300_000 },
  async () => {
    const workers = [coder("first", "n * n"), coder("second", "n + n")];
    const { evaluate } = await laboratory({ workers });
    const { report } = await evaluate({ tasks: [task], methods: ["search", "single"], depths: [0] });
    expect(report.results.map(({ accuracy }) => accuracy)).toEqual([1, 0, 1]);
    expect(report.results[0]?.calls).toBeGreaterThan(1);
    expect(workers.flatMap(({ requests }) => requests.map(({ prompt }) => prompt)).join()).not.toContain(
      "4711",
    );
  },
);

test("a step that the search did not need is not counted as taken", async () => {
  const { evaluate } = await laboratory({ workers: [coder("first", "n + n")] });
  const { report } = await evaluate({ tasks: [task], methods: ["search"], depths: [0] });
  expect(report.results[0]?.domains[0]?.workers).toEqual({ first: 1 });
});
