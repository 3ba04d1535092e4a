import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { isQuotedForCmd, shellCommand } from "../../checks/command-line.ts";
import { messageOf } from "../../errors.ts";
import { ProjectFiles } from "../../files/project-files.ts";
import type { Scope } from "../../recursion/scope.ts";
import { endingOf } from "../../system/run-program.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/shorten.ts";
import { asOnTerminal } from "../../text/terminal-text.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";

const SECONDS = 120;
const OUTPUT_BYTES = 2 ** 20;
const LINES_KEPT = 8;
const LINES_BEFORE = 2;
const LONGEST_LINE = 300;
const TRACE_LINE = /^(?:\s+at .*|\s+File ".*|node:.*|Node\.js v.*)$/gm;
/** The verifier tried its command in this shell. */
const BASH = "/bin/bash";

/** A verifier's claim: this command prints this text, because of a fault in this file. */
export interface Claim {
  id: number;
  file: string;
  command: string;
  shows: string;
}

/** `text` is the output around what was claimed or, with `isError`, why the claim does not hold. */
interface Outcome {
  text: string;
  isError?: boolean;
}

/** Tests a claim with no model. It is recorded as a tool call, so that it is shown, and a resumed run does not repeat it. */
export function reproduce(
  claim: Claim,
  workspaces: Workspaces,
  scope: Scope,
  worker: string,
): Promise<Outcome> {
  const { run, path } = scope;
  const { command, shows } = claim;
  const call = {
    id: `reproduce-${claim.id}`,
    name: "reproduce",
    arguments: JSON.stringify({ command, shows }),
  };
  return scope.once("tool_ended", async () => {
    run.emit({ type: "tool_started", path, worker, call });
    const outcome = await test(claim, workspaces, run.signal).catch((error: unknown) =>
      refuted(`could not be run: ${oneLine(workspaces.secrets.hide(messageOf(error)), 200)}`),
    );
    run.signal.throwIfAborted();
    return { type: "tool_ended", path, id: call.id, ...outcome };
  });
}

async function test(
  { file, command, shows }: Claim,
  workspaces: Workspaces,
  signal: AbortSignal,
): Promise<Outcome> {
  const wanted = shows.split("\n").map(flat).filter(Boolean);
  const holdsWanted = (output: string): boolean => flat(output).includes(wanted.join(" "));
  const real = await inFreshCopy(command, workspaces, signal);
  if (!real?.hasExited || !holdsWanted(real.output))
    return refuted(`did not show ${JSON.stringify(oneLine(shows, 100))}. It ${real?.ending}`);
  if (real.changed.includes(file)) return refuted(`changes ${file}.`);
  // Anyone can echo what they predicted.
  const control = await inFreshCopy(command, workspaces, signal, file);
  if (!control) return refuted(`cannot be tried without ${file}, which is gone already.`);
  // It most likely crashes, and a short text may well be among the numbers of a trace.
  if (holdsWanted(control.output.replace(TRACE_LINE, ""))) return refuted(`shows the same without ${file}.`);

  const lines = real.output.split("\n");
  const source = new Set(control.removed.split("\n").map(flat));
  // As cat, grep -n and the like print it.
  const isQuoted = (line: string): boolean =>
    source.has(flat(line)) || source.has(flat(line.replace(/^\s*(?:\S+:)?\d+[:\t-]/, "")));
  if (!holdsWanted(lines.filter((line) => !isQuoted(line)).join("\n")))
    return refuted(`only prints the text of ${file}.`);
  const first = Math.max(0, lines.findIndex((line) => flat(line).includes(wanted[0] ?? "")) - LINES_BEFORE);
  const kept = lines.slice(first, first + LINES_KEPT);
  return {
    text: kept.map((line) => (line.length > LONGEST_LINE ? oneLine(line, LONGEST_LINE) : line)).join("\n"),
  };
}

/** Nothing, if the project has no file `without` to take away. */
async function inFreshCopy(
  line: string,
  workspaces: Workspaces,
  signal: AbortSignal,
  without?: string,
): Promise<
  { output: string; hasExited: boolean; ending: string; changed: string[]; removed: string } | undefined
> {
  const { secrets } = workspaces;
  const workspace = workspaces.open(undefined);
  try {
    let removed = "";
    if (without !== undefined) {
      const found = await new ProjectFiles(await workspace.folderToWrite()).find(without);
      if ("reason" in found) return undefined;
      removed = await readFile(found.real, "utf8");
      await rm(found.real);
    }
    const command = existsSync(BASH) ? [BASH, "-c", line] : shellCommand(line, process.env);
    const result = await workspace.exec(command, {
      signal,
      timeoutSeconds: SECONDS,
      maxOutputBytes: OUTPUT_BYTES,
      verbatimArguments: isQuotedForCmd(command),
    });
    const said = asOnTerminal(result.transcript);
    await secrets.learn(said);
    const output = printable(secrets.hide(said));
    const snapshot = without === undefined ? await workspace.snapshot() : undefined;
    const paths = snapshot ? await workspaces.store.changedPaths(await workspaces.base(), snapshot) : [];
    const changed = paths.map((path) => workspaces.shown(path));
    return { output, hasExited: result.ended === "exit", ending: endingOf(result, output), changed, removed };
  } finally {
    await workspace.close();
  }
}

function refuted(why: string): Outcome {
  return { text: `the command ${why}`, isError: true };
}

function flat(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}
