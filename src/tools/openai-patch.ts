// OpenAI's apply_patch tool. A call's arguments are its operation on one file.
import { z } from "zod";
import { DiffError, type FileChange, type Hunk, onlyAdds } from "../edits/diff.ts";
import { parseDiff } from "../edits/parse-diff.ts";
import { writing } from "../edits/text-edits.ts";
import { defineTool, parseArguments } from "./define-tool.ts";
import type { WorkerTool } from "./tool.ts";
import type { WorkspaceEditor } from "./workspace-editor.ts";

const operation = z.object({
  type: z.enum(["create_file", "update_file", "delete_file"]),
  path: z.string().min(1).max(4096).describe("Relative to the project."),
  diff: z
    .string()
    .optional()
    .describe(
      'For create_file: every line of the file, after a "+". For update_file: hunks that each start with an "@@" line, with " ", "-" or "+" before every line and three unchanged lines around each change.',
    ),
});

/** `plain` has the same name, and takes the calls that have its shape. */
export function openaiPatchTool(editor: WorkspaceEditor, plain: WorkerTool): WorkerTool {
  const tool = defineTool(
    plain.definition.name,
    "Create, update or delete one file of the project.",
    operation,
    ({ type, path, diff = "" }, signal) => {
      if (type === "create_file") return editor.edit(path, writing(contentOf(diff)), signal);
      // With both prefixes, a folder that is really named "a" is not taken for one.
      const from = `a/${path}`;
      if (type === "delete_file") return editor.patch([{ from, to: undefined, hunks: [] }], signal);
      return editor.patch([{ from, ...updateOf(diff, path) }], signal);
    },
  );
  return {
    definition: { ...tool.definition, native: "openai-apply-patch" },
    run: async (args, options) => ("patch" in parseArguments(args) ? plain : tool).run(args, options),
  };
}

function contentOf(diff: string): string {
  const body = diff.replace(/^@@.*\n/, "").replace(/(?:^|\n)\*\*\* End (?:Patch|of File)\s*$/, "");
  if (body === "") return "";
  const lines = body.replace(/\n$/, "").split("\n");
  if (lines.some((line) => line.trim() !== "" && !line.startsWith("+"))) {
    throw new DiffError('Every line of a new file must start with "+".');
  }
  return lines.map((line) => `${line.replace(/^\+/, "")}\n`).join("");
}

function updateOf(diff: string, path: string): Pick<FileChange, "to" | "hunks"> {
  // In an envelope, no line of a hunk is taken for prose that follows the diff.
  const [change, ...others] = parseDiff(`*** Begin Patch\n*** Update File: -\n${diff}\n*** End Patch`);
  if (!change || others.length > 0)
    throw new DiffError("Give only hunks, with no file's header. Make a call for each file.");
  return { to: `b/${change.to === "-" ? path : change.to}`, hunks: change.hunks.map(appendingIfBare) };
}

/** In this format, lines that are added with nothing around them go at the end of the file. */
function appendingIfBare(hunk: Hunk): Hunk {
  return onlyAdds([hunk]) && hunk.anchors.length === 0 && hunk.start === undefined
    ? { ...hunk, endsFile: true }
    : hunk;
}
