import { ModelError } from "../model/model-error.ts";
import type { Clock } from "../recursion/clock.ts";

/** Ends a request that takes too long, or that falls silent once its text has begun. Thinking first is no stall. */
export class Watchdog {
  readonly #request: AbortController;
  readonly #clock: Clock;
  readonly #stallSeconds: number;
  readonly #endOverall: () => void;
  #endStall: (() => void) | undefined;
  #lastHeard = 0;

  constructor(
    { timeoutSeconds, stallSeconds }: { timeoutSeconds: number; stallSeconds: number },
    request: AbortController,
    clock: Clock,
  ) {
    this.#request = request;
    this.#clock = clock;
    this.#stallSeconds = stallSeconds;
    const start = clock.now();
    this.#endOverall = this.#failAfter(() => start, timeoutSeconds, "no whole reply", "timeoutSeconds");
  }

  heard(delta: string): void {
    this.#lastHeard = this.#clock.now();
    if (delta)
      this.#endStall ??= this.#failAfter(
        () => this.#lastHeard,
        this.#stallSeconds,
        "the reply stalled: nothing",
        "stallSeconds",
      );
  }

  end(): void {
    this.#endOverall();
    this.#endStall?.();
  }

  #failAfter(since: () => number, seconds: number, what: string, setting: string): () => void {
    return this.#clock.when(
      () => since() + seconds * 1000,
      () => {
        const message = `${what} came in ${seconds} s. If the model needs longer, raise its ${setting}.`;
        this.#request.abort(new ModelError("outage", message));
      },
    );
  }
}
