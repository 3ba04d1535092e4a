import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isPlanning, lists, planText } from "../../support/plans.ts";
import { scratch } from "../../support/scratch.ts";
import { scripted } from "../../support/scripted.ts";
import { laboratory, numberIn, numberTasks, rowOf, solver } from "./harness.ts";

const trio = () => [
  solver("a", (n) => n <= 6),
  solver("b", (n) => n > 2 && n <= 9),
  solver("c", (n) => n <= 3),
];
const calls = (workers: { requests: unknown[] }[]) => workers.flatMap(({ requests }) => requests).length;

describe("the report", () => {
  test("each benchmark counts the same in the average, and has its own best worker", async () => {
    const { evaluate } = await laboratory({ workers: trio() });
    const benchmarks = [
      { name: "low", tasks: numberTasks(2) },
      { name: "high", tasks: numberTasks(8, 3) },
    ];
    const { report, csv } = await evaluate({ benchmarks, methods: ["single"] });
    expect(report.average?.map(({ worker, accuracies, accuracy }) => [worker, accuracies, accuracy])).toEqual(
      [
        ["a", [1, 0.5], 0.75],
        ["b", [0, 0.875], 0.4375],
        ["c", [1, 0.125], 0.5625],
        [undefined, [1, 0.875], 0.9375],
      ],
    );
    expect(report.average?.[0]?.gain?.mean).toBe(-0.1875);
    expect(csv("average.csv")[0]).toMatchObject({ "accuracy on high": "0.5", accuracy: "0.75" });
    expect(csv("runs.csv").filter(({ benchmark }) => benchmark === "low")).toHaveLength(6);
  });

  test("a table never gives an unknown price as zero", async () => {
    const workers = [solver("a", () => true), solver("b", () => true, { price: undefined })];
    const { read } = await (await laboratory({ workers })).evaluate({ methods: ["single", "vote"] });
    const lines = read("tables.tex").split("\n");
    const costs = ["a (best)", "b", "vote"].map(
      (name) => lines.find((line) => line.replace(/^\{\}/, "").startsWith(`${name} &`))?.split(" & ")[7],
    );
    expect(costs).toEqual([expect.stringMatching(/^0\.\d+$/), "unknown", `about ${costs[0]}`]);
  });

  test("a task that two benchmarks share is paid for once", async () => {
    const worker = solver("a", () => true);
    const { evaluate } = await laboratory({ workers: [worker] });
    const benchmarks = [2, 3].map((count) => ({ name: `first ${count}`, tasks: numberTasks(count) }));
    const { report, csv } = await evaluate({ benchmarks, methods: ["single"] });
    expect(report.results.map(({ runs }) => runs)).toEqual([2, 3]);
    expect([csv("runs.csv").length, worker.requests.length]).toEqual([5, 3]);
  });

  test("the verdict names the methods that are significantly worse", async () => {
    const { evaluate } = await laboratory({ workers: [solver("a", () => false), solver("b", () => true)] });
    const { report } = await evaluate({ methods: ["vote"] });
    expect(report.notes[0]).toMatch(/ Significantly worse: vote\.$/);
  });

  test("a caveat that several benchmarks share is given once", async () => {
    const { evaluate } = await laboratory({
      workers: trio(),
      planner: { plan: () => lists([0, "Answer."]) },
    });
    const benchmarks = ["x", "y"].map((name, at) => ({ name, tasks: numberTasks(1, at + 1) }));
    const { report } = await evaluate({ benchmarks, methods: ["conductor"], depths: [1, 2], rounds: [1] });
    expect(report.notes.filter((note) => note.includes("nested"))).toEqual([
      "x, y: Nothing nested in conductor, depth 1, 1 round; conductor, depth 2, 1 round, so they say nothing about depth.",
    ]);
  });

  test("accuracy is broken down by domain, and by the file's difficulty or else the workers'", async () => {
    const { evaluate } = await laboratory({ workers: trio() });
    const slices = async (tasks = numberTasks(10)) => {
      const { breakdown } = rowOf((await evaluate({ methods: ["single"], tasks })).report, "single", "b");
      return [...breakdown.domain, ...breakdown.difficulty].map(
        (each) => `${each.name} ${each.tasks} ${each.accuracy}`,
      );
    };
    expect(await slices()).toEqual(["even 5 0.6", "odd 5 0.8", "easy 1 1", "medium 8 0.75", "hard 1 0"]);
    const levelled = numberTasks(4).map((task, at) => ({
      ...task,
      difficulty: at < 2 ? "Level 10" : "Level 9",
    }));
    expect((await slices(levelled)).slice(2)).toEqual(["Level 9 2 1", "Level 10 2 0"]);
    const worded = numberTasks(3).map((task, at) => ({
      ...task,
      difficulty: ["Hard", "Easy", "Medium"][at],
    }));
    expect((await slices(worded)).slice(2)).toEqual(["Easy 1 0", "Medium 1 1", "Hard 1 0"]);
  });

  test("gains are paired with any method or worker, which is run if it was not asked for", async () => {
    const { evaluate } = await laboratory({ workers: trio() });
    const { report } = await evaluate({ methods: ["single"], against: "vote" });
    expect(report.results.map(({ gain }) => gain?.mean)).toEqual([0, 0.1, -0.3, undefined]);
    const ofWorker = await evaluate({ methods: ["vote"], against: "c", train: numberTasks(3, 7) });
    expect(rowOf(ofWorker.report, "vote").gain?.mean).toBeGreaterThan(0.2);
    expect(ofWorker.report.rivals?.map(({ worker }) => worker)).toEqual(["b", "c"]);
    await expect(evaluate({ against: "votes" })).rejects.toThrow('"vote"');
  });

  test("drawn pools give the gain by size, and who was used when offered", async () => {
    const plan = ({ workers }: { workers: readonly { name: string }[] }) =>
      lists([workers.some(({ name }) => name === "b") ? "b" : 0, "Answer."]);
    const { evaluate } = await laboratory({ workers: trio(), planner: { plan } });
    const { report, read } = await evaluate({
      methods: ["conductor"],
      rounds: [1],
      pools: 3,
      poolSizes: [1, 3],
    });
    const conductors = report.summary?.filter(({ method }) => method === "conductor") ?? [];
    expect(conductors.map(({ poolSize, gain }) => [poolSize, gain?.mean])).toEqual([
      [1, 0],
      [3, 0],
    ]);
    expect(
      Object.fromEntries(conductors[1]?.workers.map(({ worker, used }) => [worker, used]) ?? []),
    ).toEqual({ a: 0, b: 1, c: 0 });
    expect(read("tables.tex")).toContain("{}method & 1 model & 3 models");
  });

  test("replies with no answer are counted apart, and outages do not rank a worker first", async () => {
    const lucky = scripted("lucky", ({ task }) => {
      if (numberIn(task) > 7) throw new Error("The line is down.");
      return numberIn(task) === 1 ? "Hard to say." : `The answer is ${numberIn(task)}.`;
    });
    const { evaluate } = await laboratory({ workers: [lucky, solver("steady", (n) => n <= 7)] });
    const { report } = await evaluate({ methods: ["single"], concurrency: 1 });
    expect(report.results).toMatchObject([
      { tasks: 7, unanswered: 1, outages: 3 },
      { tasks: 10, accuracy: 0.7, unanswered: 0, best: true },
    ]);
    expect(report.notes.join()).toContain("The rows cover different tasks");
  });
});

