import type { PlannedStep, RoundPlan } from "../../domain/plan.ts";
import { isAccepted } from "../../domain/verdict.ts";
import { promptFile } from "../../system/prompt-file.ts";
import { type RoundPlanner, singleStepPlan } from "../planner.ts";
import { CONDUCTOR_NAME } from "../../recursion/nesting.ts";
import { type Move, Moves } from "./search/moves.ts";
import { rivalsPlan, wantsRivals } from "./search/rivals.ts";

export const ATTEMPT = "Give the whole and final answer to the task. The user's check will judge it.";

/** A plan has this many attempts or, with depth left, one attempt and `BRANCHES` searches of its own. */
const WIDTH = 3;
const BRANCHES = 4;

/**
 * Makes attempts until one passes the check. Each comes after the one before, so none starts after a pass. A nested
 * search is planned only when its turn comes, so it chooses from all the scores so far. Where the check passes with no
 * change at all, it has rivals compared first.
 */
export const search: RoundPlanner = {
  async plan(request): Promise<RoundPlan> {
    const { scope, rules, check, pool, known } = request;
    if (!check)
      return {
        ...singleStepPlan(pool.inOrderOfAsking[0]?.name ?? "", "No check could judge a second attempt."),
        final: true,
      };
    if (wantsRivals(request)) return rivalsPlan(request);
    const { answerSoFar: best } = request;
    if (
      best &&
      (isAccepted(best.check) || (check.optional && !best.check)) &&
      (best.reply.patch || best.reply.ruling)
    )
      return { reasoning: "The best answer breaks nothing.", steps: [] };
    if (known.evidence.some(({ check }) => check.untested && !check.optional))
      return {
        reasoning: "The check does not see the answers, so another attempt cannot pass it.",
        steps: [],
      };
    const moves = new Moves(request);
    const nests = scope.depthLeft > 0 && rules.maxSteps > 1;
    const steps: PlannedStep[] = [];
    while (steps.length < (nests ? 1 : Math.min(WIDTH, rules.maxSteps))) {
      const move = moves.next();
      if (!move) break;
      steps.push(stepFor(move, steps.length, request.start ? "project/repair" : "search"));
    }
    const reasoning = steps
      .map(({ worker, repair }) => `${worker} ${repair ? "repairs" : "tries"}`)
      .join(", then ");
    if (nests && steps.length > 0 && moves.next()) {
      while (steps.length <= Math.min(BRANCHES, rules.maxSteps - 1))
        steps.push({
          worker: CONDUCTOR_NAME,
          subtask: ATTEMPT,
          access: "all",
          ...(request.start && { startFrom: [] }),
        });
    }
    return {
      reasoning: reasoning
        ? `Until one passes the check: ${reasoning}${steps.length > 1 && nests ? ", then further searches" : ""}.`
        : "No further attempt is worth making.",
      // A later attempt runs only if this one fails, so each is promised half as much as the one before.
      steps: steps.map((step, position) => ({
        ...step,
        candidate: true,
        ...(position > 0 && { after: [position - 1] }),
        share: 2 ** -position,
      })),
      final: scope.level > 0,
    };
  },
};

function stepFor({ worker, target }: Move, position: number, repairPrompt: string): PlannedStep {
  if (!target) return { worker, subtask: ATTEMPT, access: [] };
  const seen = target === "previous" ? { access: [position - 1] } : { access: [], sees: [target.path] };
  return { worker, subtask: promptFile(repairPrompt), ...seen, repair: true };
}
