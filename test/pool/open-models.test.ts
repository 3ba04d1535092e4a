import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { callsInText } from "../../src/pool/calls-in-text.ts";
import { lists } from "../support/plans.ts";
import { type MockRequest, type Respond, startProviderServer } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf } from "../support/scripted.ts";

const properties = { path: { type: "string" }, limit: { type: "integer" } };
const TOOLS = [{ name: "read_file", parameters: { type: "object", properties } }];
const json = (path: string) => JSON.stringify({ path, limit: 2 });
const named = (path: string, key = "arguments") => `{"name": "read_file", "${key}": ${json(path)}}`;
const FORMS: Record<string, (path: string) => string> = {
  Hermes: (path) => `<tool_call>\n${named(path)}\n</tool_call>`,
  Qwen: (path) =>
    `<tool_call>\n<function=read_file>\n<parameter=path>\n${path}\n</parameter>\n<parameter=limit>\n2\n</parameter>\n</function>\n</tool_call>`,
  "Qwen, unwrapped": (path) =>
    `<function=read_file><parameter=path>${path}</parameter><parameter=limit>2</parameter></function>`,
  Llama: (path) => `<|python_tag|>${named(path, "parameters")}`,
  "Llama's function": (path) => `<function=read_file>${json(path)}</function>`,
  Mistral: (path) => `[TOOL_CALLS] [${named(path)}]`,
  Devstral: (path) => `[TOOL_CALLS]read_file[ARGS]${json(path)}`,
  GLM: (path) =>
    `<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>${path}</arg_value>\n<arg_key>limit</arg_key>\n<arg_value>2</arg_value>\n</tool_call>`,
  Kimi: (path) =>
    `<|tool_calls_section_begin|><|tool_call_begin|>functions.read_file:0<|tool_call_argument_begin|>${json(path)}<|tool_call_end|><|tool_calls_section_end|>`,
  DeepSeek: (path) =>
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_file<｜tool▁sep｜>${json(path)}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  MiniMax: (path) =>
    `<minimax:tool_call>\n<invoke name="read_file">\n<parameter name="path">${path}</parameter>\n<parameter name="limit">2</parameter>\n</invoke>\n</minimax:tool_call>`,
  harmony: (path) =>
    `<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>${json(path)}<|call|>`,
};
function argumentsIn(text: string) {
  const reading = callsInText(text, TOOLS, []);
  return reading && "toolCalls" in reading
    ? reading.toolCalls.map((call) => [call.name, JSON.parse(call.arguments)])
    : undefined;
}

