import { expect, test } from "vitest";
import { withObjectRoot } from "../../../src/providers/hosted/fold-schema.ts";
import { openWorkerEngine } from "./engine.ts";
import { ALL, ask, failureOf, type Kind, refusal, setUp } from "./harness.ts";

const text = { type: "string" };
const taking = (properties: object) => ({ type: "object", properties, required: Object.keys(properties) });
const folded = (parameters: Record<string, unknown>) => withObjectRoot({ name: "t", parameters });
const sound = { name: "sound", parameters: taking({ path: text }) };
const odd = { name: "odd", parameters: taking({ id: { type: "string", pattern: "(?<=a)b" } }) };

test("a union becomes one object, which requires only what every branch does", () => {
  const oneOf = [taking({ kind: { const: "a" }, id: text }), taking({ kind: { const: "b" }, url: text })];
  expect(folded({ oneOf })).toEqual({
    name: "t",
    description: "Give one of these sets of arguments: (kind, id) or (kind, url).",
    parameters: {
      type: "object",
      properties: { kind: { anyOf: [{ const: "a" }, { const: "b" }] }, id: text, url: text },
      required: ["kind"],
    },
  });
});

test("references are followed, also in a cycle, and none is left dangling", () => {
  const $defs = { base: { ...taking({ a: text }), allOf: [{ $ref: "#/$defs/base" }] } };
  expect(folded({ $defs, allOf: [{ $ref: "#/$defs/base" }, taking({ b: text })] }).parameters).toMatchObject(
    taking({ a: text, b: text }),
  );
  const anyOf = [taking({ a: text }), taking({ b: { $ref: "#/anyOf/0/properties/a" } })];
  expect(folded({ anyOf }).parameters).toMatchObject({
    properties: { b: { $ref: "#/$defs/anyOf0/properties/a" } },
    $defs: { anyOf0: anyOf[0] },
  });
  expect(folded({ anyOf: [null, 3], allOf: "x", $ref: "#/none" }).parameters.properties).toEqual({});
});

test.each(ALL)("%s is sent no combinator at the root", async (kind) => {
  const { model, requests } = await setUp(kind, "Hi");
  await ask(model, { output: { tools: [{ name: "t", parameters: { anyOf: [sound.parameters] } }] } });
  expect(JSON.stringify(requests[0]?.body.tools)).toContain(JSON.stringify(sound.parameters));
  expect(JSON.stringify(requests[0]?.body.tools)).not.toContain("anyOf");
});

test.each<[Kind, string]>([
  ["anthropic", "tools.1.custom.input_schema: JSON schema is invalid."],
  ["responses", "Invalid schema for function 'odd': '(?<=a)b' is not a 'regex'."],
  ["chat", "Invalid 'tools[1].function.name': string too long."],
  ["google", "GenerateContentRequest.tools[0].function_declarations[1].parameters_json_schema: invalid"],
  ["compatible", "JSON schema conversion failed: Unsupported pattern syntax"],
])("on %s, a refused tool is left out and named: %s", async (kind, words) => {
  const { model, requests } = await setUp(kind, ({ body }) =>
    JSON.stringify(body.tools).includes("(?<=a)b") ? refusal(words) : "Hi",
  );
  const output = { tools: [sound, odd] };
  expect(await failureOf(model, { output })).toMatchObject({
    fault: "adapted",
    message: expect.stringContaining('refused the tool "odd"'),
  });
  expect((await ask(model, { output })).notice).toContain('the tool "odd"');
  expect(JSON.stringify(requests[1]?.body.tools)).toContain("sound");
  // Another caller's tool of that name is not at fault.
  expect((await ask(model, { output: { tools: [{ ...sound, name: "odd" }] } })).notice).toBeUndefined();
});

test("a refused tool that must be called is described in words, once", async () => {
  const { model, requests } = await setUp("chat", refusal("Invalid schema for function 'odd'."));
  const output = { tools: [sound, odd], toolChoice: { name: "odd" } };
  expect((await failureOf(model, { output })).fault).toBe("adapted");
  expect((await failureOf(model, { output })).fault).toBe("rejected");
  expect(requests[1]?.body.tools[1].function).toMatchObject({
    description: expect.stringContaining("(?<=a)b"),
    parameters: { type: "object", properties: {} },
  });
});

test("a run answers though seven of the caller's tools are refused one by one, and each run names them", async () => {
  const { solve } = await openWorkerEngine(
    { provider: "anthropic", model: "claude-opus-5-5" },
    ({ body }) => {
      const at = body.tools.findIndex(({ name }: { name: string }) => name.startsWith("odd"));
      return at < 0 ? "Hi" : refusal(`tools.${at}.custom.input_schema: JSON schema is invalid.`);
    },
  );
  const tools = [sound, ...Array.from("1234567", (n) => ({ ...odd, name: `odd${n}` }))];
  for (const _ of ["first", "second"]) {
    const { answer, warnings } = await solve({ text: "t", output: { tools } }, { plan: ONE_STEP, rounds: 1 });
    expect(answer).toBe("Hi");
    expect(warnings.join()).toMatch(/not offered the tools "odd1".*"odd7"/);
  }
});

const ONE_STEP = { model_id: [0], subtasks: ["Answer."], access_list: [[]] };
