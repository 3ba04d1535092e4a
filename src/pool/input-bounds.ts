import { createHash } from "node:crypto";
import type { Image, OutputFormat, ToolTurn } from "../domain/task.ts";
import type { CacheHint } from "../model/model.ts";
import type { Prompt } from "./prompt.ts";

/** What chat templates and providers add around a prompt, and around each message after it. */
export const FRAMING_TOKENS = 64;
/** Providers add instructions of their own when tools or a schema are given. */
const FORMAT_TOKENS = 1000;
/** Providers scale images down, to about this at most. */
const IMAGE_TOKENS = 6000;
/** Vendors say that a count may differ a little from the bill. */
const MARGIN = 1.02;
/** Providers cache no shorter prefix, and its bytes bound it well enough. */
const SHORTEST_PREFIX = 4096;

export interface Input {
  prompt: Prompt;
  images: readonly Image[];
  output?: OutputFormat | undefined;
  toolTurns?: readonly ToolTurn[] | undefined;
  /** A later request will begin as this one does. */
  isReadAgain?: boolean;
}

/** The start of a request that another request may share. */
interface Prefix {
  key: string;
  /** The byte bound of the request up to there. */
  bytes: number;
}

/** A request's size, and its prefixes from the shortest: what steps share, the whole prompt, and then each turn. */
export interface Measure {
  /** No tokenizer makes more tokens than there are bytes, so this is always a bound. */
  bytes: number;
  shared?: Prefix;
  prefixes: Prefix[];
}

const turnDigests = new WeakMap<ToolTurn, Prefix>();
const promptDigests = new WeakMap<Prompt, { shared: string; whole: string; restBytes: number }>();

export function measure({ prompt, images, output, toolTurns = [] }: Input): Measure {
  const format = output ? JSON.stringify({ ...output, toolChoice: undefined }) : "";
  let bytes = prompt.bytes + FRAMING_TOKENS + images.length * IMAGE_TOKENS;
  if (output) bytes += FORMAT_TOKENS + Buffer.byteLength(format);
  if (prompt.length < SHORTEST_PREFIX && !output?.tools && images.length === 0)
    return { bytes, prefixes: [] };

  const digests = promptDigests.get(prompt) ?? digestsOf(prompt);
  promptDigests.set(prompt, digests);
  const tools = hash(JSON.stringify(output?.tools ?? []), ...images.map(({ base64 }) => base64));
  // A schema goes only to the step that answers, so it counts as coming after what is shared.
  const ownBytes =
    digests.restBytes + (output?.json ? FORMAT_TOKENS + Buffer.byteLength(JSON.stringify(output.json)) : 0);
  const shared = { key: hash(digests.shared, tools), bytes: bytes - Math.min(bytes, ownBytes) };
  let key = hash(digests.whole, tools, format);
  const prefixes = [shared, { key, bytes }];
  for (const turn of toolTurns) {
    const digest = turnDigests.get(turn) ?? digestOfTurn(turn);
    turnDigests.set(turn, digest);
    bytes += digest.bytes;
    key = hash(key, digest.key);
    prefixes.push({ key, bytes });
  }
  return { bytes, shared: prompt.sharedLength >= SHORTEST_PREFIX ? shared : undefined, prefixes };
}

/** What one run has learned of its requests to one worker. */
export class InputMemory {
  /** The worker could not count a request's tokens, so it is not asked to again. */
  cannotCount = false;
  readonly #counts = new Map<string, number>();
  readonly #cached = new Set<string>();

  /** A count bounds later requests that begin alike. */
  learn({ prefixes }: Measure, tokens: number): void {
    for (const { key } of prefixes)
      this.#counts.set(key, Math.min(tokens, this.#counts.get(key) ?? Infinity));
  }

  /** The least of the bytes, and of each counted prefix with the bytes that follow it. */
  bound({ bytes, prefixes }: Measure): number {
    return prefixes.reduce((least, prefix) => {
      const tokens = this.#counts.get(prefix.key) ?? Infinity;
      return Math.min(least, Math.ceil(tokens * MARGIN) + FRAMING_TOKENS + bytes - prefix.bytes);
    }, bytes);
  }

  noteCached({ shared }: Measure): void {
    if (shared) this.#cached.add(shared.key);
  }

  /** A write costs extra, so a prefix is marked only if it will be read again, or is in the cache already. */
  cacheHint(input: Input, { shared, prefixes }: Measure): CacheHint | undefined {
    const { tools, toolChoice } = input.output ?? {};
    const turns = Boolean(tools) && toolChoice !== "none";
    const isShared = shared && (input.isReadAgain || this.#cached.has(shared.key));
    if (!turns && !isShared && !input.toolTurns?.length) return undefined;
    return { key: prefixes[0]?.key ?? "", prefixLength: shared ? input.prompt.sharedLength : 0, turns };
  }
}

function digestsOf({ system, text, sharedLength }: Prompt): {
  shared: string;
  whole: string;
  restBytes: number;
} {
  const shared = hash(system, text.slice(0, sharedLength));
  const rest = text.slice(sharedLength);
  return { shared, whole: hash(shared, rest), restBytes: Buffer.byteLength(rest) };
}

function digestOfTurn(turn: ToolTurn): Prefix {
  const json = JSON.stringify(turn);
  return { key: hash(json), bytes: FRAMING_TOKENS + Buffer.byteLength(json) };
}

function hash(...texts: string[]): string {
  return texts
    .reduce((sum, text) => sum.update(text).update("\0"), createHash("sha256"))
    .digest("hex")
    .slice(0, 32);
}
