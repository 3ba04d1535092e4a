import { expect } from "vitest";
import { runTests } from "../../../src/checks/reports/run-tests.ts";
import type { TestResults } from "../../../src/checks/reports/test-results.ts";
import type { Workspace } from "../../../src/domain/workspace.ts";
import type { SandboxSettings } from "../../../src/sandbox/settings.ts";
import type { Executed } from "../../../src/system/run-process.ts";
import { openWorkspaces } from "../../support/workspaces.ts";

/** Each name with its status, and its message if it has one. */
export const summary = (tests: TestResults) =>
  Object.fromEntries(
    [...tests].map(([name, result]) => [
      name,
      "message" in result ? `${result.status}: ${result.message}` : result.status,
    ]),
  );

/** Apart from times, and from the order of what runs side by side. */
const seen = ({ exitCode, transcript }: Executed) => ({
  exitCode,
  lines: transcript
    .replace(/\(cached\)/g, "0s")
    .replace(/\d[\d.:]*/g, "0")
    .replace(/\b0 ?m?s\b/g, "0")
    .split("\n")
    .sort(),
});

/** Runs shell lines in fresh copies of a project. */
export async function runnerIn(project: string, sandbox?: SandboxSettings) {
  const workspaces = await openWorkspaces(project, sandbox);
  const inCopy = <T>(work: (workspace: Workspace) => Promise<T>) => {
    const workspace = workspaces.open(undefined, "check");
    return work(workspace).finally(() => workspace.close());
  };
  const run = async (line: string) => {
    const executed = await inCopy((workspace) => runTests(workspace, workspaces, ["sh", "-c", line], {}));
    return { ...executed, results: summary(executed.tests) };
  };
  /** Also expects the exit code and the output of a run that nothing listens to. */
  const runUnnoticed = async (line: string) => {
    const plain = await inCopy((workspace) => workspace.exec(["sh", "-c", line], {}));
    const executed = await run(line);
    expect(seen(executed)).toEqual(seen(plain));
    return executed;
  };
  return { run, runUnnoticed };
}
