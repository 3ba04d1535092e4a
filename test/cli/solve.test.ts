import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { ATTEMPT } from "../../src/conductor/planners/search.ts";
import { callCli, cliHome } from "../support/cli.ts";
import { isPlanning, isReview, lists, planText, subtaskOf } from "../support/plans.ts";
import type { Respond } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";

const models: Respond = (request) => {
  if (isReview(request)) return planText();
  return isPlanning(request)
    ? `Two steps.\n${planText([1, "draft"], [0, "verify", ["all"]])}`
    : `did ${subtaskOf(request)}`;
};

test("the answer goes to stdout and progress to stderr", async () => {
  const { run } = await cliHome(models);
  const { code, stdout, stderr } = await run(["solve", "What is 6 × 7?"]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: "did verify\n" });
  expect(stderr).toMatch(/plan 1: cheap, strong\n[^]*step 1\.2 done[^]*done: 4 calls/);
});

test("--json gives the result, which runs and show then give too", async () => {
  const { call, server } = await cliHome(models);
  const result = JSON.parse(
    (await call(["solve", "-", "--json", "--effort", "low"], { stdin: "from stdin\n" })).stdout,
  );
  expect(server.requests[0].prompt).toContain("<task>\nfrom stdin\n</task>");
  expect(result).toMatchObject({
    status: "done",
    usage: { calls: 3 },
    rounds: [{ reasoning: "Two steps." }],
  });
  const [runs, json, tree, markdown] = await Promise.all([
    call(["runs", "--json"]),
    ...[["--json"], [], ["--markdown"]].map((flags) => call(["show", result.id, ...flags])),
  ]);
  expect(JSON.parse(runs.stdout)).toMatchObject([{ id: result.id, status: "done" }]);
  expect(JSON.parse(json.stdout)).toEqual(result);
  expect(tree.stdout).toMatch(/✓ 1\.2 strong ← all[^]*did verify/);
  expect(markdown.stdout).toContain("### 1.1 cheap");
  expect((await call(["delete", "--older-than", "0"])).stdout).toBe("Deleted 1 run.\n");
});

test("plan runs no step, and its JSON can be passed back", async () => {
  const { call, server, home } = await cliHome(models);
  const { stdout } = await call(["plan", "t", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ model_id: [1, 0], access_list: [[], ["all"]] });
  expect(server.requests).toHaveLength(1);
  writeFileSync(join(home, "plan.json"), stdout);
  expect((await call(["solve", "t", "--plan", join(home, "plan.json")])).stdout).toBe("did verify\n");
  expect(server.requests).toHaveLength(3);
});

test("the planner gets excerpts of a file, and workers all of it", async () => {
  const { call, server } = await cliHome(models);
  const cwd = scratch({ "a.txt": `${"start\n".repeat(2000)}MIDDLE\n${"end\n".repeat(2000)}` });
  await call(["solve", "t", "--file", "a.txt", "--rounds", "1"], { cwd });
  expect(server.requests.map(({ prompt }) => prompt.includes("2001\tMIDDLE"))).toEqual([false, true, true]);
  expect(server.requests[0].prompt).toContain("a.txt (4,00");
});

test("a budget ends in exit code 3, and an outage in 1", async () => {
  const { call } = await cliHome((request) =>
    request.prompt.includes("outage") ? { fault: "bad_key" } : models(request),
  );
  expect(await call(["solve", "t", "--max-calls", "2"])).toMatchObject({ code: 3, stdout: "did verify\n" });
  expect(await call(["solve", "outage"])).toMatchObject({ code: 1, stdout: "" });
});

test("--check runs a command line on the answer", async () => {
  const { call, home } = await cliHome(models);
  writeFileSync(
    join(home, "check.cjs"),
    'process.exit(require("fs").readFileSync(0, "utf8") === process.argv[2] ? 0 : 1)',
  );
  const check = (expected: string) => [
    "solve",
    "t",
    "--effort",
    "low",
    "--check",
    `"${process.execPath}" check.cjs "${expected}"`,
  ];
  expect((await call(check(`did ${ATTEMPT}`), { cwd: home })).code).toBe(0);
  expect(await call(check("other"), { cwd: home })).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("No answer passed"),
  });
});

test("a model cannot write control sequences to the terminal through progress", async () => {
  const { call } = await cliHome((request) => (isPlanning(request) ? planText([0, "\u001b[2Jwipe"]) : "ok"));
  const { stderr } = await call(["solve", "t", "--rounds", "1"]);
  expect(stderr).toContain("wipe");
  expect(stderr).not.toContain("\u001b");
});

