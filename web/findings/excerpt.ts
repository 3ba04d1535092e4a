import type { Finding } from "../../src/domain/finding.ts";
import { linesOf } from "../../src/events/prompt-text.ts";
import { stepsOf } from "../../src/events/result.ts";
import type { RunRecord } from "../../src/events/run-record.ts";
import { argumentOf } from "../inspector/tool-uses.tsx";
import { filesOf, type Line } from "../patch/diff-files.ts";

const LINES_AROUND = 4;

/** The lines around a finding's own, as its reviewers saw them. Empty if the run does not hold that line. */
export function excerptOf({ file, line }: Finding, record: RunRecord): Line[] {
  for (const lines of viewsOf(file, record)) {
    const at = lines.findIndex(({ after }) => after === line);
    if (at >= 0) return lines.slice(Math.max(0, at - LINES_AROUND), at + LINES_AROUND + 1);
  }
  return [];
}

/** The reviewed diff comes first, since the project may have moved on from it. */
function* viewsOf(file: string, { spec, result }: RunRecord): Generator<Line[]> {
  const attached = spec.task.files ?? [];
  const changed = attached.flatMap(({ isDiff, text }) => (isDiff ? filesOf(text) : []));
  for (const { path, lines } of changed) if (path === file) yield lines;
  for (const { path, text, firstLine = 1 } of attached)
    if (path === file && text)
      yield linesOf(text).map((each, index) => ({ after: firstLine + index, text: each }));
  for (const { tools = [] } of stepsOf(result.rounds)) {
    for (const use of tools) {
      if (use.name !== "read_file" || argumentOf(use, "path")?.replace(/^\.\//, "") !== file) continue;
      const read = use.result?.matchAll(/^(\d+)\t(.*)$/gm) ?? [];
      yield [...read].map(([, number, text = ""]) => ({ after: Number(number), text }));
    }
  }
}
