import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { pageOf } from "../../src/mcp/page.ts";
import { parseInput } from "../../src/mcp/tool.ts";
import { solve } from "../../src/mcp/tools/solve.ts";
import { cliHome } from "../support/cli.ts";
import { isPlanning, isReview, lists, planText, subtaskOf } from "../support/plans.ts";
import type { MockRequest } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";
import { connect, heldModel, REVISIONS, TWO_STEPS, until } from "./harness.ts";

function team(request: MockRequest) {
  if (isReview(request)) return planText();
  if (isPlanning(request)) return planText([1, "draft"], [0, "finish", [0]]);
  return subtaskOf(request) === "draft" ? "About 40." : "42";
}

describe.each(REVISIONS)("a client of the %s revision", (revision) => {
  test("solves, hears of each step, reads the run, follows it up and rates it", async () => {
    const { env, server } = await cliHome(team);
    const { call, client } = await connect({ env, revision });
    const heard: any[] = [];
    const solved = await call(
      "solve",
      { task: "What is 6 times 7?" },
      { onprogress: (p: any) => heard.push(p) },
    );

    expect(solved.content[0]).toEqual({ type: "text", text: "42" });
    expect(solved.data).toMatchObject({
      status: "done",
      answer: "42",
      warnings: [],
      usage: { calls: 4 },
      steps: [
        { path: "1.1", worker: "cheap", status: "done" },
        { path: "1.2", worker: "strong", status: "done" },
      ],
    });
    expect(heard.map(({ message }) => message)).toEqual(
      expect.arrayContaining(["step 1.1 cheap: draft", "step 1.2 strong: finish"]),
    );
    expect(heard.map(({ progress }) => progress)).toEqual(heard.map((_, index) => index + 1));

    const { id } = solved.data;
    const { contents } = await client.readResource({ uri: solved.content.at(-1).uri });
    expect(JSON.parse(contents[0].text).rounds[0].steps[0].reply).toBe("About 40.");
    await expect(client.readResource({ uri: "conductor://runs/nothing" })).rejects.toThrow("There is no run");
    expect((await call("get_run", { id, step: "1.1" })).data.answer).toBe("About 40.");

    await call("solve", { task: "Double it.", continue: id });
    expect(server.requests.at(-2)?.prompt).toContain("What is 6 times 7?");
    const strengths = async () => (await call("list_workers")).data.workers[0].strengths;
    expect(await strengths()).toBeUndefined();
    expect((await call("rate_run", { id, correct: true })).data.workers).toContain("strong");
    expect(await strengths()).toContain("1 of 1 answer held up");
  });
});

test("the tool list is small, and in the JSON Schema that every client accepts", async () => {
  const { tools } = await connect({ env: { CONDUCTOR_HOME: scratch() } });
  const names = ["solve", "plan", "get_run", "cancel_run", "list_workers", "rate_run"];
  expect(tools.map(({ name }: any) => name)).toEqual(names);
  expect(
    JSON.stringify(tools.map((tool: any) => ({ ...tool, outputSchema: undefined }))).length,
  ).toBeLessThan(5500);

  const plain = [
    "type",
    "description",
    "properties",
    "required",
    "items",
    "enum",
    "minimum",
    "maxLength",
    "pattern",
  ];
  const lint = (schema: any, isInput: boolean) => {
    expect(plain).toEqual(expect.arrayContaining(Object.keys(schema)));
    if (isInput || schema.type) expect(schema.type).toBeTypeOf("string");
    for (const part of Object.values(schema.properties ?? {})) lint(part, isInput);
    if (schema.type === "array") lint(schema.items, isInput);
  };
  for (const { inputSchema, outputSchema, annotations } of tools) {
    expect([inputSchema.type, outputSchema.type]).toEqual(["object", "object"]);
    expect(annotations.readOnlyHint || annotations.destructiveHint === false).toBe(true);
    lint(inputSchema, true);
    lint(outputSchema, false);
  }
});

