import { singleStepPlan } from "../../conductor/planner.ts";
import type { Engine, Prepared } from "../../engine/engine.ts";
import { BUDGET_KEYS, EFFORT_PRESETS, mergeLimits } from "../../config/limits.ts";
import { isPolicyChoice } from "../../config/planner.ts";
import type { TaskOptions } from "../../engine/request.ts";
import type { RunSpec } from "../../domain/spec.ts";
import type { Task } from "../../domain/task.ts";
import type { AnsweringWorker } from "../../pool/worker.ts";
import { oneLine } from "../../text/shorten.ts";
import { suggest } from "../../text/suggest.ts";
import { HttpError } from "../errors.ts";
import { taskOf } from "./conversation.ts";
import { type ApiRequest, badRequest } from "./request.ts";
import type { Takeover } from "./tool-results.ts";

export const MODELS = ["conductor-mini", "conductor", "conductor-ultra"];

export function checkModel(model: string): void {
  if (MODELS.includes(model)) return;
  const message = `There is no model "${oneLine(model, 60)}". ${suggest(model, MODELS)}`;
  throw new HttpError(404, "model_not_found", message, { param: "model" });
}

/** A new run for the request, shaped by its model. */
export async function prepareRun(
  engine: Engine,
  request: ApiRequest,
  takeover?: Takeover,
): Promise<Prepared> {
  const task = taskOf((takeover ?? request).messages);
  if (request.output) task.output = request.output;
  const prepared = await engine.prepare(task, optionsFor(engine, request), { remote: { roots: [] } });
  prepared.warnings.push(...request.warnings);
  prepared.spec.api = engine.registry.secrets.hideIn(request.head);
  if (takeover) takeOver(prepared.spec, takeover);
  const worker = bestFor(task, prepared.deps.pool.inOrderOfAsking);
  if (!worker && task.output?.tools) {
    throw badRequest("tools", "no worker in the pool can call tools. Add a hosted model, or leave them out.");
  }
  // A policy plans without a model call, so it costs `conductor-mini` no time.
  if (worker && request.model === "conductor-mini" && !isPolicyChoice(engine.config.planner)) {
    prepared.spec.plan ??= singleStepPlan(worker.name, "conductor-mini asks the best suitable worker.");
  }
  return prepared;
}

/** The same worker goes on, with no new plan and no new budget. */
function takeOver(spec: RunSpec, { worker, budget }: Takeover): void {
  for (const key of BUDGET_KEYS) spec.limits[key] = Math.min(spec.limits[key], budget[key]);
  if (worker && spec.workers.includes(worker))
    spec.plan = singleStepPlan(worker, "It goes on with its tool calls.");
}

function optionsFor({ config }: Engine, { model, options }: ApiRequest): TaskOptions {
  let preset: TaskOptions = {};
  if (model === "conductor-mini") preset = { effort: "low" };
  if (model === "conductor-ultra" && !options.effort) {
    const usual = mergeLimits(config.limits);
    const { depth, rounds } = EFFORT_PRESETS.high;
    preset = { effort: "high", depth: Math.max(depth, usual.depth), rounds: Math.max(rounds, usual.rounds) };
  }
  return { ...preset, ...options };
}

function bestFor({ images, output }: Task, ranked: readonly AnsweringWorker[]): AnsweringWorker | undefined {
  const able = output?.tools ? ranked.filter((worker) => worker.traits.tools) : ranked;
  return (images && able.find((worker) => worker.seesImages)) ?? able[0];
}
