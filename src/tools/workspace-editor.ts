import type { Workspace } from "../domain/workspace.ts";
import { type EditGuard, planDiff } from "../edits/apply-diff.ts";
import type { FileChange } from "../edits/diff.ts";
import { type FileEdit, writeEdits } from "../edits/edits.ts";
import { planTextEdit, type TextEdit } from "../edits/text-edits.ts";
import { systemCodeOf } from "../errors.ts";
import type { Secrets } from "../text/secrets.ts";
import type { ToolOutput } from "./tool.ts";

/** Makes the edits of every edit tool in a workspace, and tells the model what became of them. */
export class WorkspaceEditor {
  readonly #workspace: Workspace;
  readonly #guard: EditGuard;

  constructor(workspace: Workspace, secrets: Secrets) {
    this.#workspace = workspace;
    this.#guard = { project: workspace.project, secrets, whyNotKept: (path) => workspace.whyNotKept(path) };
  }

  edit(path: string, edit: TextEdit, signal: AbortSignal): Promise<ToolOutput> {
    return this.#write((folder) => planTextEdit(path, edit, folder, this.#guard), signal);
  }

  patch(changes: readonly FileChange[], signal: AbortSignal): Promise<ToolOutput> {
    return this.#write((folder) => planDiff(changes, folder, this.#guard), signal);
  }

  async #write(plan: (folder: string) => Promise<FileEdit[]>, signal: AbortSignal): Promise<ToolOutput> {
    const folder = await this.#workspace.folderToWrite();
    const edits = await plan(folder);
    signal.throwIfAborted();
    if (edits.length === 0) return { text: "Nothing changed: the new text is the same as the old." };
    try {
      writeEdits(folder, edits);
    } catch (cause) {
      // The system's own message names the copy, which means nothing to a model.
      const code = systemCodeOf(cause);
      throw code ? new Error(`Nothing changed, since writing failed with ${code}.`, { cause }) : cause;
    }
    const moved = new Set(edits.map(({ movedFrom }) => movedFrom));
    return {
      text: edits
        .filter(({ path, after }) => after ?? !moved.has(path))
        .map(summaryOf)
        .join("\n"),
    };
  }
}

function summaryOf({ path, before, after, movedFrom }: FileEdit): string {
  if (movedFrom !== undefined) return `Moved ${movedFrom} to ${path}.`;
  return `${before ? (after ? "Changed" : "Deleted") : "Created"} ${path}.`;
}
