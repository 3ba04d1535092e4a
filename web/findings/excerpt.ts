import type { Finding } from "../../src/domain/finding.ts";
import { linesOf } from "../../src/events/prompt-text.ts";
import { stepsOf } from "../../src/events/result.ts";
import type { RunRecord } from "../../src/events/run-record.ts";
import { argumentOf } from "../inspector/tool-uses.tsx";
import { filesOf, type Line } from "../patch/diff-files.ts";

const LINES_AROUND = 4;

/** The lines up to a finding's own and those after it, as its reviewers saw them. Empty if the run does not hold that line. */
export function excerptOf({ file, line }: Finding, record: RunRecord): Record<"upTo" | "below", Line[]> {
  for (const { lines, isDeleted } of viewsOf(file, record)) {
    // A deleted file has only its old numbers, and a finding on the whole of it gets its first lines.
    const end = lines.findIndex(({ before, after }) => (isDeleted ? before : after) === line) + 1;
    if (end === 0 && !(isDeleted && line === 0)) continue;
    return {
      upTo: lines.slice(Math.max(0, end - 1 - LINES_AROUND), end),
      below: lines.slice(end, end + LINES_AROUND),
    };
  }
  return { upTo: [], below: [] };
}

/** The reviewed diff comes first, since the project may have moved on from it. */
function* viewsOf(
  file: string,
  { spec, result }: RunRecord,
): Generator<{ lines: Line[]; isDeleted?: boolean }> {
  const attached = spec.task.files ?? [];
  const changed = attached.flatMap(({ isDiff, text }) => (isDiff ? filesOf(text) : []));
  yield* changed.filter(({ path }) => path === file);
  for (const { path, text, firstLine = 1 } of attached)
    if (path === file && text)
      yield { lines: linesOf(text).map((each, index) => ({ after: firstLine + index, text: each })) };
  for (const { tools = [] } of stepsOf(result.rounds)) {
    for (const use of tools) {
      if (use.name !== "read_file" || argumentOf(use, "path")?.replace(/^\.\//, "") !== file) continue;
      const read = use.result?.matchAll(/^(\d+)\t(.*)$/gm) ?? [];
      yield { lines: [...read].map(([, number, text = ""]) => ({ after: Number(number), text })) };
    }
  }
}
