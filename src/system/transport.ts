import type { Dispatcher } from "undici";
import { untilAborted } from "./abort.ts";
import type { Environment } from "./environment.ts";

const MAX_REDIRECTS = 10;
const CANCEL_GRACE_MS = 250;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const WITHOUT_BODY = new Set([204, 205, 304]);
/** Any other header may hold a key, so it stays with the origin that it was meant for. */
const PUBLIC_HEADERS = new Set(["accept", "if-range", "range", "user-agent"]);

export interface HttpInit extends RequestInit {
  /** Called as each piece of the reply's body arrives. If it throws, so does reading the body. */
  onData?: (bytes: number) => void;
  /** Has the proxy variables that the process lacks, such as those that `install` saved. */
  env?: Environment;
}

interface Outgoing {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body: string | Uint8Array | undefined;
}

/**
 * `fetch` for models and downloads. Unlike Node's own it honours the proxy variables, and has no header or
 * body timeout: the caller's signal is the only limit. It dispatches directly, which costs less CPU than
 * the fetch algorithm, and asks for no compression. A redirect that would lose the request's body, or take it to
 * another origin, is returned as it is.
 */
export async function httpFetch(input: string | URL | Request, init: HttpInit = {}): Promise<Response> {
  const { signal, redirect = "follow" } = input instanceof Request ? new Request(input.clone(), init) : init;
  let request = await outgoing(input, init);
  for (let hops = 0; ; hops++) {
    const reply = await send(request, signal, init.env);
    const next = redirect === "manual" ? undefined : redirected(request, reply);
    if (!next) return toResponse(request, reply, init);
    await reply.body.dump();
    if (redirect === "error" || hops === MAX_REDIRECTS)
      throw new TypeError("fetch failed", { cause: new Error("too many redirects") });
    request = next;
  }
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(?:(?:.+\.)?localhost\.?|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f\w\w:\w+\])$/.test(
    hostname,
  );
}

async function outgoing(input: string | URL | Request, init: RequestInit): Promise<Outgoing> {
  const body = init.body ?? undefined;
  if (input instanceof Request || (body !== undefined && typeof body !== "string")) {
    const request = new Request(input, init);
    return {
      url: new URL(request.url),
      method: request.method,
      headers: Object.fromEntries(request.headers),
      body: request.body ? new Uint8Array(await request.arrayBuffer()) : undefined,
    };
  }
  return {
    url: new URL(input),
    method: init.method?.toUpperCase() ?? "GET",
    headers: Object.fromEntries(init.headers instanceof Headers ? init.headers : new Headers(init.headers)),
    body,
  };
}

async function send(
  { url, ...request }: Outgoing,
  signal: AbortSignal | null | undefined,
  env: Environment = {},
): Promise<Dispatcher.ResponseData> {
  try {
    const dispatcher = await dispatcherFor(url, env);
    signal?.throwIfAborted();
    const path = url.pathname + url.search;
    const options = { ...request, origin: url.origin, path, signal, headersTimeout: 0, bodyTimeout: 0 };
    // undici drops a request that is aborted while it connects, but says so only once the attempt has ended.
    return await untilAborted(dispatcher.request(options), signal);
  } catch (cause) {
    signal?.throwIfAborted();
    throw new TypeError("fetch failed", { cause });
  }
}

const dispatchers = new Map<string, Promise<Dispatcher>>();

function dispatcherFor(url: URL, env: Environment): Promise<Dispatcher> {
  const proxy = isLoopback(url) ? "" : proxyFor(url, env);
  const noProxy = proxy && proxyVariable("no_proxy", env);
  let dispatcher = dispatchers.get(`${proxy} ${noProxy}`);
  if (!dispatcher) {
    // Plain HTTP is forwarded, since many proxies tunnel only to port 443.
    dispatcher = import("undici").then(
      ({ EnvHttpProxyAgent }) =>
        new EnvHttpProxyAgent({ httpProxy: proxy, httpsProxy: proxy, noProxy, proxyTunnel: false }),
    );
    dispatchers.set(`${proxy} ${noProxy}`, dispatcher);
  }
  return dispatcher;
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

function redirected(request: Outgoing, reply: Dispatcher.ResponseData): Outgoing | undefined {
  const { location } = reply.headers;
  if (!REDIRECTS.has(reply.statusCode) || typeof location !== "string") return undefined;
  if (!URL.canParse(location, request.url.href)) return undefined;
  const url = new URL(location, request.url);
  const readsOnly = request.method === "GET" || request.method === "HEAD";
  if (url.origin === request.url.origin)
    return readsOnly || reply.statusCode >= 307 ? { ...request, url } : undefined;
  if (!readsOnly) return undefined;
  const headers = Object.entries(request.headers).filter(([name]) => PUBLIC_HEADERS.has(name));
  return { ...request, url, headers: Object.fromEntries(headers) };
}

async function toResponse(
  request: Outgoing,
  reply: Dispatcher.ResponseData,
  init: HttpInit,
): Promise<Response> {
  const empty = request.method === "HEAD" || WITHOUT_BODY.has(reply.statusCode);
  if (empty) await reply.body.dump();
  const response = new Response(empty ? null : webStream(reply.body, init), { status: reply.statusCode });
  for (const [name, values] of Object.entries(reply.headers))
    for (const value of [values ?? []].flat()) response.headers.append(name, value);
  return Object.defineProperty(response, "url", { value: request.url.href });
}

/** `Readable.toWeb` throws outside any promise on Node 20 when a reader cancels in mid-stream. */
function webStream(body: Dispatcher.ResponseData["body"], { onData }: HttpInit): ReadableStream<Uint8Array> {
  const chunks: AsyncIterator<Uint8Array> = body[Symbol.asyncIterator]();
  // The iterator reports errors, but listens only from the first read.
  body.on("error", () => {});
  return new ReadableStream({
    async pull(controller): Promise<void> {
      const chunk = await chunks.next();
      if (chunk.done) return controller.close();
      onData?.(chunk.value.length);
      controller.enqueue(chunk.value);
    },
    // OpenAI's SDK cancels at the last event. If the reply ends a moment later, its connection is kept.
    cancel: () => void setTimeout(() => body.destroy(), CANCEL_GRACE_MS).unref(),
  });
}
