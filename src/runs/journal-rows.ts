// The table `journal`: each row is a batch of one run's events.
import { z } from "zod";
import { withoutMaterial } from "../domain/spec.ts";
import type { RunEvent } from "../events/events.ts";
import type { Database } from "./database.ts";
import { withTextsRead, withTextsStored } from "./long-texts.ts";
import { storedEvent } from "./unsaved-files.ts";
import { upgradeEvents } from "./upgrade.ts";

/** Rows with a lower one are upgraded as they are read. */
const FORMAT = 3;

const journalRow = z.object({ events: z.string(), format: z.number() });
const lastRow = z.object({ last: z.number().nullable() });
const eventBatch = z.array(storedEvent);

/** False when the run is not `owner`'s. */
export function appendEvents(
  database: Database,
  id: string,
  events: readonly RunEvent[],
  owner: string,
): boolean {
  const stored = events.map((event) =>
    event.type === "run_started"
      ? { ...event, spec: { ...event.spec, task: withTextsStored(database, id, event.spec.task) } }
      : event,
  );
  const sql =
    "INSERT INTO journal (run, events, format) SELECT seq, ?, ? FROM runs WHERE id = ? AND owner = ?";
  return database.run(sql, JSON.stringify(stored), FORMAT, id, owner) > 0;
}

/** Grows whenever events are added to the run, and is read from the index alone. */
export function lastRowOf(database: Database, run: number): number | null {
  const [row] = database.all("SELECT max(seq) AS last FROM journal WHERE run = ?", run);
  return lastRow.parse(row).last;
}

/** `run` is the run's `seq`. */
export function readEvents(database: Database, run: number, withMaterial: boolean): RunEvent[] {
  const sql = "SELECT events, format FROM journal WHERE run = ? ORDER BY seq";
  const rows = database.all(sql, run).map((row) => journalRow.parse(row));
  const eventsIn = (part: typeof rows): RunEvent[] =>
    part.flatMap((row) => eventBatch.parse(JSON.parse(row.events))) as RunEvent[];
  // A run that an earlier release began has those rows first.
  const old = rows.findLastIndex(({ format }) => format < FORMAT) + 1;
  const events = [...upgradeEvents(eventsIn(rows.slice(0, old))), ...eventsIn(rows.slice(old))];
  const [first] = events;
  if (first?.type !== "run_started") throw new Error("a run has lost its first event");
  first.spec.task = withTextsRead(database, (withMaterial ? first.spec : withoutMaterial(first.spec)).task);
  return events;
}
