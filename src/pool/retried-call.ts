import type { BudgetLimit, ModelReply } from "../events/events.ts";
import type { ToolTurn } from "../events/task.ts";
import { ModelError } from "../model/model-error.ts";
import { OutOfBudget, type Quote } from "../recursion/ledger.ts";
import type { Scope } from "../recursion/scope.ts";
import { sleep } from "../system/abort.ts";
import { percentDone } from "../text/format.ts";
import type { Secrets } from "../text/secrets.ts";
import { CHARACTERS_PER_TOKEN, type Context, ContextFitter, contextOf } from "./context.ts";
import type { Health } from "./health.ts";
import { type Attempt, type MeteredModel, OUTPUT_FLOOR } from "./metered-model.ts";
import { TextStream } from "./text-stream.ts";
import { type StepReply, WorkerFailed } from "./worker.ts";

const MAX_RETRIES = 3;
const MAX_ADAPTATIONS = 5;
/** A worker that asks for a longer pause is rested instead. */
const LONGEST_WAIT_MS = 120_000;
const BE_BRIEF = "\n\nAn earlier attempt ran out of output tokens. Think less, and keep your reply short.";

export interface RetrySettings {
  name: string;
  metered: MeteredModel;
  health: Health;
  secrets: Secrets;
  contextTokens: number | undefined;
  /** How far a cap that proved too small may be raised. */
  largestCap: number;
  replayed: boolean;
  backoffMs: number;
}

/** What changes from one turn of a tool loop to the next. */
export type TurnSettings = Pick<Attempt, "toolTurns" | "output" | "keep">;
type Answer = StepReply & Pick<ModelReply, "toolCalls" | "providerState">;

/** One question to one model, through as many attempts as it deserves. This is the only retry layer. */
export class RetriedCall {
  readonly #settings: RetrySettings;
  readonly #scope: Scope;
  readonly #fitter = new ContextFitter();
  #question: Attempt;
  /** In characters. */
  #room = Infinity;
  #retries = 0;
  #adaptations = 0;
  #askedForBrevity = false;
  #shrankToBudget = false;
  /** The longest reply that ran into its cap, kept in case no later attempt does better. */
  #cutOff: string | undefined;

  constructor(settings: RetrySettings, question: Attempt) {
    this.#settings = settings;
    this.#question = question;
    this.#scope = question.scope;
  }

  /** What the next request would reserve, with these turns. */
  estimate(toolTurns: readonly ToolTurn[]): Quote {
    return this.#settings.metered.estimate(this.#attempt(this.#question, toolTurns));
  }

  async answer(turn?: TurnSettings): Promise<Answer> {
    if (turn) {
      this.#question = { ...this.#question, ...turn, floor: undefined };
      this.#retries = 0;
      this.#adaptations = 0;
    }
    try {
      for (;;) {
        const reply = await this.#tryOnce();
        if (reply) return reply;
      }
    } catch (error) {
      const gaveUp = error instanceof OutOfBudget || (error instanceof WorkerFailed && !error.committed);
      if (!gaveUp || this.#cutOff === undefined) throw error;
      return this.#incomplete(this.#cutOff, error instanceof OutOfBudget ? error.limit : undefined);
    }
  }

  /** Resolves to nothing when another attempt is due. */
  async #tryOnce(): Promise<Answer | undefined> {
    const { metered, health, secrets } = this.#settings;
    const scope = this.#scope;
    const stream = new TextStream(scope, secrets);
    const attempt = this.#attempt(this.#question);
    this.#warnIfShortened(attempt);
    const replayed = scope.run.replay?.take("call_ended", scope.path);
    if (replayed) metered.recall(attempt, replayed);
    let reply = replayed?.reply;
    try {
      reply ??= await metered.send(attempt, stream.push);
      stream.end(reply.finish === "length");
      const accepted = this.#judge(reply, attempt, stream.committed);
      health.succeeded();
      return accepted;
    } catch (error) {
      if (error instanceof OutOfBudget && !reply && this.#shrinkToBudget(attempt, error.limit))
        return undefined;
      if (!(error instanceof ModelError)) throw error;
      health.failed(error);
      if (stream.committed) throw new WorkerFailed(error.message, { committed: true, fault: error.fault });
      await this.#recover(error, attempt);
      return undefined;
    }
  }

  #warnIfShortened({ length }: Context): void {
    const { prompt, toolTurns = [] } = this.#question;
    const whole = contextOf(prompt, toolTurns).length;
    if (length >= whole || this.#shrankToBudget) return;
    // Each turn of a tool loop would have a figure, and so a warning, of its own.
    const loss =
      toolTurns.length > 0
        ? ""
        : `, to ${percentDone(length, whole)}% of its length. Attach less, or raise the effort so that the plan divides the work`;
    this.#scope.warn(
      "shortened",
      `The context of ${this.#place} was shortened for ${this.#settings.name}${loss}.`,
    );
  }

