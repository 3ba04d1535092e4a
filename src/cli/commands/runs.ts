import type { Command } from "commander";
import { z } from "zod";
import type { ListOptions } from "../../runs/store.ts";
import { formatUsd } from "../../text/format.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/shorten.ts";
import { numberFlag } from "../flags.ts";
import { withRuns } from "../open-engine.ts";
import { print, printJson, say, table } from "../terminal.ts";

const PAGE_SIZE = 100;

export function define(command: Command): void {
  command
    .description("list stored runs, newest first")
    .option("--limit <n>", "how many to list", numberFlag(z.int().min(1)), PAGE_SIZE)
    .option("--before <id>", "list those older than this run")
    .option("--search <text>", "list those with all of these words near the start of their task")
    .option("--json", "print a JSON array")
    .action(async ({ json, ...options }: ListOptions & { json?: boolean }) => {
      const found = await withRuns(({ store }) => store.list(options));
      if (found.length === options.limit)
        say(`For older runs, add --before ${found.at(-1)?.id} or raise --limit.`);
      for (const { damaged } of found) if (damaged) say(`warning: ${damaged}`);
      if (json) return printJson(found);
      if (found.length === 0) return say("No run was found.");
      const rows = found.map(({ id, status, startedAt, usage, task, damaged }) => [
        id,
        damaged ? "damaged" : status,
        // Swedish dates are ISO dates in local time.
        new Date(startedAt).toLocaleString("sv").slice(0, 16),
        damaged ? "unknown" : `${usage.reservedUsd ? "up to " : ""}${formatUsd(usage.usd)}`,
        printable(oneLine(task, 60)),
      ]);
      print(table([["id", "status", "started", "cost", "task"], ...rows]));
    });
}
