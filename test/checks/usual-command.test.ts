import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { usualCommand } from "../../src/checks/usual-command.ts";
import { scratch } from "../support/scratch.ts";

const script = (test: string, rest = {}) => ({
  "package.json": JSON.stringify({ scripts: { test }, ...rest }),
});
const PLACEHOLDER = script('echo "Error: no test specified" && exit 1');
const PYTEST = { "tests/test_a.py": "def test_a(): pass\n" };
const JAVA = { "app/src/test/java/ATest.java": "" };
const UNITTEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n";

function commandFor(files: Record<string, string>, installed = ["python3"]) {
  const bin = scratch(Object.fromEntries(installed.map((name) => [name, ""])));
  for (const name of installed) chmodSync(join(bin, name), 0o755);
  return usualCommand(scratch(files), { PATH: bin });
}

test.each<[string | undefined, Record<string, string>]>([
  ["npm test", script("vitest")],
  ["pnpm test", { ...script("jest"), "pnpm-lock.yaml": "" }],
  ["yarn test", { ...script("jest", { packageManager: "yarn@4.0.0" }), "pnpm-lock.yaml": "" }],
  ["npm test", script("jest", { packageManager: "echo hello@1" })],
  ["bun run test", { ...script("jest"), "bun.lock": "" }],
  ["npm test -- --run", script("vitest --watch")],
  ["npm test -- --watch=false --watchAll=false", script("jest --watchAll")],
  ["npm test -- --watchAll=false", script("react-scripts test")],
  ["npm test", script("jest --watchAll=false")],
  [undefined, script("mocha --watch")],
  [undefined, PLACEHOLDER],
  ["node --test", { ...PLACEHOLDER, "test/a.js": 'require("node:test");' }],
  [undefined, { "a.test.js": "test();", "node_modules/a/a.test.js": 'require("node:test");' }],
  [undefined, { "package.json": "{" }],
  ["python3 -m pytest", PYTEST],
  [".venv/bin/python -m pytest", { ...PYTEST, ".venv/bin/python": "" }],
  ["python3 -m pytest", { "pyproject.toml": "[tool.pytest.ini_options]\n" }],
  ["python3 -m unittest", { "test_a.py": UNITTEST }],
  ["python3 -m unittest", { "tests/test_a.py": UNITTEST, "tests/__init__.py": "" }],
  ["python3 -m unittest discover -s tests", { "tests/test_a.py": UNITTEST }],
  ["python3 manage.py test", { "manage.py": "", "app/tests.py": UNITTEST }],
  [undefined, { "pyproject.toml": "[project]\n", "test_data.py": "ROWS = []\n" }],
  ["go test ./...", { "go.mod": "", "a/a_test.go": "", Makefile: "test:\n" }],
  [undefined, { "go.mod": "", "a.go": "" }],
  ["cargo test", { "Cargo.toml": "", "src/lib.rs": "#[cfg(test)]" }],
  [undefined, { "Cargo.toml": "", "src/main.rs": "fn main() {}" }],
  [undefined, { "pom.xml": "" }],
  ["mvn -B test", { ...JAVA, "pom.xml": "" }],
  ["sh ./mvnw -B test", { ...JAVA, "pom.xml": "", mvnw: "" }],
  ["sh ./gradlew test", { ...JAVA, "build.gradle.kts": "", gradlew: "" }],
  ["make test", { Makefile: "check: lint\ntest: all\n" }],
  ["make check", { Makefile: "test := 1\ntest-all:\ncheck:\n" }],
  ["bundle exec rspec", { Gemfile: "", "spec/a_spec.rb": "" }],
  [undefined, { "README.md": "" }],
])("%s for %j", (line, files) => expect(commandFor(files)).toBe(line));

test("pytest runs unittest's tests where it is installed", () => {
  expect(commandFor({ "test_a.py": UNITTEST }, ["python", "pytest"])).toBe("python -m pytest");
});
