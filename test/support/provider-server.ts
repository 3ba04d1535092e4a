// A loopback stand-in for the hosted APIs. Benchmarks use it too, so it imports nothing from vitest.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { ToolCall } from "../../src/domain/task.ts";
import type { Completion } from "../../src/model/model.ts";
import type { Price, TokenUsage } from "../../src/model/pricing.ts";
import { billOf, countOf, type InputUsage, marksIn, PromptCache } from "./provider-server/billing.ts";
import { amazonFrame, type Api, DIALECTS, type Answer } from "./provider-server/dialects.ts";
import { errorReply, HTTP_FAULTS, type HttpFault, streamError } from "./provider-server/errors.ts";

export type { Api };

export const FAULTS = [
  ...HTTP_FAULTS,
  // These four send the first piece of the text, and then go wrong.
  "reset",
  "stall",
  "early_end",
  "error_in_stream",
  // An overload inside a 200 stream: as its first event, and after its opening event but before any text.
  "overloaded_at_start",
  "overloaded_after_start",
  "error_in_200",
  "html",
  "no_usage",
  "reasoning_ate_cap",
  "cut_off",
  "refusal",
] as const;

export type MockFault = (typeof FAULTS)[number];

export interface MockRequest {
  api: Api;
  path: string;
  model: string;
  system: string;
  /** The text of the user's messages. */
  prompt: string;
  maxOutputTokens: number | undefined;
  headers: IncomingHttpHeaders;
  body: any;
  /** Aborted when the client hangs up before the reply has ended. */
  signal: AbortSignal;
  hungUp: boolean;
  /** What a provider would charge for. Absent until a reply begins, and for an error status. */
  billed?: TokenUsage;
}

export interface MockReply {
  text?: string;
  /** Sent as thinking, with a signature where the API has them. */
  reasoning?: string;
  /** By default a token is four characters. */
  usage?: Partial<TokenUsage>;
  toolCalls?: ToolCall[];
  finish?: Completion["finish"];
  /** Before the first header. */
  delayMs?: number;
  /** Between streamed events. */
  chunkDelayMs?: number;
  /** Answers and bills past the output cap, as a faulty server does. */
  ignoreCap?: boolean;
  /** Answers a stream request with one JSON document. */
  plain?: boolean;
  fault?: MockFault;
  /** For `rate_limit`; 0 by default. */
  retryAfterSeconds?: number;
  /** For `rejected_parameter`; "temperature" by default. */
  parameter?: string;
  /** Sent as it is, in place of everything above but the delay. An object is sent as JSON. */
  raw?: { status: number; headers?: Record<string, string>; body?: string | object };
}

export type Respond = (request: MockRequest) => string | MockReply | Promise<string | MockReply>;

export interface ServerOptions {
  /** Counts all of a request as input, tool turns too, and reads and writes a cache by the API's published rules. */
  billing?: boolean;
  /** With `billing`, a request for which this is true finds nothing in the cache. */
  missCache?: (request: MockRequest) => boolean;
  /** The endpoints that count tokens. Up by default only with `billing`, since otherwise a reply chooses its own usage. */
  counting?: "up" | "down" | "stalled";
}

export interface ProviderServer {
  /** The origin. As a `baseURL` it serves every provider, with or without `/v1`. */
  url: string;
  /** Requests for a reply. */
  requests: MockRequest[];
  /** Requests for a token count. */
  counts: { path: string; body: any }[];
  /** May be changed at any time. */
  options: ServerOptions;
  /** The dollars billed so far, at `price` or else at each model's list price. */
  bill(price?: Price): number;
  close(): Promise<void>;
}

const COUNT_ROUTE = /\/(?:count_tokens|input_tokens|count-tokens)\b|:countTokens/;

