import type { Budget } from "../../src/domain/spec.ts";
import type { NewRun, Permissions, Settings } from "../../src/viewer/api.ts";
import type { Feed } from "../../src/viewer/feed.ts";

/** Where a run's events come from, and what can be done there. */
export interface Source {
  /** The events so far, from the `from`th on. */
  read(id: string, from: number, signal: AbortSignal): Promise<Feed>;
  /** Absent from a snapshot, which never changes. */
  cancel?: (id: string) => Promise<void>;
  /** Hands the user a file. Absent in an MCP client that does not allow it. */
  save?: (name: string, text: string) => Promise<void>;
  /** Only the page that a server sent has these. */
  actions?: Actions;
}

export interface Actions {
  settings(): Promise<Settings>;
  permissions(id: string): Promise<Permissions>;
  /** This and `tryAgain` open the new run. */
  start(run: NewRun): Promise<void>;
  tryAgain(id: string): Promise<void>;
  resume(id: string, raised: Partial<Budget>): Promise<void>;
  /** Resolves to the workers on whose record the verdict went. */
  rate(id: string, correct: boolean): Promise<string[]>;
}

/** The other side answered, and asking again will not change its answer. */
export class Refusal extends Error {
  override readonly name = "Refusal";
}