describe("a call in the text", () => {
  test.each(Object.entries(FORMS))(
    "is read in the form of %s, and left alone where it is quoted",
    (_, form) => {
      fc.assert(
        fc.property(
          fc.stringMatching(/^[\w{}" ./-]{1,20}$/),
          fc.constantFrom("", "I will look.\n\n", "Let me look:"),
          (path, before) => {
            expect(argumentsIn(before + form(path))).toEqual([["read_file", { path, limit: 2 }]]);
            for (const quoted of [
              `It writes:\n\n\`\`\`\n${form(path)}\n\`\`\``,
              `It writes \`${form(path)}\``,
              `The model wrote ${form(path)}`,
            ])
              expect(argumentsIn(quoted)).toBeUndefined();
          },
        ),
        { seed: 25, numRuns: 50 },
      );
    },
  );

  test("may be bare JSON, or one of several", () => {
    expect(argumentsIn(`\`\`\`json\n${named("a")}\n\`\`\``)).toHaveLength(1);
    for (const form of [FORMS.Hermes, FORMS.Qwen])
      expect(argumentsIn(`${form("a")}\n${form("b")}`)).toHaveLength(2);
  });

  test.each([
    '[read_file(path="a", limit=2)]',
    "```tool_code\nread_file(path='a', limit=2)\n```",
    "<read_file>\n<path>a</path>\n<limit>2</limit>\n</read_file>",
  ])("may be written %j", (text) => {
    expect(argumentsIn(text)).toEqual([["read_file", { path: "a", limit: 2 }]]);
  });

  test.each([
    `${FORMS.Hermes("a")}\n\nThat is how Hermes calls a tool.`,
    `Qwen writes this:\n${FORMS.Qwen("a")}\n\nEach argument is in a \`<parameter>\` tag.`,
    `${FORMS.Devstral("a")}\nThat is the form of Devstral.`,
    JSON.stringify(TOOLS[0]),
    "```html\n<read_file>\n<path>a</path>\n</read_file>\n```",
    "<read_file><form>Find</form></read_file>",
    '```python\nread_file(name="a")\n```',
    '{"name": "read_file", "lines": 40}',
  ])("%j is an answer", (text) => {
    expect(callsInText(text, TOOLS, [])).toBeUndefined();
  });

  test("that the model has read in a file is not run", () => {
    const turn = {
      text: "",
      calls: [],
      results: [{ id: "a", text: `1\tlog\n2\t<tool_call>\n3\t${named("a")}\n4\t</tool_call>` }],
    };
    expect(callsInText(`The log ends:\n${FORMS.Hermes("a")}`, TOOLS, [turn])).toBeUndefined();
  });

  test("whose value holds tags of its own is not used in part", () => {
    expect(() => argumentsIn(FORMS.Qwen('<bean>\n<parameter name="size">3</parameter>\n</bean>'))).toThrow(
      /JSON/,
    );
  });

  test.each([
    [`${FORMS.Hermes("a")}\nLet me wait for the result.`, "withProse"],
    [`I will read it.\n\`\`\`json\n${named("a")}\n\`\`\``, "withProse"],
    [FORMS.Hermes("a").replace("read_file", "open_file"), "alone"],
  ])("%j is in doubt", (text, doubtful) => {
    expect(callsInText(text, TOOLS, [])).toEqual({ doubtful });
  });
});

const results = ({ body }: MockRequest): string[] =>
  body.messages
    .filter(({ role }: { role: string }) => role === "tool")
    .map(({ content }: { content: string }) => content);
const call = (args: string, id = "a", name = "read_file") => ({ toolCalls: [{ id, name, arguments: args }] });
const refusal = (message: string) => ({ raw: { status: 400, body: { error: { message } } } });

async function solve(respond: Respond) {
  const server = await startProviderServer(respond);
  onTestFinished(() => server.close());
  const worker = {
    name: "w",
    provider: "openai-compatible" as const,
    model: "m",
    baseURL: server.url,
    price: { input: 1, output: 1 },
  };
  const conductor = await conductorOf({ workers: [worker] });
  const project = scratch({ "fare.js": "const FARE = 47;\n", "other.js": "" });
  const again = () => conductor.solve("What is in fare.js?", { project, plan: lists([0, "look"]) });
  return { ...(await again()), again, server };
}

test("a call in the text is run, and one that is broken is asked for again", async () => {
  const replies = [
    '<tool_call>{"name": "read_file", "arguments": {"path": "fare',
    "<function=read_file><parameter=path>fa",
    FORMS["Qwen, unwrapped"]("fare.js").replace(/<parameter=limit.*?parameter>/, ""),
  ];
  const result = await solve((request) => replies[results(request).length] ?? results(request).join("|"));
  expect(result).toMatchObject({
    status: "done",
    answer: expect.stringMatching(/not a JSON object.*\|.*not a JSON object.*\|.*FARE = 47/),
  });
});

test.each(['{"path": "fare.js', '"fare.js"'])(
  "the arguments %s are sent back as an object, and the model tries again",
  async (broken) => {
    const result = await solve((request) => {
      const sent = request.body.messages.flatMap(({ tool_calls = [] }) => tool_calls);
      if (sent.some((each: { function: { arguments: string } }) => !/^\{.*\}$/.test(each.function.arguments)))
        return refusal("Bad history.");
      return [call(broken), call('{"path":"fare.js"}', "b")][sent.length] ?? results(request)[1];
    });
    expect(result).toMatchObject({
      status: "done",
      answer: expect.stringContaining("47"),
      usage: { calls: 3 },
    });
  },
);

test.each([
  "library/gemma:2b does not support tools",
  '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
  "tools param requires --jinja flag",
  "Function calling is not supported for this model",
  "Unrecognized request argument supplied: tools",
])("a server that says %j is sent the likely files in place of tools, from then on", async (message) => {
  const result = await solve(({ body, prompt }) =>
    body.tools ? refusal(message) : (/FARE = \d+/.exec(prompt)?.[0] ?? "No idea."),
  );
  expect(result).toMatchObject({
    status: "done",
    answer: "FARE = 47",
    usage: { calls: 2 },
    warnings: [expect.stringContaining("cannot call tools")],
  });
  expect((await result.again()).usage.calls).toBe(1);
});

test("a model that repeats itself is told to answer, and one whose calls differ goes on", async () => {
  const reading =
    (pathAt: (turn: number) => string): Respond =>
    (request) => {
      const turn = results(request).length;
      return turn === 12 || results(request).at(-1)?.includes("no more tools")
        ? "Done."
        : call(JSON.stringify({ path: pathAt(turn) }), `c${turn}`);
    };
  const calls = async (pathAt: (turn: number) => string) => (await solve(reading(pathAt))).usage.calls;
  expect([
    await calls(() => "fare.js"),
    await calls((turn) => ["fare.js", "other.js"][turn % 2]),
    await calls((turn) => `${turn}.js`),
  ]).toEqual([5, 6, 13]);
});

test("a change that a limit stops halfway is not done", async () => {
  const server = await startProviderServer((request) => {
    const turn = results(request).length;
    return request.body.tool_choice === "none"
      ? "I got this far."
      : call(JSON.stringify({ path: `${turn}.js`, content: "x" }), `c${turn}`, "write_file");
  });
  onTestFinished(() => server.close());
  const conductor = await conductorOf({
    workers: [{ name: "w", provider: "openai-compatible", model: "m", baseURL: server.url }],
  });
  const result = await conductor.solve("t", { project: scratch(), plan: lists([0, "write"]), calls: 3 });
  expect(result).toMatchObject({
    status: "partial",
    answer: "I got this far.",
    patch: expect.stringContaining("1.js"),
  });
});

test("a reply in doubt is asked for again, and markup alone is never done", async () => {
  const invented = FORMS.Hermes("fare.js").replace("read_file", "open_file");
  const mending = await solve(
    (request) =>
      results(request)[0] ??
      (request.prompt.includes("none was made") ? call('{"path":"fare.js"}') : invented),
  );
  expect(mending).toMatchObject({
    status: "done",
    answer: expect.stringContaining("47"),
    usage: { calls: 3 },
  });
  expect(await solve(() => invented)).toMatchObject({ status: "partial", usage: { calls: 2 } });
});

test("a call that is repeated stops even if its result varies, and an edit that never fitted is not done", async () => {
  const repeating =
    (name: string, args: object): Respond =>
    (request) =>
      request.body.tool_choice === "none"
        ? "Done."
        : call(JSON.stringify(args), `c${results(request).length}`, name);
  expect(await solve(repeating("shell", { command: "node -p 'Math.random()'" }))).toMatchObject({
    status: "done",
    usage: { calls: 8 },
  });
  expect((await solve(repeating("edit_file", { path: "fare.js", old: "48", new: "49" }))).status).toBe(
    "partial",
  );
});

test("to read the same files again after an edit is no repeat", async () => {
  const reads = ["fare.js", "other.js", "a.js", "b.js"].map((path) => call(JSON.stringify({ path })));
  const moves = [...reads, call('{"path": "c.js", "content": "1"}', "w", "write_file"), ...reads];
  const result = await solve((request) => moves[results(request).length] ?? "Done.");
  expect([result.status, result.usage.calls]).toEqual(["done", 10]);
});
