/** Hiding anything shorter would mangle ordinary text. */
export const SHORTEST_SECRET = 8;

/** A value that is also an ordinary word is a secret only between `before` and `after`. */
export interface Secret {
  value: string;
  before?: string;
  after?: string;
}

/** A secret's value lies from `start` to `end`, and its context from `from` to `to`. */
interface Match {
  from: number;
  start: number;
  end: number;
  to: number;
}

interface Entry {
  context: string;
  lead: number;
  trail: number;
  /** The hash of the window by which it is found, and where in `context` that window ends. */
  hash: number;
  windowEnd: number;
}

/** Each character moves a hash four bits on, so the last eight characters make up its 32 bits. */
const roll = (hash: number, code: number): number => ((hash << 4) + Math.imul(code, 0x9e3779b1)) | 0;
const slotOf = (hash: number): number => hash >>> 16;

export function contextOf({ before = "", value, after = "" }: Secret): string {
  return before + value + after;
}

/** Finds any of thousands of secrets in one pass, where a regular expression would try each at every place. */
export class SecretIndex {
  readonly #entries = new Map<string, Entry>();
  readonly #byHash = new Map<number, Set<Entry>>();
  /** How many entries share the top of a hash. It spares most places a look into the map. */
  #slots: Uint32Array | undefined;

  get isEmpty(): boolean {
    return this.#entries.size === 0;
  }

  contexts(): Iterable<string> {
    return this.#entries.keys();
  }

  /** With its context, it must be at least `SHORTEST_SECRET` long. */
  add(secret: Secret): void {
    if (this.#entries.has(contextOf(secret))) return;
    // A part of a string keeps all of that string in memory, unless it is copied.
    const context = structuredClone(contextOf(secret));
    const [lead, trail] = [secret.before?.length ?? 0, secret.after?.length ?? 0];
    const entry: Entry = { context, lead, trail, ...this.#rarestWindow(context) };
    this.#entries.set(context, entry);
    this.#byHash.set(entry.hash, (this.#byHash.get(entry.hash) ?? new Set<Entry>()).add(entry));
    this.#count(entry, 1);
  }

  delete(context: string): void {
    const entry = this.#entries.get(context);
    if (!entry) return;
    this.#entries.delete(context);
    const sharing = this.#byHash.get(entry.hash);
    sharing?.delete(entry);
    if (sharing?.size === 0) this.#byHash.delete(entry.hash);
    this.#count(entry, -1);
  }

  /** In order, and apart. Of two that start together the longer wins, since one key may begin with another. */
  find(text: string): Match[] {
    const slots = this.#slots;
    if (!slots) return [];
    const found: Match[] = [];
    // A secret that repeats itself would otherwise be compared, whole, at every place in it.
    const ends = new Map<string, number>();
    for (let at = 0, hash = 0; at < text.length; at += 1) {
      hash = roll(hash, text.charCodeAt(at));
      if (slots[slotOf(hash)] === 0) continue;
      for (const { context, lead, trail, windowEnd } of this.#byHash.get(hash) ?? []) {
        const from = at + 1 - windowEnd;
        const to = from + context.length;
        if (from < (ends.get(context) ?? 0) || !text.startsWith(context, from)) continue;
        ends.set(context, to);
        found.push({ from, start: from + lead, end: to - trail, to });
      }
    }
    const apart: Match[] = [];
    for (const match of found.sort((a, b) => a.start - b.start || b.end - a.end)) {
      if (match.start >= (apart.at(-1)?.end ?? 0)) apart.push(match);
    }
    return apart;
  }

  /** Tokens of one kind begin alike, so each is found by a part that few others are found by. */
  #rarestWindow(context: string): Pick<Entry, "hash" | "windowEnd"> {
    let [best, fewest] = [{ hash: 0, windowEnd: 0 }, Infinity];
    for (let at = 0, hash = 0; at < context.length && fewest > 0; at += 1) {
      hash = roll(hash, context.charCodeAt(at));
      const sharing = at + 1 < SHORTEST_SECRET ? Infinity : (this.#byHash.get(hash)?.size ?? 0);
      if (sharing < fewest) [best, fewest] = [{ hash, windowEnd: at + 1 }, sharing];
    }
    return best;
  }

  #count({ hash }: Entry, change: number): void {
    const slots = (this.#slots ??= new Uint32Array(2 ** 16));
    slots[slotOf(hash)] = (slots[slotOf(hash)] ?? 0) + change;
  }
}
