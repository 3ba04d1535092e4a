import { type Candidate, candidateOf, isCandidate, type Seen } from "../domain/candidate.ts";
import type { PlannedStep } from "../domain/plan.ts";
import type { StepOutcome } from "../domain/reply.ts";
import { joined, NO_STANDINGS, type Standings, standingsUnder } from "../domain/standings.ts";
import { isAccepted } from "../domain/verdict.ts";
import { withSubstitutes } from "../pool/pool.ts";
import {
  isAnswering,
  type PoolWorker,
  type StepRequest,
  type StepReturn,
  WorkerFailed,
} from "../pool/worker.ts";
import { OutOfBudget } from "../recursion/ledger.ts";
import type { Scope } from "../recursion/scope.ts";
import { checkCandidate } from "./check.ts";
import { DUTIES } from "./duties/index.ts";
import type { Ask, Means } from "./duty.ts";
import type { StopRule } from "./stop-rule.ts";
import type { Substitutes } from "./substitutes.ts";

/** Who may take a step, what judges a candidate, and who says that no more are needed. */
export interface Team extends Means {
  readonly choices: readonly PoolWorker[];
  readonly stopRule: StopRule;
}

/** A step whose turn has come. */
export interface ReadyStep {
  readonly step: PlannedStep;
  readonly request: StepRequest;
  /** The replies whose files it starts from. With none, it starts from the round's. */
  readonly sources: readonly Candidate[];
  readonly isLast: boolean;
  readonly lacksInput: boolean;
}

export interface EndedStep {
  readonly scope: Scope;
  /** Absent for a step that was not needed, because the task was settled by its turn. */
  readonly outcome?: StepOutcome;
  /** Its reply, and then what the check said if it failed. */
  readonly seen: readonly Seen[];
  /** Its own candidate and evidence, after those of the steps nested in it. */
  readonly found: Standings;
}

interface Work {
  worker: string;
  outcome: StepOutcome;
  inner?: Standings;
}

/** Has a worker take the step and, if it is a candidate, has the check judge its reply. */
export async function runStep(ready: ReadyStep, team: Team, substitutes: Substitutes): Promise<EndedStep> {
  const { step, request, isLast } = ready;
  const { scope, known } = request;
  const { path } = scope;
  const recorded = recordedWork(scope);
  // A judge with both rivals before it still has a choice to pass on.
  const isNeeded =
    !team.stopRule.isMet(known) || (step.duty === "judge" && request.visible.filter(isCandidate).length > 1);
  if (!recorded && !isNeeded) return { scope, seen: [], found: NO_STANDINGS };

  const { worker, outcome, inner = {} } = recorded ?? (await work(ready, team, substitutes));
  const candidate = candidateOf({ path, worker, outcome }, step, isLast);
  if (!candidate) return { scope, outcome, seen: [], found: NO_STANDINGS };
  const found = joined(inner, { candidates: [candidate] });
  if (!step.candidate || !team.check) return { scope, outcome, seen: [candidate], found };

  const all = joined(known, found, team.stopRule.metBy ?? {});
  const { result, evidence } = await checkCandidate(team.check, candidate, all, scope);
  // At once, so that steps beside this one start nothing more.
  team.stopRule.isMet(joined(all, { evidence }));
  const failures =
    result && !isAccepted(result) ? [{ of: "step", path, output: result.output } as const] : [];
  return { scope, outcome, seen: [candidate, ...failures], found: joined(found, { evidence }) };
}

/** How the step ended before the run was resumed, if it did. `Scope.once` would not give what was nested in it. */
function recordedWork({ run: { resumed }, path }: Scope): Work | undefined {
  const ended = resumed?.take("step_ended", path);
  return resumed && ended && { ...ended, inner: standingsUnder(resumed.standings, path) };
}

async function work(ready: ReadyStep, team: Team, substitutes: Substitutes): Promise<Work> {
  const { choices, pool, workspaces } = team;
  const { step, sources, lacksInput } = ready;
  const { scope } = ready.request;
  const { run, path } = scope;
  // Past the deadline, a duty may still make its result from the replies that it sees.
  if (!step.duty || run.secondsLeft() > 0) run.signal.throwIfAborted();
  // A resumed step goes on with the worker that it was last with.
  let worker = run.samples.workerAt(path) ?? step.worker;
  const files = sources.map((source) => ({ path: source.path, snapshot: source.reply.snapshot }));
  const start = files.length > 0 ? await workspaces?.merge(files) : ready.request.start;
  let begun: StepRequest | undefined;
  const begin = (name: string): StepRequest => {
    if (begun && name === worker) return begun;
    worker = name;
    substitutes.assign(step, worker);
    const sample = run.samples.draw(path, worker, step);
    run.emit({ type: "step_started", path, worker });
    return (begun = { ...ready.request, start, sample });
  };
  const ask: Ask = (changes) => {
    const first = [...choices, pool.vote].find(({ name }) => name === worker);
    if (!first) throw new Error(`Step ${path} names ${worker}, which is not in the pool.`);
    const attempt = async (next: PoolWorker): Promise<StepReturn> => {
      const request = { ...begin(next.name), ...changes };
      // A vote or a nested conductor returns the files of another step.
      if (!workspaces || !isAnswering(next)) return next.run(request);
      const { inWorkspace, inScratchWorkspace } = await import("./in-workspace.ts");
      const within = step.duty ? inScratchWorkspace : inWorkspace;
      return within(workspaces, request, (workspace) => next.run({ ...request, workspace }));
    };
    const describe = (to: string, cause: string): string => `Step ${path} moved to ${to}, because ${cause}`;
    return withSubstitutes(scope, first, () => substitutes.for(step), attempt, describe);
  };

  const replied = step.duty ? DUTIES[step.duty]().then((duty) => duty(begin(worker), team, ask)) : ask({});
  const { outcome, inner } = await replied.then(
    ({ text, inner, incomplete, ...rest }: StepReturn): Omit<Work, "worker"> => ({
      outcome: {
        status: "done",
        reply: text,
        ...rest,
        ...(incomplete && { incomplete }),
        ...(lacksInput && { lacksInput }),
      },
      inner,
    }),
    (error: unknown): Omit<Work, "worker"> => ({ outcome: outcomeOf(error, worker, scope) }),
  );
  run.emit({ type: "step_ended", path, worker, outcome });
  return { worker, outcome, inner };
}

/** Throws `error` again if it ends the whole run. */
function outcomeOf(error: unknown, worker: string, scope: Scope): StepOutcome {
  if (error instanceof OutOfBudget) {
    warnOfSkip(scope, "Step", error);
    return { status: "skipped", limit: error.limit };
  }
  if (!(error instanceof WorkerFailed)) throw error;
  const { message, fault, committed } = error;
  scope.warn("step_failed", `Step ${scope.path} has no reply, because ${message}`, {
    worker,
    cause: message,
    fault,
  });
  // The caller has seen half of this step, and nothing may stand in for the rest.
  if (committed) throw new Error(message, { cause: error });
  return { status: "failed", error: message, ...(fault && { fault }) };
}

/** A deep tree can have hundreds of skips, so those inside one step of the root share a warning. */
export function warnOfSkip(scope: Scope, what: "Step" | "Plan" | "Review", { limit }: OutOfBudget): void {
  const [round, step, nested] = scope.path.split(".", 3);
  const subject = nested ? `Work inside step ${round}.${step}` : `${what} ${scope.path}`;
  scope.warn("skipped", `${subject} was skipped or cut short: the ${limit} limit left no room for it.`, {
    limit,
  });
}
