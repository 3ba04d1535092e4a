// Only the names of files, and a few small files, are read. No text of the project's gets into the line.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import { z } from "zod";
import { DEPENDENCY_FOLDERS } from "../files/generated.ts";
import { bestEffort } from "../system/best-effort.ts";
import { type Environment, variableOf } from "../system/environment.ts";
import { smallText } from "../system/small-text.ts";
import { parseJsonAs } from "../text/json.ts";

const MOST_FOLDERS = 2000;
const MOST_FILES = 50_000;
const PASSED_OVER = new Set([
  ...DEPENDENCY_FOLDERS,
  "venv",
  "env",
  "vendor",
  "target",
  "build",
  "dist",
  "testdata",
]);
const LOCKFILES = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun" };
const NODE_TEST = /(?:^|\/)(?:test\/.*|test|test-[^/]*|[^/]*[._-]test)\.[cm]?js$/;
const PYTHON_TEST = /(?:^|\/)(?:test_[^/]*|[^/]*_test|tests?)\.py$/;
const JVM_TESTS = /(?:^|\/)(?:tests?|\w+Test)\/$/;
const MOST_RUST_FILES = 200;
const IS_WINDOWS = process.platform === "win32";

const manifest = z.object({
  scripts: z.object({ test: z.string().optional() }).optional(),
  packageManager: z.string().optional(),
});

interface Project {
  has: (path: string) => boolean;
  text: (path: string) => string;
  /** The paths that match, the nearest first. A folder's ends in a slash. A huge project is not searched to its end. */
  find: (pattern: RegExp) => string[];
  isInstalled: (program: string) => boolean;
}

