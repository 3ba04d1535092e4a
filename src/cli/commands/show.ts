import { type Command, Option } from "commander";
import { gitApplyCaveat } from "../../checks/tested-project.ts";
import { ConductorError } from "../../errors.ts";
import { coverageLine, levelLines, statusLine } from "../../events/outline.ts";
import { hiddenKeyNote, sandboxLine, verdictLine } from "../../events/patch-notes.ts";
import { ratingOf } from "../../events/result.ts";
import type { RunRecord } from "../../events/run-record.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/shorten.ts";
import { runAsHtml } from "../../viewer/page.ts";
import { chosenPatch } from "../chosen-patch.ts";
import { verdictFirst } from "../finish-run.ts";
import { withRuns } from "../open-engine.ts";
import { print, printJson, say } from "../terminal.ts";
import { runAsMarkdown } from "../view/markdown.ts";
import { toolCallLines } from "../view/tool-calls.ts";
import { treeLines } from "../view/tree.ts";

interface Flags {
  json?: boolean;
  markdown?: boolean;
  html?: boolean;
  patch?: boolean;
  step?: string;
}

export function define(command: Command): void {
  command
    .description("show a stored run")
    .argument("<id>", "the run's id, or its start")
    .option("--json", "print the result as JSON")
    .addOption(new Option("--markdown", "print every step's reply as a document").conflicts("json"))
    .addOption(
      new Option("--html", "print the viewer with this run in it, as one file").conflicts([
        "json",
        "markdown",
      ]),
    )
    .addOption(
      new Option("--patch", "print the change to the project, as a diff").conflicts([
        "json",
        "markdown",
        "html",
      ]),
    )
    .option("--step <path>", "with --patch: the patch of this step, not the answer's")
    .action(async (id: string, { json, markdown, html, patch, step }: Flags) => {
      if (step !== undefined && !patch) throw new ConductorError("invalid_input", "--step needs --patch.");
      if (html) return print(await withRuns(({ store }) => runAsHtml(store.events(id), store.rating(id))));
      const { record, stored } = await withRuns((runs) => ({
        record: runs.record(id),
        stored: runs.store.rating(id),
      }));
      const rating = ratingOf(record.result, stored);
      if (json) printJson({ ...verdictFirst(record.result), rating });
      else if (patch) showPatch(record, step);
      else if (markdown) print(runAsMarkdown(record));
      else showTree(record, rating);
    });
}

function showPatch(record: RunRecord, step: string | undefined): void {
  const { patch, candidate } = chosenPatch(record, step);
  say(verdictLine(candidate.check));
  print(patch);
  const caveat = hiddenKeyNote(patch) ?? gitApplyCaveat(record.spec);
  if (caveat) say(caveat);
}

function showTree(record: RunRecord, rating: string | undefined): void {
  const { result, spec, answer } = record;
  const verdict = result.patch ? `${verdictLine(answer?.check)}\n` : "";
  print(printable(`run ${result.id} ${statusLine(result)}\n${verdict}${oneLine(spec.task.text, 200)}\n\n`));
  for (const line of treeLines(result.rounds, { stream: process.stdout })) process.stdout.write(`${line}\n`);
  for (const line of toolCallLines(result.rounds)) print(line);
  for (const line of [...levelLines(result), coverageLine(record), sandboxLine(result)])
    if (line) print(printable(line));
  if (rating) print(`The answer was rated ${rating}.`);
  if (result.patch) print("To read the patch, add --patch.");
  for (const warning of result.warnings) print(printable(`warning: ${warning}`));
  if (result.error) print(printable(`error: ${result.error}`));
  if (result.answer !== null) print(`\n${result.answer}`);
}
