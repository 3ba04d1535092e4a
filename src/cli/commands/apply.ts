import type { Command } from "commander";
import { homeFolder } from "../../config/location.ts";
import { ConductorError, messageOf } from "../../errors.ts";
import type { RunEvent } from "../../events/events.ts";
import { needsForce, VERDICT_WORDS, verdictOf } from "../../events/patch-notes.ts";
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
    .option("--force", "apply a patch that did not pass its check")
    .action(async (given: string, { step, force }: { step?: string; force?: boolean }) => {
      const [record, events] = await withRuns(
        (runs) => [runs.record(given), runs.store.events(given)] as const,
      );
      const { id } = record.result;
      const chosen = chosenPatch(record, step);
      const verdict = verdictOf(chosen.candidate.check);
      const whose = step === undefined ? `run ${id}` : `step ${step} of run ${id}`;
      if (needsForce(verdict) && !force)
        throw new ConductorError(
          "invalid_input",
          `The patch of ${whose} ${VERDICT_WORDS[verdict]}, so it is applied only with --force. To read it: conductor show ${id} --patch${step ? ` --step ${step}` : ""}`,
        );
      const [{ applyCandidate }, { HalfWritten }, { loadConfig }] = await Promise.all([
        import("../../engine/apply.ts"),
        import("../../workspace/apply/writer.ts"),
        import("../../config/load.ts"),
      ]);
      const [{ env }, { root }, signal] = [process, chosen.workspace, interruption()];
      try {
        const { changes, wasTestedAgain } = await applyCandidate({
          ...chosen,
          record,
          snapshot: baselineOf(events),
          loadConfig: () => loadConfig(configFlag(command), env),
          home: homeFolder(env),
          env,
          say,
          signal,
        });
        const words = wasTestedAgain
          ? "passed the check on the project as it is now"
          : VERDICT_WORDS[verdict];
        print(
          printable(
            [`Applied the patch of ${whose} to ${root}. It ${words}.`, ...summaryOf(changes)].join("\n"),
          ),
        );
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
  return events.flatMap((event) =>
    event.type === "checked" && event.path === "" ? (event.snapshot ?? []) : [],
  )[0];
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
