// Real runners, under each sandbox.
import { execSync } from "node:child_process";
import { mkdtempSync, realpathSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import type { Backend } from "../../../src/sandbox/find-sandbox.ts";
import { removeTree } from "../../../src/system/remove-tree.ts";
import { CONDUCTOR_HOME, LINUX_BACKENDS } from "../../sandbox/harness.ts";
import { repository } from "../../support/workspaces.ts";
import { runnerIn } from "./harness.ts";

const chosen = vi.hoisted(() => ({ backend: "bubblewrap" as Backend }));
vi.mock("../../../src/sandbox/find-sandbox.ts", async (original) => {
  const real = await original<typeof import("../../../src/sandbox/find-sandbox.ts")>();
  const findSandbox: typeof real.findSandbox = (env) =>
    real.firstSandbox([chosen.backend], env, CONDUCTOR_HOME);
  return { ...real, findSandbox };
});

const tools = realpathSync(mkdtempSync(join(tmpdir(), "conductor-runners-")));
const PATH = `${tools}/venv/bin:${process.env.PATH}`;
beforeAll(() => {
  execSync(
    "python3 -m venv --without-pip venv && python3 -m pip --python venv/bin/python install -q pytest pytest-xdist coverage",
    { cwd: tools },
  );
});
afterAll(() => removeTree(tools));
beforeEach(() => {
  chosen.backend = "bubblewrap";
  vi.stubEnv("RUSTUP_HOME", process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"));
  vi.stubEnv("PATH", PATH);
});

describe("pytest", () => {
  const files = {
    "tests/test_a.py": `import os, subprocess, sys, pytest

class TestX:
    @pytest.mark.parametrize("n", [0, 3])
    def test_b(self, n):
        assert n == 3

@pytest.mark.xfail
def test_known(): assert False

@pytest.fixture
def untidy():
    yield
    raise ValueError("at teardown")

def test_untidy(untidy): pass

def test_nested():
    assert ".tests-" not in str(os.environ)
    subprocess.run([sys.executable, "-m", "pytest", "inner.py"], check=True)
    assert pytest.main(["inner.py"]) == 0
`,
    "tests/test_broken.py": "import missing\n",
    "inner.py": "def test_inner(): pass\n",
    "pytest.ini":
      "[pytest]\naddopts = --continue-on-collection-errors -p no:cacheprovider\nfilterwarnings = error\n",
  };
  const expected = {
    "tests/test_a.py::TestX::test_b[0]": "failed: assert 0 == 3",
    "tests/test_a.py::TestX::test_b[3]": "passed",
    "tests/test_a.py::test_known": "skipped",
    "tests/test_a.py::test_untidy": "failed: ValueError: at teardown",
    "tests/test_a.py::test_nested": "passed",
    "tests/test_broken.py": "unloaded: ModuleNotFoundError: No module named 'missing'",
  };

  test("beside the project's own report and PYTHONPATH", async () => {
    const { runUnnoticed } = await runnerIn(repository(files));
    const { results } = await runUnnoticed("PYTHONPATH=src pytest --tb=line --junitxml=own.xml; ls own.xml");
    expect(results).toEqual(expected);
  });

  test("adds nothing to the coverage, and names a conftest.py that does not load", async () => {
    const { runUnnoticed } = await runnerIn(repository({ "test_a.py": "def test_a(): pass\n" }));
    expect((await runUnnoticed("coverage run -m pytest && coverage report")).tests.size).toBe(1);
    expect((await runUnnoticed("echo 'import missing' > conftest.py; pytest")).results).toEqual({
      "conftest.py": "unloaded: ModuleNotFoundError: No module named 'missing'",
    });
  });

  test("with workers", async () => {
    const { run } = await runnerIn(repository(files));
    expect((await run("python -m pytest -n 2")).results).toEqual(expected);
  });
});

test("unittest", async () => {
  const { runUnnoticed } = await runnerIn(
    repository({
      "test_a.py": `import unittest

class A(unittest.TestCase):
    def test_right(self): pass
    def test_wrong(self): self.assertEqual(0, 3)
    def test_parts(self):
        for n in 1, 2:
            with self.subTest(n): self.assertEqual(n, 2)
    @unittest.expectedFailure
    def test_known(self): self.fail()

class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise ValueError("no")
    def test_never(self): pass
`,
      "test_broken.py": "import missing\n",
    }),
  );
  expect((await runUnnoticed("python -m unittest")).results).toEqual({
    "test_a.A.test_right": "passed",
    "test_a.A.test_wrong": "failed: AssertionError: 0 != 3",
    "test_a.A.test_parts": "failed: AssertionError: 1 != 2",
    "test_a.A.test_known": "skipped",
    "setUpClass (test_a.B)": "unloaded: ValueError: no",
    test_broken: "unloaded: ModuleNotFoundError: No module named 'missing'",
  });
});

test("Jest, with a script that sets NODE_OPTIONS", async () => {
  const project = repository({
    ".gitignore": "node_modules\n",
    "package.json": '{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest --runInBand"}}',
    "a.test.js": `describe("suite", () => {
      test("right", () => expect(process.env.NODE_OPTIONS).toBe("--no-warnings"));
      test("wrong", () => expect(0).toBe(3));
      test.todo("todo");
    });`,
    "broken.test.js": 'throw new Error("at load");',
  });
  execSync("npm install --silent --ignore-scripts --omit=optional --no-audit --no-fund jest@29", {
    cwd: project,
  });
  const { runUnnoticed } = await runnerIn(project);
  expect((await runUnnoticed("npm test")).results).toEqual({
    "a.test.js > suite > right": "passed",
    "a.test.js > suite > wrong":
      "failed: Error: expect(received).toBe(expected) // Object.is equality Expected: 3 Received: 0",
    "a.test.js > suite > todo": "skipped",
    "broken.test.js": "unloaded: at load",
  });
});

test("Go", async () => {
  const file = (name: string, body: string, imports = "") =>
    `package ${name}\nimport ("testing"; ${imports})\n${body}\n`;
  const { run, runUnnoticed } = await runnerIn(
    repository({
      "go.mod": "module example.com/m\ngo 1.20\n",
      Makefile: "test:\n\tgo test ./a ./b ./broken ./exits ./none | cat\n",
      "a/a_test.go": file(
        "a",
        String.raw`func TestRight(t *testing.T) { t.Log("unseen"); fmt.Println("printed") }
        func TestX(t *testing.T) {
          t.Run("right", func(t *testing.T) {})
          t.Run("a/b", func(t *testing.T) { t.Errorf("got <%q> \\n é\nwant 3", "0") })
        }
        func TestSkip(t *testing.T) { t.Skip("later") }`,
        '"fmt"',
      ),
      "b/b_test.go": file("b", 'func TestB(t *testing.T) { println("quiet") }'),
      "broken/a_test.go": file("broken", "func TestC(t *testing.T) { missing() }"),
      "exits/a_test.go": file(
        "exits",
        'func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { println("leaving"); os.Exit(1) }',
        '"os"',
      ),
      "none/a.go": "package none\n",
      "panics/a_test.go": file(
        "panics",
        'func TestA(t *testing.T) { panic("boom") }\nfunc TestB(t *testing.T) {}',
      ),
    }),
    // A sandbox's empty cache would have Go compile its own library first.
    "none",
  );
  expect((await runUnnoticed("make test")).results).toEqual({
    "example.com/m/a.TestRight": "passed",
    "example.com/m/a.TestX/right": "passed",
    "example.com/m/a.TestX/a/b": String.raw`failed: a_test.go: got <"0"> \n é want 3`,
    "example.com/m/a.TestSkip": "skipped",
    "example.com/m/b.TestB": "passed",
    "example.com/m/broken": "unloaded: broken/a_test.go: undefined: missing",
    "example.com/m/exits.TestA": "passed",
    "example.com/m/exits": "failed: It ended in example.com/m/exits.TestB. leaving",
  });
  for (const line of [
    "go test -v ./a",
    "cd b && go test",
    "go test -count=2 ./b ./none",
    "go list ./b && go test -json -count=1 ./b",
  ])
    expect((await runUnnoticed(line)).tests.size).toBeGreaterThan(0);
  const { results, stdout, exitCode } = await run("go test ./panics");
  expect(results).toEqual({
    "example.com/m/panics.TestA": expect.stringMatching(/^failed: panic: boom[^/]*$/),
  });
  expect([stdout, exitCode]).toEqual([expect.stringMatching(/^--- FAIL: TestA .*\npanic: boom/), 1]);
});

test("Cargo", async () => {
  const example = (value: number) => `/// \`\`\`\n/// assert_eq!(fare::fare(), ${value});\n/// \`\`\`\n`;
  const { run } = await runnerIn(
    repository({
      ".gitignore": "target\n",
      "Cargo.toml": '[package]\nname = "fare"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": `${example(0)}${example(3)}pub fn fare() -> i32 { 0 }
        #[test] fn wrong() { println!("noise"); assert_eq!(fare(), 3); }
        #[test] #[should_panic] fn panics() { panic!() }
        #[test] #[ignore] fn later() {}`,
      "tests/api.rs": "#[test] fn right() {}",
      "tests/exits.rs": "#[test] fn exits() { std::process::exit(0) }",
    }),
  );
  const { results, exitCode } = await run("cargo test");
  const wrong = "failed: assertion `left == right` failed left: 0 right: 3";
  expect(exitCode).toBe(101);
  expect(results).toEqual({
    "fare (src/lib.rs) > wrong": wrong,
    "fare (src/lib.rs) > panics": "passed",
    "fare (src/lib.rs) > later": "skipped",
    "api (tests/api.rs) > right": "passed",
    "fare (doc) > src/lib.rs - fare": "passed",
    "fare (doc) > src/lib.rs - fare #2": wrong,
  });
  expect((await run("echo 'fn f() { missing() }' >> src/lib.rs; cargo test")).results).toEqual({
    fare: "unloaded: error[E0425]: cannot find function `missing` in this scope",
  });
});

test.each([...LINUX_BACKENDS, "none" as const])(
  "several runners in one command, with the sandbox %s",
  async (backend) => {
    if (backend !== "none") chosen.backend = backend;
    const xml = (name: string) => `<testsuite><testcase classname="Fare" name="${name}"/></testsuite>`;
    const project = repository({
      ".gitignore": "target\n",
      "target/stale.xml": xml("stale"),
      "Cargo.toml": '[package]\nname = "fare"\nversion = "0.1.0"\n',
      "src/lib.rs": "#[test] fn rust() {}",
      "test_a.py": "def test_python(): pass\n",
      "a.test.js": 'require("node:test")("node", () => {});',
    });
    const { run } = await runnerIn(project, backend === "none" ? backend : undefined);
    const { results, transcript } = await run(
      `pytest && node --test && cargo test --lib && echo '${xml("fresh")}' > target/new.xml`,
    );
    expect(results, transcript).toEqual({
      "test_a.py::test_python": "passed",
      "a.test.js > node": "passed",
      "fare (src/lib.rs) > rust": "passed",
      "Fare > fresh": "passed",
    });
  },
);
