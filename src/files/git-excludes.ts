// Where git keeps the ignore lists that are no part of a working tree.
import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { bestEffort } from "../system/best-effort.ts";
import { runProcess } from "../system/run-process.ts";

/** What git needs to be found, and to find the user's settings. */
const GIT_VARIABLES = /^(?:PATH|PATHEXT|SYSTEMROOT|HOME\w*|USERPROFILE|XDG_CONFIG_HOME|GIT_CONFIG_\w+)$/i;
/** A worker reads many files in a row, and asking git takes longer than reading one. */
const FRESH_MS = 60_000;

const asked = new Map<string, Promise<string>>();

/** The `info/exclude` of the repository whose top is `folder`, if it is one. A linked worktree has its main one's. */
export function repositoryExcludes(folder: string): string | undefined {
  const git = join(folder, ".git");
  const stats = bestEffort(() => statSync(git, { throwIfNoEntry: false }));
  if (!stats) return undefined;
  const linked = stats.isDirectory() ? git : /^gitdir: (.+)/.exec(pointerIn(git))?.[1];
  if (linked === undefined) return undefined;
  const own = resolve(folder, linked);
  return resolve(own, pointerIn(join(own, "commondir")), "info", "exclude");
}

function pointerIn(file: string): string {
  const isPointer = (): boolean => {
    const stats = statSync(file);
    return stats.isFile() && stats.size < 8192;
  };
  return bestEffort(() => (isPointer() ? readFileSync(file, "utf8").trim() : "")) ?? "";
}

/** The file that `core.excludesFile` names in `folder`, or git's default. It need not exist. */
export function globalExcludes(folder: string): Promise<string> {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => GIT_VARIABLES.test(name)));
  const question = JSON.stringify([folder, env]);
  let answer = asked.get(question);
  if (!answer) {
    answer = askGit(folder, env);
    asked.set(question, answer);
    setTimeout(() => asked.delete(question), FRESH_MS).unref();
  }
  return answer;
}

/** Only git knows which of its settings hold, with their includes. Reading one runs nothing that they name. */
async function askGit(cwd: string, env: NodeJS.ProcessEnv): Promise<string> {
  const command = ["git", "config", "--path", "--get", "core.excludesFile"];
  const said = await runProcess({ command, cwd, env, timeoutSeconds: 10 }).catch(() => undefined);
  if (said?.exitCode === 0) return resolve(cwd, said.stdout.replace(/\n$/, ""));
  return join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), ".config"), "git", "ignore");
}
