import { describe, expect, it } from "vitest";
import { isPlanning, lists } from "../../support/plans.ts";
import { type Respond, startProviderServer } from "../../support/provider-server.ts";
import { ANSWER, served, toolResultsIn, twoSteps, user, WEATHER } from "../harness.ts";

const PIXEL = "data:image/png;base64,iVBORw0KGgo=";
const CHAT = "/v1/chat/completions";
const RESPONSES = "/v1/responses";

describe("models", () => {
  it("lists three, and names the nearest to an unknown one", async () => {
    const { client } = await served(twoSteps());
    expect((await client.models.list()).data.map(({ id }) => id)).toEqual([
      "conductor-mini",
      "conductor",
      "conductor-ultra",
    ]);
    expect((await client.models.retrieve("conductor")).object).toBe("model");
    await expect(client.responses.create({ model: "conductr", input: "Why?" })).rejects.toMatchObject({
      status: 404,
      code: "model_not_found",
      message: expect.stringContaining('Did you mean "conductor"?'),
    });
  });

  it("gives each its own depth, and conductor-mini one call", async () => {
    const { client, engine, provider } = await served(twoSteps());
    const limitsOf = async (model: string) => {
      const { response } = await client.chat.completions
        .create({ model, messages: user("Why?") })
        .withResponse();
      return engine.runs.record(response.headers.get("x-conductor-run")!).spec.limits;
    };
    expect(await limitsOf("conductor-mini")).toMatchObject({ depth: 0, rounds: 1 });
    expect(provider.requests.map(isPlanning)).toEqual([false]);
    expect(await limitsOf("conductor")).toMatchObject({ depth: 1, rounds: 2 });
    expect(await limitsOf("conductor-ultra")).toMatchObject({ depth: 2, rounds: 3 });
  });

  it("sends conductor-mini's images, typed by their bytes, and tools to a worker that can use them", async () => {
    const eyes = await startProviderServer(() => "A pixel.");
    const workers = [
      { name: "script", provider: "command", command: [process.execPath, "-p", "'Blind.'"] },
      { name: "eyes", provider: "openai-compatible", model: "m", baseURL: eyes.url, vision: true },
    ];
    const { client, post } = await served(() => "", { workers });
    const model = "conductor-mini";
    const chat = await client.chat.completions.create({
      model,
      messages: [{ role: "user", content: [{ type: "image_url", image_url: { url: PIXEL } }] }],
    });
    expect(chat.choices[0]!.message.content).toBe("A pixel.");
    await client.responses.create({
      model,
      input: [
        {
          role: "user",
          content: [{ type: "input_image", image_url: PIXEL.replace("png", "jpeg"), detail: "auto" }],
        },
      ],
    });
    expect(eyes.requests.map(({ body }) => JSON.stringify(body).includes(PIXEL))).toEqual([true, true]);

    const withTools = { model, input: "Why?", tools: [{ type: "function", ...WEATHER }] };
    expect((await client.responses.create(withTools as any)).output_text).toBe("A pixel.");
    expect((await post(RESPONSES, { ...withTools, conductor: { workers: ["script"] } })).status).toBe(400);
    await eyes.close();
  });
});

