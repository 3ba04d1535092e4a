import { describe, expect, test } from "vitest";
import { z } from "zod";
import { type Planner, type SolveOptions, tool } from "../../src/index.ts";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, inTurn, never, scripted } from "../support/scripted.ts";
import { type Move, scriptedTeam, toolResults } from "../support/workspaces.ts";

const plan = lists([0, "Answer."]);
const KEY = "sk-0a1b2c3d4e5f6a7b";

describe("tools", () => {
  const double = tool({
    name: "search",
    parameters: z.object({ n: z.int() }),
    run({ n }) {
      if (n < 0) throw new Error(`No negatives, says ${KEY}.`);
      return { doubled: BigInt(n) * 2n };
    },
  });

  test("serve any step, and a worker is told of bad arguments and of errors, without keys", async () => {
    const { conductor } = await scriptedTeam({
      First: [
        ["search", { n: "x" }],
        ["search", { n: -1 }],
        ["search", { n: 2 }],
      ],
    });
    const result = await conductor.solve("t", {
      tools: [double],
      plan: lists([0, "First"], [0, "Last", [0]]),
    });
    expect(toolResults(result)).toEqual([
      expect.stringMatching(/^The arguments do not fit. At n: /),
      "No negatives, says [hidden key].",
      '{"doubled":"4"}',
    ]);
  });

  test("take the place of a project's tool of the same name", async () => {
    const { conductor, server } = await scriptedTeam({ "*": [["search", { n: 2 }]] });
    const result = await conductor.solve("t", { tools: [double], plan, project: scratch({ a: "" }) });
    expect(toolResults(result)).toEqual(['{"doubled":"4"}']);
    expect(server.requests[0].body.tools.filter((each: any) => each.function.name === "search")).toHaveLength(
      1,
    );
    expect(result.warnings.join()).toContain("Your tool search takes the place");
  });

  test("move a step from a worker that cannot call them, which would only guess", async () => {
    const guesser = scripted("guesser");
    const { conductor } = await scriptedTeam({ "*": [["search", { n: 2 }], "4"] }, { workers: [guesser] });
    const result = await conductor.solve("t", { tools: [double], plan: lists(["guesser", "Answer."]) });
    expect([result.answer, guesser.requests]).toEqual(["4", []]);
  });

  test("must be passed again to resume, and a call that had finished is not repeated", async () => {
    const stop = new AbortController();
    const calls: string[] = [];
    const tools = [
      { name: "pay", run: () => void calls.push("pay") },
      { name: "wait", run: () => (stop.signal.aborted ? "ok" : (stop.abort(), never())) },
    ];
    const { conductor } = await scriptedTeam({ "*": [["pay"], ["wait"]] });
    const { id, status } = await conductor.solve("t", { tools, plan, signal: stop.signal });
    expect(status).toBe("cancelled");
    await expect(conductor.resume(id)).rejects.toThrow("Pass them to resume() again");
    expect([(await conductor.resume(id, { tools })).status, calls]).toEqual(["done", ["pay"]]);
  });
});

describe("a schema", () => {
  const span = z
    .object({ from: z.number(), to: z.number(), day: z.string().transform((day) => new Date(day)) })
    .refine(({ from, to }) => from < to, "from must be below to");
  const [WRONG, RIGHT] = [3, 1].map((from) => JSON.stringify({ from, to: 2, day: "2026-01-02" }));

  test("has a refinement mended by the worker, and its transform applied", async () => {
    const worker = scripted("w", inTurn(WRONG, `\`\`\`json\n${RIGHT}\n\`\`\``));
    const { status, object } = await (await conductorOf({ workers: [worker] })).solve("t", {
      schema: span,
      plan,
    });
    expect([status, object]).toEqual(["done", { from: 1, to: 2, day: new Date("2026-01-02") }]);
    expect(worker.requests[1].prompt).toContain("from must be below to");
  });

  test("must be passed again to resume, so that a retry cannot pass what it refused", async () => {
    const conductor = await conductorOf({ workers: [scripted("w", () => WRONG)] }, { home: scratch() });
    const { id } = await conductor.solve("t", { schema: span, plan });
    await expect(conductor.resume(id, { retry: true })).rejects.toThrow("Pass it to resume() again");
  });

  test("whose refinement never settles does not hold up a cancel", async () => {
    const stop = new AbortController();
    const schema = z.object({}).refine(() => (stop.abort(), never()));
    const conductor = await conductorOf({ workers: [scripted("w", () => "{}")] });
    expect((await conductor.solve("t", { schema, plan, signal: stop.signal })).status).toBe("cancelled");
  });

  test("is not put to the judge of two patches", async () => {
    const write = (content: string): Move[] => [["write_file", { path: "a", content }], "{}"];
    const script = { One: write("1"), Two: write("2"), "*": ["Winner: A"] };
    const { conductor, server } = await scriptedTeam(script);
    const rival = { candidate: true, rival: true };
    const rivals = {
      ...lists([0, "One"], [0, "Two"], [0, "Choose.", [0, 1]]),
      options: [rival, rival, { duty: "judge" as const }],
    };
    const result = await conductor.solve("t", {
      schema: z.object({}),
      plan: rivals,
      project: scratch({ a: "" }),
    });
    expect(server.requests.at(-1)?.prompt).toContain('<attempt id="A">');
    expect(server.requests.at(-1)?.body.response_format).toBeUndefined();
    expect([result.status, result.object]).toEqual(["done", {}]);
  });

  test.each([
    { properties: { from: false } },
    { $ref: "#/$defs/gone" },
    span,
    { type: "object", properties: { from: { maximum: 2 } } },
  ])("gives a partial run and no object when no answer fits: %#", async (schema) => {
    const conductor = await conductorOf({ workers: [scripted("w", () => WRONG)] });
    const { status, object, answer } = await conductor.solve("t", { schema, plan });
    expect([status, object, answer]).toEqual(["partial", undefined, WRONG]);
  });
});

