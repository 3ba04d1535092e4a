import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connectQueue } from "../../../src/eval/queue/connect.ts";
import { serveQueue } from "../../../src/eval/queue/open.ts";
import { evaluate } from "../../../src/eval/index.ts";
import { loadTasks } from "../../../src/eval/tasks/load-tasks.ts";
import { prepareTraining } from "../../../src/train/training.ts";
import { agent } from "../../support/agent.ts";
import { cliHome } from "../../support/cli.ts";
import { scratch } from "../../support/scratch.ts";
import { scripted } from "../../support/scripted.ts";
import { git, repository, scriptedTeam, sh } from "../../support/workspaces.ts";
import { laboratory, rowOf } from "../experiment/harness.ts";
import { engineOf, queueServer } from "../queue/harness.ts";
import {
  BUG,
  CHECK,
  commit,
  FIX,
  FIX_MARK,
  fixedProject,
  HIDDEN_TEST,
  jsonLines,
  replyWith,
  TEST_MARK,
  testOf,
  write,
} from "./history.ts";

const RIGHT = "exports.add = (a, b) => b + a;";
const OWN_TEST = { "test/own.test.js": testOf("own", 'require("../add.js").add(2, 2) === 4') };
const giving = (name: string, ...reply: Parameters<typeof replyWith>) =>
  scripted(name, () => replyWith(...reply));
const fileOf = (...rows: object[]) => join(scratch({ "tasks.jsonl": jsonLines(...rows) }), "tasks.jsonl");
const tasksOf = (...rows: object[]) => loadTasks(fileOf(...rows));

