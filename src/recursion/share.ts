export interface Amount {
  usd: number;
  tokens: number;
  calls: number;
}

export const nothing = (): Amount => ({ usd: 0, tokens: 0, calls: 0 });

export function add(total: Amount, amount: Amount, times = 1): Amount {
  total.usd += times * amount.usd;
  total.tokens += times * amount.tokens;
  total.calls += times * amount.calls;
  return total;
}

/** A step that may make any number of calls has a weight. Any other needs a known amount. */
export type Need = { weight: number } | Amount;

/**
 * One step's part of the budget. It is a promise, not a ceiling: an open-ended step may use whatever is not
 * promised to a sibling that is still at work, so what a step leaves goes back to the others at once.
 */
export class Share {
  readonly #parent: Share | undefined;
  readonly #siblings: Set<Share>;
  readonly #promised: Amount;
  readonly #isOpenEnded: boolean;
  readonly #spent = nothing();
  readonly #held = nothing();
  #hasAskedWorker = false;

  private constructor(
    parent: Share | undefined,
    siblings: Set<Share>,
    promised: Amount,
    isOpenEnded: boolean,
  ) {
    this.#parent = parent;
    this.#siblings = siblings.add(this);
    this.#promised = promised;
    this.#isOpenEnded = isOpenEnded;
  }

  /** Known needs are met first, and the rest of `free` is divided by weight. */
  static split(free: Amount, needs: readonly Need[], parent: Share | undefined): Share[] {
    const rest = { ...free };
    let weights = 0;
    for (const need of needs) {
      if ("weight" in need) weights += need.weight;
      else add(rest, need, -1);
    }
    const siblings = new Set<Share>();
    return needs.map((need) => {
      if (!("weight" in need)) return new Share(parent, siblings, need, false);
      const promised = add(nothing(), rest, need.weight / (weights || 1));
      return new Share(parent, siblings, { ...promised, calls: Math.floor(promised.calls) }, true);
    });
  }

  /** Makes sure that `next` is promised on top of all that is spent and held, here and above. */
  keep(next: Amount): void {
    const needed = add(add({ ...next }, this.#spent), this.#held);
    for (const key of ["usd", "tokens", "calls"] as const)
      this.#promised[key] = Math.max(this.#promised[key], needed[key]);
    this.#parent?.keep(next);
  }

  noteStep(): void {
    this.#hasAskedWorker = true;
    this.#parent?.noteStep();
  }

  /** Gives back what is left. */
  end(): void {
    this.#siblings.delete(this);
  }

  count(what: "spent" | "held", amount: Amount, times = 1): void {
    add(what === "spent" ? this.#spent : this.#held, amount, times);
    this.#parent?.count(what, amount, times);
  }

  /**
   * What others are still promised, here and above. `lessHeld` leaves out what their requests in flight hold.
   * `asLastChance` waives it where this branch has asked no worker yet: one whole reply is worth more than several that are cut off.
   */
  promisedToOthers(lessHeld: boolean, asLastChance = false): Amount {
    const total = this.#parent?.promisedToOthers(lessHeld, asLastChance) ?? nothing();
    const isWaived = asLastChance && !this.#hasAskedWorker;
    if (!this.#isOpenEnded || isWaived) return total;
    for (const other of this.#siblings) {
      if (other === this) continue;
      const left = add(add({ ...other.#promised }, other.#spent, -1), other.#held, lessHeld ? -1 : 0);
      add(total, {
        usd: Math.max(0, left.usd),
        tokens: Math.max(0, left.tokens),
        calls: Math.max(0, left.calls),
      });
    }
    return total;
  }
}
