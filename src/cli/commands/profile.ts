import type { Command } from "commander";
import { benchmarkName } from "../../eval/experiment/design.ts";
import { countOf } from "../../text/format.ts";
import { withEngine } from "../open-engine.ts";
import { addSurveyFlags, runSurvey, type SurveyFlags } from "../survey.ts";
import { readTaskFile } from "../task-file-flags.ts";
import { EXIT, interruption, print, printJson, say } from "../terminal.ts";
import { profilesText } from "../view/profiles.ts";

export function define(command: Command): void {
  command.description("measure each worker on a task file, for the planner to see");
  addSurveyFlags(command).action(async (source: string, flags: SurveyFlags) => {
    const tasks = await readTaskFile(source, flags);
    const [{ prepareSurvey }, { onCommonTasks }, { talliesOf }] = await Promise.all([
      import("../../train/prepare-survey.ts"),
      import("../../train/survey.ts"),
      import("../../train/tallies.ts"),
    ]);
    await withEngine(command, async (engine) => {
      const { profiles } = engine;
      // Nothing is bought that could not be stored.
      await profiles.recordMeasurements(new Map());
      const prepared = await prepareSurvey(engine, { ...flags, tasks, source, onNotice: say });
      const survey = await runSurvey(prepared, flags, interruption());
      const tallies = talliesOf(onCommonTasks(survey), benchmarkName(source));
      await profiles.recordMeasurements(tallies);
      const shared = survey.common.tasks.length;
      if (tallies.size > 1 && shared < tasks.length)
        say(`The workers are measured on the ${countOf(shared, "task")} that all of them have a reply to.`);

      const workers = survey.workers.flatMap(({ name, traits }) => {
        const { measured, domains = [] } = profiles.of(name) ?? {};
        const replayed = traits.replayed ?? false;
        return measured && tallies.has(name) ? [{ name, replayed, ...measured, domains }] : [];
      });
      workers.sort((a, b) => b.accuracy - a.accuracy);
      if (flags.json) printJson({ workers, warnings: survey.warnings });
      else if (workers.length > 0) print(profilesText(workers, engine.ranking()));
      if (survey.stoppedBy) process.exitCode = EXIT.partial;
      else if (tallies.size < survey.workers.length)
        process.exitCode = tallies.size > 0 ? EXIT.partial : EXIT.failed;
    });
  });
}
