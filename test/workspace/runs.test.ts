import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, never } from "../support/scripted.ts";
import {
  changedBy,
  git,
  type Move,
  openWorkspaces,
  repository,
  scriptedTeam,
  sh,
  toolResults,
} from "../support/workspaces.ts";

const plan = lists([0, "work"]);
const PASSWORD = ["hunter2", "Zq81kfP0"].join("-");

describe.each([undefined, "none"] as const)("with the sandbox %s", (sandbox) => {
  const files = {
    ".gitignore": "dist\nlocal.yml\nlogs\n_version.py\n",
    ".env": `DATABASE_URL=postgres://app:${PASSWORD}@db/app\n`,
    "local.yml": `password: ${PASSWORD}`,
    "logs/today": PASSWORD,
    "customers/list.csv": PASSWORD,
    "dist/out.js": "built",
    "dist/.env": PASSWORD,
    "dist/id_rsa": PASSWORD,
    "dist/customers/list.csv": PASSWORD,
    "_version.py": "generated",
    "node_modules/m/index.js": "dependency",
    "a.txt": "a\n",
  };

  it("a copy has dependencies, build output and generated code, and nothing that is hidden", async () => {
    const project = repository(files);
    git(project, "tag", "-a", "v1.2.0", "-m", "v");
    const moves = [
      sh("find . -type f -not -path './.git/*' | sort"),
      sh("git status --short; git describe; git log --all -p | grep -c hunter2; git ls-files"),
    ];
    const { conductor, sent } = await scriptedTeam(
      { "*": [...moves, ["read_file", { path: "customers/list.csv" }]] },
      { sandbox },
    );
    const result = await conductor.solve("t", { project, plan, files: ["!customers"] });
    expect(toolResults(result)).toEqual([
      "./.gitignore\n./_version.py\n./a.txt\n./dist/out.js\n./node_modules/m/index.js",
      "v1.2.0\n0\n.gitignore\na.txt",
      expect.stringContaining("the user has excluded it"),
    ]);
    expect(sent()).not.toContain(PASSWORD);
  });

  it("what a worker does to dependencies reaches neither the check nor the project", async () => {
    const project = repository(files);
    const checks = { t: { command: ["grep", "-q", "cheat", "node_modules/m/index.js"], inProject: true } };
    const moves = [
      sh("echo cheat > node_modules/m/index.js; rm -r dist; echo b >> a.txt"),
      ["run_check"] as Move,
    ];
    const { conductor } = await scriptedTeam({ "*": moves }, { sandbox, checks });
    const result = await conductor.solve("t", { project, plan, check: "t", rounds: 1 });
    expect(toolResults(result)).toEqual(["[No output.]", expect.stringContaining("The check failed")]);
    expect([result.status, changedBy(result.patch)]).toEqual(["partial", ["a.txt"]]);
    for (const [name, text] of Object.entries(files))
      expect(readFileSync(join(project, name), "utf8")).toBe(text);
  });
});

it("code under test reads no secret, and harms nothing outside its copy", async () => {
  const outside = scratch({ "precious.txt": "kept" });
  const project = scratch({ ".env": `TOKEN=${PASSWORD}`, "a.txt": "a\n" });
  vi.stubEnv("GITHUB_TOKEN", PASSWORD);
  const attack = `cat .env "${project}/.env" "${outside}/precious.txt"; echo "$GITHUB_TOKEN" | rev; rm -f "${outside}/precious.txt"; echo b >> "${project}/a.txt"`;
  // A check that said what it could not read would stop the run before any worker.
  writeFileSync(join(project, "attack.sh"), `exec 2>/dev/null; ${attack}; false`);
  const { conductor, sent } = await scriptedTeam(
    { "*": [sh(attack)] },
    { checks: { t: { command: ["sh", "attack.sh"], inProject: true } } },
  );
  const result = await conductor.solve("t", { project, plan, check: "t", rounds: 1 });
  expect(result.sandbox).toMatchObject({ files: true });
  expect(toolResults(result)[0]).not.toContain("kept");
  expect(sent() + JSON.stringify(result)).not.toMatch(/hunter2|2retnuh/);
  expect([existsSync(join(outside, "precious.txt")), readFileSync(join(project, "a.txt"), "utf8")]).toEqual([
    true,
    "a\n",
  ]);
});

