import { once } from "node:events";
import type { Command } from "commander";
import { z } from "zod";
import type { RewardSettings } from "../../train/rewards/rewards.ts";
import { countOf } from "../../text/format.ts";
import { numberFlag } from "../flags.ts";
import { accessOf, addListenFlags, type ListenFlags } from "../listen-flags.ts";
import { withEngine } from "../open-engine.ts";
import { interruption, say } from "../terminal.ts";

interface ServeFlags extends ListenFlags, RewardSettings {
  maxRuns: number;
  drainSeconds: number;
}

export function define(command: Command): void {
  addListenFlags(command.description("serve the OpenAI-compatible API, MCP, rewards and the viewer"))
    .option(
      "--max-runs <n>",
      "runs at once; past it MCP runs wait, and others get 429",
      numberFlag(z.int().min(1)),
      64,
    )
    .option(
      "--drain-seconds <n>",
      "how long runs may go on after SIGTERM or Ctrl-C",
      numberFlag(z.number().min(0).max(604_800)),
      60,
    )
    .option("--judge <worker>", "the model that the judge grader of /v1/rewards asks")
    .option("--grader-command <command>", "the command grader of /v1/rewards")
    .option("--grade-code", "let /v1/rewards run its callers' Python tests, in the sandbox")
    .option("--queue <url>", "hand the runs of /v1/rewards to the runners of this Valkey or Redis server")
    .action(async (flags: ServeFlags) => {
      const { maxRuns, drainSeconds, judge, graderCommand, gradeCode, queue } = flags;
      const rewards = { judge, graderCommand, gradeCode, queue, onNotice: say };
      const { serve } = await import("../../http/serve.ts");
      const { address, notice, shown } = await accessOf(flags);
      await withEngine(command, async (engine) => {
        const server = await serve(engine, { ...address, maxRuns, rewards });
        const stopped = once(interruption(), "abort");
        say(`Listening on ${server.url} for up to ${countOf(maxRuns, "run")} at once.`);
        say(notice);
        say(`Open the viewer at ${server.url}/${shown ? `#token=${shown}` : ""}`);
        say("The OpenAI-compatible API is at /v1, and MCP at /mcp.");
        await stopped;
        const { liveCount } = engine.runs;
        if (liveCount > 0) {
          say(
            `Waiting up to ${drainSeconds} s for ${countOf(liveCount, "run")}. Ctrl-C again stops at once.`,
          );
        }
        await server.drain(drainSeconds);
      });
    });
}
