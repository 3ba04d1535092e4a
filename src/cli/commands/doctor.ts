import type { Command } from "commander";
import { diagnose } from "../../engine/diagnose.ts";
import { limitSettings } from "../../config/limits.ts";
import { printable } from "../../text/printable.ts";
import { numberFlag } from "../flags.ts";
import { withEngine } from "../open-engine.ts";
import { EXIT, interruption, print, printJson, table } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("test the config, the store and the sandbox, and send each worker one small request")
    .option("--max-seconds <n>", "how long each worker has to reply", numberFlag(limitSettings.seconds), 60)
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
      print(printable(table(rows)));
    });
}
