import { z } from "zod";
import type { Model } from "./model.ts";

/** The config keys that every worker has, whatever its provider. */
export const commonSettings = {
  name: z
    .string()
    .regex(/^[^\s,](?:[^,\p{Cc}]{0,98}[^\s,])?$/u, "must be 1 to 100 characters, with no comma")
    .describe("Unique in the pool."),
  description: z.string().max(2000).optional().describe("What the planner is told about this worker."),
  price: z
    .strictObject({
      input: z.number().min(0),
      output: z.number().min(0),
      cachedInput: z.number().min(0).optional(),
      cacheWrite: z.number().min(0).optional(),
    })
    .optional()
    .describe("Dollars per million tokens. Overrides the built-in table."),
  tags: z.array(z.string().min(1)).optional().describe("Names by which a caller can choose several workers."),
  concurrency: z.int().min(1).optional().describe("Requests in flight at once."),
  requestsPerMinute: z.number().positive().optional().describe("The most requests started in a minute."),
  maxOutputTokens: z.int().min(1).optional().describe("The output cap, reasoning included."),
  contextTokens: z.int().min(1).optional().describe("The model's context window."),
  timeoutSeconds: z.number().positive().max(86_400).optional().describe("The time limit of one request."),
  stallSeconds: z
    .number()
    .positive()
    .max(86_400)
    .optional()
    .describe("The longest silence once a reply has begun."),
  vision: z.boolean().optional().describe("Whether the worker is sent images."),
};

export type CommonSettings = z.infer<z.ZodObject<typeof commonSettings>>;

/** What a provider may ask of the program. */
export interface ProviderContext {
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The folder that holds all stored state. */
  readonly home: string;
  /** Names of the variables that hold this config's keys. Child processes must not inherit them. */
  readonly keyVariables: readonly string[];
  /** Expands `~`, and resolves a relative path against the config file. */
  resolvePath(path: string): string;
  /** Reads a key and has it hidden from all output. Throws `missing_key` if the variable is not set. */
  readKey(variable: string): string;
  /** Reports slow set-up work, such as a download. The last report has `done === total`. */
  onProgress(progress: SetupProgress): void;
}

export interface SetupProgress {
  label: string;
  done: number;
  total: number;
  /** On a last report: the work ended without success, and whoever did it says why. */
  failed?: boolean;
}

/** Those who hear of downloads and the like. An entry point adds one for as long as its caller waits. */
export type SetupListeners = Set<ProviderContext["onProgress"]>;

export interface Provider<Settings extends z.ZodObject = z.ZodObject> {
  /** A strict object of `commonSettings`, a literal `provider`, and the provider's own keys. */
  readonly settings: Settings;
  /** Must be quick and send nothing. Import heavy packages on first use. */
  create(settings: z.infer<Settings>, context: ProviderContext): Model | Promise<Model>;
}

export function defineProvider<Settings extends z.ZodObject>(
  provider: Provider<Settings>,
): Provider<Settings> {
  return provider;
}
