import type { TrialOutcome } from "../trial.ts";
import type { Design } from "./design.ts";
import { convertFirstRelease } from "./first-release.ts";
import { type JobLog, trialKey } from "./job-log.ts";
import { type Batch, gradingKey, type TrialId, TrialKeys } from "./trial-keys.ts";

export interface LoggedRun extends TrialId {
  outcome: TrialOutcome;
}

/** The part of a job's log that is about one batch, in today's form whichever release wrote it. */
export class BatchLog {
  readonly #log: JobLog;
  readonly #keys: TrialKeys;
  /** In the order of the tasks. */
  readonly #gradings: string[];

  private constructor(log: JobLog, { conditions }: Design, batch: Batch) {
    this.#log = log;
    this.#keys = new TrialKeys(batch, conditions);
    this.#gradings = batch.tasks.map((task) => gradingKey(conditions, task));
  }

  static async open(log: JobLog, design: Design, batch: Batch): Promise<BatchLog> {
    await convertFirstRelease(log, design, batch);
    return new BatchLog(log, design, batch);
  }

  /** Streams the finished trials. Each comes once for every time that it was graded. */
  async *runs(): AsyncGenerator<LoggedRun> {
    for await (const line of this.#log.finished()) {
      const id = this.#keys.find(line);
      if (id) yield { ...id, outcome: line.outcome };
    }
  }

  /** Whether the run was graded as it would be now. */
  isCurrent({ index, outcome }: LoggedRun): boolean {
    return outcome.gradedBy === this.#gradings[index];
  }

  /** The key under which the trial's paid calls are kept. */
  keyOf(id: TrialId): string {
    return trialKey(this.#keys.of(id));
  }

  /** Logs an outcome that has just been graded. */
  finish(id: TrialId, outcome: TrialOutcome): void {
    this.#log.finish(this.#keys.of(id), { ...outcome, gradedBy: this.#gradings[id.index] });
  }
}
