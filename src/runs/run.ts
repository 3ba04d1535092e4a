import { randomUUID } from "node:crypto";
import { conductRoot, type RootParts } from "../conductor/root.ts";
import { messageOf } from "../errors.ts";
import type { Limits, RunSpec } from "../domain/spec.ts";
import type { EventBody, EventOf, RunEvent } from "../events/events.ts";
import type { Result } from "../events/result.ts";
import { RunRecord } from "../events/run-record.ts";
import { NO_STANDINGS } from "../domain/standings.ts";
import { decides } from "../domain/verdict.ts";
import type { Refine, ToolReturn } from "../domain/task.ts";
import { AwaitingTools } from "../pool/tool-loop.ts";
import { type StepRequest, WorkerFailed } from "../pool/worker.ts";
import { Clock } from "../recursion/clock.ts";
import { Ledger, OutOfBudget } from "../recursion/ledger.ts";
import { OutputNeeds } from "../recursion/output-needs.ts";
import { Resumption } from "../recursion/resumption.ts";
import { Samples } from "../recursion/samples.ts";
import { type RunContext, Scope } from "../recursion/scope.ts";
import type { SharedCap } from "../recursion/shared-cap.ts";
import { listOf } from "../text/format.ts";
import type { AttachedFiles } from "../tools/attached-files.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import { refuseShortReading, refuseTinyBudget, refuseTinyResumption } from "./tiny-budget.ts";
import { Reading } from "./coverage.ts";
import { RunStopped } from "./run-stopped.ts";

/** The live parts that a run's spec names. */
export interface RunDeps extends RootParts {
  tools?: StepRequest["tools"];
  refine?: Refine;
  /** The attachments, as files for commands. */
  attached?: AttachedFiles;
  /** Fixes the project's files when the run begins, and gives the parts that work in them. */
  openProject?(
    storedId: string | undefined,
    signal: AbortSignal,
  ): Promise<{ workspaces: Workspaces } & Pick<RunDeps, "check" | "tools">>;
}

export interface RunOptions extends ToolReturn {
  sharedCaps?: readonly SharedCap[];
  /** It can be resumed by another process, so its snapshots are kept. */
  isStored?: boolean;
  /** The caller shows `final` text as it comes, so a failure after it has begun ends the run. */
  streamsAnswer?: boolean;
  /** The events of the run to resume. */
  history?: readonly RunEvent[];
  /** Also tries again what that run left undone, with these limits in place of its own. */
  retry?: boolean;
  limits?: Partial<Limits>;
  /** The caller cannot raise the budget, so the run goes on with whatever is left of it. */
  onAnyBudget?: boolean;
  /** Stored with the tool results, as `api` is in a new run's spec. */
  api?: unknown;
}

export type Listener = (event: RunEvent) => void;
type Ending = Omit<EventOf<"run_ended">, "type" | "at">;

/** One run in this process, from its first event to its last. It knows nothing of storage. */
export class Run {
  readonly record: RunRecord;
  /** The request that the root conductor answers. */
  readonly request: StepRequest;
  /** The first event that listeners hear: `run_started`, or `run_resumed`. */
  readonly opening: RunEvent;
  /** What has been written of each reply in flight, by its path. It is never stored. */
  readonly drafts = new Map<string, string>();
  readonly #deps: RunDeps;
  readonly #isStored: boolean;
  readonly #reading: Reading;
  readonly #stop = new AbortController();
  #listeners: readonly Listener[] = [];
  #lacksInput = false;

