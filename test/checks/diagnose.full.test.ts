import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import type { Config, RunEvent } from "../../src/index.ts";
import { service } from "../sandbox/harness.ts";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { git, repository, scriptedTeam } from "../support/workspaces.ts";

const plan = lists([0, "work"]);
const PASSWORD = ["hunter2", "Zq81kfP0"].join("-");
const FILES = {
  ".gitignore": ".env\nlocal.json\nfixtures\nlocal_settings.py\n",
  ".env": `DATABASE_URL=postgres://app:${PASSWORD}@db/app\nEMPTY=\n`,
  "local.json": "{}",
  "fixtures/expected b.csv": "1",
  "app/local_settings.py": "",
  "app/main.js": 'require("../local")',
  "customers/list.csv": "1",
  "package.json": '{ "dependencies": { "left-pad": "1" } }',
};

/** A check that fails with these words. */
const saying = (text: string) => ["sh", "-c", 'echo "$0" | base64 -d; exit 1', btoa(text)];
const node = (script: string) => [process.execPath, "-e", script];
const shell = (line: string) => ["sh", "-c", line];

async function attempt(project: string, command: string[], sandbox?: Config["sandbox"], unconfined = false) {
  const checks = { t: { command, inProject: true } };
  const { conductor, server } = await scriptedTeam({}, { checks, sandbox });
  const passes: boolean[] = [];
  const onEvent = (event: RunEvent) => {
    if (event.type === "checked") passes.push(event.passed);
  };
  const options = { project, plan, check: "t", rounds: 1, files: ["!customers"], onEvent };
  const result = await conductor.solve("t", unconfined ? { ...options, sandbox: "none" } : options);
  expect(JSON.stringify(result)).not.toContain(PASSWORD);
  return { result, calls: server.requests.length, passesAtFirst: passes[0] };
}

/** The message with which the run stops, before any call. */
async function refusal(project: string, command: string[], sandbox?: Config["sandbox"]) {
  const { result, calls } = await attempt(project, command, sandbox);
  expect([result.status, calls]).toEqual(["failed", 0]);
  return result.error ?? "";
}

const lineIn = (message: string) => JSON.parse(`{${message.slice(message.indexOf('"sandbox": {'))}}`).sandbox;

/** The run stops with a config line that holds `grants`, and with that line the check passes. */
async function expectMended(project: string, command: string[], grants: object, sandbox?: "none") {
  const message = await refusal(project, command, sandbox);
  expect(lineIn(message)).toEqual({ projects: { [project]: grants } });
  const { passesAtFirst } = await attempt(project, command, lineIn(message), sandbox === "none");
  expect(passesAtFirst).toBe(true);
  return message;
}

async function expectOrdinary(project: string, command: string[], sandbox?: Config["sandbox"]) {
  const { result, calls } = await attempt(project, command, sandbox);
  expect(result.error).toBeUndefined();
  expect(calls).toBeGreaterThan(0);
}

describe("a check that cannot work in a copy stops the run, with a config line that mends it", () => {
  it.each([
    ["a secret file", shell("cat .env"), ".env", "hidden as a secret"],
    ["an ignored module", shell("node app/main.js"), "local.json", "git ignores it"],
    ["an ignored folder", node('fs.readFileSync("fixtures/expected b.csv")'), "fixtures", "git ignores it"],
    ["an excluded file", shell("cat customers/list.csv"), "customers/list.csv", "you have excluded"],
    [
      "a variable in a secret file",
      shell('test -f .env && . ./.env; : "${DATABASE_URL:?}"'),
      ".env",
      "DATABASE_URL from .env",
    ],
    [
      "an ignored Python module",
      shell(`test -f app/local_settings.py || ! echo "No module named 'app.local_settings'"`),
      "app/local_settings.py",
      "git ignores it",
    ],
  ])("%s", async (_, command, path, words) => {
    expect(await expectMended(repository(FILES), command, { read: [path] })).toContain(words);
  });

  it("a hidden file, with no sandbox", async () => {
    const message = await expectMended(repository(FILES), shell("cat .env"), { read: [".env"] }, "none");
    expect(message).toContain("pass --sandbox none");
  });

  it("a withheld variable", async () => {
    vi.stubEnv("SHOP_TOKEN", PASSWORD);
    await expectMended(repository(FILES), shell('set -u; : "$SHOP_TOKEN"'), { env: ["SHOP_TOKEN"] });
  });

  it("a service", async () => {
    const port = await service("hello");
    const command = node(`net.connect(${port}, "127.0.0.1").resume()`);
    await expectMended(repository(FILES), command, { ports: [port] });
  });

  it("a service at a Unix socket", async () => {
    const path = join(scratch(), "db.sock");
    await service("hello", path);
    const command = node(`net.connect(${JSON.stringify(path)}).resume()`);
    await expectMended(repository(FILES), command, { write: [path] });
  });

  it("a path outside, to read or to write", async () => {
    const folder = scratch({ "data.csv": "1" });
    const project = repository({
      "read.js": `require("fs").readFileSync(${JSON.stringify(join(folder, "data.csv"))})`,
      "write.js": `require("fs").writeFileSync(${JSON.stringify(join(folder, "report.txt"))}, "")`,
    });
    await expectMended(project, shell("node read.js"), { read: [join(folder, "data.csv")] });
    await expectMended(project, shell("node write.js"), { write: [folder] });
  });

  it.each([undefined, "none"] as const)(
    "a folder beside the project, with the sandbox %s",
    async (sandbox) => {
      const folder = scratch({
        "data/a.csv": "1",
        "app/t.js": 'require("fs").readFileSync("../data/a.csv")',
      });
      const grants = { read: [join(folder, "data/a.csv")] };
      await expectMended(join(folder, "app"), shell("node t.js"), grants, sandbox);
    },
  );

  it("several things at once", async () => {
    vi.stubEnv("SHOP_TOKEN", PASSWORD);
    const command = shell('cat local.json; cat .env; : "${SHOP_TOKEN:?}"');
    await expectMended(repository(FILES), command, { read: ["local.json", ".env"], env: ["SHOP_TOKEN"] });
  });

  it.each([
    "Error: getaddrinfo EAI_AGAIN api.shop.net",
    "socket.gaierror: [Errno -3] Temporary failure in name resolution",
  ])("the network: %s", async (words) => {
    // So that a machine with only a loopback counts as having a way out.
    vi.stubEnv("all_proxy", "socks5://localhost:1");
    const project = repository(FILES);
    const line = lineIn(await refusal(project, saying(words)));
    expect(line).toEqual({ projects: { [project]: { network: true } } });
    await expectOrdinary(project, saying(words), line);
  });
});

