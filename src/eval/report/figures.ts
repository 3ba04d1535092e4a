import { VERDICTS, type Verdict } from "../../domain/patch-evidence.ts";
import { mean } from "../../math/vectors.ts";
import type { Design } from "../experiment/design.ts";
import { type Amount, NO_DOMAIN, type Tally } from "../experiment/tally.ts";
import type { EvalTask } from "../tasks/task.ts";
import { groupBy } from "./group-by.ts";
import { clusteredInterval, type Gain, type Interval, meanOfEstimates, pairedGain } from "./statistics.ts";

export const DIFFICULTIES = ["easy", "medium", "hard"] as const;
type Difficulty = (typeof DIFFICULTIES)[number];

/** An arm in one pool, with what it is measured against there. */
export interface Comparison {
  tally: Tally;
  rival: Tally | undefined;
  /** The pool. */
  models: string[];
}

interface Accuracy {
  /** Those with a graded run. */
  tasks: number;
  /** Null when every run was an outage. */
  accuracy: number | null;
  interval: Interval | null;
  /** Over the rival, on the tasks that both have. Absent for the rival itself. */
  gain?: Gain;
}

/** The amounts are means over the graded runs. */
export interface Headline extends Accuracy {
  calls: number;
  inputTokens: number;
  outputTokens: number;
  usd: number;
  /** It used a worker whose price is unknown, which `usd` leaves out. */
  isUnpriced?: true;
  /** Null with recorded workers, which take no time. */
  seconds: number | null;
}

export interface Figures extends Headline {
  runs: number;
  outages: number;
  /** Runs in whose reply no rule found a final answer. */
  unanswered: number;
  /** Runs that are wrong because the answering model reached its output cap. */
  outOfTokens: number;
  /** The difficulty is the task file's or, if it gives none, the single workers' measure of it. */
  breakdown: Record<"domain" | "difficulty", ({ name: string } & Accuracy)[]>;
  /** For each model: the runs whose pool had it, and the share of those in which it had a step. */
  workers: { worker: string; offered: number; used: number }[];
  /** On repository tasks: the runs whose patch had each evidence verdict, and how many of those the hidden tests passed. */
  evidence?: { verdict: Verdict; runs: number; correct: number }[];
  depthReached: { mean: number; max: number };
  roundsReached: { mean: number; max: number };
  /** Shares of the graded runs. */
  cutByBudget: number;
  malformedPlans: number;
  callsByDifficulty: { difficulty: Difficulty; tasks: number; calls: number }[];
  /** Mean steps a run, in all and by worker. */
  domains: { domain: string; runs: number; steps: number; workers: Record<string, number> }[];
}

/** The figures of one comparison or, task by task, the mean of several pools'. Each task has one difficulty in all. */
export function figuresOf(
  comparisons: readonly Comparison[],
  tasks: readonly EvalTask[],
  difficulties: readonly (Difficulty | undefined)[],
  design: Design,
): Figures {
  const all = [...tasks.keys()];
  /** The mean over the comparisons, for each task that has a value in one. */
  const perTask = (
    among: readonly number[],
    valueOf: (comparison: Comparison, task: number) => number | undefined,
  ): number[] =>
    among
      .map((task) => comparisons.map((each) => valueOf(each, task)).filter((value) => value !== undefined))
      .filter((values) => values.length > 0)
      .map(mean);
  const hasRival = comparisons.some(({ tally, rival }) => tally !== rival);
  const accuracyOn = (among: readonly number[]): Accuracy => {
    const scores = perTask(among, ({ tally }, task) => tally.score(task));
    const differences = perTask(among, (each, task) => {
      const [own, rival] = [each.tally.score(task), each.rival?.score(task)];
      return own === undefined || rival === undefined ? undefined : own - rival;
    });
    return {
      tasks: scores.length,
      accuracy: scores.length > 0 ? mean(scores) : null,
      interval: scores.length > 0 ? clusteredInterval(scores, design.repeats * comparisons.length) : null,
      gain: hasRival && differences.length > 0 ? pairedGain(differences) : undefined,
    };
  };
  const slicesBy = (nameOf: (task: number) => string): Figures["breakdown"]["domain"] =>
    groupsOf(all, nameOf)
      .map(([name, among]) => ({ name, ...accuracyOn(among) }))
      .filter((slice) => slice.tasks > 0);
  const given = tasks.map(({ difficulty }) => difficulty);
  const levels = given.some((level) => level !== undefined) ? given : difficulties;
  const tallies = comparisons.map(({ tally }) => tally);
  const graded = tallies.filter(({ totals }) => totals.runs > 0);
  const perRun = (amount: Amount): number => mean(graded.map((tally) => tally.mean(amount)));
  const total = (amount: Amount): number => tallies.reduce((sum, { totals }) => sum + totals[amount], 0);
  const workers = workersOf(comparisons);
  const isUnpriced = design.models.some(
    ({ name, price }) => price === null && workers.some(({ worker, used }) => worker === name && used > 0),
  );
  return {
    ...accuracyOn(all),
    calls: perRun("calls"),
    inputTokens: perRun("inputTokens"),
    outputTokens: perRun("outputTokens"),
    usd: mean(graded.map((tally) => tally.meanUsd)),
    isUnpriced: isUnpriced || undefined,
    seconds: design.models.some(({ replayed }) => replayed) ? null : perRun("milliseconds") / 1000,
    runs: total("runs"),
    outages: tallies.reduce((sum, { outages }) => sum + outages, 0),
    unanswered: total("unanswered"),
    outOfTokens: total("outOfTokens"),
    breakdown: {
      domain: slicesBy((task) => tasks[task]?.domain ?? NO_DOMAIN),
      difficulty: slicesBy((task) => levels[task] ?? "(none)"),
    },
    workers,
    evidence: evidenceOf(tallies),
    depthReached: { mean: perRun("depth"), max: Math.max(...tallies.map((tally) => tally.deepest)) },
    roundsReached: { mean: perRun("rounds"), max: Math.max(...tallies.map((tally) => tally.mostRounds)) },
    cutByBudget: perRun("cut"),
    malformedPlans: perRun("malformed"),
    callsByDifficulty: DIFFICULTIES.map((difficulty) => {
      const calls = perTask(all, ({ tally }, task) =>
        difficulties[task] === difficulty ? tally.calls(task) : undefined,
      );
      return { difficulty, tasks: calls.length, calls: mean(calls) };
    }).filter((slice) => slice.tasks > 0),
    domains: domainsOf(tallies),
  };
}

