import { parentPath } from "../../src/domain/path.ts";
import type { RoundPlan } from "../../src/domain/plan.ts";
import type { CheckResult } from "../../src/domain/reply.ts";
import type { Charge, EventOf, RunEvent, WarningCode } from "../../src/events/events.ts";
import type { Rating, StepResult, StepStatus, Usage } from "../../src/events/result.ts";
import { Failures } from "../../src/events/failures.ts";
import { RunRecord } from "../../src/events/run-record.ts";
import { checkOf } from "../../src/domain/standings.ts";
import { isAccepted } from "../../src/domain/verdict.ts";
import type { Cost } from "../parts/cost.ts";

export interface Call {
  started: EventOf<"call_started">;
  ended?: EventOf<"call_ended">;
  /** When the run stopped without hearing back. */
  lostAt?: number;
  /** What came of its tool calls. The next request carries them after its prompt. */
  toolResults?: { name?: string; text: string }[];
}

/** A check or a tool call on the run's clock. */
export interface Work {
  kind: "check" | "tool";
  name: string;
  from: number;
  to?: number;
  /** Neither, if the run stopped first. */
  passed?: boolean;
}

/** What the events say of one path, beyond what the result keeps. */
export interface Detail {
  calls: Call[];
  work: Work[];
  warnings: string[];
  /** The reply so far of the call in flight. */
  draft: string;
  /** What had been written when the last request was cancelled or failed. */
  cut?: string;
  from?: number;
  to?: number;
  plan?: RoundPlan;
}

/**
 * `unneeded`: the run was done before the step, as when another candidate passed. `unreviewed`: a review that failed.
 * `checking`, `rejected` and `partial`: it has replied, but the check is still to speak or has failed it, or the reply is not whole.
 * `unchecked`: its check was stopped. `choseRejected`: a judge that passes on a reply that failed the check.
 */
export type ItemStatus =
  | StepStatus
  | "unneeded"
  | "unreviewed"
  | "checking"
  | "unchecked"
  | "rejected"
  | "choseRejected"
  | "partial";

/** A step, or the planning of a round: one box of the graph, and one row of the timeline. */
export interface Item {
  path: string;
  /** The worker, or "Plan" or "Review". */
  name: string;
  summary: string;
  status: ItemStatus;
  cost: Cost;
  detail: Detail;
  step?: StepResult;
}

const NO_DETAIL: Detail = { calls: [], work: [], warnings: [], draft: "" };

/** The run's record, with the calls, times and warnings of each path beside it. */
export class Trace {
  readonly record: RunRecord;
  /** When, by the wall clock, the active time would have been 0 had the run never paused. Not always known. */
  epoch: number | undefined;
  /** What the check said of the project before any change. */
  baseline: CheckResult | undefined;
  rating: Rating | undefined;
  readonly failures = new Failures();
  /** Of the warnings since the run last started or resumed. */
  readonly warningCodes = new Set<WarningCode | undefined>();
  readonly #details = new Map<string, Detail>();
  readonly #calls = new Map<number, Call>();
  readonly #rounds = new Map<string, string[]>();

  constructor(first: EventOf<"run_started">) {
    this.record = new RunRecord(first);
    this.epoch = Date.parse(first.startedAt);
  }

