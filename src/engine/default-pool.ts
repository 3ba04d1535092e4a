import type { Config } from "../config/schema.ts";
import { ConductorError } from "../errors.ts";
import { keyVariableOf } from "../providers/hosted/target.ts";
import { VENDORS, type Vendor } from "../providers/hosted/vendors.ts";
import type { Environment } from "../system/environment.ts";
import { unexpandedNote, variableValue } from "../system/key-sources.ts";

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

/**
 * The newest models, short of those whose one call would reserve half of a run's budget. Not every account may
 * use the newest: Opus 5.6 refuses those with zero data retention, for one.
 */
const MODELS: Record<Vendor, Record<Tier, Pick<DefaultWorker, "model" | "fallbackModel">>> = {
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

// The planner reads these. They claim no more than the tier: `conductor profile` measures the rest.
const DESCRIPTIONS: Record<Tier, string> = {
  strong: "A strong reasoning model, for hard problems, code, checking others' work and final answers.",
  cheap: "A fast, cheap model, for easy questions, extraction, summaries and first drafts.",
};

/** A strong and a cheap worker for each key that is set. Strong ones come first, since the first plans. */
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

const KEYS = "OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY";

/** A small model nests and reviews whether or not it helps, and on a CPU each plan takes many seconds. */
export const LOCAL_LIMITS = { depth: 0, rounds: 1 };

/** Gives a config that lists no workers those of the keys that are set. `notice` says what was chosen. */
export function withImpliedPool(
  config: Config,
  env: Environment,
  localFallback = false,
): { config: Config & Required<Pick<Config, "workers">>; notice?: string } {
  if (config.workers) return { config: { ...config, workers: config.workers } };
  const workers = defaultWorkers(env);
  const notes = Object.values(VENDORS)
    .flatMap(({ keyVariables }) => keyVariables.flatMap((name) => unexpandedNote(env, name) ?? []))
    .map((note) => ` ${note}`)
    .join("");
  if (workers.length > 0) {
    const chosen = workers.map(({ name, model }) => `${name} (${model})`).join(", ");
    return {
      config: { ...config, workers },
      notice: `No workers are configured, so the pool comes from your API keys, strongest first: ${chosen}.${notes}`,
    };
  }
  if (localFallback) {
    return {
      config: {
        ...config,
        workers: [{ name: "local", provider: "local" }],
        limits: { ...LOCAL_LIMITS, ...config.limits },
      },
      notice: `No workers are configured and no key is set, so a small local model answers. For real work, set ${KEYS}.${notes}`,
    };
  }
  throw new ConductorError(
    "missing_key",
    `There are no workers.${notes} Set ${KEYS} (for an MCP client, then run "conductor install CLIENT" in that shell), or run "conductor init" to write a config.`,
  );
}
