import { realpathSync } from "node:fs";
import type { Command } from "commander";
import { type FileEdit, writeEdits } from "../../edits/edits.ts";
import { messageOf, systemCodeOf } from "../../errors.ts";
import { withRuns } from "../open-engine.ts";
import { interruption, print } from "../terminal.ts";
import { patchToApply } from "../tested-patch.ts";

export function define(command: Command): void {
  command
    .description("put a run's tested patch in its project")
    .argument("<id>", "the run's id, or its start")
    .action(async (id: string) => {
      const record = await withRuns((runs) => runs.record(id));
      const { patch, project } = patchToApply(record);
      const { editsOfPatch } = await import("../../edits/patch.ts");
      // With a handler in place, Ctrl-C cannot end the process between two files.
      interruption();
      let edits: FileEdit[];
      try {
        const root = realpathSync(project);
        edits = editsOfPatch(patch, root);
        writeEdits(root, edits);
      } catch (cause) {
        const why = systemCodeOf(cause) === "ENOENT" ? "The folder is gone." : messageOf(cause);
        throw new Error(`The patch was not applied to ${project}, and no file was changed. ${why}`, {
          cause,
        });
      }
      print([`Applied the patch of run ${record.result.id} to ${project}:`, ...summaryOf(edits)].join("\n"));
    });
}

function summaryOf(edits: readonly FileEdit[]): string[] {
  const moved = new Set(edits.map(({ movedFrom }) => movedFrom));
  return edits.flatMap(({ path, before, after, movedFrom }) => {
    if (movedFrom) return `  renamed ${movedFrom} to ${path}`;
    if (!after) return moved.has(path) ? [] : `  deleted ${path}`;
    return `  ${before ? "changed" : "added"} ${path}`;
  });
}
