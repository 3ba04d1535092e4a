import { sep } from "node:path";
import { findProgram } from "../system/find-program.ts";
import type { CheckOutcome } from "./check.ts";
import type { CopyPool } from "./copy-pool.ts";
import { DIFF_INSTRUCTIONS, DiffError } from "../edits/diff.ts";
import type { FileEdit } from "../edits/edits.ts";
import { parseDiff } from "../edits/parse-diff.ts";
import { patchOf } from "../edits/patch.ts";
import { planEdits } from "../edits/plan-edits.ts";
import { addedExits, protectedEdits, testEdits } from "./protect.ts";
import { relocate, relocateEnvironment } from "../workspace/relocate.ts";
import { type CheckRun, runCommand } from "./run-command.ts";

/** The files that a patch may not change: those that globs match, or the tests. "warn" only warns of the tests. */
export type Protection = readonly string[] | "tests" | "warn";

/** Runs the check on a copy of the project in `run.cwd`, with the answer's diff applied. */
export async function checkPatch(
  answer: string,
  run: CheckRun,
  protection: Protection,
  copies: CopyPool,
): Promise<CheckOutcome> {
  let edits: FileEdit[];
  let patch: string;
  try {
    const changes = parseDiff(answer);
    if (changes.length === 0) throw new DiffError("The answer holds no diff.");
    edits = planEdits(changes, run.cwd);
    patch = patchOf(edits);
  } catch (error) {
    if (!(error instanceof DiffError)) throw error;
    const output = `The diff could not be applied, so nothing was run.\n\n${error.message}\n\n${DIFF_INSTRUCTIONS}`;
    return { passed: false, output };
  }

  const command = run.command.map((part) => part.replaceAll(run.cwd + sep, ""));
  const found =
    typeof protection === "string" ? testEdits(edits, command) : protectedEdits(edits, protection);
  const offence = found.slice(0, 20).join(", ");
  if (offence && protection !== "warn") {
    return {
      passed: false,
      output: `The diff ${offence}. That is protected, so nothing was run. Fix the code, and leave protected files as they are.`,
      warnings: [
        `A patch was refused because it ${offence}. To allow that, set "protect" (--protect) to "none".`,
      ],
    };
  }
  const outcome = await runInCopy(run, answer, edits, copies);
  const warnings = [...(outcome.warnings ?? [])];
  if (outcome.passed && offence) {
    warnings.push(`A patch that passed ${offence}. Read it with care, or set the check's "protect".`);
  }
  const [exits] = outcome.passed && typeof protection === "string" ? addedExits(edits) : [];
  if (exits)
    warnings.push(`A patch that passed adds an exit to ${exits}. Make sure that the tests still run.`);
  return warnings.length > 0 ? { ...outcome, patch, warnings } : { ...outcome, patch };
}

export function runInCopy(
  run: CheckRun,
  answer: string,
  edits: readonly FileEdit[],
  copies: CopyPool,
): Promise<CheckOutcome> {
  return copies.use(run.cwd, edits, run.signal, async (copy) => {
    const command = run.command.map((part) => relocate(part, copy));
    const env = relocateEnvironment(run.env, copy);
    if (!(await findProgram(command[0] ?? "", env, copy.root))) {
      return {
        passed: false,
        output: `The diff leaves ${run.command[0]} unable to run. The check needs it.`,
      };
    }
    // A daemon that stayed could write to the copy during the next attempt.
    const outcome = await runCommand({ ...run, command, env, cwd: copy.root, endsDaemons: true }, answer);
    // The model knows the files by their paths in the project.
    const output = outcome.output.replaceAll(`file://${copy.root}/`, "").replaceAll(copy.root + sep, "");
    return { ...outcome, output };
  });
}
