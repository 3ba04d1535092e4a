/** The variables that a vendor's own tools read, and the address that they assume. */
export interface Conventions {
  baseURL: string;
  urlVariable: string;
  addressRule: string;
  /** The first that is set holds the key. */
  keyVariables: readonly [string, ...string[]];
  /** Keys that only the vendor's agent CLI reads. */
  agentKeyVariables?: readonly string[];
  /** Variables that name an account, with the header that carries each. */
  accountHeaders?: Readonly<Record<string, string>>;
  /** Holds further headers, as a `Name: value` on each line. */
  headersVariable?: string;
}

export const COMPATIBLE_ADDRESS =
  'The base URL should end just before "/chat/completions", which on most servers means in "/v1".';

export type Vendor = "openai" | "anthropic" | "google";

export const VENDORS: Record<Vendor, Conventions> = {
  openai: {
    baseURL: "https://api.openai.com/v1",
    urlVariable: "OPENAI_BASE_URL",
    addressRule: COMPATIBLE_ADDRESS,
    keyVariables: ["OPENAI_API_KEY"],
    agentKeyVariables: ["CODEX_API_KEY"],
    accountHeaders: { OPENAI_ORG_ID: "openai-organization", OPENAI_PROJECT_ID: "openai-project" },
    headersVariable: "OPENAI_CUSTOM_HEADERS",
  },
  anthropic: {
    baseURL: "https://api.anthropic.com",
    urlVariable: "ANTHROPIC_BASE_URL",
    addressRule: 'The base URL should end just before "/v1/messages".',
    keyVariables: ["ANTHROPIC_API_KEY"],
    agentKeyVariables: ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    headersVariable: "ANTHROPIC_CUSTOM_HEADERS",
  },
  google: {
    baseURL: "https://generativelanguage.googleapis.com",
    urlVariable: "GOOGLE_GEMINI_BASE_URL",
    addressRule: 'The base URL should end just before "/v1/models".',
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
  },
};

/** A gateway to many vendors' models. Its workers are `openai-compatible` ones. */
export const OPENROUTER: Conventions = {
  baseURL: "https://openrouter.ai/api/v1",
  urlVariable: "OPENROUTER_BASE_URL",
  addressRule: COMPATIBLE_ADDRESS,
  keyVariables: ["OPENROUTER_API_KEY"],
};

/** The variables that say where a key goes, and for whose account. */
export function addressVariablesOf({
  urlVariable,
  accountHeaders = {},
  headersVariable,
}: Conventions): string[] {
  return [urlVariable, ...Object.keys(accountHeaders), ...(headersVariable ? [headersVariable] : [])];
}

/** From GPT-5.6 on, Chat Completions refuses tools together with reasoning. It never served Codex models. */
export function startsWithResponses({ model, api }: { model: string; api?: string }): boolean {
  return api ? api === "responses" : /gpt-(?:5\.[6-9]|[6-9])|codex/i.test(model);
}
