import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import spawn from "cross-spawn";
import { onExit } from "signal-exit";
import type { Environment } from "../system/environment.ts";
import { requireProgram } from "../system/find-program.ts";
import { ProcessTree } from "../system/processes.ts";

/** How long a server has to leave once its input is closed, and again after SIGTERM. */
const GRACE_MS = 500;
const STDERR_CHARACTERS = 10_000;

/**
 * MCP over a program's stdio. The SDK's own transport ends only the process that it started, which is often
 * a launcher such as npx. This one ends the whole tree, and does so when we exit, too.
 */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The end of what the server has logged. */
  stderr = "";
  readonly #command: readonly string[];
  readonly #cwd: string;
  readonly #env: Environment;
  #child: ChildProcess | undefined;
  #end: (() => Promise<void>) | undefined;
  #closed: Promise<void> | undefined;

  constructor(command: readonly string[], cwd: string, env: Environment) {
    this.#command = command;
    this.#cwd = cwd;
    this.#env = env;
  }

  /** By this and `stderr`, the SDK knows that silence after its version probe means an older server. */
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  async start(): Promise<void> {
    const [program = "", ...args] = this.#command;
    const file = await requireProgram(program, this.#env, this.#cwd);
    if (this.#closed) throw new Error("It was closed before it started.");
    const detached = process.platform !== "win32";
    const child = spawn(file, args, { cwd: this.#cwd, env: this.#env, detached, windowsHide: true });
    const tree = new ProcessTree(child);
    const forget = onExit(() => tree.signal("SIGKILL"));
    const drained = new Promise((resolve) => child.on("close", resolve));
    const grace = (): Promise<unknown> =>
      Promise.race([drained, setTimeout(GRACE_MS, undefined, { ref: false })]);
    this.#child = child;
    this.#end = async () => {
      child.stdin?.end();
      await grace();
      tree.signal("SIGTERM");
      await grace();
      tree.signal("SIGKILL");
      forget();
      for (const pipe of child.stdio) pipe?.destroy();
    };

    const buffer = new ReadBuffer();
    child.stdout?.on("data", (bytes: Buffer) => this.#receive(buffer, bytes));
    child.stderr
      ?.setEncoding("utf8")
      .on("data", (text: string) => (this.stderr = (this.stderr + text).slice(-STDERR_CHARACTERS)));
    child.stdin?.on("error", () => {});
    child.on("exit", () => void this.close()).on("error", () => void this.close());
    await once(child, "spawn");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin?.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closed ??= (this.#end?.() ?? Promise.resolve()).then(() => this.onclose?.());
    return this.#closed;
  }

  #receive(buffer: ReadBuffer, bytes: Buffer): void {
    try {
      buffer.append(bytes);
    } catch {
      // One message is larger than the SDK's limit.
      void this.close();
      return;
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Servers print logs among their messages.
      }
    }
  }
}
