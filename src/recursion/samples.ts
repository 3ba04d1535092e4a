import type { StepOptions } from "../domain/plan.ts";

/** Counts how often a run has asked each worker afresh. */
export class Samples {
  readonly #counts = new Map<string, number>();
  readonly #byStep = new Map<string, { worker: string; sample: number }>();

  count(worker: string): number {
    return this.#counts.get(worker) ?? 0;
  }

  /** The worker that the step at `path` was last with. */
  workerAt(path: string): string | undefined {
    return this.#byStep.get(path)?.worker;
  }

  /** The number of this step's sample, from 0. A step that is resumed keeps its own, and a repair or a duty is no new one. */
  draw(path: string, worker: string, { repair, duty }: StepOptions = {}): number {
    const drawn = this.#byStep.get(path);
    if (drawn?.worker === worker) return drawn.sample;
    const sample = this.count(worker);
    this.#byStep.set(path, { worker, sample });
    if (!repair && !duty) this.#counts.set(worker, sample + 1);
    return sample;
  }
}
