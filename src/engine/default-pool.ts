import type { Config } from "../config/schema.ts";
import { ConductorError } from "../errors.ts";
import { agentOffer, offeredAgents } from "../providers/command/presets.ts";
import { addressFor, keyVariableOf } from "../providers/hosted/target.ts";
import { OPENROUTER, VENDORS, type Vendor } from "../providers/hosted/vendors.ts";
import { type LoadOptions, type OllamaWorker, ollamaWorkers } from "../providers/ollama/workers.ts";
import type { Environment } from "../system/environment.ts";
import { unexpandedNote, variableValue } from "../system/key-sources.ts";
import { countOf } from "../text/format.ts";

const TIERS = ["strong", "cheap"] as const;

type Tier = (typeof TIERS)[number];

export interface DefaultWorker {
  name: string;
  provider: Vendor;
  model: string;
  fallbackModel?: string;
  apiKeyEnv: string;
  description: string;
  tags: string[];
}

type OpenRouterWorker = Omit<DefaultWorker, "provider"> & { provider: "openai-compatible"; baseURL: string };

type Models = Record<Vendor, Record<Tier, Pick<DefaultWorker, "model" | "fallbackModel">>>;

/**
 * The newest models, short of those whose one call would reserve half of a run's budget. Not every account may
 * use the newest: Opus 5.6 refuses those with zero data retention, for one.
 */
const MODELS: Models = {
  anthropic: {
    strong: { model: "claude-opus-5-6", fallbackModel: "claude-opus-5-5" },
    cheap: { model: "claude-haiku-5-5" },
  },
  openai: { strong: { model: "gpt-6.2-sol", fallbackModel: "gpt-6.1-sol" }, cheap: { model: "gpt-6-luna" } },
  google: {
    strong: { model: "gemini-4-carbon", fallbackModel: "gemini-4-neon" },
    // From 2027 on, every newer model costs five times as much for input and three times for output, or more.
    cheap: { model: "gemini-3.5-flash-lite" },
  },
};

/** Only models that the price table lists for OpenRouter, so that each name is known to exist and each call is reserved at its price. */
const OPENROUTER_MODELS: Models = {
  anthropic: {
    strong: { model: "anthropic/claude-opus-5.5" },
    cheap: { model: "anthropic/claude-haiku-5.5" },
  },
  openai: { strong: { model: "openai/gpt-6.1-sol" }, cheap: { model: "openai/gpt-6-luna" } },
  google: {
    strong: { model: "google/gemini-3.1-pro-preview", fallbackModel: "google/gemini-3.5-flash" },
    cheap: { model: "google/gemini-3.1-flash-lite" },
  },
};

// The planner reads these. They claim no more than the tier: `conductor profile` measures the rest.
const DESCRIPTIONS: Record<Tier, string> = {
  strong: "A strong reasoning model, for hard problems, code, checking others' work and final answers.",
  cheap: "A fast, cheap model, for easy questions, extraction, summaries and first drafts.",
};

/** A strong and a cheap worker for each vendor's key that is set. Strong ones come first, since the first plans. */
export function defaultWorkers(env: Environment): DefaultWorker[] {
  const accounts = (Object.keys(MODELS) as Vendor[])
    .map((provider) => ({ provider, apiKeyEnv: keyVariableOf(VENDORS[provider], env) }))
    .filter(({ apiKeyEnv }) => variableValue(env, apiKeyEnv));
  return TIERS.flatMap((tier) =>
    accounts.map(({ provider, apiKeyEnv }) => ({
      name: `${provider}-${tier}`,
      provider,
      ...MODELS[provider][tier],
      apiKeyEnv,
      description: DESCRIPTIONS[tier],
      tags: [tier, provider],
    })),
  );
}

function openRouterWorkers(env: Environment): OpenRouterWorker[] {
  const [apiKeyEnv] = OPENROUTER.keyVariables;
  if (!variableValue(env, apiKeyEnv)) return [];
  const { baseURL = OPENROUTER.baseURL } = addressFor(apiKeyEnv, OPENROUTER, env);
  return TIERS.flatMap((tier) =>
    Object.entries(OPENROUTER_MODELS).map(([maker, models]) => ({
      name: `openrouter-${maker}-${tier}`,
      provider: "openai-compatible",
      ...models[tier],
      baseURL,
      apiKeyEnv,
      description: DESCRIPTIONS[tier],
      tags: [tier, maker, "openrouter"],
    })),
  );
}