test("metadata is stored with the run, and sent to no model", async () => {
  const stop = new AbortController();
  const worker = scripted("w", () => (stop.signal.aborted ? "ok" : (stop.abort(), never())));
  const [home, metadata] = [scratch(), { ticket: "T-4711", tags: ["a"] }];
  const open = () => conductorOf({ workers: [worker] }, { home });
  const { id } = await (await open()).solve("t", { metadata, plan, signal: stop.signal });
  expect(await (await open()).resume(id)).toMatchObject({ status: "done", metadata });
  expect(JSON.stringify(worker.requests)).not.toContain("T-4711");
});

test("a file from memory is read as one on disk is, and a follow-up keeps it", async () => {
  const worker = scripted("w");
  const conductor = await conductorOf({ workers: [worker] });
  const content = Buffer.from("\ufeffgrüße\n", "utf16le");
  const { id } = await conductor.solve("t", { files: [{ name: "a.txt", content }], plan });
  await conductor.solve("u", { continue: id, plan });
  for (const { prompt } of worker.requests) expect(prompt).toMatch(/path="a.txt">\n.*grüße/);
  expect(worker.requests).toHaveLength(2);
});

const run = () => "";
test.each<[unknown, RegExp]>([
  [{ tools: [{ name: "a b", run }] }, /tools\[0\].name: must be up to 64 letters/],
  [
    {
      tools: [
        { name: "a", run },
        { name: "a", run },
      ],
    },
    /same name/,
  ],
  [{ tools: [{ name: "a", run, parameters: z.string() }] }, /must describe an object/],
  [{ tools: [{ name: "a", run }] }, /no worker of this pool can call tools/],
  [{ schema: { name: z.string() } }, /put these fields in z.object/],
  [{ schema: { name: "string" } }, /it is no JSON Schema/],
  [{ schema: z.date() }, /only JSON/],
  [{ files: [{ name: ".env", content: "A=1" }] }, /Cannot attach .env/],
  [{ files: [{ name: "a", text: "" }] }, /files\[0\].content/],
  [{ messages: [{ role: "tool", content: "" }] }, /messages\[0\].role/],
  [{ messages: [{ role: "user", content: "" }], continue: "abcd" }, /brings its own conversation/],
  [{ metadata: { at: new Date(0) } }, /metadata.at/],
])("bad input is refused before any call: %#", async (options, message) => {
  const worker = scripted("w");
  const conductor = await conductorOf({ workers: [worker] });
  await expect(conductor.solve("t", options as SolveOptions)).rejects.toThrow(message);
  expect(worker.requests).toEqual([]);
});

describe("a planner that asks a model", () => {
  const planner: Planner = {
    plan: async ({ ask }) => lists([0, (await Promise.all([ask("one"), ask("two")])).join("+")]),
  };

  test("pays from the run's budget, and never passes it", async () => {
    const conductor = await conductorOf({
      workers: [scripted("w", ({ prompt, subtask }) => subtask || prompt)],
      planner,
    });
    expect(await conductor.solve("t", { rounds: 1 })).toMatchObject({
      answer: "one+two",
      usage: { calls: 3 },
    });
    expect(await conductor.solve("t", { calls: 2 })).toMatchObject({
      status: "partial",
      usage: { calls: 2 },
    });
  });

  test("gets its earlier replies back when the run is resumed", async () => {
    const stop = new AbortController();
    const worker = scripted("w", ({ prompt, subtask }) =>
      prompt === "two" && !stop.signal.aborted ? (stop.abort(), never()) : subtask || prompt,
    );
    const conductor = await conductorOf({ workers: [worker], planner }, { home: scratch() });
    const { id } = await conductor.solve("t", { rounds: 1, signal: stop.signal });
    expect((await conductor.resume(id)).answer).toBe("one+two");
    expect(worker.requests.filter(({ prompt }) => prompt === "one")).toHaveLength(1);
  });
});