  /** Every request of the run, in the order in which they were sent. */
  get calls(): Call[] {
    return [...this.#calls.values()];
  }

  /** The runs of the check on the project before any change. */
  get baselineWork(): readonly Work[] {
    return this.#details.get("")?.work ?? [];
  }

  get hasEnded(): boolean {
    return !["running", "waiting"].includes(this.record.result.status);
  }

  showDrafts(drafts: Record<string, string>): void {
    if (this.record.result.status !== "running") return;
    for (const [path, text] of Object.entries(drafts)) this.#detailAt(path).draft = text;
  }

  apply(event: RunEvent): void {
    this.record.apply(event);
    this.failures.apply(event);
    if (event.type === "run_resumed") this.#resume(event);
    if (event.type === "run_resumed" || event.type === "run_ended") this.#stopClocks(event.at);
    if (!("path" in event)) return;
    const detail = this.#detailAt(event.path);
    switch (event.type) {
      case "planned":
        this.#begin(event, detail);
        detail.plan = event;
        detail.to = event.at;
        break;
      case "step_started":
        this.#begin(event, detail);
        break;
      case "step_ended":
        detail.to = event.at;
        break;
      case "call_started": {
        this.#begin(event, detail);
        const call = { started: event };
        this.#calls.set(event.call, call);
        detail.calls.push(call);
        detail.draft = "";
        detail.cut = undefined;
        break;
      }
      case "call_ended": {
        const call = this.#calls.get(event.call);
        if (call) call.ended = event;
        if (!event.reply) detail.cut = event.partialText ?? (detail.draft || undefined);
        detail.draft = "";
        break;
      }
      case "tool_started":
        detail.work.push({ kind: "tool", name: event.call.name, from: event.at });
        break;
      case "tool_ended": {
        const name = detail.work.at(-1)?.name ?? "";
        endWork(detail, event.at, !toolFailed(name, event.text, event.isError));
        const asking = detail.calls.findLast(({ ended }) => ended?.reply);
        if (asking && !event.lent) (asking.toolResults ??= []).push({ name, text: event.text });
        break;
      }
      case "check_started":
        this.#detailAt(event.step ?? "").work.push({ kind: "check", name: "The check", from: event.at });
        break;
      case "checked":
        if (event.path === "") this.baseline = event;
        endWork(this.#detailAt(event.step ?? ""), event.at, event.step ? isAccepted(event) : event.passed);
        break;
      case "warning":
        detail.warnings.push(event.message);
        this.warningCodes.add(event.code);
        break;
      default:
    }
  }

  /** What the check said of the replies of a round, at any depth. */
  checksIn(round: string): CheckResult[] {
    return this.record.standings.evidence.flatMap(({ step, check }) =>
      isAtOrUnder(step, round) ? check : [],
    );
  }

  /** What the check said of a step's reply, there or wherever else it was passed. */
  checkAt(path: string): CheckResult | undefined {
    const { standings } = this.record;
    const candidate = standings.candidate(path);
    return candidate && checkOf(standings, candidate);
  }

  /** A check of this step's reply began, and has not spoken. */
  lacksVerdict(path: string): boolean {
    const origin = this.record.standings.candidate(path)?.reply.origin.path ?? path;
    const began = (at: string): boolean =>
      this.#details.get(at)?.work.some(({ kind }) => kind === "check") ?? false;
    return (began(path) || began(origin)) && !this.checkAt(path);
  }

  /** Whether the run's answer is this step's reply. A nested conductor passes on a reply from further down. */
  isAnswer(path: string): boolean {
    const { answerFrom } = this.record.result;
    return (
      answerFrom !== undefined && this.record.standings.candidate(path)?.reply.origin.path === answerFrom
    );
  }

  /** The tokens that providers reported at or under `path`, without the worst cases that `usage` counts. */
  reportedTokens(usage: Usage, path = ""): Usage {
    const reported = { ...usage };
    for (const call of this.#calls.values()) {
      const worst = isAtOrUnder(call.started.path, path) ? worstCaseOf(call) : undefined;
      reported.inputTokens -= worst?.inputTokens ?? 0;
      reported.outputTokens -= worst?.outputTokens ?? 0;
    }
    return reported;
  }

  /** The paths of the rounds of the conductor at `host`, those still being planned too. "" is the root. */
  roundsOf(host: string): readonly string[] {
    return this.#rounds.get(host) ?? [];
  }

  stepsOf(round: string): Item[] {
    const planned = this.#details.get(round)?.plan?.steps ?? [];
    return planned.flatMap((_, position) => this.item(`${round}.${position + 1}`) ?? []);
  }

  item(path: string): Item | undefined {
    const detail = this.#details.get(path) ?? NO_DETAIL;
    const step = this.record.step(path);
    if (step) {
      const { worker, subtask, usage } = step;
      const status = this.#statusOf(step, detail);
      return { path, name: worker, summary: subtask, status, cost: usage, detail, step };
    }
    const position = this.roundsOf(parentPath(path)).indexOf(path);
    if (position < 0) return undefined;
    const cost = costOfCalls(detail.calls);
    if (detail.plan?.unreviewed)
      return { path, name: "Not reviewed", summary: "", status: "unreviewed", cost, detail };
    // A strategy's later plans follow a rule, and review nothing.
    const isPlan = position === 0 || detail.calls.length === 0;
    return { path, name: isPlan ? "Plan" : "Review", ...this.#planning(detail), cost, detail };
  }

  /** Every item in reading order, less what is inside conductors that are not open. */
  *items(isOpen: (path: string) => boolean, host = ""): Generator<Item> {
    for (const round of this.roundsOf(host)) {
      const planning = this.item(round);
      if (planning) yield planning;
      for (const step of this.stepsOf(round)) {
        yield step;
        if (isOpen(step.path)) yield* this.items(isOpen, step.path);
      }
    }
  }

  #statusOf({ path, status }: StepResult, { work }: Detail): ItemStatus {
    if (status === "cancelled" && this.record.result.status === "done") return "unneeded";
    if (status !== "done") return status;
    if (work.some(({ kind, to }) => kind === "check" && to === undefined)) return "checking";
    const check = this.checkAt(path);
    const candidate = this.record.standings.candidate(path);
    if (check && !isAccepted(check)) return candidate?.step.duty === "judge" ? "choseRejected" : "rejected";
    if (this.lacksVerdict(path)) return "unchecked";
    return candidate?.reply.incomplete ? "partial" : "done";
  }

  #planning({ plan, calls, to }: Detail): Pick<Item, "status" | "summary"> {
    const count = plan?.steps.length;
    if (count === 0) return { status: "done", summary: calls.length > 0 ? "accepted" : "no more steps" };
    if (count) return { status: "done", summary: count === 1 ? "1 step" : `${count} steps` };
    return to === undefined
      ? { status: "running", summary: "thinking" }
      : { status: "cancelled", summary: "no plan" };
  }

  #detailAt(path: string): Detail {
    let detail = this.#details.get(path);
    if (!detail) {
      detail = { calls: [], work: [], warnings: [], draft: "" };
      this.#details.set(path, detail);
    }
    return detail;
  }

