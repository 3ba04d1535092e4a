import { describe, expect, test } from "vitest";
import type { ToolTurn } from "../../../src/domain/task.ts";
import type { Completion } from "../../../src/model/model.ts";
import { SIGNATURE } from "../../support/provider-server/dialects.ts";
import { ALL, ask, events, failureOf, PROMPT, refusal, setUp } from "./harness.ts";

const schema = { type: "object", properties: { city: { type: "string" } }, additionalProperties: false };
const tools = [{ name: "weather", description: "The weather now.", parameters: schema }];
const toolCalls = [
  { id: "call_1", name: "weather", arguments: '{"city":"Zürich"}' },
  { id: "call_2", name: "weather", arguments: "{}" },
];
const results = [
  { id: "call_1", text: "Rain" },
  { id: "call_2", text: "Sun" },
];

/** As it comes back from the journal. */
const turnAfter = ({ text, toolCalls: calls, providerState }: Completion): ToolTurn =>
  JSON.parse(JSON.stringify({ text, calls, results, providerState }));

describe.each(ALL)("%s", (kind) => {
  const api = kind === "compatible" ? "chat" : kind;

  test("asks for a schema by the API's own means", async () => {
    const { model, requests } = await setUp(kind, "{}");
    await ask(model, { output: { json: { name: "place", schema, strict: true } } });
    expect(requests[0]?.prompt).toBe(PROMPT);
    expect(requests[0]?.body).toMatchObject(
      {
        chat: {
          response_format: { type: "json_schema", json_schema: { name: "place", schema, strict: true } },
        },
        responses: { text: { format: { type: "json_schema", name: "place", schema, strict: true } } },
        anthropic: { output_config: { format: { type: "json_schema", schema } } },
        google: { generationConfig: { responseMimeType: "application/json", responseJsonSchema: schema } },
      }[api],
    );
  });

  test("asks for any JSON object", async () => {
    const { model, requests } = await setUp(kind, "{}");
    await ask(model, { output: { json: {} } });
    expect(requests[0]?.prompt).toContain("a JSON object");
    expect(/json_object|application\/json/.test(JSON.stringify(requests[0]?.body))).toBe(
      kind !== "anthropic",
    );
  });

  test("offers tools, and can force one", async () => {
    const { model, requests } = await setUp(kind, { toolCalls });
    await ask(model, { output: { tools, toolChoice: { name: "weather" } } });
    const name = "weather";
    expect(requests[0]?.body).toMatchObject(
      {
        chat: { tools: [{ function: tools[0] }], tool_choice: { type: "function", function: { name } } },
        responses: {
          tools,
          tool_choice: { type: "function", name },
          include: ["reasoning.encrypted_content"],
        },
        anthropic: { tools: [{ name, input_schema: schema }], tool_choice: { type: "tool", name } },
        google: {
          tools: [{ functionDeclarations: [{ name, parametersJsonSchema: schema }] }],
          toolConfig: { functionCallingConfig: { mode: "ANY", allowedFunctionNames: [name] } },
        },
      }[api],
    );
  });

  test("sends tool results back with the thinking that led to the calls", async () => {
    const { model, requests } = await setUp(kind, {
      text: "Let me look.",
      reasoning: "Hmm, weather.",
      toolCalls,
    });
    const first = await ask(model, { output: { tools } });
    expect(first).toMatchObject({ text: "Let me look.", finish: "tools", toolCalls });

    await ask(model, { output: { tools }, toolTurns: [turnAfter(first)] });
    const { messages, input, contents } = requests[1]!.body;
    const sent = messages ?? input ?? contents;
    expect(JSON.stringify(sent)).toContain(api === "chat" ? "Hmm, weather." : SIGNATURE);
    expect(JSON.stringify(sent)).toContain("Zürich");
    expect(sent.at(-1)).toMatchObject(
      {
        chat: { role: "tool", tool_call_id: "call_2", content: "Sun" },
        responses: { type: "function_call_output", call_id: "call_2", output: "Sun" },
        anthropic: { content: results.map(({ id, text }) => ({ tool_use_id: id, content: text })) },
        google: {
          parts: results.map(({ id, text }) => ({ functionResponse: { id, response: { output: text } } })),
        },
      }[api],
    );
  });

  test("takes over another model's tool calls without its signatures", async () => {
    const other = await setUp(kind, { reasoning: "Hmm, weather.", toolCalls }, { model: "other" });
    const turn = turnAfter(await ask(other.model, { output: { tools } }));
    const { model, requests } = await setUp(kind, "Done.", { reasoningEffort: "low" });
    await ask(model, { output: { tools }, toolTurns: [turn] });
    const body = JSON.stringify(requests[0]?.body);
    expect(body).toMatch(/Zürich.*Rain.*Sun/);
    expect(body).not.toMatch(new RegExp(`${SIGNATURE}|Hmm|adaptive`));
  });

  test("does not pass on a tool call that was cut off", async () => {
    const { model } = await setUp(kind, { toolCalls, finish: "length" });
    const reply = await ask(model, { output: { tools } });
    expect([reply.finish, reply.toolCalls]).toEqual(["length", undefined]);
  });
});

test("a server with no JSON features is asked in words", async () => {
  const { model, requests } = await setUp("compatible", ({ body }) =>
    body.response_format ? refusal("This response_format type is unavailable now") : "{}",
  );
  const call = { output: { json: { schema } } };
  for (const _ of ["schema", "object"]) expect((await failureOf(model, call)).fault).toBe("adapted");
  await ask(model, call);
  expect(requests.map(({ body }) => body.response_format?.type)).toEqual([
    "json_schema",
    "json_object",
    undefined,
  ]);
  expect(requests[2]?.prompt).toContain(JSON.stringify(schema));
});

test.each([{ type: "object" }, { type: "object", properties: { anything: {} } }])(
  "Anthropic is asked in words for %j, which it would narrow or refuse",
  async (open) => {
    const { model, requests } = await setUp("anthropic", "{}");
    await ask(model, { output: { json: { schema: open } } });
    expect(requests[0]?.body.output_config).toBeUndefined();
    expect(requests[0]?.prompt).toContain(JSON.stringify(open));
  },
);

test("tool calls with no id, one index and a plain stop are told apart", async () => {
  const called = (city: string) => ({
    choices: [{ delta: { tool_calls: [{ index: 0, function: { name: "weather", arguments: { city } } }] } }],
  });
  const { model } = await setUp(
    "compatible",
    events(called("A"), called("B"), { choices: [{ finish_reason: "stop" }] }),
  );
  const reply = await ask(model, { output: { tools } });
  expect(reply.finish).toBe("tools");
  expect(reply.toolCalls?.map((call) => call.arguments)).toEqual(['{"city":"A"}', '{"city":"B"}']);
  expect(new Set(reply.toolCalls?.map((call) => call.id)).size).toBe(2);
});
