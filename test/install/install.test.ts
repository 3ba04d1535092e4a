import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ClientFile } from "../../src/install/client-file.ts";
import { type ClientName, clientNamed } from "../../src/install/clients.ts";
import { keysFor } from "../../src/install/entry.ts";
import { install as installFor } from "../../src/install/install.ts";
import { keysPath } from "../../src/install/saved-keys.ts";
import { tryEntry } from "../../src/install/try-entry.ts";
import { connect, TWO_STEPS } from "../mcp/harness.ts";
import { CLI, cliHome } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

const KEY = "key-of-the-team-123";

/** A user whose home is a scratch folder, and whose workers need TEAM_KEY. */
async function user(files: Record<string, string | Uint8Array> = {}, plannerKey?: string) {
  const conductor = await cliHome(() => "42");
  const workers = conductor.config.workers.map((worker) => ({ ...worker, apiKeyEnv: "TEAM_KEY" }));
  const planner = plannerKey && { ...workers[0], name: "planner", apiKeyEnv: plannerKey };
  writeFileSync(join(conductor.home, "config.json"), JSON.stringify({ workers, planner }));
  const home = scratch(files);
  const unset = { XDG_CONFIG_HOME: "", APPDATA: "", LOCALAPPDATA: "", CODEX_HOME: "", CLAUDE_CONFIG_DIR: "" };
  const shell = {
    ...unset,
    HOME: home,
    USERPROFILE: home,
    TEAM_KEY: KEY,
    OPENAI_API_KEY: "key-for-other-work",
  };
  return {
    conductor,
    home,
    keys: keysPath(conductor.home),
    /** In this process the home folder is the developer's, so the client's file is named. */
    install: ([name, ...args]: string[], env: object = {}) => {
      const into = clientNamed(name as ClientName, {}, process.platform, home)?.path ?? "";
      return conductor.call(["install", name!, "--into", into, ...args], {
        env: { ...shell, ...env },
        cwd: home,
      });
    },
    installAsProcess: (name: ClientName) => conductor.run(["install", name], { env: shell, cwd: home }),
    fileOf: (name: ClientName) => ClientFile.read(clientNamed(name, {}, process.platform, home)),
  };
}

// The tests below use the other clients.
test("Claude Desktop gets an entry that starts, and that holds no key", async () => {
  const { installAsProcess, fileOf, conductor } = await user();
  const { code, stdout, stderr } = await installAsProcess("claude-desktop");
  expect(stderr).toContain("Workers that are ready: strong, cheap.");
  expect(code).toBe(0);
  const { entry, text } = await fileOf("claude-desktop");
  expect(entry).toMatchObject({ command: process.execPath, args: [CLI, "mcp"], env: conductor.env });
  expect(text + stdout + stderr).not.toContain(KEY);
  expect(conductor.server.requests).toEqual([]);
});

test("a running server picks up the key, from a file that only its owner reads and no caller can attach", async () => {
  const { install, conductor, keys } = await user();
  const { call } = await connect({ env: conductor.env, args: [], cwd: conductor.home });
  expect((await call("solve", TWO_STEPS)).text).toContain("TEAM_KEY is not set");
  await install(["cursor"]);
  expect((await call("solve", TWO_STEPS)).data.answer).toBe("42");
  expect(conductor.server.requests[0]?.headers.authorization).toBe(`Bearer ${KEY}`);
  expect(statSync(keys).mode & 0o777).toBe(process.platform === "win32" ? 0o666 : 0o600);
  expect(readFileSync(join(keys, "../.gitignore"), "utf8")).toBe("*\n");
  expect(readFileSync(keys, "utf8")).not.toContain("key-for-other-work");
  expect((await call("solve", { ...TWO_STEPS, files: [keys] })).text).toContain("it holds secrets");
});

