import { z } from "zod";
import { type Finding, SEVERITIES } from "../../domain/finding.ts";
import { printable } from "../../text/printable.ts";
import { cutMiddle, oneLine } from "../../text/shorten.ts";
import { entriesIn } from "./entries.ts";

const LIST = /^(?:findings|issues|bugs|problems|faults|defects|comments)$/;
const FIELD = /^(?:file|filepath|filename|path|location|line|severity)$/;
const NOTHING_FOUND = /^\W*no (?:findings|issues|faults|bugs|problems)(?: found)?\W*$/i;
/** `a.ts:12`, `a.ts:12-14`, `a.ts:12:5` or `a.ts#L12`. */
const LINE_IN_PATH = /(?::|#L)(\d{1,9})(?:[-:]L?\d{1,9})?$/;
const LONGEST_DETAIL = 2000;

const SYNONYMS: Record<Finding["severity"], RegExp> = {
  critical: /critical|block|fatal|\bp0/i,
  high: /high|major|severe|serious|error|important|\bp1/i,
  medium: /medium|moderate|warn|\bp2/i,
  low: /low|minor|nit|info|trivial|note|suggest|style|\bp3/i,
};

const entryList = z.array(z.record(z.string(), z.unknown()));

/** The findings in a reviewer's reply, with their locations as written. Undefined unless all can be read. */
export function readFindings(reply: string): Finding[] | undefined {
  if (reply.length < 100 && NOTHING_FOUND.test(reply)) return [];
  const findings = entryList.safeParse(entriesIn(reply, LIST, FIELD)).data?.map(findingOf);
  return findings?.every(({ title }) => title !== "") ? findings : undefined;
}

function findingOf(entry: Record<string, unknown>): Finding {
  const first = (...keys: string[]): string => {
    const values = keys.flatMap((key) => entry[key]);
    const value = values.find(
      (each) => typeof each === "number" || (typeof each === "string" && each.trim()),
    );
    return printable(String((value as string | number | undefined) ?? "")).trim();
  };
  const path = oneLine(first("file", "filepath", "filename", "path", "location"), 500).replace(/^`|`$/g, "");
  const line = /\d{1,9}/.exec(first("line", "lines", "linenumber", "startline", "linestart"))?.[0];
  const detail = first("detail", "details", "description", "explanation", "body", "message", "comment");
  const severity = first("severity", "priority", "level");
  return {
    file: path.replace(LINE_IN_PATH, ""),
    line: Number(line ?? LINE_IN_PATH.exec(path)?.[1] ?? 0),
    severity: SEVERITIES.find((name) => SYNONYMS[name].test(severity)) ?? "medium",
    title: oneLine(first("title", "summary", "issue", "problem") || detail, 200),
    detail: cutMiddle(detail, LONGEST_DETAIL),
    confirmed: false,
  };
}
