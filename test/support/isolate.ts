// Runs before every test file. No test may see the developer's keys, config or stored runs. Files share a process, so
// each also leaves it as it found it.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, vi } from "vitest";

for (const name of Object.keys(process.env)) {
  if (/^(OPENAI|ANTHROPIC|GOOGLE|GEMINI|OPENROUTER|OLLAMA|CONDUCTOR)_/.test(name)) delete process.env[name];
}
// Hono's server puts classes of its own in place of these two.
const before = { env: { ...process.env }, cwd: process.cwd(), globals: { Request, Response } };
const home = mkdtempSync(join(tmpdir(), "conductor-test-"));
process.env.CONDUCTOR_HOME = home;
// Git's global ignore list hides files from workers.
process.env.GIT_CONFIG_GLOBAL = join(home, "gitconfig");
process.env.XDG_CONFIG_HOME = join(home, "xdg");

// With no config, the product looks for Ollama at its usual port. Here it finds a server of ours that has nothing.
const nothing = createServer((_, response) => response.writeHead(404, { connection: "close" }).end()).unref();
await once(nothing.listen(0, "127.0.0.1"), "listening");
process.env.OLLAMA_HOST = `http://127.0.0.1:${(nothing.address() as AddressInfo).port}`;
process.env.OPENROUTER_BASE_URL = process.env.OLLAMA_HOST;
// A test that makes an environment of its own must copy those two. One that forgets is stopped before it connects.
const strays: string[] = [];
const connect = Reflect.get(Socket.prototype, "connect");
Socket.prototype.connect = function (this: Socket, ...args: any[]) {
  const { host, port } = args.flat()[0] ?? {};
  if (Number(port) !== 11434 && host !== "openrouter.ai") return Reflect.apply(connect, this, args);
  strays.push(`${host}:${port}`);
  throw new Error(`A test aimed at ${host}:${port}, which it did not start.`);
};

afterAll(() => {
  Socket.prototype.connect = connect;
  nothing.close();
  vi.useRealTimers().restoreAllMocks().unstubAllGlobals().unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (!(name in before.env)) delete process.env[name];
  Object.assign(process.env, before.env);
  for (const [name, value] of Object.entries(before.globals))
    Object.defineProperty(globalThis, name, { value });
  process.chdir(before.cwd);
  rmSync(home, { recursive: true, force: true });
  expect(strays).toEqual([]);
});

fc.configureGlobal({ seed: Number(process.env.TEST_SEED) });
