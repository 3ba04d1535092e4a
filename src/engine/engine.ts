import { isDeepStrictEqual } from "node:util";
import { DROPPED_CHECK } from "../events/result.ts";
import { ConductorError, messageOf } from "../errors.ts";
import type { Limits, RunSpec } from "../domain/spec.ts";
import { type Caller, textsOf, withMaterial, withStagedMaterial } from "./material.ts";
import type { Task } from "../domain/task.ts";
import { Profiles } from "../pool/profiles/profiles.ts";
import { checkVerdicts, ratingVerdicts } from "../pool/profiles/verdicts.ts";
import type { ProviderContext, SetupListeners } from "../model/provider.ts";
import type { Ranking } from "../pool/pool.ts";
import { localPacer, type Pacer } from "../pool/slots.ts";
import type { Environment } from "../system/environment.ts";
import type { RunDeps } from "../runs/run.ts";
import { type LiveRun, type ResumeOptions, Runs, type StartOptions } from "../runs/runs.ts";
import { Secrets } from "../text/secrets.ts";
import { mergeLimits, DIVIDE_LIMITS, PROJECT_LIMITS, TOOL_LIMITS } from "../config/limits.ts";
import { sweepLeftovers } from "../system/leftovers.ts";
import { requireOwnParts } from "./own-parts.ts";
import { Toolbox } from "./toolbox.ts";
import { treatMaterial } from "./large-material.ts";
import { AttachedFiles } from "../tools/attached-files.ts";
import { Projects } from "./projects.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import { Checks } from "./checks.ts";
import { type ImpliedPool, withImpliedPool } from "./default-pool.ts";
import type { LoadedConfig } from "../config/load.ts";
import { homeFolder } from "../config/location.ts";
import { type ChosenPlanner, withVote } from "./planners.ts";
import { type ConfiguredPrompt, Planning } from "./planning.ts";
import { WorkerRegistry } from "./worker-registry.ts";
import { providerContext } from "./provider-context.ts";
import {
  type Check,
  holdToBudget,
  limitsFor,
  type OwnParts,
  parseTaskOptions,
  type TaskOptions,
} from "./request.ts";
import type { Config } from "../config/schema.ts";

export interface EngineOptions {
  env?: Environment;
  home?: string;
  /** False keeps runs in memory only. */
  journal?: boolean;
  /** With no workers, no key and no Ollama, use the default local model. Only a person at a terminal should get a download. */
  localFallback?: boolean;
  /** The user has just said no to the agent CLIs, so the pool's notice does not offer them. */
  agentsDeclined?: boolean;
  /** False for work that starts no run, which is not worth loading one of Ollama's models for. */
  asksModels?: boolean;
  onProgress?: ProviderContext["onProgress"];
  pacer?: Pacer;
  backoffMs?: number;
}

/** A validated request, on which nothing has been spent. */
export interface Prepared {
  spec: RunSpec;
  deps: RunDeps;
  warnings: string[];
}

/** A config put together: the pool, the planner, the checks and the runs. Every entry point goes through one. */
export class Engine {
  readonly config: Config;
  readonly context: ProviderContext;
  readonly registry: WorkerRegistry;
  readonly runs: Runs;
  readonly profiles: Profiles;
  readonly setupListeners: SetupListeners;
  /** Says what was chosen, when the config lists no workers. */
  readonly poolNotice: string | undefined;
  /** Opened with `asksModels: false` on a pool whose windows only a load can tell. No run should use it. */
  readonly isProvisional: boolean;
  /** @internal */
  readonly checks: Checks;
  readonly #planning: Planning;
  readonly #projects: Projects;
  readonly #toolbox: Toolbox;
  readonly #journals: boolean;
  /** The runs whose check results are not yet in the profiles. */
  readonly #unrecorded = new Set<Promise<unknown>>();

  private constructor(
    config: Config,
    context: ProviderContext,
    registry: WorkerRegistry,
    setupListeners: SetupListeners,
    journal: boolean | undefined,
    { notice, isProvisional = false }: Omit<ImpliedPool, "config">,
  ) {
    this.config = config;
    this.context = context;
    this.registry = registry;
    this.setupListeners = setupListeners;
    this.poolNotice = notice;
    this.isProvisional = isProvisional;
    this.runs = new Runs({ home: context.home, dailyUsd: config.limits?.dailyUsd, journal });
    this.checks = new Checks(config.checks, context, registry.secrets);
    this.#planning = new Planning(config, registry, context);
    this.#projects = new Projects(config.sandbox, context, registry.secrets);
    this.#toolbox = new Toolbox(config.tools, context, registry.secrets);
    this.#journals = journal ?? true;
    this.profiles = new Profiles(context.home, registry.models);
  }

