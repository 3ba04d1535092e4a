import { randomUUID } from "node:crypto";
import { open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Workspace } from "../domain/workspace.ts";
import { ConductorError } from "../errors.ts";
import { endingOf } from "../system/run-program.ts";
import { countOf } from "../text/format.ts";
import { asOnTerminal } from "../text/terminal-text.ts";
import { oneLine } from "../text/shorten.ts";
import type { CheckOutcome } from "./check.ts";
import { isQuotedForCmd } from "./command-line.ts";

export interface CheckCommand {
  command: readonly string[];
  timeoutSeconds: number;
  execute: Workspace["exec"];
}

const OUTPUT_MIB = 64;
const SCORE_LINE = /^score\s*:\s*(\S+)$/i;
const NOT_FOUND_EXIT_CODE = 127;
/**
 * What a shell says of a command line, such as a package's test script, and `env` of a `#!` line. A fault inside a
 * script file starts with that file's name instead, and may be the very bug that the run is to fix.
 */
const NOT_FOUND_LINES = [
  /^(?:\S*\/)?(?:ba|da)?sh: (?:(?:line )?\d+: )?([^\s/:]+): (?:command )?not found$/m,
  /^(?:\S*\/)?env: ['‘]?([^\s/:'‘’]+)['’]?: No such file or directory$/m,
];

/**
 * Runs a check's command on an answer, and reads its verdict. Rejects with the signal's reason when it is cancelled,
 * and when a program is missing, since every other answer would then fail too.
 */
export async function runCommand(
  { command, timeoutSeconds, execute }: CheckCommand,
  answer: string,
  signal: AbortSignal,
  stdin: string | number = answer,
): Promise<CheckOutcome> {
  const result = await execute(command, {
    stdin,
    signal,
    timeoutSeconds,
    verbatimArguments: isQuotedForCmd(command),
    maxOutputBytes: OUTPUT_MIB * 1024 * 1024,
  });
  signal.throwIfAborted();

  const output = asOnTerminal(result.transcript);
  const scored = result.ended === "exit" ? (scoreIn(result.stdout) ?? scoreIn(result.stderr)) : undefined;
  if (result.ended === "exit" && result.exitCode === 0) return { passed: true, output, ...scored };
  if (result.exitCode === NOT_FOUND_EXIT_CODE) requireNoneMissing(output, answer);
  let ending = endingOf(result, "");
  if (result.ended === "timeout") ending = `was stopped after ${countOf(timeoutSeconds, "second")}`;
  if (result.ended === "output_limit") ending = `was stopped after ${OUTPUT_MIB} MiB of output`;
  return { passed: false, output: `${output}${output ? "\n" : ""}The check ${ending}.`, ...scored };
}

/** Like `runCommand`, and tells whether the command read its input. Only a file can show that: by its offset. */
export async function runWatchingInput(
  run: CheckCommand,
  input: string,
  signal: AbortSignal,
): Promise<[CheckOutcome, read: boolean]> {
  const path = join(tmpdir(), `conductor-answer-${randomUUID()}`);
  const file = await open(path, "wx+", 0o600);
  try {
    await rm(path);
    const bytes = Buffer.from(input);
    await file.write(bytes, 0, bytes.length, 0);
    const outcome = await runCommand(run, input, signal, file.fd);
    // A program that opens its input by name gets an offset of its own.
    const opensByName = run.command.some((part) => /\/dev\/(stdin|fd\/0)/.test(part));
    return [outcome, opensByName || (await file.readFile()).length < bytes.length];
  } finally {
    await file.close();
  }
}

function requireNoneMissing(output: string, answer: string): void {
  const [program] = NOT_FOUND_LINES.flatMap((line) => line.exec(output.slice(-4000))?.[1] ?? []);
  // A check may run what the answer says, and then the missing program is the answer's fault.
  if (program === undefined || answer.includes(program)) return;
  throw new ConductorError(
    "missing_dependency",
    `it needs "${oneLine(program, 60)}", which was not found. Install that or the project's dependencies, or correct the check.`,
  );
}

function scoreIn(stream: string): Pick<CheckOutcome, "score" | "warnings"> | undefined {
  const tail = stripVTControlCharacters(stream.trimEnd().slice(-1000)).trimEnd();
  const [, written] = SCORE_LINE.exec(tail.slice(tail.lastIndexOf("\n") + 1).trim()) ?? [];
  if (written === undefined) return undefined;
  // Some locales print a decimal comma.
  const score = Number(written.replace(",", "."));
  if (score >= 0 && score <= 1) return { score };
  return {
    warnings: [
      `The check printed the score "${oneLine(written, 40)}", which is ignored: it must be from 0 to 1.`,
    ],
  };
}
