import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { type ProcessOptions, type ProcessResult, runProcess } from "./run-process.ts";
import { oneLine } from "../text/shorten.ts";

const oneForEachCore = pLimit(availableParallelism());

/** Waits for a free core first, so that a sound program does not time out because many are graded at once. */
export async function runProgram(options: ProcessOptions): Promise<ProcessResult> {
  const result = await oneForEachCore(() => runProcess(options));
  options.signal?.throwIfAborted();
  return result;
}

/** How a program ended, to follow its name in a message. It quotes the last line of `said`. */
export function endingOf(
  { ended, exitCode, exitSignal, stderr }: ProcessResult,
  said: string = stderr,
): string {
  if (ended === "timeout") return "ran out of time";
  if (ended === "output_limit") return "wrote too much output";
  const lastLine = oneLine(said.trimEnd().split("\n").at(-1) ?? "", 300);
  const ending = exitSignal ? `ended with ${exitSignal}` : `ended with exit code ${exitCode}`;
  return `${ending}${lastLine && `: ${lastLine}`}`;
}
