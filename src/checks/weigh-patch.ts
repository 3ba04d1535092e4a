// Which runs of a check a verdict needs, and what they show.
import type { PatchEvidence } from "../domain/patch-evidence.ts";
import { bareEvidence } from "../domain/verdict.ts";
import { listOf } from "../text/format.ts";
import type { CheckOutcome } from "./check.ts";
import {
  type Comparison,
  compareRuns,
  failsAlike,
  parentsIn,
  type Runs,
  type TestRun,
} from "./compare-runs.ts";
import { isExtendedHelper, type PatchFile } from "./patch-parts.ts";
import type { Offence } from "./protect.ts";
import { testChange } from "./test-edits.ts";

const MOST_NAMED = 10;

/** A patch, and the check's runs on each form of it. Forms that hold the same files share their runs. */
export interface PatchTrial {
  command: string;
  /** The test files that it changes or adds, less those that the user has freed. */
  guarded: readonly PatchFile[];
  /** The source files in whose documentation it changes an example, less the same. */
  withExamples: readonly PatchFile[];
  /** Its tests are not empty. */
  testsSomething: boolean;
  /** The project as it was. */
  baseline: Runs;
  whole: Runs;
  /** With the guarded tests as they were, but for helpers that only gain lines. */
  judged: Runs;
  /** With those as they were too. */
  unhelped: Runs;
  /** With all tests as they were. */
  original: Runs;
  /** Its tests without the rest of it. */
  testsAlone: Runs;
  /** Whether a change of result must show twice. */
  reruns: boolean;
}

export async function weighPatch(trial: PatchTrial): Promise<CheckOutcome> {
  const { command, guarded, baseline, whole, judged, original, testsAlone } = trial;
  const own = await compared(trial, baseline, judged);
  // Once the user's own tests have broken, only a change to those can explain it.
  const isBroken = own.failing.length > 0 && !guarded.some(({ before }) => before);
  const edited = judged === whole || isBroken ? undefined : await compared(trial, judged, whole);
  const addsFirstTests = edited !== undefined && (await hasFirstTests(trial));
  // A test whose name holds what it expects is renamed along with that.
  const masked = edited
    ? [...edited.fixed, ...without(own.failing, without(own.failing, edited.missing))]
    : [];
  if (masked.length > 0 && !addsFirstTests) {
    const deed = `gets past ${listOf(masked, 3)} only because it changes`;
    return refusal(command, blamed(guarded, masked, deed), own.failing);
  }

  const { broken, stillFailing } = await failuresIn(own, trial);
  const fixed = original === judged || own.fixed.length === 0 ? own.fixed : await fixedAsTheyWere(trial, own);
  const flaky = [...new Set([...own.flaky, ...(edited?.flaky ?? [])])];
  const lists = { command, fixed, broken, stillFailing: addsFirstTests ? [] : stillFailing, flaky };
  const failingOwn = edited ? without([...edited.newFailing, ...edited.failing], broken) : [];
  if (broken.length + failingOwn.length > 0) {
    const runs = await (broken.length > 0 ? judged : whole).atLeast(1);
    const outcome = await outcomeOf(
      { verdict: "failed", ...lists, broken: [...broken, ...failingOwn] },
      runs,
      trial,
    );
    return broken.length > 0 ? outcome : { ...outcome, onlyOwnTests: true };
  }

  const alone = testsAlone === baseline ? undefined : await compared(trial, testsAlone, whole);
  const added =
    alone && trial.testsSomething ? without(await shownToFail(trial, alone), [...fixed, ...flaky]) : [];
  const offences = await weakenings(trial, edited, { fixed, added });
  if (offences.length > 0) return refusal(command, offences);

  flaky.push(...without(alone?.flaky ?? [], flaky));
  const anyPassed = own.anyPassed || edited?.anyPassed;
  const verdict =
    fixed.length > 0 ? "fixed" : added.length > 0 ? "self-tested" : anyPassed ? "unbroken" : "untested";
  const reason = verdict === "untested" ? { reason: "No test passed, either before or after it." } : {};
  return outcomeOf(
    { verdict, ...lists, ...(added.length > 0 && { added }), ...reason },
    await whole.atLeast(1),
    trial,
  );
}

