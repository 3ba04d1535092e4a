// Real toolchains from the PATH, with dependencies that were fetched beforehand into a home folder of the test's.
import { mkdtempSync, realpathSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import type { Backend } from "../../../src/sandbox/find-sandbox.ts";
import { removeTree } from "../../../src/system/remove-tree.ts";
import { CONDUCTOR_HOME, LINUX_BACKENDS, service } from "../../sandbox/harness.ts";
import { scratch } from "../../support/scratch.ts";
import { git, repository } from "../../support/workspaces.ts";
import { expectCopyRuns, type Layout, WRONG, refusalOf, run, solve } from "./layout.ts";
import { monorepo, npmLayouts } from "./node-layouts.ts";

const chosen = vi.hoisted(() => ({ backend: "bubblewrap" as Backend }));
vi.mock("../../../src/sandbox/find-sandbox.ts", async (original) => {
  const real = await original<typeof import("../../../src/sandbox/find-sandbox.ts")>();
  const found = new Map<Backend, ReturnType<typeof real.firstSandbox>>();
  const findSandbox: typeof real.findSandbox = (env) => {
    const { backend } = chosen;
    found.set(backend, found.get(backend) ?? real.firstSandbox([backend], env, CONDUCTOR_HOME));
    return found.get(backend)!;
  };
  return { ...real, findSandbox };
});

// Maven's script cannot pass on a path with a space.
const home = realpathSync(mkdtempSync(join(tmpdir(), "conductor-home-")));
afterAll(() => removeTree(home));
beforeEach(() => {
  chosen.backend = "bubblewrap";
  vi.unstubAllEnvs();
  vi.stubEnv("RUSTUP_HOME", process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"));
  vi.stubEnv("PYENV_ROOT", process.env.PYENV_ROOT ?? join(homedir(), ".pyenv"));
  for (const name of ["GOPATH", "GOMODCACHE", "CARGO_HOME", "MAVEN_USER_HOME"]) vi.stubEnv(name, undefined);
  vi.stubEnv("HOME", home);
  // Java reads no HOME.
  vi.stubEnv("MAVEN_OPTS", `-Dmaven.repo.local=${home}/.m2/repository -XX:TieredStopAtLevel=1`);
});

function prepared(files: Record<string, string>, line: string) {
  const project = repository(files);
  run(project, line);
  return project;
}

const python = (folder: string) => ({
  ".gitignore": ".venv\n*.egg-info\n",
  "pyproject.toml": '[project]\nname = "fare"\nversion = "1"\ndependencies = ["six"]\n',
  [`${folder}/__init__.py`]: `import six\n\nFARE = ${WRONG}\n`,
  "tests/check.py": "from fare import FARE\n\nassert FARE == 42\n",
});
const SRC = "src/fare/__init__.py";
const editable = (venv: string) =>
  `python3 -m venv --without-pip "${venv}" && python3 -m pip --python "${venv}/bin/python" install -e .`;

function withOutsideVenv(folder = "src/fare") {
  const venv = mkdtempSync(join(home, "venv-"));
  const project = prepared(python(folder), editable(venv));
  vi.stubEnv("PATH", `${venv}/bin:${process.env.PATH}`);
  return { project, check: "python tests/check.py", file: `${folder}/__init__.py` };
}

const GO = {
  "go.mod": "module fare\ngo 1.20\nrequire github.com/google/go-cmp v0.6.0\n",
  "fare.go": `package fare\nimport _ "github.com/google/go-cmp/cmp"\nconst Fare = ${WRONG}\n`,
  "fare_test.go":
    'package fare\nimport "testing"\nfunc TestFare(t *testing.T) { if Fare != 42 { t.Fail() } }\n',
};
const crate = (name: string, dependency = "") =>
  `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n${dependency}\n`;
const CARGO = {
  ".gitignore": "target\n",
  "Cargo.toml": '[workspace]\nresolver = "2"\nmembers = ["crates/fare", "crates/unit"]\n',
  "crates/unit/Cargo.toml": crate("unit", 'itoa = "1"'),
  "crates/unit/src/lib.rs": `pub use itoa;\npub const FARE: i32 = ${WRONG};\n`,
  "crates/fare/Cargo.toml": crate("fare", 'unit = { path = "../unit" }'),
  "crates/fare/src/lib.rs": "#[test]\nfn fare() { assert_eq!(unit::FARE, 42); }\n",
};
const MAVEN = {
  ".gitignore": "target\n",
  "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>fare</artifactId><version>1</version>
    <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
    <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
    </project>`,
  "src/main/java/Fare.java": `class Fare { static int of() { return ${WRONG}; } }\n`,
  "src/test/java/FareTest.java":
    "public class FareTest { @org.junit.Test public void of() { org.junit.Assert.assertEquals(42, Fare.of()); } }\n",
};
// The value is in a header, and reaches the test through a shared library: the two things most easily left stale.
const CMAKE = {
  ".gitignore": "build\n",
  "CMakeLists.txt": `cmake_minimum_required(VERSION 3.16)\nproject(fare C)\nfind_package(unit REQUIRED)
    add_library(fare SHARED fare.c)\ntarget_include_directories(fare PRIVATE include)\ntarget_link_libraries(fare unit)
    add_executable(check check.c)\ntarget_link_libraries(check fare)\nenable_testing()\nadd_test(NAME check COMMAND check)\n`,
  "include/fare.h": `#define FARE (${WRONG})\n`,
  "fare.c": '#include <unit.h>\n#include "fare.h"\nint fare(void) { return UNIT * FARE; }\n',
  "check.c": "int fare(void);\nint main(void) { return fare() != 42; }\n",
};

function cmake(generator: string, build = "build"): Layout {
  const prefix = scratch({
    "include/unit.h": "#define UNIT 1\n",
    "lib/cmake/unit/unit-config.cmake": `add_library(unit INTERFACE IMPORTED)
      target_include_directories(unit INTERFACE "\${CMAKE_CURRENT_LIST_DIR}/../../../include")\n`,
  });
  vi.stubEnv("CMAKE_PREFIX_PATH", prefix);
  const check = `cmake --build "${build}" && cd "${build}" && ctest`;
  return {
    project: prepared(CMAKE, `cmake -G "${generator}" -B "${build}" && cmake --build "${build}"`),
    check,
    file: "include/fare.h",
  };
}

const LAYOUTS: Record<string, () => Layout> = {
  ...npmLayouts(() => "2.1.3"),
  "pnpm workspaces": () => ({
    project: prepared(
      { ...monorepo("2.1.3", "workspace:*"), "pnpm-workspace.yaml": "packages: [packages/*]\n" },
      "pnpm install",
    ),
    check: "pnpm --filter app test",
    file: "packages/fare/index.js",
  }),
  "a venv inside": () => ({
    project: prepared(python("src/fare"), editable(".venv")),
    check: ".venv/bin/python tests/check.py",
    file: SRC,
  }),
  "a venv outside": withOutsideVenv,
  "a venv outside, with an import hook": () => withOutsideVenv("fare"),
  "a worktree that shares the main checkout's venv": () => {
    const layout = withOutsideVenv();
    const project = join(scratch(), "tree");
    git(layout.project, "worktree", "add", "-q", "--detach", project);
    return { ...layout, project };
  },
  Go: () => ({ project: prepared(GO, "go mod tidy"), check: "go test ./...", file: "fare.go" }),
  Cargo: () => ({
    project: prepared(CARGO, "cargo test --lib --no-run"),
    check: "cargo test --lib",
    file: "crates/unit/src/lib.rs",
  }),
  Maven: () => ({
    project: prepared(MAVEN, "mvn -B test -Dmaven.test.failure.ignore"),
    check: "mvn -B -q test",
    file: "src/main/java/Fare.java",
  }),
  "a CMake build folder, for Make": () => cmake("Unix Makefiles"),
  "a CMake build folder, for Ninja": () => cmake("Ninja"),
};

/** Runs `work` with the config's setting for each sandbox. */
async function inEach(names: readonly (Backend | "none")[], work: (sandbox?: "none") => Promise<void>) {
  for (const name of names) {
    if (name !== "none") chosen.backend = name;
    await work(name === "none" ? name : undefined).catch((error: Error) => {
      error.message = `${name}: ${error.message}`;
      throw error;
    });
  }
}

test.each(Object.entries(LAYOUTS))("the copy is what runs in: %s", async (name, make) => {
  const layout = make();
  // One home, so that the runs share the project's build cache.
  // These build slowly, so they try one sandbox with mounts and one without. test/sandbox runs their toolchains in all.
  const isSlow = name === "Go" || name === "Maven";
  await inEach(isSlow ? ["bubblewrap", "Landlock"] : [...LINUX_BACKENDS, "none"], (sandbox) =>
    expectCopyRuns(layout, sandbox, CONDUCTOR_HOME),
  );
});

describe("the run stops before any call", () => {
  const expectRefusal = (names: (Backend | "none")[], layout: Omit<Layout, "file">, words: string) =>
    inEach(names, async (sandbox) => expect(await refusalOf(layout, sandbox)).toContain(words));

  test("for a member of a Cargo workspace, and names the workspace", async () => {
    const top = prepared(CARGO, "cargo fetch");
    const layout = { project: join(top, "crates/fare"), check: "cargo test" };
    await expectRefusal(["bubblewrap", "Landlock", "none"], layout, `--project ${JSON.stringify(top)}`);
  });

  test("for a Python package whose sibling is an editable install", async () => {
    const venv = mkdtempSync(join(home, "venv-"));
    const files = Object.entries(python("src/fare")).map(([name, text]) => [`fare/${name}`, text]);
    const top = prepared(
      { ...Object.fromEntries(files), "app/t.py": "import fare" },
      `cd fare && ${editable(venv)}`,
    );
    const layout = { project: join(top, "app"), check: `${venv}/bin/python t.py` };
    await expectRefusal(["bubblewrap", "Landlock"], layout, `--project ${JSON.stringify(top)}`);
  });

  test("where the check would test the original through an editable install", async () => {
    const layout = { ...withOutsideVenv(), check: "PYTHONPATH=tests python tests/check.py" };
    await expectRefusal(["Landlock", "none"], layout, "PYTHONPATH=tests:$PYTHONPATH");
    await expectCopyRuns({ ...layout, check: "PYTHONPATH=tests:$PYTHONPATH python tests/check.py" }, "none");
    await expectCopyRuns({ ...layout, check: "PYTHONPATH=src python tests/check.py" }, "none");
  });

  test("for a CMake package that only the build folder knows of, and names its prefix", async () => {
    const layout = cmake("Ninja");
    const prefix = process.env.CMAKE_PREFIX_PATH as string;
    vi.stubEnv("CMAKE_PREFIX_PATH", undefined);
    await expectRefusal(["bubblewrap"], layout, `{"read": [${JSON.stringify(prefix)}]}`);
    await expectCopyRuns(layout, { read: [prefix] });
  });

  test("for a CMake build folder outside the project", async () => {
    const layout = cmake("Ninja", scratch());
    await expectRefusal(["bubblewrap", "Landlock", "none"], layout, "cmake -B build");
  });

  test("for paths outside the copy, in every sandbox", async () => {
    const [data, reports] = [scratch({ "a.csv": "1" }), scratch()];
    const project = repository({ "t.sh": `cat "${data}/a.csv"; echo > "${reports}/r.txt"` });
    const grants = `{"read": ["${data}/a.csv"], "write": ["${reports}"]}`;
    await expectRefusal(LINUX_BACKENDS, { project, check: "sh t.sh" }, grants);
  });

  test.each([
    [
      "pytest",
      "test_a.py",
      `import os, socket
def test_file(): open("local.json")
def test_variable(): os.environ["SHOP_URL"]
def test_service(): socket.create_connection(("127.0.0.1", PORT))`,
      `import os, pytest
def test_sum(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SHOP_URL", raising=False)
    with pytest.raises(KeyError): os.environ["SHOP_URL"]
    print("SHOP_URL is not set")
    open("local.json")`,
    ],
    [
      "node --test",
      "a.test.js",
      `const test = require("node:test");
      test("file", () => require("fs").readFileSync("local.json"));
      test("variable", () => { if (!process.env.SHOP_URL) throw new Error("SHOP_URL is not set"); });
      test("service", () => fetch("http://127.0.0.1:PORT").catch((error) => Promise.reject(error.cause)));`,
      `const test = require("node:test");
      test("SHOP_URL is required", () => console.error("Missing SHOP_URL"));
      test("local.json is not found", () => require("assert").equal(1, 2));`,
    ],
  ])(
    "for what %s says is missing, but not for its ordinary failures",
    async (runner, file, needy, faulty) => {
      if (runner === "pytest") {
        const venv = join(home, "pytest");
        run(
          home,
          `python3 -m venv --without-pip ${venv} && python3 -m pip --python ${venv}/bin/python install pytest`,
        );
        vi.stubEnv("PATH", `${venv}/bin:${process.env.PATH}`);
      }
      const port = await service("hello");
      const hidden = { ".gitignore": ".env\nlocal.json\n", ".env": "SHOP_URL=shop\n", "local.json": "{}" };
      const holding = (text: string) => ({ project: repository({ ...hidden, [file]: text }), check: runner });
      const grants = `{"ports": [${port}], "read": ["local.json", ".env"]}`;
      await expectRefusal(["bubblewrap"], holding(needy.replace("PORT", String(port))), grants);
      expect(await solve(holding(faulty), [])).toMatchObject({ status: "partial", calls: 1 });
    },
  );

  test.each([
    ["go test ./...", GO, "go mod tidy", "go mod download"],
    ["cargo test", CARGO, "cargo fetch", "cargo fetch"],
    ["mvn -B test", MAVEN, "true", "Run the check in the project once"],
    ["pnpm install", { "package.json": '{ "dependencies": { "ms": "2.1.3" } }' }, "true", "pnpm install"],
  ])("when %s has fetched nothing", async (check, files, line, step) => {
    const project = prepared(files, line);
    vi.stubEnv("HOME", scratch());
    await expectRefusal(["bubblewrap"], { project, check }, step);
  });
});
