import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Config } from "../../../src/index.ts";
import { lists } from "../../support/plans.ts";
import { changedBy, type Move, scriptedTeam, sh, toolResults } from "../../support/workspaces.ts";

/** A project whose `file` has `WRONG` where its tests want 42. */
export interface Layout {
  project: string;
  check: string;
  file: string;
}

export const WRONG = "40 - 2";
const BROKEN = "40 +* ) 2";

export function run(cwd: string, line: string) {
  try {
    execSync(line, { cwd, stdio: "pipe" });
  } catch (error) {
    throw new Error(`${line}: ${(error as { stdout: Buffer }).stdout.toString()}`, { cause: error });
  }
}

export async function solve(
  { project, check }: Omit<Layout, "file">,
  moves: Move[],
  sandbox?: Config["sandbox"],
  home?: string,
) {
  const checks = { t: { command: ["sh", "-c", check], inProject: true } };
  const { conductor, server } = await scriptedTeam({ "*": moves }, { checks, sandbox }, home);
  const result = await conductor.solve("t", { project, plan: lists([0, "work"]), check: "t", rounds: 1 });
  return { ...result, calls: server.requests.length };
}

/** A check that reached the original, or a stale build, would miss the syntax error and fail the fix. */
export async function expectCopyRuns(layout: Layout, sandbox?: Config["sandbox"], home?: string) {
  const { project, check, file } = layout;
  const before = readFileSync(join(project, file), "utf8");
  const edit = (old: string, text: string): Move => ["edit_file", { path: file, old, new: text }];
  const moves = [
    edit(WRONG, BROKEN),
    ["run_check"] as Move,
    edit(BROKEN, "42"),
    sh(`(${check}) 2>&1; echo "exit $?"`),
  ];
  const result = await solve(layout, moves, sandbox, home);
  expect(result.error).toBeUndefined();
  expect(result.evidence?.verdict).toBe("fixed");
  const [, broken, , inShell] = toolResults(result);
  expect(broken).toContain("The check failed");
  expect(broken).toMatch(/syntax ?error|expected expression|illegal start|closing delimiter/i);
  expect(inShell).toMatch(/exit 0\s*$/);
  expect([result.status, result.rounds[0].check?.passed]).toEqual(["done", true]);
  expect(changedBy(result.patch)).toEqual([expect.stringContaining(file)]);
  expect(readFileSync(join(project, file), "utf8")).toBe(before);
}

/** The message with which the run stops, before any call. */
export async function refusalOf(layout: Omit<Layout, "file">, sandbox?: Config["sandbox"]) {
  const { status, calls, error } = await solve(layout, [], sandbox);
  expect([status, calls], error).toEqual(["failed", 0]);
  return error;
}
