// `kill -9` runs no clean-up. So each process and temporary folder has a note in the home folder while it is in
// use, and a later start removes what a dead owner's notes name.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { z } from "zod";
import { parseJsonAs } from "../text/json.ts";
import { bestEffort } from "./best-effort.ts";
import { isRunning, killTree, startedWith, startOf, thisMachine } from "./processes.ts";
import { removeTree } from "./remove-tree.ts";

const identity = z.object({ pid: z.int().min(1), start: z.string().optional() });
const noteShape = z.object({
  /** Outside Linux, earlier releases wrote a space after it. */
  machine: z.string().trim(),
  owner: identity,
  child: identity.optional(),
  folder: z.string().optional(),
});
type Note = z.infer<typeof noteShape>;

const NOTE_NAME = /^v1-([\da-f-]{36})\.json$/;
/** Holds a note's id. A process hands it on to all that it starts. */
const MARK = "CONDUCTOR_PROCESS";

export interface TemporaryFolder {
  /** A real path. */
  path: string;
  /** Never rejects: a folder that will not go is left to a later sweep. */
  remove(): Promise<void>;
}

export interface TrackedProcess {
  /** To be added to its environment. */
  env: Record<string, string>;
  started(pid: number): void;
  /** Ends what it started that has left its process tree. */
  endDaemons(): void;
  forget(): void;
}

export function temporaryFolder(home: string, purpose: string): TemporaryFolder {
  const id = randomUUID();
  const path = join(fs.realpathSync(tmpdir()), `conductor-${purpose}-${shortId(id)}`);
  writeNote(home, id, { folder: path });
  try {
    fs.mkdirSync(path, 0o700);
  } catch (error) {
    removeNote(home, id);
    throw error;
  }
  return { path, remove: () => removeFolder(home, id, path) };
}

export function trackProcess(home: string): TrackedProcess {
  const id = randomUUID();
  writeNote(home, id, {});
  return {
    env: { [MARK]: id },
    started: (pid) => writeNote(home, id, { child: { pid, start: startOf(pid) } }),
    endDaemons: () => endMarked(id),
    forget: () => removeNote(home, id),
  };
}

/** Ends the processes, and removes the folders, of conductors that died. With none it costs one `readdir`. Never rejects. */
export async function sweepLeftovers(home: string): Promise<void> {
  const abandoned = (bestEffort(() => fs.readdirSync(notesIn(home))) ?? []).flatMap((name) => {
    const [, id] = NOTE_NAME.exec(name) ?? [];
    const note =
      id && parseJsonAs(noteShape, bestEffort(() => fs.readFileSync(noteFile(home, id), "utf8")) ?? "");
    if (!id || !note || note.machine !== self().machine) return [];
    return isRunning(note.owner.pid, note.owner.start) ? [] : { ...note, id };
  });
  // Processes go first, since they may still be writing to a folder.
  for (const { id, child } of abandoned.filter(({ folder }) => !folder)) {
    // We carry the mark ourselves if that check or worker started us.
    if (process.env[MARK] === id) continue;
    if (child?.start !== undefined && child.start === startOf(child.pid)) killTree(child.pid);
    endMarked(id);
    removeNote(home, id);
  }
  for (const { id, folder } of abandoned) {
    const isOurs = folder && new RegExp(`^conductor-\\w+-${shortId(id)}$`).test(basename(folder));
    if (isOurs) await removeFolder(home, id, folder);
  }
}

/** Paths under a temporary folder must leave room for the name of a socket. */
function shortId(id: string): string {
  return id.slice(-12);
}

function endMarked(id: string): void {
  for (const pid of bestEffort(() => startedWith(MARK, id)) ?? []) killTree(pid);
}

async function removeFolder(home: string, id: string, path: string): Promise<void> {
  await removeTree(path).then(
    () => removeNote(home, id),
    () => {},
  );
}

let ourselves: Pick<Note, "machine" | "owner"> | undefined;

function self(): Pick<Note, "machine" | "owner"> {
  ourselves ??= {
    machine: thisMachine(),
    owner: { pid: process.pid, start: startOf(process.pid) },
  };
  return ourselves;
}

function notesIn(home: string): string {
  return join(home, "leftovers");
}

function noteFile(home: string, id: string): string {
  return join(notesIn(home), `v1-${id}.json`);
}

function writeNote(home: string, id: string, about: Pick<Note, "child" | "folder">): void {
  bestEffort(() => {
    fs.mkdirSync(notesIn(home), { recursive: true, mode: 0o700 });
    fs.writeFileSync(noteFile(home, id), JSON.stringify({ ...self(), ...about }));
  });
}

function removeNote(home: string, id: string): void {
  bestEffort(() => fs.rmSync(noteFile(home, id)));
}
