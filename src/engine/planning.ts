import type { RoundPlanner } from "../conductor/planner.ts";
import { isCustomPlanner } from "../conductor/planners/custom.ts";
import { type LearnedPrompt, loadLearnedPrompt } from "../conductor/planners/guidance/learned-prompt.ts";
import type { PlannerPromptOptions } from "../conductor/planners/planner-prompt.ts";
import { dividingSearch } from "../conductor/planners/dividing-search.ts";
import { PromptedPlanner } from "../conductor/planners/prompted.ts";
import { isPolicyChoice, isStrategyChoice, type PlannerChoice } from "../config/planner.ts";
import type { Config } from "../config/schema.ts";
import { ConductorError } from "../errors.ts";
import type { RunSpec, StrategyName } from "../domain/spec.ts";
import type { ProviderContext } from "../model/provider.ts";
import { listOf } from "../text/format.ts";
import { parseGivenPlan } from "./given-plan.ts";
import { type ChosenPlanner, createPlanner, strategyPlanner } from "./planners.ts";
import { asksForRounds, type TaskOptions } from "./request.ts";
import type { WorkerRegistry } from "./worker-registry.ts";

type PlanningSpec = Pick<RunSpec, "plan" | "strategy" | "plansLocally" | "skipsEasyReview" | "dividesChange">;

export type ConfiguredPrompt = PlannerPromptOptions & { learned?: LearnedPrompt };

/** Who plans a run: the caller, a strategy, the config's planner or the best worker. */
export class Planning {
  readonly #config: Config;
  readonly #registry: WorkerRegistry;
  readonly #context: ProviderContext;
  #configured: Promise<ChosenPlanner> | undefined;
  #prompt: Promise<ConfiguredPrompt> | undefined;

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
    return (this.#configured ??= this.prompt().then(async (prompt) => ({
      ...(await createPlanner(choice, this.#registry, prompt)),
      prompt,
    })));
  }

  /** What the config has a model told when it plans. A prompt's file is read once. */
  prompt(): Promise<ConfiguredPrompt> {
    const { showModelNames, plannerPrompt } = this.#config;
    if (typeof plannerPrompt !== "object") return Promise.resolve({ showModelNames, plannerPrompt });
    const path = this.#context.resolvePath(plannerPrompt.file);
    return (this.#prompt ??= loadLearnedPrompt(path).then((learned) => ({ showModelNames, learned })));
  }

  /** The workers that `selectors` name. A policy's vote joins them. */
  select(selectors: readonly string[] | undefined): string[] {
    const vote = isPolicyChoice(this.#config.planner) && this.#registry.voters[0];
    return this.#registry.select(selectors && vote ? [...selectors, vote] : selectors);
  }

  /** A follow-up carries the earlier run's files, so it goes to the same workers as far as it can. */
  selectAgain({ workers, workersAreChosen }: RunSpec): { workers: string[]; notice?: string } {
    const gone = workers.filter((name) => !this.#registry.entries.some((entry) => entry.name === name));
    if (gone.length === 0) return { workers: this.select(workers) };
    const lack = `The config no longer has ${listOf(gone)}, of the earlier run's workers`;
    // Earlier releases did not record it, but a pool that has not grown cannot have been chosen from.
    if (!(workersAreChosen ?? workers.length < this.#registry.entries.length))
      return { workers: this.select(undefined), notice: `${lack}, so this one has today's pool.` };
    const left = workers.filter((name) => !gone.includes(name));
    if (left.length > 0)
      return { workers: this.select(left), notice: `${lack}, so this one has the others.` };
    throw new ConductorError(
      "invalid_input",
      `${lack}, which you had chosen. Say in "workers" (--workers) who may see it now.`,
    );
  }

  /** What a new run's spec says of planning. `earlier` is the spec of the run that it follows up. */
  async choose(
    options: TaskOptions,
    { task, workers, limits, check }: Pick<RunSpec, "task" | "workers" | "limits" | "check">,
    earlier: RunSpec | undefined,
  ): Promise<{ spec: PlanningSpec; warnings: string[] }> {
    const plan = options.plan === undefined ? undefined : parseGivenPlan(options.plan, workers, limits, task);
    const strategy = strategyFor(this.#config.planner, options, { task, plan, check });
    const isHigh = options.effort === "high" || options.effort === "max";
    const isByDefault = strategy === "search" && !options.strategy && !isStrategyChoice(this.#config.planner);
    const spec = {
      plan,
      strategy,
      dividesChange: (isByDefault && task.project && (isHigh || plan) && true) || undefined,
      skipsEasyReview: !asksForRounds(this.#config.limits, options) || undefined,
    };

    const { model } = await this.configured();
    const { ranked } = this.#registry.pool(workers);
    const choseWorkers =
      options.workers ??
      (earlier?.workersAreChosen || earlier?.plansLocally) ??
      workers.length < this.#registry.entries.length;
    const plansLocally = model && choseWorkers && !ranked.includes(model) ? true : undefined;
    const mayPlan =
      !strategy && (!plan || limits.rounds > 1 || plan.steps.some(({ worker }) => !workers.includes(worker)));
    const notice = `The config's planner, ${model?.name}, is not among the workers that you chose, so it is sent nothing and the best of them plans.`;
    return { spec: { ...spec, plansLocally }, warnings: plansLocally && mayPlan ? [notice] : [] };
  }

  /** The planner that a spec names. The root conductor itself puts a given plan first. */
  plannerOf(
    spec: PlanningSpec & Pick<RunSpec, "workers" | "workersAreChosen">,
    configured: ChosenPlanner,
  ): RoundPlanner {
    const { strategy, workers, workersAreChosen } = spec;
    if (spec.dividesChange)
      return dividingSearch(new PromptedPlanner(configured.prompt), strategyPlanner("search"));
    if (strategy) return strategyPlanner(strategy);
    // The config may have gained its planner since a resumed run began.
    const { model } = configured;
    const plansLocally =
      spec.plansLocally ??
      (workersAreChosen && model && !this.#registry.pool(workers).ranked.includes(model));
    const byBestWorker = new PromptedPlanner(configured.prompt);
    if (plansLocally) return configured.withFallback?.(byBestWorker) ?? byBestWorker;
    // A strategy in the config that cannot do this task leaves it to the best worker too.
    return isStrategyChoice(this.#config.planner) ? byBestWorker : configured.planner;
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
      `The ${named} strategy cannot ${task.output?.tools ? "call your tools" : "answer in JSON of your shape"}. Choose aggregate, or no strategy.`,
    );
  // The engine has already made `divide` the caller's choice, if there is anything to divide.
  if (isUnfit || (named === "search" && check === undefined) || (named === "divide" && !options.strategy))
    return undefined;
  // A search's own preview may come back as the given plan.
  // With no check of the user's the task may be a question, so a model plans it.
  const searches = plan
    ? plan.steps.some((step) => step.candidate)
    : planner === undefined && !(check && "usual" in check);
  return named ?? (check !== undefined && searches ? "search" : undefined);
}
