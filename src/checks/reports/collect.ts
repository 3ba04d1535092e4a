import { createHash } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
import { oneLine } from "../../text/shorten.ts";
import type { Entry } from "./entry.ts";
import type { TestResult, TestResults } from "./test-results.ts";

const LONGEST = 300;
/** Of a name or a message. */
const MOST_READ = 20_000;
/** A line of a stack trace, or of source text around the fault. */
const TRACE_LINE =
  /^\s*(?:at .*(?::\d+\)?|\)|<anonymous>)(?: \{)?$|File ".*", line \d|>? ?\d+ \||\|[ ^~-]*$|[\^~]+$)/;
const SOURCE = String.raw`\.(?:[cm]?[jt]sx?|py|go|rs|java|kt|scala|rb|php|cs|c|cc|cpp|h|vue|svelte)\b`;
const ADDRESS = /\b0x[0-9a-f]{9,16}\b/gi;
const UNSTEADY: readonly [RegExp, string][] = [
  [new RegExp(String.raw`(${SOURCE})(?::\d+){1,2}`, "g"), "$1"],
  [new RegExp(String.raw`(${SOURCE}"?),? (?:line \d+|\(\d+:\d+\))`, "g"), "$1"],
  [/ \(\d+:\d+\)$/gm, ""],
  [new RegExp(String.raw`(?<![^\s'"(])(?:file://)?/(?:[^\s/'"]+/)+(?=[^\s/'"]+${SOURCE})`, "g"), ""],
  [ADDRESS, "0x…"],
  [/(?<=[a-zA-Z]@)[0-9a-f]{6,8}\b(?!\.)/g, "…"],
  [/(?<=\bid=')\d{9,}/g, "…"],
  [/(?<=\b(?:in|after|took) |\()\d+(?:\.\d+)? ?(?:[nµm]?s|seconds)\b/g, "…"],
];

/** The folders that differ from one copy to the next, as the command saw them. */
export interface Folders {
  project: readonly string[];
  temp: string;
}

/** Makes names unique, and takes out of names and messages whatever would differ in another run. */
export function collect(entries: Iterable<Entry>, folders: Folders): TestResults {
  const withoutFolders = folderRemover(folders);
  const results = new Map<string, TestResult>();
  const counts = new Map<string, number>();
  for (const { name: given, status, message = "" } of entries) {
    const plain = withoutFolders(given)
      .replace(ADDRESS, "0x…")
      .replace(/[\r\n]+/g, " ");
    let name = plain;
    let count = counts.get(plain) ?? 1;
    while (results.has(name)) name = `${plain} #${++count}`;
    if (count > 1) counts.set(plain, count);
    results.set(
      name,
      status === "passed" || status === "skipped"
        ? { status }
        : { status, message: steady(withoutFolders(message)) },
    );
  }
  return results;
}

function folderRemover({ project, temp }: Folders): (text: string) => string {
  const literal = (path: string): string => path.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const spellings = project.flatMap((path) => [path, encodeURI(path)]).sort((a, b) => b.length - a.length);
  const inProject = new RegExp(
    String.raw`(?:file://|(?<![\w.-]))(?:${spellings.map(literal).join("|")})(?:([/\\])|(?![\w.-]))`,
    "g",
  );
  // The first name below it is random. So is the number of pytest's folder in that.
  const inTemp = new RegExp(String.raw`(?<![\w.-])${literal(temp)}[/\\][\w.-]+(?:/pytest-\d+)?`, "g");
  return (text) =>
    stripVTControlCharacters(text.slice(0, MOST_READ))
      .replace(inProject, (_, slash?: string) => (slash ? "" : "."))
      .replace(inTemp, "<temp>");
}

function steady(message: string): string {
  const lines = message.split("\n").filter((line) => !TRACE_LINE.test(line.slice(0, 1000)));
  const text = UNSTEADY.reduce(
    (rest, [pattern, standIn]) => rest.replace(pattern, standIn),
    lines.join("\n"),
  );
  const whole = oneLine(text, MOST_READ) || "It failed.";
  if (whole.length <= LONGEST) return whole;
  // The wrong value may lie in the part that is cut.
  const digest = ` [${createHash("sha256").update(whole).digest("hex").slice(0, 6)}]`;
  return oneLine(whole, LONGEST - digest.length) + digest;
}
