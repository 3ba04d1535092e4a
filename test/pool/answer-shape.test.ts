import { expect, test } from "vitest";
import { shapeFault } from "../../src/pool/answer-shape.ts";

const run = { signal: new AbortController().signal };

test.each([
  [{ type: "string", pattern: "^\\d{3}\\-\\d{4}$" }, '"555-1234"', '"5551234"'],
  [{ type: "object", properties: { a: { type: "string", nullable: true } } }, '{"a":null}', '{"a":1}'],
  [
    { type: "array", items: { $ref: "#/$defs/n" }, $defs: { n: { type: "integer" } } },
    "```json\n[1]\n```",
    "[1.5]",
  ],
  [{ type: "object", additionalProperties: false }, "{}", '{"a":1}'],
])("the schema %j takes %j and not %j", async (schema, good, bad) => {
  expect([await shapeFault(good, { schema }, run), await shapeFault(bad, { schema }, run)]).toEqual([
    undefined,
    expect.stringMatching(/^At #/),
  ]);
});
