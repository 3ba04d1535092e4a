import { describe, expect, it, onTestFinished } from "vitest";
import { ConductorError } from "../../src/errors.ts";
import { MAX_BODY_BYTES } from "../../src/http/guards.ts";
import { type ListenOptions, listen } from "../../src/http/listen.ts";
import { raw } from "./harness.ts";

async function listening(options: Partial<ListenOptions> = {}) {
  const server = await listen({ host: "127.0.0.1", port: 0, ...options }, (app) => {
    app.post("/size", async (c) => c.text(String((await c.req.text()).length)));
    app.get("/lost", () => {
      throw new ConductorError("unknown_run", "There is no run.");
    });
  });
  onTestFinished(() => server.close());
  return { url: server.url, port: Number(new URL(server.url).port) };
}

describe("listen", () => {
  it("gives errors OpenAI's shape", async () => {
    const { url } = await listening();
    const lost = await raw(`${url}/lost`);
    expect(lost.status).toBe(404);
    expect(JSON.parse(lost.body)).toEqual({
      error: { message: "There is no run.", type: "invalid_request_error", param: null, code: "unknown_run" },
    });
    expect(JSON.parse((await raw(`${url}/nowhere`)).body).error.code).toBe("unknown_url");
  });

  it("names a port that is in use", async () => {
    const { port } = await listening();
    await expect(listening({ port })).rejects.toThrow(`Port ${port} is already in use`);
  });

  it.each([undefined, ""])("does not start beyond loopback with the token %j", async (token) => {
    await expect(listening({ host: "0.0.0.0", token })).rejects.toThrow("Set CONDUCTOR_TOKEN");
  });

  it("asks for the token everywhere but at /healthz", async () => {
    const { url } = await listening({ token: "open sesame" });
    expect((await raw(`${url}/healthz`)).status).toBe(200);
    for (const path of ["/", "/size", "/nowhere"]) {
      expect((await raw(url + path, {}, "x")).status).toBe(401);
      expect((await raw(url + path, { authorization: "Bearer open" }, "x")).status).toBe(401);
    }
    expect((await raw(`${url}/size`, { authorization: "bearer open sesame" }, "x")).body).toBe("1");
  });

  it("names an origin that it refuses, and the next step", async () => {
    const { url } = await listening();
    expect((await raw(url, { origin: "app://obsidian.md" })).body).toMatch(
      /app:\/\/obsidian\.md.*no Origin header/,
    );
  });

  it("serves its own pages and no other origin's", async () => {
    const { url, port } = await listening();
    const from = async (headers: Record<string, string>) => (await raw(`${url}/size`, headers, "x")).status;
    expect(await from({ origin: url })).toBe(200);
    expect(await from({ host: `localhost:${port}`, origin: `http://localhost:${port}` })).toBe(200);
    for (const origin of [
      "https://other.example",
      "null",
      `http://127.0.0.1:${port + 1}`,
      "http://127.0.0.1",
    ]) {
      expect(await from({ origin })).toBe(403);
    }
    for (const host of [`other.example:${port}`, `127.0.0.1.other.example:${port}`]) {
      expect(await from({ host, origin: `http://${host}` })).toBe(403);
      expect(await from({ host })).toBe(403);
    }
  });

  it("tells a caller in a container the way in", async () => {
    const { url, port } = await listening();
    expect(await raw(`${url}/size`, { host: `host.docker.internal:${port}` }, "x")).toMatchObject({
      status: 403,
      body: expect.stringMatching(/--host.*CONDUCTOR_TOKEN/),
    });
  });

  it("refuses a request from a conductor's worker", async () => {
    const { url } = await listening();
    expect((await raw(`${url}/size`, { "x-conductor-hops": "1" }, "x")).status).toBe(508);
  });

  it.each([{}, { "transfer-encoding": "chunked" }])("limits a body sent with %j", async (framing) => {
    const { url } = await listening();
    const headers = { connection: "keep-alive", ...framing } as Record<string, string>;
    expect((await raw(`${url}/size`, headers, "four")).body).toBe("4");
    expect((await raw(`${url}/size`, headers, Buffer.alloc(MAX_BODY_BYTES + 1))).status).toBe(413);
  });
});
