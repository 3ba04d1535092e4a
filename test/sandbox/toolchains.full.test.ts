// Real toolchains, with dependencies that were fetched beforehand into a home folder of the test's.
import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, readdirSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { firstSandbox } from "../../src/sandbox/find-sandbox.ts";
import { removeTree } from "../../src/system/remove-tree.ts";
import { scratch } from "../support/scratch.ts";
import { CONDUCTOR_HOME, LINUX_BACKENDS, machine } from "./harness.ts";

const PROJECTS: Record<
  string,
  { files: Record<string, string>; fetch: string; check: string; says: string }
> = {
  npm: {
    files: {
      "package.json": '{ "scripts": { "test": "node test.js" }, "dependencies": { "ms": "2.1.3" } }',
      "test.js": 'console.log(require("ms")("2s"), "ms")',
    },
    fetch: "npm install --no-audit",
    check: "npm test",
    says: "2000 ms",
  },
  pytest: {
    files: { "test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'a').write_text('a')\n" },
    fetch: "python3 -m venv $CACHES/venv && $CACHES/venv/bin/pip install pytest",
    check: "$CACHES/venv/bin/pytest",
    says: "1 passed",
  },
  go: {
    files: {
      "go.mod": "module a\ngo 1.20\nrequire github.com/spf13/pflag v1.0.5\n",
      "a_test.go":
        'package a\nimport ("testing"; "github.com/spf13/pflag")\nfunc TestA(t *testing.T) { pflag.Args() }\n',
    },
    fetch: "go mod tidy",
    check: "go test ./...",
    says: "ok",
  },
  cargo: {
    files: {
      "Cargo.toml":
        '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
      "src/lib.rs": '#[test]\nfn a() { assert_eq!(itoa::Buffer::new().format(1), "1"); }\n',
    },
    fetch: "cargo fetch",
    check: "cargo test",
    says: "1 passed",
  },
  maven: {
    files: {
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
        </project>`,
      "src/test/java/ATest.java": "public class ATest { @org.junit.Test public void a() {} }",
    },
    // As if it had all come from a mirror that only the user's settings name.
    fetch: `mvn -B -Dmaven.repo.local=$CACHES/m2/repository test && rm -r target &&
      find $CACHES -name _remote.repositories -exec sed -i 's/>.*=/>mirror=/' {} +`,
    check: "mvn -B test",
    says: "Tests run: 1, Failures: 0",
  },
  cmake: {
    files: {
      "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_executable(a a.c)\n",
      "a.c": "int main(void) { return 0; }\n",
    },
    fetch: "true",
    check: "cmake -B build && cmake --build build",
    says: "Built target a",
  },
};

test.each(Object.entries(PROJECTS))("%s works in every sandbox, and changes no cache", async (_, project) => {
  // Maven's script cannot pass on a path with a space.
  const caches = mkdtempSync(join(tmpdir(), "conductor-caches-"));
  onTestFinished(() => removeTree(caches));
  const env = {
    ...process.env,
    HOME: homedir(),
    GOPATH: join(caches, "go"),
    CARGO_HOME: join(caches, "cargo"),
    MAVEN_USER_HOME: join(caches, "m2"),
  };
  const source = scratch(project.files);
  execSync(project.fetch.replaceAll("$CACHES", caches), { cwd: source, env, stdio: "pipe" });
  const state = () =>
    readdirSync(caches, { recursive: true, encoding: "utf8" }).map(
      (name) => `${name} ${statSync(join(caches, name)).mtimeMs}`,
    );
  const before = state();

  const check = ["sh", "-c", project.check.replaceAll("$CACHES", caches)];
  const cache = scratch();
  for (const backend of LINUX_BACKENDS) {
    const { at, run } = machine(await firstSandbox([backend], process.env, CONDUCTOR_HOME));
    cpSync(source, at("copy"), { recursive: true });
    const { exitCode, stdout, stderr } = await run(check, { env, cache, trustedCommands: [check] });
    expect(exitCode, `${backend}: ${stdout}${stderr}`).toBe(0);
    expect(stdout).toContain(project.says);
  }
  expect(state()).toEqual(before);
});