test("bad input is a tool error that names the place and the fix, and calls no model", async () => {
  const { env, server } = await cliHome(team);
  const { call } = await connect({ env });
  const task = "Add.";
  const faults: [string, object, string | RegExp][] = [
    ["solve", {}, "task: is missing"],
    ["solve", { task: " " }, "The task is empty"],
    ["solve", { task: "é".repeat(6_000_000) }, "longer than the limit"],
    ["solve", { task, max_usd: 1 }, /unknown key "max_usd".*maxUsd/],
    ["solve", { task, effort: "huge" }, "effort: must be one of: low, medium, high, max."],
    ["solve", { task, depth: 99 }, "depth: must be at most 16."],
    ["solve", { task, maxUsd: 0.000001 }, "too small for one call"],
    ["solve", { task, workers: ["strng"] }, /"strng".*strong/],
    ["solve", { task, plan: "model_id = [7]" }, "The given plan is invalid"],
    ["solve", { task, plan: 7 }, "The given plan is invalid"],
    ["solve", { task, check: "node --version" }, 'has none named "node --version"'],
    ["solve", { task, protect: ["none"] }, "can only add to what is protected"],
    [
      "solve",
      { task, strategy: "guess" },
      "strategy: must be one of: search, aggregate, cascade, review, divide.",
    ],
    ["solve", { task, maxUsd: "half" }, "maxUsd: must be a number."],
    ["solve", { task, continue: "nothing" }, "There is no run"],
    ["plan", { task, waitSeconds: -1 }, "waitSeconds: must be at least 0."],
    ["get_run", { id: "../nothing" }, "There is no run"],
    ["cancel_run", { id: "nothing" }, "There is no run"],
    ["rate_run", { id: "nothing", correct: "yes" }, "correct: must be a boolean."],
  ];
  for (const [tool, input, message] of faults) {
    const { isError, text } = await call(tool, input);
    expect(text).toMatch(message);
    expect(isError).toBe(true);
  }
  expect(server.requests).toEqual([]);
});

test("blank fields count as left out, a plan may be an object, and the budget cannot be raised", async () => {
  const { env } = await cliHome(team, { limits: { usd: 2 } });
  const { call } = await connect({ env });
  const blanks = { files: [], workers: [], check: "", continue: null, depth: null };
  const { data } = await call("solve", {
    task: "Add.",
    plan: lists(["cheap", "finish"]),
    maxUsd: 99,
    ...blanks,
  });
  expect(data).toMatchObject({
    answer: "42",
    usage: { calls: 1 },
    warnings: [expect.stringContaining("stays at the config's 2")],
  });
});

test("arguments that arrive as text mean what they say", async () => {
  const { env, server } = await cliHome(() => "42");
  const { call } = await connect({ env, cwd: scratch({ "[id].ts": "one", "b.ts": "two" }) });
  const texts = {
    task: "7",
    plan: lists([0, "finish"]),
    maxUsd: "0.5",
    depth: "0",
    rounds: "null",
    waitSeconds: "30",
  };
  const { id } = (await call("solve", { ...texts, workers: '["cheap"]', files: '["b.ts"]' })).data;
  await call("solve", { ...texts, workers: "cheap", files: "[id].ts" });
  expect(server.requests).toMatchObject([
    { model: "cheap-model", prompt: expect.stringContaining("two") },
    { model: "cheap-model", prompt: expect.stringContaining("one") },
  ]);
  expect((await call("solve", { ...texts, maxUsd: "1e-6" })).text).toContain("too small for one call");
  expect((await call("rate_run", { id, correct: "False" })).data.correct).toBe(false);
});

test.each([
  [{ workers: "['a', 'b']" }, { workers: ["a", "b"] }],
  [{ workers: "a, b" }, { workers: ["a", "b"] }],
  [{ files: '"a b.ts"' }, { files: ["a b.ts"] }],
  [{ files: "src/{a,b}.ts" }, { files: ["src/{a,b}.ts"] }],
  [{ files: `["it's.md"]` }, { files: ["it's.md"] }],
  [{ files: "2024" }, { files: ["2024"] }],
  [{ maxUsd: " .5" }, { maxUsd: 0.5 }],
  [{ effort: "High" }, { effort: "high" }],
  [{ strategy: "null", plan: "null", depth: "None", maxUsd: " " }, {}],
])("the arguments %j are read as %j", (sent, meant) => {
  expect(parseInput(solve, { task: "null", ...sent })).toEqual({ task: "null", ...meant });
});

