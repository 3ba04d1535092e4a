// A worker's `search` in a repository of 50,000 files, against ripgrep alone.
import { execFile } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { rgPath } from "@vscode/ripgrep";
import { Secrets } from "../dist/text/secrets.js";
import { searchTool } from "../dist/tools/search.js";
import { report, sideBySide, temporaryFolder } from "./support/measure.ts";

const FILES = 50_000;
const root = realpathSync(temporaryFolder());
mkdirSync(join(root, ".git"));
writeFileSync(join(root, ".gitignore"), "*.log\nbuild/\n");
for (let file = 0; file < FILES; file++) {
  const folder = join(root, `package-${Math.floor(file / 1000)}`, `module-${Math.floor(file / 50)}`);
  if (file % 50 === 0) mkdirSync(folder, { recursive: true });
  const lines = Array.from(
    { length: 40 },
    (_, line) => `export const value${line} = compute(${line}, input);`,
  );
  const calls = [file % 2500 === 0 && "roundRefund();", file % 50 === 0 && "logEvent();", "finish();"];
  writeFileSync(join(folder, `file-${file}.ts`), [...lines, ...calls.filter(Boolean)].join("\n"));
}

const search = searchTool({ project: root, folderToRead: async () => root } as never, new Secrets());
const { signal } = new AbortController();
for (const [pattern, hits] of [
  ["roundRefund", 20],
  ["logEvent", 1000],
  ["finish", FILES],
] as const) {
  const ours = async () => {
    const { text } = await search.run(JSON.stringify({ pattern }), { signal });
    if (!text.includes(`: ${pattern}();`)) throw new Error(`No match for ${pattern}: ${text}`);
  };
  const alone = () =>
    promisify(execFile)(rgPath, ["--line-number", pattern, "."], { cwd: root, maxBuffer: 2 ** 26 });
  const [tool, ripgrep] = await sideBySide([ours, alone], { batch: 1, batches: 5, warmUps: 1 });
  report(
    `search with ${hits} matching files, over ripgrep's own time`,
    tool / ripgrep,
    1.5,
    `${tool.toFixed(0)} ms and ${ripgrep.toFixed(0)} ms`,
  );
}
