import type { Seen } from "../domain/candidate.ts";
import type { RoundPlan } from "../domain/plan.ts";
import type { StepReply } from "../domain/reply.ts";
import type { BudgetLimit } from "../domain/spec.ts";
import {
  bestOf,
  hasTestedPatch,
  joined,
  type Ranked,
  type Standings,
  standingsUnder,
} from "../domain/standings.ts";
import { decides, isAccepted } from "../domain/verdict.ts";
import { type PoolWorker, type StepRequest, type StepReturn, WorkerFailed } from "../pool/worker.ts";
import { OutOfBudget } from "../recursion/ledger.ts";
import { nestedConductor } from "../recursion/nesting.ts";
import type { Role, Scope } from "../recursion/scope.ts";
import { listOf } from "../text/format.ts";
import { executePlan } from "./executor.ts";
import { askPlanner, type RoundPlanner } from "./planner.ts";
import { type EndedStep, type Team, warnOfSkip } from "./step.ts";

/** The live parts that every conductor of a run works with. */
export interface Parts extends Omit<Team, "choices"> {
  readonly planner: RoundPlanner;
}

/** A plan that has been executed. */
export interface Round {
  readonly scope: Scope;
  readonly plan: RoundPlan;
  readonly ended: readonly EndedStep[];
}

/** How a conductor finds each plan, and what it does after each round. */
export interface Routine {
  /** Nothing, when the work is over. Rejects with `OutOfBudget` if there is no room to plan. */
  nextPlan(workflow: Workflow): Promise<RoundPlan | undefined>;
  afterRound?(workflow: Workflow): Promise<Workflow>;
}

/** A conductor's loop: plan and execute, until a plan has no steps or there is none. */
export async function conduct(start: Workflow, routine: Routine): Promise<Workflow> {
  let workflow = start;
  for (;;) {
    const { nextScope: scope } = workflow;
    const plan = await scope
      .once("planned", async () => {
        const next = await routine.nextPlan(workflow);
        return next && { type: "planned", path: scope.path, ...next };
      })
      .catch((error: unknown) => {
        if (!(error instanceof OutOfBudget && workflow.best)) throw error;
      });
    if (!plan?.steps.length) return workflow;
    workflow = await workflow.execute(plan);
    workflow = (await routine.afterRound?.(workflow)) ?? workflow;
  }
}

async function conductNested(deps: Parts, request: StepRequest): Promise<StepReturn> {
  const workflow = await conduct(new Workflow(deps, request), { nextPlan: (each) => each.planIfDue() });
  // One that had nothing left to try, or was no longer needed, hands back what the run already had.
  const had = deps.stopRule.metBy ?? (workflow.rounds.length === 0 ? request.known : undefined);
  const known = workflow.best ? undefined : had && bestOf(had);
  const reply = known?.reply ?? workflow.replyFrom(workflow.bestOrThrow());
  return { ...reply, inner: standingsUnder(workflow.request.known, request.scope.path) };
}

/** How far one conductor has come with one request. It never changes: each round gives a new one. */
export class Workflow {
  readonly deps: Parts;
  /** Its `visible` and `known` include what the rounds so far have added. */
  readonly request: StepRequest;
  readonly rounds: readonly Round[];
  readonly best: Ranked | undefined;

  constructor(deps: Parts, request: StepRequest, rounds: readonly Round[] = []) {
    this.deps = deps;
    this.request = request;
    this.rounds = rounds;
    this.best = bestOf(request.known, request.scope.path);
  }

  get nextScope(): Scope {
    return this.request.scope.child(this.rounds.length + 1, "working");
  }

  get roundsLeft(): number {
    return this.request.scope.run.spec.limits.rounds - this.#plannedRounds;
  }

