import { z } from "zod";
import { ConductorError, messageOf } from "../errors.ts";
import type { RunEvent, RunStatus } from "../events/events.ts";
import { noUsage, type Rating, type Usage } from "../events/result.ts";
import { RunRecord } from "../events/run-record.ts";
import { oneLine } from "../text/shorten.ts";
import type { Database } from "./database.ts";
import { appendEvents, lastRowOf, readEvents } from "./journal-rows.ts";
import { Lease } from "./lease.ts";
import type { RunFiles } from "./run-files.ts";
import { BATCH_ROWS, sweep } from "./sweep.ts";
import type { UnsavedFiles, Writer } from "./unsaved-files.ts";

export interface RunSummary {
  id: string;
  status: RunStatus;
  startedAt: string;
  /** The start of the task, on one line. */
  task: string;
  usage: Usage;
  /** Set if its record is found to be unreadable, so that its usage is unknown. It says what to do. */
  damaged?: string;
  /** It is a follow-up that went without a check that an earlier run had failed. */
  unchecked?: true;
}

export interface ListOptions {
  limit?: number;
  /** The id of the last run of the previous page. */
  before?: string;
  /** Words that the start of the task, or the id, must all hold: in any order, whatever their case and accents. */
  search?: string;
}

export interface ReadOptions {
  /** Also reads the text of large attachments, which is otherwise left empty. */
  withMaterial?: boolean;
}

const TITLE_LENGTH = 300;
const SEARCH_PAGE = 500;
const MOST_FOLLOWED = 100;

const runRow = z.object({
  seq: z.number(),
  id: z.string(),
  started_at: z.string(),
  title: z.string(),
  status: z.enum(["running", "waiting", "done", "partial", "failed", "cancelled", "interrupted"]),
  usage: z.string(),
  delivered: z.number(),
  owner: z.string().nullable(),
  dropped_check: z.number(),
  rated_right: z.number().nullable(),
  rated_step: z.string().nullable(),
});
type RunRow = z.infer<typeof runRow>;
const ownedRow = z.object({ id: z.string(), cancel_asked: z.number(), interrupt_at: z.number().nullable() });

/** The stored runs of one home folder: a row for each, and its journal of events. */
export class RunStore {
  readonly #database: Database;
  readonly #unsaved: UnsavedFiles;
  readonly #files: RunFiles;
  readonly #lease: Lease;
  /** Where the events of each run that is being followed ended, and in which state of the store. */
  readonly #ends = new Map<string, { state: string; next: number; last: RunEvent[] }>();

  constructor(database: Database, unsaved: UnsavedFiles, files: RunFiles) {
    this.#files = files;
    this.#database = database;
    this.#unsaved = unsaved;
    this.#lease = new Lease(database);
  }

