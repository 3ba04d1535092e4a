import type { PlannedStep, RoundPlan } from "../../domain/plan.ts";
import { Random } from "../../math/random.ts";
import type { AnsweringWorker } from "../../pool/worker.ts";
import { promptFile } from "../../system/prompt-file.ts";
import { repliesAffordable } from "../budget.ts";
import { type RoundPlanner, type RoundRequest, singleStepPlan } from "../planner.ts";
import { CONDUCTOR_NAME } from "../../recursion/nesting.ts";

const PANEL_SIZE = 3;
/** How many merges one merge above them compares. */
const BRANCHES = 2;
const ANSWER = "Give your own whole answer to the task.";

/** Independent answers from different vendors, merged by the strongest worker. Each level of depth merges the merges. */
export const aggregate: RoundPlanner = {
  async plan(request): Promise<RoundPlan> {
    const { pool, scope, rules, answerSoFar } = request;
    const [writer] = pool.inOrderOfAsking as [AnsweringWorker];
    const { calls } = scope.run.ledger.leftFor(scope.share);
    // The root has a call kept for its answer.
    const room = Math.min(rules.maxSteps - 1, scope.level === 0 ? calls : calls - 1);
    if (room < 2)
      return {
        ...singleStepPlan(writer.name, "The limits leave no room for two answers and a merge."),
        final: true,
      };

    const size = Math.min(PANEL_SIZE, room);
    const nests = scope.depthLeft > 0 && repliesAffordable(pool, request) > BRANCHES * (size + 1);
    const authors = nests ? Array<string>(BRANCHES).fill(CONDUCTOR_NAME) : panel(request, size);
    const merge: PlannedStep = { worker: writer.name, subtask: promptFile("aggregate"), access: "all" };
    return {
      reasoning: `${authors.length} ${nests ? "merged" : "independent"} answers, which ${writer.name} compares and merges.`,
      steps: [...authors.map((worker) => ({ worker, subtask: ANSWER, access: [] })), merge],
      // Only a failed check is worth another round.
      final: !(request.mustPass && scope.level === 0) || answerSoFar !== undefined,
    };
  },
};

/** In an order that tells the writer nothing. */
function panel(request: RoundRequest, size: number): string[] {
  const inTurn = request.pool.acrossVendors;
  const random = new Random(request.scope.path, request.task.text);
  return Array.from({ length: Math.min(size, Math.max(2, inTurn.length)) }, (_, place) => ({
    name: (inTurn[place % inTurn.length] as AnsweringWorker).name,
    order: random.next(),
  }))
    .sort((a, b) => a.order - b.order)
    .map(({ name }) => name);
}
