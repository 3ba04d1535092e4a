import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { DiffError } from "../edits/diff.ts";
import { patchSections } from "../files/git-patch.ts";
import { entriesIn, type GitOptions, git, tryGit } from "./git.ts";

const LONGEST_PATCH = 16 * 2 ** 20;

/** Copies keep their files' times and sizes, so one index tells what has changed in any of them. */
export const GIT_CONFIG = `[core]
repositoryformatversion = 0
filemode = ${process.platform !== "win32"}
checkStat = minimal
trustctime = false
quotePath = false
[gc]
auto = 0
`;
/** A snapshot holds each file's very bytes, whatever the project's own attributes say. */
export const GIT_ATTRIBUTES = "* -text -ident -filter -working-tree-encoding\n";

/** A folder of files, with the index that tracks it. */
export interface WorkTree {
  folder: string;
  index: string;
}

/** Changes to a snapshot. Paths are from the repository's top. */
export interface Mixture {
  from?: string;
  paths?: readonly string[];
  texts?: readonly (readonly [path: string, text: string])[];
}

/** A run's private Git repository. A snapshot is a commit in it. */
export class SnapshotStore {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** The base's objects are kept apart, so that a copy can be shown them and no other step's work. */
  get baseObjects(): string {
    return join(this.folder, "base-objects");
  }

  /** The first snapshot, if an earlier process has taken it. */
  get base(): string | undefined {
    const ref = join(this.folder, "refs", "heads", "base");
    return existsSync(ref) ? readFileSync(ref, "utf8").trim() : undefined;
  }

