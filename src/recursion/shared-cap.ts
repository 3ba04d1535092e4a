import type { BudgetLimit } from "../domain/spec.ts";
import { untilAborted } from "../system/abort.ts";

/** A dollar limit that many runs draw on, such as a day's or an experiment's. */
export interface SharedCap {
  /** What a run that it stops reports as `stoppedBy`. */
  readonly limit: BudgetLimit;
  /**
   * Holds from `least` to `most` dollars, or refuses. It may wait for requests in flight, never for more.
   * Rejects with a `ConductorError` when the cap cannot be checked.
   */
  take(least: number, most: number, signal: AbortSignal): Promise<Grant | undefined>;
}

export interface Grant {
  readonly usd: number;
  /** Called once, with what was really spent. Must not throw. */
  readonly settle: (usd: number) => void;
}

/**
 * Where a shared cap keeps its total. `hold` is atomic, and holds as much of `most` as is left, or nothing.
 * It throws when the total cannot be read or kept.
 */
export interface SpendingStore {
  hold(least: number, most: number): Grant | undefined;
}

/** A cap with the ledger's manners: a request that doesn't fit waits for this process's own before it shrinks. */
export function sharedCap(limit: BudgetLimit, store: SpendingStore): SharedCap {
  let inFlight = 0;
  const waiting: (() => void)[] = [];
  const tracked = (grant: Grant): Grant => {
    inFlight += 1;
    return {
      usd: grant.usd,
      settle: (usd) => {
        grant.settle(usd);
        inFlight -= 1;
        for (const wake of waiting.splice(0)) wake();
      },
    };
  };
  return {
    limit,
    async take(least, most, signal) {
      for (;;) {
        let grant: Grant | undefined;
        try {
          grant = store.hold(inFlight > 0 ? most : least, most);
        } catch (error) {
          // The error stops a run, which would abort requests that are already paid for.
          if (inFlight === 0) throw error;
        }
        if (grant || inFlight === 0) return grant && tracked(grant);
        await untilAborted(new Promise<void>((wake) => waiting.push(wake)), signal);
      }
    },
  };
}
