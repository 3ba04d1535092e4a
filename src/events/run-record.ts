import { type Candidate, isSameWork } from "../domain/candidate.ts";
import { parentPath } from "../domain/path.ts";
import type { RunSpec } from "../domain/spec.ts";
import type { Charge, EventOf, RunEvent, WarningCode } from "./events.ts";
import { Levels } from "./levels.ts";
import { noUsage, type Result, type RoundResult, type StepResult, stepsOf, type Usage } from "./result.ts";
import { bestOf, type Ranked, scoreOf } from "../domain/standings.ts";
import { evidenceOf, isAccepted } from "../domain/verdict.ts";
import { RunStandings } from "./run-standings.ts";

const WEIGHTIER_LAST: readonly (WarningCode | undefined)[] = [
  "step_failed",
  "shortened",
  "skipped",
  "overbilled",
  "cut_off",
  "unfinished",
  "patch",
  "check_failed",
];

/** The root, a round or a step in the tree of a result. */
interface TreeNode {
  usage: Usage;
  parent?: TreeNode;
  startedAt?: number;
  round?: RoundResult;
  step?: StepResult;
}

/** The fold from a run's events to its result. Every view of a run, live or stored, is built on it, and no step reads it. */
export class RunRecord {
  /** Updated in place as events arrive. */
  readonly result: Result;
  spec: RunSpec;
  readonly startedAt: string;
  readonly standings = new RunStandings();
  #answer: Ranked | undefined;
  readonly #levels = new Levels();
  readonly #root: TreeNode;
  readonly #nodes = new Map<string, TreeNode>();
  readonly #inFlight = new Map<number, EventOf<"call_started">>();
  readonly #warned = new Map<string, WarningCode | undefined>();

  constructor({ id, spec, startedAt }: EventOf<"run_started">) {
    this.result = { id, status: "running", answer: null, warnings: [], usage: noUsage(), rounds: [] };
    if (spec.metadata) this.result.metadata = spec.metadata;
    this.spec = spec;
    this.startedAt = startedAt;
    this.#root = { usage: this.result.usage };
  }

  static of([first, ...rest]: readonly RunEvent[]): RunRecord {
    if (first?.type !== "run_started") throw new Error("its first event is missing");
    const record = new RunRecord(first);
    for (const event of rest) record.apply(event);
    return record;
  }

  step(path: string): StepResult | undefined {
    return this.#nodes.get(path)?.step;
  }

  /** The candidate that the run returned or, until it ends, the best so far. */
  get answer(): Ranked | undefined {
    return this.#answer;
  }