test("the server's token is hidden even when it is made of words", async () => {
  const { env, server } = await cliHome(() => "42");
  const { call } = await connect({ env: { ...env, CONDUCTOR_TOKEN: "open-sesame" } });
  await call("solve", { ...TWO_STEPS, task: "Is open-sesame safe?" });
  expect(server.requests[0]?.prompt).toContain("Is [hidden key] safe?");
});

test("the server says when to call it, and a poll needs no approval and draws no viewer", async () => {
  const { client, tools } = await connect({ env: { CONDUCTOR_HOME: scratch() } });
  expect(client.getInstructions()).toMatch(/Call solve for[^]*Do not call it for/);
  // Claude Code cuts them there.
  expect(client.getInstructions().length).toBeLessThan(2048);
  expect(tools.filter((tool: any) => tool["_meta"]?.ui).map(({ name }: any) => name)).toEqual(["solve"]);
  expect(tools.find(({ name }: any) => name === "get_run").annotations).toMatchObject({
    readOnlyHint: true,
    openWorldHint: false,
  });
});

const TWELVE_KB = 'The "quick" brown fox jumps. '.repeat(424).trim();

test("a 12 KB answer takes two calls, and no word is split", async () => {
  const { env } = await cliHome(() => TWELVE_KB);
  const { call } = await connect({ env });
  const { id, answer, nextOffset } = (await call("solve", TWO_STEPS)).data;
  const rest = (await call("get_run", { id, offset: nextOffset })).data;
  expect([answer.at(-1), answer + rest.answer, rest.nextOffset]).toEqual([" ", TWELVE_KB, undefined]);
});

test.each(REVISIONS)(
  "a host of the %s revision that would show structured content as JSON gets text alone",
  async (revision) => {
    const { env } = await cliHome(() => TWELVE_KB);
    const { call, tools } = await connect({ env, revision, name: "claude-code" });
    expect(tools.filter(({ outputSchema }: any) => outputSchema)).toEqual([]);
    const { content, data } = await call("solve", TWO_STEPS);
    expect([content[0].text, data]).toEqual([TWELVE_KB, undefined]);
    expect(content[1].text).toMatch(/^Run \w+ done: 2 calls, .*\$/);
  },
);

test("pages join up to the text, whatever it holds", () => {
  const piece = fc.constantFrom("word ", "\n", "🎻", "字", "x");
  const text = fc
    .array(fc.tuple(piece, fc.nat(3000)))
    .map((runs) => runs.map(([unit, count]) => unit.repeat(count)).join(""));
  const property = fc.property(text, (whole) => {
    let joined = "";
    for (let offset: number | undefined = 0; offset !== undefined; ) {
      const page = pageOf(whole, offset);
      expect(Buffer.from(page.text).toString()).toBe(page.text);
      expect(Buffer.byteLength(page.text)).toBeLessThanOrEqual(7500);
      joined += page.text;
      offset = page.nextOffset;
    }
    expect(joined).toBe(whole);
  });
  fc.assert(property, { numRuns: 40 });
});

test("a long answer comes in pages that join up", async () => {
  const answer = "Ünïcode 🎻 line\n".repeat(1500).trim();
  const { env } = await cliHome(() => answer);
  const { call } = await connect({ env });
  let page = await call("solve", TWO_STEPS);
  const { id } = page.data;
  let whole = page.data.answer;
  while (page.data.nextOffset) {
    expect(Buffer.byteLength(page.text)).toBeLessThan(8000);
    expect(page.text).toContain(`"offset":${page.data.nextOffset}`);
    page = await call("get_run", { id, offset: page.data.nextOffset });
    expect(page.data.answer.isWellFormed()).toBe(true);
    whole += page.data.answer;
  }
  expect(whole).toBe(answer);
  expect((await call("get_run", { id, offset: 10 ** 6 })).text).toContain("offset: the text has only");
  expect((await call("get_run", { id, step: "3" })).text).toContain("Use one of: 1.1, 1.2.");
});