describe("grading again", () => {
  test.each([true, false])(
    "another grader or gold answer buys no reply (with a folder: %s)",
    async (hasFolder) => {
      const workers = trio();
      const { evaluate } = await laboratory({ workers });
      const job = { methods: ["single" as const, "vote" as const], out: hasFolder ? scratch() : undefined };
      await evaluate(job);
      const paid = calls(workers);
      const tasks = numberTasks(10).map((task) => ({ ...task, grader: "math" as const, answer: "1097" }));
      const { report, csv } = await evaluate({ ...job, tasks });
      expect(report.results.slice(0, 3).map(({ accuracy }) => accuracy)).toEqual([0.4, 0, 0]);
      expect(csv("runs.csv").filter(({ gold }) => gold === "1097")).toHaveLength(40);
      expect(rowOf((await evaluate(job)).report, "single", "a").accuracy).toBe(0.6);
      expect(calls(workers)).toBe(paid);
    },
  );
});

describe("planners", () => {
  test("a module plans, and its runs are kept until its text changes", async () => {
    const workers = trio();
    const { evaluate } = await laboratory({ workers });
    const folder = scratch();
    const withModule = (name: string, text: string) => {
      writeFileSync(join(folder, name), text);
      return evaluate({ methods: ["conductor"], planners: [join(folder, name)], rounds: [1], out: folder });
    };
    const asking = (worker: string) =>
      `export default { plan: () => (${JSON.stringify(lists([worker, "Answer."]))}) };`;
    expect((await withModule("one.mjs", asking("c"))).report.results).toMatchObject([{ accuracy: 0.3 }]);
    const paid = calls(workers);
    expect((await withModule("one.mjs", asking("c"))).report.results).toMatchObject([{ accuracy: 0.3 }]);
    expect(calls(workers)).toBe(paid);
    expect((await withModule("two.mjs", asking("b"))).report.results).toMatchObject([{ accuracy: 0.7 }]);
    await expect(withModule("bare.mjs", "export const plan = 1;")).rejects.toThrow("export default {");
    await expect(withModule("broken.mjs", "export default {")).rejects.toThrow("cannot load");
  });

  test("one ablation takes the subtasks from the workers, and the other the examples from the planner", async () => {
    const worker = scripted("a", (request) =>
      isPlanning(request) ? planText([0, "Count twice."]) : "The answer is 1.",
    );
    const { evaluate } = await laboratory({ workers: [worker] });
    const { report } = await evaluate({
      methods: ["conductor"],
      without: ["subtasks", "examples"],
      tasks: numberTasks(1),
      concurrency: 1,
    });
    expect(report.results.map(({ without }) => without)).toEqual([undefined, "subtasks", "examples"]);
    const seen = worker.requests
      .slice(1)
      .map((each) => (isPlanning(each) ? each.system.includes("Examples") : each.subtask));
    expect(seen).toEqual([true, "Count twice.", true, "", false, "Count twice."]);
  });

  test("a strategy is swept, and takes its ranking from the training file, never from the test tasks", async () => {
    const workers = [solver("a", () => false), solver("b", () => true), solver("c", () => true)];
    const { evaluate } = await laboratory({ workers });
    const untrained = await evaluate({ methods: ["cascade"], depths: [0, 1] });
    expect(untrained.report.results).toMatchObject([{ method: "cascade", depth: 0, calls: 3 }, { depth: 1 }]);
    const trained = await evaluate({ methods: ["cascade"], train: numberTasks(10, 11) });
    expect(trained.report.results).toMatchObject([{ accuracy: 1, calls: 2 }]);
  });
});
