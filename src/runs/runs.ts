import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ConductorError, messageOf } from "../errors.ts";
import type { Limits, RunSpec } from "../domain/spec.ts";
import type { RunEvent, RunStatus } from "../events/events.ts";
import type { Result } from "../events/result.ts";
import { RunRecord } from "../events/run-record.ts";
import type { ToolReturn } from "../domain/task.ts";
import { type SharedCap, sharedCap } from "../recursion/shared-cap.ts";
import { onAbort } from "../system/abort.ts";
import { DailySpending } from "./daily-spending.ts";
import { Database } from "./database.ts";
import { Journal } from "./journal.ts";
import { RunFiles } from "./run-files.ts";
import { type RunDeps, type Listener, Run, type RunOptions } from "./run.ts";
import { RunQueue } from "./run-queue.ts";
import { type ReadOptions, RunStore } from "./store.ts";
import { UnsavedFiles } from "./unsaved-files.ts";

const HEARTBEAT_MS = 500;
const POLL_MS = 200;
/** How many results that could not be stored are kept in memory. */
const UNSAVED_RUNS = 100;

export interface StartOptions {
  /** Hears every event from the first. */
  onEvent?: Listener;
  /** Aborting it cancels the run. */
  signal?: AbortSignal;
  streamsAnswer?: boolean;
  /** Lets a repeated request find this run: see `RunStore.latestWithKey`. */
  requestKey?: string;
  /** Said once the run has begun, such as the files that were skipped. */
  warnings?: readonly string[];
  /** False for a run that only its starter will ever look at, such as a trial. It is not stored, listed or queued. */
  store?: false;
  /** A further cap that a run which is not stored draws on. */
  cap?: SharedCap;
  /** What is taken to have happened already, in a run that is not stored. */
  history?: readonly RunEvent[];
}

export interface RetryOptions {
  /** Also goes on with a partial or failed run: its skipped and failed steps run again. */
  retry?: boolean;
  /** Replace those that the run began with. What it has spent still counts. */
  limits?: Partial<Limits>;
}

export interface ResumeOptions
  extends StartOptions,
    RetryOptions,
    ToolReturn,
    Pick<RunOptions, "api" | "onAnyBudget"> {}

/** A run that this process executes, or will when it is the run's turn. */
export interface LiveRun {
  readonly run: Run;
  /** Never rejects. */
  readonly ended: Promise<Result>;
}

interface RunsSettings {
  home: string;
  dailyUsd?: number;
  /** False keeps runs in memory only. A daily cap is still kept on disk. */
  journal?: boolean;
}

export function isResumable(status: RunStatus, retry = false): boolean {
  return (
    status === "interrupted" ||
    status === "cancelled" ||
    (retry && (status === "partial" || status === "failed"))
  );
}

/** The life of runs: start, resume, wait and cancel, whichever process of this home owns them. */
export class Runs {
  readonly store: RunStore;
  /** Each is deleted with its run. */
  readonly files: RunFiles;
  /** What every run of this home draws on beside its own budget. */
  readonly sharedCaps: readonly SharedCap[];
  readonly #database: Database;
  readonly #unsavedFiles: UnsavedFiles;
  readonly #spending: DailySpending;
  readonly #queue = new RunQueue();
  readonly #journals: boolean;
  readonly #live = new Map<string, LiveRun & { journal?: Journal }>();
  /** The runs that have ended and are not in the store, or not whole. */
  readonly #unsaved = new Map<string, { record: RunRecord; journal?: Journal }>();
  #heartbeat: NodeJS.Timeout | undefined;