test("the outline of a large run stays small and still names the worker that failed", async () => {
  const { env } = await cliHome(({ model }) => (model === "cheap-model" ? { fault: "bad_key" } : "42"), {
    limits: { steps: 40 },
  });
  const { call } = await connect({ env });
  const rest = Array.from({ length: 39 }, (): [string, string] => ["strong", "Work on it. ".repeat(20)]);
  const { data, text } = await call("solve", { task: "Add.", plan: lists(["cheap", "draft"], ...rest) });
  expect(data.steps[0]).toMatchObject({ path: "1.1", worker: "strong (for cheap)" });
  expect(data.steps.length + data.stepsLeftOut).toBe(40);
  expect(text.length).toBeLessThan(2500);
  expect((await call("list_workers")).data.workers).toMatchObject([
    { name: "strong", health: "ready", price: { input: 2, output: 8 } },
    { name: "cheap", health: "resting" },
  ]);
});

test("an answer that failed its check is marked, with what the check said, and skipped files hide no warning", async () => {
  const command = [process.execPath, "-e", "console.log('wanted 43'); process.exit(1)"];
  const { env } = await cliHome(team, { checks: { sum: { command } } });
  const binaries = Array.from({ length: 8 }, (_, index) => [`${index}.bin`, Buffer.alloc(9)]);
  const { call } = await connect({ env, cwd: scratch({ "a.txt": "text", ...Object.fromEntries(binaries) }) });
  const { data, text } = await call("solve", { ...TWO_STEPS, files: ["."], check: "sum", rounds: 1 });
  expect(data).toMatchObject({
    status: "partial",
    next: expect.stringMatching(/only the best so far.*wanted 43/),
    warnings: [expect.stringContaining("No answer passed"), expect.stringMatching(/0\.bin.*7\.bin/)],
  });
  expect(text).toContain(data.next);
});

test("get_run for a step waits for that step alone, and says whose reply it gives", async () => {
  const draft = heldModel();
  const { env } = await cliHome((request) =>
    subtaskOf(request) === "first" ? draft.respond(request) : heldModel().respond(request),
  );
  const { call } = await connect({ env });
  const plan = lists(["cheap", "first"], ["strong", "second", [0]]);
  const { id } = (await call("solve", { task: "Add.", plan, waitSeconds: 0 })).data;
  const early = await call("get_run", { id, step: "1.1", waitSeconds: 0 });
  expect(early.text).toContain(`get_run with {"id":"${id}","step":"1.1"}`);
  // The first progress message shows that the call is waiting.
  const waiting = call("get_run", { id, step: "1.1", waitSeconds: 600 }, { onprogress: draft.release });
  expect((await waiting).data).toMatchObject({
    status: "running",
    answer: "42",
    next: expect.stringContaining("the reply of step 1.1"),
  });
});

test("a run in which every worker fails is a tool error that keeps its id and cost", async () => {
  const { env } = await cliHome(() => ({ fault: "bad_key" }));
  const { isError, data } = await (await connect({ env })).call("solve", TWO_STEPS);
  expect(isError).toBe(true);
  expect(data).toMatchObject({ status: "failed", answer: null, error: expect.stringContaining("failed") });
  expect(data.next).toMatch(/^Both workers had no valid key\. Correct the key/);
});

test("a slow planner is collected by a second call and paid once, and no step runs", async () => {
  const held = heldModel();
  const { env, server } = await cliHome(async (request) => (await held.respond(request)) && team(request));
  const { call } = await connect({ env });
  expect((await call("plan", { task: "Add.", waitSeconds: 0 })).data.status).toBe("running");
  held.release();
  const { data, text } = await call("plan", { task: "Add." });
  expect(data).toMatchObject({ status: "done", model_id: [1, 0], access_list: [[], [0]] });
  expect(data.worstCaseUsd).toBeGreaterThan(0);
  expect(text).toContain("2. strong (sees 1): finish");
  expect(server.requests).toHaveLength(1);
});

