import { describe, expect, test } from "vitest";
import { bedrock } from "../../../src/providers/clouds/bedrock.ts";
import { openai } from "../../../src/providers/openai/index.ts";
import { knownTraits } from "../../../src/providers/price-table.ts";
import { event } from "../../support/provider-server/dialects.ts";
import type { MockReply, Respond } from "../../support/provider-server.ts";
import { ask, events, failureOf, KEY, type Kind, modelOf, refusal, serve, setUp } from "./harness.ts";

const tools = [{ name: "read", parameters: { type: "object" } }];
const whole = (body: object): MockReply => ({ raw: { status: 200, body } });
const usage = { input_tokens: 9, output_tokens: 2 };

describe("OpenAI's API", () => {
  async function worker(respond: Respond, settings: object = {}) {
    const { url, requests } = await serve(respond);
    const all = { provider: "openai", model: "gpt-6.2-sol", baseURL: url, ...settings };
    const model = await modelOf(openai, all, { OPENAI_API_KEY: KEY });
    return { model, requests, apis: () => requests.map(({ api }) => api) };
  }

  test.each([
    ["gpt-6.2-sol", undefined, "responses"],
    ["gpt-5.6-luna", undefined, "responses"],
    ["gpt-5.1-codex", undefined, "responses"],
    ["gpt-5.5", undefined, "chat"],
    ["gpt-6.2-sol", "chat", "chat"],
    ["gpt-4.1", "responses", "responses"],
  ])("%s with api %s starts with %s", async (name, api, first) => {
    const { model, apis } = await worker(() => "Hi", { model: name, api });
    await ask(model, { output: { tools } });
    expect(apis()).toEqual([first]);
  });

  test.each([
    refusal("Not Found", 404),
    refusal("Method Not Allowed", 405),
    refusal("Not implemented", 501),
    refusal("Azure OpenAI Responses API is enabled only for api-version 2025-03-01-preview and later"),
    refusal("You have insufficient permissions. Missing scopes: api.responses.write.", 401),
  ])("a server without Responses gets Chat Completions: $raw.body.error.message", async (reply) => {
    const { model, apis } = await worker(({ api }) => (api === "chat" ? "Hi" : reply));
    expect(await failureOf(model)).toMatchObject({ fault: "adapted", details: { free: true } });
    await ask(model);
    expect([apis(), model.lastSent?.api]).toEqual([["responses", "chat"], "Chat Completions"]);
  });

  test("a missing model, or an API that the config names, changes nothing", async () => {
    const retired = await worker(() => ({ fault: "retired_model" }));
    const named = await worker(() => refusal("Not Found", 404), { api: "responses" });
    for (const { model } of [retired, named]) expect((await failureOf(model)).fault).toBe("no_model");
  });

  test("two APIs that each point to the other do not take turns", async () => {
    const { model } = await worker(({ api }) =>
      api === "chat" ? refusal("Use /v1/responses instead.") : refusal("Not Found", 404),
    );
    expect([(await failureOf(model)).fault, (await failureOf(model)).fault]).toEqual(["adapted", "rejected"]);
  });

  test("an effort that Chat Completions refused is tried again in Responses", async () => {
    const { model, requests } = await worker(
      ({ api, body }) => {
        if (api === "responses") return "Hi";
        return refusal(
          body.tools ? "Use /v1/responses for tools." : "reasoning_effort does not support 'max'.",
        );
      },
      { api: "chat" },
    );
    await failureOf(model, { effort: "max" });
    await failureOf(model, { effort: "max", output: { tools } });
    await ask(model, { effort: "max" });
    expect(requests.at(-1)?.body.reasoning).toEqual({ effort: "max" });
  });
});

const stop_details = { type: "refusal", category: "cyber", explanation: "It could enable malware." };
const harm = [
  { category: "HARM_CATEGORY_HARASSMENT", blocked: true },
  { category: "HARM_CATEGORY_HATE_SPEECH" },
];
const filters = { hate: { filtered: false }, violence: { filtered: true } };

test.each<[Kind, MockReply, string]>([
  [
    "anthropic",
    whole({ content: [], stop_reason: "refusal", stop_details }),
    "cyber: It could enable malware.",
  ],
  [
    "anthropic",
    {
      raw: { status: 200, body: event("message_delta", { delta: { stop_reason: "refusal", stop_details } }) },
    },
    "cyber: It could enable malware.",
  ],
  ["chat", { fault: "refusal" }, "I can't help with that."],
  ["responses", { fault: "refusal" }, "I can't help with that."],
  [
    "responses",
    whole({ status: "incomplete", incomplete_details: { reason: "content_filter" } }),
    "content_filter",
  ],
  [
    "chat",
    events({ choices: [{ finish_reason: "content_filter", content_filter_results: filters }] }),
    "content_filter, violence",
  ],
  [
    "compatible",
    events({ choices: [{ finish_reason: "content_filter", native_finish_reason: "RECITATION" }] }),
    "content_filter, RECITATION",
  ],
  [
    "google",
    events({ candidates: [{ finishReason: "SAFETY", safetyRatings: harm }] }),
    "SAFETY, HARM_CATEGORY_HARASSMENT",
  ],
  [
    "google",
    events({ promptFeedback: { blockReason: "BLOCKLIST", blockReasonMessage: "A listed term." } }),
    "BLOCKLIST: A listed term.",
  ],
])("a refusal on %s says why (%#)", async (kind, reply, why) => {
  expect(await ask((await setUp(kind, reply)).model)).toMatchObject({ finish: "refusal", refusal: why });
});

