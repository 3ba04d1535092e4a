import { tryGit } from "../../workspace/git.ts";
import { type Cause, captured, type Failure } from "./failure.ts";

const UNKNOWN_REVISION =
  /fatal: (?:ambiguous argument|bad revision|bad object|invalid object name|Not a valid (?:object|commit) name|Invalid (?:revision range|symmetric difference expression)) '?(\w[\w/.~^@{}-]*)/gi;

/** A test that fails in a repository of its own says the same, so the check or its scripts must name the revision. */
export async function historyCauses({ lines, scripts, workspaces, succeeds }: Failure): Promise<Cause[]> {
  const revisions = captured(lines, UNKNOWN_REVISION).flatMap((range) => range.split(/\.{2,3}|\.$/));
  for (const revision of revisions.filter((each) => /^\w/.test(each) && scripts.includes(each)).slice(0, 5)) {
    const verify = ["rev-parse", "--verify", "--quiet", `${revision}^{commit}`];
    const { exitCode } = await tryGit(["-c", "safe.directory=*", ...verify], { cwd: workspaces.root });
    if (exitCode !== 0 || (await succeeds(["git", ...verify]))) continue;
    return [
      {
        need: `it needs the git revision ${revision}, and a copy has one commit and no other history`,
        step: "Use a check that reads no history, or compare with HEAD, which is the project as the run found it.",
      },
    ];
  }
  return [];
}
