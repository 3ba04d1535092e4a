import { posix, sep } from "node:path";
import type { LimitFunction } from "p-limit";
import { shellCommand } from "../../checks/command-line.ts";
import { compareRuns, resultsOf, type TestRun } from "../../checks/compare-runs.ts";
import { type PatchFile, patchFiles, withTestsOf } from "../../checks/patch-parts.ts";
import { type Offence, Protection } from "../../checks/protect.ts";
import { runTests } from "../../checks/reports/run-tests.ts";
import { runCommand } from "../../checks/run-command.ts";
import { requireCopyRuns } from "../../checks/runs-original.ts";
import type { Snapshot, Workspace } from "../../domain/workspace.ts";
import { DiffError } from "../../edits/diff.ts";
import { isTestFile } from "../../files/test-files.ts";
import { listOf } from "../../text/format.ts";
import { oneLine } from "../../text/shorten.ts";
import { applyReplyDiff } from "../../workspace/reply-diff.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";
import type { Grade } from "../graders/grader.ts";
import type { HiddenTests } from "../tasks/task.ts";
import { sweBenchCommand, sweBenchResults } from "./swe-bench.ts";
import type { TaskCheck } from "./task-check.ts";

export interface BenchCheck extends TaskCheck {
  /** Set if the check says how many of its runs may go at once. */
  inTurn?: LimitFunction;
}

/** What a patch is held to. */
export interface Standard {
  failToPass: string[];
  passToPass: string[];
  /** Nothing says which tests must be mended, so the whole command must pass. */
  needsAll: boolean;
  /** The fix's own files. They are code, even if they are named like tests. */
  fixPaths: string[];
}

export type Flaw = "unusable" | "passes before" | "fails after" | "flaky";

/** The task cannot tell a right patch from a wrong one. */
export class Unsound extends Error {
  readonly flaw: Flaw;

  constructor(flaw: Flaw, message: string) {
    super(message);
    this.flaw = flaw;
  }
}

/** The name under which the command counts as a test. */
const WHOLE = "the check";
const TIMEOUT_SECONDS = 600;
const MOST_NAMED = 3;
/** A new file of such a name would stand in for a test runner. One that the fix changes is the project's code. */
const RUNNERS_OWN = /(?:^|\/)(?:pytest|unittest)\.py$/;

interface Change {
  snapshot: Snapshot;
  files: PatchFile[];
}

const NO_CHANGE: Change = { snapshot: undefined, files: [] };

/** Runs one task's hidden tests on patches, each in a fresh copy and in the sandbox. */
export class TestBench {
  readonly #workspaces: Workspaces;
  readonly #hidden: HiddenTests;
  readonly #repo: string;
  readonly #check: BenchCheck;
  readonly #fix: Change | undefined;
  #tests: Change;
  readonly #line: string;
  /** A run with neither the fix nor its tests. */
  #untouched: Promise<TestRun> | undefined;

  private constructor(
    workspaces: Workspaces,
    hidden: HiddenTests,
    repo: string,
    check: BenchCheck,
    { tests, fix }: { tests: Change; fix?: Change },
  ) {
    this.#check = check;
    this.#fix = fix;
    this.#workspaces = workspaces;
    this.#hidden = hidden;
    this.#repo = repo;
    this.#tests = tests;
    const paths = tests.files.filter(({ after }) => after).map(({ path }) => path);
    const names = [...(hidden.failToPass ?? []), ...(hidden.passToPass ?? [])];
    this.#line = hidden.isSweBench ? sweBenchCommand(repo, paths, names) : check.line;
  }

