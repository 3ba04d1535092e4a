// Real fix commits, replayed as a worker's replies, and the verdict that each gets.
// FIXES is a JSON file with a list of `Project`s: local clones, set up so that their checks run. Each is copied with its
// ignored files and never changed, so its check must test the copy. ONLY names the folders or commits to replay.
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, cpSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { createConductor } from "../dist/index.js";
import { report, temporaryFolder } from "./support/measure.ts";
import { worker } from "./support/plans.ts";

interface Project {
  /** From the JSON file's folder. */
  folder: string;
  check: string;
  /** Git pathspecs of the tests with their data, and of the code. Other files, such as a changelog, go with the code. */
  tests: string[];
  code: string[];
  /** What begins a comment that runs to the end of the line. */
  comment: string;
  /** The commits to replay. Without them, the latest `count` that `isFix` accepts. */
  commits?: string[];
  count?: number;
}

const { FIXES, ONLY } = process.env;
if (!FIXES) {
  console.log("Skipped: set FIXES to a JSON file that lists local clones.");
  process.exit(0);
}
const SAYS_FIX = /\b(?:bug)?fix(?:e[sd]|ing)?\b/i;

/** A scratch copy of a clone, which can be put in the state before or after any part of a commit. */
function copyOf(original: string, { check, tests, code, comment }: Project) {
  const folder = realpathSync(temporaryFolder());
  cpSync(original, folder, { recursive: true, verbatimSymlinks: true });
  const run = (args: string[], input?: string) =>
    execFileSync("git", args, { cwd: folder, input, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 });
  const git = (...args: string[]) => run(args);
  const notTests = tests.map((path) => `:!${path}`);
  const diff = (commit: string, paths: string[], ...flags: string[]) =>
    git("diff-tree", "-r", "-p", ...flags, `${commit}^`, commit, "--", ...paths);
  const firstCodeFile = (commit: string) =>
    diff(commit, [...code, ...notTests], "--name-only", "--diff-filter=M").split("\n")[0];
  function checkOut(revision: string, patch?: string) {
    git("checkout", "--force", "--detach", revision);
    git("clean", "-fd");
    if (!patch) return;
    run(["apply", "--index"], patch);
    git("-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-nm", "Add the tests");
  }
  function passes(revision: string, patch?: string) {
    checkOut(revision, patch);
    // Python would take a file of the same size, written in the same second, for the one that it has cached.
    const env = { ...process.env, PYTHONDONTWRITEBYTECODE: "1" };
    return spawnSync(check, { cwd: folder, env, shell: true, stdio: "ignore", timeout: 60_000 }).status === 0;
  }
  return {
    folder,
    checkOut,
    history: git("log", "--no-merges", "--min-parents=1", "--format=%h").trim().split("\n"),
    /** Decided by git and the project's own runner alone. */
    isFix: (commit: string) =>
      SAYS_FIX.test(git("log", "-1", "--format=%B", commit)) &&
      Boolean(firstCodeFile(commit) && diff(commit, tests)) &&
      passes(commit) &&
      !passes(`${commit}^`, diff(commit, tests, "--binary")),
    partsOf(commit: string) {
      checkOut(`${commit}^`);
      appendFileSync(join(folder, firstCodeFile(commit)), `\n${comment} This handles the reported case.\n`);
      return {
        whole: diff(commit, []),
        source: diff(commit, notTests),
        tests: diff(commit, tests, "--binary"),
        comment: git("diff-files", "-p"),
      };
    },
  };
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
for (const project of JSON.parse(readFileSync(FIXES, "utf8")) as Project[]) {
  const { folder, check, commits, count = 12 } = project;
  const label = basename(folder);
  const chosen = only && !only.includes(label) ? (commits ?? []).filter((id) => only.includes(id)) : commits;
  if (chosen?.length === 0) continue;
  const copy = copyOf(resolve(dirname(FIXES), folder), project);
  const row: Record<string, number> = (table[label] = { commits: 0 });
  for (const commit of chosen ?? copy.history) {
    if (!chosen && row.commits === count) break;
    if (!chosen && !copy.isFix(commit)) continue;
    row.commits += 1;
    const parts = copy.partsOf(commit);
    const verdicts = [];
    for (const { name, part, hasTests, expected } of REPLAYS) {
      copy.checkOut(`${commit}^`, hasTests ? parts.tests : undefined);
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