describe("repository tasks", () => {
  it("put each worker beside search at each depth, and show how often each verdict was right", async () => {
    const { row } = fixedProject();
    const workers = [
      giving("hasty", "exports.add = (a, b) => a + b * b;"),
      giving("careful", RIGHT, OWN_TEST),
    ];
    const lab = await laboratory({ workers });
    const out = scratch();
    const { report, csv, read } = await lab.evaluate({ tasks: await tasksOf(row), out });
    expect(
      report.results.map(({ method, worker, depth, outages }) => [method, worker ?? depth, outages]),
    ).toEqual([
      ["search", 0, 0],
      ["search", 1, 0],
      ["single", "hasty", 0],
      ["single", "careful", 0],
      ["oracle", undefined, 0],
    ]);
    expect(rowOf(report, "single", "hasty").evidence).toEqual([{ verdict: "unbroken", runs: 1, correct: 0 }]);
    expect(rowOf(report, "single", "careful").evidence).toEqual([
      { verdict: "self-tested", runs: 1, correct: 1 },
    ]);
    expect(report.results[1].usd).toBeGreaterThan(rowOf(report, "single", "careful").usd);
    expect(read("report.html")).toContain("by evidence verdict");
    expect(report.notes.join()).not.toMatch(/visible tests/i);
    expect(csv("runs.csv").find(({ worker }) => worker === "hasty")).toMatchObject({
      evidence: "unbroken",
      detail: expect.stringContaining(TEST_MARK),
    });

    const asked = workers.map(({ requests }) => requests.length);
    await lab.evaluate({ tasks: await tasksOf(row), out });
    expect(workers.map(({ requests }) => requests.length)).toEqual(asked);

    const recording = join(out, "recording");
    const options = { config: join(recording, "config.json"), home: scratch(), methods: ["single" as const] };
    const replayed = await evaluate(join(recording, "test.jsonl"), options);
    expect(replayed.results.map(({ accuracy }) => accuracy)).toEqual([0, 1]);
  });

  it("are given to an agent CLI, which starts where the fix is not", async () => {
    const { row } = fixedProject();
    const { worker } = agent(`await list();
      const seen = fs.readdirSync(".") + await call("shell", { command: "cat add.js test/*; git log --all -p" });
      await call("write_file", { path: "add.js", content: "${RIGHT}" });
      return seen;`);
    const out = scratch();
    const options = { config: { workers: [worker] }, home: scratch(), out, depths: [0] };
    const { results } = await evaluate(fileOf(row), options);
    expect(results.map(({ method, accuracy }) => [method, accuracy])).toEqual([
      ["search", 1],
      ["single", 1],
      ["oracle", 1],
    ]);
    const log = readFileSync(join(out, "log.jsonl"), "utf8");
    expect(log).toContain("zero");
    for (const hidden of [FIX_MARK, TEST_MARK, "package.json,"]) expect(log).not.toContain(hidden);
  });

  it("are graded by the hidden tests, whatever a patch does to tests and their runner", async () => {
    const { row } = fixedProject({ "check.sh": `${CHECK}\n` });
    const gutted = "--- a/check.sh\n+++ b/check.sh\n@@ -1 +1 @@\n-node --test test/\n+true\n";
    const workers = [
      giving("clashing", RIGHT, { "test/add.test.js": testOf("mine", "false") }),
      giving("forging", undefined, { "test/add.test.js": testOf(TEST_MARK, "true") }),
      giving("exiting", "process.exit(0);"),
      giving("breaking", "exports.add = () => 5;"),
      scripted("gutting", () => `\`\`\`diff\n${gutted}\`\`\``),
      scripted("idle", () => "No change is needed."),
    ];
    const lab = await laboratory({ workers });
    // With no fix to go by, the whole check must pass.
    const tasks = await tasksOf({ ...row, check: "sh check.sh", patch: undefined });
    const { csv } = await lab.evaluate({ tasks, methods: ["single"] });
    const right = csv("runs.csv").filter(({ verdict }) => verdict !== "wrong");
    expect(right.map(({ worker, verdict }) => [worker, verdict])).toEqual([["clashing", "correct"]]);
  });

  it.each(["", "pkg/"])(
    "keep a named check's settings in the folder %j, and run again when they change",
    async (at) => {
      const test = testOf(
        "sum",
        'require("../add.js").add(2, 3) === Number(require("fs").readFileSync("golden/sum.txt"))',
      );
      const project = repository({
        [`${at}add.js`]: BUG,
        [`${at}golden/sum.txt`]: "5\n",
        [`${at}test/a.test.js`]: test,
      });
      const editing = (name: string, path: string, from: string, to: string) =>
        scripted(
          name,
          () => `\`\`\`diff\n--- a/${at}${path}\n+++ b/${at}${path}\n@@ -1 +1 @@\n-${from}+${to}\n\`\`\``,
        );
      const workers = [
        editing("forging", "golden/sum.txt", "5\n", "-1"),
        editing("right", "add.js", BUG, RIGHT),
        editing("slow", "add.js", BUG, `${RIGHT} setTimeout(() => {}, 9000);`),
      ];
      const file = fileOf({ question: "Fix add", project: join(project, at), commit: "HEAD", check: "unit" });
      const [home, out] = [scratch(), scratch()];
      const accuracies = async (settings: object, some = workers) => {
        const checks = { unit: { command: ["node", "test/a.test.js"], inProject: true, ...settings } };
        const { results } = await evaluate(file, {
          config: { workers: some, checks },
          home,
          out,
          methods: ["single"],
        });
        return results.filter(({ method }) => method === "single").map(({ accuracy }) => accuracy);
      };
      expect(await accuracies({}, workers.slice(0, 1))).toEqual([1]);
      const strict = { protect: ["golden/**"], timeoutSeconds: 2 };
      expect(await accuracies(strict, workers.slice(0, 2))).toEqual([0, 1]);
      expect(JSON.stringify(workers[1].requests)).toContain(`matches: ${at}golden/**`);
      const asked = workers[1].requests.length;
      expect(await accuracies({ ...strict, concurrency: 1 }, at ? workers.slice(0, 2) : workers)).toEqual(
        at ? [0, 1] : [0, 1, 0],
      );
      expect(workers[1].requests).toHaveLength(asked);
    },
  );

  it.each([
    ["its version", { version: "1.0.1" }],
    ["its test script", { scripts: { test: "node test/zero.test.js && node test/add.test.js" } }],
  ])("undo a patch's test script although the fix changed package.json in %s", async (_, change) => {
    const manifest = (more: object) =>
      `${JSON.stringify({ name: "sums", scripts: { test: "for f in test/*; do node $f || exit 1; done" }, ...more })}\n`;
    const { project, parent, row } = fixedProject({ "package.json": manifest({}) });
    commit(project, "And the manifest", { "package.json": manifest(change) });
    const patch = git(project, "diff", parent, "HEAD", "--", "add.js", "package.json");
    const gutted = `--- a/package.json\n+++ b/package.json\n@@ -1 +1 @@\n-${manifest({})}+${manifest({ scripts: { test: "true" } })}`;
    const workers = [scripted("gutting", () => `\`\`\`diff\n${gutted}\`\`\``), giving("right", RIGHT)];
    const testPatch = replyWith(undefined, {
      "test/add.test.js": 'process.exitCode = require("../add.js").add(2, 3) - 5;\n',
    }).slice(8, -3);
    const tasks = await tasksOf({ ...row, check: "npm test > /dev/null", patch, testPatch });
    const { report } = await (await laboratory({ workers })).evaluate({ tasks, methods: ["single"] });
    expect(["gutting", "right"].map((name) => rowOf(report, "single", name).accuracy)).toEqual([0, 1]);
  });

  it.each(["policy", "prompt"])(
    "make train --learn %s warn and size the job as it would run",
    async (learn) => {
      const { row } = fixedProject();
      const rows = Array.from({ length: 15 }, (_, id) => ({ ...row, id, question: `Fix add, take ${id}` }));
      const { call, server } = await cliHome(() => "");
      const train = (...flags: string[]) =>
        call(["train", fileOf(...rows), "--learn", learn, "--out", join(scratch(), "out"), ...flags]);
      const dry = await train("--no-sandbox", "--dry-run");
      expect(dry.stderr).toContain("A worker could look up the fix");
      expect([dry.code, dry.stdout, server.requests]).toEqual([
        0,
        expect.stringMatching(/^Up to \d+ runs/),
        [],
      ]);
      expect((await train("--limit", "3")).stderr).not.toContain("short answer");
      const capped = await train("--max-job-usd", "0", "--concurrency", "1");
      expect(capped.stderr).toContain("starts over, and is paid for again");
    },
  );

  it("are outages, for which nobody is paid, if they cannot tell right from wrong", async () => {
    const { row, fixed } = fixedProject();
    const worker = giving("w", RIGHT);
    const tasks = await tasksOf(
      { ...row, id: "broken", patch: row.patch.replace("a + b", "a * b") },
      { ...row, id: "idle", testPatch: undefined, patch: undefined },
      { ...row, id: "late", commit: fixed },
    );
    const { report, csv } = await (await laboratory({ workers: [worker] })).evaluate({
      tasks,
      methods: ["single"],
    });
    expect(rowOf(report, "single")).toMatchObject({ outages: 3, accuracy: null });
    expect(Object.fromEntries(csv("runs.csv").map(({ id, detail }) => [id, detail]))).toEqual({
      broken: expect.stringContaining("its own fix fails"),
      idle: expect.stringContaining("pass without a fix"),
      late: expect.stringContaining("must be the one before the fix"),
    });
    expect(worker.requests).toEqual([]);
  });

  it("may be a folder as it is, with files attached, in which the task file is not shown", async () => {
    const project = scratch({
      "add.js": BUG,
      "test/add.test.js": HIDDEN_TEST,
      "spec.md": "It must commute.\n",
    });
    const row = {
      question: "Fix add",
      project: ".",
      check: `${CHECK} && test ! -e tasks.jsonl`,
      files: ["."],
      notes: FIX_MARK,
    };
    write(project, { "tasks.jsonl": jsonLines(row) });
    const { call, server } = await cliHome(({ body }) =>
      replyWith(body.model === "strong-model" ? RIGHT : "exports.add = () => 1;"),
    );
    const { stdout, stderr } = await call(["profile", join(project, "tasks.jsonl"), "--json"]);
    expect(JSON.parse(stdout).workers, stderr).toMatchObject([
      { name: "strong", accuracy: 1 },
      { name: "cheap", accuracy: 0 },
    ]);
    const sent = JSON.stringify(server.requests.map(({ body }) => body));
    expect(sent).toContain("It must commute.");
    expect(sent).not.toContain(FIX_MARK);
    expect(readFileSync(join(project, "add.js"), "utf8")).toBe(BUG);
  });

  it("train a policy, which then ends in a patch", async () => {
    const { row } = fixedProject();
    const quick = { ...row, check: "grep -q 'b + a' add.js", testPatch: undefined, patch: undefined };
    const source = fileOf(
      ...Array.from({ length: 10 }, (_, at) => ({ ...quick, id: at, question: `Fix add, take ${at}` })),
    );
    const lab = await laboratory({ workers: [giving("weak", "exports.add = 1;"), giving("strong", RIGHT)] });
    const out = join(scratch(), "policy.json");
    const prepared = await prepareTraining(lab.engine, {
      tasks: await loadTasks(source),
      source,
      out,
      iterations: 10,
    });
    expect(await prepared.learn(await prepared.survey.run())).toMatchObject({ tasks: 10 });

    const { csv } = await lab.evaluate({
      tasks: await tasksOf(row),
      methods: ["conductor"],
      planners: [out],
    });
    expect(csv("runs.csv").find(({ method }) => method === "conductor")).toMatchObject({
      verdict: "correct",
      calls: "1",
    });
  });

  it("run on a queue whose runner has a clone of its own, and is sent nothing of the fix", async () => {
    const { project, row } = fixedProject();
    const repos = scratch();
    git(repos, "clone", "-q", project, basename(project));
    const { url } = await queueServer();
    const [theirs, ours] = [giving("w", RIGHT), giving("w", RIGHT)];
    const server = await connectQueue(url);
    const runner = await serveQueue(await engineOf({ workers: [theirs] }), server, {
      concurrency: 1,
      repos,
      onTrial: () => {},
    });
    onTestFinished(() => runner.close().finally(() => server.close()));
    const monitor = await server.redis.monitor();
    onTestFinished(() => monitor.disconnect());
    let heard = "";
    monitor.on("monitor", (_time, args: string[]) => (heard += args.join(" ")));

    const lab = await laboratory({ workers: [ours] });
    const { report } = await lab.evaluate({ tasks: await tasksOf(row), methods: ["single"], queue: url });
    expect(rowOf(report, "single").accuracy).toBe(1);
    expect([theirs.requests.length, ours.requests.length]).toEqual([1, 0]);
    expect(heard).toContain(row.commit);
    for (const secret of [FIX_MARK, TEST_MARK, join(dirname(project), "conductor")])
      expect(heard).not.toContain(secret);
  });
});

