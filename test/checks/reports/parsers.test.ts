import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cargoEntries } from "../../../src/checks/reports/cargo.ts";
import { collect } from "../../../src/checks/reports/collect.ts";
import { type Entry, hookEntries } from "../../../src/checks/reports/entry.ts";
import { goEntries } from "../../../src/checks/reports/go.ts";
import { junitEntries } from "../../../src/checks/reports/junit.ts";
import { summary } from "./harness.ts";

const FOLDERS = { project: ["/home/me/my app"], temp: "/tmp" };
const read = (entries: Entry[]) => summary(collect(entries, FOLDERS));
const messageOf = (message: string) =>
  read([{ name: "t", status: "failed", message }]).t.slice("failed: ".length);
const lines = (...values: object[]) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

describe("a message", () => {
  test.each([
    ["boom\n    at f (file:///home/me/my%20app/a.js:3:9)\n    at new Promise (<anonymous>)", "boom"],
    ["\u001b[31m/home/me/my app/src/a.py:12: no\u001b[0m", "src/a.py: no"],
    ["SyntaxError: invalid syntax (a.py, line 4)", "SyntaxError: invalid syntax (a.py)"],
    ["Unexpected token (3:4)\n> 3 | let let\n    |     ^", "Unexpected token"],
    ["<A object at 0x7f3a12bc45d0> is not Fare@1b6d3586", "<A object at 0x…> is not Fare@…"],
    ["no /tmp/pytest-of-me/pytest-3/test_a0/out", "no <temp>/test_a0/out"],
    ["timed out after 5003ms in /usr/lib/go/src/net.go:9", "timed out after … in net.go"],
    ["got 3s at /api/a, 0xff", "got 3s at /api/a, 0xff"],
    ["", "It failed."],
  ])("%j", (given, wanted) => expect(messageOf(given)).toBe(wanted));

  test("is short, and follows the wrong value but not the line", () => {
    const failure = (padding: number, value: number, line: number) =>
      messageOf(
        `a_test.go:${line}: ${"x ".repeat(padding)}${value} == 3\n    at f (/home/me/my app/a.js:${line}:1)`,
      );
    fc.assert(
      fc.property(fc.nat(400), fc.nat(), fc.nat(), (padding, value, line) => {
        const message = failure(padding, value, line);
        expect(message.length).toBeLessThanOrEqual(300);
        expect(failure(padding, value, line + 1)).toBe(message);
        expect(failure(padding, value + 1, line)).not.toBe(message);
      }),
    );
  });
});

test("no test is lost to another of its name", () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom("a", "a #2", "a #3", "b")), (names) => {
      expect(
        collect(
          names.map((name) => ({ name, status: "passed" })),
          FOLDERS,
        ).size,
      ).toBe(names.length);
    }),
  );
});

test("a hook's lines that are cut or malformed are passed over", () => {
  const text = `${lines({ name: "a", status: "passed" }, { name: "b", status: "great" }, { name: 1 })}{"name":"c","sta`;
  expect(read(hookEntries(text))).toEqual({ a: "passed" });
});

describe("Go", () => {
  const event = (Action: string, Test?: string, Output?: string) => ({ Action, Package: "m", Test, Output });

  test("reports a parent only for a failure of its own, and one failure among repeats", () => {
    const text = lines(
      event("pass", "TestA/x"),
      event("output", "TestA", "    a_test.go:9: own\n"),
      event("fail", "TestA"),
      event("fail", "TestB/x"),
      event("fail", "TestB"),
      event("pass", "TestB/x"),
      event("pass", "TestB"),
      event("fail"),
    );
    expect(read(goEntries(text))).toEqual({
      "m.TestA/x": "passed",
      "m.TestA": "failed: a_test.go: own",
      "m.TestB/x": "failed: It failed.",
    });
  });

  test("reads an older version's failure to build", () => {
    expect(read(goEntries("FAIL\tm [build failed]\n"))).toEqual({ m: "unloaded: It did not build." });
  });
});

