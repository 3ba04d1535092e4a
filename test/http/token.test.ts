import { spawn } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { keepToken, keptToken, tokenPath } from "../../src/config/server-token.ts";
import { snapshotsOf } from "../../src/runs/run-files.ts";
import { until } from "../mcp/harness.ts";
import { open } from "../runs/harness.ts";
import { CLI, cliHome } from "../support/cli.ts";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { raw, user } from "./harness.ts";

const isWindows = process.platform === "win32";
const bearer = (token: string | undefined) => ({ authorization: `Bearer ${token}` });

async function started(cli: Awaited<ReturnType<typeof cliHome>>, args: string[], env = {}) {
  const { output } = cli.start([...args, "--port", "0"], { env });
  await until(() => output.stderr.includes("/mcp"));
  const said = output.stderr;
  return { said, url: /http:\/\/[\d.:]+/.exec(said)![0], token: /Token: (\w+)/.exec(said)?.[1] };
}

test("two servers that start at once print one kept token, and let nobody in without it", async () => {
  const cli = await cliHome(() => "42");
  const [serve, mcp] = await Promise.all([started(cli, ["serve"]), started(cli, ["mcp", "--http"])]);
  const token = keptToken(cli.home)!;
  expect([serve.token, mcp.token]).toEqual([token, token]);
  expect(serve.said).toContain(`${serve.url}/#token=${token}\n`);
  expect(serve.said).toContain(`as "token" in the JSON file ${tokenPath(cli.home)}`);
  expect(readdirSync(dirname(tokenPath(cli.home))).sort()).toEqual([".gitignore", "server-token.key"]);

  const chat = JSON.stringify({ model: "conductor-mini", messages: user(`Is ${token} mine?`) });
  const ask = (headers = {}) => raw(`${serve.url}/v1/chat/completions`, headers, chat);
  const refused = [ask(), ask(bearer("none")), raw(`${serve.url}/api/runs`), raw(`${mcp.url}/mcp`, {}, "{}")];
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([401, 401, 401, 401]);
  expect(cli.server.requests).toEqual([]);

  expect((await ask(bearer(token))).status).toBe(200);
  const runs = await raw(`${serve.url}/api/runs`, bearer(token));
  expect(runs.body).toContain("Is [hidden key] mine?");
});

test.skipIf(isWindows).each([
  ["a file", 'exec "$@" 2>"$LOG"'],
  [
    "systemd's journal",
    `mkfifo "$LOG.pipe"; cat "$LOG.pipe" >"$LOG" &
    JOURNAL_STREAM=$("$1" -p 'const { dev, ino } = fs.statSync(process.argv[1]); dev + ":" + ino' "$LOG.pipe") exec "$@" 2>"$LOG.pipe"`,
  ],
])("the kept token is not printed into %s", async (_, script) => {
  const { home, env } = await cliHome(() => "42");
  const log = join(scratch({ log: "" }), "log");
  const server = spawn("sh", ["-c", script, "sh", process.execPath, CLI, "serve", "--port", "0"], {
    env: { ...process.env, ...env, LOG: log },
  });
  onTestFinished(() => void server.kill("SIGKILL"));
  await until(() => readFileSync(log, "utf8").includes("/mcp"));
  expect(readFileSync(log, "utf8")).toContain(tokenPath(home));
  expect(readFileSync(log, "utf8")).not.toContain(keepToken(home));
});

test("the user's own token holds, and is neither printed nor kept", async () => {
  const cli = await cliHome(() => "42");
  const { url, said } = await started(cli, ["serve"], { CONDUCTOR_TOKEN: "open-sesame" });
  expect((await raw(`${url}/api/runs`, bearer("open-sesame"))).status).toBe(200);
  expect(said).not.toContain("open-sesame");
  expect(existsSync(tokenPath(cli.home))).toBe(false);
});

test.each([
  [["serve", "--no-token", "--host", "0.0.0.0"], "--no-token is for loopback only"],
  [["mcp", "--no-token"], "--no-token is for HTTP"],
  [["serve", "--host", "0.0.0.0"], "Set CONDUCTOR_TOKEN"],
])("%j is refused", async (args, message) => {
  const { call } = await cliHome(() => "42");
  expect(await call(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test("the kept token is hidden from the runs of every command, and its file is not attached", async () => {
  const { call, server, home } = await cliHome(() => "42");
  const token = keepToken(home);
  const plan = join(scratch({ plan: JSON.stringify(lists([0, "x"])) }), "plan");
  expect((await call(["solve", `Is ${token} mine?`, "--plan", plan])).code).toBe(0);
  expect((await call(["solve", "Read it.", "--plan", plan, "--file", tokenPath(home)])).code).toBe(2);
  expect(server.requests.map(({ prompt }) => prompt)).toEqual([
    expect.stringContaining("Is [hidden key] mine?"),
  ]);
});

test.skipIf(isWindows)("a token that others could read, or that is damaged, is not used", () => {
  const home = scratch();
  const token = keepToken(home);
  expect(keepToken(home)).toBe(token);
  expect(JSON.parse(readFileSync(tokenPath(home), "utf8"))).toEqual({ version: 1, token });
  writeFileSync(tokenPath(home), JSON.stringify({ version: 2, token }));
  expect(() => keepToken(home)).toThrow(/from a newer version\. Delete it/);
  chmodSync(tokenPath(home), 0o644);
  expect(() => keepToken(home)).toThrow(/other users can read that file\. Delete it/);
});

test.skipIf(isWindows)(
  "in a home folder that others may enter, they can read no run, patch or snapshot",
  async () => {
    const umask = process.umask(0);
    onTestFinished(() => void process.umask(umask));
    const home = scratch();
    chmodSync(home, 0o755);
    keepToken(home);
    let stop = () => {};
    const run = ({ subtask }: { subtask: string }) => {
      if (subtask === "second") stop();
      return "--- a/f\n+++ b/f\n@@\n-old\n+new\n";
    };
    const { start, runs } = await open(home, {
      workers: [{ name: "a", price: { input: 0, output: 0 }, run }],
    });
    const plan = lists([0, "first"], [0, "second", [0]]);
    const live = await start("t", { plan, project: scratch({ f: "old\n" }), check: "none" });
    stop = () => live.run.stop("interrupted");
    const result = await live.ended;
    expect(runs.files.savePatch(result).path).toBeDefined();
    expect(existsSync(snapshotsOf(home, result.id))).toBe(true);
    expect(readdirSync(home).filter((name) => statSync(join(home, name)).mode & 0o077)).toEqual([]);
  },
);
