import { answerKey } from "../../answers/answer-key.ts";
import type { PlannedStep, RoundPlan } from "../../domain/plan.ts";
import type { RoundPlanner, RoundRequest } from "../planner.ts";
import { DELEGATION, opinionStep, opinionsIn } from "./opinions.ts";

/** Asks the two best workers, and more only while no answer leads with two votes. */
export const cascade: RoundPlanner = {
  async plan(request): Promise<RoundPlan> {
    const { pool, task, visible, scope, rules, roundsLeft, answerSoFar } = request;
    const replies = opinionsIn(visible);
    const keys = replies.map(({ reply }) => answerKey(task.text, reply.text));
    const vote: PlannedStep = {
      worker: pool.vote.name,
      subtask: "Pick the most common final answer.",
      access: "all",
    };
    const wanted = keys.length === 0 ? 2 : moreNeeded(keys, request);
    const unasked = pool.inOrderOfAsking.filter(({ name }) => !replies.some(({ worker }) => worker === name));
    const canGoOn = roundsLeft > 0 || scope.depthLeft > 0;
    // With no later chance to ask, a second answer could only tie with the first.
    const room = keys.length === 0 && !canGoOn ? 1 : Math.max(1, rules.maxSteps - 1);
    const batch = unasked.slice(0, Math.min(wanted, room)).map(({ name }) => name);
    if (batch.length === 0) {
      const reasoning = wanted === 0 ? "The answers need no further opinion." : "Every worker has answered.";
      return { reasoning, steps: rules.mayAccept && answerSoFar ? [] : [vote], final: true };
    }

    // The best goes last, so that its reply is the answer if the two agree.
    const steps = batch.toReversed().map(opinionStep);
    const othersAreLeft = unasked.length > batch.length;
    if (rules.maxSteps > steps.length && roundsLeft === 0 && scope.depthLeft > 0 && othersAreLeft)
      steps.push(DELEGATION);
    else if (keys.length > 0) steps.push(vote);
    const opening = keys.length === 0 ? "Asking first:" : "The answers differ. Asking next:";
    return { reasoning: `${opening} ${batch.join(", ")}.`, steps, final: !othersAreLeft };
  },
};

/** None when an answer leads with two votes, or when the replies have no short answer to compare. */
function moreNeeded(keys: readonly (string | undefined)[], { known }: RoundRequest): number {
  if (known.evidence.length > 0) return 1;
  const stated = keys.filter((key) => key !== undefined);
  const [most = 0, next = 0] = [...new Set(stated)]
    .map((key) => stated.filter((other) => other === key).length)
    .sort((a, b) => b - a);
  if (keys.length > 1 && most === 0) return 0;
  return most >= 2 && most > next ? 0 : 1;
}
