import { z } from "zod";
import { systemCodeOf } from "../../errors.ts";
import type { Completion, Model, ModelCall, ModelTraits } from "../../model/model.ts";
import { ModelError, type ModelErrorDetails } from "../../model/model-error.ts";
import type { Pricing } from "../../model/pricing.ts";
import { untilAborted } from "../../system/abort.ts";
import { parseJson } from "../../text/json.ts";
import { oneLine } from "../../text/shorten.ts";
import { ApiFailure } from "./api-failure.ts";
import { classifyFailure, classifyNetworkError, isRefusedRequest, quote } from "./classify.ts";
import { claudeEditFormat } from "./edit-format.ts";
import { HttpTransport } from "./http-transport.ts";
import { type AdaptedCall, Quirks } from "./quirks.ts";
import type { Target } from "./target.ts";

/** A reply as its API ended it. */
export interface HostedReply extends Omit<Completion, "finish" | "refusal"> {
  /** What the API says of a refusal, beside its finish reason. */
  refusal?: { categories?: (string | null | undefined)[]; explanation?: string | null };
  /** The API's own finish reason. Absent when the stream ended without one. */
  reason: string | undefined;
}

/** One API, through its SDK. Each method sends one request, and must give the SDK `wire.fetch`. */
export interface HostedApi {
  /** The API that `send` uses for this request, as its vendor calls it. */
  name(draft: AdaptedCall): string;
  send(call: ModelCall, draft: AdaptedCall, wire: HttpTransport): Promise<HostedReply>;
  /** Resolves to whatever the server gave as the number of input tokens. */
  count?(call: ModelCall, draft: AdaptedCall, wire: HttpTransport): Promise<unknown>;
}

/** The finish reasons of all four APIs and their imitators, in lower case. Any other is a failure. */
const FINISHES: readonly (readonly [RegExp, Completion["finish"]])[] = [
  [/^(?:stop|stop_sequence|end_turn|completed|eos|eos_token|tool_calls|tool_use|function_call)$/, "stop"],
  [
    /^(?:length|max_tokens|max_output_tokens|model_length|model_context_window_exceeded|continuation)$/,
    "length",
  ],
  [
    /refusal|content_filter|safety|recitation|prohibited|blocklist|spii|model_armor|escalation|^language$/,
    "refusal",
  ],
];

const COUNT_TIMEOUT_MS = 5000;
/** After a count has timed out, so that a dead endpoint does not hold up every request. */
const COUNT_PAUSE_MS = 60_000;
const TURNED_AWAY = /overload|unavailable|rate.?limit|throttl|resource_exhausted/i;

/** What all hosted providers share. `load` imports the SDK, and runs at most once. */
export class HostedModel implements Model {
  readonly traits: ModelTraits;
  readonly countTokens: Model["countTokens"];
  lastSent: Model["lastSent"];
  readonly #target: Target;
  readonly #load: () => Promise<HostedApi>;
  readonly #quirks = new Quirks();
  #api: Promise<HostedApi> | undefined;
  #countsAgainAt = 0;

  constructor(target: Target, traits: ModelTraits, load: () => Promise<HostedApi>, { counts = true } = {}) {
    this.#target = target;
    this.#load = load;
    const pricing = traits.pricing && this.#allowingForWrites(traits.pricing);
    // A provider that serves Claude through another API than its own says so in `traits`.
    const editFormat = claudeEditFormat(target.model);
    this.traits = { tools: true, isBilled: true, caveat: target.caveat, editFormat, ...traits, pricing };
    this.countTokens = counts ? (call) => this.#count(call) : undefined;
  }

  async prepare(): Promise<void> {
    await this.#loaded();
  }

  async complete(call: ModelCall): Promise<Completion> {
    const api = await this.#loaded();
    const target = this.#target;
    call.signal.throwIfAborted();
    // The SDKs leave listeners on a signal, and one leaves a failed stream open, so they get their own.
    const request = new AbortController();
    const stop = (): void => request.abort();
    call.signal.addEventListener("abort", stop);
    const draft = this.#quirks.draft(call);
    const wire = new HttpTransport(target, { cap: draft.cap, onText: call.onText });
    this.lastSent = { model: target.model, api: api.name(draft) };
    try {
      const reply = await api.send({ ...call, signal: request.signal }, draft, wire);
      // An aborted stream ends as quietly as a whole one.
      call.signal.throwIfAborted();
      if (wire.whole && reply.text) reply.reason ??= "stop";
      if (reply.usage?.cacheWriteTokens && !call.cache) this.#quirks.writesUnasked = true;
      if (reply.reason === "schema_enforcement_failed") throw missedSchema(reply, draft, target);
      const completion = completionOf(reply, target);
      const dropped = call.output?.tools?.filter(
        ({ name }) => !draft.tools.some((sent) => sent.name === name),
      );
      if (dropped?.length)
        completion.notice = `"${target.model}" was not offered ${toolsNamed(dropped.map(({ name }) => name))}, which it refuses.`;
      return call.output?.toolChoice === "none" ? this.#withoutToolCalls(completion) : completion;
    } catch (error) {
      stop();
      call.signal.throwIfAborted();
      const failure = wire.failure ?? failureOf(error, wire, target);
      if (failure instanceof ModelError) throw failure;
      const cost = costOf(failure, wire);
      const refused = draft.learnTools(failure);
      if (refused.length > 0) {
        const message = `"${target.model}" refused ${toolsNamed(refused)} (${quote(failure.message, target, call.prompt)}).`;
        throw new ModelError("adapted", message, { ...cost, ofTool: true });
      }
      const change = draft.learn(failure);
      if (change) throw new ModelError("adapted", `"${target.model}" ${change}.`, cost);
      throw classifyFailure(failure, target, call.prompt, cost);
    } finally {
      call.signal.removeEventListener("abort", stop);
    }
  }

