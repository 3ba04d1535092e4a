// What is asked of the user's clone. These commands write nothing in it, and run no program that it names.
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { isAbsolute, join, resolve } from "node:path";
import { ConductorError } from "../../errors.ts";
import { realPathOf } from "../../sandbox/links.ts";
import { oneLine } from "../../text/shorten.ts";
import { entriesIn, type GitOptions, requireGit, tryGit } from "../../workspace/git.ts";
import { GIT_ATTRIBUTES, GIT_CONFIG, writeFiles } from "../../workspace/store.ts";

export class Clone {
  /** A real path: the top of its files or, if it is bare, its own folder. */
  readonly top: string;
  /** Holds its objects. */
  readonly #data: string;

  private constructor(top: string, data: string) {
    this.top = top;
    this.#data = data;
  }

  /** The clone that `folder` is, or lies in. */
  static async at(folder: string): Promise<Clone | undefined> {
    await requireGit();
    if (!existsSync(join(folder, "."))) return undefined;
    const args = ["-c", "safe.directory=*", "-C", folder, "rev-parse", "--path-format=absolute"];
    // In a bare clone the second question fails, after the first is answered.
    const { stdout } = await tryGit([...args, "--git-common-dir", "--show-toplevel"]);
    const [data, top] = stdout.split("\n");
    return data ? new Clone(realPathOf(top || data), realPathOf(data)) : undefined;
  }

  /** What git prints. */
  ask(args: readonly string[], options?: GitOptions): Promise<string> {
    const settings = ["safe.directory=*", "log.showSignature=false", "core.quotePath=false"];
    return this.#git([...settings.flatMap((each) => ["-c", each]), ...args], { cwd: this.top, ...options });
  }

  /** The full hash of each revision, or undefined where it is no commit of this clone. */
  async commitsOf(revisions: readonly string[]): Promise<(string | undefined)[]> {
    const stdin = revisions.map((revision) => `${revision.replace(/\s/g, " ")}^{commit}\n`).join("");
    const lines = (await this.ask(["cat-file", "--batch-check"], { stdin })).split("\n");
    return revisions.map((_, at) => /^([0-9a-f]{40}) commit /.exec(lines[at] ?? "")?.[1]);
  }

  /** Writes a commit's files, byte for byte, under `scratch`, and gives their folder. It holds nothing of git's. */
  async checkOut(commit: string, scratch: string): Promise<string> {
    const [data, folder] = [join(scratch, "git"), join(scratch, "files")];
    writeFiles(data, {
      HEAD: "ref: refs/heads/none\n",
      config: GIT_CONFIG,
      "info/attributes": GIT_ATTRIBUTES,
      "objects/info/alternates": `${join(this.#data, "objects")}\n`,
      "refs/heads/.keep": "",
    });
    await mkdir(folder);
    const env = { GIT_DIR: data, GIT_WORK_TREE: folder };
    await this.#git(["read-tree", "--reset", "-u", commit], { cwd: folder, env });
    return folder;
  }

  /** The other places on this machine that hold its history: its objects, borrowed ones, its worktrees and local remotes. */
  async otherHomes(): Promise<string[]> {
    const [counts, worktrees, remotes] = await Promise.all([
      this.ask(["count-objects", "-v"]),
      this.ask(["worktree", "list", "--porcelain", "-z"]),
      this.ask(["remote", "-v"]),
    ]);
    const borrowed = [...counts.matchAll(/^alternate: (.*?)(?:\/\.git)?\/objects$/gm)].map(
      ([, path = ""]) => path,
    );
    const trees = entriesIn(worktrees).flatMap((line) => /^worktree (.*)/s.exec(line)?.[1] ?? []);
    const sources = [...remotes.matchAll(/\t(?:file:\/\/)?(.*?)(?:\/\.git)?\/? \(fetch\)/g)]
      .map(([, path = ""]) => path)
      .filter((path) => isAbsolute(path) || path.startsWith("."));
    const all = [this.#data, ...borrowed, ...trees, ...sources].map((path) =>
      realPathOf(resolve(this.top, path)),
    );
    return [...new Set(all)].filter((path) => path !== this.top);
  }

  async #git(args: readonly string[], options: GitOptions): Promise<string> {
    const { exitCode, stdout, stderr } = await tryGit(args, options);
    if (exitCode === 0) return stdout;
    const why = oneLine(stderr, 300) || "it was stopped.";
    throw new ConductorError("unavailable", `Cannot read the repository ${this.top}. Git says: ${why}`);
  }
}
