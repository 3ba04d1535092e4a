import type { Command } from "commander";
import { homeFolder } from "../../config/location.ts";
import { evidenceOf, needsForce } from "../../domain/verdict.ts";
import { ConductorError, messageOf } from "../../errors.ts";
import type { RunEvent } from "../../events/events.ts";
import { verdictLine } from "../../events/patch-notes.ts";
import { printable } from "../../text/printable.ts";
import type { Change } from "../../workspace/apply/entries.ts";
import { chosenPatch } from "../chosen-patch.ts";
import { configFlag, withRuns } from "../open-engine.ts";
import { EXIT, interruption, print, say } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("put a run's patch in its project")
    .argument("<id>", "the run's id, or its start")
    .option("--step <path>", "take the patch of this step, not the answer's")
    .option("--force", "apply a patch that failed, or that mends nothing while your check still fails")
    .action(async (given: string, { step, force }: { step?: string; force?: boolean }) => {
      const [record, events] = await withRuns(
        (runs) => [runs.record(given), runs.store.events(given)] as const,
      );
      const { id } = record.result;
      const chosen = chosenPatch(record, step);
      const { check } = chosen.candidate;
      const whose = step === undefined ? `run ${id}` : `step ${step} of run ${id}`;
      if (needsForce(check) && !force)
        throw new ConductorError(
          "invalid_input",
          `The patch of ${whose} ${evidenceOf(check).verdict === "failed" ? "failed" : "mends nothing while the check still fails"}, so it is applied only with --force. To read it: conductor show ${id} --patch${step ? ` --step ${step}` : ""}\n${verdictLine(check)}`,
        );
      const [{ applyCandidate }, { HalfWritten }, { loadConfig }] = await Promise.all([
        import("../../engine/apply.ts"),
        import("../../workspace/apply/writer.ts"),
        import("../../config/load.ts"),
      ]);
      const [{ env }, { root }, signal] = [process, chosen.workspace, interruption()];
      try {
        const { changes, testedAgain } = await applyCandidate({
          ...chosen,
          record,
          snapshot: baselineOf(events),
          loadConfig: () => loadConfig(configFlag(command), env),
          home: homeFolder(env),
          env,
          say,
          signal,
        });
        const lines = [
          `Applied the patch of ${whose} to ${root}.${testedAgain ? " It was tested on the project as it is now." : ""}`,
          ...summaryOf(changes),
          verdictLine(testedAgain ?? check),
        ];
        print(printable(lines.join("\n")));
      } catch (cause) {
        if (cause instanceof HalfWritten)
          throw new Error(
            `Only part of the patch is in ${root}. Mend this, then apply it again: ${cause.message}`,
            { cause },
          );
        const outcome = `The patch was not applied to ${root}, and no file was changed.`;
        if (!signal.aborted) throw new Error(`${outcome} ${messageOf(cause)}`, { cause });
        say(outcome);
        process.exitCode = EXIT.interrupted;
      }
    });
}

function baselineOf(events: readonly RunEvent[]): string | undefined {
  return events.flatMap((event) => (event.type === "checked" ? (event.snapshot ?? []) : []))[0];
}

function summaryOf(changes: readonly Change[]): string[] {
  const moved = new Set(changes.map(({ movedFrom }) => movedFrom));
  return changes.flatMap(({ path, before, after, movedFrom, isMerged }) => {
    const note = isMerged ? ", merged with your changes" : "";
    if (movedFrom) return `  renamed ${movedFrom} to ${path}${note}`;
    if (!after) return moved.has(path) ? [] : `  deleted ${path}`;
    return `  ${before ? "changed" : "added"} ${path}${note}`;
  });
}
