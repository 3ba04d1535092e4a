import { setMaxListeners } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { EvalTask } from "../tasks/task.ts";
import { executionSchema, type Trial, type TrialOutcome, type TrialRunner } from "../trial.ts";
import type { Arm } from "./arms.ts";
import { BatchLog, type LoggedRun } from "./batch-log.ts";
import type { Design } from "./design.ts";
import type { JobLog } from "./job-log.ts";
import { Tally } from "./tally.ts";
import { type Batch, type TrialId, TrialSet, trialsOf } from "./trial-keys.ts";

/** Replayed runs never wait, and would otherwise keep timers and signals from being heard. */
const LONGEST_TURN_MS = 50;

/** `kept` is set for a trial that an earlier start of the job finished. */
type OnTrial = (outcome: TrialOutcome, kept: boolean, id: TrialId) => void;

export interface JobOptions {
  runner: TrialRunner;
  log: JobLog;
  concurrency: number;
  signal?: AbortSignal;
  onTrial?: OnTrial;
}

export interface Measured {
  arm: Arm;
  tally: Tally;
}

/** Runs arms on tasks, each trial once, however often the job is stopped, started or graded anew. */
export class Job {
  /** Why no further trial is started. */
  stoppedBy: string | undefined;
  readonly #design: Design;
  readonly #options: JobOptions;
  /** By the tasks, then by the arm's key. */
  readonly #tallies = new Map<readonly EvalTask[], Map<string, Tally>>();
  readonly #questions = new Set<string>();
  /** Two benchmarks share a task, so the log may hold a run that this start made for the other. */
  #hasSharedTask = false;
  #outages = 0;

  constructor(design: Design, options: JobOptions) {
    this.#design = design;
    this.#options = options;
  }

  /** Whether another start would find nothing to do. */
  get isSettled(): boolean {
    return this.stoppedBy === undefined && this.#outages === 0;
  }

  /** Arms with one key share one tally. */
  async run(
    arms: readonly Arm[],
    tasks: readonly EvalTask[],
    repeats: number,
    onTrial?: OnTrial,
  ): Promise<Measured[]> {
    const tallies = this.#talliesOf(tasks);
    const fresh: Arm[] = [];
    const measured = arms.map((arm) => {
      if (!tallies.has(arm.key)) fresh.push(arm);
      const tally = tallies.get(arm.key) ?? new Tally(tasks);
      tallies.set(arm.key, tally);
      return { arm, tally };
    });
    if (fresh.length === 0) return measured;
    await this.#complete({ arms: fresh, tasks, repeats }, (outcome, kept, id) => {
      this.#outages += Number(outcome.verdict === "outage");
      tallies.get(id.arm.key)?.add(id.index, outcome);
      this.#options.onTrial?.(outcome, kept, id);
      onTrial?.(outcome, kept, id);
    });
    return measured;
  }

  /** Streams each of these arms' runs once, as it is graded now. */
  async *logged(
    arms: readonly Arm[],
    tasks: readonly EvalTask[],
    repeats: number,
  ): AsyncGenerator<LoggedRun> {
    const batch = { arms, tasks, repeats };
    const log = await BatchLog.open(this.#options.log, this.#design, batch);
    const seen = new TrialSet(batch);
    for await (const run of log.runs()) if (log.isCurrent(run) && seen.add(run)) yield run;
  }

  #talliesOf(tasks: readonly EvalTask[]): Map<string, Tally> {
    const known = this.#tallies.get(tasks);
    if (known) return known;
    this.#hasSharedTask ||= tasks.some(({ question }) => this.#questions.has(question));
    for (const { question } of tasks) this.#questions.add(question);
    const tallies = new Map<string, Tally>();
    this.#tallies.set(tasks, tallies);
    return tallies;
  }

  /** Counts every trial of the batch once, by the cheapest way that is open to it. */
  async #complete(batch: Batch, count: OnTrial): Promise<void> {
    const { runner, log: jobLog } = this.#options;
    const log = await BatchLog.open(jobLog, this.#design, batch);
    const done = new TrialSet(batch);
    const trialOf = ({ arm, index }: TrialId): Trial => arm.trial(batch.tasks[index] as EvalTask);

    // What the log holds, graded as it would be now, is kept.
    const mayBeLogged = jobLog.isContinued || this.#hasSharedTask;
    let hasOutdated = false;
    for await (const run of mayBeLogged ? log.runs() : []) {
      if (!log.isCurrent(run)) hasOutdated = true;
      else if (done.add(run)) count(run.outcome, true, run);
    }

    // What it holds under another grading is graded again.
    if (hasOutdated) {
      await this.#inParallel(uncountedRuns(log, done), async ({ outcome, ...id }, signal) => {
        const graded = await runner.grade(trialOf(id), executionSchema.parse(outcome), signal);
        const regraded = { ...graded, isInherited: outcome.isInherited };
        log.finish(id, regraded);
        count(regraded, true, id);
      });
    }

    // The rest is run.
    await this.#inParallel(missingTrials(batch, done), async (id, signal) => {
      const outcome = await runner.run(trialOf(id), { signal, key: log.keyOf(id) });
      if (outcome.capped) {
        this.stoppedBy ??= outcome.outage;
        return;
      }
      log.finish(id, outcome);
      count(outcome, false, id);
    });
  }

  /** The first failure stops the rest, which are awaited so that their cost is logged. */
  async #inParallel<Item>(
    items: Generator<Item> | AsyncGenerator<Item>,
    work: (item: Item, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    const { concurrency, signal: outer } = this.#options;
    const failure = new AbortController();
    const signal = outer ? AbortSignal.any([outer, failure.signal]) : failure.signal;
    setMaxListeners(0, signal);
    const lane = async (): Promise<void> => {
      let turnEndsAt = performance.now() + LONGEST_TURN_MS;
      while (!signal.aborted && this.stoppedBy === undefined) {
        const next = await items.next();
        if (next.done) return;
        await work(next.value, signal);
        if (performance.now() < turnEndsAt) continue;
        await nextTurn();
        turnEndsAt = performance.now() + LONGEST_TURN_MS;
      }
    };
    await Promise.all(
      Array.from({ length: concurrency }, () => lane().catch((error) => failure.abort(error))),
    );
    await items.return(undefined);
    signal.throwIfAborted();
  }
}

/** The logged runs that have something to grade and are not `done`, to which each is added. */
async function* uncountedRuns(log: BatchLog, done: TrialSet): AsyncGenerator<LoggedRun> {
  for await (const run of log.runs()) if (run.outcome.verdict !== "outage" && done.add(run)) yield run;
}

function* missingTrials(batch: Batch, done: TrialSet): Generator<TrialId> {
  for (const id of trialsOf(batch)) if (!done.has(id)) yield id;
}
