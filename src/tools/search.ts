import { z } from "zod";
import { linesOf } from "../events/prompt-text.ts";
import { hasGeneratedName } from "../files/generated.ts";
import { FILE_LIMITS } from "../files/limits.ts";
import type { Workspace } from "../domain/workspace.ts";
import type { ProjectFiles } from "../files/project-files.ts";
import { readContent } from "../files/read-file.ts";
import type { Secrets } from "../text/secrets.ts";
import { oneLine } from "../text/shorten.ts";
import { defineTool, PAGE_CHARACTERS } from "./define-tool.ts";
import { filesOf } from "./files-of.ts";
import { globArgument, printedPath, ripgrep, type Scan } from "./ripgrep.ts";
import type { WorkerTool } from "./tool.ts";

const MAX_LINES = 100;
/** What one file may always show, however many others match. */
const LINES_PER_FILE = 10;
const LINE_CHARACTERS = 240;
const NO_MATCHES =
  "No matches. Each line is searched alone. Ignored files, secrets and installed packages are not searched.";
const ENCODING_NOTE =
  " In a file that is not UTF-8, such as Latin-1, only ASCII can match, so try the ASCII part of the pattern.";
/** ripgrep says where the matches are. Their text comes from the file, read as `read_file` reads it. */
const PLACES_ONLY = [
  "--with-filename",
  "--no-heading",
  "--line-number",
  "--column",
  "--crlf",
  "--engine=auto",
  "--max-columns=1",
  `--max-count=${MAX_LINES + 1}`,
  `--max-filesize=${FILE_LIMITS.sourceBytes}`,
];

/** `column` counts bytes. Both start at 1. */
interface Match {
  line: number;
  column: number;
}

interface MatchingFile {
  path: string;
  places: Match[];
}

export function searchTool(workspace: Workspace, secrets: Secrets): WorkerTool {
  return defineTool(
    "search",
    "Search the project's files with ripgrep. Gives each matching line as path:line: text.",
    z.strictObject({
      pattern: z
        .string()
        .min(1)
        .max(2000)
        .describe("A regular expression. Start it with (?i) to ignore case."),
      glob: globArgument,
    }),
    async ({ pattern, glob }, signal) => {
      if (spansLines(pattern)) {
        throw new Error(
          "The pattern holds a line break, but each line is searched alone. Search for one of the lines, with ^ and $ for its ends, and then read the file.",
        );
      }
      const project = await filesOf(workspace);
      const scan = await ripgrep(project, [...PLACES_ONLY, `--regexp=${pattern}`], glob, signal);
      const lines = await report(project, matchingFiles(scan), secrets);
      if (!scan.complete)
        lines.push(
          "[The search was cut short. Use a narrower pattern, or a glob that starts with a folder.]",
        );
      return { text: lines.join("\n") || NO_MATCHES + (/\P{ASCII}/u.test(pattern) ? ENCODING_NOTE : "") };
    },
  );
}

/** Given such a pattern, ripgrep finds nothing and does not say why. A class such as `[^\n]` asks for no break. */
function spansLines(pattern: string): boolean {
  const tokens = pattern.match(/\\(?:x0a|u000a|[xu]\{0*a\}|.)|\[\^?\]?(?:\\.|[^\\\]])*\]|\n/gis) ?? [];
  return tokens.some((token) => /^(?:\n|\\[nR]|\\[xu].+|\[(?:\\[rn])*\\n(?:\\r)?\])$/.test(token));
}

/** In order of path, with generated files last. Of thousands only the first few are wanted, so it is lazy. */
function* matchingFiles({ output, matches }: Scan): Generator<MatchingFile> {
  // Each row is PATH\0LINE:COLUMN:, so sorting brings a file's rows together.
  const rows = output.split("\n").sort();
  const generated: MatchingFile[] = [];
  let places: Match[] = [];
  for (const [index, row] of rows.entries()) {
    const [, printed, line, column] = /^(\.[^\0]+)\0(\d+):(\d+):/s.exec(row) ?? [];
    if (printed === undefined) continue;
    places.push({ line: Number(line), column: Number(column) });
    if (rows[index + 1]?.startsWith(`${printed}\0`)) continue;
    const file = { path: printedPath(printed), places: places.sort((a, b) => a.line - b.line) };
    places = [];
    if (!matches(file.path)) continue;
    if (hasGeneratedName(file.path)) generated.push(file);
    else yield file;
  }
  yield* generated;
}

/** A file that may not be read leaves no trace here: even a count of its matches would tell what it holds. */
async function report(
  project: ProjectFiles,
  found: Iterable<MatchingFile>,
  secrets: Secrets,
): Promise<string[]> {
  const readable: { path: string; lines: string[] }[] = [];
  let certain = 0;
  for (const { path, places } of found) {
    if (certain > MAX_LINES) break;
    const file = await project.find(path);
    const content = "real" in file ? await readContent(file.real, FILE_LIMITS.sourceBytes) : undefined;
    if (content?.kind !== "text") continue;
    await secrets.learn(content.text);
    const lines = content.extracted
      ? [`${path}: matches, but its lines are known only to read_file.`]
      : quote(path, places, secrets.hide(content.text));
    readable.push({ path, lines });
    certain += Math.min(lines.length, LINES_PER_FILE);
  }

  const allFit = readable.reduce((sum, { lines }) => sum + lines.length, 0) <= MAX_LINES;
  const share = allFit ? MAX_LINES : Math.max(LINES_PER_FILE, Math.floor(MAX_LINES / readable.length));
  const shown: string[] = [];
  let room = PAGE_CHARACTERS;
  let count = 0;
  for (const { path, lines } of readable) {
    const taken = lines
      .slice(0, Math.min(share, MAX_LINES - count))
      .filter((line) => (room -= line.length + 1) >= 0);
    if (taken.length === 0) return [...shown, moreFrom(path)];
    count += taken.length;
    shown.push(...taken);
    if (taken.length < lines.length)
      shown.push(`[More in ${path}. Search it alone, narrow the pattern, or read it.]`);
  }
  return certain > MAX_LINES ? [...shown, moreFrom(readable.at(-1)?.path)] : shown;
}

function moreFrom(path: string | undefined): string {
  return `[There are more matches, in ${path} or files after it. Use a narrower pattern or a glob.]`;
}

/** Of a long line, the part around the match. */
function quote(path: string, places: readonly Match[], text: string): string[] {
  const lines = linesOf(text);
  return places.map(({ line, column }) => {
    const whole = lines[line - 1] ?? "";
    const at = whole.length > LINE_CHARACTERS ? Buffer.from(whole).toString("utf8", 0, column - 1).length : 0;
    const from = Math.max(0, at - LINE_CHARACTERS / 4);
    const part = whole.slice(from);
    const shown = part.length > LINE_CHARACTERS || from > 0 ? oneLine(part, LINE_CHARACTERS) : part;
    return `${path}:${line}: ${from > 0 ? "…" : ""}${shown}`;
  });
}
