import type { Budget, BudgetLimit } from "../domain/spec.ts";
import type { Charge } from "../events/events.ts";
import { untilAborted } from "../system/abort.ts";
import { type Amount, add, nothing, type Share } from "./share.ts";
import type { SharedCap } from "./shared-cap.ts";

/** The worst case of a request that has not been sent. */
export interface Quote {
  inputTokens: number;
  /** The output cap that it wants, and the least that is worth sending. */
  cap: number;
  floor: number;
  /** With less than this it would rather wait, or borrow from other steps. Without it, that is `cap`. */
  enough?: number;
  /** It follows a reply that was cut off, so its branch has paid and still has nothing to show. */
  isRetry?: boolean;
  /** It asks for a plan, which gives its branch nothing to show. */
  plans?: boolean;
  /** Dollars per million tokens, at the dearest tier that it could be billed at. */
  rate: { input: number; output: number };
  /** It writes the run's answer, so it may use the room kept for that. */
  writesAnswer?: boolean;
  /** Its dollars are a recording's, and count against no shared cap. */
  replayed?: boolean;
  share?: Share;
  /** What must be left after it, for the request that will follow. */
  keep?: Amount;
}

export interface Reservation {
  /** Its `outputTokens` is the cap to send. */
  readonly worstCase: Charge;
  /** Call if the reply ran into its cap. Returns the limit that had lowered the cap, if one had. */
  ranOut(): BudgetLimit | undefined;
  /** Call once: with what the request cost, or with nothing if it was never sent. */
  settle(charge?: Charge): void;
}

export class OutOfBudget extends Error {
  override readonly name = "OutOfBudget";
  readonly limit: BudgetLimit;

  constructor(limit: BudgetLimit) {
    super(`The ${limit} limit leaves no room for another request.`);
    this.limit = limit;
  }
}

export function usdOf(quote: Quote, outputTokens: number): number {
  return (quote.inputTokens * quote.rate.input + outputTokens * quote.rate.output) / 1e6;
}

/** The least that `quote` needs. */
export function leastOf(quote: Quote): Amount {
  return { usd: usdOf(quote, quote.floor), tokens: quote.inputTokens + quote.floor, calls: 1 };
}

/** A hold of more than this part of what is free may well keep another request waiting. */
const LARGE_PART = 1 / 16;

type Fit = { cap: number; limit?: BudgetLimit };

/** A run's one account. No request starts unless its worst case fits beside those in flight. */
export class Ledger {
  readonly #budget: Budget;
  readonly #sharedCaps: readonly SharedCap[];
  readonly #spent: Amount;
  readonly #held = nothing();
  #answerRoom: ((isBesideOthers: boolean) => Amount) | undefined;
  #closedBy: BudgetLimit | undefined;
  #cutAnswerAt = 0;
  #metSharedCap = false;
  readonly #waiting: (() => void)[] = [];

  constructor(budget: Budget, sharedCaps: readonly SharedCap[] = [], spent?: Amount) {
    this.#budget = budget;
    this.#sharedCaps = sharedCaps;
    this.#spent = spent ?? nothing();
  }

  /** Not yet spent. Requests in flight may still use some of it. */
  get left(): Amount {
    return {
      usd: this.#budget.usd - this.#spent.usd,
      tokens: this.#budget.tokens - this.#spent.tokens,
      calls: this.#budget.calls - this.#spent.calls,
    };
  }

  /** A shared cap has refused a request, or lowered its output cap. */
  get metSharedCap(): boolean {
    return this.#metSharedCap;
  }

  /** The most output with which the budget has cut an answer off, or 0. Another is worth buying only with more. */
  get cutAnswerAt(): number {
    return this.#cutAnswerAt;
  }

  /** Holds back that much until a request that writes the answer starts. It grows as the task shows its needs. */
  keepAnswerRoom(room: ((isBesideOthers: boolean) => Amount) | undefined): void {
    this.#answerRoom = room;
  }

  /** Refuses every later request. */
  close(limit: BudgetLimit): void {
    this.#closedBy ??= limit;
  }

  /** What the steps under `share` can count on: `left`, less the answer's room and what others are promised. */
  leftFor(share: Share | undefined): Amount {
    return this.#free({ share }, false);
  }

  /** The limit that `quote` would break even at its floor and with nothing in flight, if any. */
  refuses(quote: Quote): BudgetLimit | undefined {
    const { cap, limit } = this.#fit(quote, false);
    return cap < quote.floor ? limit : undefined;
  }

  /** Whether a lower bound on the input of `quote` could spare it, or another request, a wait or a cut. */
  isTight(quote: Quote): boolean {
    const free = this.#free(quote, true);
    const isLarge = usdOf(quote, 0) > free.usd * LARGE_PART || quote.inputTokens > free.tokens * LARGE_PART;
    return isLarge || this.#fit(quote, true).cap < quote.cap;
  }

  /** The most input with which `quote` would fit at its floor. */
  largestInput(quote: Quote): number {
    const free = this.#free(quote, false);
    const usd = free.usd - (quote.floor * quote.rate.output) / 1e6;
    return Math.min(free.tokens - quote.floor, tokensFor(usd, quote.rate.input));
  }

