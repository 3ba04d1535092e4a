// A small project with a bug that its green suite misses: children pay full fare.
import { createPatch } from "diff";

const HEAD =
  'const { test } = require("node:test");\nconst assert = require("node:assert");\nconst { fare } = require("../fare.js");\n';
export const testOf = (name: string, body: string) => `test("${name}", () => {\n  ${body}\n});\n`;
export const testFile = (...tests: string[]) => HEAD + tests.join("");
export const fareOf = (body: string) => `exports.fare = (age) => {\n  ${body}\n};\n`;

export const ADULT = testOf("adult", "assert.equal(fare(30), 10);");
export const CHILD = testOf("child", "assert.equal(fare(5), 5);");
export const UNRELATED = testOf("unrelated", 'assert.equal("a", "b");');
export const TESTS = "test/fare.test.js";

export const GREEN = {
  "package.json": '{ "scripts": { "test": "node --test" } }\n',
  "fare.js": fareOf("return 10;"),
  [TESTS]: testFile(ADULT),
};
export const RED = { ...GREEN, [TESTS]: testFile(ADULT, CHILD) };
export const FIX = { "fare.js": fareOf("return age < 12 ? 5 : 10;") };
export const COMMENT = { "fare.js": fareOf("return 10; // fares") };
export const BREAKS = { "fare.js": fareOf("return 5;") };
export const FIX_AND_TEST = { ...FIX, [TESTS]: testFile(ADULT, CHILD) };

type Files = Record<string, string>;

/** A reply that turns these files of the project into the new ones. */
export const diffOf = (project: Files, changed: Files) =>
  `\`\`\`diff\n${Object.entries(changed)
    .map(([path, text]) => {
      const hunks = createPatch(path, project[path] ?? "", text).replace(/^[^]*?\n(?=@@)/, "");
      return `--- ${path in project ? `a/${path}` : "/dev/null"}\n+++ b/${path}\n${hunks}`;
    })
    .join("")}\`\`\``;
