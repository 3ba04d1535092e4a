import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { bestEffort } from "../../system/best-effort.ts";
import { isRunning } from "../../system/processes.ts";

export interface LiveSlot {
  /** Keeps the slot taken while this process lives, even if ours is killed. */
  handTo(pid: number): void;
  release(): void;
}

export interface SlotRequest {
  folder: string;
  limit: number;
  /** The longest that the slot is needed. After that it is free, whoever has its process ids by then. */
  seconds: number;
  signal: AbortSignal;
  onWait: () => void;
}

/** The format's version, the owner's process id and the expiry time. The file holds the child's id. */
const SLOT_NAME = /^v1-(\d+)-(\d+)-/;
const POLL_MS = 100;

/** Waits for one of `limit` places that all processes using `folder` share. */
export async function takeSlot(request: SlotRequest): Promise<LiveSlot> {
  mkdirSync(request.folder, { recursive: true, mode: 0o700 });
  for (;;) {
    const slot = tryToTake(request);
    if (slot) return slot;
    request.onWait();
    await setTimeout(POLL_MS * (1 + Math.random()), undefined, { signal: request.signal });
  }
}

/**
 * Writes a claim, then counts the claims. Of two racing processes at least one sees the other, so the limit
 * holds with no lock that a crash could leave behind. Synchronous, so that our own calls never race.
 */
function tryToTake({ folder, limit, seconds }: SlotRequest): LiveSlot | undefined {
  const file = join(folder, `v1-${process.pid}-${Math.ceil(Date.now() + seconds * 1000)}-${randomUUID()}`);
  writeFileSync(file, "");
  const slot: LiveSlot = {
    handTo: (pid) => bestEffort(() => writeFileSync(file, String(pid))),
    release: () => bestEffort(() => rmSync(file)),
  };
  if (countLive(folder) <= limit) return slot;
  slot.release();
  return undefined;
}

function countLive(folder: string): number {
  let live = 0;
  for (const name of readdirSync(folder)) {
    const [, owner, expires] = SLOT_NAME.exec(name) ?? [];
    if (owner === undefined) continue;
    const file = join(folder, name);
    const held = isRunning(Number(owner)) || isRunning(Number(bestEffort(() => readFileSync(file, "utf8"))));
    if (held && Date.now() < Number(expires)) live += 1;
    else bestEffort(() => rmSync(file));
  }
  return live;
}
