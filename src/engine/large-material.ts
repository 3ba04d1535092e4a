// What a run does with attached text that no prompt could hold.
import { isCustomPlanner } from "../conductor/planners/custom.ts";
import { isStrategyChoice, type PlannerChoice } from "../config/planner.ts";
import type { MaterialSpec } from "../domain/spec.ts";
import type { Task } from "../domain/task.ts";
import { ConductorError } from "../errors.ts";
import { isLarge } from "../files/file-parts.ts";
import { CHARACTERS_PER_TOKEN } from "../pool/context.ts";
import type { Pool } from "../pool/pool.ts";
import { findsFiles } from "../pool/worker.ts";
import { isDividedPlan } from "./given-plan.ts";
import type { Projects } from "./projects.ts";
import type { TaskOptions } from "./request.ts";

interface Means {
  pool: Pool;
  projects: Projects;
  planner: PlannerChoice | undefined;
  unconfined: boolean;
}

/** Whether the caller or the config has chosen `divide`. Its own preview may come back as the given plan. */
function asksToDivide({ strategy, plan }: TaskOptions, planner: PlannerChoice | undefined): boolean {
  if (strategy) return strategy === "divide";
  return plan ? isDividedPlan(plan) : isStrategyChoice(planner) && planner.strategy === "divide";
}

/** Workers compute over large material with a shell. Where none of them could, it is divided. */
export async function treatMaterial(
  task: Task,
  options: TaskOptions,
  { pool, projects, planner, unconfined }: Means,
): Promise<{ material?: MaterialSpec; divides: boolean }> {
  const { files = [], output } = task;
  if (options.strategy === "divide" && files.length === 0)
    throw new ConductorError(
      "invalid_input",
      'The divide strategy reads attached text, and there is none. Name some in "files" (--file), or name a project.',
    );
  const isAsked = asksToDivide(options, planner) && files.length > 0 && !output?.tools;
  const window = task.project ? undefined : pool.inOrderOfAsking[0]?.contextTokens;
  const fits = window && window * CHARACTERS_PER_TOKEN;
  if (!isAsked && !isLarge(files, fits)) return { divides: false };
  const bytes = files.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
  if (isAsked) return { material: { bytes }, divides: true };

  // A config that lifts the sandbox does so for the projects that the user names, and not for any file.
  const sandbox = await projects
    .sandboxFor({ unconfined }, !unconfined && !task.project)
    .catch(() => undefined);
  const material: MaterialSpec = { bytes, fits, shell: unconfined ? "unconfined" : "confined" };
  if (sandbox && !output?.tools && pool.ranked.some((worker) => findsFiles(worker, { task, material })))
    return { material, divides: false };
  if (!isLarge(files)) return { divides: false };
  // In a project, workers can still read and search the files that are its own.
  const isChosen = options.strategy ?? options.plan ?? options.check ?? task.project ?? output?.tools;
  return { material: { bytes }, divides: isChosen === undefined && !isCustomPlanner(planner) };
}
