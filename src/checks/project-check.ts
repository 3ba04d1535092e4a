import { sep } from "node:path";
import { bareEvidence } from "../domain/verdict.ts";
import type { Snapshot, Workspace } from "../domain/workspace.ts";
import { ConductorError } from "../errors.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import type { Crossed } from "../domain/reply.ts";
import type { CheckOptions, CheckOutcome, CheckRunner, CrossTest } from "./check.ts";
import { type CheckContext, type CommandCheck, prepareCommand } from "./command-check.ts";
import { compareRuns, Runs, type TestRun } from "./compare-runs.ts";
import { diagnose } from "./diagnose.ts";
import {
  isExtendedHelper,
  type PatchFile,
  patchFiles,
  textsOf,
  withOriginalTests,
  withTestsOf,
} from "./patch-parts.ts";
import { POSSIBLE_EXIT, Protection } from "./protect.ts";
import { runTests } from "./reports/run-tests.ts";
import { runCommand } from "./run-command.ts";
import { requireCopyRuns } from "./runs-original.ts";
import { addsTestCode, rewritesExamples } from "./test-edits.ts";
import { refusal, weighPatch } from "./weigh-patch.ts";

const NO_CHANGE =
  "The step changed no file, so the check fails as before. Make the change, or give it as a diff.";
/** No test runner ends with it. */
const TELLTALE_EXIT = 87;
const TELLTALE_WORDS = new RegExp(`(?:\\] Error|^It exited with code) ${TELLTALE_EXIT}\\b`);

/** A check that runs on each answer's files in fresh copies, confined. Nothing that the worker did beside them reaches it. */
export class ProjectCheck implements CheckRunner {
  readonly #check: CommandCheck;
  readonly #context: CheckContext;
  readonly #workspaces: Workspaces;
  readonly #protection: Protection;
  #baseline: Promise<Runs> | undefined;

  constructor(check: CommandCheck, context: CheckContext, workspaces: Workspaces) {
    this.#check = check;
    this.#context = context;
    this.#workspaces = workspaces;
    this.#protection = new Protection(check.protection ?? []);
  }

