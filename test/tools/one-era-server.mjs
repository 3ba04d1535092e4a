// An MCP server of one era. "modern" speaks only 2026-07-28. Asked for its version, an older one "exits" or is "silent".
import { createInterface } from "node:readline";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const [kind] = process.argv.slice(2);
const info = { name: "one-era", version: "1" };
const pong = { content: [{ type: "text", text: "pong" }] };

if (kind === "modern") {
  const create = () => {
    const server = new McpServer(info);
    server.registerTool("ping", {}, () => pong);
    return server;
  };
  serveStdio(create, { legacy: "reject" });
} else {
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: info },
    "tools/list": { tools: [{ name: "ping", inputSchema: { type: "object" } }] },
    "tools/call": pong,
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method } = JSON.parse(line);
    if (method in results)
      process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result: results[method] })}\n`);
    else if (id !== undefined && kind === "exits") process.exit(1);
  }
}
