import { expect, test } from "vitest";
import { compareRuns, type TestRun } from "../../src/checks/compare-runs.ts";
import { classified } from "../../src/checks/patch-parts.ts";
import { splitInlineTests } from "../../src/checks/rust-tests.ts";
import { rewritesExamples, testChange } from "../../src/checks/test-edits.ts";
import { winnerIn } from "../../src/conductor/duties/judge.ts";
import { Random } from "../../src/math/random.ts";

type Status = "passed" | "failed" | "skipped" | "unloaded";
const runOf = (
  tests: Record<string, Status>,
  passed = !/failed|unloaded/.test(Object.values(tests).join()),
): TestRun => ({
  passed,
  exitCode: Number(!passed),
  output: "",
  tests: new Map(
    Object.entries(tests).map(([name, status]) => [
      name,
      status === "passed" || status === "skipped" ? { status } : { status, message: "" },
    ]),
  ),
});

test("a test is fixed only if it failed every time before and passed every time after, and is in one list at most", () => {
  const random = new Random("compare");
  const names = ["a", "b", "c"];
  const draw = () =>
    runOf(
      Object.fromEntries(
        names.flatMap((name) => {
          const status = (["passed", "passed", "failed", "failed", "skipped"] as const)[
            Math.floor(random.next() * 6)
          ];
          return status ? [[name, status]] : [];
        }),
      ),
    );
  let fixed = 0;
  for (let round = 0; round < 2000; round++) {
    const [before, after] = [
      [draw(), draw()],
      [draw(), draw()],
    ];
    const { anyPassed: _, ...lists } = compareRuns(before, after, "command");
    for (const name of names) {
      const is = (runs: TestRun[], status: string) =>
        runs.every(({ tests }) => tests.get(name)?.status === status);
      expect(lists.fixed.includes(name)).toBe(is(before, "failed") && is(after, "passed"));
      expect(
        Object.values(lists)
          .flat()
          .filter((each) => each === name).length,
      ).toBeLessThan(2);
      if (is(before, "passed") && is(after, "skipped")) expect(lists.missing).toContain(name);
    }
    fixed += lists.fixed.length;
  }
  expect(fixed).toBeGreaterThan(20);
});

test.each([
  [
    "a package that builds again",
    runOf({ pkg: "unloaded" }),
    runOf({ "pkg.A": "passed", "pkg.B": "failed" }),
    { fixed: ["pkg.A"], newFailing: ["pkg.B"] },
  ],
  ["a package that builds, and runs no test", runOf({ pkg: "unloaded" }), runOf({}), { missing: ["pkg"] }],
  [
    "a suite whose own hook is mended",
    runOf({ s: "failed", "s > a": "passed" }),
    runOf({ "s > a": "passed" }),
    { fixed: ["s"], missing: [] },
  ],
  ["a linter that passes now", runOf({ a: "passed" }, false), runOf({ a: "passed" }), { fixed: ["command"] }],
  [
    "a linter that fails now",
    runOf({ a: "passed" }),
    runOf({ a: "passed" }, false),
    { failing: ["command"] },
  ],
  [
    "a runner that stops at its first failure",
    runOf({ a: "failed" }),
    runOf({ a: "passed", b: "passed" }),
    { fixed: ["a"], newPassing: ["b"] },
  ],
])("%s", (_, before, after, expected) => {
  expect(compareRuns([before], [after], "command")).toMatchObject(expected);
});

