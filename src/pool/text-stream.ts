import type { Scope } from "../recursion/scope.ts";
import type { Secrets } from "../text/secrets.ts";
import { ThinkingFilter } from "../text/thinking.ts";
import { lengthBeforeCalls } from "./calls-in-text.ts";

/** Whatever is still held at this length is held to the end. */
const LONGEST_OPENING = 24;

/** Turns one attempt's raw deltas into `text` events that hold no leading reasoning and no key. */
export class TextStream {
  readonly #scope: Scope;
  readonly #secrets: Secrets;
  #filter: ThinkingFilter | undefined;
  #undecided = "";
  #begun = false;
  /** From where a tool call may be written as text. Undefined if none is looked for. */
  #held: string | undefined;

  constructor(scope: Scope, secrets: Secrets, hasTools = false) {
    this.#scope = scope;
    this.#secrets = secrets;
    this.#held = hasTools && this.#isFinal ? "" : undefined;
  }

  /** The caller has been shown part of this attempt as the answer. */
  get committed(): boolean {
    return this.#begun && this.#isFinal;
  }

  get #isFinal(): boolean {
    return this.#scope.role === "final" && this.#scope.run.streamsAnswer;
  }

  readonly push = (delta: string): void => {
    this.#filter ??= new ThinkingFilter();
    const text = this.#undecided + this.#filter.push(delta);
    const decided = text.length - this.#secrets.undecidedTail(text);
    this.#undecided = text.slice(decided);
    this.#show(text.slice(0, decided));
  };

  end(isCutOff?: boolean): void {
    if (this.#filter) this.#show(this.#undecided + this.#filter.end(isCutOff));
  }

  /** Shows what was held back, once it has turned out to be no call. */
  release(): void {
    const held = this.#held ?? "";
    this.#held = undefined;
    this.#show(held);
  }

  #show(written: string): void {
    const all = (this.#held ?? "") + written;
    const isWaiting = this.#held !== undefined && this.#held.length > LONGEST_OPENING;
    const text =
      this.#held === undefined ? all : all.slice(0, isWaiting ? 0 : lengthBeforeCalls(all, !this.#begun));
    if (this.#held !== undefined) this.#held = all.slice(text.length);
    if (!text) return;
    const delta = this.#secrets.hide(text);
    this.#begun = true;
    this.#scope.run.emit({ type: "text", path: this.#scope.path, delta, final: this.#isFinal });
  }
}
