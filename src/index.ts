import { Engine } from "./engine/engine.ts";
import { loadConfig } from "./config/load.ts";
import { type PlanPreview, previewPlan } from "./engine/preview.ts";
import type { Check, TaskOptions } from "./engine/request.ts";
import { type Config, parseConfig } from "./config/schema.ts";
import { ConductorError } from "./errors.ts";
import type { RunEvent } from "./events/events.ts";
import type { RetryOptions } from "./runs/runs.ts";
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
export type { Check, Config, PlanPreview, Result, RunEvent };
export { ConductorError };

export interface ConductorOptions {
  /** Where runs, profiles and models are kept. The default is `$CONDUCTOR_HOME`, else the platform's usual place. */
  home?: string;
  /** False stores no run, so none can be resumed. */
  journal?: boolean;
}

export interface RunControls {
  /** Aborting it ends the run as `cancelled`, with what was finished. */
  signal?: AbortSignal;
  /** Later versions may add event types. */
  onEvent?: (event: RunEvent) => void;
}

export interface SolveOptions extends TaskOptions, RunControls {}

export interface Conductor {
  /** Throws a `ConductorError` for bad input. A run that fails or meets a limit is a result, with its cost. */
  solve(task: string, options?: SolveOptions): Promise<Result>;
  /** Asks for the first plan, and runs no step. */
  plan(task: string, options?: Omit<SolveOptions, "onEvent">): Promise<PlanPreview>;
  /** Goes on with an interrupted or cancelled run. With `retry`, also a partial or failed one. A check function must be passed again. */
  resume(id: string, options?: RunControls & { check?: Check } & RetryOptions): Promise<Result>;
  /** Interrupts the runs in progress, and frees the models and the store. */
  close(): Promise<void>;
}

/** `config` is the config's shape or a config file's path. With none, it is found as the command finds it. */
export async function createConductor(
  config?: Config | string,
  { home, journal }: ConductorOptions = {},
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
  return {
    async solve(text, { signal, onEvent, ...options } = {}) {
      const prepared = await engine().prepare({ text }, options);
      if (opened.poolNotice) prepared.warnings.unshift(opened.poolNotice);
      return engine().start(prepared, { signal, onEvent }).ended;
    },
    async plan(text, { signal, ...options } = {}) {
      return previewPlan(opened, await engine().prepare({ text }, options), signal);
    },
    async resume(id, options) {
      return (await engine().resume(id, options)).ended;
    },
    close() {
      isClosed = true;
      return opened.close();
    },
  };
}
