import type { RoundPlanner } from "../conductor/planner.ts";
import { isCustomPlanner } from "../conductor/planners/custom.ts";
import { PromptedPlanner } from "../conductor/planners/prompted.ts";
import { isPolicyChoice, isStrategyChoice, type PlannerChoice } from "../config/planner.ts";
import type { Config } from "../config/schema.ts";
import { ConductorError } from "../errors.ts";
import type { RunSpec, StrategyName } from "../domain/spec.ts";
import type { ProviderContext } from "../model/provider.ts";
import type { AnsweringWorker } from "../pool/worker.ts";
import { isLoopback } from "../system/transport.ts";
import { parseGivenPlan } from "./given-plan.ts";
import { type ChosenPlanner, createPlanner, strategyPlanner } from "./planners.ts";
import { asksForRounds, type TaskOptions } from "./request.ts";
import type { WorkerRegistry } from "./worker-registry.ts";

type PlanningSpec = Pick<RunSpec, "plan" | "strategy" | "plansLocally" | "skipsEasyReview">;

/** Who plans a run: the caller, a strategy, the config's planner or the best worker. */
export class Planning {
  readonly #config: Config;
  readonly #registry: WorkerRegistry;
  readonly #context: ProviderContext;
  #configured: Promise<ChosenPlanner> | undefined;

  constructor(config: Config, registry: WorkerRegistry, context: ProviderContext) {
    this.#config = config;
    this.#registry = registry;
    this.#context = context;
  }

  /** The config's planner. It is made on first use, so that `doctor` can open a config whose planner is broken. */
  configured(): Promise<ChosenPlanner> {
    const { planner } = this.#config;
    const choice = isPolicyChoice(planner)
      ? { ...planner, policy: this.#context.resolvePath(planner.policy) }
      : planner;
    return (this.#configured ??= createPlanner(choice, this.#registry, this.#config));
  }

  /** The workers that `selectors` name. A policy's vote joins them. */
  select(selectors: readonly string[] | undefined): string[] {
    const vote = isPolicyChoice(this.#config.planner) && this.#registry.voters[0];
    return this.#registry.select(selectors && vote ? [...selectors, vote] : selectors);
  }

  /** What a new run's spec says of planning. `earlier` is the spec of the run that it follows up. */
  async choose(
    options: TaskOptions,
    { task, workers, limits, check }: Pick<RunSpec, "task" | "workers" | "limits" | "check">,
    earlier: RunSpec | undefined,
  ): Promise<{ spec: PlanningSpec; warnings: string[] }> {
    const plan = options.plan === undefined ? undefined : parseGivenPlan(options.plan, workers, limits, task);
    const strategy = strategyFor(this.#config.planner, options, { task, plan, check });
    const spec = {
      plan,
      strategy,
      skipsEasyReview: !asksForRounds(this.#config.limits, options) || undefined,
    };

    const { model } = await this.configured();
    const { ranked } = this.#registry.pool(workers);
    const choseWorkers =
      options.workers ?? earlier?.plansLocally ?? workers.length < this.#registry.entries.length;
    const mayPlan =
      !strategy && (!plan || limits.rounds > 1 || plan.steps.some(({ worker }) => !workers.includes(worker)));
    if (!model || ranked.includes(model) || !choseWorkers || !mayPlan) return { spec, warnings: [] };
    const plansLocally = (ranked.every(isLocal) && !isLocal(model)) || undefined;
    const warning = plansLocally
      ? `The workers that you chose are all on this machine, so the best of them plans, and ${model.name} is sent nothing.`
      : `The config's planner, ${model.name}, is not among the workers that you chose, but is sent the task. To keep it out, use a strategy or a config with no "planner".`;
    return { spec: { ...spec, plansLocally }, warnings: [warning] };
  }

  /** The planner that a spec names. The root conductor itself puts a given plan first. */
  plannerOf({ strategy, plansLocally }: PlanningSpec, configured: ChosenPlanner): RoundPlanner {
    if (strategy) return strategyPlanner(strategy);
    // A strategy in the config that cannot do this task leaves it to the best worker too.
    return plansLocally || isStrategyChoice(this.#config.planner)
      ? new PromptedPlanner(this.#config)
      : configured.planner;
  }

  /** Who takes over when a model has given a task to one worker, and that has come back with a patch. */
  secondOpinionFor({ check, plan, strategy }: RunSpec): RoundPlanner | undefined {
    const { planner } = this.#config;
    const isPrompted = !plan && !strategy && !isCustomPlanner(planner) && !isPolicyChoice(planner);
    return isPrompted && check && "usual" in check ? strategyPlanner("search") : undefined;
  }
}

/** The strategy that plans the run, if one does. Throws for one that cannot do this task. */
function strategyFor(
  planner: PlannerChoice | undefined,
  options: TaskOptions,
  { task, plan, check }: Pick<RunSpec, "task" | "plan" | "check">,
): StrategyName | undefined {
  // A review's own preview may come back as the given plan.
  const reviews = plan?.steps.some(({ duty }) => duty === "review") ? "review" : undefined;
  const named = options.strategy ?? reviews ?? (isStrategyChoice(planner) ? planner.strategy : undefined);
  if (options.strategy === "search" && check === undefined)
    throw new ConductorError(
      "invalid_input",
      "The search strategy needs a check, or a project's usual tests, to judge its attempts. Give one, or choose aggregate or cascade.",
    );
  // These give the caller's tools or a JSON shape to a step that they cannot name beforehand.
  const isUnfit = task.output?.tools
    ? named !== "aggregate"
    : task.output && (named === "cascade" || named === "review");
  if (isUnfit && options.strategy)
    throw new ConductorError(
      "invalid_input",
      `The ${named} strategy cannot call your tools or shape JSON. Choose aggregate, or no strategy.`,
    );
  if (isUnfit || (named === "search" && check === undefined)) return undefined;
  // A search's own preview may come back as the given plan.
  // With no check of the user's the task may be a question, so a model plans it.
  const searches = plan
    ? plan.steps.some((step) => step.candidate)
    : planner === undefined && !(check && "usual" in check);
  return named ?? (check !== undefined && searches ? "search" : undefined);
}

/** Whether what it is sent stays on this machine. */
function isLocal({ settings: { provider, baseURL } }: AnsweringWorker): boolean {
  return provider === "local" || (baseURL !== undefined && isLoopback(new URL(baseURL)));
}
