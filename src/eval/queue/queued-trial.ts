import { z } from "zod";
import type { Ranking } from "../../pool/pool.ts";
import { assignmentSchema } from "../trial.ts";

const workerSchema = z.strictObject({
  name: z.string(),
  /** What the dispatcher's config means by the name. A runner that means another model refuses. */
  model: z.string(),
  score: z.number().optional(),
  meanUsd: z.number().optional(),
  summary: z.string().optional(),
  outclassedBy: z.array(z.string()),
});

type DescribedWorker = z.infer<typeof workerSchema>;

/** All that a runner is told of a trial. It holds no key, address or path, and no command but a check for the sandbox. */
export const queuedTrialSchema = z.strictObject({
  assignment: assignmentSchema,
  workers: z.array(workerSchema),
  /** What the dispatcher means by the assignment's planner. */
  planner: z.string(),
});

export type QueuedTrial = z.infer<typeof queuedTrialSchema>;

/** The dispatcher's profiles travel with the trial, so that it goes the same way on any runner. */
export function describeWorkers(
  names: readonly string[],
  ranking: Ranking,
  modelOf: (name: string) => string,
): DescribedWorker[] {
  return names.map((name) => ({
    name,
    model: modelOf(name),
    score: ranking.score(name),
    meanUsd: ranking.meanUsd?.(name),
    summary: ranking.summary(name),
    outclassedBy: names.filter((rival) => ranking.isOutclassed(name, [rival])),
  }));
}

export function rankingOf(workers: readonly DescribedWorker[]): Ranking {
  const byName = new Map(workers.map((worker) => [worker.name, worker]));
  return {
    score: (name) => byName.get(name)?.score,
    meanUsd: (name) => byName.get(name)?.meanUsd,
    summary: (name) => byName.get(name)?.summary,
    isOutclassed: (name, rivals) => rivals.some((rival) => byName.get(name)?.outclassedBy.includes(rival)),
  };
}
