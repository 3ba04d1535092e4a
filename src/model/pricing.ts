export interface TokenUsage {
  /** All input, cached or not. */
  inputTokens: number;
  /** All billed output, reasoning included. */
  outputTokens: number;
  /** The part of the input that was read from a cache. */
  cachedInputTokens?: number;
  /** The part of the input that was written to a cache. */
  cacheWriteTokens?: number;
  /** The part of the output that was reasoning. */
  reasoningTokens?: number;
  /** The cost, when the server reports it. It wins over any price. */
  usd?: number;
}

/** Dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  /** Reading from a cache, and writing to one. Each defaults to `input`. */
  cachedInput?: number;
  cacheWrite?: number;
}

export interface Pricing {
  /** The usual rate, for people and planners to read. */
  readonly listed: Price;
  /**
   * The dearest rates at which a request of at most `inputTokens` can be billed. Reservations use it.
   * `input` is the cache-write rate only if the request asks for a write, or the provider may write unasked.
   */
  worstRate(inputTokens: number, writesCache: boolean): Price;
  cost(usage: TokenUsage): number;
}

/** A price that a config gives. Nothing says when its server writes to a cache, so any request may. */
export function flatPricing(price: Price): Pricing {
  const { input, output, cachedInput = input, cacheWrite = input } = price;
  const worst = { input: Math.max(input, cachedInput, cacheWrite), output };
  return { listed: price, worstRate: () => worst, cost: (usage) => costAt(price, usage) };
}

export function costAt(
  { input, output, cachedInput = input, cacheWrite = input }: Price,
  usage: TokenUsage,
): number {
  const {
    inputTokens,
    outputTokens,
    cachedInputTokens: read = 0,
    cacheWriteTokens: written = 0,
    usd,
  } = usage;
  const fresh = Math.max(0, inputTokens - read - written);
  return usd ?? (fresh * input + read * cachedInput + written * cacheWrite + outputTokens * output) / 1e6;
}

/** Stands in for a price that is unknown. It is that of the dearest model of the default pool. */
export const ASSUMED: Pricing = flatPricing({ input: 4, output: 20 });

export const FREE: Pricing = flatPricing({ input: 0, output: 0 });
