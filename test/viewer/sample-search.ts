// A search in a project: workers use tools, the check scores each patch, and the third passes.
import { realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { served, toolResultsIn } from "../http/harness.ts";
import type { MockReply, MockRequest } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";

export const SEARCH_TASK = "Splitting a bill loses cents, and refunds come out wrong. Fix split().";

const SOURCE = `export function split(cents, people) {
  const share = Math.round(cents / people);
  return Array(people).fill(share);
}
`;

const CHECK = `import { split } from "./split.mjs";
const cases = [[900, "300,300,300"], [1000, "334,333,333"], [1001, "334,334,333"], [-1000, "-334,-333,-333"], [-1001, "-334,-334,-333"]];
const failed = cases.filter(([cents, shares]) => String(split(cents, 3)) !== shares);
for (const [cents, shares] of failed) console.log(\`split(\${cents}, 3) is \${split(cents, 3)}, not \${shares}\`);
console.log(\`score: \${(cases.length - failed.length) / cases.length}\`);
process.exitCode = failed.length > 0 ? 1 : 0;
`;

function fix(why: string, ...lines: string[]): string {
  const [head, ...old] = SOURCE.split("\n").slice(0, 3);
  const hunk = [` ${head}`, ...old.map((line) => `-${line}`), ...lines.map((line) => `+  ${line}`), " }"];
  const diff = ["--- a/split.mjs", "+++ b/split.mjs", `@@ -1,4 +1,${lines.length + 2} @@`, ...hunk];
  return `${why}\n\n\`\`\`diff\n${diff.join("\n")}\n\`\`\``;
}

const FIXES = [
  fix("Round down.", "return Array(people).fill(Math.floor(cents / people));"),
  fix(
    "The first people pay the odd cents.",
    "const share = Math.floor(cents / people);",
    "return Array(people).fill(share).map((n, i) => n + (i < cents % people));",
  ),
  fix(
    "Rounding each share loses the remainder. Hand it out a cent at a time, with the amount's sign.",
    "const share = Math.trunc(cents / people);",
    "const odd = Math.abs(cents % people);",
    "return Array.from({ length: people }, (_, i) =>",
    "  i < odd ? share + Math.sign(cents) : share);",
  ),
];

export async function sampleSearch() {
  const project = realpathSync(scratch());
  writeFileSync(join(project, "split.mjs"), SOURCE);
  writeFileSync(join(project, "check.mjs"), CHECK);
  const fixes = [...FIXES];
  function respond(request: MockRequest): MockReply {
    const turn = toolResultsIn(request).length;
    const call = (name: string, given: object): MockReply => ({
      toolCalls: [{ id: `call-${turn}`, name, arguments: JSON.stringify(given) }],
    });
    if (turn === 0) return call("search", { pattern: "function split" });
    if (turn === 1) return call("read_file", { path: "split.mjs" });
    return { text: fixes.shift() ?? FIXES.at(-1) };
  }
  const checks = { tests: { command: ["node", "check.mjs"], inProject: true } };
  const server = await served(respond, {
    allow: [project],
    checks,
    limits: { usd: 0.5, tokens: 200_000, calls: 24, seconds: 300, steps: 3 },
  });
  const start = async (task: string) => {
    const response = await server.post("/api/runs", { task, project, check: "tests", strategy: "search" });
    const { id }: any = await response.json();
    return server.engine.runs.wait(id, 300);
  };
  return { ...server, start };
}
