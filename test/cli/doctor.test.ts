import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { diagnose } from "../../src/engine/diagnose.ts";
import { VERSION } from "../../src/version.ts";
import { openWorkerEngine } from "../providers/hosted/engine.ts";
import { KEY, refusal } from "../providers/hosted/harness.ts";
import { cliHome } from "../support/cli.ts";
import type { MockReply, MockRequest, Respond } from "../support/provider-server.ts";

const CLAUDE = { provider: "anthropic", model: "claude-opus-5-6" };
const isPlan = ({ system }: MockRequest) => system.startsWith("You are a conductor");
const lookUp = { toolCalls: [{ id: "call_1", name: "look_up", arguments: '{"item":"bolts"}' }] };

function able(request: MockRequest): MockReply | string {
  if (isPlan(request)) return 'model_id = [0]\nsubtasks = ["Answer."]\naccess_list = [[]]';
  return /"(?:content|output|text)":"(\d{3})\b/.exec(JSON.stringify(request.body))?.[1] ?? lookUp;
}

async function examine(settings: object, respond: Respond, path?: string) {
  const { engine, requests } = await openWorkerEngine(settings, respond, { sandbox: "none" }, path);
  const findings = await diagnose(engine, 20);
  return { worker: findings[0], findings, requests };
}

test.each([
  [CLAUDE, "Messages"],
  [{ provider: "openai", model: "gpt-6.2-sol" }, "Responses"],
  [{ provider: "google", model: "gemini-4-carbon" }, "generateContent"],
  [{ provider: "openai-compatible", model: "unpriced" }, "Chat Completions"],
])("%j gets a plan request and a whole tool turn", async (settings, api) => {
  const { worker, requests } = await examine(settings, able);
  expect(worker).toMatchObject({ ...settings, api, ok: true, plan: "ok", tools: "ok" });
  expect(requests.map(isPlan)).toEqual([true, false, false]);
  expect(requests.map(({ maxOutputTokens }) => maxOutputTokens)).toEqual([1500, 1500, 1500]);
  expect(worker?.usd).toBeGreaterThan(0);
  expect(worker?.usd).toBeLessThan(0.02);
});

test.each<[string, Respond]>([
  ["thinks through every cap", () => ({ fault: "reasoning_ate_cap" })],
  ["never stops calling", () => ({ ...lookUp, usage: { outputTokens: 1400 } })],
])("a model that %s costs no more than its allowance", async (_, respond) => {
  const { worker } = await examine(CLAUDE, respond);
  expect(worker?.usd).toBeLessThan(0.17);
  expect(worker?.tools).not.toBe("ok");
});

test("a refused plan fails the worker with its category, and the tool turn is still tried", async () => {
  const body = {
    content: [],
    stop_reason: "refusal",
    stop_details: { category: "reasoning_extraction" },
    usage: { input_tokens: 9, output_tokens: 0 },
  };
  const { worker } = await examine(CLAUDE, (request) =>
    isPlan(request) ? { raw: { status: 200, body } } : able(request),
  );
  expect(worker).toMatchObject({ ok: false, plan: "failed", tools: "ok" });
  expect(worker?.detail).toContain("plan failed: it refused the request (reasoning_extraction)");
});

test("a server that refuses a tool's result fails the worker", async () => {
  const { worker } = await examine(CLAUDE, (request) =>
    request.body.messages.length > 1 ? refusal("Unexpected tool_result.") : able(request),
  );
  expect(worker).toMatchObject({ ok: false, plan: "ok", tools: "failed" });
  expect(worker?.detail).toContain("Unexpected tool_result.");
});

test("a model that neither plans nor calls is usable, with warnings", async () => {
  const { worker } = await examine(CLAUDE, () => "ready");
  expect(worker).toMatchObject({ ok: true, plan: "unproven", tools: "unproven" });
  expect(worker?.warnings).toContain("tool turn unproven: it called no tool.");
});

test("a server that sends only a login page fails the worker, though retries use up the allowance", async () => {
  const settings = { provider: "openai-compatible", model: "m", price: { input: 1, output: 1 } };
  const { worker } = await examine(settings, () => ({ raw: { status: 200, body: "<html>login</html>" } }));
  expect(worker).toMatchObject({ ok: false, plan: "failed" });
  expect(worker?.detail).not.toContain("left no room");
});

test.each<[string, typeof able]>([
  [
    "its call look_up({}) did not fit",
    ({ body }) =>
      body.messages.at(-1).role === "tool"
        ? "I cannot tell."
        : { toolCalls: [{ ...lookUp.toolCalls[0], arguments: "{}" }] },
  ],
  ["its server refuses tools", ({ body }) => (body.tools ? refusal("m does not support tools") : "ready")],
])("an unproven tool turn says that %s", async (why, respond) => {
  const { worker } = await examine({ provider: "openai-compatible", model: "m" }, (request) =>
    isPlan(request) ? able(request) : respond(request),
  );
  expect(worker?.warnings.join()).toContain(`tool turn unproven: ${why}`);
});

test.each([
  "No HDRSECRET12345, Basic dXNlcjpwYXNz, org-AbC123xyz or projects/acme-prod/locations/us",
  `${"x".repeat(228)} HDRSECRET12345`,
])("the report holds no header's value and no account's id: %#", async (words) => {
  const headers = { "x-tok": "HDRSECRET12345", "x-gate": "Basic dXNlcjpwYXNz" };
  const report = JSON.stringify((await examine({ ...CLAUDE, headers }, () => refusal(words))).findings);
  expect(report).toContain("[hidden]");
  expect(report).not.toMatch(/HDRS|dXNl|AbC123|acme/);
});

test("what was adapted is listed, with the API that was used in the end", async () => {
  const { worker } = await examine({ provider: "openai", model: "gpt-6.2-sol" }, (request) =>
    request.api === "responses" ? refusal("Not Found", 404) : able(request),
  );
  expect(worker).toMatchObject({ ok: true, api: "Chat Completions", tools: "ok" });
  expect(worker?.warnings.join()).toContain("not served by the Responses API");
});

test("the report holds no key, gateway token or home path, though the server repeats them", async () => {
  const settings = { ...CLAUDE, headers: { "x-gateway-auth": "Bearer header-secret" } };
  const { findings } = await examine(
    settings,
    ({ path, headers }) =>
      refusal(
        `No ${path} ${String(headers["x-gateway-auth"])} ${KEY} ${join(homedir(), "x")} https://me:pw@gw.example/a?t=query-secret`,
      ),
    "/gw/tok3n-in-path",
  );
  const report = JSON.stringify(findings);
  expect(report).toContain("https://gw.example");
  for (const secret of [KEY, "tok3n-in-path", "header-secret", "query-secret", "me:pw", homedir()])
    expect(report).not.toContain(secret);
});

test("the command shows the version, the platform and the cost, and its JSON is an array", async () => {
  const { call } = await cliHome(able, { sandbox: "none" });
  const { code, stdout } = await call(["doctor", "--max-seconds", "20"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /ok +strong +openai-compatible strong-model \(Chat Completions\): plan ok, tool turn ok/,
  );
  expect(stdout).toContain(`${VERSION}, Node ${process.versions.node}, ${process.platform}`);
  expect(stdout).toMatch(/These tests cost \$0\.00\d/);
  const [first] = JSON.parse((await call(["doctor", "--json"])).stdout);
  expect(first).toMatchObject({ name: "strong", ok: true, detail: expect.any(String), warnings: [] });
});
