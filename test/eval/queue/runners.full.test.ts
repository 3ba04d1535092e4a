import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect, onTestFinished, test } from "vitest";
import { DEFAULT_LIMITS } from "../../../src/config/limits.ts";
import { cliHome } from "../../support/cli.ts";
import { isPlanning, planText } from "../../support/plans.ts";
import type { MockRequest } from "../../support/provider-server.ts";
import { freePort } from "../../support/queue-server.ts";
import { scratch } from "../../support/scratch.ts";
import { clientOf, queueServer, runnerProcess, until } from "./harness.ts";

const GOLD = "424242";

function taskFile(count: number) {
  const task = (_: unknown, id: number) => JSON.stringify({ id, question: `Riddle ${id}?`, answer: GOLD });
  return join(scratch({ "tasks.jsonl": Array.from({ length: count }, task).join("\n") }), "tasks.jsonl");
}

/** Depends on the whole request and nothing else, so a trial that went differently shows in the report. */
function replyTo(request: MockRequest) {
  const [draw = 0] = createHash("sha256")
    .update(request.model + request.system + request.prompt)
    .digest();
  if (isPlanning(request)) return planText([draw % 2, "Think."], [0, "Answer.", [0]]);
  return `${"Well. ".repeat(draw % 7)}The answer is ${draw % 3 ? GOLD : draw}.`;
}

/** Without the times, and with sums rounded, since their last digit depends on the order of the terms. */
function reportIn(folder: string) {
  const timeless = (key: string, value: unknown) =>
    /seconds/i.test(key) ? undefined : typeof value === "number" ? Number(value.toPrecision(10)) : value;
  const runs: object[] = parse(readFileSync(join(folder, "runs.csv")), { columns: true });
  return {
    results: JSON.parse(readFileSync(join(folder, "results.json"), "utf8"), timeless),
    runs: runs.map((run) => JSON.stringify(run, timeless)).sort(),
  };
}

test.skipIf(process.platform === "win32")(
  "with one of three runners killed and the server restarted empty, the report is a single process's",
  async () => {
    let held: Promise<void> | undefined;
    const home = await cliHome(async (request) => {
      await held;
      return replyTo(request);
    });
    const { requests } = home.server;
    const job = ["eval", taskFile(16), "--method", "conductor,single,vote", "--rounds", "1", "--depth", "0"];
    job.push("--pools", "2", "--pool-size", "2", "--seed", "7");
    const [alone, queued] = [scratch(), scratch()];
    expect(await home.run([...job, "--out", alone])).toMatchObject({ code: 0 });
    const needed = requests.splice(0).length;

    const server = await queueServer();
    const start = () =>
      runnerProcess(home, ["--queue", server.url, "--concurrency", "2"], {
        env: { CONDUCTOR_HOME: scratch(), CONDUCTOR_CONFIG: join(home.home, "config.json") },
      });
    const [victim, ...survivors] = await Promise.all([start(), start(), start()]);
    const sender = home.start([...job, "--out", queued, "--queue", server.url]);

    /** Holds every reply, so that `mishap` strikes runners which are in the middle of paid requests. */
    const midway = async (share: number, slots: number, mishap: () => Promise<unknown>) => {
      await until(() => requests.length > needed * share);
      let release = () => {};
      held = new Promise((resolve) => (release = resolve));
      await until(() => requests.filter(({ billed, hungUp }) => !billed && !hungUp).length >= slots);
      await mishap();
      release();
    };
    await midway(0.2, 5, () => (victim.child.kill("SIGKILL"), victim.exit));
    await midway(0.5, 4, server.kill);
    await until(() => sender.output.stderr.includes("Waiting for the queue server"));
    await server.startAgain();

    expect(await sender.exit).toMatchObject({ code: 0 });
    const report = reportIn(queued);
    expect(report).toEqual(reportIn(alone));
    expect(new Set(report.runs).size).toBe(report.runs.length);
    // Only what the killed runner had in flight is bought again: two trials, of up to two requests each.
    expect(requests.length - needed).toBeLessThanOrEqual(4);

    for (const { child } of survivors) child.kill("SIGTERM");
    for (const { exit } of survivors)
      expect(await exit).toMatchObject({ code: 0, stderr: expect.stringMatching(/Ran [1-9]\d* trials/) });
  },
);

test("no key or gold answer passes through the server, and its password reaches no output or file", async () => {
  const [key, password] = ["sk-the-runners-own-key", "the-queues-password"];
  const home = await cliHome(({ model, headers: { authorization = "" } }) =>
    model === "strong-model"
      ? `I was sent ${authorization}. The answer is 1.`
      : { raw: { status: 401, body: { error: { message: `Bad key: ${authorization}` } } } },
  );
  const workers = home.config.workers.map((worker) => ({ ...worker, apiKeyEnv: "POOL_KEY" }));
  writeFileSync(join(home.home, "config.json"), JSON.stringify({ workers }));
  const { port } = await queueServer(["--requirepass", password]);
  const url = `redis://:${password}@127.0.0.1:${port}`;
  const monitor = await clientOf(url).monitor();
  onTestFinished(() => monitor.disconnect());
  let traffic = "";
  monitor.on("monitor", (_, words: string[]) => (traffic += words.join(" ")));

  const out = scratch();
  const job = ["eval", taskFile(2), "--method", "single", "--out", out, "--queue"];
  const [runner, refused] = await Promise.all([
    runnerProcess(home, ["--queue", url], { env: { POOL_KEY: key } }),
    home.run(["runner", "--queue", url.replace("@", "-not@")]),
  ]);
  const sender = await home.run([...job, url], { env: { POOL_KEY: "sk-the-senders-own-key" } });

  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/WRONGPASS.*Check the user/) });
  expect(new Set(home.server.requests.map(({ headers }) => headers.authorization))).toEqual(
    new Set([`Bearer ${key}`]),
  );
  for (const passed of ["Riddle 1?", "I was sent Bearer [hidden key]", "Bad key"])
    expect(traffic).toContain(passed);
  expect(traffic).not.toMatch(new RegExp(`sk-the|"${GOLD}`));
  const files = readdirSync(out, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"));
  expect(JSON.stringify([sender, refused, runner.output, files])).not.toMatch(
    new RegExp(`${password}|sk-the`),
  );
});

