import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import type { ModelCall } from "../../src/model/model.ts";
import { FREE } from "../../src/model/pricing.ts";
import { findAgents } from "../../src/providers/command/presets.ts";
import { command } from "../../src/providers/command/index.ts";
import { alive } from "../system/alive.ts";
import { scratch } from "../support/scratch.ts";

async function worker(settings: object, extraEnv: Record<string, string> = {}, folder = scratch()) {
  const env: Record<string, string | undefined> = { ...process.env, ...extraEnv };
  const model = await command.create(
    command.settings.parse({ name: "w", provider: "command", ...settings }),
    {
      env,
      home: folder,
      keyVariables: ["MY_KEY"],
      resolvePath: (path) => resolve(folder, path),
      readKey: (name) => env[name] ?? "",
      onProgress: () => {},
    },
  );
  const defaults = { system: "", task: "", images: [], maxOutputTokens: 100, onText: () => {} };
  const ask = (prompt = "hi", call: Partial<ModelCall> = {}) =>
    model.complete({ ...defaults, prompt, signal: new AbortController().signal, ...call });
  return { traits: model.traits, ask };
}

const node = (script: string) => ({ command: [process.execPath, "-e", script] });
const PRINT_ENV = node("console.log(JSON.stringify(process.env))");

describe("a plain command", () => {
  test.skipIf(process.platform === "win32")(
    "gets the prompt on stdin, and is found and run beside the config",
    async () => {
      const folder = scratch({
        "answer.js": "#!/usr/bin/env node\nconsole.log(process.cwd()); process.stdin.pipe(process.stdout)",
      });
      chmodSync(join(folder, "answer.js"), 0o755);
      const { ask } = await worker({ command: ["./answer.js"] }, {}, folder);
      expect(await ask("$(wörld)\n", { system: "Rules" })).toEqual({
        text: `${folder}\nRules\n\n$(wörld)`,
        finish: "stop",
      });
    },
  );

  test("inherits only the keys that are named, and is marked as nested", async () => {
    const env = { MY_KEY: "a", ANTHROPIC_API_KEY: "b", OPENAI_API_KEY: "c", OTHER: "d" };
    const { ask } = await worker({ ...PRINT_ENV, passEnv: ["OPENAI_API_KEY"] }, env);
    const seen = JSON.parse((await ask()).text);
    expect(seen).toMatchObject({ OPENAI_API_KEY: "c", OTHER: "d", CONDUCTOR_NESTED: "1" });
    expect([seen.MY_KEY, seen.ANTHROPIC_API_KEY]).toEqual([undefined, undefined]);
  });

  test("is free until it is handed a key, and says which limits hold", async () => {
    const { traits } = await worker({ preset: "codex" });
    expect(traits).toMatchObject({
      pricing: FREE,
      uncapped: true,
      explores: true,
      vendor: "openai",
      caveat: expect.stringMatching(/calls and seconds/),
    });
    const isBilled = async (name: string, value: string) =>
      (await worker({ preset: "codex", passEnv: [name] }, { [name]: value })).traits.isBilled;
    const KEY = "sk-0a1b2c3d4e5f6a7b";
    expect([
      await isBilled("MY_KEY", KEY),
      await isBilled("MY_KEY", "none"),
      await isBilled("MODE", KEY),
    ]).toEqual([true, false, false]);
  });

  test.each([
    [node("console.log('half'); console.error('broke'); process.exit(2)"), "outage", /code 2: broke/],
    [node("setInterval(() => console.log('x'.repeat(1e6)), 1)"), "rejected", /more than 8 MiB/],
    [{ command: ["no-such-program-here"] }, "no_model", /not on PATH/],
  ])("fails with a cause: %#", async (settings, fault, message) => {
    await expect((await worker(settings)).ask()).rejects.toMatchObject({
      fault,
      message: expect.stringMatching(message),
    });
  });

  test("never quotes part of a word, which could be part of a key", async () => {
    const { ask } = await worker(
      node("console.error('sk-0123456789abcdef '.repeat(99) + 'end.'); process.exit(1)"),
    );
    const message = await ask().catch((error) => error.message);
    expect(message.replaceAll("sk-0123456789abcdef ", "")).toMatch(/code 1: \[…\] end\.$/);
  });

  test("is ended on cancel, and gives its place to the next", async () => {
    const script =
      "process.stdin.on('data', (text) => { console.log(String(process.pid)); if (text == 'wait') setInterval(() => {}, 99) })";
    const { ask } = await worker(node(script), { CONDUCTOR_MAX_COMMANDS: "1" });
    const stop = new AbortController();
    await expect(ask("wait", { signal: stop.signal, onText: (pid) => stop.abort(pid) })).rejects.toMatch(
      /\d/,
    );
    expect(alive(Number(stop.signal.reason))).toBe(false);
    expect((await ask()).text).toMatch(/^\d+$/);
  });

  test("is not started by a conductor that a command worker started", async () => {
    const { ask } = await worker(PRINT_ENV, { CONDUCTOR_NESTED: "1" });
    await expect(ask()).rejects.toMatchObject({ fault: "no_model", details: { free: true } });
  });
});

