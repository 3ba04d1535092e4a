import { once } from "node:events";
import type { Command } from "commander";
import { z } from "zod";
import type { Engine } from "../../engine/engine.ts";
import { ConductorError } from "../../errors.ts";
import type { QueueServer } from "../../eval/queue/connect.ts";
import { countOf } from "../../text/format.ts";
import { oneLine } from "../../text/shorten.ts";
import { numberFlag, repeated } from "../flags.ts";
import { withEngine } from "../open-engine.ts";
import { interruption, say } from "../terminal.ts";

interface RunnerFlags {
  queue: string;
  concurrency: number;
  planner?: string[];
  repos?: string;
  python?: string;
}

export function define(command: Command): void {
  command
    .description("take evaluation and reward trials from a queue, and run them with this machine's keys")
    .requiredOption("--queue <url>", "the Valkey or Redis server, such as redis://127.0.0.1:6379")
    .option("--concurrency <n>", "trials at once", numberFlag(z.int().min(1)), 8)
    .option(
      "--planner <file>",
      "a policy file or a planner's module that trials may plan with (repeatable)",
      repeated,
    )
    .option("--repos <folder>", "take repository tasks, in the clones that this folder holds")
    .option("--python <path>", "the Python that runs their tests, such as a virtual environment's")
    .action(async (flags: RunnerFlags) => {
      const [{ connectQueue }, { sharedPacer }] = await Promise.all([
        import("../../eval/queue/connect.ts"),
        import("../../eval/queue/shared-pacer.ts"),
      ]);
      const server = await connectQueue(flags.queue);
      try {
        const pacer = sharedPacer(server.redis);
        await withEngine(command, (engine) => serveUntilStopped(engine, server, flags), { pacer });
      } finally {
        server.close();
      }
    });
}

async function serveUntilStopped(engine: Engine, server: QueueServer, flags: RunnerFlags): Promise<void> {
  const { concurrency, planner: policies, repos, python } = flags;
  const { serveQueue } = await import("../../eval/queue/open.ts");
  const faults = engine.registry.entries.flatMap(({ worker }) =>
    worker instanceof ConductorError ? [worker] : [],
  );
  if (faults[0] && faults.length === engine.registry.entries.length) throw faults[0];
  for (const fault of faults) say(`warning: ${fault.message}`);

  let trials = 0;
  let lastRefusal: string | undefined;
  const runner = await serveQueue(engine, server, {
    concurrency,
    policies,
    repos,
    python,
    onTrial(final) {
      if (final.type === "end") trials += 1;
      else if (final.why !== lastRefusal) say(`Refused a trial: ${oneLine((lastRefusal = final.why), 500)}`);
    },
  });
  const stopped = once(interruption(), "abort");
  say(`Taking up to ${countOf(concurrency, "trial")} at once from the queue at ${server.address}.`);
  await stopped;
  say("Finishing the trials in hand. Ctrl-C again stops at once, and leaves them to other runners.");
  await runner.close();
  say(`Ran ${countOf(trials, "trial")}.`);
}
