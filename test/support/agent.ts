import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./scratch.ts";

/** A worker whose CLI runs `script` in place of a model's loop, and replies with what that returns. `start` counts from 1. */
export function agent(script: string, settings: object = {}) {
  const folder = scratch({
    "cli.mjs": `import fs from "node:fs";
      const log = new URL("starts", import.meta.url), at = process.argv.indexOf("--mcp-config");
      fs.appendFileSync(log, "x");
      const start = fs.statSync(log).size;
      const server = at < 0 ? undefined : JSON.parse(fs.readFileSync(process.argv[at + 1])).mcpServers.project;
      const post = (method, params, headers = server.headers) => fetch(server.url, {
        method: "POST",
        headers: { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      });
      const ask = async (...args) => JSON.parse(/^data: (.+)/m.exec(await (await post(...args)).text())[1]).result;
      const list = async () => (await ask("tools/list", {})).tools.map(({ name }) => name);
      const call = async (name, args) => (await ask("tools/call", { name, arguments: args })).content[0].text;
      const result = await (async () => { ${script} })();
      console.log(JSON.stringify({ type: "result", num_turns: 1, result }));`,
  });
  const command = [process.execPath, join(folder, "cli.mjs")];
  return {
    worker: { name: "cli", provider: "command", preset: "claude-code", command, ...settings } as const,
    starts: () => (existsSync(join(folder, "starts")) ? readFileSync(join(folder, "starts")).length : 0),
  };
}
