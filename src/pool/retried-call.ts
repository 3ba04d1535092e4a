import type { StepReply } from "../domain/reply.ts";
import type { BudgetLimit } from "../domain/spec.ts";
import type { ModelReply } from "../events/events.ts";
import type { ToolTurn } from "../domain/task.ts";
import { ModelError } from "../model/model-error.ts";
import { OutOfBudget, type Quote } from "../recursion/ledger.ts";
import type { Scope } from "../recursion/scope.ts";
import { sleep } from "../system/abort.ts";
import { countOf, percentDone } from "../text/format.ts";
import type { Secrets } from "../text/secrets.ts";
import { cutMiddle } from "../text/shorten.ts";
import { shapeFault } from "./answer-shape.ts";
import { callsInText } from "./calls-in-text.ts";
import { contextOf } from "./context.ts";
import type { Health } from "./health.ts";
import type { MeteredModel } from "./metered-model.ts";
import {
  askedAgain,
  cutToBudget,
  cutToWindow,
  type Fitted,
  fit,
  type Question,
  turnsOf,
} from "./question.ts";
import { TextStream } from "./text-stream.ts";
import { WorkerFailed } from "./worker.ts";

const MAX_RETRIES = 3;
const MAX_ADAPTATIONS = 5;
const MAX_RESHAPINGS = 2;
const QUOTED_REPLY_LENGTH = 6000;
/** A worker that asks for a longer pause is rested instead. */
const LONGEST_WAIT_MS = 120_000;

export interface RetrySettings {
  name: string;
  metered: MeteredModel;
  health: Health;
  secrets: Secrets;
  contextTokens: number | undefined;
  /** How far a cap that proved too small may be doubled. */
  largestCap: number;
  replayed: boolean;
  backoffMs: number;
}

/** What changes from one turn of a tool loop to the next. */
export type TurnSettings = Pick<Question, "toolTurns" | "output" | "keep">;
type Answer = StepReply & Pick<ModelReply, "toolCalls" | "providerState">;

/** What has gone wrong in one turn. */
interface Setbacks {
  retries: number;
  adaptations: number;
  reshapings: number;
  /** Its model has been asked whether it meant to call a tool. */
  wasDoubted?: boolean;
  /** The longest reply that ran into its cap, kept in case no later request does better. */
  cutOff?: string;
  /** The cap that a reply last ran into, unless the budget had lowered it. */
  cutAt?: number;
  /** Says that a request was made again, and so waits until the budget has let it be. */
  retryNote?: string;
}

/** One question to one model, through as many requests as it deserves. This is the only retry layer. */
export class RetriedCall {
  readonly #settings: RetrySettings;
  readonly #scope: Scope;
  /** Replaced whenever a request teaches how to ask better, which then holds for later turns too. */
  #question: Question;
  /** As it was first, with none of the model's own replies quoted in it. */
  readonly #prompt: string;
  #cutFiles: readonly string[] = [];

  constructor(settings: RetrySettings, question: Question) {
    this.#settings = settings;
    this.#question = question;
    this.#scope = question.scope;
    this.#prompt = question.prompt.text;
  }

  /** The attached files of which the last reply's model saw only a part. */
  get cutFiles(): readonly string[] {
    return this.#cutFiles;
  }