  #begin({ path, at }: { path: string; at: number }, detail: Detail): void {
    const isNewRound = detail.from === undefined && path.split(".").length % 2 === 1;
    if (isNewRound) this.#rounds.set(parentPath(path), [...this.roundsOf(parentPath(path)), path]);
    detail.from ??= at;
    detail.to = undefined;
  }

  #resume({ toolResults, resumedAt, retry, at }: EventOf<"run_resumed">): void {
    this.epoch = resumedAt === undefined ? undefined : Date.parse(resumedAt) - at;
    this.warningCodes.clear();
    if (retry) for (const detail of this.#details.values()) detail.warnings = [];
    const asking = this.calls.findLast(({ ended }) => ended?.reply?.finish === "tools");
    if (asking && toolResults) asking.toolResults = toolResults;
  }

  #stopClocks(at: number): void {
    for (const detail of this.#details.values()) {
      if (detail.from !== undefined) detail.to ??= at;
      for (const work of detail.work) work.to ??= at;
      if (detail.draft) detail.cut = detail.draft;
      detail.draft = "";
    }
    for (const call of this.#calls.values()) if (!call.ended) call.lostAt ??= at;
  }
}

function endWork({ work }: Detail, at: number, passed: boolean): void {
  const last = work.at(-1);
  if (last && last.to === undefined) Object.assign(last, { to: at, passed });
}

/** A check that fails is no error of the tool that ran it, so only its words say so. */
export function toolFailed(name: string, result: string, isError = false): boolean {
  return isError || (name === "run_check" && result.startsWith("The check failed"));
}

function isAtOrUnder(path: string, above: string): boolean {
  return above === "" || `${path}.`.startsWith(`${above}.`);
}

export function hasFailed({ ended }: Call): boolean {
  return ended !== undefined && (ended.error !== undefined || ended.reply?.finish === "refusal");
}

/** What a request is counted at when its usage was never reported. */
function worstCaseOf({ started, ended, lostAt }: Call): Charge | undefined {
  if (ended) return ended.estimated ? ended.charge : undefined;
  return lostAt === undefined ? undefined : started.reserved;
}

export function costOfCalls(calls: readonly Call[]): Cost {
  const cost = { usd: 0, reservedUsd: 0 };
  for (const call of calls) {
    const worst = worstCaseOf(call);
    cost.usd += (worst ?? call.ended?.charge)?.usd ?? 0;
    cost.reservedUsd += worst?.usd ?? 0;
  }
  return cost;
}