  /** Some servers refuse a prompt and a cap that together pass the window, whatever is really written. */
  #attempt(question: Attempt, turns = question.toolTurns ?? []): Attempt & Context {
    const { contextTokens = Infinity } = this.#settings;
    const forOutput = Math.min(question.cap, Math.ceil(contextTokens / 4));
    const room = Math.min(this.#room, Math.floor((contextTokens - forOutput) * CHARACTERS_PER_TOKEN));
    const context = this.#fitter.fit(question.prompt, turns, room);
    const input = Math.ceil(Math.min(room, context.length) / CHARACTERS_PER_TOKEN);
    const cap = Math.min(question.cap, Math.max(forOutput, contextTokens - Math.ceil(input * 1.5)));
    // The fields are named, because a spread that adds keys is the hottest line in a step's profile.
    const { request, scope, images, output, planShape, floor, keep, isReadAgain } = question;
    const { prompt, toolTurns, length } = context;
    return {
      request,
      scope,
      images,
      output,
      planShape,
      floor,
      keep,
      isReadAgain,
      prompt,
      toolTurns,
      length,
      cap,
    };
  }

  #judge(reply: ModelReply, { cap, output }: Attempt, committed: boolean): Answer | undefined {
    const { text, finish, cutBy, toolCalls = [], providerState } = reply;
    const { name, replayed, largestCap } = this.#settings;
    if (finish === "refusal")
      throw new WorkerFailed("it refused the request.", { committed, fault: "refused" });
    const origin = { path: this.#scope.path, worker: name };
    if (finish === "tools" && output?.tools && toolCalls.length > 0)
      return { text, origin, toolCalls, providerState };
    const empty = !/\S/.test(text);
    if (finish !== "length") {
      if (empty && !replayed) throw new ModelError("outage", "its reply was empty.");
      return { text, origin };
    }
    // A recording would only be cut at the same place again.
    if (committed || replayed) return this.#incomplete(text, cutBy);
    if (!empty && text.length >= (this.#cutOff?.length ?? 0)) this.#cutOff = text;
    if (cutBy) throw new OutOfBudget(cutBy);

    const larger = Math.min(cap * 2, largestCap);
    // A model that thought through the whole cap will do so again unless it gets a larger one.
    if (this.#askedForBrevity || (empty && larger <= cap)) {
      throw new WorkerFailed(`it spent all ${cap} output tokens on reasoning. Raise its maxOutputTokens.`, {
        fault: "out_of_tokens",
      });
    }
    this.#scope.warn("retried", `${name} ran out of output tokens in ${this.#place}, and was asked again.`);
    this.#askedForBrevity = true;
    const prompt = this.#question.prompt.followedBy(BE_BRIEF);
    this.#question = { ...this.#question, prompt, cap: Math.max(cap, larger), floor: cap };
    return undefined;
  }

  /** Returns when another attempt is worth making. */
  async #recover({ fault, message, details }: ModelError, sent: Attempt & Context): Promise<void> {
    const { name, health, backoffMs } = this.#settings;
    if (fault === "adapted" || fault === "context_overflow") {
      const changed = fault === "adapted" || this.#shrinkAfterOverflow(sent);
      if (!changed || ++this.#adaptations > MAX_ADAPTATIONS) throw new WorkerFailed(message, { fault });
      this.#scope.warn("retried", `A request to ${name} was changed and sent again: ${message}`);
      return;
    }
    if ((fault !== "outage" && fault !== "rate_limit") || this.#retries === MAX_RETRIES)
      throw new WorkerFailed(message, { fault });
    const waitMs = details.retryAfterMs ?? backoffMs * 2 ** this.#retries * (0.5 + Math.random());
    this.#retries += 1;
    if (waitMs > Math.min(LONGEST_WAIT_MS, this.#scope.run.secondsLeft() * 1000)) {
      health.rest(waitMs, message);
      throw new WorkerFailed(message, { fault });
    }
    this.#scope.warn("retried", `A request to ${name} failed and was retried: ${message}`);
    await sleep(waitMs, this.#scope.run.signal);
  }

  #lengthIn(room: number): number {
    const { prompt, toolTurns = [] } = this.#question;
    return new ContextFitter().fit(prompt, toolTurns, room).length;
  }

  #shrinkAfterOverflow({ length, cap }: Attempt & Context): boolean {
    const shortest = this.#lengthIn(0);
    this.#room = shortest + Math.floor((length - shortest) / 3);
    this.#question = { ...this.#question, cap: Math.min(cap, Math.max(OUTPUT_FLOOR, Math.floor(cap / 4))) };
    return length > shortest || cap > OUTPUT_FLOOR;
  }

  /**
   * The call that writes the run's first answer, or ends a tool loop, is worth making with less context. Any
   * other is skipped, and so is one that would only buy a cut-off reply again with less.
   */
  #shrinkToBudget(attempt: Attempt & Context, limit: BudgetLimit): boolean {
    const { role, run } = this.#scope;
    const isFirstAnswer = role !== "working" && !run.record.best("")?.isAnswer;
    const isWorthIt =
      (isFirstAnswer || attempt.toolTurns.length > 0) && !attempt.keep && !this.#askedForBrevity;
    if (!isWorthIt || run.ledger.cutAnswerAt > 0 || (limit !== "usd" && limit !== "tokens")) return false;
    const { metered } = this.#settings;
    const quote = metered.quote(attempt);
    const shortest = new ContextFitter().fit(this.#question.prompt, this.#question.toolTurns ?? [], 0);
    const excess = quote.inputTokens - run.ledger.largestInput(quote);
    const spare = quote.inputTokens - metered.quote({ ...attempt, ...shortest }).inputTokens;
    if (excess <= 0 || excess > spare) return false;
    const room =
      shortest.length + Math.floor((attempt.length - shortest.length) * (1 - excess / spare) * 0.95);
    if (this.#lengthIn(room) >= attempt.length) return false;
    this.#room = room;
    this.#shrankToBudget = true;
    this.#scope.warn(
      "shortened",
      `The ${limit} limit left room for only part of the context of ${this.#place}.`,
      { limit },
    );
    return true;
  }

  #incomplete(text: string, limit: BudgetLimit | undefined): StepReply {
    const { name } = this.#settings;
    const cause = limit ? `the ${limit} limit` : "its output cap. Raise its maxOutputTokens";
    this.#scope.warn("cut_off", `The reply of ${name} in ${this.#place} was cut off by ${cause}.`, { limit });
    return { text, origin: { path: this.#scope.path, worker: name }, incomplete: true };
  }

  get #place(): string {
    return `${this.#question.planShape ? "plan" : "step"} ${this.#scope.path}`;
  }
}
