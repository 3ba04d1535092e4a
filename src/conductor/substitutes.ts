import { isCandidate, type Seen } from "../domain/candidate.ts";
import type { PlannedStep } from "../domain/plan.ts";
import type { Pool } from "../pool/pool.ts";
import type { PoolWorker } from "../pool/worker.ts";

/** Who may stand in for a worker that fails in one round. A worker that agrees with itself is no second opinion. */
export class Substitutes {
  readonly #pool: Pool;
  /** Those who have given an opinion, or are to. */
  readonly #heard: Set<string>;

  constructor(pool: Pool, steps: readonly PlannedStep[], visible: readonly Seen[]) {
    this.#pool = pool;
    const given = visible.filter(isCandidate).filter(({ step }) => step.opinion);
    this.#heard = new Set([...given, ...steps.filter(({ opinion }) => opinion)].map(({ worker }) => worker));
  }

  /** Best first. */
  for({ opinion }: PlannedStep): readonly PoolWorker[] {
    const { hasSubstitutes, inOrderOfAsking } = this.#pool;
    return hasSubstitutes ? inOrderOfAsking.filter(({ name }) => !(opinion && this.#heard.has(name))) : [];
  }

  assign({ opinion }: PlannedStep, worker: string): void {
    if (opinion) this.#heard.add(worker);
  }
}
