import type { CheckRunner } from "../checks/check.ts";
import { isCandidate, isFailedCheck } from "../domain/candidate.ts";
import type { RoundPlan } from "../domain/plan.ts";
import type { BudgetLimit } from "../domain/spec.ts";
import type { Ranked } from "../domain/standings.ts";
import { decides, isAccepted } from "../domain/verdict.ts";
import { shapeFault } from "../pool/answer-shape.ts";
import type { Pool } from "../pool/pool.ts";
import { type StepRequest, WorkerFailed } from "../pool/worker.ts";
import { OutOfBudget } from "../recursion/ledger.ts";
import { CONDUCTOR_NAME } from "../recursion/nesting.ts";
import { countOf, listOf } from "../text/format.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import { affordableAnswer, cheapestAnswer, keepAnswerRoom } from "./budget.ts";
import { checkBaseline, checkCandidate } from "./check.ts";
import { type RoundPlanner, singleStepPlan } from "./planner.ts";
import { isStalled, MOST_REPEATS, StopRule } from "./stop-rule.ts";
import { undoneSteps } from "./undone-steps.ts";
import { conduct, Workflow } from "./workflow.ts";

export interface RootParts {
  pool: Pool;
  planner: RoundPlanner;
  /** Takes over from `planner` if that gave the task to one worker, whose patch no test of the user's has shown right. */
  secondOpinion?: RoundPlanner;
  check?: CheckRunner;
  workspaces?: Workspaces;
}

/**
 * The conductor at the top of a run. Beside the loop that every conductor runs, it sees to it that the budget ends in
 * an answer, that the caller's check judges each round, and that a retry redoes what was left undone.
 */
export async function conductRoot(
  parts: RootParts,
  request: StepRequest,
): Promise<Ranked & { isShown: boolean }> {
  const { pool, secondOpinion } = parts;
  const { scope } = request;
  // A review changes nothing, so a check has nothing to judge.
  const check = scope.run.spec.strategy === "review" ? undefined : parts.check;
  const deps = { ...parts, check, stopRule: new StopRule(check?.inProject === true) };
  keepAnswerRoom(pool, request);
  const visible = check ? await checkBaseline(check, scope) : [];
  const afterRound =
    check && (async (each: Workflow) => handedOver(await checkRound(each, check), secondOpinion));
  const workflow = await conduct(new Workflow(deps, { ...request, visible }), {
    nextPlan: (each) => nextPlan(each, secondOpinion),
    afterRound,
  });

  const best = workflow.bestOrThrow();
  if (scope.run.spec.material?.division && !best.isAnswer)
    throw workflow.stoppedBy
      ? new OutOfBudget(workflow.stoppedBy)
      : new WorkerFailed(
          `The reports were not merged. To try that again: conductor resume ${scope.run.id} --retry`,
        );
  const { known } = workflow.request;
  const hasFailed =
    !isAccepted(best.check) && (check?.optional ? best.check !== undefined : known.evidence.length > 0);
  if (hasFailed) scope.warn("check_failed", whyNonePassed(workflow, best));
  const reply = workflow.replyFrom(withImagesUnseen(best, pool, request));
  // No check makes up for that.
  const { json } = request.task.output ?? {};
  const isMalformed = json !== undefined && (await shapeFault(reply.text, json, scope.run)) !== undefined;
  // Tests that nobody asked for do not make up for skipped work, unless that was only a second opinion.
  const isShown =
    isAccepted(best.check) &&
    (!check?.optional ||
      decides(best.check) ||
      known.candidates.some(({ step }) => step.rival) ||
      workflow.deps.planner === secondOpinion);
  return { ...best, isShown, reply: { ...reply, incomplete: reply.incomplete || hasFailed || isMalformed } };
}

/** A planner that knows that no worker can see may keep the images from every step, and then none of them misses any. */
function withImagesUnseen(best: Ranked, { ranked }: Pool, { task: { images = [] } }: StepRequest): Ranked {
  if (images.length === 0 || ranked.some(({ seesImages, traits }) => seesImages || traits.replayed))
    return best;
  const unread = [...new Set([...(best.reply.unread ?? []), ...images.map(({ path }) => path)])];
  return { ...best, reply: { ...best.reply, unread, incomplete: true } };
}