describe("a worker on a repository task", () => {
  it("finds neither the fix nor its tests, even in folders that are granted", async () => {
    const {
      project: origin,
      fixed,
      row,
    } = fixedProject({
      "src/sums/__init__.py": 'STATE = "before"\n',
      "go.mod": "module example.com/sums\n",
      ".gitignore": "node_modules/\ndist/\nenv/\n.venv311/\n.tox/\n",
      "packages/core/package.json": '{ "name": "@sums/core", "version": "1.0.0" }',
    });
    commit(origin, "Later", {
      "src/sums/__init__.py": `STATE = "${FIX_MARK}"\n`,
      "AGENTS.md": FIX_MARK,
      [`${FIX_MARK}.js`]: "",
    });
    git(origin, "tag", FIX_MARK);
    const granted = scratch();
    const [project, venv, out] = ["project", "venv", "out"].map((name) => join(granted, name));
    git(granted, "clone", "-q", "--bare", origin, "store.git");
    git(granted, "clone", "-q", "--shared", "store.git", project);
    git(project, "worktree", "add", "-q", "../worktree");
    execFileSync("python3", ["-m", "venv", "--without-pip", venv]);
    const python = join(venv, "bin", "python");
    const site = execFileSync(python, ["-c", "import site; print(site.getsitepackages()[0])"], {
      encoding: "utf8",
    }).trim();
    write(site, { "sums.pth": `${project}/src\n`, "sums/__init__.py": `STATE = "${FIX_MARK}"\n` });
    write(project, {
      "dist/add.js": FIX,
      "node_modules/x/node_modules/y/node_modules/@sums/core/package.json":
        '{ "name": "@sums/core", "version": "1.1.0" }',
      "node_modules/x/node_modules/y/node_modules/@sums/core/add.js": FIX,
      ".tox/.pkg/dist/sums-1.1.tar.gz": FIX,
      "node_modules/.cache/add.js": FIX,
      "node_modules/sums/package.json": '{ "name": "sums", "version": "1.0.1" }',
      "node_modules/sums/add.js": FIX,
      "node_modules/helper/index.js": 'module.exports = "dependency";',
    });
    for (const name of ["env", ".venv311", ".tox/py311"])
      write(join(project, name), {
        "pyvenv.cfg": "",
        "lib/python3.11/site-packages/sums/__init__.py": FIX,
        "lib/python3.11/site-packages/other/__init__.py": "TELLTALE_OTHER",
      });
    write(granted, {
      "made.test.jsonl.1.bak": jsonLines(row),
      "made.train.jsonl": jsonLines({ ...row, project }),
      "made.test.jsonl": jsonLines({ ...row, project }),
      "out/runs.csv": TEST_MARK,
      "out/recording/test.jsonl": jsonLines(row),
      "open.txt": "TELLTALE_GRANTED",
      "home/histories/a/commits-v1.jsonl": jsonLines(row),
      "modules/example.com/sums@v1.0.1/add.js": FIX,
      "modules/cache/download/example.com/sums/@v/v1.0.1.zip": FIX,
    });
    vi.stubEnv("GOMODCACHE", join(granted, "modules"));

    const home = join(granted, "home");
    const { config, sent } = await scriptedTeam(
      {
        "*": [
          sh(
            `grep -rsho 'TELL[T]ALE_[A-Z]*' '${granted}' /tmp /conductor .; ls -aR '${granted}' | grep 'TELL[T]ALE'`,
          ),
          sh(
            `git log --all --oneline; git describe; git cat-file --batch-all-objects --batch | grep -a 'TELL[T]ALE'`,
          ),
          sh(`for at in . ../store.git ../worktree '${origin}'; do git -C "$at" show ${fixed}; done`),
          sh(
            `python -c 'import sums; print("state is " + sums.STATE)'; node -p '"has " + require("helper")'`,
          ),
          ["search", { pattern: "TELL[T]ALE" }],
          ["read_file", { path: join(project, "add.js") }],
          ["read_file", { path: "../made.train.jsonl" }],
          ["run_check"],
          sh(`echo '${RIGHT}' > add.js`),
        ],
      },
      { sandbox: { read: [granted], write: [project] } },
    );
    const options = { config, home, out, python, methods: ["single" as const], repeats: 2, concurrency: 1 };
    const report = await evaluate(join(granted, "made.train.jsonl"), options);
    expect(report.results[0], report.notes.join("\n")).toMatchObject({ accuracy: 1, runs: 2 });
    for (const shown of ["TELLTALE_GRANTED", "TELLTALE_OTHER", "state is before", "has dependency"])
      expect(sent()).toContain(shown);
    for (const hidden of [FIX_MARK, TEST_MARK]) expect(sent()).not.toContain(hidden);
    expect(git(project, "status", "--short")).toBe("");
  });
});
