import type { Finding } from "../../domain/finding.ts";
import type { Origin, StepReply } from "../../domain/reply.ts";
import type { Task } from "../../domain/task.ts";
import { fenced } from "../../text/fenced.ts";
import { countOf, listOf } from "../../text/format.ts";
import { printable } from "../../text/printable.ts";
import { driftOf } from "./material.ts";
import { inOrder } from "./merge-findings.ts";

/** A review as a step's reply. `gaps` are the steps that gave no whole review, without which it cannot call a change clean. */
export function reviewReply(
  found: readonly Finding[],
  gaps: readonly string[],
  origin: Origin,
  task: Task,
): StepReply {
  const findings = inOrder(found);
  const entries = findings.map(entryOf);
  const confirmed = findings.filter((finding) => finding.confirmed).length;
  const drifted = driftOf(task).paths;
  const section = (title: string, own: string[]): string[] => (own.length > 0 ? [`## ${title}`, ...own] : []);
  const clean = gaps.length > 0 ? "The rest reported nothing." : "No findings.";
  const blocks = [
    gaps.length > 0 && `This review is incomplete: no whole review came from step ${listOf(gaps)}.`,
    findings.length > 0 ? `${countOf(findings.length, "finding")}, ${confirmed} confirmed.` : clean,
    confirmed > 0 &&
      drifted.length > 0 &&
      `The commands ran on the working tree, which differs from the reviewed revision in ${inline(listOf(drifted))}.`,
    ...section("Confirmed", entries.slice(0, confirmed)),
    ...section("Not confirmed", entries.slice(confirmed)),
  ];
  const text = printable(blocks.filter(Boolean).join("\n\n"));
  return { text, origin, findings, ...(gaps.length > 0 && { gaps, incomplete: true }) };
}

function entryOf(
  { file, line, severity, title, detail, command, output, doubt, foundBy = [] }: Finding,
  at: number,
): string {
  const place = line > 0 ? `${file}:${line}` : file;
  const blocks = [
    `### ${at + 1}. ${inline(`${title} (${[severity, place].filter(Boolean).join(", ")})`)}`,
    // Nothing in a quotation can reach past its end.
    detail && inert(detail).replace(/^/gm, "> "),
    inline(`Found by ${listOf(foundBy)}. ${doubt ?? "This command shows it:"}`),
    command && fenced(command, "sh"),
    output && fenced(output),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

function inline(text: string): string {
  return inert(text.replace(/\s+/g, " "));
}

/** An image or a tag would have whatever renders the answer fetch an address that a model chose. */
function inert(text: string): string {
  return text.replace(/!\[/g, "!\\[").replace(/<(?=[a-z][a-z\d-]*[\s/]|!--|(?:script|style)>)/gi, "&lt;");
}
