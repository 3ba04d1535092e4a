import type { Verdict } from "../../domain/patch-evidence.ts";
import type { EvalTask } from "../tasks/task.ts";
import type { TrialOutcome } from "../trial.ts";

/** Dollars are summed as whole numbers of these, so that the order in which trials end cannot change a digit. */
const UNITS_PER_USD = 1e12;

export const NO_DOMAIN = "(no domain)";

/** What is summed over the graded runs. */
const AMOUNTS = {
  runs: () => 1,
  calls: ({ usage }) => usage.calls,
  inputTokens: ({ usage }) => usage.inputTokens,
  outputTokens: ({ usage }) => usage.outputTokens,
  usdUnits: ({ usage }) => Math.round(usage.usd * UNITS_PER_USD),
  milliseconds: ({ usage }) => Math.round(usage.seconds * 1000),
  depth: ({ depth }) => depth,
  rounds: ({ rounds }) => rounds,
  cut: ({ stoppedBy }) => Number(stoppedBy !== undefined),
  malformed: ({ malformed }) => Number(malformed !== undefined),
  unanswered: ({ unanswered }) => Number(unanswered === true),
  outOfTokens: ({ outOfTokens }) => Number(outOfTokens === true),
  inherited: ({ isInherited }) => Number(isInherited === true),
} satisfies Record<string, (outcome: TrialOutcome) => number>;

export type Amount = keyof typeof AMOUNTS;

const AMOUNT_NAMES = Object.keys(AMOUNTS) as Amount[];

export interface DomainUse {
  runs: number;
  /** Steps by worker. */
  steps: Map<string, number>;
}

/** All that a report needs of one arm: three numbers for each task, however often it is repeated. */
export class Tally {
  readonly totals = Object.fromEntries(AMOUNT_NAMES.map((name) => [name, 0])) as Record<Amount, number>;
  /** By worker: the runs in which it had a step. */
  readonly uses = new Map<string, number>();
  readonly domains = new Map<string, DomainUse>();
  /** The graded runs that ended in a patch, by what their own check showed of it. */
  readonly evidence = new Map<Verdict, { runs: number; correct: number }>();
  outages = 0;
  /** The reason that sorts first, which is the same in whatever order they came. */
  outageExample: string | undefined;
  deepest = 0;
  mostRounds = 0;
  readonly #tasks: readonly EvalTask[];
  readonly #graded: Float32Array;
  readonly #correct: Float32Array;
  readonly #calls: Float32Array;

  constructor(tasks: readonly EvalTask[]) {
    this.#tasks = tasks;
    this.#graded = new Float32Array(tasks.length);
    this.#correct = new Float32Array(tasks.length);
    this.#calls = new Float32Array(tasks.length);
  }

  /** The oracle: right whenever one of `singles` is, at the cost of asking them all. */
  static ceiling(tasks: readonly EvalTask[], singles: readonly Tally[]): Tally {
    const ceiling = new Tally(tasks);
    for (const index of tasks.keys()) {
      const scores = singles.flatMap((single) => single.score(index) ?? []);
      if (scores.length < singles.length) continue;
      ceiling.#graded[index] = 1;
      ceiling.#correct[index] = 1 - scores.reduce((allWrong, score) => allWrong * (1 - score), 1);
      ceiling.#calls[index] = singles.length;
      ceiling.totals.runs += 1;
    }
    const { totals } = ceiling;
    for (const amount of ["calls", "inputTokens", "outputTokens", "usdUnits"] as const)
      totals[amount] = totals.runs * singles.reduce((sum, single) => sum + single.mean(amount), 0);
    totals.milliseconds = totals.runs * Math.max(0, ...singles.map((single) => single.mean("milliseconds")));
    return ceiling;
  }

  get meanUsd(): number {
    return this.mean("usdUnits") / UNITS_PER_USD;
  }

  mean(total: Amount): number {
    return this.totals[total] / Math.max(1, this.totals.runs);
  }

  /** The share of a task's graded runs that were right. Undefined with none. */
  score(task: number): number | undefined {
    return this.#perRun(this.#correct, task);
  }

  calls(task: number): number | undefined {
    return this.#perRun(this.#calls, task);
  }

  add(task: number, outcome: TrialOutcome): void {
    const { verdict, usage, detail = "" } = outcome;
    if (verdict === "outage") {
      this.outages += 1;
      if (this.outageExample === undefined || detail < this.outageExample) this.outageExample = detail;
      return;
    }
    increase(this.#graded, task, 1);
    increase(this.#correct, task, Number(verdict === "correct"));
    increase(this.#calls, task, usage.calls);
    for (const name of AMOUNT_NAMES) this.totals[name] += AMOUNTS[name](outcome);
    if (outcome.evidence) {
      const { runs = 0, correct = 0 } = this.evidence.get(outcome.evidence) ?? {};
      this.evidence.set(outcome.evidence, {
        runs: runs + 1,
        correct: correct + Number(verdict === "correct"),
      });
    }
    this.deepest = Math.max(this.deepest, outcome.depth);
    this.mostRounds = Math.max(this.mostRounds, outcome.rounds);

    const domain = this.#tasks[task]?.domain ?? NO_DOMAIN;
    const use = this.domains.get(domain) ?? { runs: 0, steps: new Map<string, number>() };
    this.domains.set(domain, use);
    use.runs += 1;
    for (const worker of new Set(outcome.plan.map((step) => step.worker)))
      this.uses.set(worker, (this.uses.get(worker) ?? 0) + 1);
    for (const { worker } of outcome.plan) use.steps.set(worker, (use.steps.get(worker) ?? 0) + 1);
  }

  #perRun(sums: Float32Array, task: number): number | undefined {
    const graded = this.#graded[task];
    return graded ? (sums[task] ?? 0) / graded : undefined;
  }
}

function increase(sums: Float32Array, task: number, amount: number): void {
  sums[task] = (sums[task] ?? 0) + amount;
}
