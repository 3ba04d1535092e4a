// Every credential here comes from a file, a script or a loopback server of the test's own.
import { once } from "node:events";
import { chmodSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { entryFor, keysFor } from "../../src/install/entry.ts";
import { azure } from "../../src/providers/clouds/azure.ts";
import { bedrock } from "../../src/providers/clouds/bedrock.ts";
import { vertex } from "../../src/providers/clouds/vertex.ts";
import { scratch } from "../support/scratch.ts";
import { ask, callOf, failureOf, KEY, modelOf, refusal, serve } from "./hosted/harness.ts";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.doUnmock("@anthropic-ai/bedrock-sdk");
});

const tools = [{ name: "read", parameters: { type: "object" } }];
const toolCalls = [{ id: "call_1", name: "read", arguments: "{}" }];

/** Answers the nth request with `body(n)`. */
async function tokenServer(body: (n: number) => object) {
  let count = 0;
  const server = createServer((_, response) => {
    response.setHeader("content-type", "application/json").end(JSON.stringify(body(++count)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/token`;
}

describe("Azure", () => {
  const settings = { provider: "azure", model: "gpt-6.2-sol", deployment: "prod" };

  test.each([
    ["", undefined, "/openai/v1/responses", { authorization: `Bearer ${KEY}` }],
    ["/openai/v1/", undefined, "/openai/v1/responses", { authorization: `Bearer ${KEY}` }],
    ["/", "2025-04-01-preview", "/openai/responses?api-version=2025-04-01-preview", { "api-key": KEY }],
  ])(
    "an endpoint that ends in %j, with version %s, is priced as its model",
    async (end, apiVersion, path, headers) => {
      const { url, requests } = await serve("Hi");
      const model = await modelOf(
        azure,
        { ...settings, baseURL: url + end, apiVersion },
        { AZURE_OPENAI_API_KEY: KEY },
      );
      expect((await ask(model)).text).toBe("Hi");
      expect(requests[0]).toMatchObject({ path, headers, model: "prod" });
      expect(model.traits).toMatchObject({ vendor: "openai", pricing: { listed: { input: 2, output: 10 } } });
    },
  );

  function signInWith(script: string) {
    const folder = scratch({ az: `#!/bin/sh\ncd "\${0%/*}"\n${script}\n` });
    chmodSync(join(folder, "az"), 0o755);
    vi.stubEnv("PATH", folder);
    vi.stubEnv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential");
  }

  test.skipIf(process.platform === "win32").each([undefined, "2025-04-01-preview"])(
    "with no key and version %s, a token that has expired is renewed",
    async (apiVersion) => {
      signInWith(`[ -f n ] && n=2 || n=1; : > n; echo '{"accessToken":"token-'$n'","expires_on":1}'`);
      vi.stubEnv("AZURE_OPENAI_API_KEY", "the-host's");
      const { url, requests } = await serve("Hi");
      const model = await modelOf(azure, { ...settings, baseURL: url, apiVersion });
      await ask(model);
      await ask(model);
      expect(requests.map(({ headers }) => headers.authorization)).toEqual([
        "Bearer token-1",
        "Bearer token-2",
      ]);
      expect(JSON.stringify(requests[0]?.headers)).not.toContain("host's");
    },
  );

  test.skipIf(process.platform === "win32")("a user who is not signed in is told how to", async () => {
    signInWith(`echo "Please run 'az login'" >&2; exit 1`);
    const model = await modelOf(azure, { ...settings, baseURL: (await serve("Hi")).url });
    expect(await failureOf(model)).toMatchObject({
      fault: "bad_key",
      details: { free: true },
      message: expect.stringContaining("az login"),
    });
  });
});

describe("Bedrock", () => {
  const settings = { provider: "bedrock", model: "global.anthropic.claude-opus-5-5", region: "eu-west-1" };
  const keys = {
    AWS_ACCESS_KEY_ID: "AKIDTEST",
    AWS_SECRET_ACCESS_KEY: "secret",
    AWS_SESSION_TOKEN: "session-0123456789",
  };

  test("a request is signed, its binary stream is read, and its tokens can be counted", async () => {
    const { url, requests } = await serve({ text: "Let me look.", toolCalls }, { billing: true });
    const model = await modelOf(bedrock, { ...settings, baseURL: url }, keys);
    const reply = await ask(model, { output: { tools } });
    expect(reply).toMatchObject({
      text: "Let me look.",
      toolCalls,
      usage: { inputTokens: requests[0]?.billed?.inputTokens },
    });
    expect(requests[0]?.path).toBe(`/model/${settings.model}/invoke-with-response-stream`);
    expect(requests[0]?.headers.authorization).toMatch(
      /^AWS4-HMAC-SHA256 Credential=AKIDTEST\/\d+\/eu-west-1\/bedrock\//,
    );
    expect(await model.countTokens?.(callOf({ output: { tools } }))).toBe(reply.usage?.inputTokens);
  });

  test("an API key goes before signing", async () => {
    const { url, requests } = await serve("Hi");
    await ask(
      await modelOf(bedrock, { ...settings, baseURL: url }, { ...keys, AWS_BEARER_TOKEN_BEDROCK: KEY }),
    );
    expect(requests[0]?.headers.authorization).toBe(`Bearer ${KEY}`);
  });

  test("a role's credentials are renewed as they expire", async () => {
    const Expiration = new Date().toISOString();
    const role = await tokenServer((n) => ({
      AccessKeyId: `AKID${n}`,
      SecretAccessKey: "s",
      Token: "t",
      Expiration,
    }));
    for (const name of Object.keys(process.env).filter((name) => name.startsWith("AWS_")))
      vi.stubEnv(name, undefined);
    const nothing = join(scratch(), "none");
    const chain = {
      AWS_CONTAINER_CREDENTIALS_FULL_URI: role,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_CONFIG_FILE: nothing,
      AWS_SHARED_CREDENTIALS_FILE: nothing,
    };
    for (const [name, value] of Object.entries(chain)) vi.stubEnv(name, value);
    const { url, requests } = await serve("Hi");
    const model = await modelOf(bedrock, { ...settings, baseURL: url });
    await ask(model);
    await ask(model);
    expect(requests.map(({ headers }) => /AKID\d/.exec(headers.authorization ?? "")?.[0])).toEqual([
      "AKID1",
      "AKID2",
    ]);
  });

  test("a refusal that repeats the session's token does not show it", async () => {
    const { url } = await serve(refusal(`The signature does not match: ${keys.AWS_SESSION_TOKEN}`, 403));
    const { fault, message } = await failureOf(await modelOf(bedrock, { ...settings, baseURL: url }, keys));
    expect([fault, message]).toEqual([
      "bad_key",
      expect.stringMatching(/aws sso login.*match: \[hidden key\]/),
    ]);
  });

  test.each([
    ["global.anthropic.claude-opus-5-6", 4],
    ["anthropic.claude-opus-5-5", 4.4],
    ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3],
    ["arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-opus-4-6-v1", 5],
  ])("%s costs $%d a million tokens", async (model, input) => {
    const { traits } = await modelOf(bedrock, { ...settings, model }, keys);
    expect(traits.pricing?.listed.input).toBe(input);
    expect(traits.contextTokens).toBeGreaterThanOrEqual(200_000);
  });

  test("a package that does not load is named, with the command that adds it", async () => {
    vi.doMock("@anthropic-ai/bedrock-sdk", () => Promise.reject(new Error("absent")));
    const model = await modelOf(bedrock, { ...settings, baseURL: (await serve("Hi")).url }, keys);
    await expect(ask(model)).rejects.toThrow("npm install @anthropic-ai/bedrock-sdk@1");
  });

  test("install saves its secrets, and puts only its settings in the entry", () => {
    const config: any = { workers: [{ name: "w", ...settings }] };
    const setup = {
      config,
      configPath: undefined,
      home: "home",
      allow: [],
      env: { ...keys, AWS_PROFILE: "work" },
    };
    expect(keysFor(setup)).toEqual(keys);
    expect(entryFor(setup).env).toEqual({ CONDUCTOR_HOME: "home", AWS_PROFILE: "work" });
  });
});

describe.each([
  ["claude-opus-5-6", "anthropic/models/claude-opus-5-6:streamRawPredict"],
  ["gemini-4-carbon", "google/models/gemini-4-carbon:streamGenerateContent?alt=sse"],
])("Vertex with %s", (model, route) => {
  const settings = { provider: "vertex", model, project: "acme", region: "us-east5" };

  test("renews its token, counts, and is priced for its region", async () => {
    const folder = scratch({ subject: "from-the-identity-provider" });
    const credentialsFile = join(folder, "federation.json");
    const federation = {
      type: "external_account",
      audience: "pool",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: await tokenServer((n) => ({
        access_token: `token-${n}`,
        token_type: "Bearer",
        expires_in: 1,
      })),
      credential_source: { file: join(folder, "subject") },
    };
    writeFileSync(credentialsFile, JSON.stringify(federation));
    vi.stubEnv("GEMINI_API_KEY", "the-host's");
    const { url, requests } = await serve("Hi", { billing: true });
    const worker = await modelOf(vertex, { ...settings, baseURL: url, credentialsFile });
    expect([(await ask(worker)).text, (await ask(worker)).text]).toEqual(["Hi", "Hi"]);

    expect(requests[0]?.path).toBe(`/v1/projects/acme/locations/us-east5/publishers/${route}`);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([
      "Bearer token-1",
      "Bearer token-2",
    ]);
    expect(JSON.stringify(requests[0]?.headers)).not.toContain("host's");
    expect(await worker.countTokens?.(callOf())).toBe(11);
    expect(worker.traits.pricing?.listed.input).toBeCloseTo(4.4);
  });

  test("says how to sign in when its credentials cannot be read", async () => {
    const credentialsFile = join(scratch(), "absent.json");
    const worker = await modelOf(vertex, { ...settings, baseURL: (await serve("Hi")).url, credentialsFile });
    expect(await failureOf(worker)).toMatchObject({
      fault: "bad_key",
      message: expect.stringContaining("gcloud auth"),
    });
  });
});
