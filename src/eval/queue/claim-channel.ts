import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";
import type { SharedCap } from "../../recursion/shared-cap.ts";
import { untilAborted } from "../../system/abort.ts";
import { type Answer, channelOf, type Message, MOST_SILENT_TICKS, type Request } from "./messages.ts";

/** A channel that has been quiet for this long asks whether its trial is still wanted. */
const ALIVE_TICKS = 2;

interface Unanswered {
  text: string;
  ticks: number;
  resolve: (answer: Answer) => void;
}

/** A runner's channel to the dispatcher of one trial. Publishing can lose a message, so each is repeated until answered. */
export class ClaimChannel {
  readonly claim = randomUUID();
  /** Aborted when the trial is no longer this runner's, or its dispatcher is gone. */
  readonly over = new AbortController();
  /** The server was away at some time during the trial. */
  wasCut = false;
  readonly #redis: Redis;
  readonly #address: string;
  readonly #sender: Pick<Message, "ticket" | "runner">;
  readonly #unanswered = new Map<number, Unanswered>();
  readonly #told: Promise<unknown>[] = [];
  #serial = 0;
  #silentTicks = 0;

  constructor(redis: Redis, dispatcher: string, sender: Pick<Message, "ticket" | "runner">) {
    this.#redis = redis;
    this.#address = channelOf(dispatcher);
    this.#sender = sender;
  }

  /** The job's spending cap, which the dispatcher keeps. */
  get cap(): SharedCap {
    return {
      limit: "usd",
      take: async (least, most, signal) => {
        const asked = this.ask({ type: "hold", least, most });
        const settle = ({ serial }: Answer, usd: number): void =>
          this.tell({ type: "settle", hold: serial, usd });
        const answer = await untilAborted(asked, signal).catch((error: unknown) => {
          asked.then((late) => settle(late, 0)).catch(() => {});
          throw error;
        });
        return answer.usd === undefined
          ? undefined
          : { usd: answer.usd, settle: (usd) => settle(answer, usd) };
      },
    };
  }

  /** Rejects once the channel is over. */
  ask(request: Request): Promise<Answer> {
    const serial = ++this.#serial;
    const text = this.#message(serial, request);
    const answered = new Promise<Answer>((resolve) =>
      this.#unanswered.set(serial, { text, ticks: 0, resolve }),
    );
    void this.#publish(text).then((listeners) => {
      // What a job that has ended left in the queue is dropped at once. One that is only reconnecting offers it again.
      if (listeners === 0 && request.type === "begin") this.close();
    });
    return untilAborted(answered, this.over.signal);
  }

  tell(request: Request): void {
    this.#told.push(this.ask(request).catch(() => {}));
  }

  /** The final request waits for everything that was told, since the dispatcher hears nothing after it. */
  async finish(request: Request): Promise<void> {
    await Promise.all(this.#told);
    await this.ask(request);
  }

  hear(answer: Answer): void {
    this.#silentTicks = 0;
    if (answer.over) return this.close();
    this.#unanswered.get(answer.serial)?.resolve(answer);
    this.#unanswered.delete(answer.serial);
  }

  tick(): void {
    if (this.#redis.status !== "ready") {
      this.wasCut = true;
      return;
    }
    this.#silentTicks += 1;
    if (this.#silentTicks > MOST_SILENT_TICKS) return this.close();
    if (this.#silentTicks >= ALIVE_TICKS) void this.#publish(this.#message(0, { type: "alive" }));
    for (const message of this.#unanswered.values())
      if (++message.ticks > 1) void this.#publish(message.text);
  }

  #message(serial: number, request: Request): string {
    return JSON.stringify({ ...this.#sender, claim: this.claim, serial, request } satisfies Message);
  }

  #publish(text: string): Promise<number | undefined> {
    return this.#redis.publish(this.#address, text).catch(() => undefined);
  }

  close(): void {
    this.over.abort(new Error("The trial is no longer this runner's."));
  }
}