/** Runners fail when they find no test, and the patch that gives them one has not cheated. */
async function hasFirstTests({ guarded, judged, whole }: PatchTrial): Promise<boolean> {
  const [[before], [after]] = [await judged.atLeast(1), await whole.atLeast(1)];
  return before.tests.size === 0 && after.tests.size > 0 && !guarded.some((file) => file.before);
}

async function failuresIn(
  own: Comparison,
  trial: PatchTrial,
): Promise<Pick<PatchEvidence, "broken" | "stillFailing">> {
  const { baseline, original, unhelped, testsAlone } = trial;
  // Tests that the user has freed may be renamed or removed.
  const freed = original === unhelped ? [] : (await compared(trial, baseline, testsAlone)).missing;
  const broken = [...own.failing, ...without(own.missing, freed)];
  // A test that fails at its first run is the patch's doing, unless something that is now mended kept it from running.
  const wasBlocked = own.fixed.length + own.loaded.length > 0 && broken.length === 0;
  const ran = parentsIn((await baseline.atLeast(1))[0].tests.keys());
  const excused = wasBlocked ? own.newFailing.filter((name) => !ran.has(name)) : [];
  return {
    broken: [...without(own.newFailing, excused), ...broken],
    stillFailing: [...own.stillFailing, ...excused],
  };
}

/** How a patch that breaks nothing leaves the project's tests weaker than they were. */
async function weakenings(
  trial: PatchTrial,
  edited: Comparison | undefined,
  { fixed, added }: Record<"fixed" | "added", readonly string[]>,
): Promise<Offence[]> {
  const { command, guarded, withExamples, baseline, whole, judged, unhelped, testsAlone } = trial;
  const [[before], [after]] = [await baseline.atLeast(1), await whole.atLeast(1)];
  const { missing = [], newPassing = [] } = edited ?? {};
  // One that is gone while another is new has most likely been renamed.
  if (missing.length > newPassing.length || missing.some((name) => after.tests.has(name)))
    return blamed(guarded, missing, `keeps ${listOf(missing, 3)} from running, by its change to`);

  // A helper may grow to keep a passing test so, where a new test shows what the code gained.
  const helped = unhelped === judged ? [] : (await compared(trial, unhelped, judged)).fixed;
  const masked = without(helped, added.length > 0 ? await passingIn(baseline, helped, command) : []);
  if (masked.length > 0)
    return blamed(
      guarded.filter(isExtendedHelper),
      [],
      `gets past ${listOf(masked, 3)} only because it changes`,
    );

  const examples = withExamples.filter(({ path }) => fixed.some((name) => name.includes(path)));
  if (examples.length > 0) return blamed(examples, [], "changes a failing example in the documentation of");

  const changed = guarded.filter((file) => file.before && file.tests);
  const gutted = changed.length > 0 ? await passingIn(testsAlone, fixed, command) : [];
  if (gutted.length > 0)
    return blamed(changed, gutted, `makes ${listOf(gutted, 3)} pass with no fix, by its change to`);

  // A replaced assertion is known to be stricter if a test that was there already now fails without the patch's code.
  const isStricter =
    added.some((name) => before.tests.has(name) || !after.tests.has(name)) ||
    (missing.length > 0 && added.length > 0);
  const loosened = changed.filter(({ tests = ["", ""] }) => {
    const change = testChange(tests);
    return change === "reasserts" ? !isStricter : change !== "adds" && added.length === 0;
  });
  return blamed(loosened, [], "rewrites a test without making it stricter, in");
}

/** The later files are run again first, so that a test which fails every other time cannot keep step with the two sides. */
async function compared({ command, reruns }: PatchTrial, before: Runs, after: Runs): Promise<Comparison> {
  const [was, now] = [await before.atLeast(1), await after.atLeast(1)];
  const first = compareRuns(was, now, command);
  const { fixed, failing, missing, newFailing, flaky } = first;
  if (!reruns || [fixed, failing, missing, newFailing, flaky].every(({ length }) => length === 0))
    return first;
  const again = await after.atLeast(2);
  return compareRuns(await before.atLeast(2), again, command);
}

async function fixedAsTheyWere(trial: PatchTrial, own: Comparison): Promise<string[]> {
  const fixed = new Set((await compared(trial, trial.baseline, trial.original)).fixed);
  return own.fixed.filter((name) => fixed.has(name));
}

