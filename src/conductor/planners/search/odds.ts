import type { Random } from "../../../math/random.ts";
import { sum } from "../../../math/vectors.ts";

/**
 * How much tasks differ in difficulty, in log-odds. It is why one model's failure says much about the next:
 * with this spread two models' outcomes correlate at about 0.6, as recorded ones do on SWE-bench.
 */
const SPREAD = 4;
const DIFFICULTIES = Array.from({ length: 25 }, (_, step) => (step - 12) * (SPREAD / 4));
/** Turns the log-odds of a mean accuracy into a skill that gives that mean over all difficulties. */
const STRETCH = Math.sqrt(1 + (Math.PI * SPREAD ** 2) / 8);

/** How many attempts of one kind it takes to count as much as all attempts' mean. */
const PRIOR_ATTEMPTS = 12;

/** A belief about how hard the task is, from the workers that have failed it. */
export class Difficulty {
  #weights = DIFFICULTIES.map((difficulty) => Math.exp(-(difficulty ** 2) / (2 * SPREAD ** 2)));

  /** The chance that a worker of this mean accuracy solves it at its first try. */
  chance(accuracy: number): number {
    const total = sum(this.#weights);
    return sum(this.#weights.map((weight, step) => weight * chanceAt(accuracy, step))) / total;
  }

  failedBy(accuracy: number): void {
    this.#weights = this.#weights.map((weight, step) => weight * (1 - chanceAt(accuracy, step)));
  }
}

function chanceAt(accuracy: number, step: number): number {
  const bounded = Math.min(0.99, Math.max(0.01, accuracy));
  return 1 / (1 + Math.exp((DIFFICULTIES[step] ?? 0) - STRETCH * Math.log(bounded / (1 - bounded))));
}

/**
 * One draw from the posterior of the score that attempts of one kind get, as in AB-MCTS: a Beta that gains each
 * score and its complement. It starts from the mean of `all` attempts, since a failure says more of the task than
 * of the kind of attempt. A normal of the same mean and variance stands in for it.
 */
export function drawScore(alike: readonly number[], all: readonly number[], random: Random): number {
  const count = alike.length + PRIOR_ATTEMPTS;
  const mean = ((PRIOR_ATTEMPTS * (1 + sum(all))) / (2 + all.length) + sum(alike)) / count;
  const normal = Math.sqrt(-2 * Math.log(1 - random.next())) * Math.cos(2 * Math.PI * random.next());
  return Math.min(1, Math.max(0.05, mean + normal * Math.sqrt((mean * (1 - mean)) / (count + 1))));
}