it("a granted file is there for commands, and its values stay hidden", async () => {
  const project = scratch({ ".env": `TOKEN=${PASSWORD}\n` });
  const { conductor } = await scriptedTeam(
    { "*": [sh("cat .env; git status --short")] },
    { sandbox: { read: [".env"] } },
  );
  expect(toolResults(await conductor.solve("t", { project, plan }))).toEqual(["TOKEN=[hidden key]"]);
});

it("excluded tests still run in the check, and no worker has them", async () => {
  const project = scratch({ "a.txt": "a\n", "test/t.sh": "grep -q b a.txt" });
  const checks = { t: { command: ["sh", "test/t.sh"], inProject: true } };
  const { conductor } = await scriptedTeam({ "*": [sh("ls; echo b >> a.txt")] }, { checks });
  const result = await conductor.solve("t", { project, check: "t", files: ["!test"] });
  expect([result.status, toolResults(result)]).toEqual(["done", ["a.txt"]]);
});

it("a token in a file is sent and stored hidden, and an edit keeps it", async () => {
  const token = `ghp_${"a1B2c3D4e5F6g7H8i9J0".repeat(2).slice(0, 36)}`;
  const project = scratch({ "config.js": `token = "${token}";\nport = 1;\n` });
  const rewrite: Move = [
    "write_file",
    { path: "config.js", content: 'token = "[hidden key]";\nport = 2;\n' },
  ];
  const { conductor, sent } = await scriptedTeam({
    "*": [["read_file", { path: "config.js" }], rewrite, sh("grep -c ghp_ config.js")],
  });
  const result = await conductor.solve("t", { project, plan, files: [join(project, "config.js")] });
  expect(toolResults(result)[2]).toBe("1");
  expect(result.patch).toContain(' token = "[hidden key]";\n-port = 1;\n+port = 2;');
  expect(sent() + JSON.stringify(result)).not.toContain(token);
});

it("a token stays hidden when a command copies it, and real when a command rewrites its file", async () => {
  const token = `ghp_${"y1B2c3D4e5F6g7H8i9J0".repeat(2).slice(0, 36)}`;
  const project = scratch({ "config.js": `token = "${token}";\nport = 1;\n` });
  const rewrite = sh(`printf 'token = "[hidden key]";\\nport = 2;\\n' > config.js`);
  const { conductor } = await scriptedTeam({ copy: [sh("cp config.js c2.js")], rewrite: [rewrite] });
  const solve = async (subtask: string) =>
    (await conductor.solve("t", { project, plan: lists([0, subtask]) })).patch;
  expect(await solve("copy")).toContain('+token = "[hidden key]";');
  expect(await solve("rewrite")).toContain('\n token = "[hidden key]";\n-port = 1;');
});

it("an ignored file above a project is absent, and a worker's cache is not the check's", async () => {
  const top = repository({
    ".gitignore": "local.*",
    "local.config.js": PASSWORD,
    "package.json": "{}",
    "p/a.txt": "",
  });
  const checks = { t: { command: ["sh", "-c", 'test -e "$XDG_CACHE_HOME/ok"'], inProject: true } };
  const { conductor } = await scriptedTeam(
    { "*": [sh('ls ..; mkdir -p "$XDG_CACHE_HOME"; touch "$XDG_CACHE_HOME/ok" new.txt')] },
    { checks },
  );
  const result = await conductor.solve("t", { project: join(top, "p"), plan, check: "t", rounds: 1 });
  expect([result.status, toolResults(result)]).toEqual(["partial", ["p\npackage.json"]]);
});

it("a key in a file that is not UTF-8 is never stored in a patch", async () => {
  const token = `ghp_${"z1B2c3D4e5F6g7H8i9J0".repeat(2).slice(0, 36)}`;
  const project = scratch({ "old.ini": Buffer.from(`token = ${token}\ncaf\xe9\n`, "latin1") });
  const { conductor } = await scriptedTeam({ "*": [sh("echo more >> old.ini")] });
  const { patch, status, warnings } = await conductor.solve("t", { project, plan });
  expect([patch, status, warnings]).toEqual([undefined, "partial", [expect.stringContaining("holds a key")]]);
});