/** The first that gives a line counts. A language's own command comes before Make, whose targets often need more. */
const RULES: readonly ((project: Project) => string | false | undefined)[] = [
  packageScript,
  (project) => project.has("Cargo.toml") && hasRustTests(project) && "cargo test",
  ({ has, find }) => has("go.mod") && find(/_test\.go$/).length > 0 && "go test ./...",
  ({ has, find }) =>
    has("pom.xml") && find(JVM_TESTS).length > 0 && `${wrapper(has, "mvnw") ?? "mvn"} -B test`,
  ({ has, find }) =>
    ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"].some(has) &&
    find(JVM_TESTS).length > 0 &&
    `${wrapper(has, "gradlew") ?? "gradle"} test`,
  python,
  makeTarget,
  ({ find, text }) =>
    find(NODE_TEST)
      .slice(0, 20)
      .some((file) => /["']node:test["']/.test(text(file))) && "node --test",
  ({ has, find }) =>
    ["deno.json", "deno.jsonc"].some(has) && find(/[._]test\.[jt]sx?$/).length > 0 && "deno test",
  ({ has }) => has("Gemfile") && has("spec") && "bundle exec rspec",
  ({ has }) => has("Gemfile") && has("Rakefile") && has("test") && "bundle exec rake test",
  ({ has }) => ["phpunit.xml", "phpunit.xml.dist"].some(has) && "vendor/bin/phpunit",
  ({ has }) => has("mix.exs") && has("test") && "mix test",
  ({ has }) => has("Package.swift") && has("Tests") && "swift test",
  ({ find }) => find(/^[^/]*\.slnx?$/).length === 1 && find(/Tests?\.[cf]sproj$/).length > 0 && "dotnet test",
];

/** The shell line that usually runs the tests of the project in `root`, if it has any. It runs nothing. */
export function usualCommand(root: string, env: Environment): string | undefined {
  let files: string[] | undefined;
  const project: Project = {
    has: (path) => existsSync(join(root, path)),
    text: (path) => smallText(join(root, path)),
    find: (pattern) => (files ??= filesIn(root)).filter((file) => pattern.test(file)),
    isInstalled: (program) => which.sync(program, { path: variableOf(env, "PATH"), nothrow: true }) !== null,
  };
  for (const rule of RULES) {
    const line = rule(project);
    if (line) return line;
  }
  return undefined;
}

function packageScript({ has, text }: Project): string | undefined {
  const { scripts, packageManager = "" } = parseJsonAs(manifest, text("package.json")) ?? {};
  const script = scripts?.test?.trim();
  if (!script || /^(?:echo\b[^&;|]*|true|exit \d)(?:(?:&&|;) *exit \d)?$/.test(script)) return undefined;
  const manager =
    ["npm", "pnpm", "yarn", "bun"].find((name) => packageManager.startsWith(`${name}@`)) ??
    Object.entries(LOCKFILES).find(([file]) => has(file))?.[1] ??
    "npm";
  // "bun test" is Bun's own runner.
  const line = manager === "bun" ? "bun run test" : `${manager} test`;
  const withFlags = (flags: string): string => `${line}${manager === "npm" ? " --" : ""} ${flags}`;
  const [watch] =
    /(?<=\s)(?:--watch(?:All)?(?:=true)?(?!\S)|(?<=vitest )(?:watch|dev|-w)\b)/.exec(script) ?? [];
  if (watch) {
    // A flag reaches only the script's last command.
    if (/[&;|]/.test(script)) return undefined;
    if (/\bvitest\b/.test(script)) return withFlags("--run");
    return /\b(?:jest|react-scripts)\b/.test(script)
      ? withFlags("--watch=false --watchAll=false")
      : undefined;
  }
  // These two watch unless told not to, even with no terminal.
  if (/\b(?:react-scripts|craco) test\b(?!.*(?:[&;|]|--watchAll))/.test(script))
    return withFlags("--watchAll=false");
  return /\bng test\b(?!.*(?:[&;|]|watch))/.test(script) ? withFlags("--watch=false") : line;
}

function hasRustTests({ find, text }: Project): boolean {
  const files = find(/\.rs$/);
  return (
    files.length > MOST_RUST_FILES ||
    files.some((file) => /#\[[\w:(]{0,40}test|```|#!?\[doc *=/.test(text(file)))
  );
}

function wrapper(has: Project["has"], name: string): string | undefined {
  // A checkout often loses the script's executable bit.
  return has(name) ? `${IS_WINDOWS ? ".\\" : "sh ./"}${name}` : undefined;
}

function python({ has, text, find, isInstalled }: Project): string | undefined {
  const tests = find(PYTHON_TEST);
  const isConfigured =
    has("pytest.ini") ||
    ["pyproject.toml", "setup.cfg", "tox.ini"].some((file) => /^\[(?:tool[.:])?pytest\b/m.test(text(file)));
  if (tests.length === 0 && !isConfigured) return undefined;
  const [bin, suffix] = IS_WINDOWS ? ["Scripts", ".exe"] : ["bin", ""];
  const venv = [".venv", "venv"].find((name) => has(join(name, bin, `python${suffix}`)));
  const program = venv
    ? join(venv, bin, "python")
    : isInstalled("python3") && !IS_WINDOWS
      ? "python3"
      : "python";
  const hasPytest = venv ? has(join(venv, bin, `pytest${suffix}`)) : isInstalled("pytest");
  const samples = tests.slice(0, 20).map(text);
  const needsPytest =
    isConfigured ||
    find(/(?:^|\/)conftest\.py$/).length > 0 ||
    samples.some((sample) => /^(?:(?:async )?def test|(?:import|from) pytest\b)/m.test(sample));
  if (!needsPytest && !samples.some((sample) => /^\s+(?:async )?def test/m.test(sample))) return undefined;
  if (!isConfigured && has("manage.py")) return `${program} manage.py test`;
  const isUnittest = !needsPytest && samples.some((sample) => /\b(?:unittest|TestCase)\b/.test(sample));
  // pytest looks for fewer names than unittest does.
  const isForPytest = tests.some((file) => !/(?:^|\/)tests?\.py$/.test(file));
  if (!isUnittest || (hasPytest && isForPytest)) return `${program} -m pytest`;
  // Discovery enters only packages.
  const start = ["tests", "test"].find(
    (name) => tests.some((file) => file.startsWith(`${name}/`)) && !has(`${name}/__init__.py`),
  );
  return `${program} -m unittest${start ? ` discover -s ${start}` : ""}`;
}

function makeTarget({ text }: Project): string | undefined {
  const makefile = ["GNUmakefile", "makefile", "Makefile"].map(text).find(Boolean) ?? "";
  const target = ["test", "check"].find((name) =>
    new RegExp(`^${name}(?: [\\w .-]*)?::?(?![:=])`, "m").test(makefile),
  );
  return target && `make ${target}`;
}

function filesIn(root: string): string[] {
  const files: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    if (files.length > MOST_FILES) break;
    for (const entry of bestEffort(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? []) {
      const { name } = entry;
      if (entry.isFile()) files.push(folder + name);
      if (!entry.isDirectory() || name.startsWith(".") || PASSED_OVER.has(name)) continue;
      files.push(`${folder}${name}/`);
      if (folders.length < MOST_FOLDERS) folders.push(`${folder}${name}/`);
    }
  }
  return files;
}
