import { cutMiddle } from "../text/shorten.ts";
import { cannotDiff, type Git, openGit } from "./git.ts";
import { holdsPrivateKey } from "./private-key.ts";

const MOST_COMMITS = 50;
const LONGEST_MESSAGE = 2000;
const PATCH = ["--patch", "--relative", "--no-ext-diff", "--no-textconv", "--ignore-submodules=all"];

/** What git says has changed under a folder. Paths are relative to it. */
interface GitChanges {
  git: Git;
  commit: string;
  /** The commit at which the changes end. Without it, they end at the working tree. */
  end?: string;
  /** Of the tracked files. */
  patch: string;
  untracked: string[];
  /** As `git log` shows them, oldest first. */
  messages: string;
  /** How the working tree differs from `end`. */
  drift: string;
}

/** `ref` is `A`, `A...`, `A..B` or `A...B`. Three dots are git's way to say: since the other side left A. */
export async function gitChanges(folder: string, ref: string): Promise<GitChanges> {
  const [left = "", dots, right = "", ...more] = ref.split(/(\.{2,3})/);
  const from = left || "HEAD";
  const to = right || (dots === ".." ? "HEAD" : undefined);
  if (more.length > 0 || ![from, to ?? from].every((name) => /^[^-\p{Cc}]\P{Cc}{0,500}$/u.test(name)))
    throw cannotDiff(
      ref,
      'that is not one revision, or two with dots between them. Write it as main, HEAD~2, "main..." or main..topic.',
    );

  const git = await openGit(folder, ref);
  const commitOf = async (name: string): Promise<string> => {
    const unknown = `the repository in ${git.top} has no such commit as ${name}. Check the name with "git log --oneline --all".`;
    const commit = (await git.run(["rev-parse", "--verify", "--quiet", `${name}^{commit}`], unknown)).trim();
    if (!/^[0-9a-f]+$/.test(commit)) throw cannotDiff(ref, unknown);
    return commit;
  };
  let commit = await commitOf(from);
  const end = to && (await commitOf(to));
  const tip = end ?? "HEAD";
  if (dots === "...")
    commit = (await git.run(["merge-base", commit, tip], `it shares no history with ${to ?? tip}.`)).trim();

  const messages = await messagesOf(git, `${commit}..${tip}`, folder === git.top ? [] : ["."]);
  if (end) {
    const patch = await git.run(["diff-tree", "-r", "-M", ...PATCH, commit, end, "--", "."]);
    // A list of names would also hold the files that were only touched.
    const drift = await git.run(["diff-index", ...PATCH, "-U0", "-D", end, "--", "."]);
    return { git, commit, end, patch, untracked: [], messages, drift };
  }
  const patch = await git.run(["diff-index", "-M", ...PATCH, commit, "--", "."]);
  const untracked = await git.run(["ls-files", "-z", "--others", "--exclude-standard"]);
  return { git, commit, patch, untracked: untracked.split("\0").filter(Boolean), messages, drift: "" };
}

async function messagesOf(git: Git, range: string, paths: readonly string[]): Promise<string> {
  const options = [`--max-count=${MOST_COMMITS + 1}`, "--encoding=UTF-8", "--format=%B%x00"];
  // A branch that has no commit yet has no messages.
  const log = await git.run(["rev-list", ...options, range, "--", ...paths]).catch(() => "");
  const commits = log.split("\0").slice(0, -1);
  const shown = commits.slice(0, MOST_COMMITS).map((entry) => {
    const [header = "", ...lines] = entry.trim().split("\n");
    const message = lines.join("\n");
    const text = holdsPrivateKey(message) ? "[It holds a private key.]" : cutMiddle(message, LONGEST_MESSAGE);
    // Indented, so that no line of it can pass for a part of the diff.
    return `${header.slice(0, "commit ".length + 12)}\n${text.replace(/^(?=.)/gm, "    ")}\n\n`;
  });
  if (commits.length > MOST_COMMITS) shown.push("[The messages of earlier commits are left out.]\n\n");
  return shown.reverse().join("");
}