/** The mean of a method's figures on several benchmarks. */
export function averageOf(each: readonly Headline[]): Headline {
  const average = (value: (headline: Headline) => number | null): number =>
    mean(each.map((one) => value(one) ?? 0));
  const { mean: accuracy, interval } = meanOfEstimates(
    each.map((one) => ({ mean: one.accuracy ?? 0, interval: one.interval ?? [0, 1] })),
  );
  // Where a worker is its own rival, it gains exactly nothing.
  const gains = each.map(({ gain }) => gain ?? { mean: 0, interval: [0, 0] as Interval });
  return {
    tasks: each.reduce((sum, { tasks }) => sum + tasks, 0),
    accuracy,
    interval,
    gain: each.some(({ gain }) => gain) ? meanOfEstimates(gains) : undefined,
    calls: average(({ calls }) => calls),
    inputTokens: average(({ inputTokens }) => inputTokens),
    outputTokens: average(({ outputTokens }) => outputTokens),
    usd: average(({ usd }) => usd),
    isUnpriced: each.some(({ isUnpriced }) => isUnpriced) || undefined,
    seconds: each.some(({ seconds }) => seconds === null) ? null : average(({ seconds }) => seconds),
  };
}

const NAME_ORDER = new Intl.Collator("en", { numeric: true });

/** The positions of the tasks that have each name. */
function groupsOf(tasks: readonly number[], nameOf: (task: number) => string): [string, number[]][] {
  const groups = groupBy(tasks, nameOf);
  const level = (name: string): number => DIFFICULTIES.findIndex((each) => each === name.toLowerCase());
  return [...groups].sort(([a], [b]) => level(a) - level(b) || NAME_ORDER.compare(a, b));
}

function evidenceOf(tallies: readonly Tally[]): Figures["evidence"] {
  const counts = VERDICTS.map((verdict) => {
    const total = (part: "runs" | "correct"): number =>
      tallies.reduce((sum, { evidence }) => sum + (evidence.get(verdict)?.[part] ?? 0), 0);
    return { verdict, runs: total("runs"), correct: total("correct") };
  }).filter(({ runs }) => runs > 0);
  return counts.length > 0 ? counts : undefined;
}

function workersOf(comparisons: readonly Comparison[]): Figures["workers"] {
  return [...new Set(comparisons.flatMap(({ models }) => models))].flatMap((worker) => {
    const tallies = comparisons.filter(({ models }) => models.includes(worker)).map(({ tally }) => tally);
    const offered = tallies.reduce((sum, { totals }) => sum + totals.runs, 0);
    const used = tallies.reduce((sum, { uses }) => sum + (uses.get(worker) ?? 0), 0);
    return offered > 0 ? [{ worker, offered, used: used / offered }] : [];
  });
}

/** Easy if over two thirds of the single workers' answers are right, and hard if under a third are. */
export function difficultyOf(singles: readonly Tally[], task: number): Difficulty | undefined {
  const scores = singles.map((single) => single.score(task)).filter((score) => score !== undefined);
  if (scores.length === 0) return undefined;
  const thirds = 3 * scores.reduce((sum, score) => sum + score);
  return thirds > 2 * scores.length ? "easy" : thirds < scores.length ? "hard" : "medium";
}

function domainsOf(tallies: readonly Tally[]): Figures["domains"] {
  const sorted = (names: string[]): string[] => [...new Set(names)].sort();
  return sorted(tallies.flatMap(({ domains }) => [...domains.keys()])).map((domain) => {
    const uses = tallies.flatMap(({ domains }) => domains.get(domain) ?? []);
    const runs = uses.reduce((sum, use) => sum + use.runs, 0);
    const workers = sorted(uses.flatMap(({ steps }) => [...steps.keys()])).map((worker) => {
      const steps = uses.reduce((sum, use) => sum + (use.steps.get(worker) ?? 0), 0);
      return [worker, steps / runs] as const;
    });
    const steps = workers.reduce((sum, [, share]) => sum + share, 0);
    return { domain, runs, steps, workers: Object.fromEntries(workers) };
  });
}