export async function startProviderServer(
  respond: Respond,
  options: ServerOptions = {},
): Promise<ProviderServer> {
  const requests: MockRequest[] = [];
  const counts: ProviderServer["counts"] = [];
  const cache = new PromptCache();
  const server = createServer(async (incoming, response) => {
    const path = incoming.url ?? "";
    if (COUNT_ROUTE.test(path)) {
      const body = await json(incoming).catch(() => ({}));
      counts.push({ path, body });
      return sendCount(response, body, options);
    }
    const api = (Object.keys(DIALECTS) as Api[]).find((name) => DIALECTS[name].route.test(path));
    if (!api) return sendRaw(response, { status: 404, body: "404 page not found" });
    try {
      const body = await json(incoming);
      const hangUp = new AbortController();
      const { signal } = hangUp;
      const fields = DIALECTS[api].read(body, path);
      const request = { api, path, ...fields, headers: incoming.headers, body, signal, hungUp: false };
      response.on("close", () => {
        if (response.writableEnded || response.errored) return;
        request.hungUp = true;
        hangUp.abort();
      });
      requests.push(request);
      if (api === "anthropic" && options.billing && marksIn(body) > 4) {
        const error = { type: "invalid_request_error", message: "A maximum of 4 blocks may be marked." };
        return sendRaw(response, { status: 400, body: { type: "error", error } });
      }
      const miss = options.missCache?.(request) ?? false;
      const cached = options.billing ? cache.look(api, fields.model, body, miss) : undefined;
      const reply = await respond(request);
      await send(response, request, typeof reply === "string" ? { text: reply } : reply, cached);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else
        sendRaw(response, { status: 500, body: { error: { message: `respond threw: ${String(error)}` } } });
    }
  });
  server.keepAliveTimeout = 60_000;
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    counts,
    options,
    bill: (price) => billOf(requests, price),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

function sendCount(
  response: ServerResponse,
  body: any,
  { billing, counting = billing ? "up" : "down" }: ServerOptions,
) {
  if (counting === "stalled") return;
  if (counting === "down")
    return sendRaw(response, { status: 503, body: { error: { message: "Unavailable" } } });
  const bedrocks = body.input?.invokeModel?.body;
  const count = countOf(bedrocks ? JSON.parse(Buffer.from(bedrocks, "base64").toString()) : body);
  sendRaw(response, { status: 200, body: { input_tokens: count, inputTokens: count, totalTokens: count } });
}

async function send(
  response: ServerResponse,
  request: MockRequest,
  reply: MockReply,
  cached?: ReturnType<PromptCache["look"]>,
) {
  const { fault } = reply;
  if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal: request.signal });
  if (reply.raw) return sendRaw(response, reply.raw);
  if (HTTP_FAULTS.includes(fault as HttpFault))
    return sendRaw(response, errorReply(fault as HttpFault, request, reply));
  if (fault === "error_in_200")
    return sendRaw(response, { ...errorReply("server_error", request, reply), status: 200 });
  if (fault === "html") {
    const body = "<!DOCTYPE html>\n<html><title>Sign in</title><body>Sign in to this network.</body></html>";
    return sendRaw(response, { status: 200, headers: { "content-type": "text/html" }, body });
  }

  const answer = answerOf(request, reply, cached?.usage);
  if (fault !== "overloaded_at_start") {
    request.billed = answer.usage;
    cached?.keep();
  }
  if (fault === "no_usage") answer.usage = undefined;
  const dialect = DIALECTS[request.api];
  const streamed = !reply.plain && (request.body.stream || /[:-]stream/.test(request.path));
  let parts = streamed ? dialect.stream(answer, request.body) : [JSON.stringify(dialect.whole(answer))];
  if (fault === "reset" || fault === "stall" || fault === "early_end" || fault === "error_in_stream") {
    const firstText = parts.findIndex((part) => dialect.textEvent.test(part));
    parts = streamed ? parts.slice(0, Math.max(firstText, 0) + 1) : [parts.join("").slice(0, 20)];
    if (fault === "error_in_stream") parts.push(streamError(request.api));
  }
  if (fault === "overloaded_at_start") parts = [streamError(request.api)];
  if (fault === "overloaded_after_start") parts = [...parts.slice(0, 1), streamError(request.api)];
  if (request.billed && (fault === "error_in_stream" || fault === "overloaded_after_start"))
    request.billed = {
      ...request.billed,
      outputTokens: Math.min(request.billed.outputTokens, 1),
      reasoningTokens: 0,
    };
  if (request.path.endsWith("/invoke-with-response-stream")) {
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    return void response.end(Buffer.concat(parts.map(amazonFrame)));
  }

  response.writeHead(200, { "content-type": streamed ? "text/event-stream" : "application/json" });
  for (const part of reply.chunkDelayMs ? parts : [parts.join("")]) {
    await new Promise((resolve) => response.write(part, resolve));
    if (reply.chunkDelayMs) await sleep(reply.chunkDelayMs, undefined, { signal: request.signal });
  }
  if (fault === "reset") response.destroy(new Error("reset on purpose"));
  else if (fault !== "stall") response.end();
}

function answerOf(request: MockRequest, reply: MockReply, input: InputUsage | undefined): Answer {
  const { fault, reasoning = "", toolCalls = [] } = reply;
  const cap = reply.ignoreCap ? undefined : request.maxOutputTokens;
  let text = reply.text ?? (toolCalls.length > 0 ? "" : "A reply from the mock.");
  let finish = reply.finish ?? (toolCalls.length > 0 ? "tools" : "stop");
  let reasoningTokens = reply.usage?.reasoningTokens ?? tokensIn(reasoning);
  if (fault === "refusal") [text, finish] = ["", "refusal"];
  if (fault === "cut_off") [text, finish] = [text.slice(0, Math.ceil(text.length / 2)), "length"];
  if (fault === "reasoning_ate_cap") [text, finish, reasoningTokens] = ["", "length", cap ?? 1000];

  const written = tokensIn(text + toolCalls.map((call) => call.arguments).join(""));
  let outputTokens = reply.usage?.outputTokens ?? reasoningTokens + written;
  if (cap !== undefined && outputTokens > cap) {
    reasoningTokens = Math.min(reasoningTokens, cap);
    [text, finish, outputTokens] = [text.slice(0, (cap - reasoningTokens) * 4), "length", cap];
  }
  const inputTokens = reply.usage?.inputTokens ?? tokensIn(request.system + request.prompt);
  const usage = { ...reply.usage, inputTokens, ...input, outputTokens, reasoningTokens };
  return { model: request.model, text, reasoning, toolCalls, finish, usage };
}

function tokensIn(text: string) {
  return Math.ceil(text.length / 4);
}

function sendRaw(response: ServerResponse, { status, headers, body = "" }: NonNullable<MockReply["raw"]>) {
  const isText = typeof body === "string";
  response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers });
  response.end(isText ? body : JSON.stringify(body));
}
