import { subscribe, unsubscribe } from "node:diagnostics_channel";
import dns from "node:dns";
import { once } from "node:events";
import { createServer, request, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { httpFetch, isLoopback } from "../../src/system/transport.ts";
import { ALL, ask, createModel, failureOf, KEY, serve, setUp } from "../providers/hosted/harness.ts";

async function listen(handle: RequestListener) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  const { port } = server.address() as AddressInfo;
  return { server, port, url: `http://127.0.0.1:${port}` };
}

const echo: RequestListener = async (incoming, response) => {
  const { method, url, headers } = incoming;
  const location = new URLSearchParams(url?.split("?")[1]).get("to");
  if (location !== null) return void response.writeHead(307, { location: location || url }).end();
  response.end(JSON.stringify({ method, url, headers, body: await text(incoming) }));
};

/** Forwards everything to `upstream`, and refuses tunnels. */
async function startProxy(upstream: string) {
  const seen: string[] = [];
  const proxy = await listen((incoming, response) => {
    const { method, headers, url = "" } = incoming;
    seen.push(url);
    const { pathname, search } = new URL(url);
    const forwarded = request(upstream + pathname + search, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    );
    incoming.pipe(forwarded);
  });
  proxy.server.on("connect", ({ url, headers }, socket) => {
    seen.push(`CONNECT ${url} ${JSON.stringify(headers)}`);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  return { ...proxy, seen };
}

beforeEach(() => {
  for (const name of ["http_proxy", "https_proxy", "all_proxy", "no_proxy"]) {
    vi.stubEnv(name, undefined);
    vi.stubEnv(name.toUpperCase(), undefined);
  }
  // Every name is this machine, so that no test can reach another.
  const real = dns.lookup as (...rest: unknown[]) => void;
  const lookup = (_: string, ...rest: unknown[]) => real("127.0.0.1", ...rest);
  vi.spyOn(dns, "lookup").mockImplementation(lookup as never);
});

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

describe.each(ALL)("%s", (kind) => {
  test("goes through the proxy in the environment", async () => {
    const proxy = await startProxy((await serve("Proxied.")).url);
    vi.stubEnv("HTTP_PROXY", proxy.url);
    const baseURL = `http://models.test:${proxy.port}`;
    expect((await ask(await createModel(kind, { baseURL }))).text).toBe("Proxied.");
    expect(proxy.seen).toEqual([expect.stringContaining(baseURL)]);
  });

  test("asks the proxy for a tunnel to an HTTPS server, without showing it the key", async () => {
    const proxy = await startProxy("");
    vi.stubEnv("https_proxy", `me:secret@127.0.0.1:${proxy.port}`);
    const error = await failureOf(await createModel(kind, { baseURL: `https://models.test:${proxy.port}` }));
    expect(error).toMatchObject({ fault: "outage", details: { free: true } });
    expect(error.message).toContain("the proxy answered 403");
    expect(proxy.seen).toEqual([expect.stringMatching(`^CONNECT models.test:.*Basic ${btoa("me:secret")}`)]);
    expect(proxy.seen[0]).not.toContain(KEY);
  });

  test("sets no header or body timeout", async () => {
    const timeouts: unknown[] = [];
    const record = ({ request: sent }: any) => timeouts.push([sent.headersTimeout, sent.bodyTimeout]);
    subscribe("undici:request:create", record);
    onTestFinished(() => void unsubscribe("undici:request:create", record));
    await ask((await setUp(kind, "Hi")).model);
    expect(timeouts).toEqual([[0, 0]]);
  });

  test("keeps its connection for later requests", async () => {
    let connections = 0;
    const count = () => connections++;
    subscribe("undici:client:connected", count);
    onTestFinished(() => void unsubscribe("undici:client:connected", count));
    const { model } = await setUp(kind, { chunkDelayMs: 1 });
    for (let n = 0; n < 8; n++) await ask(model);
    expect(connections).toBeLessThan(5);
  });
});

test("loopback and the hosts in NO_PROXY are not proxied", async () => {
  const { url, port } = await listen(echo);
  const proxy = await startProxy(url);
  vi.stubEnv("ALL_PROXY", proxy.url);
  vi.stubEnv("NO_PROXY", "other.test, .inside.test");
  for (const host of ["127.0.0.1", "localhost", "a.inside.test", "outside.test"])
    await (await httpFetch(`http://${host}:${port}/`)).text();
  expect(proxy.seen).toEqual([`http://outside.test:${port}/`]);
});

test.each([
  [true, ["localhost", "a.localhost", "127.1", "127.8.9.1", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"]],
  [false, ["localhost.test", "127.0.0.1.test", "notlocalhost", "192.0.2.1"]],
])("isLoopback is %s for %j", (expected, hosts) => {
  expect(hosts.filter((host) => isLoopback(new URL(`http://${host}`)) !== expected)).toEqual([]);
});

describe("redirects", () => {
  const headers = { authorization: "key", "x-goog-api-key": "key", range: "bytes=5-" };

  test("keep the request within its origin", async () => {
    const { url } = await listen(echo);
    const response = await httpFetch(`${url}/?to=/moved`, { method: "POST", headers, body: "é" });
    expect(response.url).toBe(`${url}/moved`);
    expect(await response.json()).toMatchObject({ method: "POST", headers, body: "é" });
  });

  test("take a download to another origin, without its keys", async () => {
    const [first, second] = [await listen(echo), await listen(echo)];
    const seen = await (await httpFetch(`${first.url}/?to=${second.url}`, { headers })).text();
    expect(seen).toContain("bytes=5-");
    expect(seen).not.toContain("key");
  });

  test("end", async () => {
    const { url } = await listen(echo);
    await expect(httpFetch(`${url}/?to=`)).rejects.toMatchObject({
      cause: { message: "too many redirects" },
    });
    expect((await httpFetch(`${url}/?to=`, { redirect: "manual" })).status).toBe(307);
  });
});

test("takes a Request, a body of bytes, and a reply with no body", async () => {
  const { url } = await listen(echo);
  const response = await httpFetch(new Request(url, { method: "PUT", body: Buffer.from("bytes") }));
  expect(await response.json()).toMatchObject({ method: "PUT", body: "bytes" });
  expect((await httpFetch(url, { method: "HEAD" })).body).toBeNull();
});

test("reaches a port that browsers block, and asks for no compression", async () => {
  const proxy = await startProxy((await listen(echo)).url);
  vi.stubEnv("HTTP_PROXY", proxy.url);
  const response = await httpFetch("http://models.test:6000/v1?a=1");
  expect(proxy.seen).toEqual(["http://models.test:6000/v1?a=1"]);
  expect(await response.json()).toMatchObject({
    headers: { host: "models.test:6000", "accept-encoding": "identity" },
  });
});

test("sends the Host header that it is given", async () => {
  const response = await httpFetch((await listen(echo)).url, { headers: { Host: "models.test" } });
  expect(await response.json()).toMatchObject({ headers: { host: "models.test" } });
});

test("a gateway that wants a password is told apart from a broken connection", async () => {
  const { url } = await listen((_, response) => void response.writeHead(407).end());
  const error = await failureOf(await createModel("chat", { baseURL: url }));
  expect(error.message).toContain("The proxy wants a user name and password");
});

test("a reader that cancels hangs up", async () => {
  const { url, server } = await listen((_, response) => void response.write("more to come"));
  const arrived = once(server, "request");
  const { body } = await httpFetch(url);
  const [, response] = await arrived;
  await Promise.all([once(response, "close"), body?.cancel()]);
  expect(response.writableEnded).toBe(false);
});
