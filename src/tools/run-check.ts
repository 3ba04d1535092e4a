import { z } from "zod";
import type { CheckRunner } from "../checks/check.ts";
import type { Workspace } from "../domain/workspace.ts";
import { defineTool } from "./define-tool.ts";
import type { WorkerTool } from "./tool.ts";

export function runCheckTool(workspace: Workspace, check: CheckRunner): WorkerTool {
  return defineTool(
    "run_check",
    "Run the user's check on the project as you have changed it, in a fresh copy, just as your work will be judged.",
    z.strictObject({}),
    async (_, signal) => {
      const files = { snapshot: await workspace.snapshot() };
      const { passed, score, output, warnings = [] } = await check.run("", { signal, files, isTrial: true });
      const scored = score === undefined || score === Number(passed) ? "" : `, with a score of ${score}`;
      const verdict = `The check ${passed ? "passed" : "failed"}${scored}.`;
      return { text: [verdict, ...warnings, output].filter(Boolean).join("\n") };
    },
  );
}
