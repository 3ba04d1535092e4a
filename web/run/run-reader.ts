import { messageOf } from "../../src/errors.ts";
import { FEED_VERSION, type Feed } from "../../src/viewer/feed.ts";
import { Refusal, type Source } from "../sources/source.ts";
import { Trace } from "./trace.ts";

const PAUSE_MS = { served: 250, hosted: 1000, idle: 2000 };

export interface Reading {
  trace?: Trace;
  /** While the run goes on: when its active time was 0, and when the page last knew of it. Both by the wall clock. */
  clock?: { zero: number; stoppedAt?: number };
  problem?: string;
}

/** Folds a run's events as they arrive, for as long as more may come. */
export class RunReader {
  /** Ends the pause before the next reading. */
  wake = (): void => {};
  readonly #id: string;
  readonly #source: Source;
  readonly #show: (reading: Reading) => void;
  readonly #left = new AbortController();
  #trace: Trace | undefined;
  #clock: Reading["clock"];
  #next = 0;

  constructor(id: string, source: Source, show: (reading: Reading) => void) {
    this.#id = id;
    this.#source = source;
    this.#show = show;
  }

  stop(): void {
    this.#left.abort();
  }

  async follow(): Promise<void> {
    const { signal } = this.#left;
    while (!signal.aborted) {
      try {
        if (!this.#trace || this.#clock || !document.hidden) await this.#read();
        if (!this.#mayChange()) return;
      } catch (error) {
        if (signal.aborted) return;
        this.#clock &&= { stoppedAt: Date.now(), ...this.#clock };
        this.#show({ trace: this.#trace, clock: this.#clock, problem: messageOf(error) });
        if (!this.#source.cancel || error instanceof Refusal) return;
      }
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        const watched = this.#source.actions ? PAUSE_MS.served : PAUSE_MS.hosted;
        const isLive = this.#clock && this.#clock.stoppedAt === undefined && !document.hidden;
        setTimeout(resolve, isLive ? watched : PAUSE_MS.idle);
      });
    }
  }

  async #read(): Promise<void> {
    const { signal } = this.#left;
    // The ending of a run whose process died is not stored, so whatever happens next takes its position.
    if (this.#trace?.record.result.status === "interrupted") {
      const [first, second] = (await this.#source.read(this.#id, this.#next - 1, signal)).events;
      const isSame = !second && first?.type === "run_ended" && first.status === "interrupted";
      if (isSame) return this.#show({ trace: this.#trace });
      this.#next = 0;
    }
    const feed = await this.#source.read(this.#id, this.#next, signal);
    const trace = folded(this.#trace, feed);
    this.#trace = trace;
    this.#next = feed.next;
    this.#clock = trace.record.result.status === "running" ? this.#clockAfter(feed, trace) : undefined;
    this.#show({ trace, clock: this.#clock });
  }

  #clockAfter({ sentAt, events }: Feed, { epoch, record }: Trace): Reading["clock"] {
    const activeMs = epoch === undefined ? record.result.usage.seconds * 1000 : sentAt - epoch;
    if (!this.#source.cancel) return { zero: sentAt - activeMs, stoppedAt: sentAt };
    // The sender's clock may differ from this page's. Only the time since the feed came is read from ours.
    const knowsBetter = epoch !== undefined || events.length > 0;
    return { zero: this.#clock && !knowsBetter ? this.#clock.zero : Date.now() - activeMs };
  }

  /** Any process may resume a run that is not done. A chat may hold many old pages, so those stop asking. */
  #mayChange(): boolean {
    const status = this.#trace?.record.result.status;
    if (this.#source.actions) return status !== "done";
    return this.#source.cancel !== undefined && (status === "running" || status === "waiting");
  }
}

function folded(earlier: Trace | undefined, { version, events, drafts = {}, rating }: Feed): Trace {
  if (version !== FEED_VERSION) throw new Refusal("The server was updated. Reload the page.");
  let trace = earlier;
  for (const event of events) {
    if (event.type === "run_started") trace = new Trace(event);
    else trace?.apply(event);
  }
  if (!trace) throw new Refusal("The run's first event is missing.");
  trace.showDrafts(drafts);
  trace.rating = rating;
  return trace;
}
