// Anthropic's text editor tool. Its name and its arguments are theirs.
import { z } from "zod";
import { inserting, replacing, writing } from "../edits/text-edits.ts";
import { validate } from "../text/validate.ts";
import { parseArguments } from "./define-tool.ts";
import type { WorkerTool } from "./tool.ts";
import type { WorkspaceEditor } from "./workspace-editor.ts";

const text = (description: string): z.ZodOptional<z.ZodString> => z.string().optional().describe(description);

const schema = z.object({
  command: z.enum(["view", "create", "str_replace", "insert"]),
  path: z.string().min(1).max(4096).describe("Relative to the project."),
  view_range: z
    .array(z.number().int())
    .length(2)
    .optional()
    .describe("For view: the first and the last line, counting from 1. A last of -1 is the end."),
  file_text: text("For create: the whole text of the file."),
  old_str: text("For str_replace: the exact text to replace. It must be in the file just once."),
  new_str: text("For str_replace: the text to put in its place."),
  insert_line: z.number().int().min(0).optional().describe("For insert: the line to insert after, or 0."),
  insert_text: text("For insert: the lines to add."),
});

export function textEditorTool(editor: WorkspaceEditor, reader: WorkerTool): WorkerTool {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema);
  return {
    definition: {
      name: "str_replace_based_edit_tool",
      description: "View, create and edit the files of the project.",
      parameters,
      native: "anthropic-text-editor",
    },
    async run(written, { signal }) {
      // Unlike `defineTool`, this keeps an empty text: it is how an empty file is created.
      const given = Object.entries(parseArguments(written)).filter(([, value]) => value !== null);
      const args = validate(schema, Object.fromEntries(given), "invalid_input");
      const { command, path } = args;
      const need = <Value>(value: Value | undefined, name: string): Value => {
        if (value === undefined) throw new Error(`The command ${command} needs ${name}.`);
        return value;
      };
      switch (command) {
        case "view": {
          const [startLine, last = -1] = args.view_range ?? [];
          const range = { path, startLine, endLine: last < 0 ? undefined : last };
          const output = await reader.run(JSON.stringify(range), { signal });
          return { ...output, text: output.text.replace(/startLine (\d+)\.\]$/, "view_range [$1, -1].]") };
        }
        case "create":
          return editor.edit(path, writing(need(args.file_text, "file_text")), signal);
        case "str_replace":
          return editor.edit(path, replacing(need(args.old_str, "old_str"), args.new_str ?? ""), signal);
        case "insert": {
          // Earlier versions of the tool took `new_str`, and models still write it.
          const added = need(args.insert_text ?? args.new_str, "insert_text");
          return editor.edit(path, inserting(need(args.insert_line, "insert_line"), added), signal);
        }
      }
    },
  };
}