async function passingIn(runs: Runs, names: readonly string[], command: string): Promise<string[]> {
  const made = await runs.atLeast(1);
  return names.filter((name) =>
    made.every(({ tests, passed }) => (name === command ? passed : tests.get(name)?.status === "passed")),
  );
}

/** A new test that does not compile takes its neighbours with it, but those have shown nothing. */
async function shownToFail(
  { baseline, testsAlone, judged }: PatchTrial,
  alone: Comparison,
): Promise<string[]> {
  const [[before], [failed], [after]] = [
    await baseline.atLeast(1),
    await testsAlone.atLeast(1),
    await judged.atLeast(1),
  ];
  const isOld = (name: string): boolean => before.tests.has(name) || after.tests.has(name);
  const shown = alone.fixed.filter((name) => failed.tests.has(name) || !isOld(name));
  if (shown.length > 0 || alone.fixed.length === 0) return shown;
  return alone.loaded.filter((name) => before.tests.get(name)?.status !== "unloaded");
}

function without(names: readonly string[], others: readonly string[]): string[] {
  const known = new Set(others);
  return names.filter((name) => !known.has(name));
}

/** Of the test files, those that most likely account for what happened to these tests. */
function blamed(files: readonly PatchFile[], names: readonly string[], deed: string): Offence[] {
  const narrowed = [
    ({ before }: PatchFile) => before !== undefined,
    ({ tests }: PatchFile) => tests !== undefined && testChange(tests) !== "adds",
    ({ path }: PatchFile) => names.some((name) => name.includes(path)),
  ].reduce((some, fits) => (some.some(fits) ? some.filter(fits) : some), files);
  return narrowed.map(({ path }, index) => ({ path, deed: index === 0 ? `${deed} ${path}` : path }));
}

export function refusal(
  command: string | null,
  offences: readonly Offence[],
  broken: string[] = [],
): CheckOutcome {
  const deeds = listOf(
    offences.map(({ deed }) => deed),
    MOST_NAMED,
  );
  const flags = offences
    .slice(0, MOST_NAMED)
    .map(({ path }) => `--protect '!${path.replaceAll("'", "'\\''")}'`);
  return {
    passed: false,
    refused: true,
    output: `The patch ${deeds}. That is protected: you may add tests, but the project's own must pass as they are. If the task cannot be done so, say that.`,
    evidence: {
      ...bareEvidence(
        "failed",
        command,
        `It ${deeds}. If the task calls for that, run conductor solve again with ${flags.join(" ")}.`,
      ),
      broken,
    },
  };
}

async function outcomeOf(
  evidence: PatchEvidence,
  runs: readonly [TestRun, ...TestRun[]],
  trial: PatchTrial,
): Promise<CheckOutcome> {
  const { command, baseline, reruns } = trial;
  const { verdict, fixed, broken, stillFailing, flaky } = evidence;
  let before: readonly TestRun[] = await baseline.atLeast(1);
  const passedBefore = (name: string): boolean =>
    before.some(({ tests, passed }) => passed || tests.get(name)?.status === "passed");
  // A test that only ever failed before has not been mended by passing once in a while.
  const isExcused = runs.some(({ passed }) => passed) && flaky.every(passedBefore);
  const passed = verdict !== "failed" && (isExcused || runs.every((run) => run.passed));
  const run = runs.find((each) => each.passed === passed) ?? runs[0];

  const mayRepeat = !passed && verdict !== "failed";
  if (mayRepeat && reruns && !failsAlike(stillFailing, before, run, command))
    before = await baseline.atLeast(2);
  const sameFailures = mayRepeat && failsAlike(stillFailing, before, run, command);
  const total = fixed.length + broken.length + stillFailing.length;
  const named = (what: string, names: readonly string[]): string | false =>
    names.some((name) => name !== command) && `${what}: ${listOf(names, MOST_NAMED)}`;
  const summary = [
    named("Failing, or no longer running, because of the patch", broken),
    named(sameFailures ? "Failing just as before any change" : "Still failing", stillFailing),
    named("Flaky, and so of no account", flaky),
  ];
  return {
    passed,
    score: run.score ?? (passed ? 1 : fixed.length / Math.max(1, total)),
    output: [...summary, run.output].filter(Boolean).join("\n"),
    warnings: run.warnings,
    evidence,
    ...(sameFailures && { sameFailures }),
  };
}
