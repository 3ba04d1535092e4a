import { homedir, release } from "node:os";
import { ConductorError, messageOf } from "../errors.ts";
import { ModelWorker } from "../pool/model-worker.ts";
import { type AnsweringWorker, countedPricing, isAnswering } from "../pool/worker.ts";
import { findSandbox } from "../sandbox/find-sandbox.ts";
import { requireGit } from "../workspace/git.ts";
import { formatSeconds, formatUsd } from "../text/format.ts";
import { VERSION } from "../version.ts";
import type { Engine } from "./engine.ts";
import { type Outcome, Probe } from "./probe.ts";

export interface Finding {
  name: string;
  ok: boolean;
  /** What was seen or, when it is not ok, the cause and the fix. */
  detail: string;
  warnings: string[];
  // The rest are a worker's.
  provider?: string;
  model?: string;
  api?: string;
  plan?: Outcome;
  tools?: Outcome;
  usd?: number;
}

type Seen = Pick<Finding, "detail"> & Partial<Finding>;

/** Tests each worker and the planner with real requests, and the store and the sandbox. The findings hold no secret. */
export async function diagnose(engine: Engine, seconds: number, signal?: AbortSignal): Promise<Finding[]> {
  const probes = engine.registry.entries.map(async ({ name, provider, worker }) => ({
    ...(await finding(name, async () => {
      if (worker instanceof ConductorError) throw worker;
      return isAnswering(worker) ? probe(worker, engine, seconds, signal) : { detail: "needs no model" };
    })),
    provider,
  }));
  const planner = finding("planner", async () => {
    const { model } = await engine.planner();
    const isOutsider = model && !engine.registry.entries.some(({ worker }) => worker === model);
    return isOutsider ? probe(model, engine, seconds, signal) : { detail: model?.name ?? "ready" };
  });
  const store = finding("store", async () => ({
    detail: `${engine.context.home}, ${formatUsd(engine.runs.spentToday())} spent today`,
  }));
  const sandbox = finding("sandbox", () => describeSandbox(engine));
  const version = finding("version", async () => ({
    detail: `recursive-conductor ${VERSION}, Node ${process.versions.node}, ${process.platform} ${release()} ${process.arch}`,
  }));
  const findings: Finding[] = await Promise.all([...probes, planner, store, sandbox, version]);
  await engine.registry.secrets.learn(JSON.stringify(findings));
  return engine.registry.secrets.hideIn(findings).map((found) => ({
    ...found,
    model: found.model && shareable(found.model),
    detail: shareable(found.detail),
    warnings: found.warnings.map(shareable),
  }));
}

/** Without what names the user or their account: the home folder, an ARN's number, and all of a URL but its host. */
function shareable(text: string): string {
  const home = homedir();
  return (home.length > 1 ? text.replaceAll(home, "~") : text)
    .replace(/\b(https?:\/\/)(?:[^\s/]*@)?([^\s/?#"')]+)(?:[/?#][^\s"')]*)?/gi, "$1$2")
    .replace(/(?<=\barn:[\w-]+:[\w-]+:[\w-]*:)\d+/g, "[hidden]");
}

async function finding(name: string, test: () => Promise<Seen>): Promise<Finding> {
  try {
    return { name, ok: true, warnings: [], ...(await test()) };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error), warnings: [] };
  }
}

async function describeSandbox({ config, context }: Engine): Promise<Seen> {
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
): Promise<Seen> {
  if (worker.traits.replayed) return { detail: "its recordings load" };
  // A first download is not slowness.
  await worker.prepare(signal);
  const test = new Probe(worker, engine, seconds, signal);
  const plan = await test.plan();
  const tools = await test.toolTurn();
  const { provider } = worker.settings;
  const { model = worker.settings.model, api } =
    (worker instanceof ModelWorker && worker.model.lastSent) || {};
  const trials = Object.entries({ plan, "tool turn": tools });
  const told = (wanted: Outcome): string[] =>
    trials.flatMap(([what, { outcome, why }]) => (outcome === wanted ? `${what} ${outcome}: ${why}` : []));
  const failures = told("failed");
  const outcomes = trials.flatMap(([what, { outcome }]) =>
    outcome === "failed" ? [] : `${what} ${outcome}`,
  );
  const cost = countedPricing(worker) || test.usd > 0 ? formatUsd(test.usd) : "no known price";
  const label = [provider, model, api && `(${api})`].filter(Boolean).join(" ");
  const summary = [...outcomes, formatSeconds(test.seconds), cost].join(", ");
  return {
    ok: failures.length === 0,
    detail: [`${label}: ${summary}.`, ...failures.map((failure) => `The ${failure}`)].join(" "),
    warnings: [...test.warnings, ...told("unproven")],
    provider,
    model,
    api,
    plan: plan.outcome,
    tools: tools.outcome,
    usd: test.usd,
  };
}
