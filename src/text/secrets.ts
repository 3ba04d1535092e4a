import { findTokens } from "./find-tokens.ts";
import { isPlaceholder } from "./placeholders.ts";
import { RecentSet } from "./recent-set.ts";
import { HIDDEN, type HiddenText, restoreValues } from "./restore-secrets.ts";
import { secretsInFile } from "./secret-file.ts";
import { contextOf, type Secret, SecretIndex, SHORTEST_SECRET } from "./secret-index.ts";

/** For each kind of value that texts can add. It holds about 5,000 tokens. */
const REMEMBERED_CHARACTERS = 250_000;

/** The keys that this process has read. Text passes through `hide` before it is shown, stored or sent on. */
export class Secrets {
  readonly #index = new SecretIndex();
  readonly #configured = new Set<string>();
  // These are apart, so that a flood of tokens in some output cannot push out a file's values.
  readonly #fromFiles = new RecentSet(REMEMBERED_CHARACTERS);
  readonly #fromTexts = new RecentSet(REMEMBERED_CHARACTERS);
  readonly #disregarded = new RecentSet(REMEMBERED_CHARACTERS);

  /** A placeholder, such as the key of a local server that checks none, is no secret and is not added. */
  add(value: string): void {
    if (!isPlaceholder(value)) this.addPassword(value);
  }

  /** For a value that is known to guard something, however much it looks like a placeholder. */
  addPassword(value: string): void {
    // Line by line, so that hiding keeps line numbers.
    for (const line of value.split(/\r?\n/).filter(({ length }) => length >= SHORTEST_SECRET)) {
      this.#configured.add(line);
      this.#index.add({ value: line });
    }
  }

  hide(text: string): string {
    let [hidden, at] = ["", 0];
    for (const { start, end } of this.#index.find(text)) {
      hidden += text.slice(at, start) + HIDDEN;
      at = end;
    }
    return hidden + text.slice(at);
  }

  /** `hide(text)`, and what each of its placeholders stands for. */
  hideToEdit(text: string): HiddenText {
    const values: string[] = [];
    let at = 0;
    const passTo = (end: number): void => {
      for (let count = text.slice(at, end).split(HIDDEN).length; count > 1; count -= 1) values.push(HIDDEN);
    };
    for (const { start, end } of this.#index.find(text)) {
      passTo(start);
      values.push(text.slice(start, end));
      at = end;
    }
    passTo(text.length);
    return { text: this.hide(text), values };
  }

  /** Adds the well-known tokens that `text` holds, so that `hide` hides them from now on. */
  async learn(text: string): Promise<void> {
    const found = await findTokens(text);
    this.#remember(
      found.filter((secret) => !this.#disregarded.has(contextOf(secret))),
      this.#fromTexts,
    );
  }

  /** Adds the values in a file of secrets, such as `.env`. */
  learnSecretFile(text: string): void {
    this.#remember(secretsInFile(text), this.#fromFiles);
  }

  /**
   * For what a model wrote, such as a test's fixture: `learn` passes over its tokens from now on, since nothing could
   * put them back into the model's next edit. What is hidden already stays hidden.
   */
  async disregard(text: string): Promise<void> {
    const found = (await findTokens(text)).map(contextOf);
    this.#disregarded.add(found.filter((context) => !this.#isKnown(context)));
  }

  /** `edited` was made from `hide(original)`. Puts back what was hidden, or throws if it cannot tell what that was. */
  restore(edited: string, original: string): string {
    return restoreValues(edited, this.hideToEdit(original));
  }

  /** A copy of plain data with every string hidden. */
  hideIn<T>(data: T): T {
    if (this.#index.isEmpty) return data;
    if (typeof data === "string") return this.hide(data) as T;
    if (Array.isArray(data)) return data.map((item: unknown) => this.hideIn(item)) as T;
    if (typeof data !== "object" || data === null) return data;
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, this.hideIn(value)])) as T;
  }

  /** How many characters at the end of a stream must wait, because they may be the start of a key. */
  undecidedTail(text: string): number {
    const tailOf = (rest: string): number => {
      let longest = 0;
      for (const context of this.#index.contexts()) longest = Math.max(longest, overlap(rest, context));
      return longest;
    };
    let tail = tailOf(text);
    if (tail === 0) return 0;
    for (const { from, to } of this.#index.find(text)) {
      if (from >= text.length - tail) break;
      // The end of a whole key cannot also be the start of the next.
      if (to > text.length - tail) tail = tailOf(text.slice(to));
    }
    return tail;
  }

  #remember(found: readonly Secret[], recent: RecentSet): void {
    const usable = found.filter(
      (secret) => contextOf(secret).length >= SHORTEST_SECRET && !overlapsPlaceholder(secret.value),
    );
    if (usable.length === 0) return;
    for (const secret of usable) this.#index.add(secret);
    for (const dropped of recent.add(usable.map(contextOf))) {
      if (!this.#isKnown(dropped)) this.#index.delete(dropped);
    }
  }

  #isKnown(context: string): boolean {
    return this.#configured.has(context) || this.#fromFiles.has(context) || this.#fromTexts.has(context);
  }
}

/** Some texts are hidden twice, which must change nothing. */
function overlapsPlaceholder(value: string): boolean {
  return value.includes(HIDDEN) || HIDDEN.includes(value);
}

/** The length of the longest end of `text` with which `whole` begins, short of all of it. */
export function overlap(text: string, whole: string): number {
  const first = whole.charAt(0);
  let at = text.indexOf(first, text.length - whole.length + 1);
  while (at >= 0 && !whole.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at < 0 ? 0 : text.length - at;
}
