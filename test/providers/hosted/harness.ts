import { onTestFinished } from "vitest";
import { ConductorError } from "../../../src/errors.ts";
import type { Model, ModelCall } from "../../../src/model/model.ts";
import { ModelError } from "../../../src/model/model-error.ts";
import type { Provider } from "../../../src/model/provider.ts";
import { anthropic } from "../../../src/providers/anthropic/index.ts";
import { google } from "../../../src/providers/google/index.ts";
import { openai } from "../../../src/providers/openai/index.ts";
import { openaiCompatible } from "../../../src/providers/openai/compatible.ts";
import {
  type MockReply,
  type Respond,
  type ServerOptions,
  startProviderServer,
} from "../../support/provider-server.ts";

export const KEY = "sk-test-0123456789abcdef";
export const PROMPT = "What is the airspeed of an unladen swallow?";

const KINDS = {
  chat: [openai, { provider: "openai", api: "chat" }],
  responses: [openai, { provider: "openai", api: "responses" }],
  anthropic: [anthropic, { provider: "anthropic" }],
  google: [google, { provider: "google" }],
  compatible: [openaiCompatible, { provider: "openai-compatible" }],
} as const;

export type Kind = keyof typeof KINDS;
export const ALL = Object.keys(KINDS) as Kind[];

export async function createModel(kind: Kind, settings: object, env: Record<string, string> = {}) {
  const all = { model: "m-1", apiKeyEnv: "MY_KEY", ...KINDS[kind][1], ...settings };
  return modelOf(KINDS[kind][0], all, { MY_KEY: KEY, ...env });
}

export async function modelOf(provider: Provider, settings: object, variables: Record<string, string> = {}) {
  return provider.create(provider.settings.parse({ name: "w", ...settings }), {
    env: variables,
    home: "",
    keyVariables: [],
    resolvePath: (path) => path,
    readKey(variable) {
      if (!variables[variable]) throw new ConductorError("missing_key", `${variable} is not set.`);
      return variables[variable];
    },
    onProgress() {},
  });
}

export async function serve(reply: Respond | MockReply | string, options?: ServerOptions) {
  const server = await startProviderServer(typeof reply === "function" ? reply : () => reply, options);
  onTestFinished(() => server.close());
  return server;
}

export function callOf(call: Partial<ModelCall> = {}): ModelCall {
  return {
    system: "",
    prompt: PROMPT,
    task: PROMPT,
    images: [],
    maxOutputTokens: 32_000,
    signal: new AbortController().signal,
    onText() {},
    ...call,
  };
}

export function ask(model: Model, call: Partial<ModelCall> = {}) {
  return model.complete(callOf(call));
}

export async function failureOf(model: Model, call: Partial<ModelCall> = {}) {
  const outcome = await ask(model, call).catch((error: unknown) => error);
  if (outcome instanceof ModelError) return outcome;
  throw new Error(`Expected a ModelError, but got ${JSON.stringify(outcome)}`, { cause: outcome });
}

/** A model of this kind, and what its own mock server received. */
export async function setUp(kind: Kind, reply: Respond | MockReply | string, settings: object = {}) {
  const { url, requests } = await serve(reply);
  return { model: await createModel(kind, { baseURL: url, ...settings }), requests };
}

/** An error status with these words, in a shape that all the APIs share. */
export function refusal(message: string, status = 400, more: object = {}): MockReply {
  return { raw: { status, body: { error: { message, ...more } } } };
}

/** A stream of these chunks. */
export function events(...chunks: (object | string)[]): MockReply {
  const body = chunks.map(
    (chunk) => `data: ${typeof chunk === "string" ? chunk : JSON.stringify(chunk)}\n\n`,
  );
  return { raw: { status: 200, headers: { "content-type": "text/event-stream" }, body: body.join("") } };
}
