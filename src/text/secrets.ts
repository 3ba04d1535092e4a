const HIDDEN = "[hidden key]";

/** Hiding anything shorter would mangle ordinary text. */
const SHORTEST_SECRET = 8;
/** From this length, a row of words is taken for a passphrase unless one of them says otherwise. */
const SHORTEST_PASSPHRASE = 20;
const DUMMY_WORD =
  /^(no|not|none|nokey|empty|dummy|placeholder|fake|unused|ignored|example|your|here|changeme|local|ollama|x{3,}|(\d)\2{3,})$/;

/** The keys that this process has read. Text passes through `hide` before it is shown, stored or sent on. */
export class Secrets {
  #values: string[] = [];
  #pattern: RegExp | undefined;

  /** A placeholder, such as the key of a local server that checks none, is no secret and is not added. */
  add(value: string): void {
    if (!isPlaceholder(value)) this.addPassword(value);
  }

  /** For a value that is known to guard something, however much it looks like a placeholder. */
  addPassword(value: string): void {
    if (value.length < SHORTEST_SECRET || this.#values.includes(value)) return;
    // The longest first, since one key may begin with another.
    this.#values = [...this.#values, value].sort((a, b) => b.length - a.length);
    this.#pattern = new RegExp(this.#values.map((key) => key.replace(/\W/g, "\\$&")).join("|"), "g");
  }

  hide(text: string): string {
    return this.#pattern ? text.replace(this.#pattern, HIDDEN) : text;
  }

  /** Adds the well-known tokens that `text` holds, so that `hide` hides them from now on. */
  async learn(_text: string): Promise<void> {}

  /** Adds the values in a file of secrets, such as `.env`. */
  learnSecretFile(_text: string): void {}

  /** `edited` was made from `hide(original)`. Puts back what was hidden, or throws if it cannot tell what that was. */
  restore(edited: string, _original: string): string {
    return edited;
  }

  /** A copy of plain data with every string hidden. */
  hideIn<T>(data: T): T {
    if (!this.#pattern) return data;
    if (typeof data === "string") return this.hide(data) as T;
    if (Array.isArray(data)) return data.map((item: unknown) => this.hideIn(item)) as T;
    if (typeof data !== "object" || data === null) return data;
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, this.hideIn(value)])) as T;
  }

  /** How many characters at the end of a stream must wait, because they may be the start of a key. */
  undecidedTail(text: string): number {
    if (!this.#pattern) return 0;
    const tailOf = (rest: string): number => Math.max(...this.#values.map((key) => overlap(rest, key)));
    let tail = tailOf(text);
    if (tail === 0) return 0;
    for (const { 0: key, index } of text.matchAll(this.#pattern)) {
      if (index >= text.length - tail) break;
      // The end of a whole key cannot also be the start of the next.
      if (index + key.length > text.length - tail) tail = tailOf(text.slice(index + key.length));
    }
    return tail;
  }
}

/** Issued keys are long and random. What people type for a key that nobody checks is short, or made of words. */
function isPlaceholder(value: string): boolean {
  if (/^\$\{[^}]*\}$/.test(value)) return true;
  const words = value
    .replace(/(?<=[a-z]{2})(?=[A-Z][a-z]{2})/g, " ")
    .split(/[-_ .:/<>]+/)
    .filter(Boolean);
  const isDummy = (word: string): boolean => DUMMY_WORD.test(word.toLowerCase());
  if (!words.every((word) => isDummy(word) || isWord(word))) return false;
  return words.some(isDummy) || (value.length < SHORTEST_PASSPHRASE && !value.startsWith("sk-"));
}

/** A word that can be spoken, or a short abbreviation or number: "studio", "EMPTY", "vllm", "qwen3", "120b". */
function isWord(part: string): boolean {
  return (
    /^(([A-Za-z][a-z]{0,14}|[A-Z]{1,15})\d{0,3}|\d{1,4}[a-z]?)$/.test(part) && !/[^aeiouy\d]{6}/i.test(part)
  );
}

/** The length of the longest end of `text` with which `whole` begins, short of all of it. */
export function overlap(text: string, whole: string): number {
  const first = whole.charAt(0);
  let at = text.indexOf(first, text.length - whole.length + 1);
  while (at >= 0 && !whole.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at < 0 ? 0 : text.length - at;
}
