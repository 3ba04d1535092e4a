import { readFile } from "node:fs/promises";
import { z } from "zod";
import { guidanceSchema } from "../../conductor/planners/guidance/guidance.ts";
import { replaceFile } from "../../system/replace-file.ts";
import { parseJsonAs } from "../../text/json.ts";

const VERSION = 1;

const candidateSchema = z.object({
  guidance: guidanceSchema,
  /** 1 or 0 for each validation task, and null after an outage. */
  wins: z.array(z.number().nullable()),
  score: z.object({ accuracy: z.number(), calls: z.number(), usd: z.number() }),
});

export type Candidate = z.infer<typeof candidateSchema>;

const iterationSchema = z.object({
  /** `start` is iteration 0, which only scores the starting prompt. */
  outcome: z.enum(["start", "nothing_lost", "unusable", "repeated", "no_better", "scored"]),
  /** What was wrong with an unusable rewrite. */
  fault: z.string().optional(),
  candidate: candidateSchema.optional(),
  /** How many runs it finished. */
  runs: z.int().optional(),
});

export type Iteration = z.infer<typeof iterationSchema>;

const progressSchema = z.object({
  iterations: z.array(iterationSchema),
  /** The iterations whose candidates have been run on the held-out tasks. */
  finalists: z.array(z.int()),
});

/**
 * What a training has decided. The job's log keeps its runs, but tries its outages again, which could turn a resumed
 * search onto another path that would all have to be paid for.
 */
export type Progress = z.infer<typeof progressSchema>;

/** `key` names the tasks and the settings. With others, the search starts over. */
export async function loadProgress(path: string, key: string): Promise<Progress> {
  const schema = z.object({ version: z.literal(VERSION), key: z.literal(key), progress: progressSchema });
  const saved = parseJsonAs(schema, await readFile(path, "utf8").catch(() => ""));
  return saved?.progress ?? { iterations: [], finalists: [] };
}

export function saveProgress(path: string, key: string, progress: Progress): Promise<void> {
  return replaceFile(path, JSON.stringify({ version: VERSION, key, progress }), 0o600);
}