  /** The user's check has not passed its answer, or had not passed that of an earlier run and has not run since. */
  get owesCheck(): boolean {
    const { check, droppedCheck } = this.spec;
    const isRequired = check !== undefined && !("usual" in check);
    return droppedCheck ?? (isRequired && this.result.status !== "done" && !this.#answer?.check?.passed);
  }

  hasWarned(message: string): boolean {
    return this.#warned.has(message);
  }

  /** The warnings, with those that bear on the answer first. */
  get warningsByWeight(): string[] {
    const weightOf = (message: string): number => WEIGHTIER_LAST.indexOf(this.#warned.get(message));
    return this.result.warnings.toSorted((a, b) => weightOf(b) - weightOf(a));
  }

  apply(event: RunEvent): void {
    this.result.usage.seconds = event.at / 1000;
    this.standings.apply(event);
    switch (event.type) {
      case "project_opened":
        this.result.sandbox = event.sandbox;
        return;
      case "planned":
        return this.#planned(event);
      case "step_started":
        return this.#stepStarted(event);
      case "step_ended":
        return this.#stepEnded(event);
      case "call_started":
        this.#inFlight.set(event.call, event);
        this.#levels.called(event, (path) => this.standings.candidate(path)?.reply.origin.path ?? path);
        return this.#charge(event.path, undefined);
      case "call_ended":
        this.#inFlight.delete(event.call);
        return this.#charge(event.path, event.charge, event.estimated);
      case "tool_started":
      case "tool_ended":
        return this.#tool(event);
      case "checked":
        return this.#checked(event);
      case "warning":
        if (event.limit) this.result.stoppedBy ??= event.limit;
        return this.#warn(event.message, event.code);
      case "run_resumed":
        return this.#resumed(event);
      case "run_ended":
        return this.#ended(event);
      default:
    }
  }

  /** The event that ends a run whose process died without writing one. */
  interruption(): EventOf<"run_ended"> {
    const { answer, usage } = this.result;
    return {
      type: "run_ended",
      status: "interrupted",
      answer,
      chosen: this.#answer?.path,
      at: usage.seconds * 1000,
    };
  }

  #nodeAt(path: string): TreeNode {
    if (path === "") return this.#root;
    let node = this.#nodes.get(path);
    if (!node) {
      node = { usage: noUsage(), parent: this.#nodeAt(parentPath(path)) };
      this.#nodes.set(path, node);
    }
    return node;
  }

  #planned({ path, reasoning, steps, unreviewed, at }: EventOf<"planned">): void {
    const node = this.#nodeAt(path);
    const host = node.parent?.step;
    const rounds = host ? (host.rounds ??= []) : this.result.rounds;
    if (steps.length === 0) {
      const accepted = rounds.at(-1);
      if (accepted) Object.assign(accepted, unreviewed ? { unreviewed } : { review: reasoning });
      return;
    }
    node.startedAt = at;
    node.round = { reasoning, steps: [], usage: node.usage };
    rounds.push(node.round);
    for (const [position, { worker, subtask, access }] of steps.entries()) {
      const step: StepResult = {
        path: `${path}.${position + 1}`,
        worker,
        subtask,
        access: access === "all" ? node.round.steps.map((_, earlier) => earlier) : access,
        status: "pending",
        reply: null,
        usage: noUsage(),
      };
      if (access === "all") step.seesAll = true;
      node.round.steps.push(step);
      this.#nodes.set(step.path, { usage: step.usage, parent: node, step });
    }
  }

  #stepStarted({ path, worker, at }: EventOf<"step_started">): void {
    const node = this.#nodeAt(path);
    if (!node.step) return;
    node.startedAt ??= at;
    node.step.status = "running";
    if (worker === node.step.worker) return;
    node.step.plannedWorker ??= node.step.worker;
    node.step.worker = worker;
  }