describe("a check that cannot work in a copy stops the run, with the step that mends it", () => {
  it.each([
    ["by a relative path", "cat ../../shared/rates.csv"],
    ["from the top", 'cd "$(git rev-parse --show-toplevel)" && cat shared/rates.csv'],
  ])("files above a subfolder, %s", async (_, line) => {
    const top = repository({ "shared/rates.csv": "1", "packages/fare/a.js": "" });
    for (const sandbox of [undefined, "none"] as const)
      expect(await refusal(join(top, "packages/fare"), shell(line), sandbox)).toContain(
        `Use --project ${JSON.stringify(top)}`,
      );
  });

  it("git history", async () => {
    const project = repository({ "lint.sh": "git diff HEAD~1" });
    git(project, "commit", "--allow-empty", "-qm", "Second");
    expect(await refusal(project, shell("sh lint.sh"))).toContain("the git revision HEAD~1");
  });

  it("a dependency that was never installed, or that the check installs", async () => {
    const project = repository(FILES);
    expect(await refusal(project, node('require("left-pad")'))).toContain("Run `npm install` in the project");
    expect(await refusal(project, shell("npm install"))).toContain("install nothing in the check");
  });
});

describe("an ordinary failure goes to the workers", () => {
  it.each([
    ["a file that the user lacks too", "Error: ENOENT: no such file or directory, open 'other.json'"],
    ["a hidden file's name in another folder", "ENOENT: no such file or directory, open '/tmp/t-1/.env'"],
    ["a file that the copy has", "package.json: key not found"],
    ["a system file that the copy has", "/bin/sh: 1: ./run: not found"],
    ["a hidden folder's name as a word", "Error: no fixtures, key not found"],
    ["a warning", "warning: .env not found\n.env not found. Continuing without it.\n1 failed"],
    ["tests' titles", "ok 1 - DATABASE_URL is required\nnot ok 2 - says that .env does not exist"],
    ["an expectation", "Expected: 'DATABASE_URL is not set'\n- ENOENT: open '.env'"],
    ["a variable that nobody defines", "Error: OTHER_URL is not set\nError: EMPTY is required"],
    ["a variable that the check has", "Error: PATH is missing a folder"],
    ["a name in the code", "ReferenceError: DATABASE_URL is not defined\nKeyError: 'DATABASE_URL'"],
    ["a module that is no dependency", "Error: Cannot find module 'left-pda'"],
    ["a host that exists nowhere", "getaddrinfo EAI_AGAIN shop.invalid\ngetaddrinfo ENOTFOUND shop.net"],
    ["another language's package manager", "module lookup disabled by GOPROXY=off"],
    ["a write that the user could not make", "EACCES: permission denied, mkdir '/no/such/folder'"],
  ])("%s", async (_, output) => {
    await expectOrdinary(repository(FILES), saying(output));
  });

  it("a variable that a test removes on purpose", async () => {
    await expectOrdinary(repository(FILES), shell('unset DATABASE_URL; : "${DATABASE_URL:?}"'));
  });

  it("an ignored file that the faulty code should have written", async () => {
    await expectOrdinary(repository(FILES), shell("rm -f local.json; cat local.json"));
  });

  it("a fault of the network that a test feigns", async () => {
    const project = repository({ "t.js": 'throw new Error("getaddrinfo EAI_AGAIN api.shop.net")' });
    await expectOrdinary(project, shell("node t.js"));
  });

  it("a port on which nothing listens, while something does on another", async () => {
    const other = await service("hello");
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    await once(server.close(), "close");
    const output = `Using localhost:${other}\nError: connect ECONNREFUSED 127.0.0.1:${port}`;
    await expectOrdinary(repository(FILES), saying(output));
  });

  it("a revision in a test's own repository, or one that the user lacks too", async () => {
    const project = repository({ "t.js": 'require("child_process").execSync("git diff HEAD~1")' });
    await expectOrdinary(project, shell("git diff HEAD~1"));
    git(project, "commit", "--allow-empty", "-qm", "Second");
    await expectOrdinary(project, shell("node t.js"));
  });

  it("a file that a subfolder lacks, and that the top has", async () => {
    const top = repository({ "rates.csv": "1", "fare/a.js": "" });
    await expectOrdinary(join(top, "fare"), shell("cat rates.csv"));
  });
});
