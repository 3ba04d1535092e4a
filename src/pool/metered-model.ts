import { messageOf } from "../errors.ts";
import type { EventOf, ModelReply } from "../events/events.ts";
import type { RunRecord } from "../events/run-record.ts";
import type { CacheHint, Completion, Model, ModelCall, StructuredRequest } from "../model/model.ts";
import { ModelError } from "../model/model-error.ts";
import { FREE, type Pricing, type TokenUsage } from "../model/pricing.ts";
import type { Quote, Reservation } from "../recursion/ledger.ts";
import type { Scope } from "../recursion/scope.ts";
import type { Amount } from "../recursion/share.ts";
import { onAbort, sleep, untilAborted } from "../system/abort.ts";
import type { Secrets } from "../text/secrets.ts";
import { oneLine } from "../text/shorten.ts";
import { withoutThinking } from "../text/thinking.ts";
import { chargeFor, checkBill, wasTruncated } from "./billing.ts";
import { type Input, InputBounds, type Measure, measure } from "./input-bounds.ts";
import { type Pacer, Slots } from "./slots.ts";
import { Watchdog } from "./watchdog.ts";

/** Below this a reasoning model spends the whole cap on thinking. */
export const OUTPUT_FLOOR = 4000;
/** On the low side for code and prose. Only estimates use it, never a reservation. */
const BYTES_PER_TOKEN = 3;
/** A shorter request is bounded well enough by its bytes. */
const SHORTEST_COUNTED = 8000;
/** No tokenizer comes near this, so a longer reply has ignored its cap. */
const MOST_CHARACTERS_PER_TOKEN = 128;
const LONGEST_UNCAPPED_REPLY = 16_000_000;

export interface MeterSettings {
  name: string;
  pricing: Pricing | undefined;
  concurrency: number;
  requestsPerMinute: number | undefined;
  timeoutSeconds: number;
  stallSeconds: number;
  secrets: Secrets;
  pacer: Pacer;
}

export interface Attempt extends Input, Pick<ModelCall, "planShape"> {
  request: StructuredRequest;
  scope: Scope;
  cap: number;
  /** The least cap that is worth sending, when that is more than usual. */
  floor?: number;
  /** What must be left after it. */
  keep?: Amount;
  isReadAgain?: boolean;
}

/** What a run has learned of one model's requests. */
interface Memory {
  bounds: InputBounds;
  cached: Set<string>;
  cannotCount: boolean;
}

/** Sends single requests to one model: takes a slot, reserves the worst case, calls, and settles. */
export class MeteredModel {
  readonly #model: Model;
  readonly #settings: MeterSettings;
  readonly #slots: Slots;
  readonly #memories = new WeakMap<RunRecord, Memory>();

  constructor(model: Model, settings: MeterSettings) {
    this.#model = model;
    this.#settings = settings;
    this.#slots = new Slots(settings.concurrency);
  }

