import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeLines } from "../../src/edits/merge-lines.ts";

const BASE = Array.from({ length: 8 }, (_, n) => `line ${n}\n`);
const edits = fc.array(fc.constantFrom("keep", "keep", "change", "delete", "add"), {
  minLength: 8,
  maxLength: 8,
});
const edited = (how: string[], tag: string) =>
  BASE.map(
    (line, n) =>
      ({ keep: line, change: `${tag} ${n}\n`, delete: "", add: `${line}${tag} after ${n}\n` })[how[n]],
  ).join("");

test("a change that is restated is made once, and one that is not mentioned stays", () => {
  fc.assert(
    fc.property(edits, (how) => {
      const [base, text] = [BASE.join(""), edited(how, "x")];
      expect([
        mergeLines(base, text, text, false),
        mergeLines(base, text, base, false),
        mergeLines(base, base, text, false),
      ]).toEqual([text, text, text]);
    }),
  );
});

test("the later change is whole, or the merge is refused", () => {
  fc.assert(
    fc.property(edits, edits, (earlier, later) => {
      const merged = mergeLines(BASE.join(""), edited(earlier, "x"), edited(later, "y"), false);
      fc.pre(merged !== undefined);
      expect(merged.match(/^y .*/gm)).toEqual(edited(later, "y").match(/^y .*/gm));
    }),
  );
});

test("two different insertions at one place are refused, unless the later is a correction", () => {
  const texts = ["a\nb\n", "a\nx\nb\n", "a\ny\nb\n"] as const;
  expect([mergeLines(...texts, false), mergeLines(...texts, true)]).toEqual([undefined, texts[2]]);
});
