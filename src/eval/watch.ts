import type { RunEvent } from "../events/events.ts";
import type { Result } from "../events/result.ts";
import type { Run } from "../runs/run.ts";
import type { PreparedTrial } from "./prepare-trial.ts";
import type { Execution } from "./trial.ts";

/** These failures are the model's own doing, so they count against it, where an outage counts for nothing. */
const OWN_FAULTS = ["out_of_tokens", "refused"];

/** Notices the failures that a run recovers from, but a measurement must not overlook. */
export class Watch {
  outage: string | undefined;
  readonly #run: Run;
  readonly #trial: PreparedTrial;
  readonly #ownFaults = new Set<string>();
  /** The steps whose reply was cut off. */
  readonly #incomplete = new Set<string | undefined>();
  #malformed: string | undefined;

  constructor(run: Run, trial: PreparedTrial) {
    this.#run = run;
    this.#trial = trial;
  }

  hear(event: RunEvent): void {
    const { plannerModel, deps } = this.#trial;
    if (event.type === "step_ended" && event.outcome.status === "done" && event.outcome.incomplete)
      this.#incomplete.add(event.outcome.origin.path);
    if (event.type === "call_started" && plannerModel && event.worker !== plannerModel.name) {
      const isPlanning = !this.#run.record.step(event.path);
      if (isPlanning && this.#ownFaults.size === 0)
        this.outage ??= `${plannerModel.name} is resting after failures.`;
    }
    if (event.type !== "warning") return;
    const { code, worker, cause, fault = "" } = event;
    // A vote that a plan gave nothing to count is the plan's fault.
    const isModel = worker !== undefined && (deps.pool.find(worker) || worker === plannerModel?.name);
    if (code === "invalid_plan") this.#malformed ??= cause;
    else if (OWN_FAULTS.includes(fault)) this.#ownFaults.add(fault);
    else if (code === "planner_failed") this.outage ??= `No planner answered: ${cause}`;
    else if (isModel) this.outage ??= cause;
  }

  verdictOn({ answer, answerFrom, error }: Result): Pick<Execution, "outage" | "malformed" | "outOfTokens"> {
    // In a project it is the patch that counts, however the reply ends.
    const isCut = !this.#trial.spec.workspace && this.#incomplete.has(answerFrom);
    const ranOut = answer === null ? this.#ownFaults.has("out_of_tokens") : isCut;
    return {
      outage: this.outage ?? (this.#ownFaults.size > 0 ? undefined : error),
      malformed: this.#malformed,
      outOfTokens: ranOut || undefined,
    };
  }
}
