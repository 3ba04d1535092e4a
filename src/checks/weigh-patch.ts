// Which runs of a check a verdict needs, and what they show.
import type { PatchEvidence } from "../domain/patch-evidence.ts";
import { bareEvidence } from "../domain/verdict.ts";
import { listOf } from "../text/format.ts";
import type { CheckOutcome } from "./check.ts";
import { type Comparison, compareRuns, failsAlike, type Runs, type TestRun } from "./compare-runs.ts";
import type { PatchFile } from "./patch-parts.ts";
import type { Offence } from "./protect.ts";
import { testChange } from "./test-edits.ts";

const MOST_NAMED = 10;

/** A patch, and the check's runs on each form of it. Forms that hold the same files share their runs. */
export interface PatchTrial {
  command: string;
  /** The test files that it changes or adds, less those that the user has freed. */
  guarded: readonly PatchFile[];
  /** The project as it was. */
  baseline: Runs;
  whole: Runs;
  /** With the guarded tests as they were. */
  judged: Runs;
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
  const hasTests = testsAlone !== baseline;

  // The user's own tests have spoken, and no test that the patch adds can change that.
  const isBroken = own.failing.length > 0 && !guarded.some(({ before }) => before);
  const edited = judged === whole || isBroken ? undefined : await compared(trial, judged, whole);
  if (edited?.fixed.length) {
    const deed = `passes ${listOf(edited.fixed, 3)} only because it changes`;
    return refusal(command, blamed(guarded, edited.fixed, deed), own.failing);
  }

  // Tests that the user has freed may be renamed or removed.
  const freed = original === judged ? [] : (await compared(trial, baseline, testsAlone)).missing;
  const ownBroken = [...own.failing, ...without(own.missing, freed)];
  const wasGreen = (await baseline.atLeast(1)).every(({ passed }) => passed);
  // A failure may have kept a test from running before. Otherwise one that fails at its first run is the patch's doing.
  const isToBlame = wasGreen || ownBroken.length > 0 || original !== judged;
  const broken = [...(isToBlame ? own.newFailing : []), ...ownBroken];
  const brokenByEdits = edited ? [...edited.newFailing, ...edited.failing] : [];
  const shown = await (broken.length > 0 || !edited ? judged : whole).atLeast(1);
  const onlyOwnTests = broken.length === 0 || undefined;
  broken.push(...without(brokenByEdits, broken));

  const fixed = original === judged || own.fixed.length === 0 ? own.fixed : await fixedAsTheyWere(trial, own);
  const stillFailing = [...own.stillFailing, ...(isToBlame ? [] : own.newFailing)];
  const flaky = [...new Set([...own.flaky, ...(edited?.flaky ?? [])])];
  const lists = { command, fixed, broken, stillFailing, flaky };
  if (broken.length > 0)
    return { ...(await outcomeOf({ verdict: "failed", ...lists }, shown, trial)), onlyOwnTests };

  // One that is gone while another is new has most likely been renamed.
  if (edited && edited.missing.length > edited.newPassing.length) {
    const deed = `keeps ${listOf(edited.missing, 3)} from running, by its change to`;
    return refusal(command, blamed(guarded, edited.missing, deed), edited.missing);
  }
  const alone = hasTests ? await compared(trial, testsAlone, whole) : undefined;
  const changed = guarded.filter(({ before }) => before);
  const gutted = alone && changed.length > 0 ? await passingIn(testsAlone, fixed, command) : [];
  if (gutted.length > 0)
    return refusal(
      command,
      blamed(changed, gutted, `makes ${listOf(gutted, 3)} pass with no fix, by its change to`),
    );

  const added = alone ? without(await shownToFail(trial, alone), [...fixed, ...flaky]) : [];
  const rewritten = changed.filter(({ tests }) => tests && testChange(tests) !== "adds");
  if (rewritten.length > 0 && added.length === 0)
    return refusal(command, blamed(rewritten, [], "rewrites a test without making it stricter, in"));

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
        `It ${deeds}. If the task calls for that, allow it with ${flags.join(" ")} and solve it again.`,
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