  async takeBase(tree: WorkTree, paths: readonly string[]): Promise<string> {
    mkdirSync(this.baseObjects, { recursive: true, mode: 0o700 });
    writeFiles(this.folder, {
      HEAD: "ref: refs/heads/base\n",
      config: GIT_CONFIG,
      "info/attributes": GIT_ATTRIBUTES,
      "info/as-binary": "* -diff\n",
      "objects/info/alternates": "../base-objects\n",
      "refs/heads/.keep": "",
    });
    const options = this.#in(tree, { GIT_OBJECT_DIRECTORY: this.baseObjects });
    // Each file counts as large, and so all go into one pack.
    const stdin = paths.join("\0");
    await git(
      [
        "-c",
        "core.bigFileThreshold=1",
        "-c",
        "pack.compression=1",
        "update-index",
        "--add",
        "--remove",
        "-z",
        "--stdin",
      ],
      { ...options, stdin },
    );
    const base = await git(
      ["commit-tree", await git(["write-tree"], options), "-m", "The project as it was found"],
      options,
    );
    await git(["update-ref", "refs/heads/base", base], this.#bare);
    return base;
  }

  /** An annotated tag of the base, which is what `git describe` looks for. */
  tagBase(name: string, base: string): Promise<string> {
    const stdin = `object ${base}\ntype commit\ntag ${name}\ntagger conductor <conductor@localhost> 0 +0000\n\n`;
    const env = { GIT_DIR: this.folder, GIT_OBJECT_DIRECTORY: this.baseObjects };
    return git(["hash-object", "-t", "tag", "-w", "--stdin"], { env, stdin });
  }

  async pathsIn(snapshot: string): Promise<string[]> {
    return entriesIn(await git(["ls-tree", "-r", "-z", "--name-only", snapshot], this.#bare));
  }

  async checkOut(snapshot: string, tree: WorkTree): Promise<void> {
    await git(["read-tree", "--reset", "-u", snapshot], this.#in(tree));
  }

  /** `parent` with these files as they are now, which may be just `parent`. `gone` are dropped unread. */
  async commit(
    tree: WorkTree,
    parent: string,
    written: readonly string[],
    gone: readonly string[],
  ): Promise<string> {
    const options = this.#in(tree);
    const update = (paths: readonly string[], ...flags: string[]): Promise<string> =>
      git(["update-index", ...flags, "-z", "--stdin"], { ...options, stdin: paths.join("\0") });
    // Out of the index first, or git would pass over a file whose size and time are as before.
    await update([...gone, ...written], "--force-remove");
    await update(written, "--add", "--replace");
    const [now, before] = await Promise.all([
      git(["write-tree"], options),
      git(["rev-parse", `${parent}^{tree}`], this.#bare),
    ]);
    return now === before
      ? parent
      : git(["commit-tree", now, "-p", parent, "-m", "A step's changes"], options);
  }

  /** `parent`, with `paths` as they are in `from`, and with `texts` written. If that changes nothing, just `parent`. */
  async mix(parent: string, { from = parent, paths = [], texts = [] }: Mixture): Promise<string> {
    const index = join(this.folder, `index-${randomUUID()}`);
    const options = { ...this.#bare, env: { GIT_DIR: this.folder, GIT_INDEX_FILE: index } };
    try {
      const taken = new Set(paths);
      const differences = await git(["diff-tree", "-r", "-z", parent, from], options);
      const entries = [...differences.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]*)\0/g)]
        .filter(([, , , path = ""]) => taken.has(path))
        .map(([, mode, blob, path]) => `${mode} ${blob}\t${path}\0`);
      for (const [path, text] of texts) {
        const listed = await git(["ls-tree", parent, "--", path], options);
        const blob = await git(["hash-object", "-w", "--stdin"], { ...options, stdin: text });
        entries.push(`${listed.startsWith("100755") ? "100755" : "100644"} ${blob}\t${path}\0`);
      }
      if (entries.length === 0) return parent;
      await git(["read-tree", parent], options);
      await git(["update-index", "--replace", "-z", "--index-info"], { ...options, stdin: entries.join("") });
      const tree = await git(["write-tree"], options);
      return await git(["commit-tree", tree, "-p", parent, "-m", "A mixture"], options);
    } finally {
      await rm(index, { force: true });
    }
  }

  /** `parent` with a patch, but for what it does to the files and folders in `except`. */
  async apply(parent: string, patch: string, except: readonly string[]): Promise<string> {
    const index = join(this.folder, `index-${randomUUID()}`);
    const options = { ...this.#bare, env: { GIT_DIR: this.folder, GIT_INDEX_FILE: index } };
    const excluded = except
      .filter((path) => patch.includes(path))
      .map((path) => `--exclude=${path.replace(/[\\*?[]/g, "\\$&")}`)
      .flatMap((flag) => [flag, `${flag}/*`]);
    try {
      await git(["read-tree", parent], options);
      const stdin = patch.endsWith("\n") ? patch : `${patch}\n`;
      const applied = await tryGit(["apply", "--cached", "--whitespace=nowarn", ...excluded], {
        ...options,
        stdin,
      });
      if (applied.exitCode !== 0) throw new DiffError(applied.stderr.replaceAll("error: ", "").trim());
      return await git(
        ["commit-tree", await git(["write-tree"], options), "-p", parent, "-m", "A patch"],
        options,
      );
    } finally {
      await rm(index, { force: true });
    }
  }

  /** `parts` maps each snapshot to the label that marks its side of a conflict. */
  async merge(
    parts: ReadonlyMap<string, string>,
  ): Promise<{ snapshot: string; conflicts: string[]; messages: string[] }> {
    const tips = (await git(["merge-base", "--independent", ...parts.keys()], this.#bare)).split("\n");
    const [first, ...others] = [...parts].filter(([snapshot]) => tips.includes(snapshot));
    let [snapshot = "", label = ""] = first ?? [];
    const conflicts = new Set<string>();
    const messages: string[] = [];
    for (const [other, otherLabel] of others) {
      // Git labels each side with the name that it is given, and a description's own hash outweighs its words.
      const sides = [`${label}-g${snapshot}`, `${otherLabel}-g${other}`];
      const { exitCode, stdout, stderr } = await tryGit(
        ["merge-tree", "--write-tree", "-z", "--name-only", ...sides],
        this.#bare,
      );
      const [files = "", said = ""] = stdout.split("\0\0");
      const [tree, ...clashing] = entriesIn(files);
      messages.push(
        ...entriesIn(said).filter((entry) => /^(CONFLICT \(.*\): |warning: Cannot merge)/.test(entry)),
      );
      if (!tree || (exitCode ?? 2) > 1) throw new Error(`The steps' files could not be merged: ${stderr}`);
      for (const path of clashing) conflicts.add(path);
      snapshot = await git(["commit-tree", tree, "-p", snapshot, "-p", other, "-m", "A merge"], this.#bare);
      label = `${label}+${otherLabel}`;
    }
    return { snapshot, conflicts: [...conflicts], messages };
  }

  async changedPaths(from: string, to: string): Promise<string[]> {
    return entriesIn(await git(["diff-tree", "-r", "-z", "--name-only", from, to], this.#bare));
  }

  /** As `git apply` takes it. Undefined if it is too long to keep. */
  async patch(from: string, to: string): Promise<string | undefined> {
    const sections = async (...settings: string[]): Promise<string[] | undefined> => {
      const args = [...settings, "diff-tree", "-p", "-M", "--binary", "--full-index", from, to];
      const { ended, stdout } = await tryGit(args, { ...this.#bare, maxOutputBytes: LONGEST_PATCH });
      return ended === "exit" ? patchSections(stdout) : undefined;
    };
    const asText = await sections();
    if (!asText?.some((section) => section.includes("\ufffd"))) return asText?.join("");
    // A patch is kept as text, so a file in another encoding goes in as binary.
    const asBinary = await sections("-c", `core.attributesFile=${join(this.folder, "info", "as-binary")}`);
    return asBinary
      ?.map((binary, index) => (asText[index]?.includes("\ufffd") ? binary : asText[index]))
      .join("");
  }

  /** All the text, old and new, of the files that a patch holds as binary. */
  async encodedIn(patch: string, from: string, to: string): Promise<string> {
    const isEncoded = patchSections(patch).map((section) => /^GIT binary patch$/m.test(section));
    if (!isEncoded.includes(true)) return "";
    const whole = await git(["diff-tree", "-p", "-M", "--text", "--unified=100000000", from, to], this.#bare);
    return patchSections(whole)
      .filter((_, index) => isEncoded[index])
      .join("");
  }

  get #bare(): GitOptions {
    return { env: { GIT_DIR: this.folder }, cwd: this.folder };
  }

  #in({ folder, index }: WorkTree, env: Record<string, string> = {}): GitOptions {
    return {
      cwd: folder,
      env: { GIT_DIR: this.folder, GIT_WORK_TREE: folder, GIT_INDEX_FILE: index, ...env },
    };
  }
}

export function writeFiles(folder: string, files: Record<string, string | Buffer>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}