/** The vendors' workers or, with no vendor's key, OpenRouter's. */
export function keyedWorkers(env: Environment): (DefaultWorker | OpenRouterWorker)[] {
  const direct = defaultWorkers(env);
  return direct.length > 0 ? direct : openRouterWorkers(env);
}

/**
 * The workers of the keys or else of Ollama, never of both. Keys come first so that where a task goes does not
 * depend on whether Ollama happens to be running.
 */
export async function availableWorkers(
  env: Environment,
  options?: LoadOptions,
): Promise<{
  workers: (DefaultWorker | OpenRouterWorker | OllamaWorker)[];
  notes: string[];
  ollamaRuns: boolean;
}> {
  const keyed = keyedWorkers(env);
  const ollama = keyed.length > 0 ? undefined : await ollamaWorkers(env, options);
  const { workers = keyed, notes = [], isRunning = false } = ollama ?? {};
  const unexpanded = [...Object.values(VENDORS), OPENROUTER].flatMap(({ keyVariables }) =>
    keyVariables.flatMap((name) => unexpandedNote(env, name) ?? []),
  );
  return { workers, notes: [...unexpanded, ...notes], ollamaRuns: isRunning };
}

const KEYS = "OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY";

/** A small model nests and reviews whether or not it helps, and on a CPU each plan takes many seconds. */
export const LOCAL_LIMITS = { depth: 0, rounds: 1 };

interface PoolOptions extends LoadOptions {
  localFallback?: boolean;
  /** The user has just said no to the agent CLIs. */
  agentsDeclined?: boolean;
  hasConfigFile?: boolean;
}

export interface ImpliedPool {
  config: Config & Required<Pick<Config, "workers">>;
  /** Says what was chosen. */
  notice?: string;
  /** The workers are Ollama's and none was loaded, so they are fit only to be named. */
  isProvisional?: boolean;
}

/** Gives a config that lists no workers those that the user already has. */
export async function withImpliedPool(
  config: Config,
  env: Environment,
  options: PoolOptions = {},
): Promise<ImpliedPool> {
  if (config.workers) return { config: { ...config, workers: config.workers } };
  const { localFallback, agentsDeclined, hasConfigFile, asksModels = true } = options;
  const { workers, notes, ollamaRuns } = await availableWorkers(env, options);
  if (ollamaRuns && !asksModels && workers.length > 0)
    return { config: { ...config, workers }, isProvisional: true };
  const hasKey = workers.some((worker) => "apiKeyEnv" in worker);
  const agents = hasKey || agentsDeclined ? [] : await offeredAgents(env);
  const offers = agents.map((agent) => agentOffer(agent, { replacesConfig: hasConfigFile }));
  const told = (text: string): string => [[text, ...notes].join(" "), ...offers].join("\n");
  if (workers.length > 0) {
    const source = hasKey ? "your API keys, strongest first" : "Ollama";
    const chosen = workers.map(
      (worker) =>
        `${worker.name} (${"contextTokens" in worker ? `a window of ${countOf(worker.contextTokens, "token")}` : worker.model})`,
    );
    return {
      config: { ...config, workers },
      notice: told(`No workers are configured, so the pool comes from ${source}: ${chosen.join(", ")}.`),
    };
  }
  if (localFallback) {
    return {
      config: {
        ...config,
        workers: [{ name: "local", provider: "local" }],
        limits: { ...LOCAL_LIMITS, ...config.limits },
      },
      notice: told(
        `No workers are configured and no key is set, so a small local model answers. For real work, ${ollamaRuns ? "" : "start Ollama, or "}set ${KEYS}.`,
      ),
    };
  }
  throw new ConductorError(
    "missing_key",
    told(
      `There are no workers. Set ${KEYS} (for an MCP client, then run "conductor install CLIENT" in that shell), ${ollamaRuns ? "" : "start Ollama, "}or list workers in a config.`,
    ),
  );
}
