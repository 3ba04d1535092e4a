import { commonSettings, type ProviderContext } from "../../model/provider.ts";
import type { Environment } from "../../system/environment.ts";
import { isPrivateAddress } from "../../system/transport.ts";
import { countOf } from "../../text/format.ts";
import { Ollama, ollamaAddress, type OllamaModel } from "./api.ts";

/** Models that do not fit in memory together take turns, and each turn is a load. */
const MOST_WORKERS = 4;
/** The smallest window that Ollama gives by default. */
const LEAST_WINDOW = 4096;
const USEFUL_WINDOW = 16_384;
/** Short of the minute for which MCP clients wait. */
const LOAD_MS = 40_000;

export interface OllamaWorker {
  name: string;
  provider: "openai-compatible";
  model: string;
  baseURL: string;
  contextTokens: number;
  vision: boolean;
  price: { input: number; output: number };
  concurrency: number;
  description: string;
  tags: string[];
}

interface Found {
  workers: OllamaWorker[];
  /** Sentences on what was left out or assumed. */
  notes: string[];
  isRunning?: true;
}

export interface LoadOptions {
  /** False loads no model. Every chat model is then listed, with a window that is only assumed. */
  asksModels?: boolean;
  onProgress?: ProviderContext["onProgress"];
}

/** Workers for the models of a running Ollama, the likely strongest first. With no Ollama there are none. */
export async function ollamaWorkers(
  env: Environment,
  { asksModels = true, onProgress }: LoadOptions = {},
): Promise<Found> {
  const none = (...notes: string[]): Found => ({ workers: [], notes });
  const address = ollamaAddress(env);
  if (!address) return none("OLLAMA_HOST is not an address such as 127.0.0.1:11434, so Ollama is not used.");
  if (!isPrivateAddress(address))
    return none(
      `OLLAMA_HOST names ${address.host}, which is not on a private network. To use it, list it in a config.`,
    );
  const ollama = new Ollama(address, env);
  const models = await ollama.models();
  if (!models) return none();
  if (models.length === 0)
    return {
      ...none('Ollama is running, but has no chat model of its own. Get one with "ollama pull".'),
      isRunning: true,
    };

  const ranked = models
    .filter(({ name }) => commonSettings.name.safeParse(workerName(name)).success)
    .sort((a, b) => Number(b.tools) - Number(a.tools) || b.bytes - a.bytes);
  if (!asksModels)
    return {
      workers: ranked.map((model) => workerOf(model, ollama, LEAST_WINDOW)),
      notes: [],
      isRunning: true,
    };
  const { tokens, refused, notes } = await defaultWindow(ollama, ranked, onProgress);
  const chosen = ranked.filter((model) => !refused.includes(model)).slice(0, MOST_WORKERS);
  const workers = chosen.map((model) => workerOf(model, ollama, tokens ?? LEAST_WINDOW));
  if (chosen.length === 0) notes.push('Free some memory, or get a smaller model with "ollama pull".');
  if (tokens === undefined && chosen.some(({ ownTokens }) => !ownTokens))
    notes.push(
      `Ollama did not say which window it serves, so ${countOf(LEAST_WINDOW, "token")} are assumed.`,
    );
  else if (tokens && tokens < USEFUL_WINDOW)
    notes.push(
      "So small a window holds few files. For a larger one, start Ollama with OLLAMA_CONTEXT_LENGTH=32768.",
    );
  return { workers, notes, isRunning: true };
}

/**
 * The server's default window follows its memory and its own environment, and shows only once a model is loaded. A model
 * that was loaded already proves nothing: another program may have asked for another window.
 */
async function defaultWindow(
  ollama: Ollama,
  ranked: readonly OllamaModel[],
  onProgress?: ProviderContext["onProgress"],
): Promise<{ tokens?: number; refused: OllamaModel[]; notes: string[] }> {
  const notes: string[] = [];
  const refused: OllamaModel[] = [];
  const deadline = AbortSignal.timeout(LOAD_MS);
  for (const [rank, model] of ranked.entries()) {
    if (rank - refused.length >= MOST_WORKERS) break;
    if (model.ownTokens) continue;
    const label = `Loading ${model.name} in Ollama`;
    onProgress?.({ label, done: 0, total: 1 });
    const failure = await ollama.load(model.name, deadline);
    onProgress?.({ label, done: 1, total: 1, failed: failure !== undefined });
    if (!failure) return { tokens: await ollama.servedTokens(model.name), refused, notes };
    if (deadline.aborted) break;
    if (failure.isLasting) refused.push(model);
    const outcome = failure.isLasting ? "so it is left out" : "but that may pass, so it is kept";
    notes.push(`Ollama could not load ${model.name} (${failure.reason}), ${outcome}.`);
  }
  return { refused, notes };
}

function workerOf(model: OllamaModel, { base }: Ollama, defaultTokens: number): OllamaWorker {
  return {
    name: workerName(model.name),
    provider: "openai-compatible",
    model: model.name,
    baseURL: `${base}/v1`,
    contextTokens: Math.min(model.ownTokens ?? defaultTokens, model.trainedTokens ?? Infinity),
    vision: model.vision,
    price: { input: 0, output: 0 },
    // Ollama answers one request at a time by default, and the time in its queue would count against the request.
    concurrency: 1,
    description: `An open model of ${(model.bytes / 1e9).toFixed(1)} GB. A larger one is usually stronger and slower.`,
    tags: ["ollama"],
  };
}

function workerName(model: string): string {
  return `ollama-${model.replace(/:latest$/, "")}`;
}
