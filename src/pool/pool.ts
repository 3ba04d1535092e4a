import type { Scope } from "../recursion/scope.ts";
import { PRIOR_ACCURACY } from "./profiles/ranking.ts";
import { MAJORITY, VoteWorker } from "./vote.ts";
import { type AnsweringWorker, isAnswering, type PoolWorker, vendorOf, WorkerFailed } from "./worker.ts";

/** What measurement says of workers. */
export interface Ranking {
  /** The chance of a right answer, from 0 to 1. Undefined for a worker that has not been measured. */
  score(worker: string): number | undefined;
  /** The mean cost of one measured task, at today's price. */
  meanUsd?(worker: string): number | undefined;
  /** The measurements in a line, for a planner to read. */
  summary(worker: string): string | undefined;
  /** Whether one of `rivals` beats it on every count. */
  isOutclassed(worker: string, rivals: readonly string[]): boolean;
}

export const UNMEASURED: Ranking = {
  score: () => undefined,
  summary: () => undefined,
  isOutclassed: () => false,
};

/** The workers of one run, in the order that gives each its id. The conductor is not yet among them. */
export class Pool {
  readonly workers: readonly PoolWorker[];
  readonly ranking: Ranking;
  /** The workers that answer by themselves: the likeliest to be right first, then in the pool's order. */
  readonly ranked: readonly AnsweringWorker[];
  /** The first vote among `workers`, else the built-in one. */
  readonly vote: PoolWorker;
  /** False where who answers is the thing measured, so that a step which fails stays failed. */
  readonly hasSubstitutes: boolean;

  constructor(workers: readonly PoolWorker[], ranking: Ranking = UNMEASURED, { hasSubstitutes = true } = {}) {
    this.ranking = ranking;
    this.hasSubstitutes = hasSubstitutes;
    this.ranked = workers.filter(isAnswering).sort((a, b) => this.chanceOf(b.name) - this.chanceOf(a.name));
    const names = this.ranked.map(({ name }) => name);
    this.workers = workers.map((worker) => (worker instanceof VoteWorker ? worker.among(names) : worker));
    this.vote =
      this.workers.find((worker) => !isAnswering(worker)) ?? new VoteWorker({ name: MAJORITY }, names);
  }

  /** `ranking.score`, with a prior for a worker that has not been measured. */
  chanceOf(worker: string): number {
    return this.ranking.score(worker) ?? PRIOR_ACCURACY;
  }

  find(name: string): AnsweringWorker | undefined {
    return this.ranked.find((worker) => worker.name === name);
  }

  /** `ranked`, with resting workers last: they are asked only when nobody else is left. */
  get inOrderOfAsking(): readonly AnsweringWorker[] {
    if (!this.ranked.some(isResting)) return this.ranked;
    return [...this.ranked.filter((worker) => !isResting(worker)), ...this.ranked.filter(isResting)];
  }

  /** Those of `ranked` that are available: each vendor's best before any vendor's second. */
  get acrossVendors(): readonly AnsweringWorker[] {
    const { available } = this;
    const ready = this.ranked.filter((worker) => available.includes(worker));
    const placeAtVendor = (worker: AnsweringWorker): number =>
      ready.filter((other) => vendorOf(other) === vendorOf(worker)).indexOf(worker);
    return ready.toSorted((a, b) => placeAtVendor(a) - placeAtVendor(b));
  }

  /** Leaves out resting workers, unless all are resting. */
  get available(): readonly PoolWorker[] {
    return this.ranked.every(isResting) ? this.workers : this.workers.filter((worker) => !isResting(worker));
  }
}

function isResting(worker: PoolWorker): boolean {
  return isAnswering(worker) && worker.health.resting;
}

/**
 * Tries `first`, then each of `substitutes()` that has not been tried, until one succeeds. A resting `first` is
 * passed over while a substitute is ready. `describe` words the warning about each change.
 */
export async function withSubstitutes<W extends PoolWorker, T>(
  scope: Scope,
  first: W,
  substitutes: () => readonly W[],
  attempt: (worker: W) => Promise<T>,
  describe: (to: string, cause: string) => string,
): Promise<T> {
  const onMove = (from: W, to: W, why: string, fault?: string): void => {
    const cause = `${from.name} ${why}`;
    scope.warn("substituted", describe(to.name, cause), { worker: from.name, cause, fault });
  };
  let worker = first;
  if (isAnswering(first) && first.health.resting) {
    const ready = substitutes().find((other) => !isResting(other));
    if (ready) onMove(first, ready, `is resting after: ${first.health.report.reason}`);
    worker = ready ?? first;
  }
  const tried: W[] = [];
  for (;;) {
    try {
      return await attempt(worker);
    } catch (error) {
      if (!(error instanceof WorkerFailed)) throw error;
      tried.push(worker);
      const next = error.committed ? undefined : substitutes().find((other) => !tried.includes(other));
      if (!next) {
        const others = tried.slice(0, -1).map(({ name }) => name);
        const before = others.length > 0 ? ` (Tried before it: ${others.join(", ")}.)` : "";
        throw new WorkerFailed(`${worker.name} failed: ${error.message}${before}`, error);
      }
      onMove(worker, next, `failed: ${error.message}`, error.fault);
      worker = next;
    }
  }
}
