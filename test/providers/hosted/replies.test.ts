import { getEventListeners } from "node:events";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { usageOf } from "../../../src/providers/hosted/usage.ts";
import { ALL, ask, events, failureOf, PROMPT, setUp } from "./harness.ts";

describe.each(ALL)("%s", (kind) => {
  test("streams one reply from one request, and sends only what was asked for", async () => {
    const text = "African or European? 🐦 Ça dépend.";
    const { model, requests } = await setUp(kind, { text, reasoning: "Private thoughts.", chunkDelayMs: 1 });
    const deltas: string[] = [];
    const reply = await ask(model, { system: "Be brief.", onText: (delta) => deltas.push(delta) });

    expect(reply).toMatchObject({ text, finish: "stop" });
    expect(deltas.filter(Boolean)).toHaveLength(3);
    expect(deltas.join("")).toBe(text);
    expect(deltas[0]).toBe("");
    expect(requests).toMatchObject([
      { model: "m-1", system: "Be brief.", prompt: PROMPT, maxOutputTokens: 32_000 },
    ]);
    expect(JSON.stringify(requests[0]?.body)).not.toMatch(/temperature|effort|thinking|tools|format/i);
  });

  test("counts reasoning as output and cached tokens as input", async () => {
    const usage = { inputTokens: 1000, outputTokens: 300, cachedInputTokens: 600, reasoningTokens: 250 };
    const written = kind === "google" ? usage : { ...usage, cacheWriteTokens: 100 };
    const { model } = await setUp(kind, { usage: written });
    expect((await ask(model)).usage).toEqual(written);
  });

  test("takes one JSON document in place of a stream", async () => {
    const { model } = await setUp(kind, { text: "Whole.", plain: true });
    let streamed = "";
    const reply = await ask(model, { onText: (delta) => (streamed += delta) });
    expect(reply).toEqual({ text: "Whole.", finish: "stop", usage: { inputTokens: 11, outputTokens: 2 } });
    expect(streamed).toBe("Whole.");
  });

  test("sends images", async () => {
    const { model, requests } = await setUp(kind, "A bird.");
    await ask(model, { images: [{ path: "a.png", mediaType: "image/png", base64: "AAAA" }] });
    const url = "data:image/png;base64,AAAA";
    const { messages, input, contents } = requests[0]!.body;
    expect(messages?.[0].content ?? input?.[0].content ?? contents[0].parts).toContainEqual(
      {
        chat: { type: "image_url", image_url: { url } },
        compatible: { type: "image_url", image_url: { url } },
        responses: { type: "input_image", image_url: url, detail: "auto" },
        anthropic: { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } },
        google: { inlineData: { mimeType: "image/png", data: "AAAA" } },
      }[kind],
    );
    expect(requests[0]?.prompt).toBe(PROMPT);
  });

  test("hangs up and rejects when aborted before the first header", async () => {
    const stop = new AbortController();
    const { model, requests } = await setUp(kind, () => {
      stop.abort(new Error("stopped"));
      return { delayMs: 60_000 };
    });
    await expect(ask(model, { signal: stop.signal })).rejects.toThrow("stopped");
    await vi.waitFor(() => expect(requests[0]?.hungUp).toBe(true));
  });

  test("hangs up and rejects when aborted in a stalled stream", async () => {
    const stop = new AbortController();
    const { model, requests } = await setUp(kind, { fault: "stall" });
    const onText = (delta: string) => delta && setImmediate(() => stop.abort(new Error("stopped")));
    await expect(ask(model, { signal: stop.signal, onText })).rejects.toThrow("stopped");
    await vi.waitFor(() => expect(requests[0]?.hungUp).toBe(true));
  });

  test("sends nothing once aborted, and leaves no listener on a signal", async () => {
    const { model, requests } = await setUp(kind, "Hello.");
    await expect(ask(model, { signal: AbortSignal.abort(new Error("stopped")) })).rejects.toThrow("stopped");
    expect(requests).toEqual([]);
    const { signal } = new AbortController();
    await ask(model, { signal });
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });
});