  /** This process, as the owner of a run. */
  writer(requestKey?: string): Writer {
    return { owner: this.#lease.owner, host: this.#lease.host, pid: process.pid, requestKey };
  }

  /** No other process writes to the store between what `work` reads and what it writes. */
  transaction<T>(work: () => T): T {
    return this.#database.transaction(work);
  }

  /**
   * Writes a run's events from the `from`th on, or all of them if the store does not have the run. A run that has
   * ended is let go. False when the run is no longer `writer`'s.
   */
  save(record: RunRecord, events: readonly RunEvent[], from: number, writer: Writer): boolean {
    const { id, status, usage } = record.result;
    return this.transaction(() => {
      const isAppended = from > 0 && appendEvents(this.#database, id, events.slice(from), writer.owner);
      if (!isAppended && !this.#create(record, events, writer)) return false;
      if (status === "running") return true;
      const sql = "UPDATE runs SET status = ?, usage = ?, owner = NULL WHERE id = ?";
      return this.#database.run(sql, status, JSON.stringify(usage), id) > 0;
    });
  }

  /** Takes a run over, and gives its events to `take`. If that throws, the run stays as it was. */
  claim<T>(id: string, take: (events: RunEvent[]) => T): T {
    return this.transaction(() => {
      this.#lease.renew();
      const row = this.#row(id);
      if (row.owner !== this.#lease.owner && this.#statusOf(row) === "running") {
        throw new ConductorError(
          "run_busy",
          `Run ${row.id} is running in another process. Wait for it, or cancel it.`,
        );
      }
      // Also from an owner that is only suspended, since it is about to lose the run.
      this.#takeIn(row.id, () => true);
      const sql =
        "UPDATE runs SET status = 'running', owner = ?, cancel_asked = 0, interrupt_at = NULL, delivered = 0 WHERE seq = ?";
      this.#database.run(sql, this.#lease.owner, row.seq);
      return take(this.#eventsOf(row, true));
    });
  }

  /** Renews the lease. Says which runs this process still owns, and why each should stop, if it should. */
  heartbeat(): Map<string, "cancelled" | "interrupted" | undefined> {
    const rows = this.#database.all("SELECT * FROM runs WHERE owner = ?", this.#lease.owner);
    this.#lease.renew();
    return new Map(
      rows.map((row) => {
        const { id, cancel_asked, interrupt_at } = ownedRow.parse(row);
        const isDue = interrupt_at !== null && interrupt_at <= Date.now();
        return [id, cancel_asked === 1 ? "cancelled" : isDue ? "interrupted" : undefined];
      }),
    );
  }

  askToCancel(id: string): void {
    this.#database.run("UPDATE runs SET cancel_asked = 1 WHERE id = ? AND status = 'running'", id);
  }

  /** Has a running run interrupted by its owner at `time`, in milliseconds since 1970. Null calls that off. */
  interruptAt(id: string, time: number | null): void {
    const sql = "UPDATE runs SET interrupt_at = ? WHERE id = ? AND status = 'running'";
    this.#database.run(sql, time, id);
  }

  /** A run whose process died gets the last event that it could not write. */
  events(id: string, { withMaterial }: ReadOptions = {}): RunEvent[] {
    const row = this.#current(id);
    const died = row.status === "running" && this.#statusOf(row) !== "running";
    const events = this.#eventsOf(row, withMaterial);
    return died && events.at(-1)?.type !== "run_ended"
      ? [...events, RunRecord.of(events).interruption()]
      : events;
  }

  /** The events from the `from`th on, and how many there are in all. One who is up to date costs no reading of them. */
  eventsFrom(id: string, from: number): { events: RunEvent[]; next: number } {
    const row = this.#current(id);
    const state = `${this.#statusOf(row)} ${lastRowOf(this.#database, row.seq)}`;
    const end = this.#ends.get(row.id);
    // One who follows an interrupted run asks for its last event again, since that one is not stored.
    if (end?.state === state && from >= end.next - 1)
      return { events: from < end.next ? [...end.last] : [], next: end.next };
    const events = this.events(row.id);
    if (this.#ends.size >= MOST_FOLLOWED) this.#ends.clear();
    this.#ends.set(row.id, { state, next: events.length, last: events.slice(-1) });
    return { events: events.slice(from), next: events.length };
  }

  /** The whole id and the status of the run that `id` is, or begins. */
  find(id: string): { id: string; status: RunStatus } {
    const row = this.#current(id);
    return { id: row.id, status: this.#statusOf(row) };
  }

  latestWithKey(requestKey: string): { id: string; status: RunStatus; delivered: boolean } | undefined {
    this.#recover();
    const [row] = this.#rows("WHERE request_key = ? ORDER BY seq DESC LIMIT 1", requestKey);
    return (
      row && {
        id: row.id,
        status: this.#statusOf(row),
        delivered: row.delivered > 0 && row.delivered <= Date.now(),
      }
    );
  }

  hasKey(id: string): boolean {
    return this.#rows("WHERE id = ? AND request_key IS NOT NULL", id).length > 0;
  }

  /** `from` is when the result counts as delivered, in milliseconds since 1970. */
  markDelivered(id: string, from = Date.now()): void {
    this.#database.run("UPDATE runs SET delivered = ? WHERE id = ?", from, id);
  }

  rate(id: string, { step, correct }: Rating): void {
    const sql = "UPDATE runs SET rated_right = ?, rated_step = ? WHERE id = ?";
    this.#database.run(sql, Number(correct), step, id);
  }

  rating(id: string): Rating | undefined {
    const { rated_right, rated_step } = this.#row(id);
    return rated_step === null ? undefined : { step: rated_step, correct: rated_right === 1 };
  }

  /** Newest first. */
  list({ limit = 50, before, search = "" }: ListOptions): RunSummary[] {
    this.#recover();
    const words = folded(search).split(/\s+/).filter(Boolean);
    const pageSize = words.length > 0 ? SEARCH_PAGE : limit;
    const found: RunRow[] = [];
    let below = before === undefined ? Number.MAX_SAFE_INTEGER : this.#row(before).seq;
    while (below > 0 && found.length < limit) {
      const page = this.#rows("WHERE seq < ? ORDER BY seq DESC LIMIT ?", below, pageSize);
      for (const row of page) {
        const text = words.length > 0 ? folded(`${row.id} ${row.title}`) : "";
        if (found.length < limit && words.every((word) => text.includes(word))) found.push(row);
      }
      below = page[pageSize - 1]?.seq ?? 0;
    }
    return found.map((row) => ({
      id: row.id,
      status: this.#statusOf(row),
      startedAt: row.started_at,
      task: row.title,
      ...this.#usageOf(row),
      ...(row.dropped_check === 1 && { unchecked: true as const }),
    }));
  }

  /** Deletes the named runs, or all that began before a time. Running ones stay. Returns how many went. */
  delete(which: readonly string[] | { before: Date }): number {
    this.#recover();
    const rows =
      "before" in which
        ? this.#rows("WHERE started_at < ?", which.before.toISOString())
        : which.map((id) => this.#row(id));
    const running = rows.find((row) => this.#statusOf(row) === "running");
    if (running && !("before" in which))
      throw new ConductorError("run_busy", `Run ${running.id} is still running. Cancel it first.`);
    let deleted = 0;
    this.#database.compact();
    for (let from = 0; from < rows.length; from += BATCH_ROWS) {
      const batch = rows.slice(from, from + BATCH_ROWS).filter((row) => this.#statusOf(row) !== "running");
      this.transaction(() => {
        for (const { id, owner } of batch) {
          // A run that somebody has resumed since has another owner.
          if (this.#database.run("DELETE FROM runs WHERE id = ? AND owner IS ?", id, owner) === 0) continue;
          this.#unsaved.remove(id);
          this.#files.remove(id);
          deleted += 1;
        }
      });
      this.#database.compact();
    }
    sweep(this.#database);
    return deleted;
  }

  #usageOf(row: RunRow): Pick<RunSummary, "usage" | "damaged"> {
    // The row's own copy is written when the run ends.
    const read = (): Usage =>
      row.status === "running"
        ? RunRecord.of(this.events(row.id)).result.usage
        : (JSON.parse(row.usage) as Usage);
    try {
      return { usage: readRun(row.id, read) };
    } catch (error) {
      if (error instanceof DamagedRun) return { usage: noUsage(), damaged: error.message };
      throw error;
    }
  }

  /** False if the store has the run already. */
  #create({ result, spec, startedAt }: RunRecord, events: readonly RunEvent[], writer: Writer): boolean {
    this.#lease.renew();
    const added = this.#database.run(
      "INSERT OR IGNORE INTO runs (id, started_at, title, status, usage, request_key, owner, dropped_check) VALUES (?, ?, ?, 'running', ?, ?, ?, ?)",
      result.id,
      startedAt,
      oneLine(spec.task.text, TITLE_LENGTH),
      JSON.stringify(result.usage),
      writer.requestKey ?? null,
      writer.owner,
      spec.droppedCheck ? 1 : 0,
    );
    return added > 0 && appendEvents(this.#database, result.id, events, writer.owner);
  }

  /** Takes in the runs that ended, or whose process died, while the store could not be written. */
  #recover(): void {
    for (const id of this.#unsaved.ids()) {
      try {
        this.#takeIn(id, (writer, hasEnded) => hasEnded || this.#lease.hasDied(writer));
      } catch (error) {
        if (error instanceof DamagedRun) continue;
        // The store may still be read, and the files stay for the next try.
        if (error instanceof ConductorError) return;
        throw error;
      }
    }
  }

  #takeIn(id: string, isLeft: (writer: Writer, hasEnded: boolean) => boolean): void {
    const { writer, events = [] } = this.#unsaved.read(id) ?? {};
    if (!writer || !isLeft(writer, events.at(-1)?.type === "run_ended")) return;
    this.transaction(() => {
      const [row] = this.#rows("WHERE id = ?", id);
      const stored = row ? this.#eventsOf(row).length : 0;
      if (stored < events.length) this.save(RunRecord.of(events), events, stored, writer);
    });
    this.#database.afterCommit(() => this.#unsaved.remove(id, { keepGap: true }));
  }

  #statusOf({ status, owner }: RunRow): RunStatus {
    return status === "running" && !this.#lease.isHeldBy(owner) ? "interrupted" : status;
  }

  /** As `#row`, with what its process may have left in a file. */
  #current(id: string): RunRow {
    const [row] = this.#rows("WHERE id = ?", id);
    if (row && row.status !== "running") return row;
    this.#recover();
    return this.#row(id);
  }

  #row(id: string): RunRow {
    const [row, other] = id.length < 4 ? [] : this.#rows("WHERE id >= ? AND id < ? LIMIT 2", id, `${id}~`);
    if (row && !other) return row;
    const shown = JSON.stringify(oneLine(id, 40));
    const fault = row
      ? `Several runs begin with ${shown}. Give more of the id.`
      : `There is no run ${shown}.`;
    throw new ConductorError("unknown_run", `${fault} "conductor runs" lists them.`);
  }

  #rows(clause: string, ...values: (string | number)[]): RunRow[] {
    const rows = this.#database.all(`SELECT * FROM runs ${clause}`, ...values);
    try {
      return rows.map((row) => runRow.parse(row));
    } catch (error) {
      throw this.#database.damaged(oneLine(messageOf(error), 100));
    }
  }

  #eventsOf({ id, seq }: RunRow, withMaterial = false): RunEvent[] {
    return readRun(id, () => readEvents(this.#database, seq, withMaterial));
  }
}

class DamagedRun extends ConductorError {}

/** What cannot be read of one run says nothing against the store, which reports its own faults. */
function readRun<T>(id: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    if (cause instanceof ConductorError) throw cause;
    throw new DamagedRun(
      "unavailable",
      `The record of run ${id} is damaged, and cannot be read. Other runs are not affected. To remove it: conductor delete ${id}`,
      { cause },
    );
  }
}

/** Upper case, because it makes "ß" and "ss", and both Greek sigmas, alike. */
function folded(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toUpperCase();
}