  async baseline({ signal }: { signal: AbortSignal }): Promise<CheckOutcome> {
    const [{ passed, output, score, warnings }] = await (await this.#baselineRuns(signal)).atLeast(1);
    return { passed, output, score, warnings, snapshot: await this.#workspaces.base() };
  }

  async run(answer: string, { signal, files = {}, isTrial }: CheckOptions): Promise<CheckOutcome> {
    const { line, optional, command } = this.#check;
    const { root } = this.#workspaces;
    const { paths, whyNoPatch = files.whyNoPatch } = await this.#workspaces.changesIn(files.snapshot);
    if (whyNoPatch) return { passed: false, refused: true, output: whyNoPatch };
    const changed = await patchFiles(files.snapshot, paths, this.#workspaces);
    const offences = this.#protection.offences(
      changed,
      command.map((part) => part.replaceAll(root + sep, "")),
    );
    if (offences.length > 0) return refusal(line || null, offences);
    try {
      if (paths.length > 0) return await this.#weigh(files.snapshot, changed, answer, { signal, isTrial });
      const { passed, output } = await this.baseline({ signal });
      return { passed, score: 0, unchanged: true, output: passed || isTrial ? output : NO_CHANGE };
    } catch (error) {
      if (!optional || !(error instanceof ConductorError)) throw error;
      const reason = line ? `The tests could not be run: ${error.message}` : error.message;
      return {
        passed: false,
        untested: true,
        output: reason,
        evidence: bareEvidence("untested", line || null, reason),
      };
    }
  }

  async crossTest({ from, on, signal }: CrossTest): Promise<Crossed | undefined> {
    const filesOf = async (snapshot: Snapshot): Promise<PatchFile[]> =>
      patchFiles(snapshot, (await this.#workspaces.changesIn(snapshot)).paths, this.#workspaces);
    const files = await filesOf(from);
    if (!files.some(({ tests }) => tests && addsTestCode(tests))) return undefined;
    const before = await (await this.#baselineRuns(signal)).atLeast(1);
    const mixed = await withTestsOf(from, files, this.#workspaces, {
      snapshot: on,
      files: await filesOf(on),
    });
    const run = await this.#runOn(mixed, "", signal);
    const { failing, newFailing } = compareRuns(before, [run], this.#check.line);
    const isUnloaded = (name: string): boolean => run.tests.get(name)?.status === "unloaded";
    const all = [...failing, ...newFailing];
    return {
      failing: all.filter((name) => !isUnloaded(name)),
      unloaded: all.filter(isUnloaded),
      output: run.output,
    };
  }

  async #weigh(
    snapshot: Snapshot,
    files: readonly PatchFile[],
    answer: string,
    { signal, isTrial }: CheckOptions,
  ): Promise<CheckOutcome> {
    const workspaces = this.#workspaces;
    const baseline = await this.#baselineRuns(signal);
    const known = new Map<Snapshot, Runs>([[undefined, baseline]]);
    const runsOn = (form: Snapshot): Runs => {
      const runs = known.get(form) ?? new Runs(() => this.#runOn(form, answer, signal));
      return known.set(form, runs).get(form) as Runs;
    };
    const isGuarded = ({ path }: PatchFile): boolean => this.#protection.guards(path);
    const keeping = async (keeps: (file: PatchFile) => boolean): Promise<Runs> =>
      runsOn(await withOriginalTests(snapshot, files, workspaces, keeps));
    const hasCode = files.some(({ kind }) => kind === "code" || kind === "both");
    const hasTests = files.some(({ kind }) => kind !== "code");
    const outcome = await weighPatch({
      command: this.#check.line,
      withExamples: files.filter((file) => isGuarded(file) && rewritesExamples(file.path, textsOf(file))),
      guarded: files.filter((file) => (file.kind === "tests" || file.kind === "both") && isGuarded(file)),
      testsSomething: files.some(({ tests }) => tests && addsTestCode(tests)),
      baseline,
      whole: runsOn(snapshot),
      judged: await keeping((file) => !isGuarded(file) || isExtendedHelper(file)),
      unhelped: await keeping((file) => !isGuarded(file)),
      original: await keeping(() => false),
      testsAlone: runsOn(
        hasCode ? (hasTests ? await withTestsOf(snapshot, files, workspaces) : undefined) : snapshot,
      ),
      reruns: !isTrial,
    });
    const exits = outcome.evidence?.verdict === "failed" ? [] : this.#protection.withNewExits(files);
    if (exits.length > 0 && (await this.#endsTheCheck(snapshot, exits, answer, signal)))
      return refusal(
        this.#check.line,
        exits.map(({ path }) => ({ path, deed: `ends the tests early, by an exit in ${path}` })),
      );
    return { ...outcome, snapshot: await workspaces.base() };
  }

  /** A program may have good reason to exit. So the new exits are given another code, to see whether the check itself ends with it. */
  async #endsTheCheck(
    snapshot: Snapshot,
    files: readonly PatchFile[],
    answer: string,
    signal: AbortSignal,
  ): Promise<boolean> {
    const texts = files.map((file) => [file.fullPath, withTelltaleExits(...textsOf(file))] as const);
    const { exitCode, output, tests } = await this.#runOn(
      await this.#workspaces.mix(snapshot, { texts }),
      answer,
      signal,
    );
    // Make and Node's runner end with codes of their own, and name this one.
    const said = [
      output,
      ...[...tests.values()].map((test) => (test.status === "unloaded" ? test.message : "")),
    ];
    return exitCode === TELLTALE_EXIT || said.some((text) => TELLTALE_WORDS.test(text));
  }

  /** Rejects with a `ConductorError` if the check cannot work in a copy. */
  #baselineRuns(signal: AbortSignal): Promise<Runs> {
    return (this.#baseline ??= this.#firstRun(signal).then(
      (first) => new Runs(() => this.#runOn(undefined, "", signal), first),
    ));
  }

  async #firstRun(signal: AbortSignal): Promise<TestRun> {
    const workspaces = this.#workspaces;
    const { command, line, optional } = this.#check;
    if (!line)
      throw new ConductorError(
        "invalid_input",
        "No test command was found in the project. Name one with --check.",
      );
    if (!workspaces.sandbox)
      throw new ConductorError("unavailable", "there is no sandbox. See conductor doctor.");
    requireCopyRuns(command, workspaces);
    return this.#inCopy(undefined, async (workspace) => {
      const run = await this.#runIn(workspace, "", signal);
      await workspaces.noteOutputOf(workspace);
      // Where nobody needs the whole command to pass, the tests that do can still speak.
      if (run.passed || (optional && [...run.tests.values()].some(({ status }) => status === "passed")))
        return run;
      if (optional && run.exitCode === null)
        throw new ConductorError("unavailable", run.output.split("\n").at(-1) ?? "");
      // A diagnosis compares the copy with the user's files, which are of another commit.
      if (workspaces.settings.spec.stage?.past) return run;
      const runAfter = async (prefix: readonly string[]): Promise<string> =>
        (await this.#runIn(workspace, "", signal, prefix)).output;
      await diagnose({
        workspaces,
        workspace,
        command,
        output: run.output,
        runAfter,
        isRemote: this.#check.untrusted && !optional,
        env: this.#context.env,
        signal,
      });
      return run;
    });
  }

  #runOn(snapshot: Snapshot, answer: string, signal: AbortSignal): Promise<TestRun> {
    return this.#inCopy(snapshot, (workspace) => this.#runIn(workspace, answer, signal));
  }

  #inCopy<T>(snapshot: Snapshot, work: (workspace: Workspace) => Promise<T>): Promise<T> {
    const workspace = this.#workspaces.open(snapshot, "check");
    return work(workspace).finally(() => workspace.close());
  }

  async #runIn(
    workspace: Workspace,
    answer: string,
    signal: AbortSignal,
    prefix: readonly string[] = [],
  ): Promise<TestRun> {
    const { root } = this.#workspaces;
    let reported: Pick<TestRun, "tests" | "exitCode"> = { tests: new Map(), exitCode: null };
    const execute: Workspace["exec"] = async (command, options) => {
      const executed = await runTests(workspace, this.#workspaces, [...prefix, ...command], options);
      reported = { tests: executed.tests, exitCode: executed.ended === "exit" ? executed.exitCode : null };
      return executed;
    };
    const outcome = await runCommand(
      { ...(await prepareCommand(this.#check, this.#context)), execute },
      answer,
      signal,
    );
    // The model knows the files by their paths in the project.
    const output = outcome.output.replaceAll(`file://${root}/`, "").replaceAll(root + sep, "");
    return { ...outcome, ...reported, output };
  }
}

function withTelltaleExits(before: string, after: string): string {
  const old = new Set(before.split("\n"));
  return after
    .split("\n")
    .map((line) => (old.has(line) ? line : line.replace(POSSIBLE_EXIT, `$1(${TELLTALE_EXIT})`)))
    .join("\n");
}
