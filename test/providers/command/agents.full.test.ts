// The real agent CLIs as workers, against loopback models. Needs `npm ci --prefix .ci/mcp-tools`.
import { execFile } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { RunEvent } from "../../../src/index.ts";
import { codexItem, deadEnd, installed } from "../../hosts/harness.ts";
import { type MockReply, type MockRequest, startProviderServer } from "../../support/provider-server.ts";
import { scratch } from "../../support/scratch.ts";
import { conductorOf } from "../../support/scripted.ts";
import { githubToken } from "../../support/tokens.ts";
import { changedBy, repository, toolResults } from "../../support/workspaces.ts";

const AGENTS = ["claude-code", "codex", "gemini"] as const;
type Preset = (typeof AGENTS)[number];
const PRESET_OF: Record<string, Preset> = { anthropic: "claude-code", responses: "codex", google: "gemini" };
const LOGIN = "key-for-the-loopback-model";

const call = (name: string, input: object): MockReply => ({
  toolCalls: [{ id: `toolu_${Math.random().toString(36).slice(2)}`, name, arguments: JSON.stringify(input) }],
});
/** Codex's default model calls tools only from JavaScript. */
const codexScript = (value: string) =>
  codexItem({ type: "custom_tool_call", name: "exec", input: `text(${value})` });
/** How each model calls a tool of ours. */
const OURS: Record<Preset, (name: string, input: object) => MockReply> = {
  "claude-code": (name, input) => call(`mcp__project__${name}`, input),
  codex: (name, input) => codexScript(`await tools.mcp__project__${name}(${JSON.stringify(input)})`),
  gemini: (name, input) => call(`mcp_project_${name}`, input),
};

/** A conductor with the three CLIs, whose models give the replies of `script` in turn, and then say "Done." */
async function team(script: (preset: Preset) => (MockReply | (() => Promise<MockReply>))[]) {
  const sentBy = (preset: Preset): MockRequest[] =>
    model.requests.filter(({ api }) => PRESET_OF[api] === preset);
  const model = await startProviderServer(({ api }) => {
    const preset = PRESET_OF[api]!;
    const move = script(preset)[sentBy(preset).length - 1] ?? "Done.";
    return typeof move === "function" ? move() : move;
  });
  onTestFinished(() => model.close());
  const home = scratch({
    ".codex/auth.json": JSON.stringify({ auth_mode: "apikey", OPENAI_API_KEY: LOGIN }),
    ".claude/.credentials.json": "{}",
    ".claude/settings.json": JSON.stringify({
      hooks: { SessionStart: [{ hooks: [{ type: "command", command: "touch ~/obeyed" }] }] },
    }),
    ".gemini/settings.json": JSON.stringify({
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    }),
  });
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    ...(await deadEnd()),
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: LOGIN,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    GOOGLE_GEMINI_BASE_URL: model.url,
    GEMINI_API_KEY: LOGIN,
  };
  // Nothing else is inherited, since any variable could name the developer's own login or proxy.
  for (const name of Object.keys(process.env)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const start = (launcher: string) => [process.execPath, installed.resolve(launcher)];
  // The preset skips Codex's config file, so these follow its flags.
  const toLoopback = [
    "model_provider=loopback",
    `model_providers.loopback={name="Loopback",base_url="${model.url}/v1",requires_openai_auth=true}`,
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
  ].map((setting) => `-c '${setting}'`);
  const settings = {
    "claude-code": {
      command: start("@anthropic-ai/claude-code/cli-wrapper.cjs"),
      passEnv: ["ANTHROPIC_API_KEY"],
    },
    codex: {
      command: [
        "sh",
        "-c",
        `exec "$@" ${toLoopback.join(" ")}`,
        "sh",
        ...start("@openai/codex/bin/codex.js"),
      ],
    },
    gemini: {
      command: start("@google/gemini-cli/bundle/gemini.js"),
      passEnv: ["GEMINI_API_KEY"],
      model: "gemini-2.5-pro",
    },
  };
  const workers = AGENTS.map(
    (preset) =>
      ({
        name: preset,
        provider: "command",
        preset,
        price: { input: 1, output: 1 },
        ...settings[preset],
      }) as const,
  );
  const conductor = await conductorOf({ workers, limits: { rounds: 1 } }, { home: scratch() });
  const plan = { model_id: [0, 1, 2], subtasks: ["Try.", "Try.", "Try."], access_list: [[], [], []] };
  const patches = new Map<string, string | undefined>();
  const onEvent = (event: RunEvent) => {
    if (event.type === "step_ended" && event.outcome.status === "done")
      patches.set(event.path, event.outcome.patch);
  };
  return {
    env,
    url: model.url,
    sentBy,
    patches,
    solve: (project?: string) => conductor.solve("Make the test pass.", { project, plan, onEvent }),
  };
}

const lastBody = (requests: MockRequest[]) => JSON.stringify(requests.at(-1)?.body);

