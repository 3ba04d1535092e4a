import { createHash } from "node:crypto";
import type { Tool } from "../../domain/task.ts";
import type { ModelCall } from "../../model/model.ts";
import type { ApiFailure } from "./api-failure.ts";
import { isRefusedRequest } from "./classify.ts";
import { toolsBlamed } from "./refused-tools.ts";

const UNSUPPORTED =
  /unsupported|not (?:support|permit|allow|accept)|deprecated|unknown|unrecognized|unexpected|extra|instead/i;

const TOOL_CHOICE = /tool.?choice|forced tool/i;
const TOOL_TYPE = /tools\W+\d+\W+type|tool.type/.source;

/** What a request can do without, and how servers word a refusal of it. */
const FEATURES = {
  "Chat Completions": /^.*(?:v1\/responses|responses api|not supported in the v1\/chat)/is,
  "the Responses API": /\/responses\b|responses (?:api|endpoint)|api\.responses/i,
  max_tokens: /max_tokens/,
  max_completion_tokens: /max_completion_tokens/,
  temperature: /(?<![a-z_])temperature(?![a-z_])/i,
  stream_options: /stream_options|include_usage/,
  stream: /verified to stream|['"`]stream['"`]|streaming is not supported/i,
  "a JSON schema":
    /json_?schema|response.?(?:format|schema|mime)|(?:output_config|text)\.format|(?:output|structured) (?:format|outputs)/i,
  "JSON mode": /json[_ ](?:object|mode)|response_format|text\.format|response.?mime.?type/i,
  "encrypted reasoning": /encrypted.content/i,
  "a forced tool": TOOL_CHOICE,
  'tool_choice "none"': TOOL_CHOICE,
  "the text editor tool": new RegExp(
    `text_editor|str_replace_based_edit_tool|input_schema.{0,20}required|missing.{0,20}input_schema|${TOOL_TYPE}`,
    "i",
  ),
  "the apply_patch tool": new RegExp(`apply_patch|${TOOL_TYPE}`, "i"),
  // Of two that a refusal names alike, the first is given up first.
  "the highest effort": /effort|thinking.?level/i,
  reasoningEffort:
    /effort|thinking.?level|output_config|['"`]reasoning['"`]|not support (?:thinking|reasoning)/i,
  thinkingBudget: /thinking|budget/i,
  "adaptive thinking": /thinking|adaptive/i,
  cache_control: /cache_control/,
  prompt_cache_options: /prompt_cache_(?:options|breakpoint)/,
  prompt_cache_key: /prompt_cache_key/,
  "a system prompt": /system.?(?:role|message|instruction|prompt)|['"]system['"]|developer instruction/i,
} as const;

export type Feature = keyof typeof FEATURES;

/** Faults of one request's content, which teach nothing about the next. */
const ABOUT_CONTENT =
  /invalid.(?:json.)?schema|schema (?:is|contains)|signature|(?:messages|contents?)\.\d+\.content/i;

/** A refusal of reasoning that was sent back with a tool turn. */
const STALE_REASONING =
  /signature|thinking.{0,40}block|encrypted.content.{0,80}(?:verified|decrypted)|invalid_encrypted_content/i;
/** Of turns, and of schemas. */
const REMEMBERED = 1000;

/** How a server without a route answers. One that has the route but not the model says so. */
const NO_ROUTE = [404, 405, 501];

/** OpenRouter refuses a cap that the account's credit would not cover. */
const AFFORDABLE = /can only afford (\d+)/i;
const SMALLEST_AFFORDABLE = 1024;
/** Credit may be added at any time, so such a cap does not last. */
const AFFORDABLE_FOR_MS = 600_000;

const CAP = /max_?(?:completion|output|new)?_?tokens|maximum (?:output|completion) tokens/i;
const TOO_LARGE =
  /too (?:large|high|big)|at most|maximum|less than|greater than|exceed|range|between|\d > \d|<=/i;
/** The cap is named, but lowering it for good would not be the cure. */
const OTHER_CAUSE = /\b(?:prompt|inputs?(?! should)|messages|budget_tokens|below minimum)\b/i;
/** A limit that input and output share. */
const WINDOW =
  /(?:context length (?:is|of)|context limit: \d+ \+ \d+ >|max_model_len=(?:max_total_tokens=)?|`max_new_tokens` must be <=) ?(\d+)/i;
/** An allowance for a minute, which no single request may exceed. */
const MINUTE_ALLOWANCE = /request too large.{0,200}?limit:? (\d+)/i;
const SMALLEST_CAP = 256;
const FRAMING_TOKENS = 256;

/** What one request sends. It is judged by this alone, whatever other requests have learned meanwhile. */
export interface AdaptedCall {
  readonly cap: number;
  /** How many of the first tool turns must be sent without the reasoning that came with them. */
  readonly staleTurns: number;
  /** Whether the request may use a feature. Ask only when it then will. */
  use(feature: Feature): boolean;
  /** Whether the model has refused this very tool. */
  refuses(tool: Tool): boolean;
  /** The tools of the request, in its order, by which a refusal names them. Whoever builds it sets them. */
  tools: readonly Tool[];
  /** Says what the next request will do differently, if the failure taught anything. */
  learn(failure: ApiFailure): string | undefined;
  /** Gives up the tools that the failure is about, and names them. */
  learnTools(failure: ApiFailure): string[];
  /** After a reply that missed its enforced schema. False if the request enforced none. */
  giveUpSchema(): boolean;
}

/** What a model has refused so far. Each lesson takes something away, so adapting always ends. */
export class Quirks {
  /** The server writes to its cache whether or not it is asked to. */
  writesUnasked = false;
  /** For each conversation whose reasoning was refused, its last turn at the time. */
  readonly #staleUpTo = new Set<string>();
  /** Digests of tools and reply schemas. Another caller's tool of the same name may be sound. */
  readonly #unfit = new Set<string>();
  #affordable = { cap: 0, until: 0 };
  readonly #refused = new Set<Feature>();
  #maxCap = Number.POSITIVE_INFINITY;
  #window = Number.POSITIVE_INFINITY;

  draft(call: ModelCall): AdaptedCall {
    const used = new Set<Feature>();
    const cap = this.#capFor(call);
    const turns = (call.toolTurns ?? []).map(({ calls }) => calls.map(({ id }) => id).join());
    const staleTurns = turns.findLastIndex((turn) => this.#staleUpTo.has(turn)) + 1;
    const schema = call.output?.json?.schema;
    const isUnfit = (value: unknown): boolean => this.#unfit.size > 0 && this.#unfit.has(digestOf(value));
    const refuses = ({ name, parameters }: Tool): boolean => isUnfit([name, parameters]);
    const draft: AdaptedCall = {
      cap,
      staleTurns,
      tools: [],
      refuses,
      use: (feature) =>
        !this.#refused.has(feature) &&
        !(feature === "a JSON schema" && isUnfit(schema)) &&
        Boolean(used.add(feature)),
      giveUpSchema: () => used.has("a JSON schema") && remember(this.#unfit, digestOf(schema)),
      learnTools: (failure) => {
        if (!isRefusedRequest(failure)) return [];
        const blamed = toolsBlamed(failure.text, draft.tools, used.has("a JSON schema"));
        // A tool that had to be sent in a looser form has nothing left to give up.
        const given = blamed.filter((tool) => call.output?.tools?.includes(tool));
        for (const { name, parameters } of given) remember(this.#unfit, digestOf([name, parameters]));
        return given.map(({ name }) => name);
      },
      learn: (failure) => {
        if (used.has("the Responses API") && lacksResponses(failure))
          return this.#giveUp("the Responses API");
        if (!isRefusedRequest(failure)) return undefined;
        if (staleTurns < turns.length && STALE_REASONING.test(failure.text)) return this.#learnStale(turns);
        if (!this.#learnLimit(failure, cap)) return this.#learnFeature(failure, used);
        const lower = this.#capFor(call);
        return lower < cap ? `refused an output cap of ${cap} tokens, so it is now sent ${lower}` : undefined;
      },
    };
    return draft;
  }

  /** Gives a feature up. False if that had been done already. */
  refuse(feature: Feature): boolean {
    if (feature === "prompt_cache_options") this.writesUnasked = true;
    return !this.#refused.has(feature) && Boolean(this.#refused.add(feature));
  }

  #learnStale(turns: readonly string[]): string {
    remember(this.#staleUpTo, turns.at(-1) ?? "");
    return "refused its own earlier reasoning, so this conversation goes on without it";
  }

  #capFor({ maxOutputTokens, system, prompt, output, toolTurns, images }: ModelCall): number {
    const affordable = Date.now() < this.#affordable.until ? this.#affordable.cap : maxOutputTokens;
    const cap = Math.min(maxOutputTokens, this.#maxCap, affordable);
    if (!Number.isFinite(this.#window)) return cap;
    const input = Buffer.byteLength(JSON.stringify([system, prompt, output, toolTurns])) + FRAMING_TOKENS;
    const room = images.length > 0 ? 0 : this.#window - input;
    // Bytes overstate tokens, so a quarter of the window is always tried.
    return Math.min(cap, Math.max(room, Math.ceil(this.#window / 4)));
  }

  /** Whether the failure was about the size of the cap. */
  #learnLimit({ message, text, status }: ApiFailure, cap: number): boolean {
    // A tenth less, since each request lowers the credit.
    const affordable = Math.floor(Number(AFFORDABLE.exec(message)?.[1]) * 0.9);
    if (affordable >= SMALLEST_AFFORDABLE) {
      this.#affordable = { cap: affordable, until: Date.now() + AFFORDABLE_FOR_MS };
      return true;
    }
    const numbers = Array.from(message.matchAll(/(?<![\w.-])\d+(?:,\d{3})*(?![\w-])/g), ([digits]) =>
      Number(digits.replaceAll(",", "")),
    );
    const window = MINUTE_ALLOWANCE.exec(message) ?? (numbers.includes(cap) ? WINDOW.exec(message) : null);
    if (window && Number(window[1]) > 0) {
      this.#window = Math.min(this.#window, Number(window[1]));
      return true;
    }
    if (status === 402 || status === 429 || WINDOW.test(message)) return false;
    if (!CAP.test(text) || !TOO_LARGE.test(message) || OTHER_CAUSE.test(message)) return false;
    const named = numbers.filter((number) => number >= SMALLEST_CAP && number < cap);
    const limit = named.length > 0 ? Math.max(...named) - (/exclusive/.test(message) ? 1 : 0) : cap >> 1;
    if (limit >= SMALLEST_CAP) this.#maxCap = Math.min(this.#maxCap, limit);
    return true;
  }

  #learnFeature({ text, status }: ApiFailure, used: ReadonlySet<Feature>): string | undefined {
    if (status === 401 || status === 402 || status === 429 || ABOUT_CONTENT.test(text)) return undefined;
    // A refusal names its subject first, and may go on to suggest something else.
    const feature = (Object.keys(FEATURES) as Feature[])
      .filter((name) => used.has(name) && (!CAP.test(name) || UNSUPPORTED.test(text)))
      .map((name) => ({ name, at: text.search(FEATURES[name]) }))
      .filter(({ at }) => at >= 0)
      .sort((a, b) => a.at - b.at)[0]?.name;
    return feature && this.#giveUp(feature);
  }

  #giveUp(feature: Feature): string {
    // The Responses API takes efforts that Chat Completions refuses.
    if (this.refuse(feature) && feature === "Chat Completions") this.#refused.delete("the highest effort");
    if (feature === "the Responses API")
      return "is not served by the Responses API at this address, so Chat Completions is used from now on";
    if (feature === "a forced tool") return "refused a forced tool, so the prompt now asks for the call";
    if (feature === "the text editor tool" || feature === "the apply_patch tool")
      return `refused ${feature}, which is now sent as a function`;
    if (feature === "the highest effort") return 'refused the highest effort, so it is now sent "high"';
    if (feature === "Chat Completions")
      return "is served only by the Responses API, which is used from now on";
    if (CAP.test(feature)) return `refused ${feature}, so the output cap now goes by its other name`;
    return `refused ${feature}, which is no longer sent`;
  }
}

/** A gateway may lack the route, and a restricted key the right to it. */
function lacksResponses({ status = 0, text }: ApiFailure): boolean {
  if (NO_ROUTE.includes(status) && !/model|deployment/i.test(text)) return true;
  return [401, 403, ...NO_ROUTE].includes(status) && FEATURES["the Responses API"].test(text);
}

function digestOf(value: unknown): string {
  return createHash("sha256")
    .update(JSON.stringify([value]))
    .digest("base64");
}

function remember(set: Set<string>, key: string): true {
  const [oldest = ""] = set;
  if (set.size === REMEMBERED) set.delete(oldest);
  set.add(key);
  return true;
}
