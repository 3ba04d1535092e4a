import type { Command } from "commander";
import { diagnose } from "../../engine/diagnose.ts";
import { limitSettings } from "../../config/limits.ts";
import { formatUsd } from "../../text/format.ts";
import { printable } from "../../text/printable.ts";
import { numberFlag } from "../flags.ts";
import { withEngine } from "../open-engine.ts";
import { EXIT, interruption, print, printJson, table } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description(
      "test the config, the store and the sandbox, and send each worker a plan request and a tool turn",
    )
    .option(
      "--max-seconds <n>",
      "how long a worker has for each of the two",
      numberFlag(limitSettings.seconds),
      60,
    )
    .option("--json", "print a JSON array")
    .action(async ({ maxSeconds, json }: { maxSeconds: number; json?: boolean }) => {
      const interrupted = interruption();
      const findings = await withEngine(command, (engine) => diagnose(engine, maxSeconds, interrupted));
      interrupted.throwIfAborted();
      if (findings.some(({ ok }) => !ok)) process.exitCode = EXIT.failed;
      if (json) return printJson(findings);
      const rows = findings.flatMap(({ name, ok, detail, warnings }) => [
        [ok ? "ok" : "FAILED", name, detail],
        ...warnings.map((warning) => ["", "", `warning: ${warning}`]),
      ]);
      const spent = findings.reduce((sum, { usd = 0 }) => sum + usd, 0);
      print(printable(table(rows)));
      print(
        `\nThese tests cost ${formatUsd(spent)}. Keys and home paths are left out, so you can put this in a bug report.`,
      );
    });
}