test("a policy plans on a runner that has a copy of it, named by its config or by --planner", async () => {
  const home = await cliHome(replyTo, { planner: { policy: "policy.json" } });
  const [tasks, policy] = [taskFile(20), join(home.home, "policy.json")];
  expect(await home.run(["train", tasks, "--out", policy, "--iterations", "2"])).toMatchObject({ code: 0 });
  const [ours, theirs] = [1, 2].map(() => join(scratch({ copy: readFileSync(policy) }), "copy"));
  const { url } = await queueServer();
  await runnerProcess(home, ["--queue", url, "--planner", `${theirs}`]);
  const jobs = [[], ["--queue", url], ["--queue", url, "--planner", `${ours}`]].map(async (flags) => {
    const out = scratch();
    const job = ["eval", tasks, "--method", "conductor", "--limit", "5", "--out", out];
    expect(await home.run([...job, ...flags])).toMatchObject({ code: 0 });
    return reportIn(out).runs.map((run) => ({ ...JSON.parse(run), planner: undefined }));
  });
  const [alone, ...queued] = await Promise.all(jobs);
  expect(queued).toEqual([alone, alone]);
});

test("a module plans a sweep on a runner, with a sample and a template, and the job goes on", {
  timeout: 600_000,
}, async () => {
  const home = await cliHome(replyTo);
  const module = readFileSync(new URL("../../../examples/experiments/two-opinions.mjs", import.meta.url));
  const [ours, theirs] = [1, 2].map(() =>
    scratch({ "plan.mjs": module, "wording.txt": "Solve: {{question}}" }),
  );
  const { url } = await queueServer();
  await runnerProcess(home, ["--queue", url, "--planner", "plan.mjs"], { cwd: theirs });
  const flags =
    "--method conductor,cascade --planner plan.mjs --depth 0,1 --sample 2 --template wording.txt --out out --json";
  const job = ["eval", taskFile(9), "--queue", url, ...flags.split(" ")];
  const { results } = JSON.parse((await home.run(job, { cwd: ours })).stdout);
  expect(results).toMatchObject([
    ...[0, 1].map((depth) => ({ method: "conductor", depth, runs: 2, calls: 3 })),
    ...[0, 1].map((depth) => ({ method: "cascade", depth, runs: 2 })),
  ]);
  const { requests } = home.server;
  expect(requests.filter(({ prompt }) => !prompt.includes("Solve: Riddle"))).toEqual([]);
  const paid = requests.length;
  expect(JSON.parse((await home.run(job, { cwd: ours })).stdout).results).toEqual(results);
  expect(requests).toHaveLength(paid);
});

test.skipIf(process.platform === "win32")("the reward endpoint hands its runs to a runner", async () => {
  const home = await cliHome(({ model }) => `The answer is ${model === "strong-model" ? GOLD : 0}.`);
  const { url } = await queueServer();
  const serve = home.start(["serve", "--port", "0", "--no-token", "--queue", url]);
  const runner = await runnerProcess(home, ["--queue", url]);
  await until(() => serve.output.stderr.includes("Listening"));
  const task = { id: "1", question: "Riddle?", answer: GOLD, grader: "number" };
  const turn = { version: 1, task, workers: ["strong", "cheap"], limits: DEFAULT_LIMITS };
  const completions = [planText([0, "Answer."]), planText([1, "Answer."]), "No plan."];
  const response = await fetch(`${/http:\S+/.exec(serve.output.stderr)?.[0]}/v1/rewards`, {
    method: "POST",
    body: JSON.stringify({ items: completions.map((completion) => ({ completion, turn })) }),
  });
  expect(await response.json()).toMatchObject({ results: [{ reward: 1 }, { reward: 0.5 }, { reward: 0 }] });

  for (const { child } of [serve, runner]) child.kill("SIGTERM");
  expect(await serve.exit).toMatchObject({ code: 0 });
  expect(await runner.exit).toMatchObject({ code: 0, stderr: expect.stringContaining("Ran 3 trials.") });
});

test("eval and serve stop at an unreachable queue before any model is called", async () => {
  const home = await cliHome(replyTo);
  const address = `127.0.0.1:${await freePort()}`;
  const commands = [
    ["eval", taskFile(1)],
    ["serve", "--port", "0"],
  ];
  const exits = await Promise.all(
    commands.map((command) => home.run([...command, "--queue", `redis://${address}`])),
  );
  const stderr = expect.stringContaining(`error: Cannot use the queue server at ${address} (ECONNREFUSED).`);
  expect(exits).toMatchObject(commands.map(() => ({ code: 1, stderr })));
  expect(home.server.requests).toEqual([]);
});
