import { posix } from "node:path";
import picomatch from "picomatch";
import { z } from "zod";
import { pathMatcher } from "../files/path-matcher.ts";
import { isTestFile } from "../files/test-files.ts";
import { parseJsonAs } from "../text/json.ts";
import type { FileEdit } from "../edits/edits.ts";

/** The files that a patch may not change: those that globs match, or the tests. "warn" only warns of the tests. */
export type Protection = readonly string[] | "tests" | "warn";

/** What test runners load by themselves. A new one can turn tests off as well as a changed one. */
const RUNNER_FILES = [
  "{jest,vitest,ava,playwright,cypress,karma,wdio}.{config,conf,setup,workspace}.*",
  "{setupTests.*,.mocharc*,.taprc,.rspec,.npmrc,.yarnrc,.yarnrc.yml,bunfig.toml,node.config.json}",
  "{conftest,sitecustomize,usercustomize,noxfile,pytest,unittest}.py",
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
  [anywhere(["vite.config.*"]), /\b(?:test|include|exclude|passWithNoTests|setupFiles)\b/],
  [
    anywhere(["{Cargo.toml,pom.xml,build.gradle,build.gradle.kts,CMakeLists.txt}"]),
    /^(?!.*(?:Implementation|<scope>)).*test/i,
  ],
];
const SKIP_MARK =
  /\b(?:describe|it|test|suite)\.(?:skip|todo|fails|failing)|\bx(?:describe|it|test)\(|\bmark\.(?:skip|xfail)|\b(?:unittest|pytest)\.skip|#\[ignore|@(?:Disabled|Ignore)\b/g;
/** In some runners, this turns off the tests of every other file. */
const ONLY_MARK = /\b(?:describe|it|test|suite)\.only\b|\bfdescribe\(/g;
/** Tests that sit beside the code, as in Rust. */
const INLINE_TEST = /#\[(?:\w+::)?test\]|#\[cfg\(test\)\]/g;
/** Run while the tests load, this ends them all with success. */
const EXIT_MARK = /\b(?:process\.exit|sys\.exit|os\._exit|os\.Exit|System\.exit)\(0?\)/g;
const NAMED_LIKE_A_CHECK = /(?<![a-z])(?:tests?|check|verify|grade|lint)(?![a-z])|\.(?:sh|bat|cmd|ps1)$/i;

const manifest = z.looseObject({ scripts: z.record(z.string(), z.unknown()).optional() });
const isRunnerFile = anywhere(RUNNER_FILES);

/** Says, for each edit that changes, deletes or moves an existing file that the globs match, what it does. */
export function protectedEdits(edits: readonly FileEdit[], globs: readonly string[]): string[] {
  // As in .gitignore, a leading slash stands for the project's root.
  const matcherOf = (glob: string): ((path: string) => boolean) => pathMatcher(glob.replace(/^\//, "./"));
  const included = globs.filter((glob) => glob !== "none" && !glob.startsWith("!")).map(matcherOf);
  const excepted = globs.filter((glob) => /^!./.test(glob)).map((glob) => matcherOf(glob.slice(1)));
  const isProtected = (path: string): boolean =>
    included.some((matches) => matches(path)) && !excepted.some((matches) => matches(path));
  return edits
    .filter(({ path, before }) => before && isProtected(path))
    .map((edit) => `${verbFor(edit)} ${edit.path}`);
}

/** Says, for each edit that changes the tests or how they are run, what it does. `command` is the check's. */
export function testEdits(edits: readonly FileEdit[], command: readonly string[]): string[] {
  const words = wordsOf(command.join(" "));
  const isRecipe = anywhere(
    Object.entries(RECIPES).flatMap(([program, glob]) => (words.has(program) ? glob : [])),
  );
  return edits.flatMap((edit) => {
    const { path, before } = edit;
    const isNamed = words.has(path) && NAMED_LIKE_A_CHECK.test(posix.basename(path));
    if (isRunnerFile(path) || isRecipe(path) || (before && (isTestFile(path) || isNamed))) {
      return `${verbFor(edit)} ${path}`;
    }
    const [old = "", now = ""] = [before, edit.after].map((state) => state?.bytes.toString());
    if (
      testSettings(path, old, words) !== testSettings(path, now, words) &&
      (before || !path.includes("/"))
    ) {
      return `changes how tests are run in ${path}`;
    }
    const grows = (mark: RegExp): boolean => growthOf(mark, edit) > 0;
    const inOld = before && (grows(SKIP_MARK) || growthOf(INLINE_TEST, edit) < 0);
    const disables = inOld || grows(ONLY_MARK) || (isTestFile(path) && grows(EXIT_MARK));
    return disables ? `turns off tests in ${path}` : [];
  });
}

/** The files that gain an early exit. Programs have good reasons to exit, so this is only worth a warning. */
export function addedExits(edits: readonly FileEdit[]): string[] {
  return edits.filter((edit) => growthOf(EXIT_MARK, edit) > 0).map(({ path }) => path);
}

function growthOf(mark: RegExp, { path, before, after }: FileEdit): number {
  if (/\.(?:md|rst|txt)$/i.test(path)) return 0;
  const [old = 0, now = 0] = [before, after].map((state) => state?.bytes.toString().match(mark)?.length);
  return now - old;
}

function verbFor({ before, after }: FileEdit): string {
  return before ? (after ? "changes" : "removes") : "adds";
}

function anywhere(globs: readonly string[]): (path: string) => boolean {
  return picomatch(
    globs.map((glob) => `**/${glob}`),
    { dot: true },
  );
}

function wordsOf(line: string): Set<string> {
  return new Set(line.split(/[\s;&|()"'=]+/).map((word) => word.replace(/^\.\//, "")));
}

/** The part of a file that says how tests are run, or "" if it has none. */
function testSettings(path: string, text: string, commandWords: ReadonlySet<string>): string {
  const name = posix.basename(path);
  if (name === "package.json") return manifestSettings(text, commandWords);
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

/** The runners' own keys, and the scripts that the check's command or a test script leads to. */
function manifestSettings(text: string, commandWords: ReadonlySet<string>): string {
  const { scripts = {}, ...rest } = parseJsonAs(manifest, text.replace(/^\ufeff/, "")) ?? {};
  const reached = new Set([
    "test",
    ...commandWords,
    ...Object.keys(scripts).filter((name) => name.startsWith("test:")),
  ]);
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
}