  #loaded(): Promise<HostedApi> {
    return (this.#api ??= this.#load());
  }

  async #count(call: ModelCall): Promise<number> {
    const api = await this.#loaded();
    const noCount = new ModelError("outage", `${this.#target.origin} gave no token count.`, { free: true });
    if (!api.count || Date.now() < this.#countsAgainAt) throw noCount;
    const timeout = AbortSignal.timeout(COUNT_TIMEOUT_MS);
    const signal = AbortSignal.any([call.signal, timeout]);
    signal.throwIfAborted();
    // Fetching a cloud's credentials does not heed the signal.
    const counting = api.count(
      { ...call, signal },
      this.#quirks.draft(call),
      new HttpTransport(this.#target),
    );
    const count = z
      .int()
      .min(1)
      .safeParse(await untilAborted(counting, signal).catch(() => undefined));
    if (count.success) return count.data;
    if (timeout.aborted) this.#countsAgainAt = Date.now() + COUNT_PAUSE_MS;
    throw noCount;
  }

  /** Some servers, Ollama among them, ignore a tool choice. */
  #withoutToolCalls(completion: Completion): Completion {
    const { finish, usage } = completion;
    if (finish !== "tools" || !this.#quirks.refuse('tool_choice "none"')) return completion;
    const message = `"${this.#target.model}" called a tool when told not to, so such requests now offer none.`;
    throw new ModelError("adapted", message, { usage });
  }

  #allowingForWrites(pricing: Pricing): Pricing {
    return {
      ...pricing,
      worstRate: (tokens, writesCache) =>
        pricing.worstRate(tokens, writesCache || this.#quirks.writesUnasked),
    };
  }
}

function toolsNamed(names: readonly string[]): string {
  return `the tool${names.length > 1 ? "s" : ""} ${names.map((name) => JSON.stringify(name)).join(", ")}`;
}

/** The server is well, so this is no outage. */
function missedSchema({ usage }: HostedReply, draft: AdaptedCall, { model }: Target): ModelError {
  const missed = `"${model}" wrote a reply that missed its schema`;
  return draft.giveUpSchema()
    ? new ModelError("adapted", `${missed}, which is now given in the prompt.`, { usage })
    : new ModelError("rejected", `${missed}.`, { usage });
}

/** Such as "cyber: This could enable malware." Empty when the API says no more than that it refused. */
function refusalOf(reason: string, { categories = [], explanation }: HostedReply["refusal"] = {}): string {
  const named = new Set([reason, ...categories].filter((name) => name && name !== "refusal"));
  return [[...named].join(", "), explanation].filter(Boolean).join(": ");
}

function completionOf(
  { reason, refusal, toolCalls, providerState, text, usage }: HostedReply,
  { origin }: Target,
): Completion {
  if (!reason) throw new ModelError("outage", `The reply from ${origin} stopped before its end.`);
  if (reason === "PUP_LIMITED_DISABLED")
    throw new ModelError("bad_key", `${origin} has limited this account under its use policy.`, { usage });
  const finish = FINISHES.find(([reasons]) => reasons.test(reason.toLowerCase()))?.[1];
  if (!finish)
    throw new ModelError("outage", `${origin} gave up on the reply (${oneLine(reason, 60)}).`, { usage });
  if (finish === "refusal") return { text, finish, usage, refusal: refusalOf(reason, refusal) };
  // A call that was cut off has broken arguments, and must not be run.
  if (finish !== "stop" || !toolCalls?.length) return { text, finish, usage };
  return { text, finish: "tools", usage, toolCalls, providerState };
}

/** Reads what an SDK threw. Its message is not passed on, since it may quote the request or the reply. */
function failureOf(error: unknown, { sent }: HttpTransport, target: Target): ApiFailure | ModelError {
  if (error instanceof ApiFailure || error instanceof ModelError) return error;
  if (!sent && target.signIn) {
    const message = `No credentials for ${target.origin} could be obtained. ${target.signIn}`;
    return new ModelError("bad_key", message, { free: true });
  }
  if (!sent) {
    const message = `A request for "${target.model}" could not be made. Check "model", and any tools or schema.`;
    return new ModelError("rejected", message, { free: true });
  }
  if (error instanceof Error) {
    // An error event: OpenAI's and Anthropic's SDKs attach its body, and Google's ends the message with it.
    if ("error" in error && error.error) return new ApiFailure(error.error);
    if ("status" in error) return new ApiFailure(parseJson(error.message.slice(error.message.indexOf("{"))));
    if (systemCodeOf(error) ?? systemCodeOf(error.cause)) return classifyNetworkError(error, target);
  }
  return new ModelError("outage", `The reply from ${target.origin} could not be read.`);
}

/** What a request cost that the server ended with an error. */
function costOf(failure: ApiFailure, { billed }: HttpTransport): ModelErrorDetails {
  if (failure.free || billed === "nothing") return { free: true };
  if (billed === "no output yet")
    return { free: TURNED_AWAY.test(failure.text) || isRefusedRequest(failure) };
  return { usage: billed === "unknown" ? undefined : billed() };
}
