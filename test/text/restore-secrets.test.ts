import fc from "fast-check";
import { expect, test } from "vitest";
import { Secrets } from "../../src/text/secrets.ts";
import { githubToken } from "../support/tokens.ts";

const HIDDEN = "[hidden key]";
const [A, B, C] = [githubToken(1), githubToken(2), githubToken(3)];
const secrets = new Secrets();
await secrets.learn(`${A} ${B} ${C}`);

const restored = (original: string, edit: (hidden: string) => string) =>
  secrets.restore(edit(secrets.hide(original)), original);

test("what was hidden comes back, whatever is done to the other lines", () => {
  const line = fc.array(fc.constantFrom(A, B, C, HIDDEN, "key: ", "a", "b", " ", "$&", "\r"), {
    maxLength: 3,
  });
  const action = fc.constantFrom("keep", "keep", "change", "drop", "add");
  fc.assert(
    fc.property(fc.array(fc.tuple(line, action), { maxLength: 20 }), (rows) => {
      const original = rows.map(([parts]) => parts.join("")).join("\n");
      const edit = (text: string) =>
        text
          .split("\n")
          .flatMap((text, at) => {
            const todo = rows[at]?.[1];
            if (todo === "add") return [`new ${at}`, text];
            if (todo === "keep" || secrets.hide(text).includes(HIDDEN)) return [text];
            return todo === "drop" ? [] : [`changed ${at}`];
          })
          .join("\n");
      expect(secrets.hide(original)).not.toContain("ghp_");
      expect(restored(original, (text) => text)).toBe(original);
      expect(restored(original, edit)).toBe(edit(original));
    }),
    { numRuns: 1000 },
  );
});

test.each<[string, string, (text: string) => string]>([
  ["the only value goes anywhere", `a = ${A}\n`, (text) => `b(${text.slice(4, -1)})\n${text}`],
  ["lines are moved and indented", `a = ${A}\nb = ${B}`, (text) => text.split("\n").reverse().join("\n  ")],
  ["one of two lines is changed", `a = ${A}\nb = ${B}`, (text) => text.replace("b =", "let c =")],
  ["a placeholder was really there", `a = ${HIDDEN}\n`, (text) => text.replace("a =", "b =")],
])("%s", (_, original, edit) => expect(restored(original, edit)).toBe(edit(original)));

const TWINS = `prod:\n  key: ${A}\ndev:\n  key: ${B}\n`;

test.each([
  ["blocks that look alike change places", TWINS, `dev:\n  key: ${HIDDEN}\nprod:\n  key: ${HIDDEN}\n`],
  ["one of two such blocks is left", TWINS, `dev:\n  key: ${HIDDEN}\n`],
  ["a line with two keys is changed", `f(${A}, ${B})`, `g(${HIDDEN}, ${HIDDEN})`],
  ["a new line could mean either", `a = ${A}\nb = ${B}`, `a = ${HIDDEN}\nb = ${HIDDEN}\nc = ${HIDDEN}`],
  ["the file had none", "a = 1", `a = ${HIDDEN}`],
])("it is refused when %s", (_, original, edited) => {
  expect(() => secrets.restore(edited, original)).toThrow(/^(?!.*ghp_).*\[hidden key\]/s);
});