describe("a request", () => {
  it("carries its system prompt, history and schema to the step that answers", async () => {
    const { client, provider } = await served(twoSteps(() => '{"n":1}'));
    const schema = { type: "object", properties: { n: { type: "number" } } };
    await client.chat.completions.create({
      model: "conductor",
      messages: [
        { role: "developer", content: "Be terse." },
        ...user("One?"),
        { role: "assistant", content: "Yes." },
        ...user("Two?"),
      ],
      response_format: { type: "json_schema", json_schema: { name: "count", schema } },
    });
    const [, draft, last] = provider.requests;
    expect(last!.prompt).toMatch(
      /<instructions>\nBe terse\.[^]*"user">\nOne\?[^]*"assistant">\nYes\.[^]*<task>\nTwo\?/,
    );
    expect(last!.body.response_format.json_schema.schema).toEqual(schema);
    expect(draft!.body.response_format).toBeUndefined();
  });

  it("for JSON asks again while the reply breaks its schema, and is never done with such a reply", async () => {
    const replies = ['{"total":"twelve"}', '{"total":12}'];
    const { client, provider } = await served(() => replies.shift() ?? "Twelve.");
    const schema = { type: "object", properties: { total: { type: "number" } }, required: ["total"] };
    const format = { type: "json_schema" as const, name: "sum", strict: true, schema };
    const body = { model: "conductor-mini", input: "Count.", text: { format } };
    let streamed = "";
    for await (const event of await client.responses.create({ ...body, stream: true }))
      if (event.type === "response.output_text.delta") streamed += event.delta;
    expect([streamed, provider.requests[1].prompt]).toEqual([
      '{"total":12}',
      expect.stringMatching(/At #\/total: .*"number"/),
    ]);
    expect(await client.responses.create(body)).toMatchObject({
      status: "incomplete",
      conductor: { status: "partial" },
    });
    expect(provider.requests).toHaveLength(5);
  });

  it("streams from a worker that has tools, with what it wrote before it used one", async () => {
    const call = { id: "a", name: "run_code", arguments: '{"language":"javascript","code":"6*7"}' };
    const respond: Respond = (request) =>
      toolResultsIn(request).length > 0 ? ANSWER : { text: "Let me see.", toolCalls: [call] };
    const { client } = await served(respond, { tools: { runCode: true } });
    const pieces = [];
    const messages = [{ role: "user" as const, content: "Count." }];
    for await (const { choices } of await client.chat.completions.create({
      model: "conductor-mini",
      messages,
      stream: true,
    }))
      if (choices[0]?.delta.content) pieces.push(choices[0].delta.content);
    expect([pieces.join(""), pieces.length > 3]).toEqual([`Let me see.\n\n${ANSWER}`, true]);
  });

  it("that is streamed gets a call in the text as a call, and other markup as text", async () => {
    const replies = [
      'Looking.\n<tool_call>{"name":"weather","arguments":{"city":"Oslo"}}</tool_call>',
      "Use <function> or [a].",
    ];
    const { client } = await served(() => replies.shift()!);
    const body = {
      model: "conductor-mini",
      messages: [{ role: "user" as const, content: "Hm." }],
      tools: [{ type: "function" as const, function: WEATHER }],
    };
    const reply = async () =>
      (await client.chat.completions.stream(body).finalChatCompletion()).choices[0].message;
    expect(await reply()).toMatchObject({
      content: "Looking.\n",
      tool_calls: [{ function: { name: "weather" } }],
    });
    expect((await reply()).content).toBe("Use <function> or [a].");
  });

  it("for JSON gets it without the worker's code fence, which any other request keeps", async () => {
    const fenced = '```json\n{"n":1}\n```';
    const { client } = await served(() => fenced);
    const body = { model: "conductor-mini", input: "Count." };
    const json = await client.responses.create({ ...body, text: { format: { type: "json_object" } } });
    expect(json).toMatchObject({ output_text: '{"n":1}', conductor: { warnings: [] } });
    expect((await client.responses.create(body)).output_text).toBe(fenced);
  });

  it("follows previous_response_id, without the earlier instructions", async () => {
    const { client, provider } = await served(() => `Reply ${provider.requests.length}.`);
    const model = "conductor-mini";
    let { id } = await client.responses.create({ model, input: "One?", instructions: "Be terse." });
    for (const input of ["Two?", "Three?"])
      ({ id } = await client.responses.create({ model, input, previous_response_id: id }));
    const { prompt } = provider.requests.at(-1)!;
    expect(prompt).toMatch(/One\?[^]*Reply 1[^]*Two\?[^]*Reply 2[^]*<task>\nThree\?/);
    expect(prompt).not.toContain("Be terse.");
  });

  it("is told what was ignored, and cannot raise the budget", async () => {
    const { post } = await served(twoSteps(), { limits: { usd: 2 } });
    const conductor = { usd: 100, plan: lists(["cheap", "Say it."]) };
    const body = {
      model: "conductor",
      messages: user("Why?"),
      temperature: 0,
      max_tokens: 9,
      seed: null,
      user: "me",
      n: 1,
      conductor,
    };
    const reply: any = await (await post(CHAT, body)).json();
    expect(reply.choices[0].message.content).toBe(ANSWER);
    expect(reply.conductor.usage.calls).toBe(1);
    expect(reply.conductor.warnings).toEqual([
      expect.stringContaining("stays at the config's 2"),
      "These parameters were ignored: temperature, max_tokens.",
    ]);
  });

  it("is refused before any call, with the field at fault", async () => {
    const { post, provider, url } = await served(twoSteps());
    const image = (at: string) => [
      { role: "user", content: [{ type: "image_url", image_url: { url: at } }] },
    ];
    const faults: [string, object, string | null][] = [
      [CHAT, { messages: [] }, "messages"],
      [CHAT, { messages: user(" ") }, null],
      [CHAT, { messages: [{ role: "assistant", content: "Hello." }] }, null],
      [CHAT, { messages: [{ role: "robot", content: "Hello." }] }, "messages[0].role"],
      [
        CHAT,
        { messages: image(`${provider.url}/v1/chat/completions`) },
        "messages[0].content[0].image_url.url",
      ],
      [CHAT, { messages: image("data:image/png;base64,<svg>") }, "messages[0].content[0].image_url.url"],
      [CHAT, { n: 2 }, "n"],
      [CHAT, { logprobs: true }, "logprobs"],
      [CHAT, { stream: "yes" }, "stream"],
      [CHAT, { functions: [WEATHER] }, "functions"],
      [CHAT, { tool_choice: "required" }, "tool_choice"],
      [CHAT, { conductor: { files: ["notes.txt"] } }, "conductor.files"],
      [CHAT, { conductor: { check: "echo hello" } }, null],
      [CHAT, { stream: true, conductor: { usd: 0 } }, null],
      [CHAT, { conductor: { project: "." } }, "conductor.project"],
      [CHAT, { conductor: { diff: "HEAD" } }, "conductor.diff"],
      [CHAT, { conductor: { protect: ["none"] } }, "conductor.protect"],
      [
        CHAT,
        { messages: image(`data:image/png;base64,${btoa("<svg/>")}`) },
        "messages[0].content[0].image_url.url",
      ],
      [RESPONSES, { tools: [{ type: "function" }] }, "tools[0].name"],
      [RESPONSES, { tools: [{ type: "web_search" }], tool_choice: "required" }, "tool_choice"],
      [RESPONSES, { background: true }, "background"],
      [
        RESPONSES,
        { input: [{ role: "user", content: [{ type: "input_file" }] }] },
        "input[0].content[0].type",
      ],
      [RESPONSES, { input: [{ type: "item_reference", id: "msg_1" }] }, "input[0].id"],
      [RESPONSES, { previous_response_id: "resp_0123456789ab_0" }, "previous_response_id"],
    ];
    for (const [path, fault, param] of faults) {
      const response = await post(path, {
        model: "conductor",
        messages: user("Why?"),
        input: "Why?",
        ...fault,
      });
      const { error }: any = await response.json();
      expect([response.status, error.param, error.type], JSON.stringify(fault)).toEqual([
        400,
        param,
        "invalid_request_error",
      ]);
    }
    const latin1 = Buffer.from(JSON.stringify({ model: "conductor", messages: user("Café?") }), "latin1");
    for (const body of ["{", "null", "[]", latin1])
      expect((await fetch(url + CHAT, { method: "POST", body })).status).toBe(400);
    expect(provider.requests).toEqual([]);
  });
});
