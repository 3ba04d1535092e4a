import { createHash } from "node:crypto";
import { z } from "zod";
import type { Task } from "../domain/task.ts";
import type { Database } from "./database.ts";

/** A shorter text costs less to repeat than to look up. */
const SHORTEST_SHARED = 512;

/** In characters. A longer text is stored in pieces, so that no second copy of all of it is made. */
const LONGEST_PIECE = 2 ** 22;

/** Stands in a stored task for a text that is in the table `texts`, in one row or in several. */
interface Reference {
  stored: number | number[];
}

const seqRow = z.object({ seq: z.number() });
const jsonRow = z.object({ json: z.string() });

/** Stores each long text of a task once, however many follow-ups carry it. Returns the task with references. */
export function withTextsStored(database: Database, id: string, task: Task): Task {
  const store = (text: string): number => {
    // As JSON, because SQLite would not keep a NUL or a lone surrogate.
    const json = JSON.stringify(text);
    const digest = createHash("sha256").update(json).digest("hex");
    const find = (): unknown => database.all("SELECT seq FROM texts WHERE digest = ?", digest)[0];
    if (!find()) database.run("INSERT INTO texts (digest, json) VALUES (?, ?)", digest, json);
    const { seq } = seqRow.parse(find());
    database.run("INSERT OR IGNORE INTO text_uses SELECT ?, seq FROM runs WHERE id = ?", seq, id);
    return seq;
  };
  return mapTexts(task, (text) => {
    if (typeof text !== "string" || text.length < SHORTEST_SHARED) return text;
    if (text.length <= LONGEST_PIECE) return { stored: store(text) };
    const count = Math.ceil(text.length / LONGEST_PIECE);
    return {
      stored: Array.from({ length: count }, (_, at) =>
        store(text.slice(at * LONGEST_PIECE, (at + 1) * LONGEST_PIECE)),
      ),
    };
  });
}

export function withTextsRead(database: Database, task: Task): Task {
  const read = (seq: number): string => {
    const { data } = jsonRow.safeParse(database.all("SELECT json FROM texts WHERE seq = ?", seq)[0]);
    if (!data) throw new Error("a run has lost one of its texts");
    return JSON.parse(data.json) as string;
  };
  return mapTexts(task, (text) =>
    typeof text === "string" ? text : [text.stored].flat().map(read).join(""),
  );
}

function mapTexts(task: Task, change: (text: string | Reference) => string | Reference): Task {
  const changed = (text: string): string => change(text) as string;
  const { text, instructions, history, files, images } = task;
  return {
    ...task,
    text: changed(text),
    ...(instructions && { instructions: changed(instructions) }),
    ...(history && { history: history.map((turn) => ({ ...turn, text: changed(turn.text) })) }),
    ...(files && { files: files.map((file) => ({ ...file, text: changed(file.text) })) }),
    ...(images && { images: images.map((image) => ({ ...image, base64: changed(image.base64) })) }),
  };
}
