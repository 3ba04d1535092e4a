import type { Command } from "commander";
import { isResumable } from "../../runs/runs.ts";
import { reportResult, runToEnd } from "../finish-run.ts";
import { withEngine, withRuns } from "../open-engine.ts";
import { addBudgetFlags, type BudgetFlags, limitsFromFlags } from "../task-flags.ts";
import { interruption, say } from "../terminal.ts";
import { showRunProgress } from "../view/run-progress.ts";

interface ResumeFlags extends BudgetFlags {
  retry?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  command
    .description("go on with an interrupted run, repeating no finished call")
    .argument("<id>", "the run's id, or its start")
    .option("--retry", "also go on with a partial or failed run, and try its skipped and failed steps again");
  addBudgetFlags(command)
    .option("--json", "print one JSON document")
    .action(async (id: string, { json, retry, ...flags }: ResumeFlags) => {
      const record = await withRuns((runs) => runs.record(id));
      const { status } = record.result;
      if (!isResumable(status, retry) && status !== "running" && status !== "waiting") {
        await withRuns((runs) => reportResult(record, json, runs));
        if (isResumable(status, true)) say("To try its skipped and failed steps again, add --retry.");
        return;
      }
      const given = Object.entries(limitsFromFlags(flags)).filter(([, value]) => value !== undefined);
      const options = { retry, limits: given.length > 0 ? Object.fromEntries(given) : undefined };
      await withEngine(command, async (engine) => {
        const interrupted = interruption();
        const live = await engine.resume(id, { ...options, onEvent: showRunProgress(record) });
        reportResult(await runToEnd(live, interrupted), json, engine.runs);
      });
    });
}
