import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { withImpliedPool } from "../../src/engine/default-pool.ts";
import { providerContext } from "../../src/engine/provider-context.ts";
import { keysFor } from "../../src/install/entry.ts";
import { keysPath, saveKeys, withSavedKeys } from "../../src/install/saved-keys.ts";
import type { Provider } from "../../src/model/provider.ts";
import { anthropic } from "../../src/providers/anthropic/index.ts";
import { google } from "../../src/providers/google/index.ts";
import { resolveTarget } from "../../src/providers/hosted/target.ts";
import { VENDORS, type Vendor } from "../../src/providers/hosted/vendors.ts";
import { openai } from "../../src/providers/openai/index.ts";
import type { Environment } from "../../src/system/environment.ts";
import { Secrets } from "../../src/text/secrets.ts";
import { ask, serve } from "../providers/hosted/harness.ts";
import { scratch } from "../support/scratch.ts";

type Variables = Record<string, string>;

afterEach(() => vi.unstubAllEnvs());

/** The environment of a server that `host` starts, after an install from each of these shells. */
async function started(host: Variables, ...shells: Variables[]) {
  const home = scratch();
  for (const shell of shells) await saveKeys(shell, home);
  return withSavedKeys(host, home);
}

const contextOf = (env: Environment) =>
  providerContext({ config: {}, folder: "" } as any, { env, home: "", secrets: new Secrets() });

const targetOf = (vendor: Vendor, env: Environment, apiKeyEnv?: string) =>
  resolveTarget({ name: "w", model: "m", apiKeyEnv }, contextOf(env), VENDORS[vendor]);

describe.each(["openai", "anthropic", "google"] as const)("%s", (vendor) => {
  const { urlVariable, keyVariables, baseURL } = VENDORS[vendor];

  test.each([keyVariables[0], "TEAM_KEY"])("a saved %s gets nothing from the host", async (apiKeyEnv) => {
    const [own, hosts] = [await serve("Hi"), await serve("Hi")];
    const host = {
      [urlVariable]: hosts.url,
      OPENAI_ORG_ID: "hosts",
      OPENAI_PROJECT_ID: "hosts",
      OPENAI_CUSTOM_HEADERS: "X-Team: hosts",
      ANTHROPIC_AUTH_TOKEN: "hosts",
      ANTHROPIC_CUSTOM_HEADERS: "X-Team: hosts\nAuthorization: hosts",
      GOOGLE_GENAI_USE_VERTEXAI: "true",
      GOOGLE_GENAI_API_VERSION: "hosts",
    };
    for (const [name, value] of Object.entries(host)) vi.stubEnv(name, value);
    const env = await started(host, { [apiKeyEnv]: "saved-key", [urlVariable]: own.url });
    const provider: Provider = { openai, anthropic, google }[vendor];
    const model = await provider.create({ name: "w", model: "m", apiKeyEnv }, contextOf(env));
    await ask(model);

    expect(hosts.requests).toEqual([]);
    const sent = JSON.stringify([own.requests[0]?.path, own.requests[0]?.headers]);
    expect(sent).toContain("saved-key");
    expect(sent).not.toContain("hosts");
    expect(model.traits.caveat).toContain(`${urlVariable} is ignored`);
    expect(process.env).toMatchObject(host);
  });

  test("whichever sources set keys and addresses, a key goes to the address of its own", async () => {
    const names = [...keyVariables, "TEAM_KEY", urlVariable];
    const sourcesSetting = fc.array(fc.subarray(names), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(sourcesSetting, async (sets) => {
      const sources: Variables[] = sets.map((set, n) =>
        Object.fromEntries(
          set.map((name) => [name, name === urlVariable ? `http://127.0.0.1:${n + 1}` : `${n}`]),
        ),
      );
      const env = await started(sources[0]!, ...sources.slice(1));
      for (const name of [undefined, "TEAM_KEY"]) {
        if (!sets.some((set) => (name ? [name] : keyVariables).some((key) => set.includes(key)))) continue;
        const target = targetOf(vendor, env, name);
        const address = sources[Number(target.key?.value)]?.[urlVariable];
        expect(target.baseURL).toBe(address ?? baseURL);
        // What a child process would read.
        if (!name) expect(env[urlVariable]).toBe(address);
      }
    });
    await fc.assert(property, { numRuns: 30 });
  });
});

test("an account and its headers go with their own key", async () => {
  const shell = { OPENAI_API_KEY: "key", OPENAI_ORG_ID: "org", OPENAI_CUSTOM_HEADERS: "X-A: 1\r\nX-B: b:2" };
  const saved = keysFor({ config: {}, configPath: undefined, home: "", allow: [], env: shell });
  for (const env of [shell, await started({ OPENAI_PROJECT_ID: "hosts" }, saved)])
    expect(targetOf("openai", env).headers).toEqual({
      "openai-organization": "org",
      "X-A": "1",
      "X-B": "b:2",
    });
});

test.each([
  ["HF_TOKEN", "HF_ENDPOINT"],
  ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_BASE_URL"],
  ["CODEX_API_KEY", "OPENAI_BASE_URL"],
])("a saved %s is not paired with the host's %s", async (key, address) => {
  const env = await started({ [address]: "http://127.0.0.1:1" }, { [key]: "saved" });
  expect(Object.entries(env)).toEqual([[key, "saved"]]);
});

test("the host's key wins over a saved one, and the very same key keeps its saved address", async () => {
  const gateway = { OPENAI_API_KEY: "old", OPENAI_BASE_URL: "http://127.0.0.1:1" };
  expect(Object.entries(await started({ OPENAI_API_KEY: "new" }, gateway))).toEqual([
    ["OPENAI_API_KEY", "new"],
  ]);
  expect(await started({ OPENAI_API_KEY: "old" }, gateway)).toMatchObject(gateway);
  expect(await started({ OPENAI_API_KEY: " " }, gateway, { TEAM_KEY: "saved" })).toMatchObject(gateway);
});

test.each([
  "${OPENAI_API_KEY}",
  "$OPENAI_API_KEY",
  "%OPENAI_API_KEY%",
  "${user_config.key}",
  " ${env:KEY:-}",
])("a key of %s is not set, and that is said", async (OPENAI_API_KEY) => {
  const env = { OPENAI_API_KEY };
  const { OLLAMA_HOST } = process.env;
  const said = "OPENAI_API_KEY holds an unexpanded reference";
  expect(() => targetOf("openai", env)).toThrow(said);
  await expect(withImpliedPool({}, { ...env, OLLAMA_HOST })).rejects.toThrow(said);
  const { config, notice } = await withImpliedPool({}, { ...env, GEMINI_API_KEY: "key" });
  expect(config.workers.map(({ name }) => name)).toEqual(["google-strong", "google-cheap"]);
  expect(notice).toContain(said);
  expect(keysFor({ config: {}, configPath: undefined, home: "", allow: [], env })).toEqual({});
  expect(targetOf("openai", await started(env, { OPENAI_API_KEY: "saved" })).key?.value).toBe("saved");
});

test("a file from a newer version is refused", async () => {
  const home = scratch();
  await saveKeys({ TEAM_KEY: "saved" }, home);
  writeFileSync(keysPath(home), '{"version": 2, "keys": {}}');
  await expect(withSavedKeys({}, home)).rejects.toThrow("from a newer version");
});
