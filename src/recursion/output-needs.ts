import type { Effort } from "../domain/spec.ts";
import { isStepPath } from "../domain/path.ts";
import type { RunEvent } from "../events/events.ts";

/** Reasoning models think inside the cap, so these are far above the length of any reply. */
export const STEP_CAPS: Record<Effort, number> = { low: 32_000, medium: 32_000, high: 64_000, max: 128_000 };
/** What a reply to a hard task is taken to need, until one has been seen. */
export const GUESSED_NEEDS: Record<Effort, number> = { low: 4000, medium: 8000, high: 16_000, max: 32_000 };

/** The next reply may well be longer than the longest so far. */
const MARGIN = 1.2;
/** A reply that was cut off would have gone on. */
const UNSEEN_REST = 1.5;

/** How many output tokens, thinking included, the workers of one run have needed for a step of its task. */
export class OutputNeeds {
  readonly #longest = new Map<string, number>();

  apply(event: RunEvent): void {
    if (event.type !== "call_ended" || event.estimated || !isStepPath(event.path)) return;
    const { worker, charge, reply } = event;
    if (reply?.finish !== "stop" && reply?.finish !== "length") return;
    const tokens = charge.outputTokens * (reply.finish === "length" ? UNSEEN_REST : 1);
    this.#longest.set(worker, Math.max(Math.ceil(tokens * MARGIN), this.shownBy(worker) ?? 0));
  }

  shownBy(worker: string): number | undefined {
    return this.#longest.get(worker);
  }

  /** A worker that has not replied yet is taken to need as much as any that has. */
  of(worker: string): number | undefined {
    return this.shownBy(worker) ?? (this.#longest.size > 0 ? Math.max(...this.#longest.values()) : undefined);
  }
}
