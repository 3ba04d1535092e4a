import type { Clone } from "../repository/clone.ts";

export interface Commit {
  hash: string;
  parents: string[];
  /** When it was written or, if that is earlier, committed. */
  date: Date;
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
  const args = [
    "rev-list",
    "--date-order",
    "--no-commit-header",
    "--format=%at %ct %H",
    ...count,
    "HEAD",
    "--",
  ];
  // Git's own --since goes by the committer's date, which a rebase makes new.
  const lines = (await clone.ask([...args, ...(folder ? [folder] : [])])).split("\n").filter(Boolean);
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
  return dated.map((commit, at) => ({ ...commit, parents: parents[at]?.split(" ").slice(1) ?? [] }));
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
