import type { Quote } from "../recursion/ledger.ts";
import { STEP_CAPS } from "../recursion/output-needs.ts";
import type { Scope } from "../recursion/scope.ts";
import { untilAborted } from "../system/abort.ts";
import { isInside } from "../system/inside.ts";
import type { Secrets } from "../text/secrets.ts";
import { isFailedCheck } from "../domain/candidate.ts";
import type { StepReply } from "../domain/reply.ts";
import { bestOf } from "../domain/standings.ts";
import type { TextFile } from "../domain/task.ts";
import type { WorkerTool } from "../tools/tool.ts";
import { MeteredModel } from "./metered-model.ts";
import { fit, type Question } from "./question.ts";
import { RetriedCall, type RetrySettings } from "./retried-call.ts";
import { Health } from "./health.ts";
import { lendTools } from "./lent-tools.ts";
import type { LentTools, Model, ModelTraits, PlanShape } from "../model/model.ts";
import { flatPricing, type Pricing } from "../model/pricing.ts";
import { type Prompt, workerPrompt } from "./prompt.ts";
import type { CommonSettings } from "../model/provider.ts";
import type { Pacer } from "./slots.ts";
import {
  type AnsweringWorker,
  countedPricing,
  findsFiles,
  WorkerFailed,
  type StepRequest,
} from "./worker.ts";
import { toolLoop } from "./tool-loop.ts";
import { withUnread } from "./unread.ts";

const PLAN_CAP = 16_000;
/** How many of its latest steps size a worker's cap. */
const REMEMBERED_STEPS = 50;
/** Long enough for ten minutes of thinking, and short of a run's default limit, so that a substitute has time. */
const TIMEOUT_SECONDS = 1200;
/** In characters, for a worker that cannot look at the project. */
const PROJECT_FILES_LENGTH = 100_000;

export interface WorkerDeps {
  secrets: Secrets;
  pacer: Pacer;
  /** The first pause before a retry. It doubles each time. */
  backoffMs: number;
}

export type ModelWorkerSettings = CommonSettings & { provider: string; model?: string; baseURL?: string };

/** A model in a pool, with its limits, its price and its health. It outlives runs. */
export class ModelWorker implements AnsweringWorker {
  readonly name: string;
  readonly description: string;
  readonly tags: readonly string[];
  readonly settings: ModelWorkerSettings;
  readonly model: Model;
  readonly traits: ModelTraits;
  readonly pricing: Pricing | undefined;
  readonly seesImages: boolean;
  readonly concurrency: number;
  readonly contextTokens: number | undefined;
  readonly recorded: Model["recorded"];
  readonly health = new Health();
  readonly #retry: RetrySettings;
  /** The cap that the user or a recording has set. */
  readonly #fixedCap: number | undefined;
  readonly #recentNeeds: number[] = [];
  /** Its server has refused a request for having tools. */
  #refusesTools = false;

