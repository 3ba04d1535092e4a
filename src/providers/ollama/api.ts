import { z } from "zod";
import type { Environment } from "../../system/environment.ts";
import { variableValue } from "../../system/key-sources.ts";
import { httpFetch } from "../../system/transport.ts";
import { parseJsonAs } from "../../text/json.ts";
import { oneLine } from "../../text/shorten.ts";

const DEFAULT_PORT = "11434";
/** For the routes that only read a list or a file's header. */
const ANSWER_MS = 3000;

const tags = z.object({
  models: z.array(
    z.object({
      name: z.string(),
      size: z.number(),
      digest: z.string().optional(),
      remote_host: z.string().optional(),
    }),
  ),
});

const shown = z.object({
  capabilities: z.array(z.string()).nullish(),
  parameters: z.string().optional(),
  model_info: z.record(z.string(), z.unknown()).nullish(),
  remote_host: z.string().optional(),
});

const running = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.int().min(1).optional() })),
});

const refusal = z.object({ error: z.string() });

/** Ollama answers 500 both to these and to what passes, such as a runner that was slow to start. */
const CANNOT_LOAD =
  /requires more .{0,20}memory|out of memory|unable to (?:allocate|load model)|error loading model|not supported|unknown model architecture/i;

interface LoadFailure {
  reason: string;
  /** False when the next request may well succeed, as it does once a busy server has caught up. */
  isLasting: boolean;
}

export interface OllamaModel {
  name: string;
  bytes: number;
  tools: boolean;
  vision: boolean;
  /** The most that it can hold, which is seldom what it is served with. */
  trainedTokens: number | undefined;
  /** The `num_ctx` of its Modelfile, which goes before the server's default. */
  ownTokens: number | undefined;
}

/** `OLLAMA_HOST` as Ollama's own command reads it: the scheme, the host and the port may each be left out. */
export function ollamaAddress(env: Environment): URL | undefined {
  const given = (variableValue(env, "OLLAMA_HOST") ?? "").replace(/^["']|["']$/g, "");
  const hasScheme = given.includes("://");
  const host = /^[\da-f]*:[\da-f]*:[\da-f:]*$/i.test(given)
    ? `[${given}]`
    : given.replace(/^(?=:|$)/, "127.0.0.1");
  const url = URL.parse(
    hasScheme ? given : `http://${host.replace(/^([^/]*)(?<!:\d+)(?=\/|$)/, `$1:${DEFAULT_PORT}`)}`,
  );
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash)
    return undefined;
  // These say where the server listens, and not every system can connect to them.
  if (url.hostname === "0.0.0.0" || url.hostname === "[::]") url.hostname = "127.0.0.1";
  return url;
}

/** Ollama's own routes, which say what its OpenAI-style ones do not. */
export class Ollama {
  readonly base: string;
  readonly #env: Environment;

  constructor(address: URL, env: Environment) {
    this.base = address.href.replace(/\/+$/, "");
    this.#env = env;
  }

  /** The models that can chat and that run on the server itself. Undefined if no Ollama answers. */
  async models(): Promise<OllamaModel[] | undefined> {
    const listed = (await this.#ask("tags", tags))?.models;
    if (!listed) return undefined;
    // A cloud model is listed like any other, but its prompts go on to Ollama's service.
    const own = listed.filter(({ name, remote_host }) => !remote_host && !/[:-]cloud$/.test(name));
    const distinct = own.filter(
      ({ digest }, at) => !digest || own.findIndex((other) => other.digest === digest) === at,
    );
    const models = await Promise.all(distinct.map(({ name, size }) => this.#chatModel(name, size)));
    return models.filter((model) => model !== undefined);
  }

  /** Loads a model as a chat request would, with no prompt. Undefined once it is loaded. */
  async load(model: string, signal: AbortSignal): Promise<LoadFailure | undefined> {
    const reply = await this.#send("generate", { model, stream: false }, signal);
    if (!reply) return { reason: "no answer came", isLasting: false };
    if (reply.ok) return undefined;
    const { status, text } = reply;
    const reason = parseJsonAs(refusal, text)?.error ?? `HTTP ${status}`;
    return {
      reason: oneLine(reason, 200),
      isLasting: status === 400 || status === 404 || (status === 500 && CANNOT_LOAD.test(reason)),
    };
  }

  /** The window with which a loaded model is being served. Old versions do not say. */
  async servedTokens(model: string): Promise<number | undefined> {
    return (await this.#ask("ps", running))?.models.find(({ name }) => name === model)?.context_length;
  }

  async #chatModel(name: string, bytes: number): Promise<OllamaModel | undefined> {
    const details = await this.#ask("show", shown, { model: name });
    if (!details || details.remote_host) return undefined;
    const info = details.model_info ?? {};
    const family = String(info["general.architecture"]);
    // Old versions list no capabilities.
    const can = details.capabilities ?? (`${family}.pooling_type` in info ? [] : ["completion"]);
    if (!can.includes("completion")) return undefined;
    return {
      name,
      bytes,
      tools: can.includes("tools"),
      vision: can.includes("vision"),
      trainedTokens: z.int().min(1).safeParse(info[`${family}.context_length`]).data,
      ownTokens: Number(/^num_ctx\s+(\d+)\s*$/m.exec(details.parameters ?? "")?.[1]) || undefined,
    };
  }

  async #ask<Reply>(route: string, shape: z.ZodType<Reply>, body?: object): Promise<Reply | undefined> {
    const reply = await this.#send(route, body, AbortSignal.timeout(ANSWER_MS));
    return reply?.ok ? parseJsonAs(shape, reply.text) : undefined;
  }

  async #send(
    route: string,
    body: object | undefined,
    signal: AbortSignal,
  ): Promise<{ ok: boolean; status: number; text: string } | undefined> {
    try {
      const reply = await httpFetch(`${this.base}/api/${route}`, {
        ...(body && {
          method: "POST",
          headers: { "content-type": "application/json" },
          body: JSON.stringify(body),
        }),
        redirect: "manual",
        env: this.#env,
        signal,
      });
      return { ok: reply.ok, status: reply.status, text: await reply.text() };
    } catch {
      return undefined;
    }
  }
}
