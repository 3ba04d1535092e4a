import type { ModelReply } from "../events/events.ts";
import type { CacheHint, Completion, Model, ModelCall, StructuredRequest } from "../model/model.ts";
import { FREE, type Pricing } from "../model/pricing.ts";
import type { Quote, Reservation } from "../recursion/ledger.ts";
import { STEP_CAPS } from "../recursion/output-needs.ts";
import type { RunContext, Scope } from "../recursion/scope.ts";
import type { Amount } from "../recursion/share.ts";
import { sleep, untilAborted } from "../system/abort.ts";
import type { Secrets } from "../text/secrets.ts";
import { openBill, wasTruncated } from "./billing.ts";
import { type Input, InputMemory, type Measure, measure } from "./input-bounds.ts";
import { safeError, safePartialText, safeReply } from "./redaction.ts";
import { type Pacer, Slots } from "./slots.ts";
import { completeWatched, type TimeLimits } from "./watchdog.ts";

/** Below this a reasoning model spends the whole cap on thinking. */
export const OUTPUT_FLOOR = 4000;
/** On the low side for code and prose. Only estimates use it, never a reservation. */
const BYTES_PER_TOKEN = 3;
/** A shorter request is bounded well enough by its bytes. */
const SHORTEST_COUNTED = 8000;
const NO_USAGE = { inputTokens: 0, outputTokens: 0 };

export interface MeterSettings extends TimeLimits {
  name: string;
  pricing: Pricing | undefined;
  concurrency: number;
  requestsPerMinute: number | undefined;
  secrets: Secrets;
  pacer: Pacer;
}

/** One request to a model. */
export interface ModelRequest extends Input, Pick<ModelCall, "planShape"> {
  source: StructuredRequest;
  scope: Scope;
  cap: number;
  /** The least cap that is worth sending, when that is more than usual. */
  floor?: number;
  /** What must be left after it. */
  keep?: Amount;
  /** Whether it would give the run its first answer. */
  isFirstAnswer?: () => boolean;
}

/** A request for which the budget has room. */
interface Reserved {
  request: ModelRequest;
  size: Measure;
  cache: CacheHint | undefined;
  reservation: Reservation;
}

/** Sends single requests to one model: takes a slot, reserves the worst case, calls, and settles. */
export class MeteredModel {
  readonly #model: Model;
  readonly #settings: MeterSettings;
  readonly #slots: Slots;
  readonly #memories = new WeakMap<RunContext, InputMemory>();

  constructor(model: Model, settings: MeterSettings) {
    this.#model = model;
    this.#settings = settings;
    this.#slots = new Slots(settings.concurrency);
  }

  /** The worst case of `request`, by what is known now. */
  quote(request: ModelRequest, size = measure(request)): Quote {
    return this.#quoteAt(request, size, this.#memory(request).bound(size));
  }

  /** What `quote` will probably be once the input has been counted. */
  estimate(request: ModelRequest): Quote {
    const size = measure(request);
    const quote = this.quote(request, size);
    if (!this.#mayCount(request, size)) return quote;
    return this.#quoteAt(request, size, Math.min(quote.inputTokens, Math.ceil(size.bytes / BYTES_PER_TOKEN)));
  }

  /** The reply that `request` had before the run was resumed, if it had one. */
  recall(request: ModelRequest): ModelReply | undefined {
    const { run, path } = request.scope;
    const ended = run.resumed?.take("call_ended", path);
    if (ended?.bytes === undefined) return ended?.reply;
    const size = measure(request);
    if (size.bytes === ended.bytes) this.#memory(request).learn(size, ended.charge.inputTokens);
    return ended.reply;
  }

  /** Rejects with a `ModelError` that is safe to show, `OutOfBudget`, or the reason that the run stopped. */
  async send(
    request: ModelRequest,
    onText: ModelCall["onText"],
    onReserved?: () => void,
  ): Promise<ModelReply> {
    const { signal } = request.scope.run;
    const { name, requestsPerMinute, pacer, secrets } = this.#settings;
    if (this.#model.prepare) {
      await untilAborted(this.#model.prepare(signal), signal).catch((error: unknown) => {
        throw signal.reason ?? safeError(error, "no_model", secrets);
      });
    }
    await this.#slots.take(signal);
    try {
      if (requestsPerMinute) await sleep(await pacer(name, requestsPerMinute), signal);
      signal.throwIfAborted();
      const reserved = await this.#reserve(request);
      onReserved?.();
      return await this.#call(reserved, onText);
    } finally {
      this.#slots.release();
    }
  }

  async #reserve(request: ModelRequest): Promise<Reserved> {
    const { signal, ledger } = request.scope.run;
    const size = measure(request);
    if (this.#mayCount(request, size)) await this.#countIfTight(request, size);
    let cache: CacheHint | undefined;
    const reservation = await ledger.reserve(() => {
      cache = this.#memory(request).cacheHint(request, size);
      return this.quote(request, size);
    }, signal);
    return { request, size, cache, reservation };
  }

  async #call(reserved: Reserved, onText: ModelCall["onText"]): Promise<ModelReply> {
    const { request, size, cache, reservation } = reserved;
    const { scope, prompt } = request;
    const { signal, clock } = scope.run;
    const { name: worker, secrets, pricing } = this.#settings;
    const { traits } = this.#model;
    if (signal.aborted) reservation.settle();
    signal.throwIfAborted();
    if (traits.caveat) scope.warn("notice", traits.caveat);
    const settle = openBill(scope, prompt, reservation, { worker, pricing, traits });
    // The journal stops a run that it can no longer record, before the request leaves.
    const isUnsent = signal.aborted;