test("a prompt that Azure's filter stops names the category", async () => {
  const reply = refusal("The prompt was filtered.", 400, { innererror: { content_filter_result: filters } });
  expect((await failureOf((await setUp("chat", reply)).model)).message).toContain("Filtered for violence.");
});

test("a reply that misses its schema is asked for once in words, and other schemas are still enforced", async () => {
  const missed = whole({ content: [], stop_reason: "schema_enforcement_failed", usage });
  const { model, requests } = await setUp("anthropic", missed);
  const asking = (name: string) => ({
    output: { json: { schema: { type: "object", properties: { [name]: { type: "string" } } } } },
  });
  expect(await failureOf(model, asking("a"))).toMatchObject({
    fault: "adapted",
    details: { usage: { outputTokens: 2 } },
  });
  expect((await failureOf(model, asking("a"))).fault).toBe("rejected");
  await failureOf(model, asking("b"));
  expect(requests.map(({ body }) => Boolean(body.output_config?.format))).toEqual([true, false, true]);
  expect(requests[1]?.prompt).toContain("fits this schema");
});

test.each([
  ["gemini-4-neon", { reasoningEffort: "minimal" }, { thinkingLevel: "LOW" }],
  ["gemini-4-carbon", { thinkingBudget: 0 }, { thinkingLevel: "LOW" }],
  ["gemini-3.8-flash", { reasoningEffort: "minimal" }, { thinkingLevel: "MINIMAL" }],
  ["gemini-2.5-flash", { thinkingBudget: 0 }, { thinkingBudget: 0 }],
])("%s with %j is sent %j", async (name, settings, sent) => {
  const { model, requests } = await setUp("google", "Hi", { model: name, ...settings });
  await ask(model);
  expect(requests[0]?.body.generationConfig.thinkingConfig).toEqual(sent);
});

test.each([
  ["us.anthropic.claude-opus-4-6-v1", undefined, true],
  ["anthropic.claude-sonnet-4-20250514-v1:0", undefined, true],
  ["global.anthropic.claude-haiku-4-5-20251001-v1:0", undefined, true],
  ["anthropic.claude-3-5-haiku-20241022-v1:0", undefined, true],
  ["global.anthropic.claude-opus-4-7", undefined, false],
  ["global.anthropic.claude-opus-5-5", undefined, false],
  ["my-profile", { "Anthropic-Version": "bedrock-2023-05-31" }, true],
])("Bedrock's %s with headers %j gets the older version: %s", async (model, headers, isOlder) => {
  const { url, requests } = await serve("Hi");
  const settings = { provider: "bedrock", region: "us-east-1", baseURL: url, model, headers };
  await ask(await modelOf(bedrock, settings, { AWS_BEARER_TOKEN_BEDROCK: KEY }));
  expect(requests[0]?.body.anthropic_version).toMatch(isOlder ? /^bedrock-2023-05-31$/ : /^20/);
});

test("Claude is not sent its own blank text back", async () => {
  const calls = [{ id: "call_1", name: "read", arguments: "{}" }];
  const { model, requests } = await setUp("anthropic", { text: "\n\n", toolCalls: calls });
  const { text, providerState } = await ask(model, { output: { tools } });
  const toolTurns = [{ text, calls, providerState, results: [{ id: "call_1", text: "ok" }] }];
  await ask(model, { output: { tools }, toolTurns });
  expect(requests[1]?.body.messages[1].content).toMatchObject([{ type: "tool_use" }]);
});

test.each(["gpt-6.2-sol", "gpt-6-luna"])("the window of %s is what it takes as input", async (model) => {
  expect((await knownTraits(model, { vendor: "openai" })).contextTokens).toBe(922_000);
});

test("a model that needs data sharing gives way to the fallback", async () => {
  const denied = refusal(
    "Access to this model requires data sharing to be enabled for publisher 'anthropic'.",
    403,
  );
  const { model } = await setUp("anthropic", (sent) => (sent.model === "m-1" ? denied : "Hi"), {
    fallbackModel: "m-0",
  });
  expect((await failureOf(model)).fault).toBe("adapted");
  expect([(await ask(model)).text, model.lastSent?.model]).toEqual(["Hi", "m-0"]);
});
