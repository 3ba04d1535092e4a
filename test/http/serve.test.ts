import { describe, expect, it } from "vitest";
import { connect } from "../mcp/harness.ts";
import { cliHome } from "../support/cli.ts";
import { lists } from "../support/plans.ts";
import { ANSWER, held, raw, served, twoSteps, user } from "./harness.ts";

const CHAT = "/v1/chat/completions";
const mini = { model: "conductor-mini", messages: user("Why?") };
const asJson = { headers: { "content-type": "application/json" } };

describe("serve", () => {
  it("answers 429 past its limit, whichever route holds the places, until one is free", async () => {
    const { reply, release } = held<string>();
    const { post, provider, engine } = await served(
      twoSteps(() => reply),
      {},
      { maxRuns: 2 },
    );
    const first = post(CHAT, mini);
    await post("/api/runs", { task: "Why?" }, asJson);
    await expect.poll(() => provider.requests.length).toBe(4);
    for (const refused of [
      await post(CHAT, mini),
      await post("/api/runs", { task: "Why?" }, asJson),
      await post("/v1/rewards", {}),
    ]) {
      expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, "2"]);
    }
    release(ANSWER);
    await first;
    await engine.runs.idle();
    const again = await Promise.all([post(CHAT, mini), post(CHAT, { ...mini, stream: true })]);
    expect(again.map(({ status }) => status)).toEqual([200, 200]);
  });

  it("keeps every route behind the token, and lets a browser ask for it", async () => {
    const token = "open sesame";
    const { url, client, provider } = await served(twoSteps(), {}, { token });
    for (const path of ["/", "/api/runs", "/v1/models", "/mcp"])
      expect((await raw(url + path)).status).toBe(401);
    for (const path of [CHAT, "/v1/responses", "/v1/rewards"])
      expect((await raw(url + path, {}, "{}")).status).toBe(401);
    expect(await raw(url, { accept: "text/html" })).toMatchObject({
      status: 401,
      type: expect.stringContaining("text/html"),
    });
    expect((await raw(url, { authorization: `Bearer ${token}` })).status).toBe(200);

    await client.chat.completions.create({ ...mini, messages: user(`Is ${token} safe?`) });
    expect(provider.requests[0]!.prompt).not.toContain(token);
  });

  it("counts MCP runs towards its limit, where they wait their turn", async () => {
    const { reply, release } = held<string>();
    const { url, post, provider } = await served(() => reply, {}, { maxRuns: 1 });
    const { call } = await connect({ url: `${url}/mcp` });
    const plan = lists(["cheap", "Answer."]);
    const ids: string[] = [];
    for (const task of ["One?", "Two?"])
      ids.push((await call("solve", { task, plan, waitSeconds: 0 })).data.id);
    await expect.poll(() => provider.requests.length).toBe(1);
    expect((await post(CHAT, mini)).status).toBe(429);
    expect((await call("get_run", { id: ids[1], waitSeconds: 0 })).data).toMatchObject({
      status: "running",
      usage: { calls: 0 },
    });

    release(ANSWER);
    for (const id of ids) expect((await call("get_run", { id })).data.answer).toBe(ANSWER);
    expect((await post(CHAT, mini)).status).toBe(200);
  });

  it("stops a worker that points at a conductor server at the first hop", async () => {
    const inner = await served(twoSteps());
    const workers = [
      { name: "loop", provider: "openai-compatible", model: "conductor", baseURL: `${inner.url}/v1` },
    ];
    const { client } = await served(twoSteps(), { workers });
    await expect(client.chat.completions.create(mini)).rejects.toThrow(/may not be a conductor server/);
    expect(inner.provider.requests).toEqual([]);
  });

  it("interrupts a run that outlasts the drain, and tells its client", async () => {
    const { post, provider, server } = await served(() => held<string>().reply);
    const asked = post(CHAT, mini);
    await expect.poll(() => provider.requests.length).toBe(1);
    await server.drain(0);
    const response = await asked;
    expect([response.status, response.headers.get("x-should-retry")]).toEqual([503, "false"]);
    expect(await response.json()).toMatchObject({ conductor: { status: "interrupted" } });
  });
});

describe("conductor serve", () => {
  it.skipIf(process.platform === "win32")(
    "prints its URL, and on SIGTERM finishes its runs and admits no more",
    async () => {
      const { reply, release } = held<string>();
      const { start, server } = await cliHome(() => reply);
      const { child, output, exit } = start(["serve", "--port", "0", "--no-token"]);
      await expect.poll(() => output.stderr, { timeout: 30_000 }).toContain("/mcp");
      const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(output.stderr)!;
      const asked = raw(url + CHAT, {}, JSON.stringify(mini));
      await expect.poll(() => server.requests.length, { timeout: 30_000 }).toBe(1);

      child.kill("SIGTERM");
      await expect.poll(() => output.stderr, { timeout: 30_000 }).toContain("Waiting up to 60 s for 1 run.");
      expect((await raw(url + CHAT, {}, JSON.stringify(mini))).status).toBe(503);
      expect((await raw(`${url}/healthz`)).status).toBe(503);
      release(ANSWER);
      expect((await asked).body).toContain(ANSWER);
      expect(await exit).toMatchObject({ code: 0, stdout: "" });
    },
  );

  it("exits with 2 when its port is taken", async () => {
    const { run, server } = await cliHome(twoSteps());
    expect(await run(["serve", "--port", new URL(server.url).port])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("is already in use"),
    });
  });
});