test.each([
  [{}, "command"],
  [{ command: "./answer.sh --quiet" }, "command"],
  [{ command: [] }, "command"],
  [{ command: ["x"], model: "m" }, "model"],
  [{ command: ["x"], vision: true }, "vision"],
  [{ preset: "codex", unconfined: true }, "unconfined"],
  [{ preset: "codex", passEnv: ["sk-abc-123"] }, "passEnv"],
])("refuses the settings %j", (settings, key) => {
  const { error } = command.settings.safeParse({ name: "w", provider: "command", ...settings });
  expect(error?.issues[0]?.path[0]).toBe(key);
});

/** A CLI that records how it was started, and then prints what the real one would. */
async function fakeAgent(preset: string, { stdout = "", stderr = "", code = 0 }, settings = {}) {
  const folder = scratch({
    "cli.cjs": `const fs = require("fs"), args = process.argv.slice(2), policy = args.indexOf("--policy");
      fs.writeFileSync(__dirname + "/seen.json", JSON.stringify({
        args, env: process.env, cwd: process.cwd(), files: fs.readdirSync("."), stdin: fs.readFileSync(0, "utf8"),
        policy: policy < 0 ? null : fs.readFileSync(args[policy + 1], "utf8") }));
      process.stdout.write(${JSON.stringify(stdout)}); process.stderr.write(${JSON.stringify(stderr)});
      process.exitCode = ${code};`,
  });
  const start = [process.execPath, join(folder, "cli.cjs")];
  const { ask } = await worker({ preset, command: start, ...settings }, { ANTHROPIC_API_KEY: "k" });
  return { ask, seen: () => JSON.parse(readFileSync(join(folder, "seen.json"), "utf8")) };
}

const lines = (...events: object[]) => events.map((event) => `${JSON.stringify(event)}\n`).join("");
const claudeSays = (fields: object) => lines({ type: "result", subtype: "success", num_turns: 1, ...fields });
const codexSays = (text: string) => ({ type: "item.completed", item: { type: "agent_message", text } });
const codexFails = (message: string) => lines({ type: "turn.failed", error: { message } });
const geminiFails = (error: object) => `Error: {\n    at stack\n${JSON.stringify({ error }, null, 2)}\n`;
const geminiTokens = { tokens: { prompt: 30, candidates: 3, cached: 10, thoughts: 1 } };

