import { posix } from "node:path";
import { z } from "zod";
import type { FileEdit } from "../edits/edits.ts";
import { pathMatcher } from "../files/path-matcher.ts";
import { anywhere } from "../files/test-files.ts";
import { parseJsonAs } from "../text/json.ts";
import { type PatchFile, textsOf } from "./patch-parts.ts";
import { protectRules } from "./protect-rules.ts";
import { testChange } from "./test-edits.ts";

/** What a patch does that it may not, as in "changes check.sh". */
export interface Offence {
  path: string;
  deed: string;
  /** The file is protected whole, or the change is to how tests are run. Other offences are against single tests. */
  isOfSetup?: boolean;
}

/** What test runners load by themselves. A new one can turn tests off as well as a changed one. */
const RUNNER_FILES = [
  "{jest,vitest,ava,playwright,cypress,karma,wdio}.{config,conf,setup,workspace}.*",
  "{setupTests.*,.mocharc*,.taprc,.rspec,.npmrc,.yarnrc,.yarnrc.yml,bunfig.toml,node.config.json}",
  "{sitecustomize,usercustomize,noxfile,pytest,unittest}.py",
  "{pytest,.pytest,tox}.{ini,toml}",
  "{phpunit.xml*,.cargo/config*}",
  "{node_modules,.venv,site-packages}/**",
];
/** Build files that hold a check's recipe, when the check's command names their program. */
const RECIPES: Record<string, string> = {
  make: "{Makefile,makefile,GNUmakefile}",
  just: "{justfile,Justfile}",
  rake: "Rakefile",
};
const RUNNER_KEYS = ["jest", "vitest", "mocha", "ava", "tap", "c8", "nyc"];
const RUNNER_SECTION = /^\[+(?:tool[.:])?(?:pytest|tox|testenv|test\])/;
/** Lines that choose the tests, in build files that a fix may have good reason to change elsewhere. */
const TEST_SETTINGS: [isFile: (path: string) => boolean, lines: RegExp][] = [
  [
    anywhere(["vite.config.*"]),
    /\btest\s*:|\b(?:include|exclude)\b.*(?:test|spec)|passWithNoTests|setupFiles/,
  ],
  [anywhere(["Cargo.toml"]), /^(?:test|doctest|autotests|harness)\s*=/],
  [
    anywhere(["pom.xml"]),
    /skipTests|test\.skip|testFailureIgnore|testSourceDirectory|<(?:in|ex)clude>.*Test/,
  ],
  [
    anywhere(["build.gradle{,.kts}"]),
    /^(?:tasks\.)?test\b|ignoreFailures|(?:in|ex)cludeT(?:ags|estsMatching)|^(?:in|ex)clude\b.*Test|\b(?:isE|e)nabled\s*=\s*false/,
  ],
  [anywhere(["CMakeLists.txt"]), /enable_testing|\b(?:DISABLED|WILL_FAIL|SKIP_RETURN_CODE)\b/],
];
const SCRIPT = /\.[cm]?[jt]sx?$/;
/** Not those with a condition, which a new test may need. */
const SKIP_MARK = /\bmark\.(?:skip|xfail)\b|@unittest\.skip\b|#\[ignore|@(?:Disabled|Ignore)\b/g;
const SCRIPT_SKIP_MARK =
  /(?<![\w.])(?:describe|it|test|suite)\.(?:skip|fails|failing)\b(?!\(\s*\d)|\bx(?:describe|it|test)\(/g;
/** In some runners, these turn off the tests of every other file, or decide their results. */
const ONLY_MARK = /^def pytest_(?!generate_tests|addoption)|^collect_ignore/gm;
const SCRIPT_ONLY_MARK = /\b(?:describe|it|test|suite)\.only\b|\bfdescribe\(/g;
/** Run while the tests load, this ends them all with success. */
const EXIT_MARK = /\b(?:process\.exit|sys\.exit|os\._exit|os\.Exit|System\.exit)\(0?\)/g;
/** Whatever may be such an exit. Its first group is what is called. */
export const POSSIBLE_EXIT =
  /\b(_?exit|Exit|reallyExit|quit|SystemExit)(?:\(\s*(?:0|None)?\s*\)|(?<=raise SystemExit)(?=\s*(?:$|#)))/gm;
const NAMED_LIKE_A_CHECK = /(?<![a-z])(?:tests?|check|verify|grade|lint)(?![a-z])|\.(?:sh|bat|cmd|ps1)$/i;

const CHANGES_RUNNING = "changes how tests are run in";

const manifest = z.looseObject({ scripts: z.record(z.string(), z.unknown()).optional() });
const isRunnerFile = anywhere(RUNNER_FILES);

/** The rules on what a patch may change. The project's tests and how they are run are protected unless a rule lifts that. */
export class Protection {
  readonly #isAdded: (path: string) => boolean;
  readonly #isExcepted: (path: string) => boolean;
  readonly #hasDefaults: boolean;

  constructor(rules: readonly string[]) {
    const { hasDefaults, added, freed } = protectRules(rules);
    this.#hasDefaults = hasDefaults;
    this.#isAdded = matcherOf(added);
    this.#isExcepted = matcherOf(freed);
  }

  /** Whether the default rules hold for this file. */
  guards(path: string): boolean {
    return this.#hasDefaults && !this.#isExcepted(path);
  }

  /** What can be told with nothing run. `command` is the check's. */
  offences(files: readonly PatchFile[], command: readonly string[]): Offence[] {
    const words = wordsOf(command.join(" "));
    const isRecipe = anywhere(
      Object.entries(RECIPES).flatMap(([program, glob]) => (words.has(program) ? glob : [])),
    );
    return files.flatMap((file) => {
      const { path, before, kind } = file;
      const isScript = kind === "code" && words.has(path) && NAMED_LIKE_A_CHECK.test(posix.basename(path));
      const isOffLimits =
        (before && this.#isAdded(path) && !this.#isExcepted(path)) ||
        (this.guards(path) && (isRunnerFile(path) || isRecipe(path) || (before && isScript)));
      const deed = isOffLimits ? verbFor(file) : this.guards(path) && deedAgainstTests(file, words);
      return deed
        ? { path, deed: `${deed} ${path}`, isOfSetup: Boolean(isOffLimits) || deed === CHANGES_RUNNING }
        : [];
    });
  }

  /** The code that gains an exit with success. */
  withNewExits(files: readonly PatchFile[]): PatchFile[] {
    return files.filter((file) => this.guards(file.path) && growthOf(POSSIBLE_EXIT, file) > 0);
  }
}

function matcherOf(globs: readonly string[]): (path: string) => boolean {
  // As in .gitignore, a leading slash stands for the project's root. A name such as app/[id].test.ts is also a glob, which does not match it.
  const matchers = globs.map((glob) => pathMatcher(glob.replace(/^\//, "./")));
  return (path) => globs.includes(path) || matchers.some((matches) => matches(path));
}

function deedAgainstTests(file: PatchFile, commandWords: ReadonlySet<string>): string | undefined {
  const { path, before, after, kind, tests } = file;
  const [old, now] =
    posix.basename(path) === "package.json"
      ? manifestSettings(textsOf(file), commandWords)
      : textsOf(file).map((text) => testSettings(path, text));
  if (old !== now && (before || !path.includes("/"))) return CHANGES_RUNNING;
  if (kind === "tests" && !after) return "removes";
  const [skip, only] = SCRIPT.test(path) ? [SCRIPT_SKIP_MARK, SCRIPT_ONLY_MARK] : [SKIP_MARK, ONLY_MARK];
  const grows = (mark: RegExp): boolean => growthOf(mark, file) > 0;
  if ((before && grows(skip)) || grows(only) || (kind === "tests" && grows(EXIT_MARK)))
    return "turns off tests in";
  return tests && testChange(tests) === "drops" ? "takes an assertion out of" : undefined;
}

function growthOf(mark: RegExp, edit: FileEdit): number {
  if (/\.(?:md|rst|txt)$/i.test(edit.path)) return 0;
  const [old = 0, now = 0] = textsOf(edit).map((text) => text.match(mark)?.length);
  return now - old;
}

function verbFor({ before, after }: FileEdit): string {
  return before ? (after ? "changes" : "removes") : "adds";
}

function wordsOf(line: string): Set<string> {
  return new Set(line.split(/[\s;&|()"'=]+/).map((word) => word.replace(/^\.\//, "")));
}

/** The part of a file that says how tests are run, or "" if it has none. */
function testSettings(path: string, text: string): string {
  const name = posix.basename(path);
  const lines = (): string[] => text.split("\n").map((line) => line.trim());
  if (name === "pyproject.toml" || name === "setup.cfg") {
    let inSection = false;
    const kept = lines().filter((line) => {
      if (line.startsWith("[")) inSection = RUNNER_SECTION.test(line);
      return line !== "" && (inSection || /\baddopts\b/.test(line));
    });
    return kept.join("\n");
  }
  const [, pattern] = TEST_SETTINGS.find(([isFile]) => isFile(name)) ?? [];
  return pattern
    ? lines()
        .filter((line) => pattern.test(line))
        .join("\n")
    : "";
}

/** Before and after: the runners' own keys, and the scripts that the check's command or an existing test script leads to. */
function manifestSettings(texts: readonly string[], commandWords: ReadonlySet<string>): string[] {
  const manifests = texts.map((text) => parseJsonAs(manifest, text.replace(/^\ufeff/, "")) ?? {});
  const testScripts = Object.keys(manifests[0]?.scripts ?? {}).filter((name) => /^test(?::|$)/.test(name));
  return manifests.map(({ scripts = {}, ...rest }) => {
    const reached = new Set([...testScripts, ...commandWords]);
    const settings: [string, unknown][] = RUNNER_KEYS.map((key) => [key, rest[key]]);
    for (const name of reached) {
      if (!Object.hasOwn(scripts, name)) continue;
      settings.push([`scripts.${name}`, scripts[name]]);
      for (const next of [`pre${name}`, `post${name}`, ...wordsOf(String(scripts[name]))]) reached.add(next);
    }
    return settings
      .flatMap(([key, value]) => (value === undefined ? [] : `${key} ${JSON.stringify(value)}`))
      .sort()
      .join("\n");
  });
}
