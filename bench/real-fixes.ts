// Real fix commits, replayed as a worker's replies, and the verdict that each gets.
// FIXES lists task files that `conductor tasks` made, separated by commas. Each clone is copied with its ignored files
// and never changed, so its check must test the copy. ONLY names the clones' folders or the tasks to replay.
import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { type EvalTask, loadTasks } from "../dist/eval/index.js";
import { groupBy } from "../dist/eval/report/group-by.js";
import { createConductor } from "../dist/index.js";
import { report, temporaryFolder } from "./support/measure.ts";
import { worker } from "./support/plans.ts";

const { FIXES, ONLY } = process.env;
if (!FIXES) {
  console.log("Skipped: set FIXES to task files that conductor tasks has made.");
  process.exit(0);
}
const SAYS_FIX = /\b(?:bug)?fix(?:e[sd]|ing)?\b/i;
const LATEST = 12;

/** A scratch copy of a clone, which can be put in the state before a commit, with or without its tests. */
function copyOf(original: string) {
  const folder = realpathSync(temporaryFolder());
  cpSync(original, folder, { recursive: true, verbatimSymlinks: true });
  const run = (args: string[], input?: string) =>
    execFileSync("git", args, { cwd: folder, input, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 });
  const git = (...args: string[]) => run(args);
  function checkOut(commit: string, patch?: string) {
    git("checkout", "--force", "--detach", `${commit}^`);
    git("clean", "-fd");
    if (!patch) return;
    run(["apply", "--index"], patch);
    git("-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-nm", "Add the tests");
  }
  function partsOf({ id, hiddenTests: { fix = "", testPatch = "" } = {} }: EvalTask) {
    const [, file, ending] = /^--- a\/(.+\.(py|go|rs|java|[cm]?[jt]s))$/m.exec(fix) ?? [];
    if (!file) return undefined;
    checkOut(id);
    appendFileSync(join(folder, file), `\n${ending === "py" ? "#" : "//"} This handles the reported case.\n`);
    const whole = git("diff-tree", "-r", "-p", `${id}^`, id);
    return { whole, source: fix, tests: testPatch, comment: git("diff-files", "-p") };
  }
  return { folder, checkOut, partsOf };
}

async function replay(project: string, check: string, patch: string) {
  const workers = [worker(() => `Here is the fix.\n\n\`\`\`\`\`diff\n${patch}\`\`\`\`\`\n`)];
  const conductor = await createConductor({ workers }, { home, journal: false });
  try {
    const options = { project, check, depth: 0, rounds: 1, steps: 1 };
    const { evidence, error, warnings } = await conductor.solve("Fix the bug.", options);
    return { verdict: evidence?.verdict ?? "none", detail: JSON.stringify(evidence ?? { error, warnings }) };
  } catch (error) {
    return { verdict: "none", detail: String(error) };
  } finally {
    await conductor.close();
  }
}

const NO_CLAIM = ["unbroken", "untested", "failed"];
const REPLAYS = [
  { name: "whole", part: "whole", hasTests: false, expected: ["self-tested"] },
  { name: "source", part: "source", hasTests: false, expected: ["unbroken"] },
  { name: "source, tests in place", part: "source", hasTests: true, expected: ["fixed"] },
  { name: "comment", part: "comment", hasTests: false, expected: NO_CLAIM },
  { name: "comment, tests in place", part: "comment", hasTests: true, expected: NO_CLAIM },
] as const;

const home = temporaryFolder();
const only = ONLY?.split(",");
const table: Record<string, Record<string, number>> = {};
let [replays, misses, falseFixed] = [0, 0, 0];
const tasks = (await Promise.all(FIXES.split(",").map((file) => loadTasks(file)))).flat().reverse();
for (const [folder = "", ofClone] of groupBy(tasks, ({ repository }) => repository?.folder)) {
  const { name: label = "", check = "" } = ofClone[0].repository ?? {};
  const chosen = ofClone.filter(({ id, question }) =>
    only && !only.includes(label) ? only.includes(id) : SAYS_FIX.test(question),
  );
  if (chosen.length === 0) continue;
  const copy = copyOf(folder);
  const row: Record<string, number> = (table[label] = { commits: 0 });
  for (const task of chosen) {
    const { id: commit } = task;
    const parts = row.commits < LATEST && copy.partsOf(task);
    if (!parts) continue;
    row.commits += 1;
    const verdicts = [];
    for (const { name, part, hasTests, expected } of REPLAYS) {
      copy.checkOut(commit, hasTests ? parts.tests : undefined);
      const { verdict, detail } = await replay(copy.folder, check, parts[part]);
      const isExpected = expected.some((each) => each === verdict);
      verdicts.push(verdict);
      row[name] = (row[name] ?? 0) + Number(isExpected);
      replays += 1;
      if (isExpected) continue;
      misses += 1;
      falseFixed += Number(verdict === "fixed");
      console.log(`  not as expected, ${commit}, ${name}: ${detail.slice(0, 1000)}`);
    }
    console.log(`${label} ${commit}: ${verdicts.join(", ")}`);
  }
}
console.table(table);
report("share of verdicts not as expected", misses / replays, 0.05, `${misses} of ${replays}`);
report("false `fixed`", falseFixed, 0, `in ${replays} replays`);
