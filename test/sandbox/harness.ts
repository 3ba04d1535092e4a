import { once } from "node:events";
import { chmodSync, mkdirSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { type Backend, firstSandbox } from "../../src/sandbox/find-sandbox.ts";
import type { Access, Grants, Sandbox } from "../../src/sandbox/sandbox.ts";
import { runProcess } from "../../src/system/run-process.ts";
import { scratch } from "../support/scratch.ts";

export const CONDUCTOR_HOME = process.env.CONDUCTOR_HOME as string;
export const LINUX_BACKENDS: Backend[] = ["bubblewrap", "unshare", "Landlock"];
export const NO_GRANTS: Grants = { network: false, ports: [], read: [], write: [], env: [] };

/** Those that work on this machine. The full suite requires all three. */
export async function workingSandboxes() {
  const tried = LINUX_BACKENDS.map((backend) =>
    firstSandbox([backend], process.env, CONDUCTOR_HOME).catch(() => []),
  );
  return (await Promise.all(tried)).flat();
}

type Changes = Partial<Omit<Access, "grants">> & { grants?: Partial<Grants>; stdin?: string };

/** A user's home and project, and a copy of it. Files that start with `#!` are executable. */
export function machine(sandbox: Sandbox, files: Record<string, string> = {}) {
  const root = scratch(files);
  const at = (...names: string[]) => join(root, ...names);
  for (const name of ["home/project", "copy", "temp", "cache"]) mkdirSync(at(name), { recursive: true });
  for (const [name, text] of Object.entries(files)) if (text.startsWith("#!")) chmodSync(at(name), 0o755);
  const cwd = sandbox.mounts ? at("home/project") : at("copy");
  const access = ({ env, grants, mounts = [], ...rest }: Changes = {}): Access => ({
    cwd,
    mounts: [...mounts, { source: at("copy"), path: cwd, mode: "write" }],
    originals: [at("home/project")],
    temp: at("temp"),
    cache: at("cache"),
    env: { HOME: at("home"), PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, ...env },
    trustedCommands: [],
    grants: { ...NO_GRANTS, ...grants },
    ...rest,
  });
  async function run(command: string | string[], changes: Changes = {}) {
    const words = typeof command === "string" ? ["sh", "-c", command] : command;
    const { release, ...confined } = await sandbox.confine(words, access(changes));
    return runProcess({ ...confined, stdin: changes.stdin, timeoutSeconds: 200 }).finally(release);
  }
  /** The contents of those of `paths` that a command can read. */
  async function read(paths: string[], changes: Changes = {}) {
    return (await run(["cat", ...paths], changes)).stdout;
  }
  return { at, cwd, access, run, read };
}

/** Greets each caller, on a free port of the loopback or at `path`. */
export async function service(greeting: string, path?: string) {
  const server = createServer((socket) => socket.on("error", () => {}).end(greeting));
  await once(path ? server.listen(path) : server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** A command that prints the greetings that it gets from these ports or sockets. */
export function calling(...places: (number | string)[]) {
  const script = `for (const place of ${JSON.stringify(places)})
    net.connect(typeof place === "number" ? { port: place, host: "127.0.0.1" } : { path: place })
      .on("data", (bytes) => process.stdout.write(bytes)).on("error", () => {}).on("close", () => process.stderr.write("."));`;
  return [process.execPath, "-e", script];
}
