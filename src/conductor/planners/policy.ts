import { isComparable } from "../../answers/answer-key.ts";
import { isCandidate } from "../../domain/candidate.ts";
import type { RoundPlan, PlannedStep } from "../../domain/plan.ts";
import { oneLine } from "../../text/shorten.ts";
import type { RoundPlanner, RoundRequest } from "../planner.ts";
import { DELEGATION, opinionStep, opinionsIn } from "./opinions.ts";
import { likeliest } from "./policy/actor.ts";
import type { Belief } from "./policy/belief.ts";
import { areIncomparable, type Bounds, batchesWithin, Deliberation } from "./policy/deliberation.ts";
import { readReply, readTask } from "./policy/features.ts";
import { type Policy, pricesFor } from "./policy/policy-file.ts";
import { votersOf } from "./policy/rate-workers.ts";
import { type Vote, voteOf, type Voter, viewOf } from "./policy/voter.ts";

/** What the policy has before it when it plans one round. */
interface Position {
  request: RoundRequest;
  deliberation: Deliberation;
  voters: readonly Voter[];
  votes: readonly Vote[];
  bounds: Bounds;
  vote: string;
}

/**
 * Plans with a learned policy, and calls no model. Each round asks a batch of workers side by side, and ends in a
 * weighted vote or, when the rounds are used up, in a nested conductor that goes on from the same replies.
 */
export class PolicyPlanner implements RoundPlanner {
  readonly #policy: Policy;
  readonly #prompted: RoundPlanner;

  /** `prompted` takes whatever comparing answers cannot settle. */
  constructor(policy: Policy, prompted: RoundPlanner) {
    this.#policy = policy;
    this.#prompted = prompted;
  }