const OLD = "from a import b\n@cases([1, 2])\ndef test_b(n):\n    x = b(n)\n    assert x == n\n";
test.each([
  ["from a import b", "from a import b, c", "adds"],
  ["[1, 2]", "[1, 2, 3]", "adds"],
  ["assert x == n\n", "assert x==n\n    assert x > 0\n", "adds"],
  ["from a import b", "from a import (\n    b,\n    c,\n)", "adds"],
  ["assert x == n", "assert (\n        x\n        == n\n    )", "adds"],
  ["assert x == n", "assert x == n  # the same", "adds"],
  ["assert x == n", "assert x == n // 2", "reasserts"],
  ["assert x == n", "assert x == n or x", "reasserts"],
  ["    x = b", "    if n > 2:\n        return\n    x = b", "rewrites"],
  ["    x = b", "    if True:\n        return\n    x = b", "drops"],
  ["[1, 2]", "[1]", "rewrites"],
  ["x = b(n)", "x = n", "rewrites"],
  ["x == n", "x", "reasserts"],
  ["    x = b", "    return\n    x = b", "drops"],
  ["    assert x == n\n", "/*\n    assert x == n\n*/\n", "drops"],
  ["assert x == n", "assert True", "drops"],
  ["assert x == n", "assert x == n or True", "drops"],
  ["assert x == n", "# assert x == n", "drops"],
])("a test in which %j becomes %j: %s", (from, to, expected) => {
  expect(testChange([OLD, OLD.replace(from, to)])).toBe(expected);
});

test.each([
  ['@cases("n,expected", [(1, 1)])', '@cases("n,expected", [(1, 1), (2, 2)])', "adds"],
  ['import (\n\t"github.com/x/assert"\n)\nf()', 'import (\n\t"testing"\n)\nf()', "adds"],
  ['expect(f("// a")).toBe(1);', 'expect(f("// a")).toBe(1); // why', "adds"],
  ['expect(f("a // b")).toBe(1);', 'expect(f("a // b")).toBe(2);', "reasserts"],
  ["f();\nawait expect(f()).rejects.toThrow();", "f();", "drops"],
])("%j to %j: %s", (before, after, expected) => {
  expect(testChange([before, after])).toBe(expected);
});

test("Rust's inline tests are told from the code around them", () => {
  const file = (code: number, expected: number) => ({
    bytes: Buffer.from(
      `fn a() -> u8 {\n    ${code}\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        assert_eq!(super::a(), ${expected});\n    }\n}\n\nfn b() {}\n`,
    ),
    mode: 0o644,
  });
  const kindOf = (code: number, expected: number) =>
    classified({ path: "src/lib.rs", before: file(1, 1), after: file(code, expected) });
  expect(kindOf(2, 1).kind).toBe("code");
  expect(kindOf(2, 2)).toMatchObject({
    kind: "both",
    tests: [expect.stringMatching(/^#\[cfg[^]*1\);\n    }\n}\n$/), expect.stringContaining("2);")],
  });
});

test.each([
  ["B is simpler.\nWinner: A", "A"],
  ["**Winner:** Attempt B", "B"],
  ["Winner: A\nOn second thought, no.\nWINNER: `b`", "B"],
  ['{"winner": "B"}', "B"],
  ["The winner is a matter of taste.", undefined],
  ["Winner: A or B", undefined],
  ["End with one line, either `Winner: A` or `Winner: B`.", undefined],
  ["Winner: Both", undefined],
])("a judge's %j names %s", (text, letter) => {
  expect(winnerIn(text)).toBe(letter);
});

test("a brace in a Rust string, character or comment ends no test module", () => {
  const tests =
    '#[cfg(test)]\nmod tests {\n  const A: &str = r#"\n{\n"a": 1\n}\n"#; // }\n  const B: char = \'}\';\n  fn t<\'a>(a: &\'a str) { f("\\"}"); }\n}';
  expect(splitInlineTests(`fn a() {}\n${tests}\nfn b() {}\n`)).toEqual({
    code: "fn a() {}\n\nfn b() {}\n",
    tests: `${tests}\n`,
  });
});

test.each([
  ["src/lib.rs", "/// Half.\n/// ```\n/// assert_eq!(f(5), 5);\n/// ```\nfn f() { 5 }\n"],
  ["f.py", 'def f():\n    """Half.\n\n    >>> f()\n    (5, 5)\n    """\n    return { 5 }\n'],
])("an example in %s is told from the prose and the code", (path, text) => {
  const isRewritten = (from: string, to: string) => rewritesExamples(path, [text, text.replace(from, to)]);
  expect([isRewritten(", 5)", ", 10)"), isRewritten("Half", "All"), isRewritten("{ 5 }", "{ 6 }")]).toEqual([
    true,
    false,
    false,
  ]);
});
