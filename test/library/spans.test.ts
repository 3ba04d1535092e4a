import { context, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { afterAll, beforeEach, expect, test } from "vitest";
import { lists, planText } from "../support/plans.ts";
import { conductorOf, never, scripted } from "../support/scripted.ts";
import { scriptedTeam } from "../support/workspaces.ts";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register({
  propagator: null,
});
beforeEach(() => exporter.reset());
afterAll(() => [trace, context].forEach((api) => api.disable()));

const spans = () => exporter.getFinishedSpans();
const attributes = () => JSON.stringify(spans().map((span) => [span.attributes, span.status]));
function ancestry(span: ReturnType<typeof spans>[number]): string {
  const parent = spans().find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId);
  return parent ? `${ancestry(parent)} > ${span.name}` : span.name;
}

test("a run nests under the host's span, with its steps, calls and tools, and holds no content", async () => {
  const { conductor } = await scriptedTeam({
    Inner: [["look", { at: "private" }]],
    "*": [planText([0, "Inner"])],
  });
  const { usage } = await trace.getTracer("host").startActiveSpan("request", (span) =>
    conductor
      .solve("A private task.", {
        plan: lists([1, "Nest"]),
        tools: [{ name: "look", run: () => (trace.getTracer("host").startSpan("db").end(), "private") }],
      })
      .finally(() => span.end()),
  );
  const nested = "request > invoke_agent conductor > invoke_agent conductor";
  expect(spans().map(ancestry)).toEqual(
    expect.arrayContaining([
      `${nested} > chat any`,
      `${nested} > invoke_agent w > chat any`,
      `${nested} > invoke_agent w > execute_tool look > db`,
    ]),
  );
  const tokens = spans().map((span) => Number(span.attributes["gen_ai.usage.input_tokens"] ?? 0));
  expect(tokens.reduce((sum, each) => sum + each)).toBe(usage.inputTokens);
  expect(attributes()).not.toMatch(/private|Inner|Nest/);
});

test("content is there when it is asked for", async () => {
  const conductor = await conductorOf(
    { workers: [scripted("w", () => "A reply.")] },
    { journal: false, traceContent: true },
  );
  await conductor.solve("A task.", { plan: lists([0, "x"]) });
  expect(attributes()).toMatch(/gen_ai.input.messages.*A task.*gen_ai.output.messages.*A reply/);
});

test("a failure has its kind and not its words, and a cancel leaves no span open", async () => {
  const stop = new AbortController();
  const workers = [
    scripted("a", () => Promise.reject(new Error("It quotes the task."))),
    scripted("b", () => (stop.abort(), never())),
  ];
  await (await conductorOf({ workers })).solve("t", { plan: lists([0, "x"]), signal: stop.signal });
  expect(spans().map(({ name }) => name)).toEqual([
    "chat a",
    "invoke_agent a",
    "chat b",
    "invoke_agent b",
    "invoke_agent conductor",
  ]);
  expect(spans()[0].attributes["error.type"]).toBe("rejected");
  expect(attributes()).not.toContain("quotes");
});