  async plan(request: RoundRequest): Promise<RoundPlan> {
    const { task, pool, scope } = request;
    const vote = pool.vote.name;
    if (!isVotable(request, vote)) return this.#prompted.plan(request);

    const position = this.#position(request, vote);
    const looksOpen = !this.#policy.takesOpenTasks && !isComparable(task.text);
    if (looksOpen || areIncomparable(position.votes)) {
      // A recorded worker can follow no subtask, so a model's plan would get nothing more out of it.
      if (!pool.ranked.every(({ traits }) => traits.replayed)) return this.#prompted.plan(request);
      scope.warn(
        "notice",
        "The task looks open-ended, but the workers are recordings, so the policy planned it.",
      );
    }
    const { deliberation, votes, bounds } = position;
    const { alone } = this.#policy;
    const best =
      votes.length === 0 && alone !== undefined && position.voters.find(({ index }) => index === alone);
    if (best) {
      const steps = [opinionStep(best.name)];
      return {
        reasoning: `In training no team did better than ${best.name} alone.`,
        steps,
        final: !request.mustPass,
      };
    }
    const batch = deliberation.nextBatch(votes, bounds, (choice) => likeliest(this.#policy.actor, choice()));
    return batch.length > 0 ? askingPlan(position, batch) : closingPlan(position);
  }

  #position(request: RoundRequest, vote: string): Position {
    const { task, pool, visible, scope } = request;
    const policy = this.#policy;
    const view = viewOf(policy, readTask(task.text));
    const replies = opinionsIn(visible).map(({ reply }) => reply);
    const { available, ranking } = pool;
    const offered = votersOf(policy, view, pool.ranked, ranking);
    // The prices were set for pools no larger than the training's, so a larger one offers only its best.
    const best = offered
      .filter((voter) => available.some(({ name }) => name === voter.name))
      .sort((a, b) => b.edge - a.edge)
      .slice(0, policy.workers.length);
    const voters = offered.filter(
      (voter) => best.includes(voter) || replies.some(({ origin }) => origin.worker === voter.name),
    );
    for (const { name, index } of offered) {
      if (index === undefined && ranking.score(name) === undefined)
        scope.warn(
          "notice",
          `The policy was not trained on ${name}, and takes it for average. Run "conductor profile".`,
        );
    }
    const votes = replies.flatMap(({ origin, text, patch }) => {
      const voter = voters.find(({ name }) => name === origin.worker);
      return voter ? [voteOf(policy, voter, readReply(task.text, text, patch))] : [];
    });
    const bounds = boundsOf(request, (batches) => pricesFor(policy, voters.length, batches));
    return { request, deliberation: new Deliberation(policy, view, voters), voters, votes, bounds, vote };
  }
}

/** A vote cannot call tools, shape JSON or mend a failed check, nor weigh replies to another planner's subtasks. */
function isVotable({ task, subtask, step, visible }: RoundRequest, vote: string): boolean {
  const isOwnWork =
    (subtask === "" || step?.note === DELEGATION.note) &&
    visible.every((seen) => isCandidate(seen) && (seen.step.opinion || seen.worker === vote));
  return isOwnWork && !task.output && !task.images?.length;
}

function boundsOf(
  { scope, round, roundsLeft, rules, answerSoFar }: RoundRequest,
  pricesAt: (batches: number) => Bounds["prices"],
): Bounds {
  const rounds = round + roundsLeft;
  const above = scope.level;
  const batches = rules.maxSteps === 1 ? 1 : batchesWithin({ depth: above + scope.depthLeft, rounds });
  const { calls } = scope.run.ledger.left;
  const batchesLeft = Math.min(batches - above * rounds - round + 1, Math.max(1, calls));
  const isClosed = answerSoFar?.step.note === "close";
  // With no call left and no reply, one step is still planned, so that the executor reports the budget.
  const affordable = calls > 0 || answerSoFar || above > 0 ? calls : 1;
  const room = isClosed || batchesLeft < 1 ? 0 : Math.min(Math.max(1, rules.maxSteps - 1), affordable);
  return { batchesLeft, room, prices: pricesAt(batches) };
}

function askingPlan(
  { request, deliberation, votes, bounds, vote }: Position,
  batch: readonly Voter[],
): RoundPlan {
  const steps = batch.map(({ name }) => opinionStep(name));
  const hasCallsToSpare = request.scope.run.ledger.left.calls > batch.length;
  if (request.roundsLeft === 0 && bounds.batchesLeft > 1 && hasCallsToSpare) {
    steps.push(DELEGATION);
  } else if (votes.length + batch.length > 1) {
    const voters = [...votes.map(({ voter }) => voter), ...batch];
    steps.push(voteStep(vote, voters, deliberation.weightsAhead(votes)));
  }
  const names = batch.map(({ name }) => name).join(", ");
  const opening =
    votes.length > 0 ? `${standing(deliberation.belief(votes))} Worth asking next:` : "Worth asking first:";
  return { reasoning: `${opening} ${names}.`, steps };
}

function closingPlan({ request, deliberation, votes, vote }: Position): RoundPlan {
  const { task, answerSoFar, rules } = request;
  const belief = deliberation.belief(votes);
  const reasoning = `${standing(belief)} Nobody else is asked.`;
  const isLeading =
    answerSoFar &&
    readReply(task.text, answerSoFar.reply.text, answerSoFar.reply.patch).key === belief.candidates[0]?.key;
  if (rules.mayAccept && isLeading) return { reasoning, steps: [] };
  const voters = votes.map(({ voter }) => voter);
  return {
    reasoning,
    steps: [{ ...voteStep(vote, voters, deliberation.weightsAfter(votes)), note: "close" }],
  };
}

function voteStep(vote: string, voters: readonly Voter[], weights: ReadonlyMap<Voter, number>): PlannedStep {
  const byName = Object.fromEntries(voters.map((voter) => [voter.name, weights.get(voter) ?? 0]));
  return {
    worker: vote,
    subtask: `Pick the answer with the most weight. Weights: ${JSON.stringify(byName)}`,
    access: "all",
    weights: byName,
  };
}

function standing({ candidates: [leader] }: Belief): string {
  if (!leader) return "No reply states a final answer.";
  return `"${oneLine(leader.key, 40)}" leads, with an estimated ${Math.round(leader.chance * 100)}% chance of being right.`;
}