  static async open(loaded: LoadedConfig, options: EngineOptions = {}): Promise<Engine> {
    const {
      env = process.env,
      home = homeFolder(env),
      pacer = localPacer(),
      backoffMs = 500,
      onProgress,
    } = options;
    const { config: implied, ...pool } = await withImpliedPool(loaded.config, env, {
      ...options,
      hasConfigFile: loaded.path !== undefined,
    });
    const config = { ...implied, workers: withVote(implied.workers, implied.planner) };
    await sweepLeftovers(home);
    const secrets = new Secrets();
    const listeners: SetupListeners = new Set(onProgress && [onProgress]);
    const context = providerContext(loaded, {
      env,
      home,
      secrets,
      onProgress: (progress) => listeners.forEach((hear) => hear(progress)),
    });
    const registry = await WorkerRegistry.of(config.workers, context, { secrets, pacer, backoffMs });
    return new Engine(config, context, registry, listeners, options.journal, pool);
  }

  planner(): Promise<ChosenPlanner> {
    return this.#planning.configured();
  }

  plannerPrompt(): Promise<ConfiguredPrompt> {
    return this.#planning.prompt();
  }

  /** What is known of the workers for a task like this one or, with none, for any. */
  ranking(task?: Task): Ranking {
    return this.profiles.ranking(task);
  }

  /** Records whether a run's answer held up, in place of any earlier verdict on it. Resolves to its authors. */
  async rate(id: string, correct: boolean): Promise<string[]> {
    const record = this.runs.record(id);
    const verdicts = ratingVerdicts(record, correct);
    await this.profiles.recordVerdicts(verdicts);
    this.runs.rate(record.result, correct);
    return verdicts.map(([worker]) => worker).filter((worker) => this.profiles.of(worker));
  }

  /** The limits of a run whose caller sets none. A remote caller may not raise their budget. */
  configuredLimits(
    { task: { output, project }, material, tools }: Pick<RunSpec, "task" | "material" | "tools">,
    divides = Boolean(material?.division),
  ): Limits {
    const hasTools = output?.tools ?? this.config.tools ?? material?.shell ?? tools;
    const layers = [hasTools && TOOL_LIMITS, project && PROJECT_LIMITS, divides ? DIVIDE_LIMITS : undefined];
    return mergeLimits(...layers, this.config.limits);
  }

  /** Throws a `ConductorError` for anything wrong with the request, before any model is called. */
  async prepare(asked: Task, unchecked: TaskOptions = {}, caller: Caller = {}): Promise<Prepared> {
    const { remote, mayRunCommands = false, own = {} } = caller;
    const tools = own.tools?.map(({ definition }) => definition.name);
    const options = parseTaskOptions(asked.text, unchecked);
    const earlier =
      options.continue === undefined ? undefined : this.runs.record(options.continue, { withMaterial: true });
    const material = await (caller.stage
      ? withStagedMaterial(asked, options, caller.stage)
      : withMaterial(asked, options, caller, earlier));
    let { task } = material;
    const { workers, notice } =
      earlier && !options.workers
        ? this.#planning.selectAgain(earlier.spec)
        : { workers: this.#planning.select(options.workers), notice: undefined };
    const unconfined = options.sandbox === "none" && !remote;
    const pool = this.registry.pool(workers, this.ranking(task));
    const large = await treatMaterial(task, options, {
      pool,
      projects: this.#projects,
      planner: this.config.planner,
      unconfined,
    });
    const configured = this.configuredLimits({ task, material: large.material, tools }, large.divides);
    const limits = limitsFor(configured, options, task);
    const warnings = remote ? holdToBudget(limits, configured) : [];
    const { fault } = this.profiles;
    if (fault) warnings.push(fault);
    warnings.push(...material.warnings);
    if (notice) warnings.push(notice);
    const check = await this.checks.specFor(options.check, {
      commands: mayRunCommands ? "any" : remote ? "remote" : "inProject",
      project: task.project?.root,
      protect: options.protect,
      stage: caller.stage,
    });
    const droppedCheck = (options.check === undefined && earlier?.owesCheck) || undefined;
    if (droppedCheck) warnings.push(DROPPED_CHECK);
    // A review changes nothing.
    if (check.instructions && options.strategy !== "review")
      task = { ...task, instructions: [task.instructions, check.instructions].join("\n\n").trim() };

    const project = await this.#projects.specFor({
      project: task.project?.root,
      checked: check.folder,
      mustConfine: check.spec !== undefined && "remote" in check.spec,
      exclude: material.exclusions,
      stage: caller.stage,
      unconfined,
    });
    warnings.push(...project.warnings);

