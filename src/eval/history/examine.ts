import { z } from "zod";
import { classified, withOriginalTests, withTestsOf } from "../../checks/patch-parts.ts";
import type { Snapshot } from "../../domain/workspace.ts";
import { DiffError } from "../../edits/diff.ts";
import { oneLine } from "../../text/shorten.ts";
import { entriesIn } from "../../workspace/git.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";
import type { Clone } from "../repository/clone.ts";
import type { Repositories } from "../repository/repositories.ts";
import { changeOf, TestBench, Unsound } from "../repository/test-bench.ts";
import type { TaskRepository } from "../tasks/task.ts";
import { type Commit, mergedMessages, messageOf } from "./commits.ts";

/** Why a commit makes no task. */
export const REASONS = {
  merge: "it is a merge, and its own commits stand for it",
  first: "it has no parent",
  "no message": "it has no message",
  "no tests": "it changes no test",
  "no code": "it changes no code",
  unusable: "its change cannot be kept as two patches",
  "passes before": "its tests pass without the fix",
  "fails after": "its tests fail with the fix",
  flaky: "its tests are flaky",
};

export type Reason = keyof typeof REASONS;

export const findingSchema = z.intersection(
  z.object({ hash: z.string(), message: z.string() }),
  z.union([
    z.object({ reason: z.enum(Object.keys(REASONS) as Reason[]), detail: z.string().optional() }),
    z.object({ testPatch: z.string(), fix: z.string(), failToPass: z.array(z.string()) }),
  ]),
);

/** What one commit turned out to be. */
export type Finding = z.infer<typeof findingSchema>;

export interface Examiner {
  clone: Clone;
  repositories: Repositories;
  /** With no commit. */
  repository: TaskRepository;
  signal?: AbortSignal;
}

const PROSE = /\.(?:md|rst|adoc)$|(?:^|\/)(?:CHANGE|HISTORY|NEWS|README|AUTHORS|LICEN[CS]E)[A-Z]*(?:\.txt)?$/;

/** Splits a commit into its tests and the rest, and holds it to the standard that `eval` will. A merge is compared with its first parent. */
export async function examine(
  { hash, parents, merged }: Commit,
  examiner: Examiner,
  isPassedOver: boolean,
): Promise<Finding> {
  const { clone, repositories, repository, signal } = examiner;
  const about = { hash, message: await messageOf(clone, hash) };
  const [parent] = parents;
  if (parent === undefined || isPassedOver) return { ...about, reason: parent ? "merge" : "first" };
  if (merged) about.message = await mergedMessages(clone, [hash, ...merged]);
  if (about.message === "") return { ...about, reason: "no message" };
  const diff = (...flags: string[]): Promise<string> =>
    clone.ask(["diff-tree", "-r", "--ignore-submodules", ...flags, parent, hash]);
  const paths = entriesIn(await diff("-z", "--name-only")).filter(
    (path) => !PROSE.test(path) || isTests(path),
  );
  // Rust's tests may be in any of its files.
  if (!paths.some((path) => isTests(path) || path.endsWith(".rs"))) return { ...about, reason: "no tests" };
  if (paths.every(isTests)) return { ...about, reason: "no code" };

  const check = repositories.checkOf(repository);
  return repositories.withWorkspaces(
    { ...repository, commit: parent },
    check.line,
    signal,
    async (workspaces) => {
      try {
        const { testPatch, fix } = await split(await diff("-p", "--binary"), workspaces);
        if (!testPatch || !fix) return { ...about, reason: fix ? "no tests" : "no code" };
        const bench = await TestBench.of(workspaces, { testPatch, fix }, repository.name, check);
        return { ...about, testPatch, fix, failToPass: (await bench.standard()).failToPass };
      } catch (error) {
        if (!(error instanceof Unsound || error instanceof DiffError)) throw error;
        const reason = error instanceof Unsound ? error.flaw : "unusable";
        const detail =
          reason === "passes before" ? undefined : oneLine(repositories.hide(error.message), 500);
        return { ...about, reason, detail };
      }
    },
  );
}

function isTests(path: string): boolean {
  return classified({ path, before: undefined, after: undefined }).kind !== "code";
}

async function split(patch: string, workspaces: Workspaces): Promise<{ testPatch?: string; fix?: string }> {
  const whole = await changeOf(workspaces, await workspaces.patched(patch));
  // New data is as much the tests' secret as they are.
  const files = whole.files.map((file) =>
    file.kind === "data" ? { ...file, kind: "tests" as const } : file,
  );
  const patchTo = async (snapshot: Snapshot): Promise<string | undefined> => {
    const text = snapshot && (await workspaces.store.patch(await workspaces.base(), snapshot));
    if (snapshot && text === undefined) throw new DiffError("It is over 16 MiB.");
    return text;
  };
  return {
    testPatch: await patchTo(await withTestsOf(whole.snapshot, files, workspaces)),
    fix: await patchTo(await withOriginalTests(whole.snapshot, files, workspaces)),
  };
}
