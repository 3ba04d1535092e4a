import type { Pool } from "../pool/pool.ts";
import { onAbort } from "../system/abort.ts";
import type { Run } from "./run.ts";

interface Line {
  running: number;
  readonly most: number;
  /** In order of arrival. */
  readonly waiting: Set<() => void>;
}

/**
 * Lets runs begin in turn. Runs that all began at once would share the workers' requests evenly, and could all reach
 * their time limit half done. So no more run on one pool than its workers take requests at once.
 */
export class RunQueue {
  /** The most runs at once, over all pools. */
  most = Infinity;
  readonly #lines = new Map<string, Line>();
  #running = 0;

  /** Calls `begin` when it is the run's turn, or at once when it is stopped, so that it can end. */
  enter<T>(run: Run, pool: Pool, begin: () => Promise<T>): Promise<T> {
    const { workers, check, tools } = run.record.spec;
    // A run that a check or a tool starts must not wait behind the run that is waiting for it.
    const key = `${check !== undefined} ${tools !== undefined} ${workers.join("\n")}`;
    const line = this.#lines.get(key) ?? {
      running: 0,
      most: Math.max(
        1,
        pool.ranked.reduce((sum, { concurrency }) => sum + concurrency, 0),
      ),
      waiting: new Set(),
    };
    this.#lines.set(key, line);
    return new Promise((resolve) => {
      const admit = (): void => {
        if (!line.waiting.delete(admit)) return;
        line.running += 1;
        this.#running += 1;
        resolve(begin().finally(() => this.#leave(key, line)));
      };
      line.waiting.add(admit);
      this.#admitNext();
      // After the code that stopped it has gone on, since it may stop the other runs too.
      if (line.waiting.has(admit)) onAbort(run.request.scope.run.signal, () => queueMicrotask(admit));
    });
  }

  #leave(key: string, line: Line): void {
    line.running -= 1;
    this.#running -= 1;
    // To the back, so that under `most` the pools take turns.
    this.#lines.delete(key);
    if (line.running + line.waiting.size > 0) this.#lines.set(key, line);
    this.#admitNext();
  }

  #admitNext(): void {
    for (const line of this.#lines.values()) {
      for (const admit of line.waiting) {
        if (line.running >= line.most || this.#running >= this.most) break;
        admit();
      }
    }
  }
}