    const written = { task, check: check.spec };
    for (const text of textsOf(task)) await this.registry.secrets.learn(text);
    const hidden = this.registry.secrets.hideIn(written);
    if (large.material && large.divides) {
      const { sizeDivision } = await import("./division.ts");
      const { depth = this.config.limits?.depth, steps = this.config.limits?.steps } = options;
      const sizing = sizeDivision(hidden.task, large.material.bytes, pool, limits, { depth, steps });
      large.material.division = sizing.division;
      if (sizing.notice) warnings.push(sizing.notice);
      Object.assign(limits, { depth: sizing.depth, steps: sizing.steps });
    }
    const planning = await this.#planning.choose(
      large.divides ? { ...options, strategy: "divide" } : options,
      { task, workers, limits, check: check.spec },
      earlier?.spec,
    );
    const plan = this.registry.secrets.hideIn(planning.spec.plan);
    if (!isDeepStrictEqual([hidden, plan], [written, planning.spec.plan]))
      warnings.push("The task or its files held an API key, which was replaced before anything was sent.");
    warnings.push(...planning.warnings);
    const spec: RunSpec = {
      ...planning.spec,
      ...hidden,
      plan,
      material: large.material,
      limits,
      effort: options.effort ?? "medium",
      effortIsChosen: options.effort !== undefined || undefined,
      workers,
      workersAreChosen: options.workers !== undefined || (earlier ? earlier.spec.workersAreChosen : false),
      protect: options.protect,
      workspace: project.spec,
      continues: earlier?.result.id,
      tools,
      isRefined: own.refine && true,
      metadata: this.registry.secrets.hideIn(caller.metadata),
      droppedCheck,
    };
    const custom = typeof options.check === "function" ? options.check : undefined;
    return { spec, deps: this.#deps(spec, await this.planner(), custom, own), warnings };
  }

  /** A stored spec once more, for a new run. */
  async prepareAgain(spec: RunSpec): Promise<Prepared> {
    return { spec, deps: this.#deps(spec, await this.planner(), undefined), warnings: [] };
  }

  /** Every run starts here: a caller's, a preview, a probe and a trial. */
  start({ spec, deps, warnings }: Prepared, options: Omit<StartOptions, "warnings"> = {}): LiveRun {
    const live = this.runs.start(spec, deps, { warnings, ...options });
    return options.store === false ? live : this.#recordingChecks(live);
  }

  async resume(
    id: string,
    options: ResumeOptions & { check?: Check; own?: OwnParts } = {},
  ): Promise<LiveRun> {
    const planner = await this.planner();
    const returned = this.registry.secrets.hideIn({
      toolResults: options.toolResults,
      output: options.output,
    });
    const depsFor = (spec: RunSpec): RunDeps => this.#deps(spec, planner, options.check, options.own);
    return this.#recordingChecks(this.runs.resume(id, depsFor, { ...options, ...returned }));
  }

  /** Interrupts the live runs, and frees the models and the store. */
  async close(): Promise<void> {
    await this.runs.close();
    await Promise.all(this.#unrecorded);
    await Promise.all([this.registry.close(), this.#toolbox.close()]);
  }

  #recordingChecks(live: LiveRun): LiveRun {
    const { run } = live;
    if (!run.record.spec.check || !this.#journals) return live;
    const ended = live.ended.then(async (result) => {
      const verdicts = checkVerdicts(run.record);
      try {
        if (verdicts.length > 0) await this.profiles.recordVerdicts(verdicts);
      } catch (error) {
        result.warnings.push(`The check's result was not added to the profiles. ${messageOf(error)}`);
      }
      this.#unrecorded.delete(ended);
      return result;
    });
    this.#unrecorded.add(ended);
    return { run, ended };
  }

  #deps(spec: RunSpec, chosen: ChosenPlanner, customCheck: Check | undefined, own: OwnParts = {}): RunDeps {
    const { task, workspace } = spec;
    const pool = this.registry.pool(spec.workers, this.ranking(task));
    const planner = this.#planning.plannerOf(spec, chosen);
    const asked = [...pool.ranked, planner === chosen.planner ? chosen.model : undefined];
    const unfit = task.project && asked.find((worker) => worker?.traits.whyNoProjects);
    if (unfit)
      throw new ConductorError(
        "invalid_config",
        `Worker "${unfit.name}" may not work on a project. ${unfit.traits.whyNoProjects}`,
      );
    requireOwnParts(spec, own, pool);
    const checkIn = this.checks.create(spec, customCheck);
    const { shell, division } = spec.material ?? {};
    const attached =
      task.files?.length && !division ? new AttachedFiles(task.files, this.context.home) : undefined;
    const newRunner =
      attached && shell && !task.project
        ? () => this.#projects.runnerOn(attached, shell === "unconfined")
        : undefined;
    const partsIn = (workspaces?: Workspaces, folder?: string): Pick<RunDeps, "check" | "tools"> => {
      const check = checkIn(workspaces);
      const trial =
        this.checks.commandOf(spec)?.line && check?.inProject && workspaces?.sandbox ? check : undefined;
      const hasNetwork = !workspaces?.sandbox?.confines.network || workspaces.settings.grants.network;
      return {
        check,
        tools: this.#toolbox.forRun(
          workspace && { check: trial, hasNetwork, mayExplore: task.project !== undefined, attached: folder },
          newRunner,
          own.tools,
        ),
      };
    };
    return {
      pool,
      planner,
      secondOpinion: this.#planning.secondOpinionFor(spec),
      attached,
      refine: own.refine,
      ...partsIn(),
      openProject:
        workspace &&
        (async (storedId, signal) => {
          const folder = task.project && (await attached?.folder());
          const workspaces = await this.#projects.open(
            workspace,
            this.checks.commandOf(spec),
            storedId,
            signal,
            folder ? [folder] : [],
          );
          return { workspaces, ...partsIn(workspaces, folder) };
        }),
    };
  }
}
