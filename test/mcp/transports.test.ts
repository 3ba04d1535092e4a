import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { CLI, cliHome } from "../support/cli.ts";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { connect, heldModel, REVISIONS, serveHttp, startHttp, TWO_STEPS, until } from "./harness.ts";

/** A client without an SDK, which sees every line of stdout. */
async function rawClient(env: object, cwd?: string, nodeFlags: string[] = []) {
  const child = spawn(process.execPath, [...nodeFlags, CLI, "mcp"], { env: { ...process.env, ...env }, cwd });
  onTestFinished(() => void child.kill("SIGKILL"));
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const output = { stderr: "" };
  child.stderr.on("data", (text) => (output.stderr += text));
  let lastId = 0;
  const send = (message: object) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  async function ask(method: string, params: object = {}) {
    const id = ++lastId;
    send({ id, method, params });
    return (await until(() => lines.map((line) => JSON.parse(line)).find((reply) => reply.id === id))).result;
  }
  await ask("initialize", {
    protocolVersion: "2024-11-05",
    capabilities: {},
    clientInfo: { name: "raw", version: "1" },
  });
  send({ method: "notifications/initialized" });
  return { child, lines, output, ask, send };
}

test.skipIf(process.platform === "win32")(
  "stdout holds only the protocol, with debug logs on, a .env file, a noisy child and a garbled line",
  async () => {
    const { env, home, config } = await cliHome(() => "42");
    const noisy = {
      name: "noisy",
      provider: "command",
      command: [process.execPath, "-e", "console.error('noise'); console.log('40')"],
    };
    writeFileSync(join(home, "config.json"), JSON.stringify({ workers: [...config.workers, noisy] }));
    const cwd = scratch({
      ".env": "A=1",
      "noise.cjs": "process.on('SIGUSR2', () => console.log('a stray log'));",
    });
    const { child, lines, output, ask } = await rawClient({ ...env, OPENAI_LOG: "debug", DEBUG: "*" }, cwd, [
      "-r",
      "./noise.cjs",
    ]);
    child.stdin.write("not json\n");
    child.kill("SIGUSR2");
    const plan = lists(["noisy", "draft"], ["strong", "finish", [0]]);
    const { content } = await ask("tools/call", { name: "solve", arguments: { task: "Add.", plan } });

    expect(content[0].text).toBe("42");
    // This revision has no resource links.
    expect(content.map(({ type }: any) => type)).toEqual(["text", "text"]);
    expect(lines.map((line) => JSON.parse(line).jsonrpc)).toEqual(lines.map(() => "2.0"));
    expect(output.stderr).toContain("a stray log");
  },
);

test("the tools are listed before the engine, the store or any provider has loaded", async () => {
  const hooks = scratch({
    "hooks.mjs": `import { writeSync } from "node:fs";
      export const load = (url, context, next) => (writeSync(2, url + "\\n"), next(url, context));`,
    "register.mjs": `import { register } from "node:module"; register("./hooks.mjs", import.meta.url);`,
  });
  const { env, server } = await cliHome(() => "42");
  const { ask, output } = await rawClient(env, undefined, [
    "--import",
    pathToFileURL(join(hooks, "register.mjs")).href,
  ]);
  for (const kind of ["tools", "prompts", "resources"]) await ask(`${kind}/list`);
  expect(output.stderr).toContain("mcp/server.js");
  expect(output.stderr).not.toMatch(
    /config\/(engine|schema)|dist\/runs\/|libsql|node_modules\/(openai|hono|undici)/,
  );
  expect(server.requests).toEqual([]);
});

test("over HTTP, each revision needs the token, and then solves with progress", async () => {
  const { env } = await cliHome(() => "42");
  const { url } = await startHttp({ ...env, CONDUCTOR_TOKEN: "a-token-for-this-test" });
  expect((await fetch(url, { method: "POST", body: "{}" })).status).toBe(401);
  for (const revision of REVISIONS) {
    const { call } = await connect({
      url,
      revision,
      headers: { authorization: "Bearer a-token-for-this-test" },
    });
    const heard: string[] = [];
    const { data } = await call("solve", TWO_STEPS, {
      onprogress: ({ message }: any) => heard.push(message),
    });
    expect(data.answer).toBe("42");
    expect(heard).toContain("step 1.2 strong: finish");
  }
});

test("over HTTP, a foreign Host or Origin, a huge body and an ended session are refused", async () => {
  const url = await serveHttp({ CONDUCTOR_HOME: scratch() });
  const statusWith = (headers: Record<string, string>) =>
    new Promise((resolve, reject) => {
      const all = {
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        ...headers,
      };
      request(url, { method: "POST", headers: all, agent: false }, (response) =>
        resolve(response.resume().statusCode),
      )
        .on("error", reject)
        .end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }));
    });
  expect(await statusWith({ host: "other.example" })).toBe(403);
  expect(await statusWith({ origin: "https://other.example" })).toBe(403);
  expect(await statusWith({ "content-length": String(2 ** 30) })).toBe(413);
  expect(await statusWith({ "mcp-session-id": "ended" })).toBe(404);
});

test.skipIf(process.platform === "win32")(
  "over HTTP, a signal tells the waiting client that its run was interrupted",
  async () => {
    const { env, server } = await cliHome(heldModel().respond);
    const { url, token, child, exit } = await startHttp(env);
    const solving = (await connect({ url, headers: { authorization: `Bearer ${token}` } })).call(
      "solve",
      TWO_STEPS,
    );
    await until(() => server.requests[1]);
    child.kill("SIGTERM");
    expect((await solving).data.status).toBe("interrupted");
    expect((await exit).code).toBe(0);
  },
);

test("--port without --http is wrong usage", async () => {
  const { run } = await cliHome(() => "42");
  expect(await run(["mcp", "--port", "0"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Add --http"),
  });
});