  /** What the next request would reserve, with these turns. */
  estimate(toolTurns: readonly ToolTurn[]): Quote {
    const { metered, contextTokens } = this.#settings;
    return metered.estimate(fit({ ...this.#question, toolTurns }, contextTokens));
  }

  async answer(turn?: TurnSettings): Promise<Answer> {
    this.#question = { ...this.#question, ...turn, floor: undefined };
    const setbacks: Setbacks = { retries: 0, adaptations: 0, reshapings: 0 };
    try {
      for (;;) {
        const answer = await this.#ask(setbacks);
        if (answer) return answer;
      }
    } catch (error) {
      const gaveUp = error instanceof OutOfBudget || (error instanceof WorkerFailed && !error.committed);
      if (error instanceof OutOfBudget && setbacks.cutAt !== undefined && setbacks.cutOff === undefined)
        this.#scope.warn(
          "unfinished",
          `${this.#settings.name} spent all of its ${countOf(setbacks.cutAt, "output token")} in ${this.#place} with no reply, and the ${error.limit} limit left no room for a longer try.`,
          { limit: error.limit },
        );
      if (!gaveUp || setbacks.cutOff === undefined) throw error;
      return this.#incomplete(setbacks.cutOff, error instanceof OutOfBudget ? error.limit : undefined);
    }
  }

  /** Sends one request. Resolves to nothing when another is due. */
  async #ask(setbacks: Setbacks): Promise<Answer | undefined> {
    const { metered, health, secrets, contextTokens } = this.#settings;
    const stream = new TextStream(this.#scope, secrets, this.#question.output?.tools !== undefined);
    const request = fit(this.#question, contextTokens);
    this.#question = { ...this.#question, cleared: request.cleared };
    this.#warnIfShortened(request);
    const { workspace, tools } = request.source;
    const before = workspace && (await workspace.snapshot());
    const noteRetry = (): void => {
      if (setbacks.retryNote) this.#scope.warn("retried", setbacks.retryNote);
    };
    let reply: ModelReply | undefined;
    try {
      reply = metered.recall(request) ?? (await metered.send(request, stream.push, noteRetry));
      if (reply.snapshot) await workspace?.restore(reply.snapshot);
      if (this.#scope.run.spec.workspace)
        await secrets.disregard(
          [reply.text, ...(reply.toolCalls ?? []).map((call) => call.arguments)].join("\n"),
        );
      stream.end(reply.finish === "length");
      this.#cutFiles = cutFilesOf(request, reply);
      const read = this.#judge(reply, request, stream.committed, setbacks);
      health.succeeded();
      const answer = read && this.#withCallsInText(read, stream.committed, setbacks);
      if (answer && (!answer.toolCalls || read?.toolCalls)) stream.release();
      return answer && (await this.#inShape(answer, stream.committed, setbacks));
    } catch (error) {
      if (error instanceof OutOfBudget && !reply) this.#askForLess(error, request);
      else if (error instanceof ModelError) await this.#recover(error, request, stream.committed, setbacks);
      else throw error;
      if (workspace) {
        // Here, and not in the model: a request that ran out of time is not awaited.
        await tools?.idle();
        await workspace.restore(before);
      }
      return undefined;
    }
  }

  /** Nothing when the reply was cut off, and another request may do better. */
  #judge(
    reply: ModelReply,
    { cap, output }: Fitted,
    committed: boolean,
    setbacks: Setbacks,
  ): Answer | undefined {
    const { text, finish, refusal, cutBy, toolCalls = [], providerState } = reply;
    const { name, replayed, largestCap } = this.#settings;
    if (finish === "refusal")
      throw new WorkerFailed(`it refused the request${refusal ? ` (${refusal})` : ""}.`, {
        committed,
        fault: "refused",
      });
    const origin = { path: this.#scope.path, worker: name };
    if (finish === "tools" && output?.tools && toolCalls.length > 0)
      return { text, origin, toolCalls, providerState };
    const isEmpty = !/\S/.test(text);
    if (finish !== "length") {
      if (isEmpty && !replayed) throw new ModelError("outage", "its reply was empty.");
      return { text, origin };
    }
    if (cutBy && reply.wasLongShot && this.#question.hasStandIn && !committed) throw new OutOfBudget(cutBy);
    // A recording would only be cut at the same place again.
    if (committed || replayed) return this.#incomplete(text, cutBy);
    if (!isEmpty && text.length >= (setbacks.cutOff?.length ?? 0)) setbacks.cutOff = text;
    if (cutBy) throw new OutOfBudget(cutBy);

    const again = askedAgain(this.#question, cap, largestCap, isEmpty);
    if (!again) {
      const message = `it spent all ${cap} output tokens on reasoning. Raise its maxOutputTokens.`;
      throw new WorkerFailed(message, { fault: "out_of_tokens" });
    }
    setbacks.cutAt = cap;
    setbacks.retryNote = `${name} ran out of output tokens in ${this.#place}, and was asked again.`;
    this.#question = again;
    return undefined;
  }

  /** Nothing when it is unclear whether the text is a call, and its model is to be asked. */
  #withCallsInText(answer: Answer, committed: boolean, setbacks: Setbacks): Answer | undefined {
    const { output } = this.#question;
    if (!output?.tools || answer.toolCalls || answer.incomplete) return answer;
    const reading = callsInText(answer.text, output.tools, turnsOf(this.#question), this.#prompt);
    if (!reading) return answer;
    if (!("doubtful" in reading)) return { ...answer, ...reading };
    const what = `The reply of ${this.#settings.name} in ${this.#place} looks like a tool call that cannot be run`;
    if (!committed && !setbacks.wasDoubted) {
      setbacks.wasDoubted = true;
      setbacks.retryNote = `${what}, and was asked for again.`;
      const names = output.tools.map(({ name }) => name).join(", ");
      this.#tell(
        answer,
        `That looks like a tool call, but none was made. To call a tool, which must be one of ${names}, make the call and write nothing after it. If that was your answer, send it again.`,
      );
      return undefined;
    }
    if (reading.doubtful === "withProse") return answer;
    this.#scope.warn("unfinished", `${what}.`);
    return { ...answer, incomplete: true };
  }

  #tell({ text }: Answer, what: string): void {
    const told = `\n\n<your_reply>\n${cutMiddle(text, QUOTED_REPLY_LENGTH)}\n</your_reply>\n\n${what}`;
    this.#question = { ...this.#question, prompt: this.#question.prompt.followedBy(told) };
  }

  /** Nothing when the answer is not the JSON that was asked for, and its model is to be told so. */
  async #inShape(answer: Answer, committed: boolean, setbacks: Setbacks): Promise<Answer | undefined> {
    const { output } = this.#question;
    const { name, replayed } = this.#settings;
    const fault =
      output?.json &&
      !answer.toolCalls &&
      !answer.incomplete &&
      (await shapeFault(answer.text, output.json, this.#scope.run));
    if (!fault) return answer;
    const what = `The reply of ${name} in ${this.#place} is not the JSON that was asked for`;
    if (committed || replayed || setbacks.reshapings++ === MAX_RESHAPINGS) {
      this.#scope.warn("unfinished", `${what}. ${fault}`);
      return { ...answer, incomplete: true };
    }
    setbacks.retryNote = `${what}, and was asked for again.`;
    this.#tell(answer, `That reply is not the JSON that was asked for. ${fault} Write it again.`);
    return undefined;
  }

  /** Returns when another request is worth sending. */
  async #recover(error: ModelError, sent: Fitted, committed: boolean, setbacks: Setbacks): Promise<void> {
    const { fault, message, details } = error;
    const { name, health, backoffMs } = this.#settings;
    health.failed(error);
    // A server that has taken tools in earlier turns is refusing something else.
    const isLate = fault === "no_tools" && turnsOf(this.#question).length > 0;
    const failure = new WorkerFailed(message, { committed, fault: isLate ? "rejected" : fault });
    if (committed) throw failure;
    if (fault === "adapted" || fault === "context_overflow") {
      const changed = fault === "adapted" ? this.#question : cutToWindow(this.#question, sent);
      if (!changed || (!details.ofTool && ++setbacks.adaptations > MAX_ADAPTATIONS)) throw failure;
      this.#question = changed;
      setbacks.retryNote = `A request to ${name} was changed and sent again: ${message}`;
      return;
    }
    if ((fault !== "outage" && fault !== "rate_limit") || setbacks.retries === MAX_RETRIES) throw failure;
    const waitMs = details.retryAfterMs ?? backoffMs * 2 ** setbacks.retries * (0.5 + Math.random());
    setbacks.retries += 1;
    if (waitMs > Math.min(LONGEST_WAIT_MS, this.#scope.run.secondsLeft() * 1000)) {
      health.rest(waitMs, message);
      throw failure;
    }
    setbacks.retryNote = `A request to ${name} failed and was retried: ${message}`;
    await sleep(waitMs, this.#scope.run.signal);
  }

  /** Returns when the budget has room for a shorter request that is worth sending. */
  #askForLess(refusal: OutOfBudget, refused: Fitted): void {
    const { limit } = refusal;
    const shorter =
      (limit === "usd" || limit === "tokens") && cutToBudget(this.#question, refused, this.#settings.metered);
    if (!shorter) throw refusal;
    this.#question = shorter;
    this.#scope.warn(
      "shortened",
      `The ${limit} limit left room for only part of the context of ${this.#place}.`,
      { limit },
    );
  }

  #warnIfShortened({ length }: Fitted): void {
    const turns = turnsOf(this.#question);
    const whole = contextOf(this.#question.prompt, turns).length;
    if (length >= whole || this.#question.isCutToBudget) return;
    // Each turn of a tool loop would have a figure, and so a warning, of its own.
    const loss =
      turns.length > 0 || this.#scope.run.spec.material?.division
        ? ""
        : `, to ${percentDone(length, whole)}% of its length. Attach less, or choose the strategy divide`;
    this.#scope.warn(
      "shortened",
      `The context of ${this.#place} was shortened for ${this.#settings.name}${loss}.`,
    );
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

function cutFilesOf({ prompt, source, scope }: Fitted, { promptWasCut }: ModelReply): string[] {
  // Nothing says which part the server dropped.
  if (promptWasCut)
    return source.task.files?.length ? source.task.files.map(({ path }) => path) : ["the prompt"];
  const { task, strategy } = scope.run.spec;
  return prompt.parts.flatMap((part) => {
    if (typeof part === "string" || !("shortenedTo" in part) || part.shortenedTo === undefined) return [];
    if (part.of === "file") return task.files?.[part.index]?.path ?? [];
    // There, a reply is all that is left of its part of the material.
    return part.of === "reply" && strategy === "divide" ? `the reply of step ${part.path}` : [];
  });
}
