import { homedir, release } from "node:os";
import { z } from "zod";
import { ConductorError, messageOf } from "../errors.ts";
import { ModelWorker } from "../pool/model-worker.ts";
import { type AnsweringWorker, countedPricing, isAnswering } from "../pool/worker.ts";
import { findSandbox } from "../sandbox/find-sandbox.ts";
import { requireGit } from "../workspace/git.ts";
import { formatSeconds, formatUsd } from "../text/format.ts";
import { overlap } from "../text/secrets.ts";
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

/** A shorter value, such as "1", would match ordinary words. */
const SHORTEST_HIDDEN = 4;
const withHeaders = z.object({ settings: z.object({ headers: z.record(z.string(), z.string()) }) });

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
  const outsiders: AnsweringWorker[] = [];
  const planner = finding("planner", async () => {
    const { model } = await engine.planner();
    const isOutsider = model && !engine.registry.entries.some(({ worker }) => worker === model);
    if (isOutsider) outsiders.push(model);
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
  const values = headerValues(engine.registry.entries.map(({ worker }) => worker).concat(outsiders));
  const shareable = (text: string): string => anonymous(values.reduce(withoutValue, text));
  return engine.registry.secrets.hideIn(findings).map((found) => ({
    ...found,
    model: found.model && shareable(found.model),
    detail: shareable(found.detail),
    warnings: found.warnings.map(shareable),
  }));
}

/** The values of the workers' `headers`, also without a scheme such as "Basic". The longest come first. */
function headerValues(workers: readonly unknown[]): string[] {
  return workers
    .flatMap((worker) => Object.values(withHeaders.safeParse(worker).data?.settings.headers ?? {}))
    .flatMap((value) => [value.trim(), value.trim().replace(/^\w+ +/, "")])
    .filter(({ length }) => length >= SHORTEST_HIDDEN)
    .sort((a, b) => b.length - a.length);
}

function withoutValue(text: string, value: string): string {
  // A server's words may have been cut short in the middle of it.
  return text.replaceAll(value, "[hidden]").replace(/[^…]*…/g, (part) => {
    const shown = overlap(part.slice(0, -1), value);
    return shown < SHORTEST_HIDDEN ? part : `${part.slice(0, -1 - shown)}[hidden]…`;
  });
}

/** Without what names the user or their account: the home folder, ids of accounts and projects, and all of a URL but its host. */
function anonymous(text: string): string {
  const home = homedir();
  return (home.length > 1 ? text.replaceAll(home, "~") : text)
    .replace(/\b(https?:\/\/)(?:[^\s/]*@)?([^\s/?#"')]+)(?:[/?#][^\s"')]*)?/gi, "$1$2")
    .replace(/(?<=\borg-|\bproj_)[A-Za-z\d]{6,}|(?<=\bprojects\/)[\w.:-]*\w/g, "[hidden]")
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
