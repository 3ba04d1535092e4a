import { ConductorError } from "../../errors.ts";
import type { RoundPlan } from "../../domain/plan.ts";
import { withSubstitutes } from "../../pool/pool.ts";
import { type AnsweringWorker, WorkerFailed } from "../../pool/worker.ts";
import { OutOfBudget } from "../../recursion/ledger.ts";
import { cutMiddle } from "../../text/shorten.ts";
import { repliesAffordable } from "../budget.ts";
import { type RoundPlanner, type RoundRequest, singleStepPlan } from "../planner.ts";
import { parsePlan } from "../syntax/parse-plan.ts";
import { CONDUCTOR_NAME } from "../../recursion/nesting.ts";
import { offeredIds, type PlannerPromptOptions, plannerPrompt } from "./planner-prompt.ts";

const QUOTED_REPLY_LENGTH = 6000;
/** In replies: a plan and two steps. */
const SMALLEST_TEAM = 3;

export interface PromptedPlannerOptions extends PlannerPromptOptions {
  /** The default is the run's best worker. */
  model?: AnsweringWorker;
}

/** A language model that writes the three lists. A malformed plan gets one repair request. */
export class PromptedPlanner implements RoundPlanner {
  readonly #options: PromptedPlannerOptions;

  constructor(options: PromptedPlannerOptions = {}) {
    this.#options = options;
  }

  async plan(request: RoundRequest): Promise<RoundPlan> {
    const { mustPass, scope, pool, round, subtask } = request;
    const [best] = pool.inOrderOfAsking;
    if (best && scope.level > 0 && round === 1 && repliesAffordable(pool, request) < SMALLEST_TEAM) {
      const reasoning = `Its share of the budget would not carry a team, so ${best.name} does it alone.`;
      return { ...singleStepPlan(best.name, reasoning, subtask), final: true };
    }
    const plan = await this.#write(request);
    const isEasy = plan.steps.length === 1 && plan.steps[0]?.worker !== CONDUCTOR_NAME;
    const needsNoReview = isEasy && scope.run.spec.skipsEasyReview && !(mustPass && scope.level === 0);
    return needsNoReview ? { ...plan, final: true } : plan;
  }

  async #write(request: RoundRequest): Promise<RoundPlan> {
    const reply = await this.#ask(request);
    try {
      return parsePlan(reply, request.rules);
    } catch (error) {
      if (!(error instanceof ConductorError)) throw error;
      const repair = [
        `\n\n<your_reply>\n${cutMiddle(reply, QUOTED_REPLY_LENGTH)}\n</your_reply>\n\n`,
        `That plan is malformed. ${error.message} Write the three lists again.`,
      ];
      const warn = (sequel: string): void =>
        request.scope.warn(
          "retried",
          `Plan ${request.scope.path} was malformed, and ${sequel}: ${error.message}`,
        );
      const repaired = await this.#ask(request, ...repair).catch((failure: unknown) => {
        warn(failure instanceof OutOfBudget ? "the budget left no room to repair it" : "was not repaired");
        throw failure;
      });
      warn("the planner was asked to repair it");
      return parsePlan(repaired, request.rules);
    }
  }

  async #ask(request: RoundRequest, ...afterwards: string[]): Promise<string> {
    const { pool, rules, scope } = request;
    const able = (): AnsweringWorker[] => pool.inOrderOfAsking.filter((worker) => !worker.traits.replayed);
    const first = this.#options.model ?? able()[0];
    if (!first) throw new WorkerFailed('recorded workers cannot plan. Set "planner" to a model or a policy.');
    const shape = { workerIds: offeredIds(request), maxSteps: rules.maxSteps, mayAccept: rules.mayAccept };
    const { text } = await withSubstitutes(
      scope,
      first,
      able,
      (planner) =>
        planner.askForPlan(
          request,
          plannerPrompt(request, this.#options, planner).followedBy(...afterwards),
          shape,
        ),
      (to, cause) => `${to} took over the planning, because ${cause}`,
    );
    return text;
  }
}
