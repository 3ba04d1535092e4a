import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { exportedTypes } from "./exported-types.ts";
import { documentedEventFields } from "./manual.ts";

function surfaceOf(source: string, manual: string[] = []): string[] {
  const entry = join(scratch({ "index.d.ts": `${source}\nexport {};` }), "index.d.ts");
  return exportedTypes([entry], documentedEventFields(manual))[0];
}

test("a type that is not exported shows its fields and not its name, less those marked internal", () => {
  const source = `
    interface Cost {
      usd: number;
      /** @internal */
      reserved: number;
    }
    export interface Result { id: string; costs?: Cost[] }
    export declare function find(id?: string): Result | undefined;`;
  expect(surfaceOf(source)).toEqual([
    "function find(id?: string) => Result | undefined",
    "interface Result",
    "    id: string",
    "    costs?: { usd: number }[]",
  ]);
});

test("an event shows only the fields that a line of the manual names beside its type", () => {
  const source = `export type RunEvent =
    | { type: "began"; path: string; worker: string; spec: { task: string; shortcut: boolean } }
    | { type: "ended"; worker: string; answer: string };`;
  const manual = [
    "| `began` | `worker`, and `spec` with its `task` |",
    'event.type === "ended" && event.answer',
  ];
  expect(surfaceOf(source, manual)).toEqual([
    "type RunEvent, one of",
    '    { type: "began", path: string, worker: string, spec: { task: string } }',
    '    { type: "ended", answer: string }',
  ]);
});
