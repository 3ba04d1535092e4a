import { realpath } from "node:fs/promises";
import { systemCodeOf } from "../errors.ts";
import type { Secrets } from "../text/secrets.ts";
import { DiffError, type FileChange } from "./diff.ts";
import type { FileEdit, FileState } from "./edits.ts";
import { WorkLimit } from "./line-index.ts";
import { locateChange, type Place } from "./locate.ts";
import { planChanges, readEditable, refuseTooMany } from "./plan-edits.ts";

/** What an edit in a copy of a project must respect. */
export interface EditGuard {
  /** The user's project, by which models know the copy. */
  project: string;
  secrets: Secrets;
  whyNotKept(path: string): Promise<string | undefined>;
}

/** What a model's diff does to the copy in `folder`, if anything. It writes nothing, and throws `DiffError`. */
export async function planDiff(
  changes: readonly FileChange[],
  folder: string,
  guard: EditGuard,
): Promise<FileEdit[]> {
  refuseTooMany(changes);
  const place: Place = { folder: await realpath(folder), project: guard.project };
  const work = new WorkLimit();
  for (const path of new Set(changes.flatMap((change) => locateChange(change, place, work)))) {
    if (path === undefined) continue;
    const state = await admit(path, place, guard);
    work.spend((state?.bytes.length ?? 0) >> 2);
  }
  return planChanges(changes, place, guard.secrets);
}

/** Reads a file that may be changed, and learns its tokens, since a refusal may quote lines that no tool has shown. */
export async function admit(path: string, place: Place, guard: EditGuard): Promise<FileState | undefined> {
  const reason = await guard.whyNotKept(path);
  if (reason !== undefined) throw new DiffError(`Cannot change ${path}: ${reason.replace(/\.$/, "")}.`);
  try {
    const state = readEditable(place, path);
    if (state) await guard.secrets.learn(state.bytes.toString());
    return state;
  } catch (cause) {
    const code = systemCodeOf(cause);
    throw code ? new DiffError(`Cannot read ${path}: the system says ${code}.`, { cause }) : cause;
  }
}