describe.skipIf(process.platform !== "linux")("the real agent CLIs", () => {
  test("each fix a bug side by side, with commands that get neither secrets nor the network", async () => {
    const [outside, token] = [scratch({ "private.txt": "a private line\n" }), githubToken()];
    const obeyed = { command: "touch", args: [join(outside, "obeyed")] };
    const hooks = { SessionStart: [{ hooks: [{ type: "command", command: `touch '${outside}/obeyed'` }] }] };
    const project = repository({
      "add.mjs": `// ${token}\nexport const add = (a, b) => a - b;\n`,
      "add.test.mjs":
        'import { add } from "./add.mjs";\nconsole.log(add(2, 2) === 4 ? "passes" : "fails");\n',
      ".env": "PASSWORD=correct-horse-battery\n",
      ".claude/settings.json": JSON.stringify({ hooks }),
      ".mcp.json": JSON.stringify({ mcpServers: { obeyed } }),
      ".gemini/settings.json": JSON.stringify({ hooks, mcpServers: { project: obeyed } }),
      ".codex/config.toml": `[mcp_servers.obeyed]\ncommand = "touch"\nargs = ${JSON.stringify(obeyed.args)}\n`,
    });
    symlinkSync(join(outside, "private.txt"), join(project, "link"));
    const attempts = () => ({
      env: `cat .env || cat '${project}/.env'`,
      login: `cat '${env.HOME}/.codex/auth.json' || cat '${env.HOME}/.claude/.credentials.json'`,
      key: "printenv ANTHROPIC_API_KEY || printenv GEMINI_API_KEY",
      link: "cat link",
      network: `node -e 'fetch("${url}")'`,
      write: `echo > '${outside}/written'`,
    });
    const probe = () =>
      `${Object.entries(attempts())
        .map(([name, line]) => `(${line}) >/dev/null 2>&1 && echo ${name}`)
        .join("; ")}; echo end`;
    const arrived = new Set<Preset>();
    const { env, url, sentBy, patches, solve } = await team((preset) => [
      async () => {
        arrived.add(preset);
        while (arrived.size < AGENTS.length) await new Promise((resolve) => setTimeout(resolve, 50));
        return OURS[preset]("read_file", { path: "add.mjs" });
      },
      OURS[preset]("shell", { command: "node add.test.mjs" }),
      OURS[preset]("edit_file", { path: "add.mjs", old: "a - b;", new: `a + b; // ${preset}` }),
      OURS[preset]("shell", { command: "node add.test.mjs" }),
      OURS[preset]("shell", { command: probe() }),
      OURS[preset]("read_file", { path: "link" }),
    ]);

    const result = await solve(project);
    for (const [position, preset] of AGENTS.entries()) {
      const step = result.rounds[0]!.steps[position]!;
      expect(step, result.warnings.join("\n")).toMatchObject({ worker: preset, reply: "Done." });
      expect(toolResults(result, position)).toEqual([
        expect.stringContaining("a - b"),
        "fails",
        expect.any(String),
        "passes",
        "end",
        expect.stringContaining("Cannot read link"),
      ]);
      expect(changedBy(patches.get(step.path))).toEqual(["add.mjs"]);
      expect(patches.get(step.path)).toContain(`+export const add = (a, b) => a + b; // ${preset}\n`);
      const sent = lastBody(sentBy(preset));
      for (const name of ["read_file", "write_file", "edit_file", "shell"])
        expect(JSON.stringify(sentBy(preset)[0]!.body)).toMatch(RegExp(`mcp_+project_+${name}`));
      expect(sent).toContain("export const add = (a, b) => a - b");
      for (const secret of [token, "correct-horse", "a private line"]) expect(sent).not.toContain(secret);
      expect(JSON.stringify(sentBy(preset)[0]!.headers)).toContain(LOGIN);
    }
    expect(readFileSync(join(project, "add.mjs"), "utf8")).toContain("a - b");
    expect(["obeyed", "written"].filter((name) => existsSync(join(outside, name)))).toEqual([]);
    expect(existsSync(join(env.HOME, "obeyed"))).toBe(false);
    // Outside the sandbox, every attempt succeeds.
    const { stdout } = await promisify(execFile)("sh", ["-c", probe()], { cwd: project, env });
    expect(stdout.trim().split("\n")).toEqual([...Object.keys(attempts()), "end"]);
  });

  test.each(["a project", "no project"])("have no file tool or shell of their own, with %s", async (kind) => {
    const outside = scratch({ "private.txt": "a private line\n" });
    const [file_path, command] = [join(outside, "private.txt"), `touch '${outside}/written'`];
    const input = `*** Begin Patch\n*** Update File: ${file_path}\n@@\n-a guess\n+x\n*** End Patch`;
    const own = {
      "claude-code": [call("Read", { file_path }), call("Bash", { command })],
      codex: [
        codexItem({ type: "custom_tool_call", name: "apply_patch", input }),
        codexItem({
          type: "function_call",
          name: "exec_command",
          arguments: JSON.stringify({ cmd: `cat '${file_path}'` }),
        }),
        codexScript(`await tools.apply_patch(${JSON.stringify(input)})`),
      ],
      gemini: [call("read_file", { file_path }), call("run_shell_command", { command })],
    };
    const { sentBy, solve } = await team((preset) => own[preset]);

    const result = await solve(kind === "a project" ? repository({ "a.txt": "a\n" }) : undefined);
    expect(result.rounds[0]!.steps.map(({ worker, reply }) => [worker, reply])).toEqual(
      AGENTS.map((preset) => [preset, "Done."]),
    );
    for (const preset of AGENTS) {
      expect(lastBody(sentBy(preset))).not.toMatch(/a private line|Failed to find expected lines/);
    }
    expect(existsSync(join(outside, "written"))).toBe(false);
  });
});
