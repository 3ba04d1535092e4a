import { onAbort } from "../system/abort.ts";

/** A worker's limit on requests in flight, served in order of arrival. */
export class Slots {
  #free: number;
  readonly #queue = new Set<() => void>();

  constructor(count: number) {
    this.#free = count;
  }

  /** An abort while it waits rejects it, and no slot is taken. */
  async take(signal: AbortSignal): Promise<void> {
    if (this.#free > 0) {
      this.#free -= 1;
      return;
    }
    await new Promise<void>((resolve, reject) => {
      const admit = (): void => {
        unsubscribe();
        resolve();
      };
      this.#queue.add(admit);
      const unsubscribe = onAbort(signal, () => {
        this.#queue.delete(admit);
        reject(signal.reason);
      });
    });
  }

  release(): void {
    const [next] = this.#queue;
    if (next) {
      this.#queue.delete(next);
      next();
    } else {
      this.#free += 1;
    }
  }
}

/** Books a worker's next request, and says how many milliseconds away its turn is. */
export type Pacer = (worker: string, requestsPerMinute: number) => number | Promise<number>;

/** Spaces requests evenly within this process. */
export function localPacer(): Pacer {
  const nextTurn = new Map<string, number>();
  return (worker, requestsPerMinute) => {
    const now = performance.now();
    const turn = Math.max(now, nextTurn.get(worker) ?? 0);
    nextTurn.set(worker, turn + 60_000 / requestsPerMinute);
    return turn - now;
  };
}
