// Made-up figures, in the shapes that are hard to draw.
import { isPlanned, METHODS } from "../../../src/eval/experiment/design.ts";
import type { Report, Row, RowLabel } from "../../../src/eval/report/rows.ts";

const WORKERS = [
  "an-organisation/a-model-with-a-very-long-name-instruct-2031-01-01-WWWWWWWWWWWWWWWWWWWWWWWWWWWW",
  "]]></svg><script>&\u0007\ud800 名前",
  ...Array.from({ length: 22 }, (_, at) => `model-${at}b-instruct`),
];

/** `spread` is from 0 to 1, and says where among the others the row lies. */
export function rowOf(label: RowLabel, spread: number, workers = WORKERS.slice(2, 5)): Row {
  const accuracy = 0.7 + 0.1 * spread;
  const steps = Object.fromEntries(workers.map((worker, at) => [worker, (at + 1) / workers.length]));
  return {
    ...label,
    tasks: 100,
    runs: 100,
    accuracy,
    interval: [accuracy - 0.08, accuracy + 0.08],
    gain: label.best
      ? undefined
      : { mean: 0.1 * spread, interval: [0.1 * spread - 0.05, 0.1 * spread + 0.05] },
    calls: 1 + 5 * ((spread * 7) % 1),
    usd: 0.001 * 30 ** ((spread * 3) % 1),
    inputTokens: 1,
    outputTokens: 1,
    seconds: null,
    outages: 0,
    unanswered: 0,
    outOfTokens: 0,
    breakdown: { domain: [], difficulty: [] },
    workers: [],
    depthReached: { mean: 0, max: 0 },
    roundsReached: { mean: 1, max: 1 },
    cutByBudget: 0,
    malformedPlans: 0,
    callsByDifficulty: [],
    domains: ["law", WORKERS[0]].map((domain) => ({ domain, runs: 50, steps: 1, workers: steps })),
  };
}

export function reportOf(results: Row[], summary?: Row[]): Report {
  return { version: 1, results, summary, rankedOn: "test", complete: true, notes: [] };
}

function labelsOf(depths: number[], roundCounts: number[], workers: string[]): RowLabel[] {
  return METHODS.flatMap((method): RowLabel[] => {
    if (method === "single")
      return workers.map((worker, at) => ({ method, worker, best: at === 0 || undefined }));
    if (!isPlanned(method)) return [{ method }];
    return depths.flatMap((depth) => roundCounts.map((rounds) => ({ method, depth, rounds })));
  });
}

const scattered = (at: number) => (at * 0.618) % 1;

const SWEEP: RowLabel[] = [
  ...(["conductor", "cascade"] as const).flatMap((method) => [0, 1, 2].map((depth) => ({ method, depth }))),
  { method: "single", worker: "small", best: true },
];

function pooled(): Report {
  const labels = [2, 3, 12].flatMap((poolSize) =>
    (["cascade", "vote", "router"] as const).map((method) => ({ method, poolSize })),
  );
  const results = labels.flatMap((label, at) =>
    Array.from({ length: 20 }, (_, pool) => ({
      ...rowOf(label, scattered(at + pool)),
      poolNumber: 20 * Math.floor(at / 3) + pool + 1,
    })),
  );
  return reportOf(
    results,
    labels.map((label, at) => rowOf(label, scattered(at))),
  );
}

export const SAMPLE_REPORTS = {
  "one row": reportOf([rowOf({ method: "vote" }, 0)]),
  "a sweep": reportOf(SWEEP.map((label, at) => rowOf(label, scattered(at)))),
  "equal rows": reportOf(SWEEP.map((label) => rowOf(label, 0.5))),
  "one cluster": reportOf(
    labelsOf([0, 1, 2], [1], ["a"]).map((label, at) => rowOf(label, at ? at / 2000 : 0.9)),
  ),
  "every method": reportOf(
    labelsOf([0, 1, 2], [1, 2, 3], WORKERS).map((label, at) => rowOf(label, scattered(at), WORKERS)),
  ),
  "sixty pools": pooled(),
};
