import { type ChildProcessByStdio, type SpawnOptions, spawn } from "node:child_process";
import { stat } from "node:fs/promises";
import type { Readable, Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { setImmediate } from "node:timers/promises";
import { ConductorError, messageOf, systemCodeOf } from "../errors.ts";
import type { Environment } from "./environment.ts";
import { requireProgram } from "./find-program.ts";
import { trackProcess } from "./leftovers.ts";
import { ProcessTree } from "./processes.ts";

export interface ProcessOptions {
  /** The program and its arguments. No shell reads them. */
  command: readonly string[];
  /** A text, or the descriptor of an open file. */
  stdin?: string | number;
  cwd?: string;
  /** The whole environment: nothing else is inherited. */
  env: Environment;
  signal?: AbortSignal;
  timeoutSeconds?: number;
  /** For stdout and stderr together. 16 MiB unless set. */
  maxOutputBytes?: number;
  /** With it, a later start that has this home folder ends the program if we are killed. */
  home?: string;
  /** With `home`, and on Linux: also end what the program has detached from its process tree. */
  endsDaemons?: boolean;
  /** Windows only: pass the arguments unquoted, as `cmd.exe /c` needs them. */
  verbatimArguments?: boolean;
  /** These three must not throw. */
  onSpawn?: (pid: number) => void;
  onStdout?: (text: string) => void;
  onStderr?: (text: string) => void;
}

export type Ending = "exit" | "cancelled" | "timeout" | "output_limit";

export interface ProcessResult {
  /** "exit" when it ended by itself, well or badly. Otherwise, why we ended it. */
  ended: Ending;
  /** Null when a signal ended it, or it was cancelled before it started. */
  exitCode: number | null;
  exitSignal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

type Child = ChildProcessByStdio<Writable | null, Readable, Readable>;

const DEFAULT_OUTPUT_BYTES = 16 * 1024 * 1024;
/** How long a program has to clean up after SIGTERM. */
const GRACE_MS = 500;
/** How long its leftover children may go on writing after it has exited. */
const DRAIN_MS = 250;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Runs a program to its end, and then ends whatever it left running.
 * Rejects only when the program cannot start, and then with a `ConductorError`.
 */
export async function runProcess(options: ProcessOptions): Promise<ProcessResult> {
  const { onExit } = await import("signal-exit");
  const start = await starterFor(options);
  if (options.signal?.aborted) {
    return { ended: "cancelled", exitCode: null, exitSignal: null, stdout: "", stderr: "" };
  }
  let tree: ProcessTree | undefined;
  const forget = onExit(() => tree?.signal("SIGKILL"));
  const tracked = options.home === undefined ? undefined : trackProcess(options.home);
  try {
    const child = start({ ...options.env, ...tracked?.env });
    tree = new ProcessTree(child);
    if (child.pid !== undefined) tracked?.started(child.pid);
    return await supervise(child, tree, options);
  } catch (error) {
    // The file was found a moment ago, so what is missing is the program that its first line names.
    const why = systemCodeOf(error) === "ENOENT" ? "its interpreter is not installed" : messageOf(error);
    throw new ConductorError("missing_dependency", `Cannot run "${options.command[0]}": ${why}.`);
  } finally {
    tree?.signal("SIGKILL");
    if (options.endsDaemons) tracked?.endDaemons();
    tracked?.forget();
    forget();
  }
}

export interface Executed extends ProcessResult {
  /** Both streams in the order of their arrival, since a test's name and its failure are often on different ones. */
  transcript: string;
}

export async function runInterleaved(options: ProcessOptions): Promise<Executed> {
  let transcript = "";
  const record = (text: string): void => {
    transcript += text;
  };
  const result = await runProcess({ ...options, onStdout: record, onStderr: record });
  return { ...result, transcript };
}

async function starterFor(options: ProcessOptions): Promise<(env: Environment) => Child> {
  const { command, cwd, stdin, verbatimArguments } = options;
  const [program = "", ...args] = command;
  if (cwd !== undefined && !(await stat(cwd).catch(() => undefined))?.isDirectory()) {
    throw new ConductorError("invalid_input", `Cannot run "${program}" in ${cwd}: there is no such folder.`);
  }
  const file = await requireProgram(program, options.env, cwd);
  const stdio: SpawnOptions["stdio"] = [typeof stdin === "number" ? stdin : "pipe", "pipe", "pipe"];
  if (process.platform !== "win32")
    return (env) => spawn(file, args, { cwd, env, stdio, detached: true }) as Child;

  // Node refuses to start the .cmd shims that npm installs. cross-spawn quotes for them.
  const { default: crossSpawn } = await import("cross-spawn");
  const settings = { cwd, stdio, windowsHide: true, windowsVerbatimArguments: verbatimArguments };
  return (env) => crossSpawn(file, args, { ...settings, env }) as Child;
}

async function supervise(child: Child, tree: ProcessTree, options: ProcessOptions): Promise<ProcessResult> {
  const { signal, timeoutSeconds } = options;
  const exited = new Promise((resolve, reject) => child.on("exit", resolve).on("error", reject));
  if (child.pid === undefined) await exited;
  else options.onSpawn?.(child.pid);

  const timers: NodeJS.Timeout[] = [];
  let ended: Ending = "exit";
  const stop = (why: Ending): void => {
    if (ended !== "exit") return;
    ended = why;
    tree.signal("SIGTERM");
    timers.push(setTimeout(() => tree.signal("SIGKILL"), GRACE_MS));
  };
  const cancel = (): void => stop("cancelled");
  signal?.addEventListener("abort", cancel);
  const timeout =
    timeoutSeconds === undefined
      ? undefined
      : setTimeout(() => stop("timeout"), Math.min(timeoutSeconds * 1000, LONGEST_TIMER_MS));

  let room = options.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES;
  const admit = (bytes: Buffer): Buffer => {
    if (bytes.length > room) stop("output_limit");
    const admitted = bytes.subarray(0, room);
    room -= admitted.length;
    return admitted;
  };
  const stdout = collect(child.stdout, admit, options.onStdout);
  const stderr = collect(child.stderr, admit, options.onStderr);
  const closed = new Promise((resolve) => child.on("close", resolve));

  // A program is free to exit without reading its input.
  child.stdin?.on("error", () => {}).end(options.stdin ?? "");

  try {
    await exited;
    clearTimeout(timeout);
    await Promise.race([closed, new Promise((resolve) => timers.push(setTimeout(resolve, DRAIN_MS)))]);
    // On a busy machine the timer can fire first. One more turn of the loop reads what is in the pipes.
    await setImmediate();
    return {
      ended,
      exitCode: child.exitCode,
      exitSignal: child.signalCode,
      stdout: stdout(),
      stderr: stderr(),
    };
  } finally {
    signal?.removeEventListener("abort", cancel);
    for (const timer of [timeout, ...timers]) clearTimeout(timer);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe?.destroy();
  }
}

/** Gathers a pipe's text, and returns the function that gives all of it. */
function collect(
  pipe: Readable,
  admit: (bytes: Buffer) => Buffer,
  onText: ((text: string) => void) | undefined,
): () => string {
  const decoder = new StringDecoder("utf8");
  let all = "";
  pipe.on("data", (bytes: Buffer) => {
    const text = decoder.write(admit(bytes));
    all += text;
    if (text) onText?.(text);
  });
  return () => all + decoder.end();
}
