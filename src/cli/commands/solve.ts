import type { Command } from "commander";
import { reportResult, runToEnd } from "../finish-run.ts";
import { offerAgents } from "../offer-agents.ts";
import { configFlag, withEngine } from "../open-engine.ts";
import { addTaskFlags, prepareTask, readTask, type TaskFlags } from "../task-flags.ts";
import { interruption } from "../terminal.ts";
import { showRunProgress } from "../view/run-progress.ts";

export function define(command: Command): void {
  addTaskFlags(command.description("solve a task")).action(async (argument: string, flags: TaskFlags) => {
    const task = await readTask(argument);
    const offer = await offerAgents(configFlag(command));
    await withEngine(
      command,
      async (engine) => {
        const prepared = await prepareTask(engine, task, flags);
        const interrupted = interruption();
        const live = engine.start(prepared, { onEvent: showRunProgress() });
        void prepared.lateInput?.then((warning) => live.run.noteMissingInput(warning));
        reportResult(await runToEnd(live, interrupted), flags.json, engine.runs);
      },
      offer,
    );
  });
}
