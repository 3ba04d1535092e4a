import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withFiles } from "../../src/conductor/step-files.ts";
import { cutMaterial, joinPieces } from "../../src/files/cut-material.ts";
import { lineCount, patternOf } from "../../src/files/file-parts.ts";
import { tableHeader } from "../../src/files/table-header.ts";

const SEEDED = { seed: 26, numRuns: 200 };
const line = fc
  .tuple(fc.constantFrom("a", "word ", "é", "日本", "😀", '"', ",", "\r", ""), fc.nat(120))
  .map(([unit, times]) => unit.repeat(times));
const text = fc
  .tuple(fc.array(line, { maxLength: 60, size: "max" }), fc.constantFrom("\n", "\r\n"))
  .map(([lines, end]) => lines.join(end));
const files = fc
  .uniqueArray(fc.constantFrom("a.txt", "b.csv", "c:1", "[d].log", "e f.md"), { minLength: 1 })
  .chain((paths) => fc.tuple(...paths.map((path) => text.map((each) => ({ path, text: each })))));
const size = fc.integer({ min: 300, max: 3000 });

describe("cutting material", () => {
  test("leaves nothing out, repeats nothing, splits no character, and keeps to the size", () => {
    fc.assert(
      fc.property(files, size, (whole, bytes) => {
        const groups = cutMaterial(whole, bytes);
        for (const file of whole) {
          const own = groups.flat().filter(({ path }) => path === file.path);
          expect(own.map((piece) => piece.text).join("")).toBe(file.text);
          for (const piece of own) expect(Buffer.from(piece.text).toString()).toBe(piece.text);
        }
        for (const group of groups)
          expect(Buffer.byteLength(group.map((piece) => piece.text).join(""))).toBeLessThanOrEqual(bytes);
      }),
      SEEDED,
    );
  });

  test("gives parts that a plan can name, at any depth", () => {
    fc.assert(
      fc.property(files, size, (whole, bytes) => {
        const groups = cutMaterial(whole, bytes);
        const half = groups.slice(groups.length >> 1);
        const nested = withFiles({ text: "", files: whole }, joinPieces(half.flat()).map(patternOf));
        for (const group of half)
          expect(withFiles(nested, joinPieces(group).map(patternOf)).files?.map((each) => each.text)).toEqual(
            joinPieces(group).map((each) => each.text),
          );
      }),
      SEEDED,
    );
  });

  test("cuts at line ends, but not inside a table's quoted cell", () => {
    const rows = Array.from({ length: 300 }, (_, id) => `${id},"two\nlines, ""quoted""",x\n`);
    const pieces = cutMaterial([{ path: "t.csv", text: `id,note,tag\n${rows.join("")}` }], 1000).flat();
    expect(pieces.length).toBeGreaterThan(8);
    for (const piece of pieces) expect(piece.text).toMatch(/",x\n$/);
  });
});

describe("a range in a plan", () => {
  const lines = Array.from({ length: 1000 }, (_, at) => `line ${at + 1}\n`);
  const task = { text: "", files: [{ path: "log.txt", text: lines.join("") }] };

  test("gives exactly its lines, and overlapping ranges give each line once", () => {
    const range = fc.tuple(fc.integer({ min: 1, max: 1100 }), fc.nat(400));
    fc.assert(
      fc.property(fc.array(range, { minLength: 1, maxLength: 4 }), (ranges) => {
        const patterns = ranges.map(([first, more]) => `log.txt:${first}-${first + more}`);
        const given = withFiles(task, patterns).files ?? [];
        const wanted = lines.filter((_, at) => ranges.some(([a, more]) => at + 1 >= a && at + 1 <= a + more));
        expect(given.map((part) => part.text).join("")).toBe(wanted.join(""));
        expect(given.reduce((sum, part) => sum + lineCount(part), 0)).toBe(wanted.length);
        for (const part of given) expect(part.text).toMatch(new RegExp(`^line ${part.firstLine ?? 1}\n`));
      }),
      SEEDED,
    );
  });

  test("finds its lines among very long ones", () => {
    const uneven = Array.from(
      { length: 600 },
      (_, at) => `${at + 1} ${"x".repeat(at % 97 === 0 ? 40_000 : 9)}\n`,
    );
    const files = [{ path: "a", text: uneven.join("") }];
    for (const [at, expected] of uneven.entries())
      expect(withFiles({ text: "", files }, [`a:${at + 1}`]).files).toMatchObject([
        { text: expected, firstLine: at + 1 },
      ]);
  });

  test.each([
    ["log.txt:999-", "line 999\nline 1000\n"],
    ["./log.txt:7", "line 7\n"],
    ["log.txt#L7-L8", "line 7\nline 8\n"],
  ])("may be spelt %s", (pattern, expected) => {
    expect(withFiles(task, [pattern]).files?.[0].text).toBe(expected);
  });
});

describe("a table's header", () => {
  const ROWS = ["id,city,amount", "1,Oslo,10.5", "2,Lima,7", "3,Pune,12"];
  const table = (rows = ROWS, end = "\n") => rows.join(end) + end;

  test.each([
    ["plain", "t.csv", table(), "id,city,amount"],
    ["with CRLF", "t.CSV", table(ROWS, "\r\n"), "id,city,amount"],
    ["with semicolons", "t.csv", table().replaceAll(",", ";"), "id;city;amount"],
    ["with tabs, and piped", "stdin", table().replaceAll(",", "\t"), "id\tcity\tamount"],
    ["under a title and empty rows", "t.csv", table(["Sales,,", "", ",,", ...ROWS]), "id,city,amount"],
    ["under a sep= line", "t.csv", table(["sep=,", ...ROWS]), "id,city,amount"],
    [
      "quoted",
      "t.csv",
      table(['"id","city, town","amount"', ...ROWS.slice(1)]),
      '"id","city, town","amount"',
    ],
    ["of years", "t.csv", table(["city,2023,2024", "Oslo,1,2", "Lima,3,4"]), "city,2023,2024"],
  ])("is found: %s", (_, path, content, header) => {
    expect(tableHeader({ path, text: content })).toBe(header);
  });

  test.each([
    ["a table of data alone", "t.csv", table(ROWS.slice(1))],
    [
      "data with no numbers",
      "t.csv",
      "ORD-0,a0@example.com,LOST\nORD-1,a1@example.com,sent\nORD-2,a2@example.com,sent\n",
    ],
    ["words that come again far below", "t.csv", `ann,lost\n${"bob,sent\n".repeat(99)}eve,lost\n`],
    ["a column of words", "t.csv", "lost\nsent\nlost\n"],
    ["a log", "app.log", "10:00:01 start, ok\n10:00:02 stop, ok\n10:00:03 start, failed\n"],
    ["prose", "a.txt", "One thing, and another.\nA second, like the first.\nA third, too.\n"],
  ])("is not invented for %s", (_, path, content) => {
    expect(tableHeader({ path, text: content })).toBe("");
  });
});
