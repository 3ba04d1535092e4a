import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { InMemoryTransport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, vi } from "vitest";
import { listen } from "../../src/http/listen.ts";
import { endpointOf } from "../../src/mcp/http.ts";
import { ReloadingService } from "../../src/mcp/reloading-service.ts";
import { createServer } from "../../src/mcp/server.ts";
import { CLI, startCli } from "../support/cli.ts";
import { lists, subtaskOf } from "../support/plans.ts";
import type { MockRequest } from "../support/provider-server.ts";

/** `old` is the 1.x SDK, which speaks the 2025 revisions. */
export const REVISIONS = ["old", "current"] as const;

export interface Settings {
  revision?: (typeof REVISIONS)[number];
  /** Connects over HTTP. By default the client gets a server of its own, in this process. */
  url?: string;
  /** Starts `conductor mcp` with these arguments instead, which takes a second of CPU. */
  args?: string[];
  headers?: Record<string, string>;
  env?: Record<string, string>;
  cwd?: string;
  /** Folders, or roots to send as they are. */
  roots?: (string | object | null)[];
  /** What the client calls itself. */
  name?: string;
}

/** A client passes on few variables, and without this one a server with no config would look for the developer's Ollama. */
const isolated = (env: Record<string, string>) => ({ OLLAMA_HOST: process.env.OLLAMA_HOST!, ...env });

function serviceOf(env: Record<string, string>) {
  const service = new ReloadingService({
    configFlag: undefined,
    home: env.CONDUCTOR_HOME!,
    allow: [],
    environment: async () => isolated(env),
    onError: (error) => expect.soft(error).toBeUndefined(),
  });
  onTestFinished(() => service.close());
  return service;
}

function inMemory(env: Record<string, string>, cwd?: string) {
  if (cwd) {
    const spy = vi.spyOn(process, "cwd").mockReturnValue(cwd);
    onTestFinished(() => spy.mockRestore());
  }
  const service = serviceOf(env);
  const [forClient, transport] = InMemoryTransport.createLinkedPair();
  // As on a pipe, a field that is undefined does not arrive.
  const send = transport.send.bind(transport);
  transport.send = (message) => send(JSON.parse(JSON.stringify(message)));
  serveStdio(() => createServer(service, { isParent: true }), { transport });
  return forClient;
}

/** Serves Streamable HTTP from this process. Resolves to its URL. */
export async function serveHttp(env: Record<string, string>) {
  const endpoint = endpointOf(serviceOf(env));
  const listening = await listen({ host: "127.0.0.1", port: 0 }, (app) =>
    app.all("/mcp", (c) => endpoint.fetch(c.req.raw)),
  );
  onTestFinished(async () => {
    await endpoint.close();
    await listening.close();
  });
  return `${listening.url}/mcp`;
}

export async function connect({
  revision = "old",
  url,
  headers,
  env = {},
  args,
  cwd,
  roots,
  ...identified
}: Settings) {
  const identity = { name: identified.name ?? "test", version: "1" };
  const capabilities = roots ? { roots: {} } : {};
  const listRoots = () => ({
    roots: (roots ?? []).map((root) => (typeof root === "string" ? { uri: pathToFileURL(root).href } : root)),
  });
  const isOld = revision === "old";
  const client: any = isOld
    ? new OldClient(identity, { capabilities })
    : new Client(identity, { capabilities, versionNegotiation: { mode: "auto" } });
  if (roots) client.setRequestHandler(isOld ? ListRootsRequestSchema : "roots/list", listRoots);
  const transport: any = url
    ? new (isOld ? OldHttp : StreamableHTTPClientTransport)(new URL(url), { requestInit: { headers } })
    : !args
      ? inMemory(env, cwd)
      : new (isOld ? OldStdio : StdioClientTransport)({
          command: process.execPath,
          args: [CLI, "mcp", ...args],
          env: isolated(env),
          cwd,
        });
  onTestFinished(() => client.close());
  await client.connect(transport);
  // Once it has the list, a client holds each result to its tool's output schema.
  const { tools } = await client.listTools();

  async function call(name: string, input: object = {}, options: object = {}) {
    const params = { name, arguments: input };
    const result = await (isOld
      ? client.callTool(params, undefined, options)
      : client.callTool(params, options));
    const text: string = result.content.flatMap((part: any) => part.text ?? []).join("\n");
    return { ...result, text, data: result.structuredContent };
  }
  return { client, tools, call, pid: transport.pid as number };
}

export async function startHttp(env: Record<string, string>, ...flags: string[]) {
  const started = startCli(["mcp", "--http", "--port", "0", ...flags], { env });
  const url = await until(() => /http:\S+/.exec(started.output.stderr)?.[0]);
  return { ...started, url, token: /Token: (\w+)/.exec(started.output.stderr)?.[1] };
}

export const until = <T>(found: () => T | Promise<T>) =>
  vi.waitUntil(found, { timeout: 40_000, interval: 20 });

export const TWO_STEPS = {
  task: "What is 6 times 7?",
  plan: JSON.stringify(lists(["cheap", "draft"], ["strong", "finish", [0]])),
};

/** Answers `TWO_STEPS`, but keeps its second step waiting until `release` is called. */
export function heldModel() {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const respond = async (request: MockRequest) => {
    if (subtaskOf(request) === "draft") return "About 40.";
    await released;
    return "42";
  };
  return { respond, release };
}