describe("compatible servers", () => {
  const ended = { choices: [{ delta: { content: "Hi" }, finish_reason: "stop" }] };

  test.each([
    ["zeros", { prompt_tokens: 0, completion_tokens: 0 }, undefined],
    ["a negative count", { prompt_tokens: 5, completion_tokens: -1 }, undefined],
    ["no output count", { prompt_tokens: 5 }, undefined],
    ["no total", { prompt_tokens: 5, completion_tokens: 2 }, { inputTokens: 5, outputTokens: 2 }],
    [
      "reasoning only in the total",
      { prompt_tokens: 5, completion_tokens: 2, total_tokens: 107 },
      { inputTokens: 5, outputTokens: 102 },
    ],
  ])("usage with %s", async (_, usage, expected) => {
    const { model } = await setUp("compatible", events(ended, { usage }, "[DONE]"));
    expect(await ask(model)).toEqual({ text: "Hi", finish: "stop", usage: expected });
  });

  test("a stream with the wrong content type is still read", async () => {
    const { model } = await setUp("compatible", { raw: { ...events(ended).raw!, headers: {} } });
    expect((await ask(model)).text).toBe("Hi");
  });

  test("a whole reply needs no finish reason, and may come in parts", async () => {
    const content = [{ type: "thinking" }, { type: "text", text: "Hi" }];
    const { model } = await setUp("compatible", {
      raw: { status: 200, body: { choices: [{ message: { content } }] } },
    });
    expect(await ask(model)).toMatchObject({ text: "Hi", finish: "stop" });
  });

  test.each([["not JSON"], ["null"], [{ choices: [{ delta: { content: 5 }, finish_reason: "stop" }] }]])(
    "the chunk %j is an outage",
    async (chunk) => {
      const { model } = await setUp("compatible", events(chunk));
      expect(await failureOf(model)).toMatchObject({
        fault: "outage",
        message: expect.stringMatching(/could not be read/),
      });
    },
  );
});

describe("Gemini", () => {
  const ending = (finishReason: string) =>
    events({
      candidates: [{ content: { parts: [{ text: "Hi" }] }, finishReason, continuationToken: "more" }],
      usageMetadata: { promptTokenCount: 5, toolUsePromptTokenCount: 2, candidatesTokenCount: 1 },
    });

  test("does not continue a reply by itself", async () => {
    const { model, requests } = await setUp("google", ending("CONTINUATION"));
    expect(await ask(model)).toMatchObject({ text: "Hi", finish: "length" });
    expect(requests).toHaveLength(1);
  });

  test("an unknown finish reason is a failure that keeps its usage", async () => {
    const { model } = await setUp("google", ending("MALFORMED_FUNCTION_CALL"));
    const { fault, details } = await failureOf(model);
    expect([fault, details]).toEqual(["outage", { usage: { inputTokens: 7, outputTokens: 1 } }]);
  });

  test("a blocked prompt is a refusal", async () => {
    const blocked = { promptFeedback: { blockReason: "OTHER" }, usageMetadata: { promptTokenCount: 5 } };
    const { model } = await setUp("google", events(blocked));
    expect(await ask(model)).toEqual({
      text: "",
      finish: "refusal",
      refusal: "OTHER",
      usage: { inputTokens: 5, outputTokens: 0 },
    });
  });
});

test("no part of a usage exceeds its whole, whatever a server reports", () => {
  const count = fc.oneof(fc.integer({ min: -5, max: 100 }), fc.constantFrom(null, "7", 1.5, Number.NaN));
  const reports = fc.record({
    inputTokens: count,
    outputTokens: count,
    cachedInputTokens: count,
    cacheWriteTokens: count,
    reasoningTokens: count,
  });
  const property = fc.property(reports, (report) => {
    const usage = usageOf(report);
    fc.pre(usage !== undefined);
    expect(Object.values(usage!).every((value) => Number.isInteger(value) && value >= 0)).toBe(true);
    expect((usage!.cachedInputTokens ?? 0) + (usage!.cacheWriteTokens ?? 0)).toBeLessThanOrEqual(
      usage!.inputTokens,
    );
    expect(usage!.reasoningTokens ?? 0).toBeLessThanOrEqual(usage!.outputTokens);
  });
  fc.assert(property);
});

const document = (body: object) => ({ raw: { status: 200, body } });
const named = (...sent: { type: string; [field: string]: unknown }[]) => ({
  raw: {
    status: 200,
    body: sent.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""),
  },
});
const candidate = (text: string, finishReason?: string) => ({
  candidates: [{ content: { parts: [{ text }] }, finishReason }],
});

test.each([
  [
    "compatible",
    "a stream closed by its usage",
    events(
      { choices: [{ delta: { content: "ab" } }] },
      { usage: { prompt_tokens: 1, completion_tokens: 1 } },
    ),
  ],
  ["anthropic", "a bare message", document({ content: [{ type: "text", text: "ab" }] })],
  [
    "anthropic",
    "a bare stream",
    named(
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "ab" } },
      { type: "message_stop" },
    ),
  ],
  ["google", "a bare document", document(candidate("ab"))],
  ["google", "an array of chunks", document([candidate("a"), candidate("b", "STOP")])],
] as const)("%s: %s is a whole reply, and is not paid for again", async (kind, _, reply) => {
  const { model } = await setUp(kind, reply);
  expect(await ask(model)).toMatchObject({ text: "ab", finish: "stop" });
});

test("requests that share a client each get their own outcome", async () => {
  const { model } = await setUp("compatible", ({ prompt }) =>
    prompt === "bad" ? { fault: "rate_limit" } : { text: prompt, delayMs: 20 },
  );
  const outcomes = await Promise.allSettled(["a", "bad", "b"].map((prompt) => ask(model, { prompt })));
  expect(outcomes).toMatchObject([
    { value: { text: "a" } },
    { reason: { fault: "rate_limit" } },
    { value: { text: "b" } },
  ]);
});
