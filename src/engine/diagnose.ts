import { singleStepPlan } from "../conductor/planner.ts";
import { PromptedPlanner } from "../conductor/planners/prompted.ts";
import { ConductorError, messageOf } from "../errors.ts";
import { stepsOf } from "../events/result.ts";
import { type AnsweringWorker, isAnswering } from "../pool/worker.ts";
import { Pool } from "../pool/pool.ts";
import { findSandbox } from "../sandbox/find-sandbox.ts";
import { requireGit } from "../workspace/git.ts";
import { formatSeconds, formatUsd } from "../text/format.ts";
import type { Engine } from "./engine.ts";
import { mergeLimits } from "../config/limits.ts";

export interface Finding {
  name: string;
  ok: boolean;
  /** What was seen or, when it is not ok, the cause and the fix. */
  detail: string;
  warnings: string[];
}

const PROBE = "Reply with the single word: ready";

/** Tests the store, the sandbox, the planner and each worker, the last two with one small real request each. */
export async function diagnose(engine: Engine, seconds: number, signal?: AbortSignal): Promise<Finding[]> {
  const probes = engine.registry.entries.map(({ name, worker }) =>
    finding(name, async () => {
      if (worker instanceof ConductorError) throw worker;
      return isAnswering(worker) ? probe(worker, engine, seconds, signal) : { detail: "needs no model" };
    }),
  );
  const planner = finding("planner", async () => {
    const { model } = await engine.planner();
    const isOutsider = model && !engine.registry.entries.some(({ worker }) => worker === model);
    return isOutsider ? probe(model, engine, seconds, signal) : { detail: model?.name ?? "ready" };
  });
  const store = finding("store", async () => ({
    detail: `${engine.context.home}, ${formatUsd(engine.runs.spentToday())} spent today`,
  }));
  const sandbox = finding("sandbox", () => describeSandbox(engine));
  return Promise.all([...probes, planner, store, sandbox]);
}

async function finding(
  name: string,
  test: () => Promise<{ detail: string; warnings?: string[] }>,
): Promise<Finding> {
  try {
    return { name, ok: true, warnings: [], ...(await test()) };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error), warnings: [] };
  }
}

async function describeSandbox({
  config,
  context,
}: Engine): Promise<{ detail: string; warnings?: string[] }> {
  const warnings = await requireGit().then(
    () => [],
    (error: unknown) => [messageOf(error)],
  );
  if (config.sandbox === "none")
    return { detail: "none, as the config says: commands run with your own rights", warnings };
  const { name, confines, warnings: own = [] } = await findSandbox(context.env, context.home);
  const isOpened = confines.network && config.sandbox?.network;
  const network = confines.network ? "and the network" : "but not the network";
  return {
    detail: `${name} ${name.includes(" and ") ? "confine" : "confines"} files${isOpened ? "; the config grants the network" : ` ${network}`}`,
    warnings: [...own, ...warnings],
  };
}

async function probe(
  worker: AnsweringWorker,
  engine: Engine,
  seconds: number,
  signal = new AbortController().signal,
): Promise<{ detail: string; warnings?: string[] }> {
  if (worker.traits.replayed) return { detail: "its recordings load" };
  // A first download is not slowness.
  await worker.prepare(signal);
  const limits = mergeLimits(engine.config.limits, { depth: 0, rounds: 1, seconds });
  const plan = singleStepPlan(worker.name, "", PROBE);
  const spec = { task: { text: PROBE }, limits, effort: "low" as const, workers: [worker.name], plan };
  const deps = { pool: new Pool([worker]), planner: new PromptedPlanner() };
  const { ended } = engine.start({ spec, deps, warnings: [] }, { store: false, signal });
  const { answer, rounds, usage, warnings, status } = await ended;
  if (answer === null) {
    const [step] = stepsOf(rounds);
    throw new Error(step?.error ?? (warnings.join(" ") || status));
  }
  const model = worker.settings.model ?? worker.settings.provider;
  return {
    detail: `${model} replied in ${formatSeconds(usage.seconds)} for ${formatUsd(usage.usd)}`,
    warnings,
  };
}
