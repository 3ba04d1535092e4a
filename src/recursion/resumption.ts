import type { EventOf, RunEvent } from "../events/events.ts";
import { RunStandings } from "../events/run-standings.ts";
import { Samples } from "./samples.ts";

/** The events that record an effect: work that was paid for, or that could come out otherwise a second time. */
export type EffectType = "planned" | "step_ended" | "call_ended" | "tool_ended" | "checked" | "run_resumed";

/**
 * What a run had done before it was resumed. The conductor runs again from the top and takes each effect from here
 * instead of repeating it, so changed health or profiles cannot change what happened.
 */
export class Resumption {
  /** A nested conductor that had ended is not run again, so what it had found is read from here. */
  readonly standings = new RunStandings();
  readonly samples = new Samples();
  /** By step, the last diff that passed `run_check` under release 0.2.0, which kept no files. */
  readonly passedDiffs = new Map<string, string>();
  /** The caller has been asked to run tools. */
  readonly hasWaited: boolean;
  /** The root's round in which to try again what was left undone, if the caller has asked for that. */
  readonly retryRound: number | undefined;
  readonly #effects = new Map<string, RunEvent[]>();

  constructor(events: readonly RunEvent[]) {
    for (const event of events) {
      this.standings.apply(event);
      if (event.type === "step_started") this.#started(event);
      if (event.type === "tool_ended" && "passedDiff" in event)
        this.passedDiffs.set(event.path, String(event.passedDiff));
      const path = effectPath(event);
      if (path !== undefined) this.#queue(event.type, path).push(event);
    }
    this.hasWaited = events.some((event) => event.type === "run_ended" && event.status === "waiting");
    this.retryRound = retryRoundOf(events);
  }

  /** The next effect of this type at this path. Each is handed out once. */
  take<Type extends EffectType>(type: Type, path: string): EventOf<Type> | undefined {
    return this.#queue(type, path).shift() as EventOf<Type> | undefined;
  }

  has(type: EffectType, path: string): boolean {
    return this.#queue(type, path).length > 0;
  }

  /** A substitute starts anew, so it takes nothing that the worker before it did. */
  #started({ path, worker }: EventOf<"step_started">): void {
    if (this.samples.workerAt(path) !== worker)
      for (const type of ["call_ended", "tool_ended"]) this.#queue(type, path).length = 0;
    this.samples.draw(path, worker, this.standings.plannedStep(path));
  }

  #queue(type: string, path: string): RunEvent[] {
    const queue = this.#effects.get(`${type} ${path}`) ?? [];
    this.#effects.set(`${type} ${path}`, queue);
    return queue;
  }
}

/** Where the effect that `event` records will be looked for. Nothing, if it records none. */
function effectPath(event: RunEvent): string | undefined {
  switch (event.type) {
    case "planned":
      return event.path;
    case "tool_ended":
      return event.lent ? undefined : event.path;
    case "step_ended":
      return event.redo ? undefined : event.path;
    case "call_ended":
      return event.reply && event.path;
    case "checked":
      return event.step ?? "";
    case "run_resumed":
      return event.toolResults && "";
    default:
      return undefined;
  }
}

/** The round after the last that was planned when the caller last asked for a retry. */
function retryRoundOf(events: readonly RunEvent[]): number | undefined {
  const asked = events.findLastIndex((event) => event.type === "run_resumed" && event.retry);
  if (asked < 0) return undefined;
  return (
    events.slice(0, asked).filter((event) => event.type === "planned" && !event.path.includes(".")).length + 1
  );
}
