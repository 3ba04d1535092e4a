import type { CheckOutcome } from "./check.ts";
import type { TestResult, TestResults } from "./reports/test-results.ts";

/** One run of a check's command on some files. */
export interface TestRun extends CheckOutcome {
  exitCode: number | null;
  /** Empty if no test runner reported. */
  tests: TestResults;
}

/** What became of each test between two states of the files. Only `flaky` holds a test that varied in either. */
export interface Comparison {
  fixed: string[];
  /** Passed, and now fail. */
  failing: string[];
  /** Ran, and no longer do. */
  missing: string[];
  stillFailing: string[];
  /** Did not run before. */
  newPassing: string[];
  newFailing: string[];
  flaky: string[];
  /** What did not load before, and now does. The tests that it held are in `fixed`. */
  loaded: string[];
  anyPassed: boolean;
}

type State = "passed" | "failed" | "absent";

/** Each side holds one or more runs on the same files. `command` is the name under which the whole command counts as a test. */
export function compareRuns(
  before: readonly TestRun[],
  after: readonly TestRun[],
  command: string,
): Comparison {
  const [was, now] = [before, after].map((runs) => runs.map((run) => resultsOf(run, command))) as [
    TestResults[],
    TestResults[],
  ];
  const found: Comparison = {
    fixed: [],
    failing: [],
    missing: [],
    stillFailing: [],
    newPassing: [],
    newFailing: [],
    flaky: [],
    loaded: [],
    anyPassed: [...before, ...after].some(hasPass),
  };
  const parents = parentsIn(now[0]?.keys() ?? []);
  for (const name of new Set([...was, ...now].flatMap((results) => [...results.keys()]))) {
    const [from, to] = [was, now].map(
      (side) => new Set(side.map((results) => stateOf(results.get(name)))),
    ) as [Set<State>, Set<State>];
    if (from.size > 1 || to.size > 1) {
      // A name that merely comes and goes may hold a time or a random number.
      if ([from, to].some((states) => states.size > 1 && states.has("failed"))) found.flaky.push(name);
      continue;
    }
    const [[old = "absent"], [next = "absent"]] = [from, to];
    const list = LISTS[`${old} ${next}`];
    const wasUnloaded = was[0]?.get(name)?.status === "unloaded";
    // A suite or a package is listed only while it fails on its own account.
    const wasParent = list === "missing" && old === "failed" && parents.has(name);
    if ((wasUnloaded && next !== "failed") || wasParent) found.loaded.push(name);
    // The command has no result of its own while a test explains its failure.
    else if (list && !(name === command && (list === "missing" || list === "newPassing")))
      found[list].push(name);
  }
  if (found.loaded.length > 0 && found.newPassing.length > 0)
    return { ...found, fixed: [...found.fixed, ...found.newPassing], newPassing: [] };
  for (const name of found.loaded) {
    if (now[0]?.get(name)?.status === "passed" || parents.has(name)) found.fixed.push(name);
    else if (name !== command && found.newFailing.length === 0) found.missing.push(name);
  }
  return found;
}

const LISTS: Partial<Record<`${State} ${State}`, Exclude<keyof Comparison, "anyPassed">>> = {
  "failed passed": "fixed",
  "failed failed": "stillFailing",
  "failed absent": "missing",
  "passed failed": "failing",
  "passed absent": "missing",
  "absent passed": "newPassing",
  "absent failed": "newFailing",
};

export function parentsIn(names: Iterable<string>): Set<string> {
  const parents = new Set<string>();
  for (const name of names)
    for (const { index } of name.matchAll(/ > |::|[/.]/g)) parents.add(name.slice(0, index));
  return parents;
}

function stateOf(result: TestResult | undefined): State {
  if (!result || result.status === "skipped") return "absent";
  return result.status === "passed" ? "passed" : "failed";
}

function hasPass({ tests, passed }: TestRun): boolean {
  return tests.size === 0 ? passed : [...tests.values()].some(({ status }) => status === "passed");
}

const withCommand = new WeakMap<TestRun, TestResults>();

/** A run's tests, and the command itself unless one of them explains its failure. */
export function resultsOf(run: TestRun, command: string): TestResults {
  const known = withCommand.get(run);
  if (known) return known;
  const results = new Map(run.tests);
  if (run.passed) results.set(command, { status: "passed" });
  else if (![...results.values()].some((result) => "message" in result))
    results.set(command, { status: "unloaded", message: withoutIncidentals(run.output) });
  withCommand.set(run, results);
  return results;
}

/** Line numbers move with any patch, and times and addresses differ from run to run. */
function withoutIncidentals(output: string): string {
  return output.replace(/(?<=\w:|\d:|\bline )\d+|\b\d+(?:\.\d+)? ?m?s\b|\b0x[\da-f]+/gi, "");
}

/** Whether each of these tests fails in `run` as it did before. A message that varied before any change says nothing. */
export function failsAlike(
  names: readonly string[],
  before: readonly TestRun[],
  run: TestRun,
  command: string,
): boolean {
  return names.every((name) => {
    const [now, ...earlier] = [run, ...before].map((each) => {
      const result = resultsOf(each, command).get(name);
      return result && "message" in result ? result.message : undefined;
    });
    return earlier.includes(now) || new Set(earlier).size > 1;
  });
}

/** The runs of a check on one state of the files. Each is made when it is first needed. */
export class Runs {
  readonly #run: () => Promise<TestRun>;
  readonly #made: Promise<TestRun>[];

  constructor(run: () => Promise<TestRun>, first?: TestRun) {
    this.#run = run;
    this.#made = first ? [Promise.resolve(first)] : [];
  }

  /** All that have been made, and at least `count`. */
  async atLeast(count: 1 | 2): Promise<[TestRun, ...TestRun[]]> {
    for (let index = 0; index < count; index++) await (this.#made[index] ??= this.#run());
    return Promise.all(this.#made) as Promise<[TestRun, ...TestRun[]]>;
  }
}