  /** Throws `budget_too_small` if a new run could not afford a single call. */
  constructor(spec: RunSpec, deps: RunDeps, options: RunOptions = {}) {
    const { history, toolResults, output, retry, sharedCaps, streamsAnswer = false } = options;
    const now = new Date().toISOString();
    if (history) {
      this.record = RunRecord.of(history);
      const at = this.record.result.usage.seconds * 1000;
      this.opening = {
        type: "run_resumed",
        resumedAt: now,
        toolResults,
        output,
        retry,
        limits: options.limits,
        api: options.api,
        at,
      };
      this.record.apply(this.opening);
    } else {
      this.opening = { type: "run_started", id: randomUUID().slice(-12), startedAt: now, spec, at: 0 };
      this.record = new RunRecord(this.opening);
    }
    const { task, limits } = this.record.spec;
    const { usd, inputTokens, outputTokens, calls } = this.record.result.usage;
    const clock = new Clock(this.opening.at);
    const counted = calls - (history ? callsGivenBack([...history, this.opening]) : 0);
    const ledger = new Ledger(limits, sharedCaps, {
      usd,
      tokens: inputTokens + outputTokens,
      calls: counted,
    });
    if (history && wasOverbilled([...history, this.opening])) ledger.close("usd");
    let lastCall = calls;
    const resumed = history && new Resumption([...history, this.opening]);
    const context: RunContext = {
      id: this.record.result.id,
      spec: this.record.spec,
      ledger,
      clock,
      signal: this.#stop.signal,
      samples: resumed?.samples ?? new Samples(),
      needs: new OutputNeeds(),
      resumed,
      streamsAnswer,
      refine: deps.refine,
      emit: (event) => this.#emit(event),
      secondsLeft: () => limits.seconds - clock.now() / 1000,
      nextCallNumber: () => ++lastCall,
    };
    this.#reading = new Reading(this.record.spec);
    for (const event of history ?? []) {
      context.needs.apply(event);
      this.#reading.apply(event);
    }
    const scope = new Scope(context, "", limits.depth, "final");
    const start = this.record.spec.workspace && { snapshot: undefined, conflicts: [] };
    this.request = { task, subtask: "", visible: [], known: NO_STANDINGS, start, tools: deps.tools, scope };
    this.#deps = deps;
    this.#isStored = options.isStored ?? false;
    if (!history) refuseTinyBudget(deps.pool, this.request);
    else if (!toolResults && !options.onAnyBudget) {
      if (spec.material?.division) refuseShortReading(this.request, this.#reading.unreadShare());
      else refuseTinyResumption(deps.pool, this.request, history);
    }
  }

  get id(): string {
    return this.record.result.id;
  }

  /** Listeners hear each event after the record has it, in the order in which they subscribed. */
  subscribe(listener: Listener): () => void {
    this.#listeners = [...this.#listeners, listener];
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  /** Aborts the requests in flight. An interrupted run is meant to be resumed. */
  stop(why: "cancelled" | "interrupted"): void {
    this.#stop.abort(new RunStopped(why));
  }

  warn(message: string): void {
    this.request.scope.warn("notice", message);
  }

  /** The run cannot be `done`, since it has turned out to lack some of what it was meant to be given. */
  noteMissingInput(message: string): void {
    if (this.record.result.status !== "running") return;
    this.#lacksInput = true;
    this.request.scope.warn("unfinished", message);
  }

  /** Call once. Never rejects: a run that fails is a result too. */
  async execute(warnings: readonly string[] = []): Promise<Result> {
    this.#notify(this.opening);
    // Whoever started the run may still subscribe.
    await Promise.resolve();
    for (const warning of warnings) this.warn(warning);
    const { clock } = this.request.scope.run;
    const deadline = this.record.spec.limits.seconds * 1000;
    const timeIsUp = (): void => this.#stop.abort(new RunStopped("deadline"));
    if (clock.now() >= deadline) timeIsUp();
    clock.start();
    const cancelDeadline = clock.when(() => deadline, timeIsUp);
    let ending: Ending;
    let parts = this.#deps;
    try {
      parts = await this.#withProject();
      const { path, reply, isShown, check } = await conductRoot(parts, {
        ...this.request,
        tools: parts.tools,
      });
      if (!decides(check)) this.#noteUnread();
      const isShort = reply.incomplete || this.#lacksInput || (this.record.result.stoppedBy && !isShown);
      ending = { status: isShort ? "partial" : "done", answer: reply.text, chosen: path };
    } catch (error) {
      ending = { ...this.#endingFor(error), chosen: this.record.answer?.path };
    }
    cancelDeadline();
    clock.stop();
    // A run that has called no model has no work to come back to.
    await parts.workspaces?.close(
      this.#isStored && ending.status !== "done" && this.record.result.usage.calls > 0,
    );
    await parts.attached?.close();
    const { read = 0, total } = this.#reading.summary() ?? {};
    this.#emit({ type: "run_ended", ...ending, ...(total !== undefined && { coverage: { read, total } }) });
    return this.record.result;
  }

  #noteUnread(): void {
    const { missed = [] } = this.#reading.summary() ?? {};
    if (missed.length === 0) return;
    const { material, continues } = this.record.spec;
    const remedy = material?.division
      ? `To have only the rest read: conductor resume ${this.id} --retry`
      : `To have every part read, choose the strategy divide.${continues ? " If the earlier answer is all that a follow-up needs, leave the files out with --file '!*'." : ""}`;
    this.noteMissingInput(`No worker read all of: ${listOf(missed, 5)}. ${remedy}`);
  }

  async #withProject(): Promise<RunDeps> {
    const opened = await this.#deps.openProject?.(this.#isStored ? this.id : undefined, this.#stop.signal);
    if (!opened) return this.#deps;
    const { sandbox, settings } = opened.workspaces;
    for (const warning of sandbox?.warnings ?? []) this.warn(warning);
    const confined = sandbox && {
      name: sandbox.name,
      files: sandbox.confines.files,
      network: sandbox.confines.network && !settings.grants.network,
    };
    this.#emit({ type: "project_opened", sandbox: confined });
    return { ...this.#deps, ...opened };
  }

  #endingFor(error: unknown): Ending {
    const { answer } = this.record.result;
    if (error instanceof AwaitingTools) return { status: "waiting", answer, toolCalls: error.calls };
    if (error instanceof OutOfBudget) return { status: "partial", answer };
    if (!(error instanceof RunStopped)) {
      const failure = [error, error instanceof Error && error.cause].find(
        (each) => each instanceof WorkerFailed,
      );
      return { status: "failed", answer, error: messageOf(error), errorCode: failure?.fault };
    }
    if (error.why !== "deadline") return { status: error.why, answer };
    // Only the rivals of a candidate that had passed were still at work.
    const { check, isAnswer, reply } = this.record.answer ?? {};
    if (decides(check) || (check?.passed && isAnswer && !reply?.incomplete))
      return { status: "done", answer };
    this.request.scope.warn(
      "unfinished",
      `The run was stopped at its limit of ${this.record.spec.limits.seconds} seconds.`,
      { limit: "seconds" },
    );
    return { status: "partial", answer };
  }

  #emit(body: EventBody): void {
    if (body.type === "warning" && this.record.hasWarned(body.message)) return;
    const event = body as RunEvent;
    event.at = Math.round(this.request.scope.run.clock.now());
    this.record.apply(event);
    this.request.scope.run.needs.apply(event);
    this.#reading.apply(event);
    if (event.type === "text") this.drafts.set(event.path, (this.drafts.get(event.path) ?? "") + event.delta);
    if (event.type === "call_started" || event.type === "call_ended") this.drafts.delete(event.path);
    this.#notify(event);
  }

