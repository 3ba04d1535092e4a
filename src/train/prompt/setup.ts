import { checkPlannerName } from "../../config/planner.ts";
import type { Engine } from "../../engine/engine.ts";
import { invalidInput } from "../../errors.ts";
import { designExperiment, isPrompted } from "../../eval/experiment/create-design.ts";
import { Fingerprints } from "../../eval/experiment/fingerprints.ts";
import { countOf } from "../../text/format.ts";
import type { TrainingSettings } from "../training.ts";
import type { Setup } from "./trials.ts";

export interface PromptSettings extends Omit<TrainingSettings, "meanCalls" | "meanUsd" | "optionCues"> {
  /** The worker that plans. By default, the config's planner. */
  planner?: string;
  /** The worker that rewrites the prompt. By default, the best of those that are trained with. */
  rewriter?: string;
}

/** Throws a `ConductorError` for a pool, a planner or a rewriter with which no prompt could be learned. */
export async function setUp(engine: Engine, settings: PromptSettings): Promise<Setup> {
  const { tasks, source, holdOut, poolSize, planner, seed = 0 } = settings;
  const { registry, config } = engine;
  if (config.plannerPrompt === "short")
    throw invalidInput('The short prompt has no advice to rewrite. Remove "plannerPrompt" from the config.');
  if (planner !== undefined) checkPlannerName(planner, registry.entries, "--planner");
  if (!isPrompted(engine, planner))
    throw invalidInput(
      "The config's planner is no model, so it reads no prompt. Name a worker with --planner.",
    );

  const leftOut = [...(holdOut ? registry.select(holdOut) : []), ...registry.voters];
  const workers = registry.select(settings.workers).filter((name) => !leftOut.includes(name));
  if (workers.length === 0)
    throw invalidInput("No model is left to train with. Check --workers and --hold-out.");
  if (poolSize && poolSize.min > workers.length)
    throw invalidInput(
      `--pool-size: there are only ${countOf(workers.length, "model")} to draw from. Lower it.`,
    );
  const live = registry.pool(workers, engine.ranking()).ranked.filter(({ traits }) => !traits.replayed);
  const named = planner ?? config.planner;
  if (named === undefined && workers.length - live.length >= (poolSize?.min ?? workers.length))
    throw invalidInput(
      "A pool may hold only recorded workers, which cannot plan. Name a live one with --planner.",
    );

  const rewriter = settings.rewriter ?? live[0]?.name ?? (typeof named === "string" ? named : undefined);
  if (rewriter === undefined)
    throw invalidInput("No worker in use can write a prompt. Name one with --rewriter.");
  checkPlannerName(rewriter, registry.entries, "--rewriter");
  const { replayed, sha256 } = await new Fingerprints(engine).model(rewriter);
  if (replayed) throw invalidInput(`--rewriter: ${rewriter} only replays answers. Name a live model.`);

  const design = await designExperiment(engine, {
    ...settings,
    benchmarks: [{ name: source, tasks }],
    workers,
    methods: ["conductor"],
    planners: planner === undefined ? undefined : [planner],
  });
  return { engine, design, seed, poolSize, rewriter: { name: rewriter, sha256 } };
}
