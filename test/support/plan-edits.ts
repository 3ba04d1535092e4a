import type { FileChange } from "../../src/edits/diff.ts";
import { planChanges } from "../../src/edits/plan-edits.ts";

/** What a diff does to a folder that hides nothing. */
export const planEdits = (changes: readonly FileChange[], folder: string) =>
  planChanges(changes, { folder, project: folder });