  #notify(event: RunEvent): void {
    for (const listener of this.#listeners) {
      try {
        const returned: unknown = listener(event);
        if (returned instanceof Promise) returned.catch((error: unknown) => this.#drop(listener, error));
      } catch (error) {
        this.#drop(listener, error);
      }
    }
  }

  /** A broken progress display must not cost the caller a paid answer. */
  #drop(listener: Listener, error: unknown): void {
    this.#listeners = this.#listeners.filter((other) => other !== listener);
    if (this.record.result.status === "running")
      this.warn(`An event listener threw, and was removed: ${messageOf(error)}`);
  }
}

/** The ledger stays closed through every resume, until a person asks to try again. */
function wasOverbilled(events: readonly RunEvent[]): boolean {
  const last = events.findLast(
    (event) =>
      (event.type === "warning" && event.code === "overbilled") ||
      (event.type === "run_resumed" && event.retry),
  );
  return last?.type === "warning";
}

/** The requests that are known to have failed for free, up to the last time that a person asked to try again. */
function callsGivenBack(events: readonly RunEvent[]): number {
  const asked = events.findLastIndex((event) => event.type === "run_resumed" && event.retry);
  return events.slice(0, Math.max(0, asked)).filter((event) => {
    if (event.type !== "call_ended" || event.reply || event.estimated || !event.fault) return false;
    return event.charge.usd + event.charge.inputTokens + event.charge.outputTokens === 0;
  }).length;
}
