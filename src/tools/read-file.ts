import { z } from "zod";
import type { Workspace } from "../domain/workspace.ts";
import { linesOf } from "../events/prompt-text.ts";
import { FILE_LIMITS } from "../files/limits.ts";
import { NOT_FOUND } from "../files/project-files.ts";
import { readContent } from "../files/read-file.ts";
import { countOf } from "../text/format.ts";
import type { Secrets } from "../text/secrets.ts";
import { cutMiddle } from "../text/shorten.ts";
import { defineTool, PAGE_CHARACTERS } from "./define-tool.ts";
import { filesOf } from "./files-of.ts";
import type { WorkerTool } from "./tool.ts";

const LINE_CHARACTERS = 4000;

/** Small models write numbers as strings, and count from 0. */
const lineNumber = z.coerce.number().int().min(0).max(1e9).optional();

export function readFileTool(workspace: Workspace, secrets: Secrets): WorkerTool {
  return defineTool(
    "read_file",
    "Read a file of the project. Each line starts with its number and a tab, which are not part of the file.",
    z.strictObject({
      path: z.string().min(1).max(4096).describe("Relative to the project."),
      startLine: lineNumber.describe("The first line to read, counting from 1."),
      endLine: lineNumber.describe("The last line to read."),
    }),
    async ({ path, startLine, endLine }) => {
      const text = await textAt(workspace, path);
      await secrets.learn(text);
      const lines = linesOf(secrets.hide(text));
      return { text: page(lines, startLine || 1, endLine || Infinity) };
    },
  );
}

async function textAt(workspace: Workspace, path: string): Promise<string> {
  const refuse = (why: string): Error => new Error(`Cannot read ${path}: ${why}.`);
  const files = await filesOf(workspace);
  const file = await files.find(path);
  if ("reason" in file && file.reason !== NOT_FOUND) throw refuse(file.reason);
  // What is hidden is in no copy.
  if ("reason" in file)
    throw refuse((await workspace.whyNotKept(files.shown(path))) ?? `${NOT_FOUND}. Find it with list_files`);
  if (file.isFolder) throw refuse("it is a folder. Use list_files");
  const content = await readContent(file.real, FILE_LIMITS.sourceBytes);
  if (content.kind === "text") return content.text;
  throw refuse(content.kind === "image" ? "it is an image" : content.reason);
}

function page(lines: readonly string[], first: number, wantedLast: number): string {
  if (lines.length === 1 && lines[0] === "") return "[The file is empty.]";
  if (first > lines.length)
    throw new Error(`startLine is past the end: the file has ${countOf(lines.length, "line")}.`);
  if (wantedLast < first) throw new Error("endLine is before startLine. Give the lower number as startLine.");
  const last = Math.min(wantedLast, lines.length);
  let text = "";
  for (let number = first; number <= last; number++) {
    const line = `${number}\t${cutMiddle(lines[number - 1] ?? "", LINE_CHARACTERS)}\n`;
    if (text.length + line.length > PAGE_CHARACTERS)
      return `${text}[Lines ${first} to ${number - 1} of ${lines.length}. For the rest, call again with startLine ${number}.]`;
    text += line;
  }
  return last < lines.length ? `${text}[The file has ${countOf(lines.length, "line")}.]` : text.slice(0, -1);
}
