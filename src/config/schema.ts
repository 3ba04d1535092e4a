import { z } from "zod";
import { checkSettings } from "../checks/settings.ts";
import { isCustomPlanner, type Planner } from "../conductor/planners/custom.ts";
import { PLANNER_PROMPTS } from "../conductor/planners/planner-prompt.ts";
import { CONDUCTOR_NAME } from "../recursion/nesting.ts";
import { ConductorError } from "../errors.ts";
import { isCustomWorker, type Worker, customWorkerSettings } from "../pool/custom-worker.ts";
import { sandboxSettings } from "../sandbox/settings.ts";
import { dotted, type KeyPath, validate } from "../text/validate.ts";
import { toolSettings } from "../tools/settings.ts";
import { limitSettings } from "./limits.ts";
import { checkPlannerName, plannerSettings } from "./planner.ts";
import { type WorkerSettings, workerSettings } from "./worker-settings.ts";

const PROMPT_CHOICES = 'must be "full", "short" or {"file": FILE}.';

export const configSchema = z.strictObject({
  $schema: z.string().optional(),
  planner: plannerSettings.optional(),
  workers: z
    .array(workerSettings)
    .min(1)
    .optional()
    .describe("By default, those of the API keys that are set, or else of a running Ollama."),
  limits: z
    .strictObject({
      ...limitSettings,
      dailyUsd: z.number().min(0).optional().describe("Dollars a day, for all runs and processes together."),
    })
    .optional(),
  allow: z.array(z.string().min(1)).optional().describe("Folders from which MCP callers may attach files."),
  checks: z.record(z.string(), checkSettings).optional().describe("Checks that a caller may name."),
  tools: toolSettings.optional(),
  sandbox: sandboxSettings.optional(),
  showModelNames: z.boolean().optional().describe("Tell the planner which model each worker is."),
  plannerPrompt: z
    .union(
      [z.enum(PLANNER_PROMPTS, PROMPT_CHOICES), z.strictObject({ file: z.string().min(1) })],
      PROMPT_CHOICES,
    )
    .optional()
    .describe(
      '"short" drops the rules and examples, for a planner that was trained without them. A file from "conductor train --learn prompt" replaces the advice and examples.',
    ),
});

type FileConfig = z.infer<typeof configSchema>;

/** The config file's shape. In a program, a worker or the planner may also be your own object. */
export interface Config extends Omit<FileConfig, "workers" | "planner"> {
  workers?: (WorkerSettings | Worker)[];
  planner?: FileConfig["planner"] | Worker | Planner;
}

const looseConfig = configSchema.extend({
  planner: z.unknown().optional(),
  workers: z.array(z.unknown()).min(1).optional(),
});

export function parseConfig(input: unknown, placeOf: (path: KeyPath) => string = dotted): Config {
  const check = <Schema extends z.ZodType>(
    schema: Schema,
    value: unknown,
    ...at: KeyPath
  ): z.output<Schema> =>
    validate(schema, value, "invalid_config", (path) => placeOf([...at, ...path]) || "The config");
  // A caller's own object is checked but not copied, so that its methods keep their `this`.
  const own = (worker: Worker, ...at: KeyPath): Worker =>
    check(customWorkerSettings, worker, ...at) && worker;

  const { workers: listed, planner: named, ...rest } = check(looseConfig, input);
  const workers = listed?.map((entry, index) =>
    isCustomWorker(entry) ? own(entry, "workers", index) : check(workerSettings, entry, "workers", index),
  );
  const names = new Set<string>();
  for (const [index, { name }] of (workers ?? []).entries()) {
    const isReserved = name === CONDUCTOR_NAME || name === "check";
    if (isReserved || names.has(name)) {
      const fault = isReserved ? "is reserved" : "is used twice";
      throw new ConductorError(
        "invalid_config",
        `${placeOf(["workers", index, "name"])}: "${name}" ${fault}. Rename it.`,
      );
    }
    names.add(name);
  }

  let planner: Config["planner"];
  if (isCustomWorker(named)) planner = own(named, "planner");
  else planner = isCustomPlanner(named) ? named : check(plannerSettings.optional(), named, "planner");
  if (workers && typeof planner === "string") checkPlannerName(planner, workers, placeOf(["planner"]));
  return { ...rest, workers, planner };
}
