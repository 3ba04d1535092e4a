import { realpath, stat } from "node:fs/promises";
import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { ConductorError } from "../errors.ts";
import { type Environment, withoutKeys } from "../system/environment.ts";
import { findProgram, isProgramPath, requireProgram } from "../system/find-program.ts";
import type { CheckOutcome, CheckRunner } from "./check.ts";
import { verifyShellLine } from "./command-line.ts";
import { CopyPool } from "./copy-pool.ts";
import { holdsDiff } from "../edits/parse-diff.ts";
import type { Protection } from "./project-check.ts";
import { type CheckRun, runCommand, runWatchingInput } from "./run-command.ts";
import type { CheckSettings } from "./settings.ts";

/** A check's settings, with its place worked out. */
export interface CommandCheck
  extends Pick<CheckSettings, "command" | "conclusive" | "concurrency" | "timeoutSeconds"> {
  folder: string;
  /** Set when answers are diffs, and the command runs in a copy of `folder`. */
  protection?: Protection;
}

interface CheckContext {
  env: Environment;
  home: string;
  /** Withheld from the command, which may run code that a model wrote. */
  keyVariables: readonly string[];
  resolvePath(path: string): string;
}

const DEFAULT_TIMEOUT_SECONDS = 600;
const MAX_DEFAULT_CONCURRENCY = 4;
const UNTESTED =
  'The answer is a diff, but the check never read it and ran on the unchanged files. To test the change, add --project, or set "inProject" in a named check.';

/** Throws the `ConductorError` that the check would throw, without running it. */
export async function verifyCheck(check: CommandCheck, context: CheckContext): Promise<void> {
  await prepare(check, context);
}

/** Its methods reject only when the check cannot start, or with the signal's reason when it is cancelled. */
export function commandCheck(check: CommandCheck, context: CheckContext): CheckRunner {
  const { protection, conclusive } = check;
  const inTurn = pLimit(check.concurrency ?? Math.min(MAX_DEFAULT_CONCURRENCY, availableParallelism()));
  const copies = new CopyPool(context.home);
  const closing = new AbortController();
  const attempts: Promise<unknown>[] = [];

  function attempt(
    caller: AbortSignal,
    work: (run: CheckRun) => Promise<CheckOutcome>,
  ): Promise<CheckOutcome> {
    const signal = AbortSignal.any([caller, closing.signal]);
    const outcome = inTurn(async () => {
      signal.throwIfAborted();
      return work({ ...(await prepare(check, context)), signal });
    });
    attempts.push(outcome.then(noop, noop));
    return outcome;
  }

  async function close(): Promise<void> {
    closing.abort();
    await Promise.all(attempts);
    await copies.close();
  }

  if (!protection) {
    return {
      conclusive,
      close,
      run: (answer, { signal }) => attempt(signal, (run) => checkInput(answer, run)),
    };
  }
  // Most runs have no project, and need not load what reads and writes patches.
  const patches = (): Promise<typeof import("./project-check.ts")> => import("./project-check.ts");
  return {
    conclusive,
    close,
    run: (answer, { signal }) =>
      attempt(signal, async (run) => (await patches()).checkPatch(answer, run, protection, copies)),
    baseline: ({ signal }) =>
      attempt(signal, async (run) => (await patches()).runInCopy(run, "", [], copies)),
  };
}

function noop(): void {}

async function checkInput(answer: string, run: CheckRun): Promise<CheckOutcome> {
  if (!holdsDiff(answer)) return runCommand(run, answer);
  const [outcome, read] = await runWatchingInput(run, answer);
  return read ? outcome : { ...outcome, untested: true, warnings: [...(outcome.warnings ?? []), UNTESTED] };
}

async function prepare(check: CommandCheck, context: CheckContext): Promise<Omit<CheckRun, "signal">> {
  const { command, folder, protection, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = check;
  const env = withoutKeys(context.env, context.keyVariables);
  if (!(await stat(folder).catch(() => undefined))?.isDirectory()) {
    const fix = protection ? " Name the root of the project." : "";
    throw new ConductorError(
      "invalid_config",
      `Cannot run the check in ${folder}: there is no such folder.${fix}`,
    );
  }
  const cwd = await realpath(folder);

  let program = command[0] ?? "";
  if (isProgramPath(program)) {
    const inProject = protection && (await findProgram(program, env, cwd));
    program = inProject ?? context.resolvePath(program);
  }
  await requireProgram(program, env, cwd);
  await verifyShellLine(command, env, cwd);
  return { command: command.with(0, program), cwd, env, timeoutSeconds, home: context.home };
}