  /** `repo` is the project's name. Rejects with `Unsound` if the tests do not fit it. */
  static async of(
    workspaces: Workspaces,
    hidden: HiddenTests,
    repo: string,
    check: BenchCheck,
  ): Promise<TestBench> {
    const { snapshot, files } = await ownChange(workspaces, hidden.testPatch, "testPatch");
    // Only Rust's tests share a file with code. Any other is taken whole.
    const whole = files.map(
      (file): PatchFile => (file.kind === "both" && file.before ? file : { ...file, kind: "tests" }),
    );
    const fix = hidden.fix === undefined ? undefined : await ownChange(workspaces, hidden.fix, "patch");
    const bench = new TestBench(workspaces, hidden, repo, check, { tests: { snapshot, files: whole }, fix });
    if (fix) await bench.#adoptSetup(fix);
    return bench;
  }

  /** What the fix changes and no patch may, such as a test script or a protected file, comes with the hidden tests. */
  async #adoptSetup(fix: Change): Promise<void> {
    const setup = this.#forbiddenIn(
      fix,
      fix.files.map(({ path }) => path),
    );
    if (setup.length === 0) return;
    const { snapshot, files } = this.#tests;
    const paths = setup.map(({ fullPath }) => fullPath);
    this.#tests = {
      snapshot: await this.#workspaces.mix(snapshot, { from: fix.snapshot, paths, texts: [] }),
      files: [...files, ...setup.map((file): PatchFile => ({ ...file, kind: "tests" }))],
    };
  }

  #forbiddenIn(change: Change, fixPaths: readonly string[]): PatchFile[] {
    const { protect, folder } = this.#check;
    // A script is named from the folder in which the check runs.
    const named = folder ? this.#line.split(/[\s;&|()"'=]+/).map((word) => posix.join(folder, word)) : [];
    const offences = new Protection(protect).offences(change.files, [...this.#command, ...named]);
    const isFixed = fixedBy(fixPaths);
    const counts = (file: PatchFile, { isOfSetup }: Offence): boolean =>
      !isFixed(file) ||
      isFixtures(file) ||
      (isOfSetup === true && !(file.before && RUNNERS_OWN.test(file.path)));
    return change.files.filter(
      (file) =>
        file.kind !== "both" && offences.some((each) => each.path === file.path && counts(file, each)),
    );
  }

  /** Runs the tests without the fix and, if there is one, with it. Rejects with `Unsound`. */
  async standard(): Promise<Standard> {
    const { failToPass: listed, passToPass: kept } = this.#hidden;
    const fix = this.#fix;
    const fixPaths = fix?.files.map(({ path }) => path) ?? [];
    requireCopyRuns(this.#command, this.#workspaces);
    const before = await this.#runWith(NO_CHANGE);
    if (listed?.length ? listed.every((name) => passes(before, name)) : before.passed)
      throw new Unsound("passes before", "its tests pass without a fix.");
    const after = fix && (await this.#runWith(asCode(fix, fixPaths)));
    const failToPass = listed?.length
      ? listed
      : after && (await this.#mended(before, after, asCode(fix, fixPaths)));
    if (after) await this.#requireRight(before, after, failToPass ?? []);
    else if (
      listed?.length &&
      !listed.some((name) => before.tests.has(name)) &&
      failuresIn(before, "unloaded").length === 0
    )
      throw new Unsound("unusable", `no test is named ${listOf(listed, MOST_NAMED)}.`);
    else if (this.#hidden.isSweBench && before.tests.size === 0)
      throw new Unsound("unusable", `no test ran. ${lastWords(before)}`);
    const holds = (name: string): boolean => passes(before, name) && passes(after ?? before, name);
    const passToPass = (kept ?? [...resultsOf(before, WHOLE).keys()]).filter(holds);
    // The command may do more than run tests, such as check types.
    if (after?.passed && !kept && !this.#hidden.isSweBench) passToPass.push(WHOLE);
    return {
      failToPass: failToPass ?? failuresIn(before, "failed"),
      passToPass,
      needsAll: !failToPass,
      fixPaths,
    };
  }

  /** The hidden tests replace whatever the patch does to tests, and to how they are run. */
  async grade(patch: string, { failToPass, passToPass, needsAll, fixPaths }: Standard): Promise<Grade> {
    let change: Change;
    try {
      change = await changeOf(this.#workspaces, await this.#applied(patch));
    } catch (error) {
      if (!(error instanceof DiffError)) throw error;
      return { verdict: "wrong", detail: `The patch does not apply: ${oneLine(error.message, 200)}` };
    }
    const forbidden = this.#forbiddenIn(change, fixPaths).map(({ path }) => path);
    const files = asCode(change, fixPaths).files.map(
      (file): PatchFile => (forbidden.includes(file.path) ? { ...file, kind: "tests" } : file),
    );
    const candidate = { ...change, files };
    const run = await this.#runWith(candidate);
    const unmended = [...failToPass, ...(needsAll && !run.passed ? [WHOLE] : [])].filter(
      (name) => !passes(run, name),
    );
    if (unmended.length > 0)
      return { verdict: "wrong", detail: `Still failing: ${listOf([...new Set(unmended)], MOST_NAMED)}.` };
    let broken = passToPass.filter((name) => !passes(run, name));
    if (broken.length > 0) {
      // A test that fails now and then must not cost a right patch.
      const again = await this.#runWith(candidate);
      broken = broken.filter((name) => !passes(again, name));
    }
    return broken.length > 0
      ? {
          verdict: "wrong",
          detail: `Broken: ${listOf(broken.length > 1 ? broken.filter((name) => name !== WHOLE) : broken, MOST_NAMED)}.`,
        }
      : { verdict: "correct" };
  }

  /** The tests that fail twice without the fix, and pass twice with it. */
  async #mended(before: TestRun, after: TestRun, fix: Change): Promise<string[]> {
    const mendedIn = (was: TestRun[], now: TestRun[]): string[] => {
      const { fixed, newPassing } = compareRuns(was, now, WHOLE);
      return fixed.length > 0
        ? [...fixed, ...newPassing].filter((name) => now.every((run) => passes(run, name)))
        : [];
    };
    const once = mendedIn([before], [after]);
    if (once.length === 0) throw failsAfter("it mends no test", after);
    await this.#requireRight(before, after, once);
    const twice = mendedIn([before, await this.#runWith(NO_CHANGE)], [after, await this.#runWith(fix)]);
    if (twice.length > 0) return twice;
    throw new Unsound("flaky", `its tests give two results on the same files: ${listOf(once, MOST_NAMED)}.`);
  }

  /** A test that fails whatever is done, as for want of a network, is nobody's fault. */
  async #requireRight(before: TestRun, after: TestRun, failToPass: readonly string[]): Promise<void> {
    const { isSweBench, passToPass = [] } = this.#hidden;
    const failures = failuresIn(after);
    const unmended = failToPass.filter((name) => !passes(after, name));
    const broken = failures.filter(
      (name) => passes(before, name) && (!isSweBench || passToPass.includes(name)),
    );
    if (unmended.length + broken.length === 0 && failures.length > 0 && !isSweBench) {
      const old = failuresIn(await (this.#untouched ??= this.#run(undefined)));
      broken.push(...failures.filter((name) => !old.includes(name)));
    }
    const names = [...unmended, ...broken];
    if (names.length > 0) throw failsAfter(`it does not pass ${listOf(names, MOST_NAMED)}`, after);
  }

  get #command(): string[] {
    return shellCommand(this.#line, this.#workspaces.settings.env);
  }

  /** A patch in which a key is hidden does not fit exactly, and nor do many that models write. */
  #applied(patch: string): Promise<Snapshot> {
    const workspaces = this.#workspaces;
    return workspaces.patched(patch).catch((error: unknown) => {
      if (!(error instanceof DiffError)) throw error;
      return this.#inCopy(undefined, async (workspace) => {
        await applyReplyDiff({ text: patch, start: undefined, corrects: false }, workspace, workspaces);
        return workspace.snapshot();
      });
    });
  }

  async #runWith(code: Change): Promise<TestRun> {
    return this.#run(await withTestsOf(this.#tests.snapshot, this.#tests.files, this.#workspaces, code));
  }

  #run(snapshot: Snapshot): Promise<TestRun> {
    const workspaces = this.#workspaces;
    const { named, inTurn } = this.#check;
    const work = async (workspace: Workspace): Promise<TestRun> => {
      let reported: Pick<TestRun, "tests" | "exitCode"> = { tests: new Map(), exitCode: null };
      const execute: Workspace["exec"] = async (command, options) => {
        const executed = await runTests(workspace, workspaces, command, options);
        reported = { tests: executed.tests, exitCode: executed.exitCode };
        return executed;
      };
      const check = {
        command: this.#command,
        timeoutSeconds: named?.timeoutSeconds ?? TIMEOUT_SECONDS,
        execute,
      };
      const outcome = await runCommand(check, "", workspaces.settings.signal);
      const run = { ...outcome, ...reported, output: outcome.output.replaceAll(workspaces.root + sep, "") };
      return this.#hidden.isSweBench ? { ...run, tests: sweBenchResults(this.#repo, run) } : run;
    };
    return inTurn ? inTurn(() => this.#inCopy(snapshot, work)) : this.#inCopy(snapshot, work);
  }

  #inCopy<T>(snapshot: Snapshot, work: (workspace: Workspace) => Promise<T>): Promise<T> {
    const workspace = this.#workspaces.open(snapshot, "check");
    return work(workspace).finally(() => workspace.close());
  }
}

export async function changeOf(workspaces: Workspaces, snapshot: Snapshot): Promise<Change> {
  if (!snapshot) return NO_CHANGE;
  const paths = await workspaces.store.changedPaths(await workspaces.base(), snapshot);
  return { snapshot, files: await patchFiles(snapshot, paths, workspaces) };
}

/** One of the task's own patches, from the column of that name. */
async function ownChange(workspaces: Workspaces, patch: string | undefined, column: string): Promise<Change> {
  try {
    return await changeOf(workspaces, patch === undefined ? undefined : await workspaces.patched(patch));
  } catch (error) {
    if (!(error instanceof DiffError)) throw error;
    const why = oneLine(error.message, 200);
    throw new Unsound(
      "unusable",
      `its ${column} does not apply (${why}). Its commit must be the one before the fix.`,
    );
  }
}

/** A library may ship a folder named like tests. What lies where the fix changes such a file is code too. */
function fixedBy(fixPaths: readonly string[]): (file: PatchFile) => boolean {
  const folders = fixPaths.map((path) => posix.dirname(path)).filter((folder) => isTestFile(`${folder}/any`));
  return ({ path, kind }) =>
    kind !== "both" && (fixPaths.includes(path) || folders.includes(posix.dirname(path)));
}

function isFixtures({ path }: PatchFile): boolean {
  return posix.basename(path) === "conftest.py";
}

function asCode({ snapshot, files }: Change, fixPaths: readonly string[]): Change {
  const isCode = fixedBy(fixPaths);
  return { snapshot, files: files.map((file) => (isCode(file) ? { ...file, kind: "code" } : file)) };
}

function passes(run: TestRun, name: string): boolean {
  return resultsOf(run, WHOLE).get(name)?.status === "passed";
}

function failuresIn(run: TestRun, status?: "failed" | "unloaded"): string[] {
  return [...resultsOf(run, WHOLE)]
    .filter(([, result]) => "message" in result && result.status === (status ?? result.status))
    .map(([name]) => name);
}

function failsAfter(how: string, run: TestRun): Unsound {
  return new Unsound("fails after", `its own fix fails: ${how}. ${lastWords(run)}`);
}

function lastWords({ tests, output }: TestRun): string {
  const [message] = [...tests.values()].flatMap((result) => ("message" in result ? result.message : []));
  return `The tests say: ${oneLine(message ?? output.slice(-300), 300)}`;
}
