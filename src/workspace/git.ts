import { devNull } from "node:os";
import { ConductorError } from "../errors.ts";
import type { Environment } from "../system/environment.ts";
import { type ProcessResult, runProcess } from "../system/run-process.ts";
import { oneLine } from "../text/shorten.ts";

/** The first with `merge-tree --write-tree`. */
const OLDEST_GIT = [2, 38] as const;
const AUTHOR = { NAME: "conductor", EMAIL: "conductor@localhost", DATE: "2000-01-01T00:00:00Z" };

/** None of the user's settings counts, and the same files always give the same commit. */
const ENVIRONMENT: Environment = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_ATTR_NOSYSTEM: "1",
  GIT_LITERAL_PATHSPECS: "1",
  GIT_NO_LAZY_FETCH: "1",
  GIT_ALLOW_PROTOCOL: "",
  LC_ALL: "C",
  ...Object.fromEntries(
    ["AUTHOR", "COMMITTER"].flatMap((role) =>
      Object.entries(AUTHOR).map(([key, value]) => [`GIT_${role}_${key}`, value]),
    ),
  ),
};

export interface GitOptions {
  cwd?: string;
  env?: Environment;
  stdin?: string;
  maxOutputBytes?: number;
}

export function tryGit(
  args: readonly string[],
  { env, ...options }: GitOptions = {},
): Promise<ProcessResult> {
  const { PATH, SystemRoot, PATHEXT } = process.env;
  return runProcess({
    command: ["git", "-c", "core.fsmonitor=", ...args],
    env: { PATH, SystemRoot, PATHEXT, ...ENVIRONMENT, ...env },
    maxOutputBytes: 2 ** 27,
    timeoutSeconds: 600,
    ...options,
  });
}

/** What it prints, less the last line break. */
export async function git(args: readonly string[], options?: GitOptions): Promise<string> {
  const { exitCode, stdout, stderr } = await tryGit(args, options);
  if (exitCode === 0) return stdout.replace(/\n$/, "");
  throw new ConductorError(
    "unavailable",
    `Cannot keep the project's snapshots. Git says: ${oneLine(stderr, 300)}`,
  );
}

/** The entries of output that `-z` has separated. */
export function entriesIn(output: string): string[] {
  return output.split("\0").filter(Boolean);
}

let version: Promise<string> | undefined;

export async function requireGit(): Promise<void> {
  const said = await (version ??= git(["--version"]).catch(() => ""));
  const [major = 0, minor = 0] = /(\d+)\.(\d+)/.exec(said)?.slice(1).map(Number) ?? [];
  if ((major - OLDEST_GIT[0] || minor - OLDEST_GIT[1]) >= 0) return;
  version = undefined;
  throw new ConductorError(
    "missing_dependency",
    `Working in a project needs Git ${OLDEST_GIT.join(".")} or later, and ${said ? `this is ${said}` : "none was found"}. Install it from git-scm.com.`,
  );
}