  /** A last resort only stood in for a plan, or for the rest of one. */
  get #plannedRounds(): number {
    return this.rounds.filter(({ plan }) => !plan.lastResort).length;
  }

  /** The best reply so far, if it was meant as the answer or the check has taken it for one. */
  get answerSoFar(): Ranked | undefined {
    const { best } = this;
    return best && (best.isAnswer || best.check?.passed || hasTestedPatch(best)) ? best : undefined;
  }

  get isSettled(): boolean {
    return this.deps.stopRule.isMet(this.request.known);
  }

  /** The limit that made the last round skip a step. */
  get stoppedBy(): BudgetLimit | undefined {
    const outcomes = this.rounds.at(-1)?.ended.map(({ outcome }) => outcome);
    return outcomes?.find((outcome) => outcome?.status === "skipped")?.limit;
  }

  /** The planner's next plan, if one is due. */
  async planIfDue(): Promise<RoundPlan | undefined> {
    return this.#isPlanDue ? this.plan() : undefined;
  }

  /** Nothing, when the rounds are used up or the task is settled. */
  async plan(): Promise<RoundPlan | undefined> {
    if (this.roundsLeft < 1 || this.isSettled) return undefined;
    const { planner, pool, check } = this.deps;
    const { nextScope: scope } = this;
    const answer = this.#plannedRounds > 0 ? this.answerSoFar : undefined;
    const { choices } = this.#team;
    const rules = {
      workers: choices.map(({ name }) => name),
      maxSteps: scope.run.spec.limits.steps,
      mayAccept: answer !== undefined && (!answer.check || isAccepted(answer.check)),
      attached: this.request.task,
      earlier: this.request.visible.map(({ path }) => path),
    };
    const round = {
      round: this.#plannedRounds + 1,
      roundsLeft: this.roundsLeft - 1,
      answerSoFar: answer,
      mustPass: check !== undefined && !check.optional,
    };
    try {
      return await askPlanner(planner, { ...this.request, scope, pool, check, choices, rules, ...round });
    } catch (error) {
      if (error instanceof OutOfBudget) warnOfSkip(scope, answer ? "Review" : "Plan", error);
      throw error;
    }
  }

  async execute(plan: RoundPlan): Promise<Workflow> {
    const { nextScope: scope } = this;
    const answerRole = this.#answerRole(plan);
    // A plan that ends in a vote needs no further call to have an answer.
    if (plan.steps.at(-1)?.worker === this.deps.pool.vote.name && answerRole !== "working")
      scope.run.ledger.keepAnswerRoom(undefined);
    const ended = await executePlan(
      plan.steps,
      { ...this.request, scope, answerSoFar: this.answerSoFar },
      this.#team,
      answerRole,
    );
    const seen = ended.flatMap((step) => step.seen);
    const found = joined(...ended.map((step) => step.found));
    return this.learn(seen, found, [...this.rounds, { scope, plan, ended }]);
  }

  /** With more to show to later steps, and more to choose by. */
  learn(seen: readonly Seen[], found: Partial<Standings>, rounds = this.rounds): Workflow {
    const { visible, known } = this.request;
    const request = { ...this.request, visible: [...visible, ...seen], known: joined(known, found) };
    return new Workflow(this.deps, request, rounds);
  }

  /** Throws why there is no reply. */
  bestOrThrow(): Ranked {
    if (this.best) return this.best;
    if (this.stoppedBy) throw new OutOfBudget(this.stoppedBy);
    const failure = this.rounds
      .map(({ ended }) => ended.at(-1)?.outcome)
      .findLast((outcome) => outcome?.status === "failed");
    throw new WorkerFailed(failure?.error ?? "no step gave a reply.", failure);
  }

  /** What the conductor returns. A reply that the user's test has shown right is whole, whatever else is true of it. */
  replyFrom({ path, reply, isAnswer, check }: Ranked): StepReply {
    const standsIn = !isAnswer && !check;
    if (standsIn)
      this.request.scope.warn(
        "unfinished",
        `The workflow did not finish, so the reply of step ${path} stands in.`,
      );
    if (reply.unread && !decides(check) && this.request.scope.path === "")
      this.request.scope.warn(
        "unfinished",
        `The answer was written without all of: ${listOf(reply.unread, 5)}.`,
      );
    return { ...reply, incomplete: !decides(check) && (reply.incomplete || standsIn) };
  }

  /** The first plan, or the review of a round that reached its end with budget to spare. */
  get #isPlanDue(): boolean {
    const last = this.rounds.at(-1);
    if (!last) return true;
    const isBudgetSpent = this.stoppedBy !== undefined || last.scope.run.ledger.cutAnswerAt > 0;
    return !last.plan.final && !isBudgetSpent && last.ended.at(-1)?.outcome?.status === "done";
  }

  get #team(): Team {
    const { deps } = this;
    const conductor = nestedConductor(this.request.scope, (request: StepRequest) =>
      conductNested(deps, request),
    );
    const choices: readonly PoolWorker[] = conductor ? [...deps.pool.workers, conductor] : deps.pool.workers;
    return { ...deps, choices };
  }

  /** An answer is final only if nothing can replace it. JSON is asked for again if it is not valid. */
  #answerRole({ final, steps }: RoundPlan): Role {
    const { scope, task } = this.request;
    const mayBeReviewed = !final && this.roundsLeft > 1;
    const hasRivals = steps.slice(0, -1).some(({ candidate }) => candidate);
    const mayChange = mayBeReviewed || hasRivals || this.deps.check || task.output?.json;
    return scope.role === "final" && mayChange ? "draft" : scope.role;
  }
}
