import { z } from "zod";
import { ConductorError } from "../../errors.ts";
import { commonSettings, type ProviderContext } from "../../model/provider.ts";
import type { Environment } from "../../system/environment.ts";
import { sourceOf, sourcesOf, variableValue } from "../../system/key-sources.ts";
import { COMPATIBLE_ADDRESS, type Conventions } from "./vendors.ts";

const URL_RULE = "must be an http or https URL with no user name, password or query";

export const baseUrl = z.string().refine(isBaseUrl, URL_RULE).describe("Where the API is served.");

/** The config keys of every worker that is reached over HTTP. */
export const hostedSettings = {
  ...commonSettings,
  model: z.string().trim().min(1).describe("The provider's name for the model."),
  fallbackModel: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe("Takes the model's place if that is retired, or the account may not use it."),
  baseURL: baseUrl.optional(),
  apiKeyEnv: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, "must be the name of an environment variable, not the key itself")
    .optional()
    .describe("The environment variable that holds the key."),
  headers: z
    .record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[ -~]*$/, "must be printable ASCII"))
    .optional()
    .describe("Sent with every request. Not for keys: these values are not hidden."),
  temperature: z.number().min(0).max(2).optional().describe("Not sent unless it is set."),
};

export type HostedSettings = z.infer<z.ZodObject<typeof hostedSettings>>;

export interface Target {
  model: string;
  baseURL: string;
  /** For messages: a path can hold a gateway's token. */
  origin: string;
  key?: { variable: string; value: string };
  headers: Record<string, string>;
  /** How to sign in, where a cloud's credentials take the place of a key. */
  signIn?: string;
  /** A sentence on how the address should end. */
  addressRule: string;
  /** Where the proxy variables are read. */
  env: Environment;
  /** What each run that uses the worker should be told. */
  caveat?: string;
}

export function resolveTarget(
  settings: HostedSettings,
  context: ProviderContext,
  usual?: Conventions,
): Target {
  const { env } = context;
  const variable = settings.apiKeyEnv ?? (usual && keyVariableOf(usual, env));
  // A server that the config names is sent nothing that the environment meant for the vendor.
  const inherited = usual && variable && !settings.baseURL ? addressFor(variable, usual, env) : undefined;
  const custom = settings.baseURL ?? inherited?.baseURL;
  const { href, origin } = new URL(custom ?? usual?.baseURL ?? "");
  return {
    model: settings.model,
    baseURL: href.replace(/\/+$/, ""),
    origin,
    key: variable ? { variable, value: keyFrom(variable, context) } : undefined,
    // By this header a conductor's own HTTP endpoint knows that it would be working for a conductor.
    headers: { ...inherited?.headers, ...settings.headers, ...(custom ? { "x-conductor-hops": "1" } : {}) },
    addressRule: usual?.addressRule ?? COMPATIBLE_ADDRESS,
    env,
    caveat: inherited?.caveat,
  };
}

export function keyVariableOf({ keyVariables }: Conventions, env: Environment): string {
  return keyVariables.find((name) => variableValue(env, name)) ?? keyVariables[0];
}

/** The address and the account that came from the same source as the key. */
export function addressFor(
  key: string,
  { urlVariable, accountHeaders = {}, headersVariable }: Conventions,
  env: Environment,
): { baseURL?: string; headers: Record<string, string>; caveat?: string } {
  const source = sourceOf(env, key);
  const baseURL = source[urlVariable]?.trim() || undefined;
  if (baseURL && !isBaseUrl(baseURL))
    throw new ConductorError("invalid_config", `${urlVariable} ${URL_RULE}. Correct or unset it.`);
  const lines = (headersVariable && variableValue(source, headersVariable)) ?? "";
  const headers = [
    ...Object.entries(accountHeaders).map(([name, header]) => [header, variableValue(source, name)]),
    ...Array.from(lines.matchAll(/^ *([\w-]+) *:([ -~]*)$/gm), ([, name, value]) => [name, value?.trim()]),
  ];
  const hostsURL = variableValue(sourcesOf(env)[0] ?? env, urlVariable);
  const caveat = `The host application's ${urlVariable} is ignored, because ${key} was saved by "conductor install" and goes only to the address that it was saved with. Set the worker's "baseURL" to choose one.`;
  return {
    baseURL,
    headers: Object.fromEntries(headers.filter(([, value]) => value)),
    caveat: hostsURL && hostsURL !== baseURL ? caveat : undefined,
  };
}

function keyFrom(variable: string, context: ProviderContext): string {
  const key = context.readKey(variable).trim();
  if (/^[ -~]+$/.test(key)) return key;
  const message = `${variable} holds a line break or another character that no key has. Copy the key again.`;
  throw new ConductorError("missing_key", message);
}

function isBaseUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password, search, hash } = new URL(text);
  return /^https?:$/.test(protocol) && !(username || password || search || hash);
}
