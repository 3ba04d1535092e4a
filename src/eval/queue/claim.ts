import type { Grant, SharedCap } from "../../recursion/shared-cap.ts";

/** One runner's attempt at a trial, as the dispatcher sees it: what it has asked, and the dollars that it holds. */
export class Claim {
  readonly id: string;
  silentTicks = 0;
  readonly #cap: SharedCap;
  readonly #closed = new AbortController();
  /** Each by the serial number of its request. */
  readonly #holds = new Map<number, Promise<number | undefined>>();
  readonly #unsettled = new Map<number, Grant>();
  readonly #heard = new Set<number>();

  constructor(id: string, cap: SharedCap) {
    this.id = id;
    this.#cap = cap;
  }

  /** False for a request that is being repeated. */
  isFirstTime(serial: number): boolean {
    return this.#heard.size < this.#heard.add(serial).size;
  }

  /** The dollars granted, or undefined for a refusal. Rejects if the claim is closed while it waits. */
  hold(serial: number, least: number, most: number): Promise<number | undefined> {
    const held = this.#holds.get(serial) ?? this.#take(serial, least, most);
    this.#holds.set(serial, held);
    return held;
  }

  settle(serial: number, usd: number): void {
    this.#unsettled.get(serial)?.settle(usd);
    this.#unsettled.delete(serial);
  }

  /** A request that was never settled may have been sent, so its worst case stays charged. */
  close(): void {
    this.#closed.abort(new Error("The claim is over."));
    for (const [serial, { usd }] of this.#unsettled) this.settle(serial, usd);
  }

  async #take(serial: number, least: number, most: number): Promise<number | undefined> {
    const { signal } = this.#closed;
    const grant = await this.#cap.take(least, most, signal);
    if (signal.aborted) grant?.settle(0);
    signal.throwIfAborted();
    if (grant) this.#unsettled.set(serial, grant);
    return grant?.usd;
  }
}
