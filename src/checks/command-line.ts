import { ConductorError } from "../errors.ts";
import { type Environment, variableOf } from "../system/environment.ts";
import { runProcess } from "../system/run-process.ts";
import { oneLine } from "../text/shorten.ts";

const POSIX_SHELL = "/bin/sh";

/** The command that runs a line in the system's shell. A line that a model wrote may run only in a workspace. */
export function shellCommand(line: string, env: Environment): string[] {
  if (process.platform !== "win32") return [POSIX_SHELL, "-c", line];
  return [variableOf(env, "ComSpec") ?? "cmd.exe", "/d", "/s", "/c", `"${line}"`];
}

/** cmd.exe has its own quoting, which `shellCommand` has already applied. */
export function isQuotedForCmd(command: readonly string[]): boolean {
  return command.slice(1, 4).join(" ") === "/d /s /c";
}

/** The shell itself always starts. This asks it, without running the line, whether the line could. */
export async function verifyShellLine(
  command: readonly string[],
  env: Environment,
  cwd: string,
  staysInside = false,
): Promise<void> {
  const [shell, flag, line] = command;
  if (shell !== POSIX_SHELL || flag !== "-c" || line === undefined) return;

  const syntax = await runProcess({ command: [shell, "-n", "-c", line], env, cwd });
  if (syntax.exitCode !== 0) {
    throw new ConductorError(
      "invalid_input",
      `The check is not a valid command line: ${oneLine(syntax.stderr, 200)}`,
    );
  }
  const program = /^\s*([\p{L}\p{N}_./-]+)(?:\s+[^\s(]|\s*$)/u.exec(line)?.[1];
  if (program === undefined || (staysInside && /^\/|\.\./.test(program))) return;
  const lookUp = program.includes("/") ? 'test -f "$1" && test -x "$1"' : 'command -v "$1"';
  if ((await runProcess({ command: [shell, "-c", lookUp, shell, program], env, cwd })).exitCode === 0) return;
  throw new ConductorError(
    "missing_dependency",
    `Cannot run the check: "${program}" is not an executable program. Check its name, its path and its permissions.`,
  );
}
