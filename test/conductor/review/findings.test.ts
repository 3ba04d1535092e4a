import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { filesUnderReview } from "../../../src/conductor/review/material.ts";
import { mergeFindings } from "../../../src/conductor/review/merge-findings.ts";
import { readFindings } from "../../../src/conductor/review/read-findings.ts";
import { type Finding, SEVERITIES } from "../../../src/domain/finding.ts";

describe("reading a review", () => {
  const words = fc
    .array(fc.constantFrom("x", "}", "]", "{", "[]", '"', "\\", "```", '{"findings": []}', "é", "//"), {
      minLength: 1,
    })
    .map((parts) => parts.join(" "));
  const finding = fc.record({
    file: fc.constantFrom("a.ts", "src/b c.py"),
    line: fc.integer({ min: 1, max: 9999 }),
    severity: fc.constantFrom(...SEVERITIES),
    title: words,
    detail: words,
  });
  const findings = fc.array(finding, { minLength: 1, maxLength: 4 });
  const spelled = fc.constantFrom<(each: Omit<Finding, "confirmed">) => object>(
    (each) => each,
    (each) => ({ ...each, line: `${each.line}-${each.line + 2}`, severity: each.severity.toUpperCase() }),
    ({ file, line, detail, ...rest }) => ({ ...rest, location: `${file}:${line}`, description: detail }),
    ({ file, line, ...rest }) => ({ ...rest, File_Path: file, Lines: [line, line + 1] }),
  );
  const wrapped = fc.constantFrom<(list: object[]) => unknown>(
    (list) => list,
    (list) => ({ findings: list }),
    (list) => ({ summary: "Bad.", review: { Issues: list } }),
  );
  const framed = fc.constantFrom<(json: string) => string>(
    (json) => json,
    (json) => `It returns [] for {"a": 1}, and { b }.\n\`\`\`json\n${json}\n\`\`\`\nThat is [all].`,
    (json) => json.replace(/\s*[\]}]$/, ",$&"),
  );

  it("gives the same findings however they are spelled, wrapped and framed", () => {
    fc.assert(
      fc.property(findings, spelled, wrapped, framed, fc.nat(2), (list, spell, wrap, frame, indent) => {
        const reply = frame(JSON.stringify(wrap(list.map(spell)), null, indent));
        expect(readFindings(reply)).toEqual(list.map((each) => ({ ...each, confirmed: false })));
      }),
    );
  });

  it("never takes a reply that was cut off for a whole one", () => {
    fc.assert(
      fc.property(findings, wrapped, fc.nat(), (list, wrap, at) => {
        const json = JSON.stringify(wrap(list));
        expect(readFindings(json.slice(0, at % json.length))).toBeUndefined();
      }),
    );
  });

  it.each([
    "Looks fine, but f() returns [].",
    "No findings, except that line 3 crashes.",
    '{"findings": ["line 3 crashes"]}',
    '{"findings": [{"file": "a.ts", "line": 3}]}',
    '{"findings": []} Or rather: {"findings": [{"file": "a.ts", "title": "a "b" c"}]}',
    '{"error": "overloaded"}',
    '[{"'.repeat(100_000),
  ])("cannot read reply %#", (reply) => expect(readFindings(reply)).toBeUndefined());

  it("knows other words for severity, and takes a line break in a string", () => {
    const entries = ["Blocker", "major", "nit", "odd"].map(
      (severity) => `{"severity": "${severity}", "detail": "a\nb"}`,
    );
    expect(readFindings(entries.join("\n"))).toMatchObject(
      ["critical", "high", "low", "medium"].map((severity) => ({ severity, title: "a b", line: 0 })),
    );
  });
});

describe("merging", () => {
  const at = (line: number, title: string, detail = "", file = "a.ts"): Finding => ({
    file,
    line,
    title,
    detail,
    severity: "low",
    confirmed: false,
  });
  const loop = at(10, "Off-by-one in the loop bound", "The loop reads past the end of items.");

  it.each([
    [1, loop, at(10, "Loop reads past the end")],
    [1, loop, at(12, "Reads past the end of items")],
    [2, loop, at(10, "The total is never reset")],
    [2, loop, at(40, loop.title)],
    [2, loop, at(10, loop.title, "", "b.ts")],
    [2, at(10, "Missing null check for user"), at(11, "Missing null check for order")],
  ])("gives %i for pair %#", (count, a, b) => expect(mergeFindings([[a], [b]])).toHaveLength(count));

  it("keeps apart what one reviewer did, and pairs each with its closest", () => {
    const merged = mergeFindings([
      [at(10, "Unchecked index"), at(12, "Unchecked index")],
      [{ ...at(12, "Unchecked index"), severity: "high" }],
    ]);
    expect(merged.map(({ line, severity }) => `${line} ${severity}`)).toEqual(["12 high", "10 low"]);
  });
});

it("parts cover every file once, and none is empty", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(500), { minLength: 5 }), fc.integer({ min: 2, max: 5 }), (lengths, count) => {
      const files = lengths.map((length, at) => ({ path: `f${at}`, text: "x".repeat(length) }));
      const parts = Array.from({ length: count }, (_, at) => [
        ...filesUnderReview({ text: "", files }, `part ${at + 1}/${count}`).keys(),
      ]);
      expect(parts.flat()).toEqual(files.map(({ path }) => path));
      expect(parts).not.toContainEqual([]);
    }),
  );
});
