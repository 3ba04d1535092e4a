import { existsSync } from "node:fs";
import type { Environment } from "../system/environment.ts";
import { findProgram } from "../system/find-program.ts";
import { runProcess } from "../system/run-process.ts";

/** The program from npm that puts Landlock's rules on a command. */
export interface Launcher {
  readonly path: string;
  /** The start of a command line. `at` is the launcher's path as the command sees it. */
  restrict(readOnly: readonly string[], readWrite: readonly string[], at?: string): string[];
}

export async function findLauncher(): Promise<Launcher> {
  const library = await import("@deepseek-ai/node-addon-landlock-run").catch(() => undefined);
  const path = library?.launcherPath();
  if (!library || !path || !existsSync(path)) throw new Error("npm did not install the Landlock launcher");
  const { exitCode, stdout } = await runProcess({ command: [path, "--probe"], env: {}, timeoutSeconds: 30 });
  if (exitCode !== 0) throw new Error("the kernel has no Landlock");
  // Before Linux 6.10 it prints a notice at each start, which must not get into the command's output.
  const isNoisy = stdout.includes("partially");
  return {
    path,
    restrict: (readOnly, readWrite, at = path) => [
      ...(isNoisy ? shell('exec "$@" 3>&2 2>/dev/null') : []),
      at,
      ...library.grantArgs({ readOnly, readWrite }),
      "--",
      ...(isNoisy ? shell('exec "$@" 2>&3 3>&-') : []),
    ],
  };
}

/** The start of a command line whose other words are the script's arguments. */
export function shell(script: string): string[] {
  return ["/bin/sh", "-c", script, "sh"];
}

export function quoted(words: readonly string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
}

/** A user's PATH often lacks the sbin folders. */
export function findSystemProgram(name: string, env: Environment): Promise<string | undefined> {
  return findProgram(name, { PATH: ["/usr/bin:/bin:/usr/sbin:/sbin", env.PATH].filter(Boolean).join(":") });
}

export async function requireSystemProgram(name: string, env: Environment): Promise<string> {
  const program = await findSystemProgram(name, env);
  if (!program) throw new Error(`${name} is not installed`);
  return program;
}

/** The start of a command line. Root keeps its capabilities when it starts a program, unless it gives them up. */
export async function withoutCapabilities(env: Environment): Promise<string[]> {
  if (process.getuid?.() !== 0) return [];
  return [await requireSystemProgram("setpriv", env), "--bounding-set=-all", "--inh-caps=-all", "--"];
}
