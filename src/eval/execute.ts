import { ConductorError } from "../errors.ts";
import type { RunSpec } from "../domain/spec.ts";
import type { RunEvent } from "../events/events.ts";
import { noUsage, type Result, stepsOf } from "../events/result.ts";
import { eventsOfCalls, type PaidCalls, paidCallOf } from "./paid-calls.ts";
import { type PreparedTrial, prepareTrial, type TrialDeps } from "./prepare-trial.ts";
import { Watch } from "./watch.ts";
import type { Execute, Execution, TrialOptions } from "./trial.ts";

/** Executes assignments in this process, as ordinary runs that are not stored. */
export function executeOn(deps: TrialDeps, paid?: PaidCalls): Execute {
  return async (assignment, options = {}) => {
    let trial: PreparedTrial;
    try {
      trial = await prepareTrial(assignment, deps);
    } catch (error) {
      if (!(error instanceof ConductorError) || error.code !== "invalid_plan") throw error;
      return { ...noExecution(), malformed: error.message };
    }
    // The files that a worker left are not kept, and its last reply is nothing without them.
    return executePrepared(trial, deps, assignment.repository ? undefined : paid, options).finally(() =>
      trial.close?.(),
    );
  };
}

async function executePrepared(
  trial: PreparedTrial,
  deps: TrialDeps,
  paid: PaidCalls | undefined,
  { signal, key }: TrialOptions,
): Promise<Execution> {
  const bought = paid && key !== undefined ? await paid.callsOf(key) : [];
  signal?.throwIfAborted();

  const history = historyOf(trial.spec, [...trial.prologue, ...eventsOfCalls(bought)]);
  const { run, ended } = deps.start(trial, { store: false, cap: deps.cap, history, signal });
  const watch = new Watch(run, trial);
  run.subscribe((event) => {
    watch.hear(event);
    // Nothing that follows an outage can be counted, so no substitute is paid.
    if (watch.outage !== undefined) run.stop("cancelled");
    if (event.type !== "call_ended" || key === undefined) return;
    const call = !trial.deps.pool.find(event.worker)?.traits.replayed && paidCallOf(event);
    if (call) paid?.addCall(key, call);
  });
  const result = await ended;
  if (result.status === "cancelled") signal?.throwIfAborted();

  const execution = Object.assign(summaryOf(result, trial.spec.limits.rounds), watch.verdictOn(result));
  if (!run.request.scope.run.ledger.metSharedCap || !result.stoppedBy) return execution;
  const cap = result.stoppedBy === "dailyUsd" ? "daily" : "job's";
  return {
    ...execution,
    capped: true,
    outage: `The ${cap} spending cap has too little left for another request.`,
  };
}

/** What comes of an assignment that is never started. */
export function noExecution(): Execution {
  return summaryOf({ answer: null, warnings: [], usage: noUsage(), rounds: [] }, 0);
}

function historyOf(spec: RunSpec, events: readonly RunEvent[]): RunEvent[] | undefined {
  if (events.length === 0) return undefined;
  return [{ type: "run_started", id: "trial", startedAt: new Date().toISOString(), spec, at: 0 }, ...events];
}

function summaryOf(result: Omit<Result, "id" | "status">, mostRounds: number): Execution {
  const { answer, patch, evidence, stoppedBy, warnings } = result;
  const { calls, inputTokens, outputTokens, usd, seconds } = result.usage;
  const steps = [...stepsOf(result.rounds)];
  return {
    answer,
    ...(patch !== undefined && { patch, evidence: evidence?.verdict ?? "untested" }),
    stoppedBy,
    usage: { calls, inputTokens, outputTokens, usd, seconds },
    plan: steps
      .filter(({ status, usage }) => usage.calls > 0 || status === "done" || status === "failed")
      .map(({ path, worker, subtask, access, seesAll }) => ({
        path,
        worker,
        subtask,
        access: seesAll ? "all" : access,
      })),
    depth: result.levels?.at(-1)?.depth ?? 0,
    // The call that writes a final answer after a cut is listed as one more round.
    rounds: Math.min(
      mostRounds,
      Math.max(result.rounds.length, ...steps.map((step) => step.rounds?.length ?? 0)),
    ),
    warnings,
  };
}
