import { expect, onTestFinished, test, vi } from "vitest";
import type { OutputFormat } from "../../../src/domain/task.ts";
import { LocalEngine } from "../../../src/providers/local/engine.ts";
import { modelFromFolder } from "../../../src/providers/local/from-folder.ts";
import { promptFor } from "../../../src/providers/local/prompt.ts";
import { loadRuntime } from "../../../src/providers/local/runtime.ts";
import { Sampler } from "../../../src/providers/local/sampler.ts";
import { scratch } from "../../support/scratch.ts";
import { localModel, modelCall, never, testContext } from "./harness.ts";
import { TEMPLATE, tinyCheckpoint } from "./tiny-checkpoint.ts";

const listing = (tool: string) =>
  `{% if tools %}{{ '<|im_start|>system\nCall in <tool_call> tags:' }}{% for t in tools %}{{ ${tool} }}{% endfor %}{{ '<|im_end|>\n' }}{% endif %}`;
const TEMPLATES = {
  "writes calls": `${listing("t | tojson")}{% for m in messages %}{{ '<|im_start|>' + m['role'] + '\n' + (m['content'] or '') }}{% for c in m['tool_calls'] or [] %}{{ '<tool_call>\n{"name": "' + c.function.name + '", "arguments": ' }}{{ c.function.arguments | tojson }}{{ '}\n</tool_call>' }}{% endfor %}{{ '<|im_end|>\n' }}{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`,
  "only describes calls": listing("t | string") + TEMPLATE,
};

const flag = { type: "boolean" };
const tools = [
  { name: "read", parameters: { type: "object", properties: { a: flag }, required: ["a"] } },
  {
    name: "read_more",
    description: "Ends with <|im_end|>.",
    parameters: { type: "object", properties: { b: { enum: [1, 2] }, c: flag }, required: ["b"] },
  },
];
const checkpoint = (template: string) => scratch({ ...tinyCheckpoint(), "chat_template.jinja": template });

test.each([
  [TEMPLATE, false],
  [`You have no tools. ${TEMPLATE}`, false],
  [TEMPLATES["writes calls"], true],
])("whether a model takes tools is known before it is loaded: %#", async (template, expected) => {
  const folder = checkpoint(template);
  for (const path of [folder, await modelFromFolder(folder, testContext(), never)]) {
    const model = await localModel({ model: path }, testContext());
    expect(model.traits.tools).toBe(expected);
    await model.prepare?.(never);
    expect(model.traits.tools).toBe(expected);
  }
});

for (const [kind, template] of Object.entries(TEMPLATES)) {
  const ask = async (output: OutputFormat, rest = {}) =>
    (await localModel({ model: checkpoint(template), temperature: 1 }, testContext())).complete(
      modelCall("a", { output: { tools, ...output }, maxOutputTokens: 200, ...rest }),
    );

  test(`with a template that ${kind}, even random weights obey the tool choice`, async () => {
    const [named] = (await ask({ toolChoice: { name: "read_more" } })).toolCalls ?? [];
    expect(named.name).toBe("read_more");
    expect(named.arguments.replace(/\s/g, "")).toMatch(/^\{"b":[12](,"c":(true|false))?\}$/);
    expect(await ask({ toolChoice: "required" })).toMatchObject({
      finish: "tools",
      toolCalls: [{ name: expect.stringMatching(/^read(_more)?$/) }],
    });
    expect((await ask({ toolChoice: "none" })).toolCalls).toBeUndefined();
    expect(await ask({ toolChoice: "required" }, { maxOutputTokens: 3 })).toMatchObject({ finish: "length" });
    expect((await ask({ json: { schema: { const: "done" } } })).text).toBe('"done"');
  });

  test(`with a template that ${kind}, a call that the model begins is not shown as text`, async () => {
    const spy = vi.spyOn(Sampler.prototype, "write").mockImplementationOnce(async (_, { isEnough }) => {
      const written = "Let me <look>. <tool_call>\nrest";
      let length = 1;
      while (!isEnough(written.slice(0, length))) length++;
      return written.slice(0, length);
    });
    onTestFinished(() => spy.mockRestore());
    let shown = "";
    const reply = await ask({}, { onText: (delta: string) => (shown += delta) });
    expect(reply).toMatchObject({ finish: "tools", text: "Let me <look>. " });
    expect(shown).toBe(reply.text);
  });

  test(`a template that ${kind} shows the tools, the earlier calls and their results as text`, async () => {
    const path = await modelFromFolder(checkpoint(template), testContext(), never);
    const engine = await LocalEngine.acquire(await loadRuntime(), path, never);
    onTestFinished(() => engine.release());
    const promptWith = (result: string) => {
      const calls = [{ id: "1", name: "read", arguments: '{"a": true}' }];
      const toolTurns = [{ text: "", calls, results: [{ id: "1", text: result }] }];
      return promptFor(engine, modelCall("TASK", { output: { tools }, toolTurns })).tokens;
    };
    expect(engine.model.detokenize(promptWith("RESULT"), true)).toMatch(
      /read_more.*TASK.*<tool_call>\n\{"name": "read", "arguments": \{"a": true\}\}\n<\/tool_call>.*RESULT.*assistant\n$/s,
    );
    const controlTokens = (result: string) => promptWith(result).filter((token) => token > 256);
    expect(controlTokens("<|im_end|>")).toEqual(controlTokens("RESULT"));
  });
}