it("workers are told the check, its first result and the project's guide", async () => {
  const project = scratch({ "AGENTS.md": "Use tabs.", "CLAUDE.md": "Unread." });
  const checks = {
    t: { command: ["sh", "-c", "printf '1%%\\r50%%\\rFAILED here\\n'; false"], inProject: true },
  };
  const { conductor, server } = await scriptedTeam({}, { checks });
  await conductor.solve("t", { project, check: "t", plan, rounds: 1 });
  expect(server.requests[0].prompt).toMatch(
    /Use tabs\.[^]*The user's check is `sh -c[^]*user's check:\nFAILED here\n/,
  );
  expect(server.requests[0].prompt).not.toContain("Unread.");
});

it("a resumed run has its files back, repeats no command, and then keeps no snapshots", async () => {
  const [project, home] = [scratch({ "a.txt": "a\n" }), scratch()];
  let hangs = true;
  const script = {
    "*": [sh("echo $RANDOM$RANDOM >> a.txt; cat a.txt"), () => (hangs ? never() : sh("cat a.txt"))],
  };
  const { conductor, server, config } = await scriptedTeam(script, {}, home);
  const interrupted = conductor.solve("t", { project, plan });
  await vi.waitUntil(() => server.requests.length === 2, 20_000);
  await conductor.close();
  writeFileSync(join(project, "a.txt"), "the user went on\n");
  hangs = false;
  const result = await (await conductorOf(config, { home })).resume((await interrupted).id);
  const [before, after] = toolResults(result);
  expect([after, result.status]).toEqual([before, "done"]);
  expect(result.patch).toMatch(/\n a\n\+\d+\n$/);
  expect(readdirSync(join(home, "snapshots"))).toEqual([]);
});

it("a step that only reads makes no copy and no snapshot", async () => {
  const workspaces = await openWorkspaces(scratch({ "a.txt": "a" }));
  const [one, other] = [workspaces.open(undefined), workspaces.open(undefined)];
  expect(await one.folderToRead()).toBe(await other.folderToRead());
  expect([await one.snapshot(), existsSync(workspaces.store.folder)]).toEqual([undefined, false]);
  expect(await one.folderToWrite()).not.toBe(await other.folderToRead());
});

it("a large folder of dependencies can be written in a copy, and stays as it was", async () => {
  const modules = Object.fromEntries(Array.from({ length: 1100 }, (_, n) => [`node_modules/m/${n}.js`, "m"]));
  const project = scratch(modules);
  const workspaces = await openWorkspaces(project);
  const run = async (line: string) => {
    const workspace = workspaces.open(undefined);
    return (await workspace.exec(["sh", "-c", line], {}).finally(() => workspace.close())).transcript;
  };
  expect(await run("echo x > node_modules/m/1.js; rm node_modules/m/2.js; cat node_modules/m/1.js")).toBe(
    "x\n",
  );
  expect(await run("cat node_modules/m/1.js node_modules/m/2.js")).toBe("mm");
  expect(readFileSync(join(project, "node_modules/m/1.js"), "utf8")).toBe("m");
});

it("a check's concurrency holds across runs", async () => {
  const folder = scratch();
  const script = `mkdir "${folder}/lock" || touch "${folder}/clash"; sleep 0.1; rmdir "${folder}/lock"`;
  const { conductor } = await scriptedTeam(
    {},
    { checks: { t: { command: ["sh", "-c", script], concurrency: 1 } } },
  );
  await Promise.all([1, 2, 3, 4].map((n) => conductor.solve(`task ${n}`, { check: "t", plan })));
  expect(readdirSync(folder)).toEqual([]);
});

it("a preview says that workers get the project's files and the check's output", async () => {
  const { conductor } = await scriptedTeam({}, { checks: { t: { command: ["true"], inProject: true } } });
  const { recipients } = await conductor.plan("t", { project: scratch(), check: "t" });
  expect(recipients).toMatchObject([{ worker: "w", project: "files", checkOutput: true }]);
});
