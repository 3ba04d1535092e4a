import { randomUUID } from "node:crypto";
import { z } from "zod";
import { isRunning, thisMachine } from "../system/processes.ts";
import type { Database } from "./database.ts";

const LEASE_MS = 10_000;

const leaseRow = z.object({ host: z.string(), pid: z.number(), expires_at: z.number() });

/**
 * This process's hold on the runs that name it as their owner. Every journal write checks the owner, so a
 * process that stalls past its lease and is replaced can write nothing more. If nobody took its runs meanwhile, as
 * after a laptop's sleep, it renews the lease and goes on.
 */
export class Lease {
  readonly owner = randomUUID();
  readonly host = thisMachine();
  readonly #database: Database;
  #renewedAt = 0;
  #generation = 0;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Cheap to call often. */
  renew(): void {
    const now = Date.now();
    if (Math.abs(now - this.#renewedAt) < LEASE_MS / 5 && this.#generation === this.#database.generation)
      return;
    this.#database.run(
      "REPLACE INTO leases VALUES (?, ?, ?, ?)",
      this.owner,
      this.host,
      process.pid,
      now + LEASE_MS,
    );
    if (this.#renewedAt === 0) this.#database.run("DELETE FROM leases WHERE expires_at < ?", now);
    this.#renewedAt = now;
    this.#generation = this.#database.generation;
  }

  /** Whether `owner` still holds its runs. A killed process on this machine is known at once. */
  isHeldBy(owner: string | null): boolean {
    if (owner === null) return false;
    if (owner === this.owner) return true;
    const lease = leaseRow.safeParse(
      this.#database.all("SELECT * FROM leases WHERE owner = ?", owner)[0],
    ).data;
    return lease !== undefined && lease.expires_at > Date.now() && !this.hasDied(lease);
  }

  /** Can be known only of a process on this machine. */
  hasDied({ host, pid }: { host: string; pid: number }): boolean {
    return host === this.host && !isRunning(pid);
  }
}
