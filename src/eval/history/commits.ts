import type { Clone } from "../repository/clone.ts";

export interface Commit {
  hash: string;
  parents: string[];
  /** When it was written or, if that is earlier, committed. */
  date: Date;
  /** Of a merge: the commits that it brings to its first parent, the oldest first. */
  merged?: string[];
}

export interface Range {
  last?: number;
  since?: Date;
  /** Only commits that touch this folder, from the clone's top. */
  folder: string;
}

/** Those that lead to HEAD, the newest first. */
export async function commitsIn(clone: Clone, { last, since, folder }: Range): Promise<Commit[]> {
  const count = last === undefined ? [] : [`--max-count=${last}`];
  const paths = folder ? [folder] : [];
  const args = [
    "rev-list",
    "--date-order",
    "--show-pulls",
    "--no-commit-header",
    "--format=%at %ct %H",
    ...count,
    "HEAD",
    "--",
  ];
  // Git's own --since goes by the committer's date, which a rebase makes new.
  const lines = (await clone.ask([...args, ...paths])).split("\n").filter(Boolean);
  const dated = lines
    .map((line) => line.split(" "))
    .map(([written, committed, hash = ""]) => ({
      hash,
      date: new Date(1000 * Math.min(Number(written), Number(committed))),
    }))
    .filter(({ date }) => !since || date >= since);
  if (dated.length === 0) return [];
  // A walk that is limited to a folder would give the nearest ancestors that touch it.
  const stdin = dated.map(({ hash }) => `${hash}\n`).join("");
  const parents = (
    await clone.ask(["rev-list", "--no-walk=unsorted", "--parents", "--stdin"], { stdin })
  ).split("\n");
  const commits: Commit[] = dated.map((commit, at) => ({
    ...commit,
    parents: parents[at]?.split(" ").slice(1) ?? [],
  }));
  for (const merge of commits.filter((commit) => commit.parents.length > 1)) {
    const [first, ...others] = merge.parents;
    const merged = await clone.ask([
      "rev-list",
      "--reverse",
      "--show-pulls",
      ...others,
      `^${first}`,
      "--",
      ...paths,
    ]);
    merge.merged = merged.split("\n").filter(Boolean);
  }
  return commits;
}

export async function messageOf(clone: Clone, hash: string): Promise<string> {
  return (
    await clone.ask([
      "rev-list",
      "--max-count=1",
      "--no-commit-header",
      "--encoding=UTF-8",
      "--format=%B",
      hash,
    ])
  ).trim();
}

/** What a merge and its commits say, without the lines that only name a branch. */
export async function mergedMessages(clone: Clone, hashes: readonly string[]): Promise<string> {
  const messages = new Set<string>();
  for (const hash of hashes)
    messages.add(
      (await messageOf(clone, hash))
        .replace(/^Merge (?:pull request|(?:remote-tracking )?branch)\b.*/, "")
        .trim(),
    );
  return [...messages].filter(Boolean).join("\n\n");
}
