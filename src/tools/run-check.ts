import { z } from "zod";
import type { CheckRunner } from "../checks/check.ts";
import type { Workspace } from "../domain/workspace.ts";
import { verdictLine } from "../events/patch-notes.ts";
import { defineTool } from "./define-tool.ts";
import type { WorkerTool } from "./tool.ts";

export function runCheckTool(workspace: Workspace, check: CheckRunner): WorkerTool {
  return defineTool(
    "run_check",
    "Run the check on the project as you have changed it, in a fresh copy, as it would be run on a patch.",
    z.strictObject({}),
    async (_, signal) => {
      const files = { snapshot: await workspace.snapshot() };
      const outcome = await check.run("", { signal, files, isTrial: true });
      const { passed, score, output, evidence, warnings = [] } = outcome;
      const scored =
        !score || score === Number(passed) ? "" : `, with a score of ${Number(score.toFixed(3))}`;
      const result = `The check ${passed ? "passed" : "failed"}${scored}.`;
      // The words for a failure are meant for the user, who can lift a protection.
      const verdict = evidence && evidence.verdict !== "failed" && verdictLine(outcome);
      return { text: [result, verdict, ...warnings, output].filter(Boolean).join("\n") };
    },
  );
}
