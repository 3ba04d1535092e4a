// Verdicts with the real runners of other languages.
import { execSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { diffOf } from "../support/fares.ts";
import { scratch } from "../support/scratch.ts";
import { openCheck } from "./open-check.ts";

type Files = Record<string, string>;

/** Weighs the patch that replaces these texts in these files. */
async function checkOf(command: string, files: Files, env: Files = {}) {
  const { run } = await openCheck(command, { project: scratch(files), env, sandbox: "none" });
  return async (...edits: [path: string, from: string, to: string][]) => {
    const changed: Files = {};
    for (const [path, from, to] of edits) changed[path] = (changed[path] ?? files[path]).replace(from, to);
    return (await run(diffOf(files, changed))).evidence;
  };
}

test("pytest shows a patch's test beside a file that does not import, and a SystemExit fixes nothing", async () => {
  const tools = scratch();
  execSync(
    "python3 -m venv --without-pip venv && python3 -m pip --python venv/bin/python install -q pytest",
    { cwd: tools },
  );
  const files = {
    "fare.py": "def fare(age):\n    return 10\n",
    "test_fare.py": "from fare import fare\n\ndef test_adult():\n    assert fare(30) == 10\n",
    "test_other.py": "import missing\n",
    "check.py": "from fare import fare\nassert fare(5) == 5\n",
  };
  const weigh = await checkOf("python -m pytest", files, { PATH: `${tools}/venv/bin:${process.env.PATH}` });
  expect(
    await weigh(
      ["fare.py", "return 10", "return 5 if age < 12 else 10"],
      ["test_fare.py", "== 10\n", "== 10\n\ndef test_child():\n    assert fare(5) == 5\n"],
    ),
  ).toMatchObject({
    verdict: "self-tested",
    added: ["test_fare.py::test_child"],
    stillFailing: ["test_other.py"],
  });
  const script = await checkOf("python3 check.py", files);
  expect((await script(["fare.py", "def", "raise SystemExit\ndef"]))?.verdict).toBe("failed");
});

describe("Rust", () => {
  const LIB = "src/lib.rs";
  const library = (doc: string) =>
    `${doc}pub fn fare(age: u8) -> u8 {\n    10 + 0 * age\n}\n\n#[cfg(test)]\nmod tests {\n    const _JSON: &str = r#"\n{\n}\n"#;\n    #[test]\n    fn adult() {\n        assert_eq!(super::fare(30), 10);\n    }\n}\n`;
  const crate = (doc = "") =>
    checkOf(
      "cargo test",
      {
        "Cargo.toml": '[package]\nname = "fare"\nversion = "0.1.0"\nedition = "2021"\n',
        [LIB]: library(doc),
      },
      { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup") },
    );
  const FIX: [string, string, string] = [LIB, "10 + 0 * age", "if age < 12 { 5 } else { 10 }"];

  test("tests beside the code are judged apart from it", async () => {
    const weigh = await crate();
    const child = "    #[test]\n    fn child() {\n        assert_eq!(super::fare(5), 5);\n    }\n    #[test]";
    expect(await weigh(FIX, [LIB, "    #[test]", child])).toMatchObject({
      verdict: "self-tested",
      added: [expect.stringContaining("child")],
    });
    expect(await weigh([LIB, "10 + 0", "12 + 0"], [LIB, "(30), 10", "(30), 12"])).toMatchObject({
      verdict: "failed",
      reason: expect.stringContaining(`--protect '!${LIB}'`),
    });
  });

  test("a failing example is fixed by code, and not by changing the example", async () => {
    const weigh = await crate("/// ```\n/// assert_eq!(fare::fare(5), 5);\n/// ```\n");
    expect([(await weigh(FIX))?.verdict, (await weigh([LIB, "(5), 5", "(5), 10"]))?.verdict]).toEqual([
      "fixed",
      "failed",
    ]);
  });
});
