import type { RunSpec } from "../domain/spec.ts";
import type { EventBody, WarningCode, WarningDetails } from "../events/events.ts";
import type { Refine } from "../domain/task.ts";
import type { Clock } from "./clock.ts";
import type { Share } from "./share.ts";
import type { Ledger } from "./ledger.ts";
import type { OutputNeeds } from "./output-needs.ts";
import type { EffectType, Resumption } from "./resumption.ts";
import type { Samples } from "./samples.ts";

/** What every request of one run shares. */
export interface RunContext {
  readonly id: string;
  readonly spec: RunSpec;
  readonly ledger: Ledger;
  /** Aborted when the run is cancelled, interrupted or out of time. */
  readonly signal: AbortSignal;
  readonly clock: Clock;
  readonly samples: Samples;
  readonly needs: OutputNeeds;
  readonly refine?: Refine;
  /** Present when the run is resumed. */
  readonly resumed: Resumption | undefined;
  /** Whether anyone is shown the answer as it is written, so that it cannot be taken back. */
  readonly streamsAnswer: boolean;
  emit(event: EventBody): void;
  secondsLeft(): number;
  nextCallNumber(): number;
}

/**
 * What a reply at some place is to the run. A `draft` ends the root's round, where a review or a check may
 * yet replace it. Nothing will replace a `final` one.
 */
export type Role = "working" | "draft" | "final";

type Effect<Type> = Extract<EventBody, { type: Type }>;

/** A place in a run's tree, and the bounds that hold there. It travels with every request. */
export class Scope {
  readonly run: RunContext;
  readonly path: string;
  /** How many levels of conductor may still nest below here. */
  readonly depthLeft: number;
  readonly role: Role;
  /** The part of the budget that is promised to the work here. */
  readonly share: Share | undefined;

  constructor(run: RunContext, path: string, depthLeft: number, role: Role, share?: Share) {
    this.share = share;
    this.run = run;
    this.path = path;
    this.depthLeft = depthLeft;
    this.role = role;
  }

  /** How many conductors are above this one. */
  get level(): number {
    return this.run.spec.limits.depth - this.depthLeft;
  }

  /** A round of this conductor, or a step of this round, counted from 1. */
  child(number: number, role: Role, share = this.share): Scope {
    return new Scope(
      this.run,
      this.path ? `${this.path}.${number}` : `${number}`,
      this.depthLeft,
      role,
      share,
    );
  }

  oneLevelDown(): Scope {
    return new Scope(this.run, this.path, this.depthLeft - 1, this.role, this.share);
  }

  /** Has an effect here and records it, unless the run had it before it was resumed. `work` may decide on none. */
  once<Type extends EffectType>(type: Type, work: () => Promise<Effect<Type>>): Promise<Effect<Type>>;
  once<Type extends EffectType>(
    type: Type,
    work: () => Promise<Effect<Type> | undefined>,
  ): Promise<Effect<Type> | undefined>;
  async once<Type extends EffectType>(
    type: Type,
    work: () => Promise<Effect<Type> | undefined>,
  ): Promise<Effect<Type> | undefined> {
    const recorded = this.run.resumed?.take(type, this.path);
    if (recorded) return recorded as Effect<Type>;
    this.run.signal.throwIfAborted();
    const effect = await work();
    if (effect) this.run.emit(effect);
    return effect;
  }

  warn(code: WarningCode, message: string, details?: WarningDetails): void {
    this.run.emit({ type: "warning", path: this.path, code, message, ...details });
  }
}
