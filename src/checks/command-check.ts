import { realpath, stat } from "node:fs/promises";
import { holdsDiff } from "../edits/parse-diff.ts";
import { ConductorError } from "../errors.ts";
import { type Environment, withoutKeys } from "../system/environment.ts";
import { findProgram, isProgramPath, requireProgram } from "../system/find-program.ts";
import { runInterleaved } from "../system/run-process.ts";
import type { CheckRunner } from "./check.ts";
import { verifyShellLine } from "./command-line.ts";
import { type CheckCommand, runCommand, runWatchingInput } from "./run-command.ts";
import type { CheckSettings } from "./settings.ts";

/** A check's settings, with its place worked out. */
export interface CommandCheck
  extends Pick<CheckSettings, "command" | "conclusive" | "concurrency" | "timeoutSeconds"> {
  folder: string;
  /** The command as people are shown it. Empty if the project has no usual one. */
  line: string;
  /** Set when the command runs in a copy of `folder`: the rules on what a patch may change. */
  protection?: readonly string[];
  /** It is the project's usual test command, which nobody asked for. */
  optional?: boolean;
  /** It is not the user's own, so no program that it names is brought into the sandbox. */
  untrusted?: boolean;
  /** It runs with other files and another PATH than the user has now, so only running it shows whether it can start. */
  isStaged?: boolean;
}

export interface CheckContext {
  env: Environment;
  home: string;
  /** Withheld from the command, which may run code that a model wrote. */
  keyVariables: readonly string[];
  resolvePath(path: string): string;
}

const DEFAULT_TIMEOUT_SECONDS = 600;
const UNTESTED =
  'The answer is a change to files, but the check never read it and ran on the unchanged files. To test the change, add --project, or set "inProject" in a named check.';

/** A check that reads each answer on stdin. It is the user's own program, and runs in no copy and no sandbox. */
export function inputCheck(check: CommandCheck, context: CheckContext): CheckRunner {
  return {
    async run(answer, { signal, files }) {
      const { cwd, env, ...prepared } = await prepareCommand(check, context);
      const run: CheckCommand = {
        ...prepared,
        execute: (command, options) => runInterleaved({ ...options, command, cwd, env, home: context.home }),
      };
      if (!files?.patch && !holdsDiff(answer)) return runCommand(run, answer, signal);
      const [outcome, read] = await runWatchingInput(run, answer, signal);
      if (read) return outcome;
      return { passed: false, untested: true, output: UNTESTED, warnings: [UNTESTED] };
    },
  };
}

/** Throws a `ConductorError` if the command could not start. */
export async function prepareCommand(
  check: CommandCheck,
  context: CheckContext,
): Promise<Omit<CheckCommand, "execute"> & { cwd: string; env: Environment }> {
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
  if (!check.isStaged) await verifyShellLine(command, env, cwd, check.untrusted);
  return { command: command.with(0, program), cwd, env, timeoutSeconds };
}