    let written = "";
    const call = callFor(request, reservation.worstCase.outputTokens, cache, (delta) => {
      written += delta;
      onText(delta);
    });
    let completion: Completion;
    try {
      signal.throwIfAborted();
      completion = await completeWatched(this.#model, call, this.#settings, clock);
    } catch (thrown) {
      const error = safeError(thrown, "rejected", secrets);
      const { details, fault, message } = error;
      const why = signal.aborted
        ? { partialText: safePartialText(written, secrets) || undefined }
        : { fault };
      settle(details.usage ?? (isUnsent || details.free ? NO_USAGE : undefined), { error: message, ...why });
      throw signal.reason ?? error;
    }
    const { reply, heldKey } = safeReply(completion, secrets);
    if (heldKey) scope.warn("key_hidden", `A reply of ${worker} held an API key, which was replaced.`);
    if (completion.notice) scope.warn("notice", secrets.hide(completion.notice));
    const cutBy = reply.finish === "length" && reservation.ranOut();
    if (cutBy) reply.cutBy = cutBy;
    if (cutBy && reservation.worstCase.outputTokens < (scope.run.needs.of(worker) ?? 0))
      reply.wasLongShot = true;
    const tokens = completion.usage?.inputTokens ?? 0;
    if (wasTruncated(scope, worker, prompt, tokens, traits)) reply.promptWasCut = true;
    const isCounted = this.#learn(reserved, reply.promptWasCut ? 0 : tokens);
    settle(completion.usage, { reply, ...(isCounted && reply.finish === "tools" && { bytes: size.bytes }) });
    return reply;
  }

  /** False if the usage tells nothing of the size of the input. */
  #learn({ request, size, cache }: Reserved, tokens: number): boolean {
    const { traits } = this.#model;
    const memory = this.#memory(request);
    if (cache) memory.noteCached(size);
    if (!tokens || size.prefixes.length === 0 || traits.replayed) return false;
    memory.learn(size, tokens);
    return true;
  }

  #quoteAt(request: ModelRequest, size: Measure, inputTokens: number): Quote {
    const { scope, cap, floor = 0, keep, planShape, output } = request;
    const { ledger, needs } = scope.run;
    const { name } = this.#settings;
    const writesAnswer = scope.role !== "working";
    const toBeat = writesAnswer ? ledger.cutAnswerAt + 1 : 0;
    const writesCache = this.#memory(request).cacheHint(request, size) !== undefined;
    // A first answer is worth a try with whatever is left. Plans and the turns of a tool loop are shorter than replies.
    const need = needs.shownBy(name) ?? 0;
    const isExempt = need <= OUTPUT_FLOOR || planShape || output?.tools || request.isFirstAnswer?.();
    const shown = needs.shownBy(name) ?? (request.toolTurns?.length ? 0 : cap);
    return {
      inputTokens,
      cap,
      floor: Math.min(cap, Math.max(OUTPUT_FLOOR, floor, toBeat, isExempt ? 0 : need)),
      enough: Math.max(STEP_CAPS.medium, 2 * shown, 2 * floor),
      plans: planShape !== undefined,
      isRetry: floor > 0,
      rate: (this.#settings.pricing ?? FREE).worstRate(inputTokens, writesCache),
      writesAnswer,
      replayed: this.#model.traits.replayed,
      share: scope.share,
      keep,
    };
  }

  #memory({ scope: { run } }: ModelRequest): InputMemory {
    const memory = this.#memories.get(run) ?? new InputMemory();
    this.#memories.set(run, memory);
    return memory;
  }

  #mayCount(request: ModelRequest, { bytes }: Measure): boolean {
    return (
      this.#model.countTokens !== undefined && bytes > SHORTEST_COUNTED && !this.#memory(request).cannotCount
    );
  }

  async #countIfTight(request: ModelRequest, size: Measure): Promise<void> {
    const { signal, ledger } = request.scope.run;
    const quote = this.quote(request, size);
    const isLoose = quote.inputTokens > size.bytes / 2;
    if (!(isLoose ? ledger.isTight(quote) : ledger.refuses(quote))) return;
    const memory = this.#memory(request);
    try {
      const counting = this.#model.countTokens?.(callFor(request, request.cap, undefined, () => {}));
      const counted = await untilAborted(counting ?? Promise.resolve(size.bytes), signal);
      // Reasoning that is sent back is billed, but may not be counted.
      const states = request.toolTurns?.map(({ providerState }) => providerState) ?? [];
      memory.learn(size, counted + JSON.stringify(states).length);
    } catch {
      // The bytes still bound the request. A fault of the key or the server will show in the request itself.
      signal.throwIfAborted();
      memory.cannotCount = true;
    }
  }
}

function callFor(
  { prompt, source, images, output, toolTurns, planShape, scope }: ModelRequest,
  maxOutputTokens: number,
  cache: CacheHint | undefined,
  onText: ModelCall["onText"],
): ModelCall {
  const { spec, signal } = scope.run;
  // A planner that thinks at `max` may spend its whole cap on that.
  const effort = planShape && spec.effort === "max" ? "high" : spec.effort;
  return {
    system: prompt.system,
    prompt: prompt.text,
    task: source.task.text,
    request: source,
    images,
    maxOutputTokens,
    output,
    toolTurns,
    planShape,
    cache,
    effort: spec.effortIsChosen ? effort : undefined,
    signal,
    onText,
  };
}
