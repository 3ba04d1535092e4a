/** Texts up to a total length. Those that were added longest ago make room. */
export class RecentSet {
  readonly #texts = new Set<string>();
  readonly #maxCharacters: number;
  #characters = 0;

  constructor(maxCharacters: number) {
    this.#maxCharacters = maxCharacters;
  }

  has(text: string): boolean {
    return this.#texts.has(text);
  }

  /** Keeps all of `texts` until the next call, however many they are. Returns what it dropped. */
  add(texts: readonly string[]): string[] {
    const added = new Set(texts);
    for (const text of added) {
      if (!this.#texts.delete(text)) this.#characters += text.length;
      // A part of a string keeps all of that string in memory, unless it is copied.
      this.#texts.add(structuredClone(text));
    }
    const dropped: string[] = [];
    for (const text of this.#texts) {
      if (this.#characters <= this.#maxCharacters || added.has(text)) break;
      this.#texts.delete(text);
      this.#characters -= text.length;
      dropped.push(text);
    }
    return dropped;
  }
}
