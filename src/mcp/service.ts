import type { Engine, EngineOptions } from "../engine/engine.ts";
import type { SetupListeners } from "../model/provider.ts";
import type { LiveRun, Runs } from "../runs/runs.ts";

/** The part of an engine that following a run needs. */
export interface Stored {
  runs: Runs;
  /** Absent while the config is broken. */
  setupListeners?: SetupListeners;
}

/** What every connection shares. Runs belong to it, so they outlive the request and the client that began them. */
export interface Service {
  /** The engine stays open until `work` has settled and its runs have ended. */
  withEngine<T>(
    work: (engine: Engine) => Promise<T>,
    options?: Pick<EngineOptions, "asksModels">,
  ): Promise<T>;
  /** For stored runs, which stay readable while the config is broken. */
  withRuns<T>(work: (stored: Stored) => Promise<T>): Promise<T>;
  /** Folders from which callers may attach files, beside those that the config allows. */
  readonly allow: readonly string[];
  /** Hears of each run that a client starts or resumes. */
  onRun?(live: LiveRun): void;
  /** Aborts when the server begins to shut down. */
  readonly closing: AbortSignal;
}

/** A failing store must not cost the caller an answer. The run itself warns of the failure. */
export function ifStoreWorks<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
