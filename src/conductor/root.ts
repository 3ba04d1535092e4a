import type { CheckRunner } from "../checks/check.ts";
import { isCandidate } from "../domain/candidate.ts";
import type { RoundPlan } from "../domain/plan.ts";
import type { BudgetLimit } from "../domain/spec.ts";
import type { Ranked } from "../domain/standings.ts";
import type { Pool } from "../pool/pool.ts";
import type { StepRequest } from "../pool/worker.ts";
import { OutOfBudget } from "../recursion/ledger.ts";
import { countOf } from "../text/format.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import { affordableAnswer, cheapestAnswer, keepAnswerRoom } from "./budget.ts";
import { checkBaseline, checkCandidate } from "./check.ts";
import { type RoundPlanner, singleStepPlan, StopRule } from "./planner.ts";
import { undoneSteps } from "./undone-steps.ts";
import { conduct, Workflow } from "./workflow.ts";

export interface RootParts {
  pool: Pool;
  planner: RoundPlanner;
  check?: CheckRunner;
  workspaces?: Workspaces;
}

/**
 * The conductor at the top of a run. Beside the loop that every conductor runs, it sees to it that the budget ends in
 * an answer, that the caller's check judges each round, and that a retry redoes what was left undone.
 */
export async function conductRoot(parts: RootParts, request: StepRequest): Promise<Ranked> {
  const { pool, planner, check } = parts;
  const deps = { ...parts, stopRule: new StopRule(planner) };
  const { scope } = request;
  keepAnswerRoom(pool, request);
  const visible = check ? await checkBaseline(check, scope) : [];
  const afterRound = check && ((each: Workflow) => checkRound(each, check));
  const workflow = await conduct(new Workflow(deps, { ...request, visible }), {
    nextPlan,
    afterRound,
  });

  const best = workflow.bestOrThrow();
  const hasFailed = !best.check?.passed && workflow.request.known.evidence.length > 0;
  if (hasFailed)
    scope.warn("check_failed", `No answer passed the check in ${countOf(workflow.rounds.length, "round")}.`);
  // Times and counts differ from run to run.
  const [before, after] = [visible[0]?.output, best.check?.output].map((output) =>
    output?.replace(/[\d.]+/g, ""),
  );
  if (hasFailed && before !== undefined && before === after)
    scope.warn(
      "notice",
      'The check fails just as it did before any change. If it passes outside the sandbox, grant what it needs under "sandbox" in the config: the network, a port, a variable or a hidden file.',
    );
  const reply = workflow.replyFrom(best);
  return { ...best, reply: { ...reply, incomplete: reply.incomplete || hasFailed } };
}

async function nextPlan(workflow: Workflow): Promise<RoundPlan | undefined> {
  const { spec, resumed } = workflow.request.scope.run;
  const round = workflow.rounds.length + 1;
  if (round === 1 && spec.plan) return spec.plan;
  try {
    const plan = await (round === resumed?.retryRound ? retry(workflow) : workflow.planIfDue());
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
  if (request.scope.run.spec.strategy === "review") return undefined;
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
  let workflow = start;
  for (const { scope, seen } of round.ended.toReversed()) {
    const candidate = seen.find(isCandidate);
    if (!candidate || workflow.isSettled) continue;
    const { result, evidence } = await checkCandidate(check, candidate, workflow.request.known, scope);
    const isShown = !result.passed && scope === round.ended.at(-1)?.scope;
    const failure = { of: "round", path: round.scope.path, output: result.output } as const;
    workflow = workflow.learn(isShown ? [failure] : [], { evidence });
  }
  return workflow;
}
