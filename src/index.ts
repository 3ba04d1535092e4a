import { Engine } from "./engine/engine.ts";
import { loadConfig } from "./config/load.ts";
import { type PlanPreview, previewPlan } from "./engine/preview.ts";
import type { Check } from "./engine/request.ts";
import { type Config, parseConfig } from "./config/schema.ts";
import { ConductorError } from "./errors.ts";
import type { RunEvent } from "./events/events.ts";
import {
  type CodeOptions,
  type LibraryOptions,
  type Program,
  programOf,
  requestOf,
} from "./library/request.ts";
import type { Schema, ValueOf } from "./library/schema.ts";
import { traceRun } from "./library/spans.ts";
import type { LiveRun, RetryOptions } from "./runs/runs.ts";
import { jsonText, parseJson } from "./text/json.ts";
import type { Result } from "./events/result.ts";

export type { Planner, PlanRequest } from "./conductor/planners/custom.ts";
export type { Plan } from "./conductor/syntax/parse-plan.ts";
export type { Finding } from "./domain/finding.ts";
export type { PatchEvidence } from "./domain/patch-evidence.ts";
export type { StepOptions } from "./domain/plan.ts";
export type { RoundResult, StepResult, Usage } from "./events/result.ts";
export type {
  WorkerReply,
  WorkerRequest,
  Worker,
} from "./pool/custom-worker.ts";
export type { FileContent, Message } from "./library/request.ts";
export { type Tool, tool } from "./library/tools.ts";
export type { Check, Config, PlanPreview, Result, RunEvent, Schema };
export { ConductorError };

export interface ConductorOptions {
  /** Where runs, profiles and models are kept. The default is `$CONDUCTOR_HOME`, else the platform's usual place. */
  home?: string;
  /** False stores no run, so none can be resumed. */
  journal?: boolean;
  /** Puts prompts, replies, and tools' arguments and results in OpenTelemetry spans. */
  traceContent?: boolean;
}

export interface RunControls {
  /** Aborting it ends the run as `cancelled`, with what was finished. */
  signal?: AbortSignal;
  /** Later versions may add event types. */
  onEvent?: (event: RunEvent) => void;
}

export interface SolveOptions<Given extends Schema = Schema> extends LibraryOptions<Given>, RunControls {}

export interface ResumeOptions<Given extends Schema = Schema>
  extends CodeOptions<Given>,
    RunControls,
    RetryOptions {
  check?: Check;
}

export interface ResultWith<Value> extends Result {
  /** With a `schema`: the answer, if it fits. */
  object?: Value;
}

export interface Conductor {
  /** Throws a `ConductorError` for bad input. A run that fails or meets a limit is a result, with its cost. */
  solve<Given extends Schema>(
    task: string,
    options?: SolveOptions<Given>,
  ): Promise<ResultWith<ValueOf<Given>>>;
  /** Asks for the first plan, and runs no step. */
  plan(task: string, options?: Omit<SolveOptions, "onEvent">): Promise<PlanPreview>;
  /** Goes on with an interrupted or cancelled run. With `retry`, also a partial or failed one. A check function, tools and a schema are passed again. */
  resume<Given extends Schema>(
    id: string,
    options?: ResumeOptions<Given>,
  ): Promise<ResultWith<ValueOf<Given>>>;
  /** Interrupts the runs in progress, and frees the models and the store. */
  close(): Promise<void>;
}

/** `config` is the config's shape or a config file's path. With none, it is found as the command finds it. */
export async function createConductor(
  config?: Config | string,
  { home, journal, traceContent = false }: ConductorOptions = {},
): Promise<Conductor> {
  const env = home === undefined ? process.env : { ...process.env, CONDUCTOR_HOME: home };
  const loaded =
    config === undefined || typeof config === "string"
      ? await loadConfig(config, env)
      : { config: parseConfig(config), folder: process.cwd() };
  const opened = await Engine.open(loaded, { env, journal });
  let isClosed = false;
  const engine = (): Engine => {
    if (isClosed) throw new ConductorError("invalid_input", "This conductor is closed. Create another.");
    return opened;
  };
  const modelOf = (name: string): { provider: string; model?: string } | undefined =>
    opened.registry.models.find((worker) => worker.name === name)?.settings;
  const resultOf = async <Value>(
    { run, ended }: LiveRun,
    { accepted }: Program,
  ): Promise<ResultWith<Value>> => {
    traceRun(run, { modelOf, withContent: traceContent });
    const result = await ended;
    const json = accepted.size > 0 ? JSON.stringify(parseJson(jsonText(result.answer ?? ""))) : "";
    return accepted.has(json) ? { ...result, object: accepted.get(json) as Value } : result;
  };
  return {
    async solve(text, { signal, onEvent, ...given } = {}) {
      const { task, options, caller, program } = await requestOf(text, given);
      const prepared = await engine().prepare(task, options, caller);
      if (opened.poolNotice) prepared.warnings.unshift(opened.poolNotice);
      return resultOf(engine().start(prepared, { signal, onEvent }), program);
    },
    async plan(text, { signal, ...given } = {}) {
      const { task, options, caller } = await requestOf(text, given);
      return previewPlan(opened, await engine().prepare(task, options, caller), signal);
    },
    async resume(id, { tools, schema, ...options } = {}) {
      const program = programOf({ tools, schema });
      return resultOf(await engine().resume(id, { ...options, own: program.own }), program);
    },
    close() {
      isClosed = true;
      return opened.close();
    },
  };
}
