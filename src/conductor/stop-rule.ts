import { changesNothing } from "../domain/candidate.ts";
import type { CheckResult, StepReply } from "../domain/reply.ts";
import { scoreOf, type Standings } from "../domain/standings.ts";
import { decides, isAccepted } from "../domain/verdict.ts";

/** Attempts that only repeat a failure, after which no more are made. */
export const MOST_REPEATS = 5;

/** The one place that decides whether a run may stop early. Once it has said so, no conductor of the run starts more work. */
export class StopRule {
  readonly #hasProject: boolean;
  #metBy: Standings | undefined;

  /** `hasProject`: answers are judged by the files that they leave. */
  constructor(hasProject: boolean) {
    this.#hasProject = hasProject;
  }

  /** What settled the task, for a conductor that ran beside the one that found it. */
  get metBy(): Standings | undefined {
    return this.#metBy;
  }

  isMet(known: Standings): boolean {
    if (
      !this.#metBy &&
      (hasPass(known) ||
        (this.#hasProject && (needsNoChange(known) || needsPermission(known) || isStalled(known))))
    )
      this.#metBy = known;
    return this.#metBy !== undefined;
  }
}

/** A pass that does not show the answer right leaves a rival to its judge, and a workflow with no check of the user's to its review. */
function hasPass({ candidates, evidence }: Standings): boolean {
  return evidence.some(({ step: path, check }) => {
    if (!isAccepted(check)) return false;
    if (decides(check)) return true;
    const { step } = candidates.find((candidate) => candidate.path === path) ?? {};
    // After a patch that failed, an answer that changes nothing has most likely given up.
    if (check.unchanged && candidates.some(({ reply }) => reply.patch)) return false;
    return !step?.rival && (step?.candidate === true || !check.optional);
  });
}

/** An answer and a second opinion have both left the project as it was. */
function needsNoChange({ candidates }: Standings): boolean {
  const answers = candidates.filter(({ step, reply }) => step.candidate && !reply.incomplete);
  return (
    candidates.every(({ reply }) => changesNothing(reply)) &&
    new Set(answers.map(({ reply }) => reply.origin.path)).size > 1
  );
}

/** Two attempts have both found that the same tests must expect something else, which only the user can allow. */
function needsPermission({ evidence }: Standings): boolean {
  const [first, ...others] = evidence.map(({ check }) =>
    check.refused ? check.evidence?.broken.join() : undefined,
  );
  return Boolean(first) && others.length > 0 && others.every((tests) => tests === first);
}

/** The latest attempts have each failed as the unchanged project does, or as another of them did, and the last two came no nearer. */
export function isStalled({ candidates, evidence }: Standings): boolean {
  if (evidence.length < MOST_REPEATS || evidence.some(({ check }) => isAccepted(check) && !check.unchanged))
    return false;
  const replies = new Map(candidates.map(({ path, reply }) => [path, reply]));
  const attempts = evidence.map(({ step, check }) => ({ check, marks: marksOf(replies.get(step), check) }));
  const repeats = ({ check, marks }: (typeof attempts)[number]): boolean =>
    check.sameFailures === true ||
    check.unchanged === true ||
    attempts.some((other) => other.check !== check && other.marks.some((mark) => marks.includes(mark)));
  const highest = (some: typeof attempts): number => Math.max(...some.map(({ check }) => scoreOf(check)));
  return attempts.slice(-MOST_REPEATS).every(repeats) && highest(attempts) === highest(attempts.slice(0, -2));
}

/** What two attempts have in common if they are the same failure: their files, or why they were refused. */
function marksOf(reply: StepReply | undefined, check: CheckResult): string[] {
  return [reply?.snapshot, reply?.patch, check.refused ? check.output : undefined].filter(
    (mark) => mark !== undefined,
  );
}