test.skipIf(process.platform === "win32")(
  "Ctrl-C aborts the request in flight, whose cost is then listed as a worst case",
  async () => {
    const { start, call, server } = await cliHome(() => ({ delayMs: 600_000 }));
    const { child, exit } = start(["solve", "t"]);
    await vi.waitFor(() => expect(server.requests).toHaveLength(1), 30_000);
    child.kill("SIGINT");
    expect(await exit).toMatchObject({ code: 130, stderr: expect.stringContaining("conductor resume") });
    await vi.waitFor(() => expect(server.requests[0].hungUp).toBe(true), 30_000);
    expect((await call(["runs"])).stdout).toMatch(/interrupted .* up to \$0\.\d+ +t$/m);
  },
);

test("bad input exits 2 with the cause, no stack trace and no call", async () => {
  const { call, server } = await cliHome(models);
  const cwd = scratch({
    "bad-plan.json": JSON.stringify(lists([9, "x"])),
    "broken.json": "{",
    "keyless.json": '{"workers": [{"name": "o", "provider": "openai", "model": "m"}]}',
  });
  const cases: [string[], RegExp][] = [
    [[""], /task is empty/],
    [["t", "--depth", "two"], /--depth.*must be a number/],
    [["t", "--depth", "1000"], /--depth.*at most 16/],
    [["t", "--effort", "huge"], /low, medium, high, max/],
    [["t", "--max-usd", "0.000001"], /too small for one call/],
    [["t", "--workers", "strng"], /Did you mean "strong"/],
    [["t", "--plan", "bad-plan.json"], /model_id\[0\] is 9/],
    [["t", "--file", "none.txt"], /none\.txt/],
    [["t", "--file", "none.txt", "--json"], /^error: .*none\.txt/],
    [["t", "--config", "broken.json"], /broken\.json:1:2/],
    [["t", "--config", "keyless.json"], /OPENAI_API_KEY is not set/],
  ];
  for (const [args, message] of cases) {
    const { code, stdout, stderr } = await call(["solve", ...args], { cwd });
    expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
    expect(stderr).not.toMatch(/^\s+at /m);
  }
  expect(server.requests).toEqual([]);
});

test("a config in the working directory is not picked up", async () => {
  const { call } = await cliHome(models);
  expect(
    (await call(["solve", "t"], { cwd: scratch({ "config.json": "{", "conductor.json": "{" }) })).code,
  ).toBe(0);
});

test("init writes a config once, and keeps the old one when forced", async () => {
  const home = scratch();
  const init = (...flags: string[]) =>
    callCli(["init", ...flags], {
      env: { CONDUCTOR_HOME: home, PATH: home, OPENAI_API_KEY: "sk-0123456789" },
    });
  expect((await init()).stdout).toContain("openai-strong, openai-cheap");
  writeFileSync(join(home, "config.json"), "mine");
  expect((await init()).code).toBe(2);
  expect((await init("--force")).code).toBe(0);
  expect(readFileSync(join(home, "config.json.bak"), "utf8")).toBe("mine");
});

test("doctor names the cause for each broken worker", async () => {
  const { call, home, server } = await cliHome(({ model }) =>
    model === "fine" ? "ready" : { fault: model as "bad_key" },
  );
  const hosted = (model: string) => ({
    name: model,
    provider: "openai",
    model,
    baseURL: server.url,
    apiKeyEnv: "THE_KEY",
  });
  const workers = [
    ...["fine", "bad_key", "no_quota", "retired_model"].map(hosted),
    { ...hosted("keyless"), apiKeyEnv: "UNSET_KEY" },
    { name: "program", provider: "command", command: ["no-such-program"] },
  ];
  writeFileSync(join(home, "config.json"), JSON.stringify({ workers }));
  const { code, stdout } = await call(["doctor"], { env: { THE_KEY: "sk-0123456789" } });
  expect(code).toBe(1);
  for (const line of [
    /ok +fine/,
    /FAILED +bad_key.*THE_KEY/,
    /FAILED +no_quota.*(quota|credit)/,
    /FAILED +retired_model.*404/,
    /FAILED +keyless.*UNSET_KEY/,
    /FAILED +program.*no-such-program/,
  ]) {
    expect(stdout).toMatch(line);
  }
});

test("a run that the daily cap stops says how to go on", async () => {
  const { call, server } = await cliHome(models, { limits: { dailyUsd: 0.0001 } });
  const { code, stderr } = await call(["solve", "t"]);
  expect([code, server.requests]).toEqual([3, []]);
  expect(stderr).toContain("raise limits.dailyUsd in the config");
});

test.each([[["why", "is", "it"]], [["- a list item"]]])(
  "the task %j gets a hint on how to give it",
  async (task) => {
    const { code, stderr } = await callCli(["solve", ...task]);
    expect(code).toBe(2);
    expect(stderr).toContain('in quotes, and after "--"');
  },
);
