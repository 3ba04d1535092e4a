import { request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";
import OpenAI from "openai";
import { onTestFinished } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import { loadConfig } from "../../src/config/load.ts";
import { type ServeOptions, serve } from "../../src/http/serve.ts";
import { cliHome } from "../support/cli.ts";
import { isPlanning, isReview, planText, subtaskOf } from "../support/plans.ts";
import type { MockReply, MockRequest, Respond } from "../support/provider-server.ts";

export const ANSWER = "The answer is forty-two, as it always was.";
export const WEATHER = {
  name: "weather",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

/** Plans two steps, accepts every answer, and leaves the last step's reply to `last`. */
export function twoSteps(last: Respond = () => ANSWER): Respond {
  return (request) => {
    if (isReview(request)) return planText();
    if (isPlanning(request)) return planText([1, "Draft."], [0, "Finish.", [0]]);
    return subtaskOf(request) === "Draft." ? "A draft." : last(request);
  };
}

export function toolResultsIn({ body }: MockRequest): { tool_call_id: string; content: string }[] {
  return body.messages.filter(({ role }: { role: string }) => role === "tool");
}

/** Asks for the weather in two cities when it has the tool, and then answers with the results. */
export function forecaster(request: MockRequest): string | MockReply {
  const results = toolResultsIn(request);
  if (results.length > 0) return `Forecast: ${results.map(({ content }) => content).join(" and ")}.`;
  if (!request.body.tools) return ANSWER;
  const call = (city: string) => ({
    id: `for-${city}`,
    name: "weather",
    arguments: JSON.stringify({ city }),
  });
  return { text: "Let me look.", toolCalls: [call("Oslo"), call("Lima")] };
}

/** The server in this process, before two workers on a loopback provider. */
export async function served(respond: Respond, config: object = {}, options: Partial<ServeOptions> = {}) {
  const { server: provider, env } = await cliHome(respond, config);
  const open = async () => {
    const engine = await Engine.open(await loadConfig(undefined, env), { env, backoffMs: 1 });
    const server = await serve(engine, { host: "127.0.0.1", port: 0, maxRuns: 8, ...options });
    const close = () => server.drain(0).then(() => engine.close());
    onTestFinished(close);
    const { url } = server;
    const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: options.token ?? "none" });
    const post = (path: string, body: unknown, init?: RequestInit) =>
      fetch(url + path, { method: "POST", body: JSON.stringify(body), ...init });
    return { engine, server, url, client, post, close };
  };
  return { provider, restart: open, ...(await open()) };
}

/** Unlike `fetch`, this sends any header as it is given. */
export function raw(url: string, headers: Record<string, string> = {}, body?: string | Buffer) {
  return new Promise<{ status?: number; type?: string; body: string }>((resolve, reject) => {
    const method = body === undefined ? "GET" : "POST";
    httpRequest(url, { method, headers, agent: false }, async (response) =>
      resolve({
        status: response.statusCode,
        type: response.headers["content-type"],
        body: await text(response),
      }),
    )
      .on("error", reject)
      // A server that refuses a body may hang up while it is still being written.
      .on("socket", (socket) => socket.on("error", reject))
      .end(body);
  });
}

export const user = (content: string) => [{ role: "user" as const, content }];

/** A reply that is held until the test lets it go. */
export function held<T>() {
  let release!: (value: T) => void;
  const reply = new Promise<T>((resolve) => (release = resolve));
  return { reply, release };
}

export async function collect<T>(stream: AsyncIterable<T>) {
  const items: T[] = [];
  for await (const item of stream) items.push(item);
  return items;
}