describe("Cargo", () => {
  const head = "     Running tests/api.rs (target/debug/deps/api-0123456789abcdef)\n\nrunning 2 tests\n";

  test("with --nocapture goes by the list of failures", () => {
    const text = `${head}test a ... hello\nok\ntest b ... ok, so far\nFAILED\n\nfailures:\n\nfailures:\n    b\n\ntest result: FAILED. 1 passed\n`;
    expect(read(cargoEntries(text))).toEqual({
      "api (tests/api.rs) > a": "passed",
      "api (tests/api.rs) > b": "failed: It failed.",
    });
  });

  test("does not pass the test in which a program died", () => {
    const text = `${head}test a ... ok\ntest b ... \nerror: test failed, to rerun pass \`--test api\`\n  process didn't exit successfully: \`api\` (signal: 6, SIGABRT)\n`;
    expect(read(cargoEntries(text))).toEqual({
      "api (tests/api.rs) > a": "passed",
      "api (tests/api.rs)": "failed: It ended with signal: 6, SIGABRT.",
    });
  });
});

describe("JUnit", () => {
  test("reads the usual dialects", () => {
    const text = `<?xml version="1.0"?><testsuites><testsuite name="outer">
      <testcase classname="a.FareTest" name="right"><flakyFailure message="once"/></testcase>
      <testcase classname="a.FareTest" name="wrong"><failure message="expected:&lt;3&gt; but was:&lt;0&gt;"/></testcase>
      <testcase classname="a.SetUpTest" name=""><error>no\n\tat a.B.c(B.java:3)</error></testcase>
      <testcase classname="adds" name="fare adds"><skipped/></testcase>
      <testsuite name="inner"><testcase name="red"><error message="\u001b[31mboom"/></testcase></testsuite>
    </testsuite></testsuites>`;
    expect(read(junitEntries(text))).toEqual({
      "a.FareTest > right": "passed",
      "a.FareTest > wrong": "failed: expected:<3> but was:<0>",
      "a.SetUpTest": "unloaded: no",
      "fare adds": "skipped",
      "outer > inner > red": "failed: boom",
    });
  });

  test.each([
    ["cut", '<testsuite><testcase name="a"/>'],
    ["of another kind", '<project><testsuite><testcase name="a"/></testsuite></project>'],
    [
      "with an entity",
      '<!DOCTYPE a [<!ENTITY b SYSTEM "b.txt">]><testsuite><testcase name="&b;"/></testsuite>',
    ],
    ["too deep", "<testsuite>".repeat(100_000)],
  ])("ignores a file that is %s", (_, text) => expect(junitEntries(text)).toEqual([]));
});

test("no text makes a parser throw", () => {
  const piece = fc.oneof(
    fc.string(),
    fc.json(),
    fc.constantFrom(
      "failures:",
      "test a ... ok",
      "   Doc-tests a",
      "test result: ok",
      "<testsuite>",
      '{"Action":"fail"}',
    ),
  );
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      for (const parse of [hookEntries, goEntries, cargoEntries, junitEntries])
        read(parse(pieces.join("\n")));
    }),
  );
});

test("100,000 tests, even of one name", () => {
  const each = (line: (index: number) => string) =>
    Array.from({ length: 100_000 }, (_, index) => line(index)).join("\n");
  const reports = [
    hookEntries(each(() => '{"name":"a","status":"failed","message":"0 == 3"}')),
    goEntries(each((index) => `{"Action":"pass","Package":"m","Test":"TestA/${index}"}`)),
    cargoEntries(`   Doc-tests a\n${each((index) => `test a.rs - a (line ${index}) ... ok`)}`),
    junitEntries(`<testsuite>${each(() => '<testcase name="a"/>')}</testsuite>`),
  ];
  for (const entries of reports) expect(collect(entries, FOLDERS).size).toBe(100_000);
});