  #stepEnded({ path, outcome, at }: EventOf<"step_ended">): void {
    const node = this.#nodeAt(path);
    const { step, parent, startedAt = at } = node;
    if (!step || !parent?.round) return;
    step.status = outcome.status;
    step.usage.seconds = (at - startedAt) / 1000;
    parent.usage.seconds = (at - (parent.startedAt ?? at)) / 1000;
    if (outcome.status === "failed") step.error = outcome.error;
    if (outcome.status !== "done") return;
    step.reply = outcome.reply;
    if (outcome.ruling?.at === path) step.ruling = outcome.ruling;
    // With no new evidence, only the newcomer can overtake the best so far.
    this.#showBestOf([this.standings.candidate(path), this.#answer]);
  }

  #tool(event: EventOf<"tool_started" | "tool_ended">): void {
    const { step } = this.#nodeAt(event.path);
    if (!step) return;
    const tools = (step.tools ??= []);
    // A call that a stop left open is made again.
    const open = tools.at(-1)?.result === null ? tools.pop() : undefined;
    if (event.type === "tool_started")
      tools.push({ name: event.call.name, arguments: event.call.arguments, result: null });
    else if (open) tools.push({ ...open, result: event.text, ...(event.isError && { isError: true }) });
  }

  #checked({ path, step: stepPath = "", ...check }: EventOf<"checked">): void {
    const { round } = this.#nodeAt(path);
    const step = this.step(stepPath);
    const candidate = this.standings.candidate(stepPath);
    if (!round || !step || !candidate) return;
    const { passed, output } = check;
    if (check.evidence) step.evidence = check.evidence;
    // Tests that nobody asked for, and that failed or could not run whatever the patch did, say nothing against it.
    if (passed || !isAccepted(check)) {
      const hasPassed = round.check?.passed && candidate.step.rival;
      if (!hasPassed && (passed || candidate.isAnswer)) round.check = { passed, output };
      step.check = { passed, score: scoreOf(check), output };
    }
    // A check can only raise its own candidates above the best so far.
    const origin = candidate.reply.origin.path;
    const raised = this.standings.candidates.filter(({ reply }) => reply.origin.path === origin);
    this.#showBestOf([...raised, this.#answer]);
  }

  #showBestOf(some: readonly (Candidate | undefined)[]): void {
    const answer = bestOf({
      // A report on a part of the material would pass for an answer about all of it.
      candidates: some
        .filter((each) => each !== undefined)
        .filter(({ isAnswer }) => isAnswer || !this.spec.material?.division),
      evidence: this.standings.evidence,
    });
    this.#answer = answer;
    this.result.answer = answer?.reply.text ?? null;
    this.result.answerFrom = answer?.reply.origin.path;
    if (answer?.reply.patch) {
      this.result.patch = answer.reply.patch;
      this.result.evidence = evidenceOf(answer.check);
    } else {
      delete this.result.patch;
      delete this.result.evidence;
    }
    if (answer?.reply.findings) this.result.findings = [...answer.reply.findings];
    else delete this.result.findings;
  }

  /** A call counts when it starts, and its tokens and dollars when it ends. */
  #charge(path: string, charge: Charge | undefined, estimated = false): void {
    if (charge) this.#levels.charged(path, charge.usd, estimated);
    for (let node: TreeNode | undefined = this.#nodeAt(path); node; node = node.parent) {
      const { usage } = node;
      if (!charge) {
        usage.calls += 1;
        continue;
      }
      usage.inputTokens += charge.inputTokens;
      usage.outputTokens += charge.outputTokens;
      usage.cachedInputTokens += charge.cachedInputTokens ?? 0;
      usage.reasoningTokens += charge.reasoningTokens ?? 0;
      usage.usd += charge.usd;
      if (estimated && charge.usd > 0) usage.reservedUsd = (usage.reservedUsd ?? 0) + charge.usd;
      if (charge.savedUsd) usage.savedUsd = (usage.savedUsd ?? 0) + charge.savedUsd;
    }
  }

  #resumed({ output, limits, retry }: EventOf<"run_resumed">): void {
    const { spec, result } = this;
    this.spec = {
      ...spec,
      task: output ? { ...spec.task, output } : spec.task,
      limits: { ...spec.limits, ...limits },
    };
    if (retry) {
      // What the run ended short of is tried again, and is said again if it still holds.
      delete result.stoppedBy;
      result.warnings.length = 0;
      this.#warned.clear();
    }
    this.#chargeLostCalls();
    for (const { step } of this.#nodes.values()) if (step?.status === "cancelled") step.status = "pending";
    result.status = "running";
    delete result.toolCalls;
    delete result.error;
    delete result.errorCode;
  }

  #chargeLostCalls(): void {
    for (const { path, reserved, worker } of this.#inFlight.values()) {
      this.#charge(path, reserved, true);
      this.#warn(
        `A request to ${worker} was in flight when the process died. It is counted at its worst case.`,
      );
    }
    this.#inFlight.clear();
  }

  #warn(message: string, code?: WarningCode): void {
    if (this.#warned.has(message)) return;
    this.#warned.set(message, code);
    this.result.warnings.push(message);
  }

  /** A later step that did the same work again changed nothing. */
  #firstToWriteAnswer(): string | undefined {
    const answer = this.#answer?.reply;
    const replies = [...stepsOf(this.result.rounds)].map(({ path }) => this.standings.candidate(path)?.reply);
    return replies.find((reply) => reply && answer && isSameWork(reply, answer))?.origin.path;
  }

  #ended({ status, answer, chosen, coverage, error, errorCode, toolCalls, at }: EventOf<"run_ended">): void {
    this.#chargeLostCalls();
    this.result.status = status;
    const candidate = this.standings.candidate(chosen ?? "");
    if (candidate) this.#showBestOf([candidate]);
    this.result.answer = answer;
    if (error !== undefined) this.result.error = error;
    if (errorCode !== undefined) this.result.errorCode = errorCode;
    if (status === "done") delete this.result.stoppedBy;
    const levels = this.#levels.summary(this.#firstToWriteAnswer());
    if (levels) this.result.levels = levels;
    if (coverage) this.result.coverage = coverage;
    if (toolCalls) this.result.toolCalls = toolCalls;
    for (const { step, startedAt = at } of this.#nodes.values()) {
      if (step?.status !== "running" && step?.status !== "pending") continue;
      step.status = status === "interrupted" || status === "waiting" ? "pending" : "cancelled";
      step.usage.seconds = (at - startedAt) / 1000;
    }
  }
}