  /** The worst case of `attempt`, by what is known now. */
  quote(attempt: Attempt, size = measure(attempt)): Quote {
    return this.#quoteAt(
      attempt,
      size,
      size.prefixes.length > 0 ? this.#memory(attempt).bounds.bound(size) : size.bytes,
    );
  }

  /** What `quote` will probably be once the input has been counted. */
  estimate(attempt: Attempt): Quote {
    const size = measure(attempt);
    const quote = this.quote(attempt, size);
    if (!this.#mayCount(attempt, size)) return quote;
    return this.#quoteAt(attempt, size, Math.min(quote.inputTokens, Math.ceil(size.bytes / BYTES_PER_TOKEN)));
  }

  /** Learns from a call that was made before the run was resumed, if `attempt` is what it sent. */
  recall(attempt: Attempt, { bytes, charge }: EventOf<"call_ended">): void {
    const size = bytes === undefined ? undefined : measure(attempt);
    if (size && size.bytes === bytes) this.#memory(attempt).bounds.learn(size, charge.inputTokens);
  }

  /** Rejects with a `ModelError` that is safe to show, `OutOfBudget`, or the reason that the run stopped. */
  async send(attempt: Attempt, onText: (delta: string) => void): Promise<ModelReply> {
    const { signal, ledger } = attempt.scope.run;
    const { name, requestsPerMinute, pacer } = this.#settings;
    if (this.#model.prepare) {
      await untilAborted(this.#model.prepare(signal), signal).catch((error: unknown) => {
        throw signal.reason ?? this.#safe(error, "no_model");
      });
    }
    const queued = this.#slots.take(signal);
    if (queued) await queued;
    try {
      if (requestsPerMinute) await sleep(await pacer(name, requestsPerMinute), signal);
      signal.throwIfAborted();
      const size = measure(attempt);
      if (this.#mayCount(attempt, size)) await this.#countIfTight(attempt, size);
      let cache: CacheHint | undefined;
      const reservation = await ledger.reserve(() => {
        cache = this.#cacheHint(attempt, size);
        return this.quote(attempt, size);
      }, signal);
      return await this.#call(attempt, { size, cache, reservation, onText });
    } finally {
      this.#slots.release();
    }
  }

  #quoteAt(attempt: Attempt, size: Measure, inputTokens: number): Quote {
    const { scope, cap, floor = 0, keep } = attempt;
    const writesAnswer = scope.role !== "working";
    const toBeat = writesAnswer ? scope.run.ledger.cutAnswerAt + 1 : 0;
    return {
      inputTokens,
      cap,
      floor: Math.min(cap, Math.max(OUTPUT_FLOOR, floor, toBeat)),
      rate: (this.#settings.pricing ?? FREE).worstRate(
        inputTokens,
        this.#cacheHint(attempt, size) !== undefined,
      ),
      writesAnswer,
      replayed: this.#model.traits.replayed,
      share: scope.share,
      keep,
    };
  }

  #memory({ scope }: Attempt): Memory {
    let memory = this.#memories.get(scope.run.record);
    if (!memory) {
      memory = { bounds: new InputBounds(), cached: new Set(), cannotCount: false };
      this.#memories.set(scope.run.record, memory);
    }
    return memory;
  }

  #mayCount(attempt: Attempt, { bytes }: Measure): boolean {
    return (
      this.#model.countTokens !== undefined && bytes > SHORTEST_COUNTED && !this.#memory(attempt).cannotCount
    );
  }

  async #countIfTight(attempt: Attempt, size: Measure): Promise<void> {
    const { signal, ledger } = attempt.scope.run;
    const quote = this.quote(attempt, size);
    const isLoose = quote.inputTokens > size.bytes / 2;
    if (!(isLoose ? ledger.isTight(quote) : ledger.refuses(quote))) return;
    const memory = this.#memory(attempt);
    try {
      const call = this.#callFor(attempt, signal, { maxOutputTokens: attempt.cap, onText: () => {} });
      const counted = await untilAborted(
        this.#model.countTokens?.(call) ?? Promise.resolve(size.bytes),
        signal,
      );
      // Reasoning that is sent back is billed, but may not be counted.
      const states = attempt.toolTurns?.map(({ providerState }) => providerState) ?? [];
      memory.bounds.learn(size, counted + JSON.stringify(states).length);
    } catch {
      // The bytes still bound the request. A fault of the key or the server will show in the request itself.
      signal.throwIfAborted();
      memory.cannotCount = true;
    }
  }

  /** A write costs extra, so a prefix is marked only if it will be read again, or is in the cache already. */
  #cacheHint(attempt: Attempt, { shared, prefixes }: Measure): CacheHint | undefined {
    const { tools, toolChoice } = attempt.output ?? {};
    const turns = Boolean(tools) && toolChoice !== "none";
    const isShared = shared && (attempt.isReadAgain || this.#memory(attempt).cached.has(shared.key));
    if (!turns && !isShared && !attempt.toolTurns?.length) return undefined;
    return { key: prefixes[0]?.key ?? "", prefixLength: shared ? attempt.prompt.sharedLength : 0, turns };
  }

  async #call(attempt: Attempt, sending: Sending): Promise<ModelReply> {
    const { scope, prompt } = attempt;
    const { size, cache, reservation } = sending;
    const { run, path } = scope;
    const { name: worker, secrets, pricing } = this.#settings;
    const { traits } = this.#model;
    const reserved = reservation.worstCase;
    if (run.signal.reason) {
      reservation.settle();
      throw run.signal.reason;
    }
    if (traits.caveat) scope.warn("notice", traits.caveat);
    const call = run.nextCallNumber();
    run.emit({
      type: "call_started",
      path,
      call,
      worker,
      reserved,
      system: prompt.system,
      prompt: prompt.parts,
    });

    const settle = (usage: TokenUsage | undefined, outcome: Partial<EventOf<"call_ended">>): void => {
      const charge = usage ? chargeFor(usage, pricing) : reserved;
      reservation.settle(charge);
      run.emit({
        type: "call_ended",
        path,
        call,
        worker,
        charge,
        ...(!usage && { estimated: true }),
        ...outcome,
      });
      if (!pricing && usage?.usd === undefined)
        scope.warn(
          "billing",
          `The price of ${worker} is unknown, so its cost is missing from the total and no dollar limit binds it. Give it a "price".`,
        );
      if (usage) checkBill(scope, worker, charge, reserved, traits.uncapped ?? false);
      else
        scope.warn(
          "billing",
          `The usage of a request to ${worker} is unknown, so it is counted at its worst case.`,
        );
    };
    // The journal stops a run that it can no longer record, before the request leaves.
    const unsent = run.signal.reason !== undefined;

    const written: string[] = [];
    let completion: Completion;
    try {
      run.signal.throwIfAborted();
      completion = await this.#complete(attempt, sending, written);
    } catch (thrown) {
      const error = this.#safe(thrown, "rejected");
      const free = unsent || error.details.free ? { inputTokens: 0, outputTokens: 0 } : undefined;
      const shown = run.signal.reason ? withoutThinking(written.join("")) : "";
      const partialText = secrets.hide(shown.slice(0, shown.length - secrets.undecidedTail(shown)));
      const why = run.signal.reason ? partialText && { partialText } : { fault: error.fault };
      settle(error.details.usage ?? free, { error: error.message, ...why });
      throw run.signal.reason ?? error;
    }
    const reply = this.#replyOf(completion, scope);
    if (reply.finish === "length" && reservation.loweredBy) reply.cutBy = reservation.loweredBy;
    if (reply.cutBy && scope.role !== "working")
      run.ledger.cutAnswerAt = Math.max(run.ledger.cutAnswerAt, reserved.outputTokens);
    const tokens = completion.usage?.inputTokens;
    const isTrue =
      tokens &&
      size.prefixes.length > 0 &&
      !traits.replayed &&
      !wasTruncated(scope, worker, prompt, tokens, traits);
    if (isTrue) this.#memory(attempt).bounds.learn(size, tokens);
    if (cache && size.shared) this.#memory(attempt).cached.add(size.shared.key);
    settle(completion.usage, { reply, ...(isTrue && reply.finish === "tools" && { bytes: size.bytes }) });
    return reply;
  }

  #replyOf({ text: raw, finish, toolCalls, providerState }: Completion, scope: Scope): ModelReply {
    const { name, secrets } = this.#settings;
    const answer = withoutThinking(raw, finish === "length");
    const reply: ModelReply = { text: secrets.hide(answer), finish };
    if (answer !== raw) reply.raw = secrets.hide(raw);
    if (reply.text !== answer)
      scope.warn("key_hidden", `A reply of ${name} held an API key, which was replaced.`);
    return finish === "tools" ? { ...reply, ...secrets.hideIn({ toolCalls, providerState }) } : reply;
  }

  async #complete(
    attempt: Attempt,
    { reservation, cache, onText }: Sending,
    written: string[],
  ): Promise<Completion> {
    const { run } = attempt.scope;
    const maxOutputTokens = reservation.worstCase.outputTokens;
    const longest = this.#model.traits.uncapped
      ? LONGEST_UNCAPPED_REPLY
      : maxOutputTokens * MOST_CHARACTERS_PER_TOKEN;
    const tooLong = (): ModelError =>
      new ModelError(
        "rejected",
        `its reply passed ${longest} characters, so it ignores its cap of ${maxOutputTokens} tokens.`,
      );
    const stop = new AbortController();
    const unsubscribe = onAbort(run.signal, () => stop.abort(run.signal.reason));
    const watchdog = new Watchdog(this.#settings, stop, run.clock);
    let length = 0;
    const hear = (delta: string): void => {
      if ((length += delta.length) > longest) stop.abort(tooLong());
      if (stop.signal.aborted) return;
      watchdog.heard(delta);
      if (!delta) return;
      written.push(delta);
      onText(delta);
    };
    try {
      const completion = await untilAborted(
        this.#model.complete(this.#callFor(attempt, stop.signal, { maxOutputTokens, cache, onText: hear })),
        stop.signal,
      );
      if (completion.text.length > longest && !this.#model.traits.replayed) throw tooLong();
      return completion;
    } catch (error) {
      throw stop.signal.reason ?? error;
    } finally {
      watchdog.end();
      unsubscribe();
    }
  }

  #callFor(
    attempt: Attempt,
    signal: AbortSignal,
    { maxOutputTokens, cache, onText }: Pick<ModelCall, "maxOutputTokens" | "cache" | "onText">,
  ): ModelCall {
    const { prompt, request, images, output, toolTurns, planShape, scope } = attempt;
    const { effort, effortIsChosen } = scope.run.record.spec;
    return {
      system: prompt.system,
      prompt: prompt.text,
      task: request.task.text,
      request,
      images,
      maxOutputTokens,
      output,
      toolTurns,
      planShape,
      cache,
      effort: effortIsChosen ? effort : undefined,
      signal,
      onText,
    };
  }

  #safe(error: unknown, otherwise: ModelError["fault"]): ModelError {
    const message = oneLine(this.#settings.secrets.hide(messageOf(error)), 500);
    return error instanceof ModelError
      ? new ModelError(error.fault, message, error.details)
      : new ModelError(otherwise, message);
  }
}

interface Sending {
  size: Measure;
  cache: CacheHint | undefined;
  reservation: Reservation;
  onText: (delta: string) => void;
}
