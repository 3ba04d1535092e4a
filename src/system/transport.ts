import type * as undici from "undici";
import { messageOf, systemCodeOf } from "../errors.ts";
import type { Environment } from "./environment.ts";

const MAX_REDIRECTS = 10;
const CANCEL_GRACE_MS = 250;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** Any other header may hold a key, so it stays with the origin that it was meant for. */
const PUBLIC_HEADERS = new Set(["accept", "if-range", "range", "user-agent"]);

export interface HttpInit extends RequestInit {
  /** Called as each piece of the reply's body arrives. If it throws, so does reading the body. */
  onData?: (bytes: number) => void;
  /** Has the proxy variables that the process lacks, such as those that `install` saved. */
  env?: Environment;
}

/**
 * `fetch` for models and downloads. Unlike Node's own it honours the proxy variables, and has no header or
 * body timeout: the caller's signal is the only limit. It follows redirects itself, since `fetch` would take a key such
 * as `x-api-key` to another origin. One that would lose the request's body, or take it elsewhere, is returned as it is.
 */
export async function httpFetch(input: string | URL | Request, init: HttpInit = {}): Promise<Response> {
  if (input instanceof Request) {
    const { url, method, headers, signal, redirect } = input;
    const body = input.body && (await input.arrayBuffer());
    return httpFetch(url, { method, headers, signal, redirect, body, ...init });
  }
  const readsOnly = /^(?:GET|HEAD)$/i.test(init.method ?? "GET");
  let url = new URL(input);
  let headers = [...new Headers(init.headers)];
  for (let hops = 0; ; hops++) {
    const reply = await send(url, Object.fromEntries(headers), init);
    const location =
      REDIRECTS.has(reply.status) && init.redirect !== "manual" && reply.headers.get("location");
    const next = location && URL.parse(location, url.href);
    if (!next || !(readsOnly || (next.origin === url.origin && reply.status >= 307)))
      return watched(reply, url, init);
    await reply.body?.cancel();
    if (init.redirect === "error" || hops === MAX_REDIRECTS)
      throw new TypeError("fetch failed", { cause: new Error("too many redirects") });
    if (next.origin !== url.origin) headers = headers.filter(([name]) => PUBLIC_HEADERS.has(name));
    url = next;
  }
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(?:(?:.+\.)?localhost\.?|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f\w\w:\w+\])$/.test(
    hostname,
  );
}

const PRIVATE_HOST = new RegExp(
  [
    /(?:10\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01])|169\.254|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d+\.\d+/,
    /\[(?:f[cd]\w\w|fe[89ab]\w):.*\]/,
    /[\w-]+|.*\.(?:local|lan|internal|localdomain|home\.arpa|ts\.net)\.?/,
  ]
    .map(({ source }) => `^(?:${source})$`)
    .join("|"),
);

/** On this machine or its own network, as far as the address itself says. */
export function isPrivateAddress(url: URL): boolean {
  return isLoopback(url) || PRIVATE_HOST.test(url.hostname);
}

async function send(url: URL, headers: Record<string, string>, init: HttpInit): Promise<undici.Response> {
  const { fetch, Response, EnvHttpProxyAgent } = await import("undici");
  try {
    // `fetch` drops a Host header, and refuses ports that browsers block, such as 6000. So the dispatcher adds both.
    const dispatcher = agentFor(url, init.env ?? {}, EnvHttpProxyAgent).compose(
      (dispatch) => (options, handler) => {
        if (headers.host) Object.assign((options.headers ??= {}), { host: headers.host });
        return dispatch({ ...options, origin: url.origin, headersTimeout: 0, bodyTimeout: 0 }, handler);
      },
    );
    return await fetch(`${url.protocol}//${url.hostname}${url.pathname}${url.search}`, {
      method: init.method,
      // A gateway that compresses a stream holds its events back.
      headers: { "accept-encoding": "identity", ...headers },
      body: init.body as undici.BodyInit,
      signal: init.signal,
      redirect: "manual",
      dispatcher,
    });
  } catch (error) {
    init.signal?.throwIfAborted();
    const cause = causeOf(error);
    // `fetch` turns a 407 into its only failure that has neither a message nor a code.
    if (!messageOf(cause) && !systemCodeOf(cause)) return new Response(null, { status: 407 });
    throw new TypeError("fetch failed", { cause });
  }
}

/** What really went wrong. `fetch` wraps it as "fetch failed" or "terminated", and a proxy's refusal as "cancelled" too. */
function causeOf(error: unknown): unknown {
  const isWrapper = error instanceof TypeError || error instanceof DOMException;
  return isWrapper && error.cause ? causeOf(error.cause) : error;
}

const agents = new Map<string, undici.Dispatcher>();

function agentFor(url: URL, env: Environment, Agent: typeof undici.EnvHttpProxyAgent): undici.Dispatcher {
  const proxy = isLoopback(url) ? "" : proxyFor(url, env);
  const noProxy = proxy && proxyVariable("no_proxy", env);
  const key = `${proxy} ${noProxy}`;
  // Plain HTTP is forwarded, since many proxies tunnel only to port 443.
  const agent =
    agents.get(key) ?? new Agent({ httpProxy: proxy, httpsProxy: proxy, noProxy, proxyTunnel: false });
  agents.set(key, agent);
  return agent;
}

function proxyFor({ protocol }: URL, env: Environment): string {
  const secure = protocol === "https:" && proxyVariable("https_proxy", env);
  const proxy = secure || proxyVariable("http_proxy", env) || proxyVariable("all_proxy", env);
  if (!proxy) return "";
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function proxyVariable(name: string, env: Environment): string {
  const upper = name.toUpperCase();
  return process.env[name] || process.env[upper] || env[name] || env[upper] || "";
}

/** The reply as Node's own `Response`, which the SDKs expect, with a body that reports to `onData`. */
function watched({ body, status, headers }: undici.Response, url: URL, { onData }: HttpInit): Response {
  const reader: ReadableStreamDefaultReader<Uint8Array> | undefined = body?.getReader();
  const stream =
    reader &&
    new ReadableStream({
      async pull(controller): Promise<void> {
        const { done, value } = await reader.read().catch((error: unknown) => Promise.reject(causeOf(error)));
        if (done) return controller.close();
        onData?.(value.length);
        controller.enqueue(value);
      },
      // OpenAI's SDK cancels at the last event. If the reply ends a moment later, its connection is kept.
      cancel: () => void setTimeout(() => void reader.cancel().catch(() => {}), CANCEL_GRACE_MS).unref(),
    });
  return Object.defineProperty(new Response(stream, { status, headers: [...headers] }), "url", {
    value: url.href,
  });
}
