// One iteration of the search, after GEPA (arXiv 2507.19457). It is never given the held-out tasks.
import { isDeepStrictEqual } from "node:util";
import type { Guidance } from "../../conductor/planners/guidance/guidance.ts";
import { ConductorError } from "../../errors.ts";
import type { EvalTask } from "../../eval/tasks/task.ts";
import { Random } from "../../math/random.ts";
import { mean } from "../../math/vectors.ts";
import type { Candidate, Iteration } from "./progress.ts";
import { readRewrite, repairRequest, rewriteRequest } from "./rewrite.ts";
import type { Split } from "./split.ts";
import { differences, scoreOf, type Trials, winsOf } from "./trials.ts";

/** The runs that the rewriter reads at once. */
const BATCH = 10;

export interface Search extends Omit<Split, "heldOut"> {
  start: Guidance;
  seed: number;
  maxSteps: number;
  trials: Trials;
}

export async function nextIteration(search: Search, earlier: readonly Iteration[]): Promise<Iteration> {
  const { start, validation, seed, maxSteps, trials } = search;
  const scored = async (guidance: Guidance): Promise<Candidate> => {
    const [episodes = []] = await trials.measure([guidance], validation);
    return { guidance, wins: winsOf(episodes), score: scoreOf(episodes) };
  };
  const iteration = earlier.length;
  if (iteration === 0) return { outcome: "start", candidate: await scored(start) };

  const candidates = earlier.flatMap(({ candidate }) => candidate ?? []);
  const parent = drawParent(candidates, new Random("parent", seed, iteration)).guidance;
  const batch = batchOf(search.reading, iteration);
  const before = await trials.sample(parent, batch, iteration);
  if (!winsOf(before).includes(0)) return { outcome: "nothing_lost" };

  const graded = before.filter((episode) => episode !== undefined);
  const request = rewriteRequest(parent, graded, maxSteps);
  const child = await rewritten(trials, request, iteration, (reply) => readRewrite(reply, parent, batch));
  if ("fault" in child) return { outcome: "unusable", fault: child.fault };
  if (candidates.some(({ guidance }) => isDeepStrictEqual(guidance, child))) return { outcome: "repeated" };

  const after = await trials.sample(child, batch, iteration);
  if (!(mean(differences(after, before)) > 0)) return { outcome: "no_better" };
  return { outcome: "scored", candidate: await scored(child) };
}

/** The batches go through the reading tasks in order, and round again. */
export function batchOf(reading: readonly EvalTask[], iteration: number): EvalTask[] {
  const size = Math.min(BATCH, reading.length);
  return Array.from(
    { length: size },
    (_, at) => reading[((iteration - 1) * size + at) % reading.length] as EvalTask,
  );
}

/** The iteration whose candidate did best on the validation tasks. A tie goes to the earlier, and so to the start. */
export function leaderOf(iterations: readonly Iteration[]): number {
  const accuracies = iterations.map(({ candidate }) => candidate?.score.accuracy ?? -1);
  return accuracies.indexOf(Math.max(...accuracies));
}

/** Any candidate that no other beats task for task may be rewritten, more often the more tasks it wins. */
export function drawParent(candidates: readonly Candidate[], random: Random): Candidate {
  const covers = (a: Candidate, b: Candidate): boolean =>
    b.wins.every((win, task) => (a.wins[task] ?? 0) >= (win ?? 0));
  // Of equals the latest stays, so that changes which pay only together can add up.
  const front = candidates.filter(
    (one, at) => !candidates.some((other, to) => covers(other, one) && (to > at || !covers(one, other))),
  );
  const total = front.reduce((sum, { score }) => sum + score.accuracy, 0);
  const chances = front.map(({ score }) => (total > 0 ? score.accuracy / total : 1 / front.length));
  return front[random.weighted(chances)] as Candidate;
}

/** An unusable reply gets one repair request, as a malformed plan does. */
async function rewritten(
  trials: Trials,
  request: string,
  iteration: number,
  read: (reply: string) => Guidance,
): Promise<Guidance | { fault: string }> {
  const attempt = async (text: string): Promise<Guidance | { fault: string; reply: string }> => {
    const { reply, isCutOff } = await trials.askRewriter(text, iteration);
    try {
      return read(reply);
    } catch (error) {
      if (!(error instanceof ConductorError)) throw error;
      return { fault: isCutOff ? "it was cut off at the worker's maxOutputTokens." : error.message, reply };
    }
  };
  const first = await attempt(request);
  return "fault" in first ? attempt(repairRequest(request, first.reply, first.fault)) : first;
}
