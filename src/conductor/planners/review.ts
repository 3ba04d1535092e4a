import type { PlannedStep, RoundPlan } from "../../domain/plan.ts";
import { CONDUCTOR_NAME } from "../../recursion/nesting.ts";
import { countOf } from "../../text/format.ts";
import { answerQuotes } from "../budget.ts";
import { OTHERS_ONLY } from "../duties/verify.ts";
import type { RoundPlanner, RoundRequest } from "../planner.ts";
import { filesUnderReview, partNote, totalOf } from "../review/material.ts";

const PANEL_SIZE = 3;
/** In characters, about a thousand lines. More than this is divided. */
const PART_LENGTH = 40_000;
/** A full panel, and a verifier. */
const CALLS_A_PART = PANEL_SIZE + 1;

const REVIEW = "Review this on your own, and list its faults.";
const VERIFY = "Reproduce each finding with a command.";
const MERGE = "Merge the findings.";

/** Independent reviews, whose findings are merged and then reproduced. Nested conductors share out a large change. */
export const review: RoundPlanner = {
  async plan(request): Promise<RoundPlan> {
    const { scope, rules, step, answerSoFar } = request;
    // A plan that the caller gave is not marked as final.
    if (answerSoFar?.reply.findings) return { reasoning: "The review is done.", steps: [] };
    const workers = affordableWorkers(request);
    const { calls } = scope.run.ledger.leftFor(scope.share);
    const files = filesUnderReview(scope.run.spec.task, step?.note);
    const wanted = scope.depthLeft > 0 ? Math.ceil(totalOf(files) / PART_LENGTH) : 1;
    const parts = Math.min(wanted, files.size, rules.maxSteps - 1, Math.floor(calls / CALLS_A_PART));
    // At the root, `calls` leaves out the one that is kept for an answer, which a verifier can have.
    if (parts < 2) return panelPlan(request, workers, scope.level === 0 ? calls : calls - 1);

    const nested = Array.from(
      { length: parts },
      (_, index): PlannedStep => ({
        worker: CONDUCTOR_NAME,
        subtask: `Review part ${index + 1} of ${parts}, and list its faults.`,
        access: [],
        duty: "review",
        note: partNote(step?.note, index, parts),
      }),
    );
    // It asks only about what the parts had no room to try.
    const merge = { ...verifyStep(workers.at(-1) as string, MERGE, [...nested.keys()]), share: 0.01 };
    return {
      reasoning: `${countOf(files.size, "file")} are too much for one reading, so ${parts} nested conductors review a part each.`,
      steps: [...nested, merge],
      final: true,
    };
  },
};

function panelPlan(
  { task, rules, step }: RoundRequest,
  workers: readonly string[],
  calls: number,
): RoundPlan {
  // Two verifiers, so that neither need judge its own findings.
  const verifiers = task.project && workers.length > 1 && rules.maxSteps > 3 ? 2 : 1;
  const size = Math.max(1, Math.min(PANEL_SIZE, rules.maxSteps - verifiers, calls));
  const reviewers = workers.slice(0, size);
  const steps = reviewers.map(
    (worker): PlannedStep => ({
      worker,
      subtask: REVIEW,
      access: [],
      duty: "review",
      opinion: true,
      ...(step?.note && { note: step.note }),
    }),
  );
  const all = [...steps.keys()];
  const last = (workers[size] ?? workers.at(-1)) as string;
  if (verifiers === 2)
    steps.push(
      { ...verifyStep(workers[0] as string, VERIFY, all), note: OTHERS_ONLY },
      verifyStep(last, VERIFY, [all.length]),
    );
  else if (rules.maxSteps > 1) steps.push(verifyStep(last, task.project ? VERIFY : MERGE, all));
  const then =
    task.project && rules.maxSteps > 1
      ? "Each finding is then tried with a command."
      : "No finding can be tried with a command.";
  return { reasoning: `${countOf(reviewers.length, "independent review")}. ${then}`, steps, final: true };
}

function verifyStep(worker: string, subtask: string, access: number[]): PlannedStep {
  return { worker, subtask, access, duty: "verify" };
}

/** Across vendors. If the budget can pay for none, all are named, and their steps say which limit stops them. */
function affordableWorkers(request: RoundRequest): string[] {
  const { pool, scope } = request;
  const tooDear = [...answerQuotes(pool, request)].filter(({ quote }) => scope.run.ledger.refuses(quote));
  const able = pool.acrossVendors.filter((each) => !tooDear.some(({ worker }) => worker === each));
  return (able.length > 0 ? able : pool.acrossVendors).map(({ name }) => name);
}
