import { execFile } from "node:child_process";
import { realpath } from "node:fs/promises";
import { promisify } from "node:util";
import { ConductorError } from "../errors.ts";
import { withoutKeys } from "../system/environment.ts";
import { requireProgram } from "../system/find-program.ts";
import { isInside } from "../system/inside.ts";
import { type ProcessResult, runProcess } from "../system/run-process.ts";
import { printable } from "../text/printable.ts";
import { oneLine } from "../text/shorten.ts";
import { FILE_LIMITS, formatMib } from "./limits.ts";

const TIMEOUT_SECONDS = 60;

export function cannotDiff(ref: string, why: string): ConductorError {
  const message = `Cannot attach the difference from ${oneLine(ref, 100)}: ${why}`;
  return new ConductorError("invalid_input", printable(message));
}

export interface Git {
  /** The top of the repository. */
  top: string;
  /** What the command prints. Rejects if it fails, with `ifSilent` when git gives no reason. */
  run(args: string[], ifSilent?: string): Promise<string>;
  /** A file as a commit has it. Nothing, if it is too large or is not there. */
  bytesAt(commit: string, name: string): Promise<Buffer | undefined>;
}

/**
 * Git in a folder, to attach the difference from `ref`. A repository's own config can name programs for git to run, and
 * the repository may be a stranger's. So every such setting that plumbing commands read is turned off: use no others.
 */
export async function openGit(folder: string, ref: string): Promise<Git> {
  const settings = ["-c", "core.fsmonitor=", "-c", "core.quotePath=false"];
  const env = gitEnvironment();
  const attempt = (...args: string[]): Promise<ProcessResult> =>
    runProcess({
      command: ["git", ...settings, ...args],
      cwd: folder,
      env,
      timeoutSeconds: TIMEOUT_SECONDS,
      maxOutputBytes: FILE_LIMITS.sourceBytes,
    });
  const run = async (args: string[], ifSilent = "git failed."): Promise<string> => {
    const { ended, exitCode, stdout, stderr } = await attempt(...args);
    if (ended === "output_limit")
      throw cannotDiff(ref, `it is over ${formatMib(FILE_LIMITS.sourceBytes)}. Choose a nearer revision.`);
    if (ended === "timeout") throw cannotDiff(ref, `git took more than ${TIMEOUT_SECONDS} seconds.`);
    if (exitCode === 0) return stdout;
    throw cannotDiff(ref, stderr ? `in ${folder}, git says: ${oneLine(stderr, 300)}` : ifSilent);
  };

  const top = await realpath((await run(["rev-parse", "--show-toplevel"])).replace(/\n$/, ""));
  if (!isInside(top, folder)) throw cannotDiff(ref, `the repository's working tree is not in ${folder}.`);

  const filters = await attempt("config", "-z", "--name-only", "--get-regexp", "^filter\\.");
  for (const key of filters.stdout.split("\0").filter(Boolean)) {
    // `-c` splits at the first "=", so such a filter could not be turned off.
    if (/[=\ufffd]/.test(key))
      throw cannotDiff(ref, `git's setting ${key} cannot be turned off. Rename that filter.`);
    settings.push("-c", `${key}=`);
  }

  // `runProcess` gives text, and a file may be an image or in any encoding.
  const bytesAt = async (commit: string, name: string): Promise<Buffer | undefined> =>
    promisify(execFile)(
      await requireProgram("git", env),
      [...settings, "cat-file", "blob", `${commit}:./${name}`],
      {
        cwd: folder,
        env,
        encoding: "buffer",
        timeout: TIMEOUT_SECONDS * 1000,
        maxBuffer: FILE_LIMITS.sourceBytes,
      },
    ).then(
      ({ stdout }) => stdout,
      () => undefined,
    );
  return { top, run, bytesAt };
}

function gitEnvironment(): Record<string, string> {
  // Inside a git hook, these variables would point at another repository.
  const kept = Object.entries(withoutKeys(process.env, [])).filter(
    ([name]) => !/^GIT_(?!CONFIG_)/i.test(name),
  );
  // A partial clone would fetch what it lacks, through a program that its config names.
  return { ...Object.fromEntries(kept), GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" };
}
