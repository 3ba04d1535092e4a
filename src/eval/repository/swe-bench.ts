// A row of SWE-bench names no command, and spells its tests' names as its project's runner prints them.
import type { TestRun } from "../../checks/compare-runs.ts";
import type { TestResult, TestResults } from "../../checks/reports/test-results.ts";
import { quoted } from "../../sandbox/launcher.ts";

interface Runner {
  command: string;
  /** What follows the command, for a file of tests. */
  label(path: string): string | undefined;
  example: string;
  /** Each result, under every name that a row may give it. */
  named(run: TestRun): Iterable<readonly [string, TestResult]>;
}

/** The project need not be installed. Old Pythons print test names by the locale. */
const VARIABLES = 'PYTHONPATH="$PWD:$PWD/src:$PWD/lib:$PYTHONPATH" LC_ALL=C.UTF-8';

const DJANGO: Runner = {
  command: "python tests/runtests.py --verbosity 2 --settings test_sqlite --parallel 1",
  label: (path) =>
    /^tests\/(.+\/.+)\.py$/
      .exec(path)?.[1]
      ?.replace(/\/__init__$/, "")
      .replaceAll("/", "."),
  example: "APP.MODULE",
  *named({ tests, output }) {
    for (const [id, result] of tests) {
      const [, place, method] = /^(.*)\.(\w+)$/.exec(id) ?? [];
      // Python 3.11 added the method to the brackets.
      yield* [`${method} (${place})`, `${method} (${id})`].map((name) => [name, result] as const);
    }
    // A test with a docstring goes by its first line.
    for (const [, method, place, title = ""] of output.matchAll(
      /\b(test\w*) \(([\w.]+)\)\n(.+?) \.\.\.(?: |$)/gm,
    )) {
      const result = tests.get(`${place}.${method}`) ?? tests.get(`${place}`);
      if (result) yield [title.trim(), result];
    }
  },
};

const SYMPY: Runner = {
  command: "PYTHONHASHSEED=0 python -W ignore bin/test --no-colors --no-subprocess --verbose",
  label: (path) => (/\/test_[^/]*\.py$/.test(path) ? path : undefined),
  example: "FILE",
  *named({ output }) {
    for (const entry of output.split(/^(?=test_\w+ )/m).slice(1)) {
      // What the test itself prints comes between its name and its mark.
      const [, mark] = /(?:^|\s)(ok|[EFXfsw])(?: +\[(?:OK|FAIL)\])? *$/m.exec(entry) ?? [];
      const name = entry.slice(0, entry.indexOf(" "));
      if (mark === "ok") yield [name, { status: "passed" }];
      else if (mark === "E" || mark === "F") yield [name, { status: "failed", message: "It failed." }];
    }
  },
};

const PYTEST: Runner = {
  command: "python -m pytest",
  label: (path) =>
    /(?:^|\/)(?:(?:unit)?test_[^/]*|[^/]*_test|testing\/[^/]*|python\/[^/]*)\.py$/.test(path)
      ? path
      : undefined,
  example: "FILE",
  *named({ tests }) {
    yield* tests;
    // The published names end at their first space.
    for (const [name, result] of tests)
      if (name.includes(" ")) yield [name.slice(0, name.indexOf(" ")), result];
  },
};

function runnerOf(repo: string): Runner {
  return /(?:^|\/)django$/.test(repo) ? DJANGO : /(?:^|\/)sympy$/.test(repo) ? SYMPY : PYTEST;
}

/** For workers. It does not say which tests matter. */
export function sweBenchAdvice(repo: string): string {
  const { command, example } = runnerOf(repo);
  return `The whole test suite is slow. Run a part of it with \`${VARIABLES} ${command} ${example}\`.`;
}

/** Runs the tests in the files that the hidden tests change, and in those that the listed names lead to. */
export function sweBenchCommand(repo: string, paths: readonly string[], names: readonly string[]): string {
  const runner = runnerOf(repo);
  // A change to tests' data alone names no file of tests.
  const listed = names.flatMap((name) => {
    const module = /^\w+ \(([a-z_\d.]+)\.[A-Z]/.exec(name)?.[1];
    return /^[^:\s]+\.py(?=::)/.exec(name)?.[0] ?? (module ? `tests/${module.replaceAll(".", "/")}.py` : []);
  });
  const labels = [
    ...paths.map((path) => runner.label(path)),
    ...listed.map((path) => runner.label(path) ?? path),
  ];
  return `${VARIABLES} ${runner.command} ${quoted([...new Set(labels.filter((label) => label !== undefined))])}`;
}

/** A name that several tests share fails if any of them does. */
export function sweBenchResults(repo: string, run: TestRun): TestResults {
  const results = new Map<string, TestResult>();
  for (const [name, result] of runnerOf(repo).named(run)) {
    const earlier = results.get(name);
    if (!earlier || earlier.status === "skipped" || "message" in result) results.set(name, result);
  }
  return results;
}
