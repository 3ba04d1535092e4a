// Needs `npm ci --prefix .ci/mcp-tools`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { randomUUID } from "node:crypto";
import type { MockReply } from "../support/provider-server.ts";
import { event } from "../support/provider-server/dialects.ts";
import { scratch } from "../support/scratch.ts";

export const installed = createRequire(new URL("../../.ci/mcp-tools/", import.meta.url));

/** A proxy that connects to nothing. With it, whatever a host's own switches miss still goes nowhere. */
export async function deadEnd() {
  const server = createServer((_request, response) => response.writeHead(403).end());
  server.on("connect", (_request, socket) =>
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { HTTP_PROXY: url, HTTPS_PROXY: url, ALL_PROXY: url, NO_PROXY: "127.0.0.1" };
}

async function host(launcher: string, files: Record<string, string>, variables: Record<string, string>) {
  const home = scratch(files);
  const env = { PATH: process.env.PATH, HOME: home, ...(await deadEnd()), ...variables };
  async function run(cwd: string, ...args: string[]) {
    // The launcher starts a native program, so the whole group is ended.
    const child = spawn(process.execPath, [installed.resolve(launcher), ...args], {
      cwd,
      env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    onTestFinished(() => {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid!, "SIGKILL");
    });
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "exit"),
    ]);
    if (code !== 0) throw new Error(`${launcher} exited with ${code}.\n${stdout}\n${stderr}`);
    return stdout;
  }
  return { home, run };
}

/** The real Claude Code, with an empty home and its model at `url`. */
export function claudeCode(url: string) {
  return host(
    "@anthropic-ai/claude-code/cli-wrapper.cjs",
    {},
    {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "key-for-the-loopback-model",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
  );
}

/** The real Codex, with its default tools, an empty home and its model at `url`. */
export function codex(url: string, model: string, moreConfig = "") {
  const config = `model = "${model}"
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
features = { apps = false, plugins = false }

[model_providers.loopback]
name = "Loopback"
base_url = "${url}/v1"

${moreConfig}`;
  return host("@openai/codex/bin/codex.js", { ".codex/config.toml": config }, {});
}

/** The reply with which Codex's model calls one of our tools, which Codex offers in a namespace. */
export function codexCall(name: string, input: object): MockReply {
  return codexItem({
    type: "function_call",
    namespace: "mcp__conductor",
    name,
    arguments: JSON.stringify(input),
  });
}

export function codexItem(call: object): MockReply {
  const id = randomUUID();
  const item = { ...call, call_id: id };
  const body =
    event("response.output_item.done", { item }) + event("response.completed", { response: { id } });
  return { raw: { status: 200, headers: { "content-type": "text/event-stream" }, body } };
}
