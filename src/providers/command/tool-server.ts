import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, McpServer, type Tool } from "@modelcontextprotocol/server";
import type { LentTools } from "../../model/model.ts";
import { VERSION } from "../../version.ts";
import { SERVER_NAME, type ToolAddress } from "./agent.ts";

export interface ToolServer extends ToolAddress {
  /** Whether the agent has asked what tools there are. */
  readonly wasListed: boolean;
  /** Stops the calls that are still at work, and waits for them. */
  close(): Promise<void>;
}

/** Serves one request's tools over MCP on loopback, to whoever has the token. */
export async function serveTools(tools: LentTools, signal: AbortSignal): Promise<ToolServer> {
  const closing = new AbortController();
  const token = randomBytes(32).toString("hex");
  let wasListed = false;

  const factory = (): McpServer => {
    const mcp = new McpServer(
      { name: SERVER_NAME, version: VERSION },
      { capabilities: { tools: { listChanged: false } } },
    );
    mcp.server.setRequestHandler("tools/list", () => {
      wasListed = true;
      return {
        tools: tools.definitions.map(({ name, description, parameters }) => ({
          name,
          description,
          inputSchema: parameters as Tool["inputSchema"],
        })),
      };
    });
    mcp.server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
      const stop = AbortSignal.any([signal, closing.signal, mcpReq.signal]);
      const { text, isError } = await tools.call(params.name, JSON.stringify(params.arguments ?? {}), stop);
      return { content: [{ type: "text", text }], isError };
    });
    return mcp;
  };
  // A stream has keep-alives, so a client does not give up on a long command.
  const handler = createMcpHandler(factory, { responseMode: "sse" });
  const handle = getRequestListener((request) => handler.fetch(request), { overrideGlobalObjects: false });
  const server = createServer((request, response) => {
    if (isSame(request.headers.authorization ?? "", `Bearer ${token}`)) void handle(request, response);
    else response.writeHead(403).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    token,
    get wasListed() {
      return wasListed;
    },
    async close() {
      closing.abort();
      server.close().closeAllConnections();
      await Promise.all([handler.close(), tools.idle()]);
    },
  };
}

function isSame(given: string, wanted: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(wanted)];
  return a.length === b.length && timingSafeEqual(a, b);
}