  constructor(settings: ModelWorkerSettings, model: Model, { secrets, pacer, backoffMs }: WorkerDeps) {
    const { traits } = model;
    const { name } = settings;
    this.name = name;
    this.description = settings.description ?? "";
    this.tags = settings.tags ?? [];
    this.settings = settings;
    this.model = model;
    this.traits = traits;
    this.pricing = settings.price ? flatPricing(settings.price) : traits.pricing;
    this.seesImages = settings.vision ?? traits.vision ?? false;
    this.concurrency = settings.concurrency ?? traits.concurrency ?? 8;
    this.contextTokens = settings.contextTokens ?? traits.contextTokens;
    this.recorded = model.recorded?.bind(model);
    // A recording is served whole, however long the model thought.
    const recordedCap = traits.replayed ? traits.maxOutputTokens : undefined;
    const largestCap =
      settings.maxOutputTokens ?? Math.min(traits.maxOutputTokens ?? Infinity, STEP_CAPS.max);
    this.#fixedCap = settings.maxOutputTokens ?? recordedCap;
    const timeoutSeconds = settings.timeoutSeconds ?? traits.timeoutSeconds ?? TIMEOUT_SECONDS;
    const metered = new MeteredModel(model, {
      name,
      pricing: countedPricing(this),
      concurrency: this.concurrency,
      requestsPerMinute: settings.requestsPerMinute,
      timeoutSeconds,
      stallSeconds: settings.stallSeconds ?? (traits.uncapped ? timeoutSeconds : 120),
      secrets,
      pacer,
    });
    this.#retry = {
      name,
      metered,
      health: this.health,
      secrets,
      contextTokens: this.contextTokens,
      largestCap,
      replayed: traits.replayed ?? false,
      backoffMs,
    };
  }

  async prepare(signal: AbortSignal): Promise<void> {
    await this.model.prepare?.(signal);
  }

  async run(request: StepRequest): Promise<StepReply> {
    try {
      return await this.#run(request);
    } catch (error) {
      if (!(error instanceof WorkerFailed) || error.fault !== "no_tools" || error.committed) throw error;
      this.#refusesTools = true;
      return await this.#run(request);
    } finally {
      if (this.#recentNeeds.push(request.scope.run.needs.shownBy(this.name) ?? 0) > REMEMBERED_STEPS)
        this.#recentNeeds.shift();
    }
  }

  /** What the effort calls for or, if that is more, twice what it has lately needed. */
  #capIn({ run: { spec, needs } }: Scope): number {
    const needed = Math.max(needs.of(this.name) ?? 0, ...this.#recentNeeds);
    return this.#fixedCap ?? Math.min(this.#retry.largestCap, Math.max(STEP_CAPS[spec.effort], 2 * needed));
  }

  get largestCap(): number {
    return this.#retry.largestCap;
  }

  get #callsTools(): boolean {
    return (this.traits.tools ?? false) && !this.#refusesTools;
  }

  async #run(request: StepRequest): Promise<StepReply> {
    const { task, scope, workspace } = request;
    const { name: worker, traits } = this;
    const callers = scope.role === "working" ? undefined : task.output?.tools;
    if (callers && !this.#callsTools) throw new WorkerFailed("it cannot call tools.");
    const unseen = this.seesImages || traits.replayed ? [] : (task.images ?? []);
    if (unseen.length > 0)
      scope.warn("notice", `${worker} was not sent the images. If it can see, set its "vision" to true.`);

    const mayHaveTools = !callers && !traits.replayed && (!traits.explores || task.project);
    const own = request.tools && mayHaveTools ? await this.#ownTools(request) : {};
    // Without the program's tools it would guess. And a reply that must be JSON has no room for a diff.
    const needsTools =
      scope.run.spec.tools ?? (scope.role !== "working" && task.project && task.output?.json);
    if (needsTools && !request.step?.duty && !own.tools && !own.lent)
      throw new WorkerFailed("it cannot call tools.");
    const question = this.#questionFor(request, own);
    let call = new RetriedCall(this.#retry, question);
    const { output } = question;
    const withoutTools = (): Promise<StepReply> =>
      (call = new RetriedCall(this.#retry, this.#questionFor(request))).answer();
    const reply = await (output?.tools
      ? toolLoop({ call, scope, worker, output, tools: own.tools, workspace, withoutTools })
      : call.answer());

    // What was cut from a file of the project's, a worker with tools could read.
    const root = (own.tools ?? own.lent) && task.project?.root;
    const readable = new Set(
      task.files
        ?.filter(({ source }) => root && source && "file" in source && isInside(root, source.file))
        .map(({ path }) => path),
    );
    const missed = [
      ...unseen.map(({ path }) => path),
      ...call.cutFiles.filter((path) => !readable.has(path)),
    ];
    return withUnread(reply, missed, request);
  }

  /** The run's tools or, for a model that can call none, the files that it would most likely have read. */
  async #ownTools({ task, subtask, visible, scope, workspace, tools: load }: StepRequest): Promise<OwnTools> {
    const { signal } = scope.run;
    if (!load) return {};
    // A local model knows whether it can call tools only once it is downloaded. A failure shows in its request.
    await untilAborted(
      this.prepare(signal).catch(() => {}),
      signal,
    );
    const loaded = await untilAborted(load(workspace, this.traits), signal);
    for (const warning of loaded.warnings) scope.warn("notice", warning);
    if (this.traits.explores)
      return {
        lent: lendTools({ tools: loaded.tools, scope, worker: this.name, secrets: this.#retry.secrets }),
      };
    if (this.#callsTools) return loaded.tools.length > 0 ? { tools: loaded.tools } : {};
    const hint = [task.text, subtask, ...visible.filter(isFailedCheck).map(({ output }) => output)];
    const room = Math.min(PROJECT_FILES_LENGTH, (this.contextTokens ?? Infinity) * 1.5);
    const attached = new Set(task.files?.map(({ path }) => path));
    const found = await loaded.projectFiles?.(hint.join("\n"), room);
    const instead = found ? ", so it was sent the files of the project that look most relevant" : "";
    scope.warn("notice", `${this.name} cannot call tools${instead}.`);
    return { projectFiles: found?.filter(({ path }) => !attached.has(path)) };
  }

  /** Asks for a plan. A planner is sent no images and none of the caller's tools. */
  askForPlan(
    { task, scope }: Pick<StepRequest, "task" | "scope">,
    prompt: Prompt,
    planShape?: PlanShape,
  ): Promise<StepReply> {
    const source = { task, subtask: "", visible: [], path: scope.path };
    const question = {
      scope,
      source,
      prompt,
      planShape,
      images: [],
      cap: Math.min(this.#capIn(scope), PLAN_CAP),
    };
    return new RetriedCall(this.#retry, question).answer();
  }

  quote(request: StepRequest): Quote {
    return this.#retry.metered.estimate(fit(this.#questionFor(request), this.contextTokens));
  }

  #questionFor(request: StepRequest, { tools, lent, projectFiles }: OwnTools = {}): Question {
    const { task, subtask, visible, known, sample, scope, isReadAgain } = request;
    const { seesImages, traits } = this;
    const workspace = task.project && traits.explores ? request.workspace : undefined;
    const editsFiles = workspace !== undefined || (tools !== undefined && task.project !== undefined);
    const asked = scope.role === "working" ? undefined : task.output;
    return {
      scope,
      source: { task, subtask, visible, path: scope.path, sample, workspace, tools: lent },
      prompt: workerPrompt(request, {
        seesImages,
        hasTools: (tools ?? lent) !== undefined,
        hasShell: Boolean(request.tools) && findsFiles(this, scope.run.spec) && !this.#refusesTools,
        editsFiles,
        projectFiles,
      }),
      images: (seesImages && task.images) || [],
      output: tools
        ? {
            json: asked?.json,
            tools: tools.filter(({ unlisted }) => !unlisted).map(({ definition }) => definition),
          }
        : asked,
      cap: this.#capIn(scope),
      hasStandIn: known.candidates.some(({ reply }) => !reply.incomplete),
      isReadAgain,
      isFirstAnswer: () => scope.role !== "working" && !bestOf(known)?.isAnswer,
    };
  }
}

interface OwnTools {
  tools?: readonly WorkerTool[];
  lent?: LentTools;
  projectFiles?: readonly TextFile[];
}
