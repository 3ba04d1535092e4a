import { readdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";

const VARIABLES = {
  CONDUCTOR_HOME: "the folder of the config and of all that is stored",
  CONDUCTOR_CONFIG: "the config file, unless --config names one",
  CONDUCTOR_TOKEN: "the bearer token that HTTP callers must send",
  CONDUCTOR_MAX_COMMANDS: "how many command workers may run at once",
  CONDUCTOR_NESTED: "set for command workers; a conductor that sees it starts no commands",
  CONDUCTOR_PROCESS:
    "set for checks and command workers, so that a later start can find what a killed conductor left",
  "OPENAI_API_KEY OPENAI_BASE_URL OPENAI_ORG_ID OPENAI_PROJECT_ID": "the openai provider",
  "ANTHROPIC_API_KEY ANTHROPIC_BASE_URL": "the anthropic provider",
  "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL": "the google provider",
  "OPENROUTER_API_KEY OPENROUTER_BASE_URL": "the default pool, when no vendor's key is set",
  OLLAMA_HOST: "where the default pool looks for Ollama, when no key is set",
  AZURE_OPENAI_API_KEY: "the azure provider",
  "AWS_PROFILE AWS_BEARER_TOKEN_BEDROCK":
    "the bedrock provider, with the other variables that the AWS SDK reads",
  GOOGLE_APPLICATION_CREDENTIALS: "the vertex provider",
  "OPENAI_CUSTOM_HEADERS ANTHROPIC_CUSTOM_HEADERS": "headers that go with that provider's key",
  LOCALAPPDATA: "where install finds Claude Desktop's config on Windows",
  "HF_ENDPOINT HF_TOKEN HF_HUB_DOWNLOAD_TIMEOUT": "downloads of local models",
  "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY": "the proxy, also in lower case",
  "CLAUDE_CONFIG_DIR CODEX_HOME XDG_CONFIG_HOME APPDATA": "where install finds a client's config",
};

/** The variables that the product reads. The source must name each, and no other of the product's own. */
export function environment() {
  const folder = new URL("../../src/", import.meta.url);
  const source = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => readFileSync(new URL(file, folder), "utf8"))
    .join("\n");
  const names = Object.keys(VARIABLES).flatMap((group) => group.split(" "));
  expect(names.filter((name) => !source.includes(name))).toEqual([]);
  const own = source.match(/(?<=env\.|")CONDUCTOR_[A-Z_]+/g) ?? [];
  expect(own.filter((name) => !names.includes(name))).toEqual([]);
  return Object.entries(VARIABLES).map(([group, meaning]) => `${group}: ${meaning}`);
}