test("a plan for many files stays small, and its text holds what solve needs to run it unchanged", async () => {
  const { env, server } = await cliHome(team);
  const files = Array.from({ length: 300 }, (_, index) => [`src/module-${index}.ts`, "text"]);
  const { call } = await connect({ env, cwd: scratch(Object.fromEntries(files)) });
  const request = { task: "Add.", files: ["src"] };
  const { data, text } = await call("plan", request);
  expect(Math.max(text.length, JSON.stringify(data).length)).toBeLessThan(3000);
  expect(data.recipients[0].leftOut).toBe(280);
  expect(text).toContain("and 280 more");
  expect((await call("solve", { ...request, plan: text.split("\n").at(-1) })).data.answer).toBe("42");
  expect(server.requests.filter(isPlanning)).toHaveLength(1);
});

test("with no key or a broken config it lists its tools, says how to mend it, and needs no restart", async () => {
  const { home, config } = await cliHome(team);
  const bare = scratch();
  const { call } = await connect({ env: { CONDUCTOR_HOME: bare } });
  expect((await call("solve", TWO_STEPS)).text).toMatch(/OPENAI_API_KEY.*conductor install/);

  const path = join(bare, "config.json");
  writeFileSync(path, '{\n  "workers": [,\n}');
  expect(await call("list_workers")).toMatchObject({
    isError: true,
    text: expect.stringContaining("config.json:2:"),
  });

  writeFileSync(
    path,
    JSON.stringify({ workers: config.workers.map((worker) => ({ ...worker, apiKeyEnv: "TEAM_KEY" })) }),
  );
  expect((await call("solve", TWO_STEPS)).text).toMatch(/TEAM_KEY is not set.*conductor install/);

  writeFileSync(path, readFileSync(join(home, "config.json")));
  expect((await call("solve", TWO_STEPS)).data.answer).toBe("42");
});

test("a live run outlasts a change of the config, and can be collected while the config is broken", async () => {
  const held = heldModel();
  const { env, home, config, server } = await cliHome(held.respond);
  const { call } = await connect({ env });
  const { id } = (await call("solve", { ...TWO_STEPS, waitSeconds: 0 })).data;
  await until(() => server.requests.length === 2);
  writeFileSync(join(home, "config.json"), JSON.stringify({ workers: config.workers.slice(1) }));
  expect((await call("list_workers")).data.workers).toHaveLength(1);
  writeFileSync(join(home, "config.json"), "{");
  held.release();
  expect((await call("get_run", { id })).data).toMatchObject({ answer: "42", usage: { calls: 2 } });
  expect((await (await connect({ env })).call("get_run", { id })).data.answer).toBe("42");
});

test("prompts ask the client's model to call solve", async () => {
  const { client } = await connect({ env: { CONDUCTOR_HOME: scratch() } });
  const { prompts } = await client.listPrompts();
  expect(prompts.map(({ name }: any) => name)).toEqual(["second_opinion", "debate", "review"]);
  for (const {
    name,
    arguments: [first],
  } of prompts) {
    const { messages } = await client.getPrompt({ name, arguments: { [first.name]: "$& the subject" } });
    expect(messages[0].content.text).toMatch(/solve tool[^]*\$& the subject$/);
  }
});

test("under another conductor it offers no tools", async () => {
  const { env } = await cliHome(team);
  vi.stubEnv("CONDUCTOR_NESTED", "1");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { tools, call } = await connect({ env });
  expect(tools).toEqual([]);
  await expect(call("solve", TWO_STEPS)).rejects.toThrow("not found");
});

test("a host with MCP Apps gets the viewer, and the events that it draws", async () => {
  const { env } = await cliHome(team);
  const { client, tools, call } = await connect({ env, revision: "current" });
  const read = async (uri: string) => (await client.readResource({ uri })).contents[0];
  expect(await read(tools[0]["_meta"].ui.resourceUri)).toMatchObject({
    mimeType: "text/html;profile=mcp-app",
    text: expect.stringContaining('"mode":"app"'),
  });
  const { id } = (await call("solve", TWO_STEPS)).data;
  const { events, next } = JSON.parse((await read(`conductor://runs/${id}/events/1`)).text);
  expect([events[0].type, events.at(-1).type, next]).toEqual(["planned", "run_ended", events.length + 1]);
});
