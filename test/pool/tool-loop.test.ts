import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { stepsOf } from "../../src/events/result.ts";
import type { RunEvent } from "../../src/index.ts";
import { fitContext } from "../../src/pool/context.ts";
import { Prompt } from "../../src/pool/prompt.ts";
import { lists, subtaskOf } from "../support/plans.ts";
import { type MockRequest, type Respond, startProviderServer } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, scripted } from "../support/scripted.ts";

const PAGE = Array.from({ length: 100 }, (_, n) => `row ${n} `.padEnd(79, "of the ledger ")).join("\n");
const project = () => scratch({ "refund.js": "export const ROUNDING = 'floor';\n", "ledger.txt": PAGE });
const read = (path: string, id = "call_1") => ({
  toolCalls: [{ id, name: "read_file", arguments: JSON.stringify({ path }) }],
});
const sent = ({ body }: MockRequest) => JSON.stringify(body);
const turnsIn = (request: MockRequest) => new Set(sent(request).match(/call_\d+/g)).size;
const mustAnswer = (request: MockRequest) => sent(request).includes("You can call no more tools");
/** Reads a page a turn, each time by another path, `turns` times or until it is told to answer. */
const looker =
  (turns: number): Respond =>
  (request) =>
    turnsIn(request) >= turns || mustAnswer(request) || subtaskOf(request) === "merge"
      ? `${subtaskOf(request)} after ${turnsIn(request)}`
      : read(`${"./".repeat(turnsIn(request))}ledger.txt`, `call_${turnsIn(request)}`);

async function team(respond: Respond, settings: object = {}, home?: string) {
  const server = await startProviderServer(respond, { billing: true });
  onTestFinished(() => server.close());
  vi.stubEnv("TEST_KEY", "sk-0a1b2c3d4e5f6a7b");
  const worker = {
    name: "w",
    provider: "anthropic" as const,
    model: "claude-opus-5-5",
    baseURL: server.url,
    apiKeyEnv: "TEST_KEY",
    ...settings,
  };
  return { server, conductor: await conductorOf({ workers: [worker] }, home ? { home } : undefined) };
}

const THREE = lists([0, "a"], [0, "b"], [0, "c"], [0, "merge", ["all"]]);

test.each([
  ["anthropic", "claude-opus-5-5"],
  ["openai", "gpt-6.2-sol"],
  ["google", "gemini-4-neon"],
  ["openai-compatible", "any"],
])("a worker of %s reads a file and answers from it", async (provider, model) => {
  const respond: Respond = (request) =>
    sent(request).includes("ROUNDING") ? "It floors." : read("refund.js");
  const { conductor } = await team(respond, { provider, model });
  const result = await conductor.solve("Why?", { project: project(), plan: lists([0, "look"]) });
  expect(result).toMatchObject({ status: "done", answer: "It floors.", usage: { calls: 2 } });
  expect(result.rounds[0].steps[0].tools).toEqual([
    { name: "read_file", arguments: '{"path":"refund.js"}', result: expect.stringContaining("floor") },
  ]);
});

test("the defaults fit three workers of 15 turns each, and their turns are cached", async () => {
  const { server, conductor } = await team(looker(15));
  const result = await conductor.solve("t", { project: project(), plan: THREE });
  expect(result).toMatchObject({ status: "done", warnings: [], usage: { calls: 49 } });
  expect(result.usage.usd).toBeCloseTo(server.bill(), 6);
  expect(result.usage.savedUsd).toBeGreaterThan(result.usage.usd);
});

test.each([{ calls: 16 }, { usd: 1.5 }, { tokens: 150_000 }])(
  "workers that never stop all answer within %o",
  async (limit) => {
    const { server, conductor } = await team(looker(Infinity));
    const result = await conductor.solve("t", { project: project(), plan: THREE, ...limit });
    const turns = result.rounds[0].steps.slice(0, 3).map(({ tools = [] }) => tools.length);
    expect(result.rounds[0].steps.map(({ status }) => status)).toEqual(["done", "done", "done", "done"]);
    expect(Math.min(...turns)).toBeGreaterThanOrEqual(2);
    expect(result.warnings.join()).toContain("was told to answer");
    expect(server.bill()).toBeLessThanOrEqual(limit.usd ?? 5);
    expect(server.requests.length).toBeLessThanOrEqual(limit.calls ?? 120);
  },
);

test("any budget that is accepted ends in an answer, though the tools make a request larger", async () => {
  const { server, conductor } = await team(() => "an answer", { price: { input: 4, output: 20 } });
  const root = project();
  const answers = new Set();
  for (let usd = 0.08; usd < 0.11; usd += 0.003) {
    const outcome = await conductor.solve("t", { project: root, usd }).catch((error) => error);
    answers.add(outcome.code ?? outcome.answer);
  }
  expect(answers).toEqual(new Set(["budget_too_small", "an answer"]));
  expect(server.requests[0].body.tools).toBeUndefined();
});

