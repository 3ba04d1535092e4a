import {
  coverageLine,
  levelLines,
  outlineRows,
  statusLine,
  usageLine,
  workerLabel,
} from "../../events/outline.ts";
import { hiddenKeyNote, sandboxLine, verdictLine } from "../../events/patch-notes.ts";
import type { RunRecord } from "../../events/run-record.ts";
import { fenced } from "../../text/fenced.ts";

/** A whole run as a document. Tasks and replies sit in code fences, so they cannot add markup to it. */
export function runAsMarkdown(record: RunRecord): string {
  const { result, spec, startedAt, answer } = record;
  const blocks = [
    `# Run ${result.id}`,
    `${startedAt}, ${statusLine(result)}`,
    ...(result.patch ? [fenced(verdictLine(answer?.check))] : []),
    ...[...levelLines(result), coverageLine(record) ?? [], sandboxLine(result) ?? []].flat(),
    "## Task",
    fenced(spec.task.text),
  ];
  if (result.answer !== null) blocks.push("## Answer", fenced(result.answer));
  if (result.patch)
    blocks.push(
      "## Patch",
      ...[hiddenKeyNote(result.patch) ?? []].flat(),
      fenced(result.patch.replace(/\n$/, "")),
    );
  if (result.error) blocks.push("## Error", fenced(result.error));
  if (result.warnings.length > 0) blocks.push("## Warnings", fenced(result.warnings.join("\n")));
  blocks.push("## Steps");
  for (const row of outlineRows(result.rounds)) {
    if ("note" in row) {
      blocks.push(fenced(row.note));
      continue;
    }
    const { step } = row;
    blocks.push(
      `### ${step.path} ${workerLabel(step).replace(/[\\`*_<>[\]!]/g, "\\$&")}`,
      `${step.status}: ${usageLine(step.usage)}`,
    );
    blocks.push("Subtask:", fenced(step.subtask));
    for (const { name, arguments: input, result: text, isError } of step.tools ?? []) {
      blocks.push("Tool call:", fenced(`${name} ${input}`));
      if (text !== null) blocks.push(isError ? "Tool error:" : "Tool result:", fenced(text));
    }
    if (step.reply !== null) blocks.push("Reply:", fenced(step.reply));
    if (step.error) blocks.push("Error:", fenced(step.error));
  }
  return blocks.join("\n\n");
}
