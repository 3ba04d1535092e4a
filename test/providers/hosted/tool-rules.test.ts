import { describe, expect, test } from "vitest";
import type { OutputFormat, ToolTurn } from "../../../src/domain/task.ts";
import type { Model } from "../../../src/model/model.ts";
import type { MockRequest } from "../../support/provider-server.ts";
import { SIGNATURE } from "../../support/provider-server/dialects.ts";
import { ALL, ask, events, failureOf, refusal, setUp } from "./harness.ts";

const toolNamed = (name: string) => ({ name, parameters: { type: "object" } });
const tools = [toolNamed("read")];
let count = 0;
const thinkAndCall = () => ({
  reasoning: "Hmm.",
  toolCalls: [{ id: `call_${++count}`, name: "read", arguments: "{}" }],
});
const reasoningIn = ({ body }: MockRequest) => {
  const sent = JSON.stringify(body);
  return sent.split(sent.includes(SIGNATURE) ? SIGNATURE : "Hmm.").length - 1;
};

/** One more turn, as it comes back from the journal. */
async function extended(
  model: Model,
  toolTurns: ToolTurn[],
  output: OutputFormat = { tools },
): Promise<ToolTurn[]> {
  const { text, toolCalls: calls = [], providerState } = await ask(model, { output, toolTurns });
  const results = calls.map(({ id }) => ({ id, text: "A long file." }));
  return JSON.parse(JSON.stringify([...toolTurns, { text, calls, results, providerState }]));
}

describe.each(ALL)("%s", (kind) => {
  test("a refused forced tool is asked for in the prompt", async () => {
    const refused = refusal('tool_choice: type "tool" and "any" are not supported for this model.');
    const { model, requests } = await setUp(kind, () => (requests.length === 1 ? refused : thinkAndCall()));
    const output = { tools, toolChoice: { name: "read" } };
    expect((await failureOf(model, { output })).fault).toBe("adapted");
    expect((await ask(model, { output })).finish).toBe("tools");
    expect(requests[1]?.prompt).toContain('calling the tool "read"');
    expect(JSON.stringify(requests[1]?.body)).not.toMatch(/tool_choice|"ANY"/);
  });

  test("reasoning that the server refuses is left out of that conversation, and of no other", async () => {
    const refused = refusal("messages.1.content.0: Invalid `signature` in `thinking` block.");
    const { model, requests } = await setUp(kind, () => (requests.length === 2 ? refused : thinkAndCall()));
    const one = await extended(model, []);
    expect((await failureOf(model, { output: { tools }, toolTurns: one })).fault).toBe("adapted");
    await extended(model, await extended(model, one));
    await extended(model, await extended(model, []));
    expect(requests.map(reasoningIn)).toEqual([0, 1, 0, 1, 0, 1]);
  });

  test("a loop ends with its tools still declared, or with none where the server calls one regardless", async () => {
    const { model, requests } = await setUp(kind, ({ body }) => (body.tools ? thinkAndCall() : "Done."));
    const call = { output: { tools, toolChoice: "none" }, toolTurns: await extended(model, []) } as const;
    expect(await failureOf(model, call)).toMatchObject({
      fault: "adapted",
      details: { usage: { inputTokens: 11 } },
    });
    expect(JSON.stringify(requests[1]?.body)).toMatch(/"none"/i);
    expect(await ask(model, call)).toMatchObject({ text: "Done.", finish: "stop" });
  });
});

test("a model that is known to refuse a forced tool is never sent one", async () => {
  const { model, requests } = await setUp("anthropic", thinkAndCall, { model: "claude-opus-5-6" });
  await ask(model, { output: { tools, toolChoice: "required" } });
  expect(requests[0]?.body.tool_choice).toBeUndefined();
  expect(requests[0]?.prompt).toContain("calling one of the tools");
});

test("Claude is sent back only the thinking whose conversation is unchanged", async () => {
  const { model, requests } = await setUp("anthropic", thinkAndCall);
  const more = { tools: [...tools, toolNamed("write")] };
  const three = await extended(model, await extended(model, await extended(model, [])));
  const shrunk = three.map((turn, n) =>
    n === 1 ? { ...turn, results: [{ ...turn.results[0]!, text: "A" }] } : turn,
  );
  await extended(model, await extended(model, shrunk));
  await extended(model, await extended(model, three, more), more);
  expect(requests.map(reasoningIn)).toEqual([0, 1, 2, 2, 3, 0, 1]);
});

test("adaptive thinking stays on after a turn in which Claude chose not to think", async () => {
  const reply = () => ({ ...thinkAndCall(), reasoning: "" });
  const { model, requests } = await setUp("anthropic", reply, { reasoningEffort: "high" });
  await extended(model, await extended(model, []));
  expect(requests[1]?.body.thinking).toEqual({ type: "adaptive" });
});

test("the pieces of OpenRouter's reasoning go back as whole blocks", async () => {
  const detail = (fields: object) => ({
    choices: [{ delta: { reasoning_details: [{ index: 0, ...fields }] } }],
  });
  const type = "reasoning.text";
  const called = { tool_calls: [{ index: 0, id: "a", function: { name: "read", arguments: "{}" } }] };
  const { model, requests } = await setUp(
    "compatible",
    events(
      detail({ type, text: "Let me ", signature: "" }),
      detail({ type, text: "look." }),
      detail({ type, signature: SIGNATURE }),
      detail({ type: "reasoning.encrypted", data: "1" }),
      detail({ type: "reasoning.encrypted", data: "2" }),
      { choices: [{ delta: called, finish_reason: "tool_calls" }] },
    ),
  );
  await extended(model, await extended(model, []));
  expect(requests[1]?.body.messages[1].reasoning_details).toMatchObject([
    { type, text: "Let me look.", signature: SIGNATURE },
    { data: "1" },
    { data: "2" },
  ]);
});
