import { stat } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { basename, join, resolve } from "node:path";
import pLimit from "p-limit";
import type { Engine } from "../../engine/engine.ts";
import { ConductorError, invalidInput } from "../../errors.ts";
import { makeOutFolder } from "../out-folder.ts";
import { realPathOf } from "../../sandbox/links.ts";
import { pathFrom } from "../../system/inside.ts";
import { replaceKeeping } from "../../system/replace-keeping.ts";
import { digest } from "../experiment/digest.ts";
import { checkHash } from "../experiment/fingerprints.ts";
import { REVISIONS } from "../experiment/revisions.ts";
import { Clone } from "../repository/clone.ts";
import { fromTop } from "../repository/find-clones.ts";
import { Repositories } from "../repository/repositories.ts";
import { repositoryColumns, type TaskRepository } from "../tasks/task.ts";
import { type Commit, commitsIn } from "./commits.ts";
import { type Examiner, examine, type Finding, type Reason } from "./examine.ts";
import { FindingsLog } from "./findings-log.ts";

const USUAL_LAST = 200;
const MOST_AT_ONCE = 4;
const TEST_SHARE = 1 / 3;

export interface HistorySettings {
  check: string;
  out: string;
  last?: number;
  since?: Date;
  python?: string;
  sandbox?: boolean;
  concurrency?: number;
  fresh?: boolean;
  signal?: AbortSignal;
  /** `isKnown` is set for a commit that an earlier start examined. */
  onCommit?: (finding: Finding, progress: { done: number; total: number; isKnown: boolean }) => void;
}

interface Part {
  file: string;
  tasks: number;
  /** Where the file that it replaced is now. */
  previous?: string;
}

export interface MadeTasks {
  commits: number;
  /** With no task, no file is written. */
  train: Part;
  test: Part;
  dropped: { commit: string; reason: Reason; detail?: string }[];
}

/** Makes repository tasks of the commits that change code and tests. It calls no model, and writes nothing in the clone. */
export async function makeTasks(
  engine: Engine,
  folder: string,
  settings: HistorySettings,
): Promise<MadeTasks> {
  const { check, since, python, sandbox, signal } = settings;
  if (check.trim() === "")
    throw invalidInput('--check is empty. Give the command that runs the tests, such as "npm test".');
  const clone = await Clone.at(folder);
  if (!clone) throw invalidInput(`${folder} is no git repository. Name a clone.`);
  if (!(await clone.commitsOf(["HEAD"]))[0]) throw invalidInput(`${folder} has no commit yet.`);
  const files = await partsOf(settings.out);
  const project = realPathOf(resolve(folder));
  const last = settings.last ?? (since ? undefined : USUAL_LAST);
  const commits = await commitsIn(clone, { last, since, folder: pathFrom(clone.top, project) });
  if (commits.length === 0)
    throw invalidInput(
      since ? "--since: no commit is that new. Give an earlier date." : `No commit touches ${folder}.`,
    );

  const repository = fromTop({ name: basename(project), folder: project, check, concealed: [] }, clone.top);
  const repositories = new Repositories(engine, { python, sandbox });
  const { line, named } = repositories.checkOf(repository);
  const key = digest([project, line, named && checkHash(named), python, sandbox, REVISIONS.grading]);
  const log = await FindingsLog.open(join(engine.context.home, "histories", key), settings.fresh);
  try {
    const findings = await examineAll(commits, { clone, repositories, repository, signal }, log, settings);
    const lines = commits
      .flatMap((commit, at) => lineOf(commit, findings[at] as Finding, repository))
      .reverse();
    const older = lines.length - Math.ceil(lines.length * TEST_SHARE);
    const write = async (file: string, part: readonly string[]): Promise<Part> => ({
      file,
      tasks: part.length,
      previous: lines.length > 0 ? await replaceKeeping(file, part.join("")) : undefined,
    });
    const train = await write(files.train, lines.slice(0, older));
    const test = await write(files.test, lines.slice(older));
    // The user may now install what those tests lacked.
    await log.keepOnly((finding) => !("reason" in finding) || finding.reason !== "fails after");
    return {
      commits: commits.length,
      train,
      test,
      dropped: findings.flatMap((each) =>
        "reason" in each ? { commit: each.hash, reason: each.reason, detail: each.detail } : [],
      ),
    };
  } finally {
    await log.close();
  }
}

