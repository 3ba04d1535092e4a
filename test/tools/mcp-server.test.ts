import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished, test, vi } from "vitest";
import { toolSettings } from "../../src/tools/settings.ts";
import { alive } from "../system/alive.ts";
import { failure, openTools, toolbox } from "./support.ts";

vi.setConfig({ testTimeout: 60_000 });

const other = (allow: string[], more: object = {}) => ({
  command: process.execPath,
  args: ["other-server.mjs"],
  allow,
  ...more,
});
const open = (allow: string[], more?: object) =>
  openTools(toolbox({ mcpServers: { other: other(allow, more) } }));

test("only the allowed tools are offered, under names that providers take", async () => {
  const { names, warnings, call } = await open(["math.add", "flood", "erse"]);
  expect(names).toEqual(["other__math_add", "other__flood"]);
  expect(warnings).toEqual(['The MCP server "other" has no tool "erse". Did you mean "erase"?']);
  expect(await call("other__math_add", { a: 2, b: 3 })).toEqual({ text: "5" });
  expect(await call("other__math_add", { a: "two" })).toEqual(failure(/number/));
  expect((await call("other__flood")).text.length).toBeLessThan(21_000);
});

test("a server gets none of our keys, and its own are hidden from workers", async () => {
  vi.stubEnv("OPENAI_API_KEY", "sk-ours-123456789");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { call } = await open(["env"], { env: { REGION: "north-1234", DB_PASSWORD: "q8Zr41vXp09LmT" } });
  const env = JSON.parse((await call("other__env")).text);
  expect(env).toMatchObject({ REGION: "north-1234", DB_PASSWORD: "[hidden key]", CONDUCTOR_NESTED: "1" });
  expect(env).not.toHaveProperty("OPENAI_API_KEY");
});

test.each(["modern", "exits", "silent"])("a server of one era is reached: %s", async (kind) => {
  const { call, warnings } = await open(["ping"], {
    args: ["one-era-server.mjs", kind],
    timeoutSeconds: kind === "silent" ? 6 : 30,
  });
  expect(warnings).toEqual([]);
  expect(await call("other__ping")).toEqual({ text: "pong" });
});

test("a server that dies costs one call", async () => {
  const { call } = await open(["die", "math.add"]);
  expect(await call("other__die")).toEqual(failure(/"other" stopped.*out of disk/));
  expect(await call("other__math_add", { a: 1, b: 1 })).toEqual({ text: "2" });
});

test("a server that hangs costs one call", async () => {
  const { call } = await open(["hang", "math.add"], { timeoutSeconds: 5 });
  expect(await call("other__hang")).toEqual(failure(/did not answer within 5 seconds/));
  expect(await call("other__math_add", { a: 1, b: 1 })).toEqual({ text: "2" });
});

test.skipIf(process.platform === "win32")(
  "a server that will not leave is ended, with its children",
  async () => {
    const box = toolbox({ mcpServers: { other: other(["linger"]) } });
    const { call } = await openTools(box);
    const pids = (await call("other__linger")).text.split(" ").map(Number);
    expect(pids.map(alive)).toEqual([true, true]);
    await box.close();
    await expect.poll(() => pids.map(alive)).toEqual([false, false]);
    expect(await call("other__linger")).toEqual(failure(/closed/));
  },
);

test("a server that cannot start is a warning, and the others' tools remain", async () => {
  const mcpServers = {
    missing: { command: "no-such-program", allow: ["a"] },
    broken: other(["a"], { args: ["-e", "console.error('bad flag')"] }),
    silent: other(["a"], { args: ["-e", "setTimeout(() => {}, 60_000)"], timeoutSeconds: 0.2 }),
    other: other(["env"]),
  };
  const { names, warnings } = await openTools(toolbox({ mcpServers }));
  expect(names).toEqual(["other__env"]);
  expect(warnings).toEqual(
    [/"missing".*not on PATH/, /"broken" stopped.*bad flag/, /"silent" did not answer/].map((text) =>
      expect.stringMatching(text),
    ),
  );
});

test("a server may be reached over HTTP", async () => {
  const http = createServer(async (request, response) => {
    const server = new McpServer({ name: "web", version: "1" });
    server.registerTool("hello", {}, () => ({ content: [{ type: "text", text: "hi" }] }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => http.close().closeAllConnections());
  await once(http, "listening");
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`;
  const { call } = await openTools(toolbox({ mcpServers: { web: { url, allow: ["hello"] } } }));
  expect(await call("web__hello")).toEqual({ text: "hi" });
});

test.each([
  [{ a: { command: "x" } }, /allow/],
  [{ a: { allow: ["t"] } }, /either/],
  [{ a: { url: "file:///x", allow: ["t"] } }, /http or https/],
  [{ "a b": { command: "x", allow: ["t"] } }, /name must be a letter/],
])("the settings %j are refused", (mcpServers, message) => {
  expect(toolSettings.safeParse({ mcpServers }).error?.message).toMatch(message);
});
