import { isCandidate, isFailedCheck } from "../../../domain/candidate.ts";
import type { PlannedStep, RoundPlan } from "../../../domain/plan.ts";
import { isAccepted } from "../../../domain/verdict.ts";
import { type AnsweringWorker, vendorOf } from "../../../pool/worker.ts";
import { CONDUCTOR_NAME } from "../../../recursion/nesting.ts";
import type { RoundRequest } from "../../planner.ts";

const ATTEMPT = "Do the whole task, as well as you can.";
const COMPARE = "Choose the better attempt, by the evidence or else by reading both.";

/** Whether a pass would show too little, so that attempts must be compared with each other. */
export function wantsRivals({
  check,
  scope,
  rules,
  step,
  visible,
  known,
  answerSoFar,
}: RoundRequest): boolean {
  if (step) return step.rival === true;
  if (!check?.inProject || scope.depthLeft === 0 || rules.maxSteps < 3) return false;
  if (visible.some((seen) => isFailedCheck(seen) && seen.of === "project")) return false;
  const hasCompared = known.candidates.some((candidate) => candidate.step.rival);
  return !hasCompared && (!answerSoFar || isAccepted(answerSoFar.check));
}

/**
 * Two attempts and a judge. With depth to spare, each attempt is a nested conductor that does the same, which makes
 * a knock-out. An answer that the run already has is the first of the two.
 */
export function rivalsPlan(request: RoundRequest): RoundPlan {
  const { pool, scope, check, known, task, answerSoFar: earlier } = request;
  const author = earlier?.reply.origin.worker;
  const able = pool.acrossVendors.filter(
    ({ name, recorded }) => scope.run.samples.count(name) < (recorded?.(task.text).samples ?? Infinity),
  );
  const [best] = pool.inOrderOfAsking;
  const [first = best, second = first] = author ? otherVendorsFirst(able, pool.find(author)) : able;
  const nests = scope.depthLeft > 1;
  // Until the check is known to pass on the unchanged project, the first attempt may turn out to be enough.
  const mayDecide = !check?.baseline && known.evidence.length === 0;
  const attempt = (worker: string | undefined, access: PlannedStep["access"]): PlannedStep => ({
    worker: nests ? CONDUCTOR_NAME : (worker ?? ""),
    subtask: ATTEMPT,
    access,
    startFrom: [],
    candidate: true,
    rival: true,
    summaries: true,
    ...(!nests && first !== second && { opinion: true }),
  });
  // What this conductor was shown are the winners of earlier brackets.
  const sees = request.visible
    .filter((seen) => isCandidate(seen) && (nests || !earlier))
    .map(({ path }) => path);
  const shown = sees.length > 0 && { sees };
  const rivals = earlier
    ? [{ ...attempt(first?.name, []), ...shown }]
    : [
        { ...attempt(first?.name, []), ...shown },
        { ...attempt(second?.name, nests ? [0] : []), ...shown, ...(mayDecide && { after: [0] }) },
      ];
  const judge: PlannedStep = {
    worker: best?.name ?? "",
    subtask: COMPARE,
    access: [...rivals.keys()],
    ...(earlier && { sees: [earlier.path] }),
    startFrom: [],
    candidate: true,
    rival: true,
    duty: "judge",
  };
  const names = nests ? "two knock-outs" : rivals.map(({ worker }) => worker).join(" and ");
  const who = earlier
    ? `${nests ? "a knock-out" : names} tries too`
    : `${names} ${nests ? "are held" : "each try"}`;
  return {
    reasoning: `${mayDecide ? "Unless a test of the project's decides" : "No test of the project's can decide, so"}${mayDecide ? "," : ""} ${who}, and the better answer is chosen.`,
    steps: [...rivals, judge],
    final: scope.level > 0,
  };
}

function otherVendorsFirst(
  workers: readonly AnsweringWorker[],
  author: AnsweringWorker | undefined,
): AnsweringWorker[] {
  const likeness = (worker: AnsweringWorker): number =>
    Number(author !== undefined && vendorOf(worker) === vendorOf(author)) + Number(worker === author);
  return workers.toSorted((a, b) => likeness(a) - likeness(b));
}