  /** Opens nothing until it is needed. */
  constructor({ home, dailyUsd, journal = true }: RunsSettings) {
    this.#database = new Database(join(home, "runs.db"));
    this.#unsavedFiles = new UnsavedFiles(home);
    this.#spending = new DailySpending(this.#database, dailyUsd);
    this.#journals = journal;
    this.files = new RunFiles(home);
    this.store = new RunStore(this.#database, this.#unsavedFiles, this.files);
    this.sharedCaps = journal || dailyUsd !== undefined ? [sharedCap("dailyUsd", this.#spending)] : [];
  }

  /** With those that wait their turn. */
  get liveCount(): number {
    return this.#live.size;
  }

  /** From now on a run waits its turn while this many are executing. */
  limitTo(mostAtOnce: number): void {
    this.#queue.most = mostAtOnce;
  }

  spentToday(): number {
    return this.#spending.spentOn();
  }

  /** The run has its id and its row at once. It may wait for its turn, and its clock starts then. */
  start(spec: RunSpec, deps: RunDeps, options: StartOptions = {}): LiveRun {
    const { store, cap, history, streamsAnswer, warnings } = options;
    if (store !== false) return this.#launch(this.#newRun(spec, deps, { streamsAnswer }), deps, options);
    const sharedCaps = cap ? [cap, ...this.sharedCaps] : this.sharedCaps;
    const run = new Run(spec, deps, { sharedCaps, streamsAnswer, history });
    const unfollow = follow(run, options);
    return { run, ended: run.execute(warnings).finally(unfollow) };
  }

  /** Goes on with a run that `isResumable` or, given `toolResults`, a waiting one. Joins a live one. */
  resume(id: string, depsFor: (spec: RunSpec) => RunDeps, options: ResumeOptions = {}): LiveRun {
    const { toolResults, output, streamsAnswer, retry, limits, api, onAnyBudget } = options;
    const whole = this.#live.has(id) || this.#unsaved.has(id) ? id : this.store.find(id).id;
    const live = this.#live.get(whole);
    if (live && !toolResults) {
      void live.ended.then(follow(live.run, options));
      return live;
    }
    const [run, deps, history] = this.#claim(whole, (events) => {
      const { spec, result } = RunRecord.of(events);
      const status = result.status === "running" && !live ? "interrupted" : result.status;
      if (toolResults ? status !== "waiting" : !isResumable(status, retry)) {
        const why = status === "waiting" ? "waiting for its caller's tool results" : status;
        throw new ConductorError("run_busy", `Run ${whole} is ${why}, so it cannot go on from here.`);
      }
      if (!retry && this.#unsavedFiles.hasGap(whole)) {
        throw new ConductorError(
          "unavailable",
          `Run ${whole} sent requests while the disk could not record them, so resuming would pay for them again, beyond its budget. To do so anyway: conductor resume ${whole} --retry`,
        );
      }
      const resuming = {
        streamsAnswer,
        history: events,
        toolResults,
        output,
        retry,
        limits,
        api,
        onAnyBudget,
      };
      const parts = depsFor(spec);
      return [this.#newRun(spec, parts, resuming), parts, events] as const;
    });
    this.#unsavedFiles.remove(whole);
    return this.#launch(run, deps, options, history);
  }

  /** The run, if this process has it now. */
  live(id: string): LiveRun | undefined {
    return this.#live.get(id);
  }

  /** Whether a run has ended here without reaching the store, so that no other process can find it now. */
  isUnsaved(id: string): boolean {
    return this.#unsaved.has(id);
  }

  /** Throws `unknown_run`. The start of an id will do. */
  record(id: string, options?: ReadOptions): RunRecord {
    return (
      this.#live.get(id)?.run.record ??
      this.#unsaved.get(id)?.record ??
      RunRecord.of(this.store.events(id, options))
    );
  }

  /** Resolves when the run is no longer running, `seconds` have passed, or `signal` aborts. It stops nothing. */
  async wait(id: string, seconds: number, signal?: AbortSignal): Promise<Result> {
    const giveUpAt = performance.now() + seconds * 1000;
    while (this.#isRunning(id) && performance.now() < giveUpAt && !signal?.aborted) {
      const pause = sleep(Math.min(POLL_MS, giveUpAt - performance.now()));
      await Promise.race([pause, this.#live.get(id)?.ended ?? pause]);
    }
    return this.record(id).result;
  }

  /** Stops a run here, or asks the process that owns it to. A run that has ended stays as it is. */
  async cancel(id: string): Promise<Result> {
    const whole = this.record(id).result.id;
    const live = this.#live.get(whole);
    if (live) live.run.stop("cancelled");
    else this.store.askToCancel(whole);
    const result = await this.wait(whole, 12);
    if (result.status !== "interrupted" && result.status !== "waiting") return result;
    return this.#claim(whole, (events) => {
      const record = RunRecord.of(events);
      const ending: RunEvent = { ...record.interruption(), status: "cancelled" };
      record.apply(ending);
      this.store.save(record, [...events, ending], events.length, this.store.writer());
      return record.result;
    });
  }

  /** Keeps a person's rating with the run, if the run is stored. */
  rate({ id, answerFrom }: Result, correct: boolean): void {
    if (answerFrom !== undefined && !this.#unsaved.has(id))
      this.store.rate(id, { step: answerFrom, correct });
  }

  /** Resolves when no run is live. */
  async idle(): Promise<void> {
    while (this.#live.size > 0) await Promise.all([...this.#live.values()].map(({ ended }) => ended));
  }

  /** Interrupts the live runs, so that they can be resumed. */
  async close(): Promise<void> {
    for (const { run } of this.#live.values()) run.stop("interrupted");
    await this.idle();
    this.#beat();
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
    this.#database.close();
  }

  #isRunning(id: string): boolean {
    return this.#live.has(id) || (!this.#unsaved.has(id) && this.store.find(id).status === "running");
  }

  /** As `RunStore.claim`, once the store has all that this process knows of the run. */
  #claim<T>(id: string, take: (events: RunEvent[]) => T): T {
    const journal = this.#unsaved.get(id)?.journal;
    if (journal?.fault && !journal.catchUp()) throw new ConductorError("unavailable", journal.fault);
    const taken = this.store.claim(id, take);
    this.#unsaved.delete(id);
    return taken;
  }

  /** A daily cap that cannot be checked interrupts the run, so that it can go on once the store works. */
  #newRun(spec: RunSpec, deps: RunDeps, options: Omit<RunOptions, "sharedCaps">): Run {
    const sharedCaps = this.sharedCaps.map(
      (cap): SharedCap => ({
        limit: cap.limit,
        take: (least, most, signal) =>
          cap.take(least, most, signal).catch((error: unknown) => {
            if (signal.aborted) throw error;
            run.warn(`The run was interrupted, because ${cap.limit} cannot be checked. ${messageOf(error)}`);
            run.stop("interrupted");
            throw signal.reason ?? error;
          }),
      }),
    );
    const run = new Run(spec, deps, { sharedCaps, isStored: this.#journals, ...options });
    return run;
  }

  #launch(run: Run, { pool }: RunDeps, options: StartOptions, history?: readonly RunEvent[]): LiveRun {
    const { requestKey, warnings } = options;
    const journal =
      this.#journals || history
        ? new Journal(this.store, this.#unsavedFiles, run, { history, requestKey })
        : undefined;
    if (journal) this.#heartbeat ??= setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
    const unfollow = follow(run, options);
    const ended = this.#queue
      .enter(run, pool, () => run.execute(warnings))
      .then((result) => {
        unfollow();
        this.#live.delete(run.id);
        if (!journal || journal.fault) this.#keepUnsaved(run.record, journal);
        return result;
      });
    const live = { run, ended, journal };
    this.#live.set(run.id, live);
    return live;
  }

  #keepUnsaved(record: RunRecord, journal: Journal | undefined): void {
    this.#unsaved.set(record.result.id, { record, journal });
    const [oldest] = this.#unsaved.keys();
    if (oldest && this.#unsaved.size > UNSAVED_RUNS) this.#unsaved.delete(oldest);
  }

  /** Brings the store up to date after a fault, renews the lease, and hears what other processes ask. */
  #beat(): void {
    for (const [id, { journal }] of [...this.#live, ...this.#unsaved]) {
      if (!journal) continue;
      if (journal.fault && !journal.catchUp()) return;
      this.#unsaved.delete(id);
    }
    try {
      this.#spending.catchUp();
      if (this.#live.size === 0) return;
      const owned = this.store.heartbeat();
      for (const [id, { run, journal }] of this.#live) {
        const why = owned.get(id);
        if (why) run.stop(why);
        // Another process has taken the run, or the store has been replaced.
        else if (!owned.has(id)) journal?.catchUp();
      }
    } catch {
      // Each journal reports a failing store on its own run.
    }
  }
}

/** Gives a caller the run's events and the means to cancel it. Returns what to call when the run has ended. */
function follow(run: Run, { onEvent, signal }: StartOptions): () => void {
  if (onEvent) run.subscribe(onEvent);
  return signal ? onAbort(signal, () => run.stop("cancelled")) : () => {};
}