  /**
   * Waits for requests in flight while they are what stands in the way. Then it lowers the cap, or throws
   * `OutOfBudget`. It quotes again after each wait, since a finished request may have tightened the bound.
   */
  async reserve(quoteNow: () => Quote, signal: AbortSignal): Promise<Reservation> {
    let quote = quoteNow();
    let fit = this.#fit(quote, true);
    while (fit.cap < enoughFor(quote) && this.#held.calls > 0 && this.#isHeldUp(quote, fit)) {
      await untilAborted(new Promise<void>((wake) => this.#waiting.push(wake)), signal);
      quote = quoteNow();
      fit = this.#fit(quote, true);
    }
    if (fit.limit && fit.cap < quote.floor) throw new OutOfBudget(fit.limit);

    const { share } = quote;
    const hold = { usd: usdOf(quote, fit.cap), tokens: quote.inputTokens + fit.cap, calls: 1 };
    add(this.#held, hold);
    share?.count("held", hold);
    if (!quote.plans) share?.noteStep();
    if (quote.keep) share?.keep(quote.keep);
    if (quote.writesAnswer) this.#answerRoom = undefined;
    const settlers: ((usd: number) => void)[] = [];
    const settle = (charge?: Charge): void => {
      for (const settleShared of settlers) settleShared(charge?.usd ?? 0);
      this.#release(hold, charge, share);
    };

    let { cap, limit } = fit;
    const sharedCaps = quote.replayed || hold.usd === 0 ? [] : this.#sharedCaps;
    try {
      for (const shared of sharedCaps) {
        const grant = await shared.take(usdOf(quote, quote.floor), usdOf(quote, cap), signal);
        this.#metSharedCap ||= !grant || grant.usd < usdOf(quote, cap);
        if (!grant) throw new OutOfBudget(shared.limit);
        settlers.push(grant.settle);
        if (grant.usd >= usdOf(quote, cap)) continue;
        cap = Math.max(quote.floor, tokensFor(grant.usd - usdOf(quote, 0), quote.rate.output));
        limit = shared.limit;
      }
    } catch (error) {
      settle();
      throw error;
    }
    const worstCase = { inputTokens: quote.inputTokens, outputTokens: cap, usd: usdOf(quote, cap) };
    const ranOut = (): BudgetLimit | undefined => {
      if (limit && quote.writesAnswer) this.#cutAnswerAt = Math.max(this.#cutAnswerAt, cap);
      return limit;
    };
    return { worstCase, ranOut, settle };
  }

  #release(hold: Amount, charge: Charge | undefined, share: Share | undefined): void {
    add(this.#held, hold, -1);
    share?.count("held", hold, -1);
    // Sums of dollars drift, and nothing is held when nothing is in flight.
    if (this.#held.calls === 0) this.#held.usd = 0;
    if (charge) {
      const spent = { usd: charge.usd, tokens: charge.inputTokens + charge.outputTokens, calls: 1 };
      add(this.#spent, spent);
      share?.count("spent", spent);
    }
    if (this.#waiting.length === 0) return;
    for (const wake of this.#waiting.splice(0)) wake();
  }

  #isHeldUp(quote: Quote, now: Fit): boolean {
    const { cap } = this.#fit(quote, false);
    return cap < quote.floor || cap > now.cap;
  }

  #free(
    { writesAnswer, share, keep, isRetry }: Partial<Quote>,
    lessHeld: boolean,
    asLastChance = false,
  ): Amount {
    const free = this.left;
    if (lessHeld) add(free, this.#held, -1);
    if (this.#answerRoom && !writesAnswer) add(free, this.#answerRoom(lessHeld && this.#held.calls > 0), -1);
    if (share && !(isRetry && asLastChance)) add(free, share.promisedToOthers(lessHeld, asLastChance), -1);
    return keep ? add(free, keep, -1) : free;
  }

  /** The largest cap that fits, and the limit that keeps it below the one wanted. */
  #fit(quote: Quote, lessHeld: boolean): Fit {
    const fair = this.#fitIn(this.#free(quote, lessHeld), quote);
    // A turn that calls tools is never a last chance, since its worker can still be told to answer.
    const mayBorrow = quote.share && !quote.keep && (fair.cap < quote.floor || !quote.plans);
    if (fair.cap >= enoughFor(quote) || !mayBorrow) return fair;
    return this.#fitIn(this.#free(quote, lessHeld, true), quote);
  }

  #fitIn(free: Amount, quote: Quote): Fit {
    if (this.#closedBy || free.calls < 1) return { cap: -1, limit: this.#closedBy ?? "calls" };
    const byTokens = free.tokens - quote.inputTokens;
    const byUsd = tokensFor(Math.max(0, free.usd) - usdOf(quote, 0), quote.rate.output);
    if (Math.min(byTokens, byUsd) >= quote.cap) return { cap: quote.cap };
    return byUsd < byTokens ? { cap: byUsd, limit: "usd" } : { cap: byTokens, limit: "tokens" };
  }
}

function enoughFor({ cap, floor, enough = cap }: Quote): number {
  return Math.max(floor, Math.min(cap, enough));
}

/** Far below any price, and above the error in a sum of prices. */
export const ROUNDING_USD = 1e-12;

function tokensFor(usd: number, rate: number): number {
  if (usd < -ROUNDING_USD) return -1;
  return rate === 0 ? Infinity : Math.floor(((usd + ROUNDING_USD) * 1e6) / rate);
}
