import {
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { RunEvent } from "../events/events.ts";
import { parseJsonAs } from "../text/json.ts";
import { upgradeEvents } from "./upgrade.ts";

const VERSION = 2;
/** Bounds what a store that never comes back leaves in the home folder. */
const MOST_FILES = 1000;
const FILE_NAME = /^unsaved-(\w+)\.jsonl$/;

const header = z.object({
  version: z.literal([1, VERSION]),
  owner: z.string(),
  host: z.string(),
  pid: z.number(),
  requestKey: z.string().optional(),
});
export type Writer = Omit<z.infer<typeof header>, "version">;

/** Only the envelope is checked, so that events which a later version adds do not make a run unreadable. */
export const storedEvent = z.looseObject({ type: z.string(), at: z.number() });

/**
 * Where a run's events go while the store cannot take them, so that a kill loses none: a file for each run, with a line
 * that names its writer and then a line for each event from the first.
 */
export class UnsavedFiles {
  readonly #home: string;

  constructor(home: string) {
    this.#home = home;
  }

  ids(): string[] {
    let names: string[] = [];
    succeeds(() => (names = readdirSync(this.#home)));
    return names.flatMap((name) => FILE_NAME.exec(name)?.[1] ?? []);
  }

  /** Adds the events from the `from`th on, and from 0 starts the file anew. False if that failed. */
  write(id: string, writer: Writer, events: readonly RunEvent[], from: number): boolean {
    const path = this.#path(id, "jsonl");
    const lines = from > 0 ? events.slice(from) : [{ version: VERSION, ...writer }, ...events];
    let size = 0;
    const isWritten = succeeds(() => {
      if (from > 0) size = statSync(path).size;
      else if (this.ids().length >= MOST_FILES) throw new Error("Too many runs are unsaved.");
      const text = lines.map((line) => `${JSON.stringify(line)}\n`).join("");
      writeFileSync(path, text, { mode: 0o600, flag: from > 0 ? "a" : "w" });
    });
    if (isWritten) this.#delete(id, "gap");
    else if (from === 0) this.#delete(id, "jsonl");
    else succeeds(() => truncateSync(path, size));
    return isWritten;
  }

  read(id: string): { writer: Writer; events: RunEvent[] } | undefined {
    let text = "";
    succeeds(() => (text = readFileSync(this.#path(id, "jsonl"), "utf8")));
    const [first = "", ...lines] = text.split("\n");
    const writer = parseJsonAs(header, first);
    // Only the last line can be cut short, by a kill.
    const events = lines.flatMap((line) => parseJsonAs(storedEvent, line) ?? []) as RunEvent[];
    if (!writer || events[0]?.type !== "run_started") return undefined;
    return { writer, events: writer.version === 1 ? upgradeEvents(events) : events };
  }

  /** Notes that a request is recorded nowhere. The note is an empty file, for which even a full disk has room. */
  markGap(id: string): boolean {
    return succeeds(() => writeFileSync(this.#path(id, "gap"), "", { mode: 0o600 }));
  }

  hasGap(id: string): boolean {
    return existsSync(this.#path(id, "gap"));
  }

  remove(id: string, { keepGap = false } = {}): void {
    this.#delete(id, "jsonl");
    if (!keepGap) this.#delete(id, "gap");
  }

  #delete(id: string, extension: string): void {
    succeeds(() => rmSync(this.#path(id, extension), { force: true }));
  }

  #path(id: string, extension: string): string {
    return join(this.#home, `unsaved-${id}.${extension}`);
  }
}

function succeeds(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch {
    return false;
  }
}
