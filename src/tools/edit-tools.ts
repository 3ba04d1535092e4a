import { z } from "zod";
import type { EditFormat } from "../domain/task.ts";
import type { Workspace } from "../domain/workspace.ts";
import { parseDiff } from "../edits/parse-diff.ts";
import { replacing, writing } from "../edits/text-edits.ts";
import type { Secrets } from "../text/secrets.ts";
import { defineTool, guarded } from "./define-tool.ts";
import { openaiPatchTool } from "./openai-patch.ts";
import { textEditorTool } from "./text-editor.ts";
import type { WorkerTool } from "./tool.ts";
import { WorkspaceEditor } from "./workspace-editor.ts";

const pathArgument = z.string().min(1).max(4096).describe("Relative to the project.");

/**
 * The tools that change a workspace. With a `format`, the vendor's own tool is offered and the plain ones are unlisted.
 * Anthropic's also shows files, which it does through `reader`, the `read_file` tool.
 */
export function editTools(
  workspace: Workspace,
  secrets: Secrets,
  format?: EditFormat,
  reader?: WorkerTool,
): WorkerTool[] {
  const editor = new WorkspaceEditor(workspace, secrets);
  const patch = applyPatchTool(editor);
  const plain = [editFileTool(editor), writeFileTool(editor), patch].map((tool) => guarded(tool, secrets));
  const native =
    format === "openai-apply-patch"
      ? openaiPatchTool(editor, patch)
      : format && reader && textEditorTool(editor, reader);
  if (!native) return plain;
  const others = plain.filter(({ definition }) => definition.name !== native.definition.name);
  return [guarded(native, secrets), ...others.map((tool) => ({ ...tool, unlisted: true }))];
}

function editFileTool(editor: WorkspaceEditor): WorkerTool {
  return defineTool(
    "edit_file",
    "Replace one piece of text in a file of the project.",
    z.strictObject({
      path: pathArgument,
      old: z
        .string()
        .describe("The exact text to replace, without line numbers. It must be in the file just once."),
      new: z.string().describe("The text to put in its place. Empty to delete it."),
    }),
    (args, signal) => editor.edit(args.path, replacing(args.old, args.new), signal),
  );
}

function writeFileTool(editor: WorkspaceEditor): WorkerTool {
  return defineTool(
    "write_file",
    "Create a file in the project, with any missing folders, or replace all that a file holds.",
    z.strictObject({ path: pathArgument, content: z.string().describe("The whole text of the file.") }),
    ({ path, content }, signal) => editor.edit(path, writing(content), signal),
  );
}

function applyPatchTool(editor: WorkspaceEditor): WorkerTool {
  return defineTool(
    "apply_patch",
    "Change, create, move or delete several files at once. Either the whole patch is applied, or none of it.",
    z.strictObject({
      patch: z
        .string()
        .describe(
          "A unified diff against the files as they are now, with `--- a/PATH` and `+++ b/PATH` lines (/dev/null for a new or deleted file) and three unchanged lines around each change.",
        ),
    }),
    ({ patch }, signal) => {
      const changes = parseDiff(patch);
      if (changes.length > 0) return editor.patch(changes, signal);
      throw new Error(
        'The patch names no file. Put "--- a/PATH" and "+++ b/PATH" lines before its "@@" hunks.',
      );
    },
  );
}