test.skipIf(process.platform === "win32")(
  "a linked UTF-16 config is backed up once, stays linked, and keeps --allow when installed again",
  async () => {
    const original = Buffer.from('\ufeff{ "mcpServers": {} } // mine', "utf16le");
    const { install, fileOf, home } = await user({ "dotfiles/mcp.json": original, "code/a.txt": "" });
    mkdirSync(join(home, ".cursor"));
    symlinkSync(join(home, "dotfiles/mcp.json"), join(home, ".cursor/mcp.json"));
    await install(["cursor", "--allow", "code"]);
    expect((await install(["cursor"])).stderr).toContain("already up to date");

    const { entry, text } = await fileOf("cursor");
    expect(entry?.args?.slice(2)).toEqual(["--allow", join(home, "code")]);
    expect(text).toContain("// mine");
    expect(lstatSync(join(home, ".cursor/mcp.json")).isSymbolicLink()).toBe(true);
    const backups = readdirSync(join(home, ".cursor")).filter((name) => name.endsWith(".bak"));
    expect(backups.map((name) => readFileSync(join(home, ".cursor", name)))).toEqual([original]);
  },
);

test("what an open client writes to its config while the entry is tried is kept", async () => {
  const { env } = await cliHome(() => "42");
  const client = clientNamed("claude-code", {}, process.platform, scratch({ ".claude.json": "{}" }));
  for await (const line of installFor(client, {}, env)) {
    if (line.includes("bare environment")) writeFileSync(client.path, '{ "starts": 7 }');
  }
  expect(JSON.parse(readFileSync(client.path, "utf8"))).toMatchObject({
    starts: 7,
    mcpServers: { conductor: { type: "stdio" } },
  });
});

test("--print writes nothing and shows no key", async () => {
  const { install, home, keys } = await user();
  const { stdout, stderr } = await install(["vscode", "--print"]);
  expect(JSON.parse(stdout).servers.conductor).toMatchObject({ type: "stdio", args: [CLI, "mcp"] });
  expect(stdout + stderr).not.toContain(KEY);
  expect([readdirSync(home), existsSync(keys)]).toEqual([[], false]);
});

test("a missing key fails the install and is named, the planner's too", async () => {
  const { install, fileOf } = await user({}, "PLANNER_KEY");
  const { code, stderr } = await install(["codex"], { TEAM_KEY: "" });
  expect(stderr).toMatch(
    /unchanged.*\n.*TEAM_KEY is not set[^]*The planner is unusable.*PLANNER_KEY is not set/,
  );
  expect(code).toBe(1);
  expect((await fileOf("codex")).entry).toBeUndefined();
});

test.each([
  [{ name: "claude", provider: "command", preset: "claude-code" }, 'Cannot run "claude"'],
  [{ name: "vote", provider: "vote" }, "only votes"],
])("a pool of only %j fails the install", async (worker, message) => {
  const { install, fileOf, conductor, home } = await user();
  writeFileSync(join(conductor.home, "config.json"), JSON.stringify({ workers: [worker] }));
  expect(await install(["codex"], { PATH: home })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect((await fileOf("codex")).entry).toBeUndefined();
});

test("the model hub's address and key are saved only for a local worker", () => {
  const env = { HF_ENDPOINT: "http://127.0.0.1:1", HF_TOKEN: "hub-key" };
  const keysOf = (workers: any[]) =>
    keysFor({ config: { workers }, configPath: undefined, home: "", allow: [], env });
  expect(keysOf([{ name: "small", provider: "local" }])).toEqual(env);
  expect(keysOf([{ name: "vote", provider: "vote" }])).toEqual({});
});

test.each([
  [["zed"], "claude-desktop"],
  [["codex", "--allow", "nowhere"], "no such folder"],
  [["codex", "--allow", "~"], "all your files"],
  [["codex", "--config", "nothing.json"], "no such file"],
  [["cursor"], "line 1 is not valid JSON"],
])("install %j is refused before anything is written", async (args, message) => {
  const { install, home, keys } = await user({ ".cursor/mcp.json": "{" });
  expect(await install(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect(readdirSync(home, { recursive: true })).toHaveLength(2);
  expect(existsSync(keys)).toBe(false);
});

test("an entry that does not start is reported with what it said", async () => {
  const entry = { command: process.execPath, args: ["-e", "console.error('no luck')"], env: {} };
  await expect(tryEntry(entry)).rejects.toThrow(/did not answer.*no luck/);
  await expect(tryEntry({ ...entry, command: join(scratch(), "gone") })).rejects.toThrow("ENOENT");
});