function whyNonePassed({ rounds, request }: Workflow, { check }: Ranked): string {
  const { stillFailing = [], command } = check?.evidence ?? {};
  const tests = stillFailing.filter((name) => name !== command);
  return [
    isStalled(request.known)
      ? `No answer passed the check, and the run stopped since its last ${MOST_REPEATS} attempts only repeated a failure.`
      : `No answer passed the check in ${countOf(rounds.length, "round")}.`,
    check?.sameFailures &&
      `It fails just as it did before any change${tests.length > 0 ? `, in ${listOf(tests, 5)}` : ""}. If that has nothing to do with the task, leave it out of the check. If it passes outside the sandbox, grant what it needs under "sandbox" in the config.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function handedOver(workflow: Workflow, planner: RoundPlanner | undefined): Workflow {
  const { deps, request, rounds, best } = workflow;
  const steps = rounds.flatMap(({ plan }) => plan.steps);
  const isOneAttempt =
    steps.length === 1 && steps[0]?.worker !== CONDUCTOR_NAME && !rounds[0]?.plan.lastResort;
  const wantsMore = !isAccepted(best?.check) || request.scope.depthLeft > 0;
  return planner && isOneAttempt && best?.check && wantsMore
    ? new Workflow({ ...deps, planner }, request, rounds)
    : workflow;
}

async function nextPlan(
  workflow: Workflow,
  secondOpinion: RoundPlanner | undefined,
): Promise<RoundPlan | undefined> {
  const { spec, resumed } = workflow.request.scope.run;
  const round = workflow.rounds.length + 1;
  if (round === 1 && spec.plan) return spec.plan;
  try {
    const isHandedOver = round === 2 && workflow.deps.planner === secondOpinion;
    const plan = await (round === resumed?.retryRound
      ? retry(workflow)
      : isHandedOver
        ? workflow.plan()
        : workflow.planIfDue());
    return plan ?? (workflow.stoppedBy && lastResort(workflow, workflow.stoppedBy));
  } catch (error) {
    const plan = error instanceof OutOfBudget && lastResort(workflow, error.limit);
    if (!plan) throw error;
    return plan;
  }
}

/** The steps that were left undone or, with none, the plan that is due. */
async function retry(workflow: Workflow): Promise<RoundPlan | undefined> {
  const [last, before] = workflow.rounds.toReversed();
  // A last resort only stood in for the rest of the round before it, or for a plan.
  const wasLastResort = last?.plan.lastResort === true;
  const rounds = (wasLastResort ? [before, last] : [last]).filter((round) => round !== undefined);
  const steps = rounds.map(undoneSteps).find((undone) => undone.length > 0);
  if (steps && !workflow.isSettled)
    return { reasoning: "The steps that were left undone are tried again.", steps };
  return wasLastResort ? workflow.plan() : workflow.planIfDue();
}

/** One call that writes an answer, when the budget has stopped the work short of one. */
function lastResort(
  { deps, request, rounds, answerSoFar }: Workflow,
  limit: BudgetLimit,
): RoundPlan | undefined {
  // A plain answer is no review: it has no checked findings, and it could bring a patch.
  // Nor could one call read what had to be divided.
  const { strategy } = request.scope.run.spec;
  if (strategy === "review" || strategy === "divide") return undefined;
  // A fresh step would not know of the caller's tool calls, and would have their effects again.
  if (answerSoFar || rounds.at(-1)?.plan.lastResort || request.scope.run.resumed?.hasWaited) return undefined;
  const worker = (limit === "dailyUsd" ? cheapestAnswer : affordableAnswer)(deps.pool, request)?.worker;
  const reasoning = `The ${limit} limit leaves room for one call at most, which writes the answer.`;
  return worker && { ...singleStepPlan(worker.name, reasoning), final: true, lastResort: true };
}

/** The last step's reply first. If it fails, an earlier step may have had it right. */
async function checkRound(start: Workflow, check: CheckRunner): Promise<Workflow> {
  const round = start.rounds.at(-1);
  // Such a plan has named its candidates, and each was checked as it ended.
  if (!round || round.plan.steps.at(-1)?.candidate) return start;
  // Where nothing failed to begin with, a part of the work would pass as well as the whole.
  const judgesParts =
    !round.scope.run.spec.material?.division &&
    (!check.inProject || start.request.visible.some((seen) => isFailedCheck(seen) && seen.of === "project"));
  let workflow = start;
  for (const { scope, seen } of round.ended.toReversed()) {
    const candidate = seen.find(isCandidate);
    if (!candidate || workflow.isSettled || !(candidate.isAnswer || judgesParts)) continue;
    const { result, evidence } = await checkCandidate(check, candidate, workflow.request.known, scope);
    const isShown = result && !isAccepted(result) && scope === round.ended.at(-1)?.scope;
    workflow = workflow.learn(
      isShown ? [{ of: "round", path: round.scope.path, output: result.output }] : [],
      { evidence },
    );
  }
  return workflow;
}
