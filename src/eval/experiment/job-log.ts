import { randomUUID } from "node:crypto";
import { appendFileSync, closeSync, createReadStream, fstatSync, mkdirSync, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { z } from "zod";
import { ConductorError, messageOf } from "../../errors.ts";
import { parseJsonAs } from "../../text/json.ts";
import { type PaidCall, paidCallSchema } from "../paid-calls.ts";
import { type JobAccount, outcomeSchema } from "../trial.ts";
import { claimFolder } from "./folder-claim.ts";

const VERSION = 1;

const finishedSchema = z.object({
  arm: z.string(),
  task: z.string(),
  repeat: z.int(),
  outcome: outcomeSchema,
});

type Finished = z.infer<typeof finishedSchema>;

/** What names a run in the log. */
export type LogKeys = Omit<Finished, "outcome">;

/** Each start of the job writes a line with the version. */
const lineSchema = z.union([
  z.object({ finished: finishedSchema }),
  z.object({ usd: z.number(), held: z.number().default(0) }),
  z.object({ key: z.string(), call: paidCallSchema }),
  z.object({ version: z.int(), id: z.string() }),
]);

type Line = z.infer<typeof lineSchema>;

export function trialKey({ arm, task, repeat }: LogKeys): string {
  return `${arm}-${task}-${repeat}`;
}

/** A job's folder holds an append-only log of its dollars, its paid calls and its finished trials. */
export class JobLog implements JobAccount {
  readonly limitUsd: number;
  id: string = randomUUID();
  spentUsd = 0;
  /** `spentUsd` without the worst case of requests that are in flight, or were cut off by a kill. */
  paidUsd = 0;
  readonly #path: string;
  readonly #file: number;
  readonly #release: () => Promise<void>;
  readonly #unfinished = new Map<string, PaidCall[]>();
  readonly #earlierArms = new Set<string>();
  #earlierStarts = 0;
  /** The log's size if no other job has written to it. */
  #size: number;
  #failure: ConductorError | undefined;

  private constructor(folder: string, release: () => Promise<void>, limitUsd: number, fresh: boolean) {
    this.limitUsd = limitUsd;
    this.#path = join(folder, "log.jsonl");
    this.#release = release;
    if (fresh) rmSync(this.#path, { force: true });
    this.#file = openSync(this.#path, "a", 0o600);
    // Ends the half line that a kill may have left, and tells a suspended job, before the log is read, that it is replaced.
    if (fstatSync(this.#file).size > 0) appendFileSync(this.#file, "\n");
    this.#size = fstatSync(this.#file).size;
  }

  static async open(folder: string, { limitUsd = Infinity, fresh = false } = {}): Promise<JobLog> {
    let log: JobLog | undefined;
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      log = new JobLog(folder, await claimFolder(folder), limitUsd, fresh);
      await log.#catchUp();
      return log;
    } catch (error) {
      await log?.close();
      if (error instanceof ConductorError) throw error;
      throw new ConductorError(
        "invalid_input",
        `Cannot keep the job in ${folder}: ${messageOf(error)}. Give --out a folder that you can write to.`,
      );
    }
  }

  get isContinued(): boolean {
    return this.#earlierStarts > 0;
  }

  /** Whether an earlier start logged a call or a trial of the arm with this key. */
  hasArm(key: string): boolean {
    return this.#earlierArms.has(key);
  }

  /** Throws for a reservation that cannot be kept, so that its request is not sent. */
  spend(usd: number, held: number): void {
    this.#write({ usd, held });
    if (this.#failure && held > 0) throw this.#failure;
    this.#count({ usd, held });
  }

  callsOf(key: string): readonly PaidCall[] {
    return this.#unfinished.get(key) ?? [];
  }

  addCall(key: string, call: PaidCall): void {
    this.#write({ key, call });
  }

  /** Gives a trial that has bought nothing the calls that were logged under another key. */
  copyCalls(from: string, to: string): void {
    const calls = this.callsOf(from);
    if (calls.length === 0 || this.#unfinished.has(to)) return;
    for (const call of calls) this.addCall(to, call);
    this.#unfinished.set(to, [...calls]);
  }

  /** Throws once any write has failed, since work that cannot be kept should not be bought. */
  finish({ arm, task, repeat }: LogKeys, outcome: Finished["outcome"]): void {
    this.#write({ finished: { arm, task, repeat, outcome } });
    if (this.#failure) throw this.#failure;
  }

  /** Streams the finished trials. Outages of earlier starts are left out, because they are tried again. */
  async *finished(): AsyncGenerator<Finished> {
    let starts = 0;
    for await (const line of this.#lines()) {
      if ("version" in line) starts += 1;
      if (!("finished" in line)) continue;
      if (line.finished.outcome.verdict !== "outage" || starts > this.#earlierStarts) yield line.finished;
    }
  }

  async close(): Promise<void> {
    closeSync(this.#file);
    await this.#release();
  }

  async #catchUp(): Promise<void> {
    for await (const line of this.#lines()) {
      if ("usd" in line) this.#count(line);
      else if ("call" in line) this.#noteCall(line);
      else if ("version" in line) this.#noteStart(line);
      else this.#noteFinished(line.finished);
    }
    this.#write({ version: VERSION, id: this.id });
    if (this.#failure) throw this.#failure;
  }

  #count({ usd, held }: { usd: number; held: number }): void {
    this.spentUsd += usd;
    this.paidUsd += usd - held;
  }

  #noteCall({ key, call }: { key: string; call: PaidCall }): void {
    this.#earlierArms.add(key.slice(0, key.indexOf("-")));
    this.#unfinished.set(key, [...this.callsOf(key), call]);
  }

  #noteFinished(finished: Finished): void {
    this.#earlierArms.add(finished.arm);
    if (finished.outcome.verdict !== "outage") this.#unfinished.delete(trialKey(finished));
  }

  #noteStart({ version, id }: { version: number; id: string }): void {
    if (version > VERSION)
      throw new ConductorError(
        "invalid_input",
        `A newer release wrote ${this.#path}. Upgrade, or use --fresh.`,
      );
    this.id = id;
    this.#earlierStarts += 1;
  }

  async *#lines(): AsyncGenerator<Line> {
    for await (const text of createInterface({ input: createReadStream(this.#path) })) {
      // A line that was cut short is work that was never kept.
      const line = parseJsonAs(lineSchema, text);
      if (line) yield line;
    }
  }

  /** The folder's lock lapses while a job is suspended. Whoever takes it then counts the spending from there on. */
  #isOurs(): boolean {
    const { size, nlink } = fstatSync(this.#file);
    return size === this.#size && nlink > 0;
  }

  #write(line: Line): void {
    try {
      if (!this.#isOurs()) {
        this.#failure ??= new ConductorError(
          "run_busy",
          `This job was suspended, and another has taken over ${this.#path}. Run the command again to see its results.`,
        );
        return;
      }
      const text = `${JSON.stringify(line)}\n`;
      appendFileSync(this.#file, text);
      this.#size += Buffer.byteLength(text);
    } catch (error) {
      this.#failure ??= new ConductorError(
        "unavailable",
        `Cannot write ${this.#path}: ${messageOf(error)}. Free some disk space, and run the command again.`,
      );
    }
  }
}