describe("presets", () => {
  test.each([
    {
      preset: "claude-code",
      stdout: claudeSays({
        result: "42",
        usage: {
          input_tokens: 10,
          output_tokens: 8,
          cache_read_input_tokens: 20,
          cache_creation_input_tokens: 30,
        },
      }),
      guards: ["--tools", "--strict-mcp-config", "--safe-mode", "--restricted"],
    },
    {
      preset: "codex",
      stdout: lines(codexSays("Thinking"), { type: "error", message: "Reconnecting" }, codexSays("42"), {
        type: "turn.completed",
        usage: { input_tokens: 60, cached_input_tokens: 20, output_tokens: 8, reasoning_output_tokens: 2 },
      }),
      guards: ["read-only", "--ignore-user-config", "shell_tool", "agents.enabled=false"],
    },
    {
      preset: "gemini",
      stdout: `Loaded.\n${JSON.stringify({ response: "42", stats: { models: { a: geminiTokens, b: geminiTokens } } }, null, 2)}`,
      guards: ["--allowed-mcp-server-names", "--policy"],
    },
  ])("$preset answers in an empty folder, with its guards and no key", async ({ preset, stdout, guards }) => {
    const { ask, seen } = await fakeAgent(preset, { stdout, stderr: "a warning" }, { model: "big" });
    expect(await ask("/help")).toMatchObject({
      text: "42",
      finish: "stop",
      usage: { inputTokens: 60, cachedInputTokens: 20, outputTokens: 8 },
    });
    const { args, env, cwd, files, stdin } = seen();
    expect(args).toEqual(expect.arrayContaining([...guards, "big"]));
    expect(stdin).toMatch(/^\w.*\n\n\/help$/);
    expect([env.ANTHROPIC_API_KEY, env.CONDUCTOR_NESTED, files, existsSync(cwd)]).toEqual([
      undefined,
      "1",
      [],
      false,
    ]);
  });

  test("Codex's cache writes are counted", async () => {
    const usage = { input_tokens: 60, cache_write_input_tokens: 30, output_tokens: 8 };
    const { ask } = await fakeAgent("codex", {
      stdout: lines(codexSays("42"), { type: "turn.completed", usage }),
    });
    expect((await ask("t")).usage).toMatchObject({ inputTokens: 60, cacheWriteTokens: 30 });
  });

  test("claude-code attaches no mentioned file", async () => {
    const { ask, seen } = await fakeAgent("claude-code", { stdout: claudeSays({ result: "42" }) });
    await ask("@notes.txt");
    expect(seen().env.CLAUDE_CODE_DISABLE_ATTACHMENTS).toBe("1");
  });

  test("gemini has no tools and sees no mention, and its reply is mended", async () => {
    const { ask, seen } = await fakeAgent("gemini", { stdout: lines({ response: "\\@property" }) });
    expect((await ask("@notes.txt @@ x")).text).toBe("@property");
    expect(seen().stdin).not.toMatch(/(?<!\\)@/);
    expect(seen().policy).toContain('decision = "deny"');
    expect((await ask("@a, in LaTeX \\@b")).text).toBe("\\@property");
  });

  test("replaceFlags replaces every flag", async () => {
    const { ask, seen } = await fakeAgent(
      "gemini",
      { stdout: lines({ response: "" }) },
      { replaceFlags: ["-x"] },
    );
    await ask();
    expect(seen().args).toEqual(["-x"]);
  });

  test.each([
    [
      "claude-code",
      { stdout: claudeSays({ is_error: true, result: "Not logged in · Please run /login" }) },
      "bad_key",
    ],
    [
      "claude-code",
      { stdout: claudeSays({ is_error: true, result: "Slow", api_error_status: 429 }) },
      "rate_limit",
    ],
    [
      "claude-code",
      { stdout: claudeSays({ is_error: true, result: "Prompt is too long" }) },
      "context_overflow",
    ],
    ["claude-code", { stdout: claudeSays({ result: "Commands: …", num_turns: 0 }), code: 0 }, "outage"],
    ["claude-code", { stdout: "plain words", code: 0 }, "outage"],
    ["codex", { stdout: codexFails("You've hit your usage limit.") }, "no_quota"],
    ["codex", { stdout: codexFails("unexpected status 401 Unauthorized") }, "bad_key"],
    ["codex", { stdout: lines(codexSays("Half a")) }, "outage"],
    ["codex", { stderr: "error: unexpected argument '--ephemeral' found" }, "no_model"],
    [
      "gemini",
      { stderr: "Error authenticating: IneligibleTierError: This client is no longer supported" },
      "bad_key",
    ],
    ["gemini", { stderr: geminiFails({ type: "IneligibleTierError", message: "No" }) }, "bad_key"],
    ["gemini", { stderr: geminiFails({ message: "No", code: 400 }) }, "rejected"],
    ["gemini", { stderr: geminiFails({ message: "Please set an Auth method", code: 41 }) }, "bad_key"],
  ])("%s: %j is %s, never an answer", async (preset, output, fault) => {
    await expect((await fakeAgent(preset, { code: 1, ...output })).ask()).rejects.toMatchObject({ fault });
  });

  test.skipIf(process.platform === "win32")(
    "findAgents gives valid workers for the CLIs on PATH",
    async () => {
      const PATH = scratch({ codex: "", "codex.cmd": "", gemini: "not executable" });
      chmodSync(join(PATH, "codex"), 0o755);
      const found = await findAgents({ PATH });
      expect(found.map((settings) => command.settings.parse(settings).preset)).toEqual(["codex"]);
    },
  );
});
