import { type Candidate, candidateOf } from "../domain/candidate.ts";
import type { PlannedStep } from "../domain/plan.ts";
import type { RunEvent } from "./events.ts";
import type { Evidence, Standings } from "../domain/standings.ts";

/** The standings of a whole run, read back from its events. */
export class RunStandings implements Standings {
  readonly candidates: Candidate[] = [];
  readonly evidence: Evidence[] = [];
  readonly #planned = new Map<string, { step: PlannedStep; isLast: boolean }>();
  readonly #byPath = new Map<string, Candidate>();

  candidate(path: string): Candidate | undefined {
    return this.#byPath.get(path);
  }

  plannedStep(path: string): PlannedStep | undefined {
    return this.#planned.get(path)?.step;
  }

  apply(event: RunEvent): void {
    if (event.type === "planned") {
      for (const [index, step] of event.steps.entries())
        this.#planned.set(`${event.path}.${index + 1}`, { step, isLast: index === event.steps.length - 1 });
    } else if (event.type === "step_ended") {
      const planned = this.#planned.get(event.path);
      const candidate = planned && candidateOf(event, planned.step, planned.isLast);
      if (!candidate) return;
      const before = this.candidate(candidate.path);
      if (before) this.candidates[this.candidates.indexOf(before)] = candidate;
      else this.candidates.push(candidate);
      this.#byPath.set(candidate.path, candidate);
    } else if (event.type === "checked") {
      const { type: _, at: __, path: ___, step = "", ...check } = event;
      const origin = this.candidate(step)?.reply.origin;
      if (origin) this.evidence.push({ origin, step, check });
    }
  }
}
