// Finding and ending processes. All of it is synchronous, so that it also works while our own process exits.
import { type ChildProcess, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { systemCodeOf } from "../errors.ts";
import { bestEffort } from "./best-effort.ts";

type Child = Pick<ChildProcess, "pid" | "exitCode" | "signalCode">;

/** Slim containers have no `ps`. */
const HAS_PROC = process.platform === "linux";

/** Where our process ids mean something: this machine and, on Linux, this container. Others may share the home folder. */
export function thisMachine(): string {
  const container = bestEffort(() => readlinkSync("/proc/self/ns/pid"));
  return container ? `${hostname()} ${container}` : hostname();
}

/** With `start`, from `startOf`, a later process that was given the same id does not count. */
export function isRunning(pid: number, start?: string): boolean {
  if (!(pid > 0)) return false;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (systemCodeOf(error) !== "EPERM") return false;
  }
  // In a container there may be nothing to reap a dead process.
  if (HAS_PROC && statusOf(pid)[0] === "Z") return false;
  return start === undefined || start === (startOf(pid) ?? start);
}

/** Tells a process from a later one with the same id. Undefined if it has gone, and always on Windows. */
export function startOf(pid: number): string | undefined {
  if (process.platform === "win32") return undefined;
  if (!HAS_PROC) return ps("-o", "lstart=", "-p", String(pid)).trim() || undefined;
  const ticksSinceBoot = statusOf(pid)[19];
  return ticksSinceBoot && `${readProc("sys/kernel/random/boot_id").trim()} ${ticksSinceBoot}`;
}

/** The processes that were started with a variable, wherever they have moved since. Only Linux tells. */
export function startedWith(name: string, value: string): number[] {
  if (!HAS_PROC) return [];
  return allPids().filter((pid) => `\0${readProc(`${pid}/environ`)}`.includes(`\0${name}=${value}\0`));
}

/** A child and everything that it started. What outlives the child is found only if the child leads a process group. */
export class ProcessTree {
  readonly #child: Child;
  /** Remembered between signals: once the child is dead, nothing leads to those that left its group. */
  readonly #descendants = new Set<number>();

  constructor(child: Child) {
    this.#child = child;
  }

  signal(signal: "SIGTERM" | "SIGKILL"): void {
    const { pid, exitCode, signalCode } = this.#child;
    if (pid === undefined) return;
    const running = exitCode === null && signalCode === null;
    if (process.platform === "win32") {
      const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
      if (running) spawnSync(taskkill, ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
      return;
    }
    if (running) for (const descendant of descendantsOf(pid)) this.#descendants.add(descendant);
    if (!send(-pid, signal) && running) send(pid, signal);
    // The group has had its SIGTERM, and many programs take a second one as "skip the clean-up".
    if (signal !== "SIGKILL") return;
    for (const descendant of this.#descendants) killWithGroup(descendant);
    this.#descendants.clear();
  }
}

/** Kills a process that is not our child, with its descendants and the process groups that they lead. */
export function killTree(pid: number): void {
  for (const member of [pid, ...descendantsOf(pid)]) killWithGroup(member);
}

function killWithGroup(pid: number): void {
  // To `kill`, -1 means every process.
  if (pid <= 1) return;
  send(-pid, "SIGKILL");
  send(pid, "SIGKILL");
}

function send(target: number, signal: NodeJS.Signals): boolean {
  return bestEffort(() => process.kill(target, signal)) ?? false;
}

function descendantsOf(root: number): number[] {
  const children = new Map<number, number[]>();
  for (const [pid, parent] of parents()) {
    const siblings = children.get(parent) ?? [];
    siblings.push(pid);
    children.set(parent, siblings);
  }
  const found = new Set(children.get(root));
  for (const pid of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found];
}

function parents(): [pid: number, parent: number][] {
  if (HAS_PROC) return allPids().map((pid) => [pid, Number(statusOf(pid)[1])]);
  const rows = ps("-A", "-o", "pid=", "-o", "ppid=").matchAll(/(\d+) +(\d+)/g);
  return [...rows].map(([, pid, parent]) => [Number(pid), Number(parent)]);
}

function allPids(): number[] {
  return readdirSync("/proc").map(Number).filter(Number.isInteger);
}

/** The fields of /proc/PID/stat that follow the program's name. */
function statusOf(pid: number): string[] {
  const stat = readProc(`${pid}/stat`);
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1");
  } catch {
    // It ended while we were looking, or it is another user's.
    return "";
  }
}

function ps(...args: string[]): string {
  return spawnSync("/bin/ps", args, { encoding: "utf8", env: { TZ: "UTC", LC_ALL: "C" } }).stdout ?? "";
}