/** The first failure stops the rest, which are awaited so that their copies are removed. */
async function examineAll(
  commits: readonly Commit[],
  examiner: Examiner,
  log: FindingsLog,
  { concurrency = Math.min(MOST_AT_ONCE, availableParallelism()), onCommit }: HistorySettings,
): Promise<Finding[]> {
  const failure = new AbortController();
  const signal = AbortSignal.any([failure.signal, examiner.signal ?? failure.signal]);
  const inTurn = pLimit(concurrency);
  let done = 0;
  let hasRunTests = false;
  const find = async (commit: Commit, isPassedOver: boolean): Promise<Finding> => {
    signal.throwIfAborted();
    const known = isPassedOver ? undefined : log.of(commit.hash);
    const finding =
      known ??
      (await examine(commit, { ...examiner, signal }, isPassedOver).catch((error: unknown): Finding => {
        if (!(error instanceof ConductorError) || error.code !== "missing_dependency") throw error;
        // An old commit may need a program that the project has since given up.
        if (hasRunTests)
          return { hash: commit.hash, message: "", reason: "fails after", detail: error.message };
        throw new ConductorError(error.code, error.message.replace(/^it /, "The check "));
      }));
    const wasTested =
      !("reason" in finding) || ["passes before", "fails after", "flaky"].includes(finding.reason);
    hasRunTests ||= wasTested;
    if (!known && wasTested) log.add(finding);
    onCommit?.(finding, { done: ++done, total: commits.length, isKnown: known !== undefined });
    return finding;
  };
  const byHash = new Map(commits.map((commit) => [commit.hash, commit]));
  const started = new Map<Commit, Promise<Finding | void>>();
  const findingOf = (commit: Commit): Promise<Finding | void> => {
    const finding =
      started.get(commit) ?? afterMerged(commit).catch((error: unknown) => failure.abort(error));
    started.set(commit, finding);
    return finding;
  };
  // A merge waits for the commits that it brings in, so that no fix makes two tasks.
  const afterMerged = async (commit: Commit): Promise<Finding> => {
    const merged = (commit.merged ?? []).flatMap((hash) => byHash.get(hash) ?? []);
    const theirs = await Promise.all(merged.map(findingOf));
    const isWhole = merged.length > 1 && merged.length === commit.merged?.length;
    const isOpen = isWhole && theirs.every((each) => each && "reason" in each);
    return inTurn(() => find(commit, commit.merged !== undefined && !isOpen));
  };
  const findings = await Promise.all(commits.map(findingOf));
  signal.throwIfAborted();
  return findings as Finding[];
}

function lineOf({ hash, parents, date }: Commit, finding: Finding, repository: TaskRepository): string[] {
  if ("reason" in finding) return [];
  const columns = repositoryColumns({ ...repository, commit: parents[0] }, finding);
  const about = { version: 1, id: hash.slice(0, 12), question: finding.message, date };
  return [`${JSON.stringify({ ...about, ...columns })}\n`];
}

async function partsOf(out: string): Promise<{ train: string; test: string }> {
  const name = out.replace(/\.jsonl$/i, "");
  if (/(?:^|[\\/])$/.test(name) || (await stat(out).catch(() => undefined))?.isDirectory())
    throw invalidInput(`--out: "${out}" is not a file's name. Give one such as tasks.jsonl.`);
  await makeOutFolder(name);
  return { train: `${name}.train.jsonl`, test: `${name}.test.jsonl` };
}
