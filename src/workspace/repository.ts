// The little that is asked of the user's own repository. These commands write nothing, and run no program that it names.
import { basename, dirname, join, resolve } from "node:path";
import { entriesIn, tryGit } from "./git.ts";

export interface RepositoryFacts {
  /** Each tracked file under the project, and each folder that holds one. */
  tracked: ReadonlySet<string>;
  /** The top of the main checkout, if this is a linked worktree. */
  main?: string;
  /** The nearest tag. */
  tag?: string;
}

/** As of `commit` or, with none, of now. */
export async function repositoryFacts(root: string, top: string, commit?: string): Promise<RepositoryFacts> {
  const ask = async (...args: string[]): Promise<string> => {
    const { exitCode, stdout } = await tryGit(["-c", "safe.directory=*", ...args], { cwd: root });
    return exitCode === 0 ? stdout : "";
  };
  const [files, common, tag] = await Promise.all([
    commit ? ask("ls-tree", "-r", "-z", "--name-only", commit) : ask("ls-files", "-z"),
    ask("rev-parse", "--git-common-dir"),
    ask("describe", "--tags", "--abbrev=0", commit ?? "HEAD"),
  ]);
  const tracked = new Set<string>();
  for (const file of entriesIn(files))
    for (let path = join(root, file); path !== root && !tracked.has(path); path = dirname(path))
      tracked.add(path);
  const data = resolve(root, common.trimEnd());
  const main = common && basename(data) === ".git" && dirname(data) !== top ? dirname(data) : undefined;
  return { tracked, main, tag: tag.trimEnd() || undefined };
}
