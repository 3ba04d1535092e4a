import type { Guidance } from "../../conductor/planners/guidance/guidance.ts";
import type { Score } from "../../conductor/planners/policy/policy-file.ts";
import { type Gain, pairedGain } from "../../eval/report/statistics.ts";
import type { EvalTask } from "../../eval/tasks/task.ts";
import { countOf } from "../../text/format.ts";
import type { Candidate, Iteration, Progress } from "./progress.ts";
import { leaderOf, nextIteration, type Search } from "./search.ts";
import { differences, type Episodes, scoreOf } from "./trials.ts";

/** Its scores are on the validation tasks. They chose the leader, and so they flatter it. */
export interface PromptCurvePoint extends Pick<Iteration, "outcome" | "fault"> {
  iteration: number;
  /** This iteration's prompt, if it got that far. */
  score?: Score;
  best: Score;
}

/** The starting prompt and the best rewrite, on the tasks that neither has seen. */
export interface HeldOutTest {
  /** The iteration that wrote the rewrite. */
  iteration: number;
  tasks: number;
  start: Score;
  rewrite: Score;
  gain: Gain;
}

export interface Learning {
  kept: boolean;
  curve: PromptCurvePoint[];
  /** Absent if no rewrite led on the validation tasks. */
  test?: HeldOutTest;
  /** The best rewrite, whether or not it was kept. */
  rewrite?: Guidance;
  warnings: string[];
}

export interface LearningOptions {
  iterations: number;
  /** What earlier starts decided. It is added to, and then saved. */
  progress: Progress;
  save(): Promise<void>;
  onPoint?: (point: PromptCurvePoint) => void;
  /** Told of the runs of each iteration that an earlier start finished. */
  onKept?: (runs: number) => void;
}

/** Searches for a better prompt, and then gives the one best rewrite one test. */
export async function learnPrompt(
  search: Search,
  heldOut: readonly EvalTask[],
  options: LearningOptions,
): Promise<Learning> {
  const { progress } = options;
  const done: Iteration[] = [];
  const curve: PromptCurvePoint[] = [];
  const candidateOf = (iteration: number): Candidate => done[iteration]?.candidate as Candidate;
  for (let iteration = 0; iteration <= options.iterations; iteration += 1) {
    if (iteration === progress.iterations.length) {
      const before = search.trials.finished;
      const next = await nextIteration(search, done);
      progress.iterations.push({ ...next, runs: search.trials.finished - before });
      await options.save();
    } else options.onKept?.(progress.iterations[iteration]?.runs ?? 0);
    const step = progress.iterations[iteration] as Iteration;
    done.push(step);
    const { outcome, fault, candidate } = step;
    const best = candidateOf(leaderOf(done)).score;
    const point = { iteration, outcome, fault, score: candidate?.score, best };
    curve.push(point);
    options.onPoint?.(point);
  }

  const warnings = searchWarnings(done);
  const iteration = leaderOf(done);
  if (iteration === 0) return { kept: false, curve, warnings };
  const rewrite = candidateOf(iteration).guidance;
  const [before = [], after = []] = await search.trials.measure([search.start, rewrite], heldOut);
  const test = { iteration, ...compared(before, after) };
  if (!progress.finalists.includes(iteration)) progress.finalists.push(iteration);
  await options.save();
  if (test.tasks < heldOut.length)
    warnings.push(
      `Outages left ${countOf(heldOut.length - test.tasks, "held-out task")} out of the test. The same command tries them again.`,
    );
  if (progress.finalists.length > 1)
    warnings.push(
      `${progress.finalists.length} rewrites have now been tested on these held-out tasks, and each test gives luck another chance. Confirm a gain on other tasks with "conductor eval".`,
    );
  return { kept: test.gain.significant, curve, test, rewrite, warnings };
}

function compared(before: Episodes, after: Episodes): Omit<HeldOutTest, "iteration"> {
  const paired = (episodes: Episodes): Episodes => episodes.filter((_, task) => before[task] && after[task]);
  const each = differences(after, before);
  return {
    tasks: each.length,
    start: scoreOf(paired(before)),
    rewrite: scoreOf(paired(after)),
    gain: pairedGain(each),
  };
}

/** Says why, when half of the iterations or more had no rewrite to try. */
function searchWarnings([, ...iterations]: readonly Iteration[]): string[] {
  const often = (outcome: Iteration["outcome"]): string | false => {
    const { length } = iterations.filter((each) => each.outcome === outcome);
    return length * 2 >= iterations.length && `In ${length} of ${countOf(iterations.length, "iteration")}`;
  };
  const [easy, unusable] = [often("nothing_lost"), often("unusable")];
  return [
    easy && `${easy} the planner lost no task, so there was nothing to learn from. Train on harder tasks.`,
    unusable && `${unusable} the rewrite could not be used. Name a more capable model with --rewriter.`,
  ].filter((warning) => warning !== false);
}