test("old results give way when the window fills", async () => {
  const { server, conductor } = await team(looker(12), { contextTokens: 12_000 });
  const result = await conductor.solve("t", { project: project(), plan: lists([0, "a"]) });
  expect(result.answer).toBe("a after 12");
  expect(Math.max(...server.requests.map(({ billed }) => billed?.inputTokens ?? 0))).toBeLessThan(12_000);
  expect(sent(server.requests[12])).toMatch(/Removed to make room.*row 99/);
});

test("a run that is stopped at any tool call resumes without repeating one, in parallel steps", async () => {
  const { server, conductor } = await team(looker(2), {}, scratch());
  const root = project();
  for (const stopAt of [1, 2, 4, 6]) {
    server.requests.length = 0;
    const ended: string[] = [];
    const answered: string[] = [];
    const cancel = new AbortController();
    const onEvent = (event: RunEvent) => {
      if (event.type === "call_ended" && event.reply) answered.push(event.path);
      if (event.type === "tool_ended" && ended.push(`${event.path} ${event.id}`) === stopAt) cancel.abort();
    };
    const { id } = await conductor.solve("t", {
      project: root,
      plan: THREE,
      usd: 50,
      signal: cancel.signal,
      onEvent,
    });
    const result = await conductor.resume(id, { onEvent });
    expect(result.answer).toBe("merge after 0");
    expect([ended.length, new Set(ended).size, answered.length]).toEqual([6, 6, 10]);
    expect([...stepsOf(result.rounds)].flatMap(({ tools = [] }) => tools)).toHaveLength(6);
  }
});

test("the files that a worker leaves are the patch, though its reply is only prose", async () => {
  const diff =
    "--- a/refund.js\n+++ b/refund.js\n@@ -1 +1 @@\n-export const ROUNDING = 'floor';\n+export const ROUNDING = 'round';\n";
  const tryIt = {
    toolCalls: [{ id: "call_1", name: "apply_patch", arguments: JSON.stringify({ patch: diff }) }],
  };
  const server = await startProviderServer((request) => (turnsIn(request) ? "It now rounds." : tryIt));
  onTestFinished(() => server.close());
  const script =
    "if (!require('fs').readFileSync('refund.js', 'utf8').includes('round')) throw 'STILL FLOORS'";
  const conductor = await conductorOf({
    workers: [{ name: "w", provider: "openai-compatible", model: "m", baseURL: server.url }],
    checks: { rounds: { command: [process.execPath, "-e", script], inProject: true } },
  });
  const result = await conductor.solve("Mend it.", { project: project(), check: "rounds" });
  expect(server.requests[0].prompt).toContain("STILL FLOORS");
  expect(result).toMatchObject({
    status: "done",
    answer: "It now rounds.",
    patch: expect.stringContaining("+export"),
    usage: { calls: 2 },
  });
});

test("a tool that does not exist is an error that the model can act on", async () => {
  const respond: Respond = (request) =>
    turnsIn(request) ? "ok" : { toolCalls: [{ id: "call_1", name: "rm", arguments: "{}" }] };
  const { rounds } = await (await team(respond)).conductor.solve("t", {
    project: project(),
    plan: lists([0, "a"]),
  });
  expect(rounds[0].steps[0].tools).toMatchObject([
    { isError: true, result: expect.stringContaining("read_file") },
  ]);
});

test("a worker that cannot call tools gets files instead, with a warning", async () => {
  const worker = scripted("plain");
  const { warnings } = await (await conductorOf({ workers: [worker] })).solve(
    "Why does refund.js round down?",
    { project: project(), plan: lists([0, "a"]) },
  );
  expect(worker.requests[0].prompt).toContain("ROUNDING");
  expect(warnings).toEqual([expect.stringContaining("plain cannot call tools")]);
});

describe("fitting a conversation", () => {
  const turnOf = (lengths: number[], n: number) => ({
    text: "",
    calls: lengths.map((_, id) => ({ id: `${n} ${id}`, name: "t", arguments: "{}" })),
    results: lengths.map((length, id) => ({ id: `${n} ${id}`, text: "r".repeat(length) })),
  });

  test("keeps every call's result in place, and fits whenever there is room for the notes", () => {
    const conversations = fc.array(fc.array(fc.nat(9000), { minLength: 1, maxLength: 3 }), { maxLength: 8 });
    fc.assert(
      fc.property(
        conversations,
        fc.nat(20_000),
        fc.integer({ min: 4000, max: 60_000 }),
        (lengths, file, room) => {
          const prompt = new Prompt("", [
            "task",
            { text: "f".repeat(file), source: { of: "file", index: 0 } },
          ]);
          const turns = lengths.map(turnOf);
          const fitted = fitContext(prompt, turns, room);
          expect(fitted.length).toBeLessThanOrEqual(room);
          expect(fitted.toolTurns.map(({ results }) => results.map(({ id }) => id))).toEqual(
            turns.map(({ calls }) => calls.map(({ id }) => id)),
          );
        },
      ),
    );
  });
});
